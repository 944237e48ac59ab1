"""Recognises people in frames from your own code. A bundled recording stands in for the camera here."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import bodyprint

RECORDINGS = Path(__file__).parents[1] / "recordings"


def camera(recording: Path) -> Iterator[bodyprint.Frame]:
    """Put your camera's loop here: yield Frame(depth, (fx, fy, cx, cy), time_s) for each image."""
    from capture.sources import open_source

    for each in open_source(str(recording)):
        yield bodyprint.Frame(each.depth_mm, each.lens, each.time_s)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        recogniser = bodyprint.Recogniser(Path(folder) / "gallery.db")
        recogniser.enroll("sim-a", camera(RECORDINGS / "enroll" / "sim-a.mcap"))
        for event in recogniser.watch(camera(RECORDINGS / "visit.mcap")):
            print(event)


if __name__ == "__main__":
    main()

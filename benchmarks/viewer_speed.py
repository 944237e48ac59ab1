"""What the page costs the pipeline, and how long enrolling takes: `python -m benchmarks.viewer_speed`.

The browser is a stand-in that takes every message and draws nothing, since a real one draws on the GPU.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.workload import bodyprint, enrol_everybody, fake_sensor, recordings
from tests.rigs.viewer_client import Client
from tests.rigs.viewer_driver import viewing


def summary_of(run: subprocess.Popen[bytes]) -> dict[str, Any]:
    assert run.stdout
    return dict(next(line for line in map(json.loads, run.stdout) if line["event"] == "summary"))


def viewed_fps(visit: Path, folder: Path, is_reading: bool) -> float:
    """The page is up before the first frame, or soon after, and plays the recording at its own pace."""
    arguments = "run", visit, "--loop", "--gallery", folder / "gallery.db", "--json"
    with viewing(folder / "log", *arguments) as (run, url), closing(Client(url)) as page:
        page.sees(visit.name)
        if not is_reading:
            page.is_reading.clear()
        return float(summary_of(run)["fps"])


def throughput(folder: Path, repeats: int) -> None:
    visit, gallery = recordings() / "visit.mcap", enrol_everybody(folder / "gallery.db")
    rates: dict[str, list[float]] = {"no page": [], "page playing": [], "browser hung": []}
    for _ in range(repeats):
        rates["no page"].append(bodyprint("run", visit, "--fast", "--gallery", gallery)[-1]["fps"])
        rates["page playing"].append(viewed_fps(visit, folder, is_reading=True))
        rates["browser hung"].append(viewed_fps(visit, folder, is_reading=False))
    for case, values in rates.items():
        print(f"640x576 flat out, {case}: median {statistics.median(values):.1f} fps of {values}")


def live(folder: Path) -> None:
    os.environ.update(fake_sensor(folder, recordings() / "enroll" / "sim-a.mcap"))
    arguments = "run", "--gallery", folder / "empty.db", "--json"
    with viewing(folder / "log", *arguments) as (run, url), closing(Client(url)) as page:
        page.sees(">unknown</bdi>")
        page.use("Name", "Ada")
        page.use("They consent")
        page.use("Enrol")
        started, pictures = time.monotonic(), page.pictures
        page.sees(">Ada</bdi>")
        print(f"live: named {time.monotonic() - started:.1f} s after Enrol was pressed")
        time.sleep(10)
        rate = (page.pictures - pictures) / (time.monotonic() - started)
        print(f"live: the page was sent {rate:.1f} frames a second")
        run.terminate()
        summary = summary_of(run)
        print(f"live: {summary['fps']} fps, and 95% of frames took at most {summary['latency_ms_p95']} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 21), metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        throughput(Path(folder), arguments.repeats)
        live(Path(folder))


if __name__ == "__main__":
    main()

"""Times `bodyprint run --fast` on a generated 640x576 room: `python -m benchmarks.pipeline_speed`.

Frame rates include reading and decoding the file, and exclude starting the processes. Latency comes from
one more run, at the recording's own 30 fps.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bodyprint.bundled import enrolment_recordings


def bodyprint(*arguments: object) -> list[dict[str, Any]]:
    command = [sys.executable, "-m", "bodyprint", *map(str, arguments), "--json"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def measure(recordings: Path, gallery: Path, repeats: int) -> None:
    visit = recordings / "visit.mcap"
    truth = visit.with_suffix(".json")  # written last
    if not truth.exists():
        print(f"Simulating the recordings in {recordings} ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "training.recordings", "--benchmark", recordings], check=True)
    for name, recording in enrolment_recordings(recordings).items():
        bodyprint("enroll", name, recording, "--gallery", gallery)

    rates = []
    for _ in range(repeats):
        started = time.monotonic()
        *events, summary = bodyprint("run", visit, "--fast", "--gallery", gallery)
        rates.append(summary["fps"])
        print(
            f"{summary['frames']} frames at {summary['fps']} fps; {time.monotonic() - started:.1f} s in all"
        )
    print(f"median: {statistics.median(rates):.1f} fps")
    print("visitors:", [visitor["name"] for visitor in json.loads(truth.read_text())])
    print("named:   ", [event.get("name") for event in events if event["event"] == "left"])
    *events, summary = bodyprint("run", recordings / "together.mcap", "--fast", "--gallery", gallery)
    print(
        f"three at once: {summary['fps']} fps, named",
        [event["name"] for event in events if event["event"] == "identified"],
    )
    paced = bodyprint("run", visit, "--gallery", gallery)[-1]
    print(f"at {paced['fps']} fps, 95% of frames took at most {paced['latency_ms_p95']} ms to a result")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--recordings", type=Path, metavar="DIR", help="keep the recordings here for next time"
    )
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 21), metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(arguments.recordings or Path(folder), Path(folder) / "gallery.db", arguments.repeats)


if __name__ == "__main__":
    main()

"""Times `bodyprint run --fast` on a generated 640x576 room: `python -m benchmarks.pipeline_speed`.

Frame rates include reading and decoding the file, and exclude starting the processes.
"""

import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.workload import bodyprint, enrol_everybody, recordings

_REPEATS = 3


def main() -> None:
    print("visitors:", [each["name"] for each in json.loads((recordings() / "visit.json").read_text())])
    with tempfile.TemporaryDirectory() as folder:
        gallery = enrol_everybody(Path(folder) / "gallery.db")
        for case, name in (("one at a time", "visit.mcap"), ("three at once", "together.mcap")):
            runs = [
                bodyprint("run", recordings() / name, "--fast", "--gallery", gallery) for _ in range(_REPEATS)
            ]
            named = [event.get("name") for event in runs[0] if event["event"] == "left"]
            print(
                f"{case}: median {statistics.median(run[-1]['fps'] for run in runs):.0f} fps, named {named}"
            )


if __name__ == "__main__":
    main()

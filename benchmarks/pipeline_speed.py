"""Times the pipeline, flat out, at 640x576: `python -m benchmarks.pipeline_speed`.

Frame rates include reading and decoding the file, and exclude starting the processes.
"""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.workload import (
    bodyprint,
    enrol_everybody,
    enrol_real_people,
    free_address,
    real_recordings,
    recordings,
    start,
)

_REPEATS = 3


def supervised(gallery: Path, cases: dict[str, Path]) -> None:
    for case, path in cases.items():
        runs = [bodyprint("run", path, "--fast", "--gallery", gallery) for _ in range(_REPEATS)]
        named = [event.get("name") for event in runs[0] if event["event"] == "left"]
        print(f"{case}: median {statistics.median(run[-1]['fps'] for run in runs):.0f} fps, named {named}")


def apart(gallery: Path) -> None:
    channel = "--channel", "benchmark"
    with start("capture", recordings() / "visit.mcap", "--fast", *channel), start("fitter", *channel):
        summary = bodyprint("matcher", "--gallery", gallery, *channel)[-1]
    print(f"capture, fitter and matcher apart: {summary['fps']:.0f} fps")


def relayed(folder: Path, gallery: Path) -> None:
    """Over loopback, with one key for both ends."""
    key = bodyprint("key", folder / "bodyprint.key")[0]["public_key"]
    address = free_address()
    (config := folder / "bodyprint.toml").write_text(
        f'[network]\nlisten = "{address}"\nhub = "{address}"\nhub_key = "{key}"\n'
        f'[network.sensors]\ndoor = "{key}"\n'
    )
    settings = "--config", config, "--gallery", gallery, "--presence", folder / "presence", "--json"
    with start("hub", *settings, stderr=subprocess.DEVNULL) as hub:
        try:
            bodyprint("relay", recordings() / "visit.mcap", "--fast", "--config", config)
        finally:
            hub.terminate()
        summary = json.loads(hub.communicate()[0].splitlines()[-1])
    print(f"a relay to a hub: {summary['fps']:.0f} fps, {summary['dropped']} dropped")


def main() -> None:
    print("visitors:", [each["name"] for each in json.loads((recordings() / "visit.json").read_text())])
    with tempfile.TemporaryDirectory() as folder:
        gallery = enrol_everybody(Path(folder) / "gallery.db")
        real, real_gallery = real_recordings(), enrol_real_people(Path(folder) / "real.db")
        supervised(
            real_gallery, {"one real person": real / "one.mcap", "five real people": real / "five.mcap"}
        )
        supervised(gallery, {"simulated walkers in turn": recordings() / "visit.mcap"})
        supervised(gallery, {"three simulated at once": recordings() / "together.mcap"})
        apart(gallery)
        relayed(Path(folder), gallery)


if __name__ == "__main__":
    main()

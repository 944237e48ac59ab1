"""What the speed benchmarks share: generated 640x576 recordings, a fake sensor, and running commands."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bodyprint.bundled import enrolment_recordings
from training.paths import ROOT

_RECORDINGS = ROOT / "build" / "benchmark-recordings"
_REAL_RECORDINGS = ROOT / "build" / "real-recordings"
_FAKE_SENSOR = ROOT / "tests" / "rigs" / "fake_sensor"
type Environment = dict[str, str]


@dataclass(frozen=True)
class Timed:
    """`megabytes` is the peak of the command's largest process."""

    seconds: float
    megabytes: float


def recordings() -> Path:
    """A folder of `enroll/*.mcap`, `visit.mcap` with its `visit.json`, and `together.mcap`."""
    if not (_RECORDINGS / "visit.json").exists():  # written last
        print("Simulating the recordings, once ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "training.recordings", "--benchmark", _RECORDINGS], check=True)
    return _RECORDINGS


def real_recordings() -> Path:
    """A folder of `enroll/NAME/*.mcap`, `one.mcap` and `five.mcap`, from the real data."""
    if not (_REAL_RECORDINGS / "five.mcap").exists():
        print("Setting real people in a room, once ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "benchmarks.real_room", _REAL_RECORDINGS], check=True)
    return _REAL_RECORDINGS


def enrol_everybody(gallery: Path) -> Path:
    for name, recording in enrolment_recordings(recordings()).items():
        bodyprint("enroll", name, recording, "--gallery", gallery)
    return gallery


def enrol_real_people(gallery: Path) -> Path:
    if not (kept := real_recordings() / "gallery.db").exists():
        for folder in sorted((real_recordings() / "enroll").iterdir()):
            bodyprint("enroll", folder.name, *sorted(folder.iterdir()), "--gallery", gallery, "--force")
        shutil.copy(gallery, kept)
    return Path(shutil.copy(kept, gallery))


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def fake_sensor(folder: Path, recording: Path) -> Environment:
    """Under this, `kinect` loops the recording at 30 fps."""
    (scene := folder / "scene.txt").write_text(str(recording))
    return {"SCENE": str(scene), "SCENE_FPS": "30", "PYTHONPATH": str(_FAKE_SENSOR)}


def start(
    *arguments: object,
    environment: Environment | None = None,
    stdout: int = subprocess.PIPE,
    stderr: int | None = None,
) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "bodyprint", *map(str, arguments)]
    # As in an installed copy, whose bytecode is cached.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {})
    return subprocess.Popen(command, env=variables, stdout=stdout, stderr=stderr)


def bodyprint(*arguments: object) -> list[dict[str, Any]]:
    with start(*arguments, "--json") as process:
        output, _ = process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return [json.loads(line) for line in output.splitlines()]


def timed(*arguments: object, environment: Environment | None = None) -> Timed:
    """Call it from a small process, since a child starts with its parent's peak of memory."""
    started = time.perf_counter()
    process = start(*arguments, environment=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Timed(
        time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


def show(label: str, *arguments: object, repeats: int = 1, environment: Environment | None = None) -> float:
    """Prints a command's median time, and returns it."""
    runs = sorted(
        (timed(*arguments, environment=environment) for _ in range(repeats)), key=lambda run: run.seconds
    )
    median = runs[repeats // 2]
    print(f"{label:36}{median.seconds:7.2f} s {median.megabytes:6.0f} MB", flush=True)
    return median.seconds

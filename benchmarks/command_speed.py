"""Times every command on a small and a large input: `python -m benchmarks.command_speed`.

Small is one 640x576 frame, and large a recording of half a minute. The pipeline, scans, login and the viewer
have benchmarks of their own.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.workload import (
    bodyprint,
    enrol_everybody,
    enrol_real_people,
    real_recordings,
    recordings,
    show,
    start,
    timed,
)

_MANY = 4


def each_source_command(size: str, source: Path, folder: Path, gallery: Path, repeats: int) -> None:
    known, scratch = ("--gallery", gallery), shutil.copy(gallery, folder / f"{size}.db")
    for command, *options in (
        ("identify", *known),
        ("fit", *known),
        ("fit", "--each-frame", *known),
        ("fit", "--everybody", *known),
        ("segment",),
        ("run", "--fast", *known),
        ("replay", "--csv", folder / "out.csv", "--overwrite", *known),
        ("replay", "--video", folder / "out.mp4", "--overwrite", *known),
        ("doctor", *known),
    ):
        flag = f" {options[0]}" if options and options[0] != "--gallery" else ""
        show(f"{command}{flag}, {size}", command, source, *options, repeats=repeats)
    show(f"record, {size}", "record", folder / "out.mcap", source, "--overwrite", repeats=repeats)
    alone = ("--end", 6)  # the first visitor
    show(f"verify, {size}", "verify", "sim-a", source, *alone, *known, repeats=repeats)
    show(f"enroll, {size}", "enroll", "again", source, *alone, "--gallery", scratch, repeats=repeats)


def real_person(folder: Path) -> None:
    known, source = ("--gallery", enrol_real_people(folder / "real.db")), real_recordings() / "one.mcap"
    show("identify, a real half minute", "identify", source, *known)
    show("verify, a real half minute", "verify", "s1", source, *known)


def gallery_commands(folder: Path, gallery: Path) -> None:
    known, secret = ("--gallery", shutil.copy(gallery, folder / "copy.db")), folder / "passphrase"
    secret.write_text("only for timing")
    sealed = folder / "export", "--passphrase-file", secret
    for command in (("list",), ("train",), ("export", *sealed), ("remove", "sim-a"), ("import", *sealed)):
        show(f"gallery {command[0]}", "gallery", *command, *known)


def two_jobs(folder: Path, gallery: Path) -> None:
    sources = [folder / f"visit-{number}.mcap" for number in range(_MANY)]
    rows = [f"{path},{path.stem},enroll" for path in sorted((recordings() / "enroll").iterdir())]
    shutil.copy(recordings() / "visit.mcap", sources[0])
    for path in sources[1:]:
        path.hardlink_to(sources[0])  # symbolic links would count as one source
    (manifest := folder / "manifest.csv").write_text(
        "\n".join(["source,person,role", *rows, *(f"{path},sim-a,probe" for path in sources)])
    )
    for command in ("identify", "evaluate"):
        seconds = []
        for jobs in (1, 2):
            given = (
                (manifest, "--out", folder / f"report-{jobs}")
                if command == "evaluate"
                else (*sources, "--gallery", gallery)
            )
            seconds.append(show(f"{command}, {_MANY} large, -j {jobs}", command, *given, "-j", jobs))
        print(f"  two jobs are {seconds[0] / seconds[1]:.2f} times as fast")
    one = ("identify", *sources[:3], "--gallery", gallery)
    alone, started = timed(*one).seconds, time.perf_counter()
    for process in [start(*one, stdout=subprocess.DEVNULL) for _ in range(2)]:
        process.wait()
    print(f"  two unrelated commands at once: {2 * alone / (time.perf_counter() - started):.2f} times")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gallery, frame = enrol_everybody(folder / "gallery.db"), folder / "frame.mcap"
        bodyprint("record", frame, recordings() / "enroll" / "sim-a.mcap", "--end", 0.01)
        show("--help", "--help", repeats=5)
        uncompiled = {"NUMBA_CACHE_DIR": str(folder / "numba")}
        show("identify, small, first run", "identify", frame, "--gallery", gallery, environment=uncompiled)
        time.sleep(10)  # the rest is still being compiled
        each_source_command("small", frame, folder, gallery, repeats=3)
        each_source_command("large", recordings() / "visit.mcap", folder, gallery, repeats=1)
        real_person(folder)
        sides = (recordings() / kind / "sim-a.mcap" for kind in ("enroll", "turn"))
        show(
            "enroll --merge, with a turn",
            "enroll",
            "Ada",
            *sides,
            "--merge",
            "--gallery",
            folder / "merged.db",
        )
        gallery_commands(folder, gallery)
        show("key", "key", folder / "bodyprint.key")
        show("demo --fast", "demo", "--fast")
        two_jobs(folder, gallery)


if __name__ == "__main__":
    main()

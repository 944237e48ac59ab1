"""The running pipeline, on Linux: `python -m benchmarks.endurance [--frames N]`.

Live figures come from the tests' fake sensor, which gives generated 640x576 frames at 30 fps.
"""

import argparse
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, product
from pathlib import Path
from typing import Any

import psutil

from benchmarks.workload import (
    Environment,
    bodyprint,
    enrol_everybody,
    enrol_real_people,
    fake_sensor,
    real_recordings,
    recordings,
    start,
)
from capture.sources import open_source
from capture.sources.base import LOOP_GAP_S

_STAGES = ("capture", "fitter", "matcher")
_PATIENCE_S = 60
_LIVE = "{fps} fps live, {dropped} dropped, 95% within {latency_ms_p95} ms"


class Run:
    def __init__(self, popen: subprocess.Popen[bytes]) -> None:
        self.process, self._popen = psutil.Process(popen.pid), popen
        self._events = queue.Queue[dict[str, Any]]()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self._popen.stdout or ():
            self._events.put(json.loads(line))

    def next(self, kind: str) -> dict[str, Any]:
        while (event := self._events.get(timeout=_PATIENCE_S))["event"] != kind:
            pass
        return event

    def skip_news(self) -> None:
        while not self._events.empty():
            self._events.get()

    def summary(self) -> dict[str, Any]:
        self._popen.terminate()
        return self.next("summary")

    def stages(self) -> dict[str, psutil.Process]:
        return {child.cmdline()[-1]: child for child in self.process.children() if child.cmdline()}

    def cpu_s(self) -> float:
        return float(sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.stages().values())))


@contextmanager
def running(*arguments: object, environment: Environment | None = None) -> Iterator[Run]:
    with start("run", *arguments, "--json", environment=environment, stderr=subprocess.DEVNULL) as popen:
        try:
            yield Run(popen)
        finally:
            popen.terminate()  # and not killed, so that it waits for its processes


def live(folder: Path, gallery: Path) -> None:
    standing = recordings() / "enroll" / "sim-a.mcap"
    with running("--gallery", gallery, environment=fake_sensor(folder, standing)) as run:
        arrived, named = run.next("arrived"), run.next("identified")
        print(f"first usable view to a name: {named['time_s'] - arrived['time_s']:.2f} s")
    with running("--gallery", gallery, environment=fake_sensor(folder, recordings() / "visit.mcap")) as run:
        run.next("arrived")
        time.sleep(30)
        print("simulated walkers:", _LIVE.format(**run.summary()))


def crowded(folder: Path) -> None:
    gallery, real = enrol_real_people(folder / "real.db"), real_recordings()
    for name in ("one", "five"):
        with running("--gallery", gallery, environment=fake_sensor(folder, real / f"{name}.mcap")) as run:
            run.next("arrived")
            time.sleep(30)
            print(f"{name} real:", _LIVE.format(**run.summary()))


def empty_room(folder: Path, gallery: Path) -> None:
    first, second, *_ = json.loads((recordings() / "visit.json").read_text())
    window = "--start", first["end_s"], "--end", second["start_s"] - 0.02
    bodyprint("record", folder / "empty.mcap", recordings() / "visit.mcap", *window)
    with running("--gallery", gallery, environment=fake_sensor(folder, folder / "empty.mcap")) as run:
        time.sleep(15)  # until every process has started
        before, started = run.cpu_s(), time.monotonic()
        time.sleep(15)
        share = (run.cpu_s() - before) / (time.monotonic() - started)
        print(f"an empty room at {run.summary()['fps']} fps: {share:.1%} of one core, supervisor included")


def faults(folder: Path, gallery: Path) -> None:
    """Somebody else steps in at each fault, and must get their own name."""
    with running(
        "--gallery", gallery, environment=fake_sensor(folder, recordings() / "enroll" / "sim-a.mcap")
    ) as run:
        run.next("identified")
        names = cycle(("sim-b", "sim-c", "sim-a"))
        for fault, stage in product((signal.SIGKILL, signal.SIGSTOP), _STAGES):
            time.sleep(4)  # or the supervisor backs off, as from a process that keeps failing
            started = time.monotonic()
            os.kill(run.stages()[stage].pid, fault)
            name = next(names)
            (folder / "scene.txt").write_text(str(recordings() / "enroll" / f"{name}.mcap"))
            time.sleep(0.2)  # for frames from before the fault
            run.skip_news()
            said = run.next("identified")["name"]
            waited_s = time.monotonic() - started
            print(f"{fault.name} to {stage}: {said} (truly {name}) named after {waited_s:.1f} s")


def memory(gallery: Path, frames: int) -> None:
    samples = []
    with open_source(str(recordings() / "visit.mcap")) as source:
        times = [frame.time_s for frame in source]
    rate = len(times) / (times[-1] - times[0] + LOOP_GAP_S)
    with running(recordings() / "visit.mcap", "--fast", "--loop", "--gallery", gallery) as run:
        done = 0.0
        while done < frames:
            done = rate * run.next("left")["time_s"]
            if done > len(times):
                each = [stage.memory_full_info() for stage in run.stages().values()]
                samples.append(
                    (done, *(sum(getattr(one, kind) for one in each) / 1e6 for kind in ("rss", "pss")))
                )
        for sample in (samples[0], samples[len(samples) // 2], samples[-1]):
            print(
                "after {:7.0f} frames: {:.0f} MB resident, {:.0f} MB with shared pages counted once".format(
                    *sample
                )
            )
        print("{frames} frames at {fps} fps, {restarts} restarts".format(**run.summary()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000, help="to watch memory over; 0 skips that")
    frames = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gallery = enrol_everybody(folder / "gallery.db")
        live(folder, gallery)
        crowded(folder)
        empty_room(folder, gallery)
        faults(folder, gallery)
        if frames:
            memory(gallery, max(frames, 2000))


if __name__ == "__main__":
    main()

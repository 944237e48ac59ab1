import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from bodyprint import Recogniser, bundled
from bodyprint.cli import main
from bodyprint.cli.batch import recogniser

PATIENCE_S = 90


@pytest.fixture(autouse=True)
def private_tmp(monkeypatch, tmp_path_factory):
    """Sockets and the default gallery stay away from the user's own. Short, because socket paths must be."""
    tmp_path_factory.getbasetemp()  # or pytest makes its own folder inside this short-lived one
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as data:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setenv("XDG_DATA_HOME", data)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def people():
    return bundled.enrolment_recordings()


@pytest.fixture(scope="session")
def truth():
    return json.loads(bundled.VISIT.with_suffix(".json").read_text())


@pytest.fixture(scope="session")
def enrolled_once(tmp_path_factory, people):
    path = tmp_path_factory.mktemp("enrolled") / "gallery.db"
    for name, recording in people.items():
        Recogniser(path).enroll(name, recording)
    return path


@pytest.fixture
def gallery(tmp_path, enrolled_once):
    return Path(shutil.copy(enrolled_once, tmp_path))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process, which saves importing numba again."""

    def run(*arguments):
        recogniser.cache_clear()
        monkeypatch.setattr(sys, "argv", ["bodyprint", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        lines = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else None
        return SimpleNamespace(status=ended.value.code, out=out, err=err, lines=lines)

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


class Running:
    """A command in a process of its own, whose JSON Lines are read as they come."""

    def __init__(self, arguments, log):
        self.lines, self._incoming, self._log = [], queue.Queue(), log
        with log.open("wb") as stderr:
            command = [sys.executable, "-m", "bodyprint", *map(str, arguments)]
            self.popen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.popen.stdout:
            for line in self.popen.stdout:
                self._incoming.put(json.loads(line))
        self._incoming.put(None)

    @property
    def err(self):
        return self._log.read_text()

    def next(self, *events):
        while (line := self._incoming.get(timeout=PATIENCE_S)) is not None:
            self.lines.append(line)
            if line.get("event") in events:
                return line
        assert not events, f"it ended before {events}: {self.err}"

    def finish(self):
        self.next()
        return self.popen.wait(PATIENCE_S)

    def children(self):
        if sys.platform != "linux":
            pytest.skip("finding child processes needs /proc")
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, IndexError):
                if int((process / "stat").read_text().rpartition(")")[2].split()[1]) == self.popen.pid:
                    found[(process / "cmdline").read_text().split("\0")[-2]] = int(process.name)
        return found


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments):
        started.append(Running(arguments, tmp_path / f"stderr-{len(started)}.txt"))
        return started[-1]

    yield start
    for running in started:
        running.popen.kill()
        running.popen.wait()


@pytest.fixture
def eventually():
    def wait(condition, within_s=PATIENCE_S):
        deadline = time.monotonic() + within_s
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture
def nothing_left(private_tmp, eventually):
    def is_running(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    def check(children):
        assert set(children) == {"capture", "fitter", "matcher"}
        eventually(lambda: not any(map(is_running, children.values())), within_s=5)
        assert [path for path in private_tmp.rglob("*") if not path.name.startswith("bodyprint-user-")] == []

    return check


@pytest.fixture
def scene(monkeypatch, tmp_path, people):
    """Plugs in the fake sensor, for commands in other processes. The file names what it shows."""
    path = tmp_path / "scene.txt"
    path.write_text(str(people["sim-a"]))
    monkeypatch.setenv("SCENE", str(path))
    monkeypatch.setenv(
        "PYTHONPATH", str(Path(__file__).parents[1] / "rigs" / "fake_sensor"), prepend=os.pathsep
    )
    return path

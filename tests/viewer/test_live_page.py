"""The whole command over a fake sensor, with a client that stands in for the browser."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from filelock import FileLock

from bodyprint import Recogniser
from bodyprint.viewer.folder import private_folder
from capture.sources import open_source
from tests.rigs.viewer_driver import viewing


def arguments_of_children(parent):
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int((process / "stat").read_text().rpartition(")")[2].split()[1]) == parent:
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="finding child processes needs /proc")
def test_from_no_sensor_to_a_volunteer_who_is_gone_after_a_kill(
    scene, people, gallery, tmp_path, private_tmp, visit, eventually
):
    Recogniser(gallery).remove("sim-a")
    stored, busy = gallery.read_bytes(), FileLock(scene.with_suffix(".open"))
    options = "--depth-mode", "NFOV_2X2BINNED", "--gallery", gallery, "--record-to", tmp_path, "--json"
    busy.acquire()
    with viewing(tmp_path / "log", "run", *options) as (run, url):
        page = visit(url)
        page.sees("No sensor")
        page.until(lambda: page.can_use("Play a recording instead"))
        busy.release()
        page.use("Try the sensor again")
        page.sees(">unknown</bdi>")

        page.use("Record")
        page.use("Name", "Ada")
        page.use("They consent")
        page.use("Enrol")
        page.sees("Enrolling Ada")
        page.sees(">Ada</bdi>")
        page.use("Stop recording")
        page.sees("Saved ")
        (recording,) = tmp_path.glob("bodyprint-*.mcap")
        with open_source(str(recording)) as recorded:
            assert recorded.frame_count > 10

        children = arguments_of_children(run.pid)
        assert not any(url.split("/")[3] in argument for each in children.values() for argument in each)
        (viewer,) = (pid for pid, arguments in children.items() if "viewer" in arguments)
        os.kill(viewer, signal.SIGSTOP)
        try:  # the pipeline goes on without it, and knows the user's own people too
            scene.write_text(str(people["sim-b"]))
            events = map(json.loads, run.stdout)
            assert any(event["event"] == "identified" and event["name"] == "sim-b" for event in events)
        finally:
            os.kill(viewer, signal.SIGCONT)
        page.sees(">sim-b</bdi>")

        page.use("Play what was recorded")
        page.sees(recording.name)
        page.sees(">Ada</bdi>")
        assert list(private_tmp.glob("*/volunteers.db"))
        run.kill()
        eventually(lambda: not list(private_tmp.glob("bodyprint-view-*")))
    assert gallery.read_bytes() == stored and "Traceback" not in (tmp_path / "log").read_text()


def test_a_folder_that_outlived_every_process_goes_at_the_next_run(private_tmp):
    crash = "from bodyprint.viewer.folder import *\nwith private_folder(): os._exit(0)"
    subprocess.run([sys.executable, "-c", crash], check=True)
    (abandoned,) = private_tmp.glob("bodyprint-view-*")
    with private_folder() as first, private_folder():
        assert first.exists() and not abandoned.exists()


def test_slips_are_told_in_the_terminal(cli, private_tmp):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("demo", "--view", "--port", taken.getsockname()[1])
    assert result.status == 2 and "another program is using it" in result.err
    for arguments, cause in [
        (("run", "missing.mcap", "--view"), "no such file"),
        (("run", "--view", "--stranger-rate", 2), "stranger rate"),
        (("run", "--view", "--gallery", private_tmp), "is a folder"),
        (("run", "--port", 0), "Add --view"),
    ]:
        result = cli(*arguments)
        assert result.status == 2 and cause in result.err
    assert list(private_tmp.iterdir()) == []


def test_the_pipeline_alone_never_imports_viser():
    others = "cli", "viewer.link", "processes.capture_loop", "processes.fitter_loop", "processes.matcher_loop"
    modules = ", ".join(f"bodyprint.{name}" for name in others)
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; sys.exit('viser' in sys.modules)"], check=True
    )

"""The real processes and the real sensor source, over a fake of the hardware."""

import os
import signal
from itertools import cycle, product

import numpy as np

from capture.sources import open_source

BINNED = ("--depth-mode", "NFOV_2X2BINNED")


def test_enrolling_and_recording_attach_to_a_running_capture(
    start, cli, scene, people, tmp_path, nothing_left
):
    gallery, recording = tmp_path / "new.db", tmp_path / "live.mcap"
    run = start("run", *BINNED, "--gallery", gallery, "--json")
    assert run.next("unknown", "identified")["event"] == "unknown"
    assert "Nobody is enrolled" in run.err and not gallery.exists()
    children = run.children()

    # This process has no sensor of its own, so these can only work by attaching.
    assert cli("enroll", "Ada", "--end", 2, "--gallery", gallery).status == 0
    assert run.next("identified")["name"] == "Ada"
    assert cli("verify", "Ada", "kinect:000123", "--gallery", gallery).status == 0
    assert cli("verify", "Ada", "kinect:999", "--gallery", gallery).status == 3
    outside = cli("enroll", "Bo", "--zone", "0.5,1,-1,1", "--end", 0.5, "--gallery", gallery)
    assert outside.status == 2 and "nobody stood alone in the zone" in outside.err

    assert cli("record", recording, "--end", 1).status == 0
    with open_source(str(recording)) as recorded, open_source(str(people["sim-a"])) as shown:
        frames, originals = list(recorded), [frame.depth_mm for frame in shown]
    assert len(frames) >= 5 and frames[0].time_s < 0.01
    assert all(any(np.array_equal(frame.depth_mm, original) for original in originals) for frame in frames)

    second = start("run", *BINNED, "--gallery", gallery, "--json")
    assert second.finish() == 3 and "already" in second.err

    run.popen.send_signal(signal.SIGINT)
    assert run.finish() == 0 and "Traceback" not in run.err
    assert [line["event"] for line in run.lines[-2:]] == ["left", "summary"]
    assert run.lines[-1]["restarts"] == 0 and scene.with_suffix(".stopped").exists()
    nothing_left(children)


def test_dead_and_frozen_processes_come_back_and_no_name_carries_over(
    start, scene, gallery, people, eventually
):
    run, shown = start("run", *BINNED, "--gallery", gallery, "--json"), cycle(people)
    name = next(shown)
    assert run.next("identified")["name"] == name

    for fault, stage in product((signal.SIGKILL, signal.SIGSTOP), ("capture", "fitter", "matcher")):
        victim = run.children()[stage]
        os.kill(victim, fault)
        before, name = name, next(shown)
        scene.write_text(str(people[name]))  # somebody else steps in meanwhile
        eventually(lambda stage=stage, victim=victim: run.children().get(stage, victim) != victim)
        ended = run.next("left", "unknown")
        assert ended["event"] == "unknown" or ended["name"] == before
        assert run.next("identified")["name"] == name

    run.popen.terminate()
    assert run.finish() == 0
    assert run.lines[-1]["restarts"] == 6 and run.lines[-1]["dropped"] > 10
    assert "fitter process froze" in run.err


def test_a_driver_call_that_never_returns_restarts_capture(start, scene, gallery):
    run = start("run", *BINNED, "--gallery", gallery, "--json")
    name = run.next("identified")["name"]
    scene.with_suffix(".hang").touch()
    assert run.next("left")["name"] == run.next("identified")["name"] == name
    assert "capture process froze" in run.err


def test_enrolling_opens_the_sensor_when_nothing_is_running(start, cli, scene, gallery):
    enroll = start("enroll", "Twin", *BINNED, "--end", 1, "--gallery", gallery, "--json")
    assert enroll.finish() == 0
    assert enroll.lines == [{"name": "Twin", "added": 1, "lookalikes": ["sim-a"]}]

"""The live source, through the real pyk4a Python layer over a fake of its C module."""

import gc
import hashlib
import subprocess
import sys
import tarfile
from collections import deque
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from fake_k4a import UP, FakeModule, Sensor, calibration_json

from bodyprint.config import SensorTable
from bodyprint.login.pinned_sensor import remember, trusted_stream
from capture.errors import SensorError
from capture.formats.kinect_calibration import DEPTH_MODES
from capture.sensors import kinect_captures, stream, usb
from capture.sources import SourceOptions, live, open_source

PYK4A_VERSION = "1.5.0"
PYK4A_SHA256 = "57e1c69a39e936e1610771401ad68f0c9b3788d14c2f4998678854904d3c2d1b"


@pytest.fixture(scope="session")
def pyk4a_source(tmp_path_factory):
    cache = Path(__file__).resolve().parents[2] / "build" / "pyk4a"
    archive = cache / f"pyk4a-{PYK4A_VERSION}.tar.gz"
    if not archive.exists():
        pip = [sys._base_executable, "-m", "pip"]  # the project's own environment has none
        arguments = ["download", "--no-deps", "--no-binary", "pyk4a", f"pyk4a=={PYK4A_VERSION}", "-d", cache]
        fetch = subprocess.run([*pip, *arguments], capture_output=True, text=True, timeout=300)
        if fetch.returncode:
            pytest.skip(f"pip could not fetch pyk4a's source: {fetch.stderr[-200:]}")
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == PYK4A_SHA256
    folder = tmp_path_factory.mktemp("pyk4a")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder / f"pyk4a-{PYK4A_VERSION}"


@pytest.fixture
def plug_in(pyk4a_source, monkeypatch):
    module = FakeModule()
    monkeypatch.syspath_prepend(pyk4a_source)
    monkeypatch.setitem(sys.modules, "k4a_module", module)
    monkeypatch.setattr(stream, "STALL_S", 0.05)
    monkeypatch.setattr(stream, "RETRY_INTERVAL_S", 0.01)
    monkeypatch.setattr(live, "GIVE_UP_S", 0.5)
    monkeypatch.setattr(live, "FIRST_FRAME_S", 0.2)
    monkeypatch.setattr(kinect_captures, "libk4a", lambda _: module)
    monkeypatch.delenv("K4A_ENABLE_LOG_TO_STDOUT", raising=False)

    def plug(serial="001", script=(), **traits):
        module.sensors.append(Sensor(serial, deque(script), **traits))
        return module.sensors[-1]

    yield plug
    assert not [sensor.serial for sensor in module.sensors if sensor.handle], "left open"
    gc.collect(1)
    assert not module.misuses
    assert not module.captures, "leaked"
    for name in [name for name in sys.modules if name.partition(".")[0] == "pyk4a"]:
        del sys.modules[name]


def take(count, spec="kinect", **options):
    with open_source(spec, SourceOptions(**options)) as source:
        return list(islice(source, count)), source


def numbers(frames):
    return [int(frame.depth_mm[0, 0]) - 1000 for frame in frames]


@pytest.mark.parametrize("mode", DEPTH_MODES)
def test_every_depth_mode_streams_with_its_lens_clock_and_gravity(plug_in, mode):
    plug_in()
    frames, source = take(3, depth_mode=mode)
    assert source.live and source.frame_count is None and source.missing_frames == 0
    assert (
        frames[0].depth_mm.shape[::-1]
        == (frames[0].lens.width, frames[0].lens.height)
        == DEPTH_MODES[mode].size
    )
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(3) / DEPTH_MODES[mode].fps, abs=1e-4)
    assert frames[0].up == pytest.approx(UP)


def test_a_serial_number_picks_its_sensor_past_a_busy_one(plug_in):
    plug_in("001", held_elsewhere=True)
    other, wanted = plug_in("002"), plug_in("003")
    take(2, "kinect:003")
    assert (other.frames, wanted.frames) == (0, 2)


def test_an_unknown_serial_number_lists_those_there_are(plug_in):
    plug_in("001")
    with pytest.raises(SensorError, match=r"999.*001"):
        open_source("kinect:999")


def test_no_sensor(plug_in):
    with pytest.raises(SensorError, match="No sensor is connected"):
        open_source("kinect")


def test_a_second_open_is_refused_and_names_the_holder(plug_in, monkeypatch):
    plug_in()
    monkeypatch.setattr(usb, "sensor_holders", lambda _: ["k4aviewer (pid 7)"])
    with open_source("kinect") as first:
        with pytest.raises(SensorError, match="busy: k4aviewer"):
            open_source("kinect")
        assert numbers(islice(first, 2)) == [1, 2]


@pytest.mark.parametrize(
    ("traits", "cause"), [({"starts_that_fail": 1}, "OpenGL 4.4"), ({"calibration": "{"}, "calibration")]
)
def test_a_failed_start_says_why_and_lets_go(plug_in, traits, cause):
    plug_in(**traits)
    with pytest.raises(SensorError, match=cause):
        open_source("kinect")


def test_a_slow_reader_gets_the_newest_frame_and_gaps_are_counted(plug_in, monkeypatch):
    monkeypatch.setattr(stream, "STALL_S", 2.0)
    plug_in(script=["frame", "backlog", "no depth", "skip", "frame"])
    frames, source = take(3)
    assert numbers(frames) == [1, 10, 15]
    assert [frame.index for frame in frames] == [0, 9, 14]
    assert source.missing_frames == 12


@pytest.mark.parametrize(("fault", "absent_for"), [("stall", 0), ("unplug", 4)])
def test_the_watchdog_reopens_the_same_sensor_and_time_goes_on(plug_in, caplog, fault, absent_for):
    plug_in("001", ["frame", "frame", fault], absent_for=absent_for)
    other = plug_in("002")
    frames, _ = take(4)
    assert numbers(frames) == [1, 2, 3, 4]
    assert caplog.text.count("reopening it") == 1 and other.frames == 0
    assert np.all(np.diff([frame.time_s for frame in frames]) > 0.03)


@pytest.mark.parametrize(
    "traits", [{"script": ["unplug"], "absent_for": 10**9}, {"script": ["frame", *["stall"] * 1000]}]
)
def test_the_watchdog_gives_up_on_a_sensor_that_stays_dead(plug_in, traits):
    plug_in(**traits)
    with pytest.raises(SensorError, match="did not come back"):
        take(2)


def test_a_femto_has_huge_timestamps_and_no_usable_imu(plug_in):
    plug_in(calibration=calibration_json([0] * 9), clock_start_us=1_700_000_000_000_000)
    frames, _ = take(2)
    assert frames[1].up is None
    assert frames[1].time_s == pytest.approx(1 / 30, abs=1e-4)


def test_an_end_time_ends_the_stream(plug_in):
    plug_in()
    assert len(take(100, end_s=0.2)[0]) == 6


def test_missing_pyk4a_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyk4a", None)
    with pytest.raises(SensorError, match="`kinect` extra"):
        open_source("kinect")


@pytest.mark.parametrize("junk", [b"\x01}garbage", b"\xff\xfe\x80 not UTF-8"])
def test_a_femto_opens_whatever_follows_its_calibration(plug_in, junk):
    plug_in(is_femto=True, behind_calibration=junk)
    assert numbers(take(1)[0]) == [1]


def test_a_busy_femto_is_called_busy_and_the_next_one_is_taken(plug_in):
    plug_in("CL1", is_femto=True, held_elsewhere=True)
    with pytest.raises(SensorError, match="busy"):
        open_source("kinect")
    plug_in("CL2", is_femto=True)
    assert take(1)[1].sensor == "kinect:CL2"


def test_the_sdk_logs_nothing_to_stdout(plug_in, capsys):
    plug_in(held_elsewhere=True)
    with pytest.raises(SensorError):
        open_source("kinect")
    assert not capsys.readouterr().out


@pytest.mark.parametrize("event", ["stall", "no depth"])
def test_a_sensor_that_never_sends_depth_is_reported_as_such(plug_in, event):
    plug_in(script=[event] * 100_000)
    with pytest.raises(SensorError, match="opens but sends no depth"):
        take(1)


def test_a_long_stream_keeps_nothing_for_each_frame(plug_in):
    plug_in()
    with open_source("kinect", SourceOptions(depth_mode="NFOV_2X2BINNED")) as source:
        frames, blocks = iter(source), []
        for _ in range(2):
            deque(islice(frames, 2000), 0)
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 100


def test_login_takes_no_sensor_from_the_network_and_then_only_the_one_that_it_knows(
    plug_in, tmp_path, monkeypatch
):
    pin, remote = tmp_path / "sensor", plug_in("CL9", is_femto=True)
    with pytest.raises(SensorError, match="not on USB"):
        trusted_stream(SensorTable(), pin).open()
    with closing(trusted_stream(SensorTable(serial="CL9"), pin)) as chosen:
        assert chosen.open().serial == "CL9"

    monkeypatch.setattr(usb, "serial_numbers", lambda _: ["CL9", "CL1"])
    remember("kinect:CL1", pin)
    with pytest.raises(SensorError, match="No sensor has the serial number CL1"):
        trusted_stream(SensorTable(), pin).open()
    assert remote.frames == 0

"""The live source and the SDK's own files, through the real pyrealsense2."""

import sys
from itertools import islice

import numpy as np
import pytest

from capture.errors import InputError, SensorError
from capture.frame import DepthFrame
from capture.sensors import realsense, stream
from capture.sources import SourceOptions, live, open_source
from tests.rigs.software_realsense import SoftwareCamera
from training.simulator.sensors import STEREO_WIDE

UP = (0.0, -0.96, -0.28)


def numbered(count):
    depth = np.full((STEREO_WIDE.height, STEREO_WIDE.width), 2000, np.uint16)
    return (DepthFrame(depth + number, STEREO_WIDE, number, number / 30, UP) for number in range(count))


@pytest.fixture
def plug_in(monkeypatch):
    monkeypatch.setattr(stream, "STALL_S", 0.3)
    monkeypatch.setattr(stream, "RETRY_INTERVAL_S", 0.01)
    monkeypatch.setattr(live, "FIRST_FRAME_S", 0.1)
    feeds = []

    def plug(frames=(), **traits):
        camera = SoftwareCamera(STEREO_WIDE, **traits)
        monkeypatch.setattr(realsense, "new_context", lambda network=False: camera.context)
        feeds.append(camera.stream(frames))
        return camera

    yield plug
    for feed in feeds:
        feed.set()


@pytest.mark.parametrize(("unit_m", "has_imu"), [(0.001, False), (0.00025, True)])
def test_it_streams_with_its_own_lens_unit_and_gravity(plug_in, unit_m, has_imu):
    camera = plug_in(numbered(300), unit_m=unit_m, has_imu=has_imu)
    with open_source("realsense:817") as source:
        first, *_, last = islice(source, 4)
    assert source.live and last.lens == STEREO_WIDE
    assert 2000 <= first.depth_mm[0, 0] < 2100 and last.depth_mm[0, 0] - first.depth_mm[0, 0] == last.index
    assert last.up == (pytest.approx(UP) if has_imu else None)
    assert not camera.sensor.get_active_streams()


def test_a_wrong_serial_number_a_busy_camera_and_a_silent_one_are_each_named(plug_in):
    plug_in()
    with pytest.raises(SensorError, match=r"999.*817"):
        open_source("realsense:999")
    with open_source("realsense") as source:
        with pytest.raises(SensorError, match="cannot be opened"):
            open_source("realsense")
        with pytest.raises(SensorError, match="opens but sends no depth"):
            next(iter(source))


def test_the_watchdog_opens_it_again_after_its_clock_restarts(plug_in, caplog):
    plug_in([*numbered(8), *numbered(60)])
    with open_source("realsense") as source:
        times = [frame.time_s for frame in islice(source, 12)]
    assert "reopening it" in caplog.text and np.all(np.diff(times) > 0)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("realsense") / "visit.db3"
    SoftwareCamera(STEREO_WIDE, unit_m=0.00025).record(str(path), numbered(12))
    return path


def test_a_recording_plays_every_frame_and_its_window(recording):
    frames = list(open_source(str(recording)))
    assert [int(each.depth_mm[0, 0]) for each in frames] == list(range(2000, 2012))
    assert frames[-1].time_s == pytest.approx(11 / 30, abs=1e-3) and frames[0].lens == STEREO_WIDE
    assert len(list(open_source(str(recording), SourceOptions(start_s=0.09, end_s=0.19)))) == 3


def test_a_loaded_recording_is_no_camera(recording):
    context = realsense.new_context()
    kept = context.load_device(str(recording))
    assert kept.is_playback() and len(context.query_devices()) and not realsense.cameras(context)


def test_a_cut_recording_and_a_missing_sdk_say_so(recording, tmp_path, monkeypatch):
    (cut := tmp_path / "cut.db3").write_bytes(recording.read_bytes()[:3000])
    with pytest.raises(InputError, match="damaged"):
        list(open_source(str(cut)))
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with pytest.raises(InputError, match="`realsense` extra"):
        list(open_source(str(recording)))


def test_a_real_bag_has_its_lens(shared_data):
    frames = list(open_source(str(shared_data / "realsense" / "one-frame.bag")))
    assert (
        len(frames) == 2 and frames[0].lens.fx == pytest.approx(390.43, abs=0.01) and frames[0].depth_mm.any()
    )

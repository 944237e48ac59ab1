"""Damage to the sensor's own formats gives sound values or an InputError, and nothing else."""

import json
import math
import struct

import numpy as np
import pytest
from fake_k4a import calibration_json
from hypothesis import example, given, settings
from hypothesis import strategies as st

from capture.errors import InputError
from capture.formats.kinect_calibration import Calibration
from capture.frame import is_unit
from capture.sources import open_source

pytestmark = pytest.mark.filterwarnings("error")
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def calibration():
    return calibration_json().encode()


@pytest.fixture(scope="module")
def recording(shared_data):
    return (shared_data / "azure-kinect/synthetic_sdkwritten_3frames_laced_imu.mkv").read_bytes()


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def check_calibration(text):
    try:
        parsed = Calibration(text)
        lens = parsed.lens("NFOV_2X2BINNED")
    except InputError:
        return
    assert all(map(math.isfinite, (lens.fx, lens.fy, lens.cx, lens.cy))) and lens.fx > 0
    assert not np.isinf(lens.rays()).any()
    up = parsed.up([(0.0, 0.0, -9.8)])
    assert up is None or is_unit(up)


@settings(max_examples=60)
@given(st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4))
def test_a_calibration_with_damaged_bytes(calibration, share, junk, removed):
    at = int(share * len(calibration))
    check_calibration(calibration[:at] + junk + calibration[at + removed :])


@settings(max_examples=150)
@given(st.integers(0, 1000), ANY_JSON)
def test_a_calibration_with_a_wrong_value(calibration, place, value):
    document = json.loads(calibration)
    information = document["CalibrationInformation"]
    used = [information["Cameras"][0], *(sensor["Rt"] for sensor in information["InertialSensors"])]
    choices = [each for part in used for each in places(part)]
    node, key = choices[place % len(choices)]
    node[key] = value
    check_calibration(json.dumps(document))


def test_a_huge_rotation_gives_no_gravity():
    assert Calibration(calibration_json([1e200] * 9)).up([(0.0, 0.0, -9.8)]) is None


@given(st.lists(st.tuples(*[st.floats(width=32)] * 3), max_size=4))
@example([(math.inf, 0.0, 0.0), (-math.inf, 0.0, 0.0)])
def test_any_accelerations_give_a_direction_or_none(calibration, accelerations):
    up = Calibration(calibration).up(accelerations)
    assert up is None or is_unit(up)


@settings(max_examples=40)
@given(st.integers(0, 166), st.integers(-16, 40), st.binary(min_size=1, max_size=12))
def test_damage_among_the_imu_packets(recording, tmp_path_factory, sample, offset, junk):
    first = recording.index(struct.pack("<Q", 500_000_000))  # an IMU sample begins with its time
    at, path = first + 40 * sample + offset, tmp_path_factory.getbasetemp() / "imu.mkv"
    path.write_bytes(recording[:at] + junk + recording[at + len(junk) :])
    try:
        frames = list(open_source(str(path)))
    except InputError:
        return
    assert all(frame.up is None or is_unit(frame.up) for frame in frames)
    assert all(frame.depth_mm.shape == (576, 640) for frame in frames)

import json

import cv2
import numpy as np
import pytest
from fake_k4a import calibration_json
from hypothesis import given
from hypothesis import strategies as st

from capture.errors import InputError
from capture.formats.kinect_calibration import DEPTH_MODES, Calibration
from capture.frame import level_axes
from capture.lens import Lens
from capture.sources import open_source


def reprojection_miss(lens):
    rays = lens.rays().astype(float)
    pixels = lens.project(np.dstack([rays, np.ones(rays.shape[:2])]))
    return np.abs(pixels - np.dstack(np.meshgrid(range(lens.width), range(lens.height))))


@given(st.floats(60, 200), st.floats(-0.1, 0.3), st.floats(0, 0.3), st.floats(-0.005, 0.005))
def test_every_ray_projects_back_onto_its_pixel(focal, k1, k4, p):
    lens = Lens(48, 40, focal, focal * 1.02, 23.0, 21.5, (k1, 0, 0, k4, 0, 0), (p, -p))
    assert reprojection_miss(lens).max() < 1e-3


def test_projection_agrees_with_opencv():
    lens = Calibration(calibration_json()).lens()
    points = np.random.default_rng(0).uniform((-1, -1, 1.5), (1, 1, 3), (50, 3))
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    coefficients = np.array([*lens.radial[:2], *lens.tangential, *lens.radial[2:]])
    expected, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, coefficients)
    assert lens.project(points) == pytest.approx(expected[:, 0], abs=1e-6)


def test_the_wide_mode_sees_nothing_in_its_corners():
    rays = Calibration(calibration_json()).lens("wfov_2x2binned").rays()
    assert np.isnan(rays[0, 0]).all() and np.isfinite(rays[256, 20:500]).all()


def test_unprojection_is_within_a_tenth_of_a_millimetre_of_the_sdk(shared_data):
    import av

    folder = shared_data / "azure-kinect"
    with av.open(str(folder / "pyk4a_recording.mkv")) as container:
        attached = container.streams.attachments[0].data
    for name, modes in json.loads((folder / "sdk_reference_values.json").read_text()).items():
        text = (folder / name).read_bytes() if (folder / name).exists() else attached
        assert set(modes) == set(DEPTH_MODES)
        for mode, reference in modes.items():
            lens = Calibration(text).lens(mode)
            assert (lens.fx, lens.cy) == pytest.approx((reference["fx"], reference["cy"]), abs=1e-3)
            for u, v, point in reference["u_v_xyz_mm_at_z1000"]:
                expected = (point or [np.nan] * 2)[:2]
                assert 1000 * lens.rays()[v, u] == pytest.approx(expected, abs=0.1, nan_ok=True)
    (frame,) = open_source(str(folder / "pyk4a_recording.mkv"))
    assert frame.lens == Calibration(attached).lens()


def test_a_prototype_calibration_keeps_its_own_model(shared_data):
    lens = Calibration((shared_data / "azure-kinect/k4asdk_csharp_TestCalibration.json").read_bytes()).lens()
    assert lens.cross_factor == 1 and all(lens.distortion_centre)
    assert np.nanmax(reprojection_miss(lens)) < 1e-3


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        b"\xff\xfe",
        pytest.param('{"a":' + "[" * 100_000, id="nested"),
        calibration_json().replace("D0", "PV0"),
        calibration_json().replace("0.493", "0"),
    ],
)
def test_a_bad_calibration_is_an_input_error(text):
    with pytest.raises(InputError, match="calibration"):
        Calibration(text).lens()


def test_a_shaken_accelerometer_gives_no_gravity():
    assert Calibration(calibration_json()).up([(0, 0, 25.0)]) is None


@given(st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda v: np.linalg.norm(v) > 0.1))
def test_level_axes_are_orthonormal_around_up(direction):
    up = np.divide(direction, np.linalg.norm(direction))
    axes = level_axes(tuple(up))
    assert axes @ axes.T == pytest.approx(np.eye(3), abs=1e-5)
    assert axes[1] == pytest.approx(up)


def test_level_axes_of_a_level_sensor_point_right_up_and_ahead():
    assert level_axes((0, -1, 0)) == pytest.approx(np.diag([1, -1, 1]))

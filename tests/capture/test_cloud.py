from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from capture.cloud import BodyCloud
from capture.errors import InputError
from capture.lens import Lens
from capture.zone import DEFAULT_ZONE, Zone, floor_position, main_body

LENS = Lens(320, 240, 280.0, 280.0, 160.0, 120.0)


def cloud_of(depth_mm, origin=(10, 20), up=(0.0, -1.0, 0.0), sensor_height=1.2):
    return BodyCloud(depth_mm, depth_mm % 3 == 0, origin, LENS, up, sensor_height, 7, 12, 0.4)


def standing_at(right, ahead):
    return cloud_of(np.full((9, 9), 1000 * ahead, np.uint16), (round(156 + 280 * right / ahead), 116))


SAMPLE = cloud_of(np.arange(600, dtype=np.uint16).reshape(20, 30))


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=24)), st.none() | st.floats(0.3, 3))
def test_bytes_round_trip(depth_mm, sensor_height):
    cloud = cloud_of(depth_mm, (np.int64(3), 4), sensor_height=sensor_height)
    copy = BodyCloud.from_bytes(cloud.to_bytes())
    for name, value in vars(cloud).items():
        assert np.array_equal(getattr(copy, name), value), name


@given(st.data())
def test_damaged_bytes_never_give_other_pixels(data):
    stored = bytearray(SAMPLE.to_bytes())
    position = data.draw(st.integers(0, len(stored) - 1))
    with pytest.raises(InputError):
        BodyCloud.from_bytes(bytes(stored[:position]))
    stored[position] ^= data.draw(st.integers(1, 255))
    try:
        copy = BodyCloud.from_bytes(bytes(stored))
    except InputError:
        return
    assert np.array_equal(copy.depth_mm, SAMPLE.depth_mm)


@pytest.mark.parametrize("change", [{"origin": (300, 0)}, {"up": (0.0, 0.0, 0.0)}, {"time_s": float("nan")}])
def test_impossible_clouds_are_refused(change):
    with pytest.raises(InputError, match="damaged"):
        BodyCloud.from_bytes(replace(SAMPLE, **change).to_bytes())


def test_another_version_asks_for_an_upgrade():
    with pytest.raises(InputError, match="Upgrade"):
        BodyCloud.from_bytes(b"BPC\x02" + SAMPLE.to_bytes()[4:])


def test_points_are_the_body_pixels_unprojected():
    cloud = cloud_of(np.array([[0, 2000], [1000, 0]], np.uint16), origin=(187, 120))
    assert cloud.points() == pytest.approx(np.array([[0.2, 0, 2], [27 / 280, 1 / 280, 1]]), abs=1e-6)


def test_floor_position_allows_for_tilt():
    cloud = replace(standing_at(0, 3), up=(0.0, -0.8, -0.6))
    assert floor_position(cloud) == pytest.approx((0, 2.4), abs=0.01)


@given(st.lists(st.tuples(st.floats(0.7, 1.0), st.sampled_from([-1, 1]), st.floats(2, 5)), max_size=5))
def test_onlookers_outside_the_zone_change_nothing(places):
    subject, onlookers = standing_at(0.5, 3.4), [standing_at(side * x, z) for x, side, z in places]
    assert main_body([*onlookers, subject]) is subject
    assert DEFAULT_ZONE.occupants([*onlookers, subject]) == [subject]
    assert DEFAULT_ZONE.occupants(onlookers) == []


def test_with_the_zone_empty_the_main_body_is_the_nearest_to_it():
    near, far = standing_at(0.9, 4), standing_at(0, 5.5)
    assert main_body([far, near]) is near
    assert main_body([]) is None


def test_an_inside_out_zone_is_refused():
    with pytest.raises(InputError, match="zone"):
        Zone(near_m=3, far_m=2)

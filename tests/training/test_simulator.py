import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitting.body.model import load_model
from fitting.skeleton import HIGHEST, LOWEST
from training.simulator import props
from training.simulator.camera import Camera
from training.simulator.outfits import dress
from training.simulator.poses import STANCES, draw_pose
from training.simulator.sensors import AZURE_BINNED, KINECT_V1_HALF, Sensor
from training.simulator.stage import place


def wall(lens, distance, camera=None):
    camera = camera or Camera(lens, 1.5)
    depth, labels = camera.room(None)
    camera.draw(props.block((0, -1.5, distance + 0.05), (1.5, 1.5, 0.1)), depth, labels)
    return depth, labels


def test_a_drawn_wall_unprojects_to_where_it_stands():
    camera = Camera(AZURE_BINNED, 1.1, pitch=0.2, roll=0.05)
    depth, labels = wall(AZURE_BINNED, 2.0, camera)
    seen = labels == props.FURNITURE
    world = np.c_[AZURE_BINNED.rays()[seen] * depth[seen, None], depth[seen]] @ camera.rotation
    assert np.abs(world[:, 2] - 2.0).max() < 0.002 and np.ptp(world[:, 0]) == pytest.approx(1.5, abs=0.02)


def test_the_first_kinect_steps_by_23_mm_at_2_8_m():
    depth_mm, _ = Sensor(KINECT_V1_HALF).read(*wall(KINECT_V1_HALF, 2.8), np.random.default_rng(0))
    assert np.diff(np.unique(depth_mm[80:160, 120:200])) == pytest.approx(23, abs=1.5)


def test_the_azure_kinect_stays_within_its_data_sheet_and_has_flying_pixels():
    depth, labels = wall(AZURE_BINNED, 2.5)
    depth_mm, _ = Sensor(AZURE_BINNED).read(np.minimum(depth, 4), labels, np.random.default_rng(0))
    middle = depth_mm[140:200, 130:200]
    assert 1 < middle[middle > 0].std() < 17 and abs(middle[middle > 0].mean() - 2500) < 11
    assert ((depth_mm[:200] > 2700) & (depth_mm[:200] < 3500)).any()


@settings(max_examples=20)
@given(st.sampled_from(list(STANCES)), st.integers(0, 2**31))
def test_every_pose_keeps_its_limits_and_stands_on_the_floor(stance, seed):
    body = load_model().body(np.zeros(60))
    pose = draw_pose(body.joints, stance, np.random.default_rng(seed), seed)
    assert (pose >= LOWEST).all() and (pose <= HIGHEST).all()
    assert place(body, None, pose, 0, 2).mesh.vertices[:, 1].max() == pytest.approx(0, abs=1e-5)


@settings(max_examples=8)
@given(st.integers(0, 2**31))
def test_an_outfit_is_seeded_and_stands_off_the_body(day_of, seed):
    person = day_of(0).outfit.person
    outfit, again = (dress(person, np.random.default_rng(seed)) for _ in range(2))
    np.testing.assert_array_equal(outfit.offsets, again.offsets)
    outward = np.sum(outfit.offsets * outfit.normals, axis=1)
    assert outward.mean() > 0.001 and outward.max() < 0.1

"""Simulated rooms, whose every pixel has a known owner."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capture.frame import DepthFrame
from capture.lens import Lens
from capture.segmentation.tracks import _chest
from capture.segmenter import Segmenter
from tests.rigs.rooms import crossing, film, image_mask, office, people_by_track, snapshot, somebody
from training.simulator import motions, poses, props
from training.simulator.camera import Camera
from training.simulator.room import Room
from training.simulator.sensors import AZURE_BINNED, AZURE_UNBINNED, KINECT_V1, Sensor
from training.simulator.stage import place


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def outfit():
    return somebody(np.random.default_rng(1))


def standing(outfit, x=0.0, z=2.5):
    rng = np.random.default_rng(2)
    pose = poses.draw_pose(outfit.person.body.joints, "stand", rng, gesturing=0)
    return place(outfit.worn(rng), outfit, pose, x, z).mesh


def shoot(meshes, camera=None, sensor=None, depth=4.5):
    camera = camera or Camera(AZURE_BINNED, 1.2, 0.0)
    frame, labels = Room(camera, sensor or Sensor(camera.lens), np.random.default_rng(3), 0, depth).frame(
        0, meshes
    )
    return frame, np.where(frame.depth_mm > 0, labels, props.NOTHING)


def overlap(cloud, truth):
    return (image_mask(cloud) & truth).sum() / (image_mask(cloud) | truth).sum()


def at(frame, time_s):
    return replace(frame, index=round(30 * time_s), time_s=time_s)


@pytest.mark.parametrize("lens", [AZURE_UNBINNED, AZURE_BINNED, KINECT_V1], ids=["azure", "binned", "v1"])
@pytest.mark.parametrize("situation", ["plain", "wall behind", "high sensor", "bag", "too close"])
def test_a_person_is_cut_out_of_the_first_frame(situation, lens, outfit, rng):
    frame, truth = snapshot(situation, lens, outfit, rng, pieces=0)
    (cloud,) = Segmenter().step(frame)
    assert (image_mask(cloud) & truth).sum() > 0.93 * truth.sum()
    assert overlap(cloud, truth) > (0.75 if situation == "bag" else 0.9)


@settings(max_examples=15)
@given(st.floats(0.6, 2.4), st.floats(0.05, 0.55), st.floats(-0.15, 0.15), st.booleans())
def test_the_floor_is_found_under_a_tilted_sensor_and_a_table(height, pitch, roll, has_imu):
    camera = Camera(AZURE_BINNED, height, pitch, roll)
    frame, _ = shoot([props.block((0, -0.4, 2.2), (1.6, 0.04, 0.9))], camera, depth=6)
    segmenter = Segmenter()
    assert segmenter.step(frame if has_imu else replace(frame, up=None)) == []
    assert segmenter.floor.sensor_height == pytest.approx(height, abs=0.02)
    assert np.dot(segmenter.floor.up, camera.up) > np.cos(np.radians(0.5))


def test_a_sensor_on_its_side_goes_by_its_imu(outfit):
    frame, labels = shoot([standing(outfit)], Camera(AZURE_BINNED, 1.1, 0.1, np.pi / 2))
    (cloud,) = Segmenter().step(frame)
    assert overlap(cloud, labels <= props.HAIR) > 0.9


def test_with_neither_floor_nor_imu_up_is_the_image_s(outfit):
    frame, labels = shoot([standing(outfit, z=2.0)], Camera(AZURE_BINNED, 1.5, -0.1), depth=3)
    (cloud,) = Segmenter().step(replace(frame, up=None))
    assert (cloud.up, cloud.sensor_height) == ((0, -1, 0), None)
    assert overlap(cloud, labels <= props.HAIR) > 0.9


def test_feet_are_kept_and_floor_is_not(outfit):
    camera = Camera(AZURE_UNBINNED, 1.2, 0.1)
    frame, labels = shoot([standing(outfit)], camera)
    (cloud,) = Segmenter().step(frame)
    assert (cloud.points() @ camera.up + camera.height).min() < 0.02
    assert (labels[image_mask(cloud)] == props.FLOOR).mean() < 0.003
    assert cloud.hidden[-1].all() and not cloud.hidden[: len(cloud.hidden) // 2].mean() > 0.05


def test_what_a_desk_covers_is_hidden(outfit):
    body, desk = standing(outfit, z=2.8), props.block((0.45, -0.5, 1.7), (0.9, 1.0, 0.1))
    frame, labels = shoot([body, desk])
    (cloud,) = Segmenter().step(frame)
    (left, top), (rows, columns) = cloud.origin, cloud.hidden.shape
    assert cloud.hidden[labels[top : top + rows, left : left + columns] == props.FURNITURE][-200:].any()
    covered = (shoot([body])[1] <= props.HAIR) & (labels == props.FURNITURE)
    assert cloud.hidden[covered[top : top + rows, left : left + columns]].mean() > 0.95
    assert not (cloud.hidden & (cloud.depth_mm > 0)).any()


def test_dark_hair_and_a_dark_belt_leave_one_body(outfit):
    frame, labels = shoot([standing(outfit)], sensor=Sensor(AZURE_BINNED, hair_loss=1.0))
    body = labels <= props.HAIR
    waist = int(np.nonzero(body)[0].mean())
    frame.depth_mm[waist : waist + 5][body[waist : waist + 5]] = 0
    (cloud,) = Segmenter().step(frame)
    assert overlap(cloud, body & (frame.depth_mm > 0)) > 0.9


def test_people_shoulder_to_shoulder_are_parted(outfit):
    frame, _ = shoot([standing(outfit, x) for x in (-0.48, 0, 0.48)])
    middles = sorted(cloud.centroid()[0] for cloud in Segmenter().step(frame))
    assert middles == pytest.approx([-0.48, 0, 0.48], abs=0.08)


def test_standing_still_for_minutes_changes_nothing(outfit):
    frame, _ = shoot([standing(outfit)])
    segmenter = Segmenter()
    clouds = [cloud for step in range(360) for cloud in segmenter.step(at(frame, step / 2))]
    assert len(clouds) == 360 and {cloud.track for cloud in clouds} == {1}
    assert overlap(clouds[-1], image_mask(clouds[0])) > 0.99


def test_whoever_sits_down_keeps_their_track_and_sheds_the_chair(outfit, rng):
    arriving = motions.walk(outfit.person, (-2.4, 2.0), (0, 2.4), rng)
    motion = motions.in_turn(arriving, motions.act(outfit.person, 0, 2.5, 0, "sit", 0, 2.5, rng))
    chair = props.chair(0.45, rng).moved(np.eye(3), (0, 0, 2.6))
    segmenter, tracks, purities = Segmenter(), set(), []
    for frame, labels in film(office(AZURE_BINNED, rng, pieces=0), [(outfit, motion)], rng, [chair]):
        clouds = segmenter.step(frame)
        if frame.time_s > 1.5:
            (cloud,) = clouds
            tracks.add(cloud.track)
            purities.append((labels[image_mask(cloud)] == 0).mean())
    assert len(tracks) == 1 and min(purities) > 0.9


@pytest.mark.parametrize("turn_back", [False, True])
@pytest.mark.parametrize("gap_m", [0.1, 0.3, 0.5, 0.9])
def test_no_track_passes_to_another_person(gap_m, turn_back, rng):
    tracks = people_by_track(crossing(rng, gap_m, turn_back, pieces=0), 2)
    assert all(len(people) == 1 for people in tracks.values())
    assert {person for people in tracks.values() for person in people} == {0, 1}
    if gap_m == 0.9 and not turn_back:
        assert len(tracks) == 2
    if gap_m == 0.1:
        assert len(tracks) >= 4


def test_tracks_end_once_and_are_never_reused(outfit):
    (present, _), (absent, _) = shoot([standing(outfit)]), shoot([])
    segmenter, story = Segmenter(), []
    frames = [present, absent, present, absent, absent, present, present, present]
    for frame, time_s in zip(frames, [0, 0.2, 0.4, 0.8, 1.2, 1.3, 5, 1], strict=True):
        story.append(([cloud.track for cloud in segmenter.step(at(frame, time_s))], segmenter.ended_tracks()))
    assert story == [([1], []), ([], []), ([1], []), ([], []), ([], [1]), ([2], []), ([3], [2]), ([4], [3])]


def test_a_cut_to_somebody_else_ends_the_track(outfit, rng):
    (first, _), (second, _) = shoot([standing(outfit)]), shoot([standing(somebody(rng), x=0.2)])
    segmenter = Segmenter()
    tracks = [segmenter.step(at(first if step < 15 else second, step / 30))[0].track for step in range(20)]
    assert tracks == [1] * 15 + [2] * 5


def test_the_same_frames_give_the_same_clouds(rng):
    frames = [frame for frame, _ in crossing(rng, 0.4, False)][20:50]
    first, second = (
        [c.to_bytes() for frame in frames for c in s.step(frame)] for s in (Segmenter(), Segmenter())
    )
    assert first and first == second


@given(
    st.integers(0, 2**32),
    st.sampled_from([(32, 32), (161, 97), (240, 330)]),
    st.sampled_from([40, 150, 300, 900]),
)
def test_any_image_gives_well_formed_clouds(outfit, seed, size, focal):
    rng, lens = np.random.default_rng(seed), Lens(*size, focal, focal, size[0] / 2, size[1] / 2)
    camera = Camera(lens, rng.uniform(0.3, 2), rng.uniform(-0.3, 0.6))
    meshes = [
        standing(outfit, rng.normal(0, 0.5), rng.uniform(0.7, 5)),
        props.furniture(rng).moved(np.eye(3), (0, 0, 3)),
    ]
    depth_mm = shoot(meshes, camera)[0].depth_mm
    segmenter = Segmenter()
    for index in range(3):
        depth_mm = np.roll(depth_mm, rng.integers(-5, 5), 1)
        depth_mm[rng.random(depth_mm.shape) < rng.choice([0, 0, 0.02, 0.5])] = rng.choice([0, 1, 2000, 65535])
        for cloud in segmenter.step(DepthFrame(depth_mm, lens, index, index / 30)):
            assert len(cloud.points()) and np.isfinite(cloud.points()).all()
            assert np.array_equal(cloud.depth_mm[cloud.depth_mm > 0], depth_mm[image_mask(cloud)])


@pytest.mark.parametrize("speck", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_speck_far_above_a_body_leaves_it_a_chest(speck):
    """Without one, its distances are NaN, and that ends everybody else's track."""
    points, owner = np.zeros((12, 4, 3), np.float32), np.full((12, 4), -1, np.int32)
    points[..., 1] = -0.1 * np.arange(12)[:, None]
    owner[9:] = owner[speck] = 0
    assert np.isfinite(_chest(points, owner, 0, np.array([0, 12, 0, 4]))).all()

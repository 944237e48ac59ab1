from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from capture import segmenter
from capture.schedule import Schedule
from tests.rigs.rooms import office, somebody
from training.simulator.poses import draw_pose
from training.simulator.sensors import AZURE_BINNED
from training.simulator.stage import place


@pytest.fixture(scope="module")
def shoot():
    """A frame of the numbered people, each at an (x, z)."""
    rng = np.random.default_rng(5)
    room, outfits = office(AZURE_BINNED, rng, pieces=0), [somebody(rng) for _ in range(3)]
    cast = [
        (each.worn(rng), each, draw_pose(each.person.body.joints, "stand", rng, gesturing=0))
        for each in outfits
    ]
    return lambda places: room.frame(0, [place(*cast[n], *at, 0).mesh for n, at in places.items()])[0]


def timed(frames):
    return [replace(frame, index=index, time_s=index / 30) for index, frame in enumerate(frames)]


def fitted(samples, track=1):
    return [at for at, sample in enumerate(samples) if any(cloud.track == track for cloud in sample.clouds)]


def test_a_body_is_fitted_in_every_frame_while_new_and_then_seldom(shoot):
    frames = timed([shoot({0: (0, 2.5)})] * 110)
    found = fitted(map(Schedule().step, frames))
    assert found[:60] == list(range(60)) and {b - a for a, b in pairwise(found[59:])} == {10}
    thorough = Schedule()
    assert fitted(thorough.step(frame, thorough=True) for frame in frames) == list(range(110))


@pytest.mark.parametrize("at", [71, 74, 77])
def test_another_body_on_the_same_spot_is_never_taken_for_the_resting_one(shoot, at):
    frames = timed([shoot({0: (0, 2.5)})] * at + [shoot({1: (0, 2.5)})] * 12)
    samples = list(map(Schedule().step, frames))
    assert samples[at - 1].resting == [1] and 1 not in samples[at].shown and samples[at + 1].clouds
    assert sum(bool(sample.clouds) for sample in samples[at:]) >= 6


def test_one_frame_out_of_sight_is_not_missed(shoot):
    present = shoot({0: (0, 2.5)})
    samples = list(map(Schedule().step, timed([present] * 73 + [shoot({}), present])))
    assert samples[73].hidden == [1] and fitted(samples)[-1] == 74


def test_a_walker_is_fitted_in_every_other_frame(shoot):
    frames = timed([shoot({0: (0, 3.8)})] * 40 + [shoot({0: (0, 3.8 - index / 30)}) for index in range(45)])
    assert max(b - a for a, b in pairwise(fitted(map(Schedule().step, frames)))) == 2


def test_bodies_take_turns_unless_they_must_be_compared(shoot):
    frames = timed([shoot({0: (-0.9, 2.8), 1: (0, 2.8), 2: (0.9, 2.8)})] * 120)
    samples = list(map(Schedule().step, frames))[61:]
    assert max(len(sample.clouds) for sample in samples) == 2
    assert all(len(fitted(samples, track)) >= 5 for track in (1, 2, 3))
    for sample in samples:
        assert sorted([*(cloud.track for cloud in sample.clouds), *sample.resting]) == [1, 2, 3]
    together = Schedule()
    assert {len(together.step(frame, together=True).clouds) for frame in frames} == {0, 3}


def test_drawing_resting_bodies_changes_no_sample(shoot):
    frames = timed([shoot({0: (index / 400, 2.5)}) for index in range(85)])
    plain, drawn = Schedule(), Schedule()
    for frame in frames:
        expected, sample = plain.step(frame), drawn.step(frame)
        [cloud] = sample.clouds + drawn.resting_clouds(frame, sample)
        assert cloud.time_s == frame.time_s
        assert [each.to_bytes() for each in sample.clouds] == [each.to_bytes() for each in expected.clouds]


def test_an_empty_room_is_looked_at_seldom_and_an_arrival_at_once(shoot, monkeypatch):
    schedule, looks, build_foreground = Schedule(), [], segmenter.build_foreground
    monkeypatch.setattr(segmenter, "build_foreground", lambda *a: looks.append(1) or build_foreground(*a))
    *empty, arrival = timed([shoot({}) for _ in range(32)] + [shoot({0: (0, 4.0)})])
    assert not any(schedule.step(frame).clouds for frame in empty) and 2 <= len(looks) <= 4
    assert len(schedule.step(arrival).clouds) == 1

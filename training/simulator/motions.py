"""What a person does over a few seconds, as a function of time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from capture.arrays import F64
from fitting.skeleton import pose_from_degrees
from training.simulator.outfits import Person
from training.simulator.poses import draw_pose, ease_between, resting, stride

Rng = np.random.Generator
_WALKING_SPEED = 1.1
_STRIDE_LENGTH = 1.3
GAIT_RATE = 30
_TURN_S = 0.7
_SETTING_OFF_S = 0.3


@dataclass(frozen=True, eq=False)
class Moment:
    pose: F64
    x: float
    z: float
    yaw: float


@dataclass(frozen=True)
class Motion:
    duration_s: float
    at: Callable[[float], Moment]


@dataclass(frozen=True, eq=False)
class Gait:
    """A recorded walk: poses at GAIT_RATE that face the way it goes, and its speed in metres a second."""

    poses: F64
    speed: float


def act(
    person: Person, x: float, z: float, yaw: float, stance: str, gesturing: float, duration_s: float, rng: Rng
) -> Motion:
    """On the spot: from standing at ease into a pose of that stance, and back."""
    joints = person.body.joints
    before, after = (draw_pose(joints, "stand", rng, person.habits, gesturing=0) for _ in range(2))
    tuck = pose_from_degrees(shoulder_raise=rng.normal(-2, 3.5), hip_raise=rng.normal(-1.5, 1.5))
    before, after = before + tuck, after + tuck  # limbs often rest against each other
    peak = draw_pose(joints, stance, rng, person.habits, gesturing)

    def at(time_s: float) -> Moment:
        progress = time_s / duration_s
        pose = ease_between(
            ease_between(before, peak, (progress - 0.1) / 0.35), after, (progress - 0.6) / 0.35
        )
        return Moment(pose, x + 0.01 * np.sin(1.7 * time_s), z, yaw + 0.05 * np.sin(1.1 * time_s))

    return Motion(duration_s, at)


def walk(
    person: Person, start: tuple[float, float], end: tuple[float, float], rng: Rng, gait: Gait | None = None
) -> Motion:
    """With a recorded `gait` they are already under way, and otherwise they set off."""
    way = np.subtract(end, start)
    length, base = float(np.linalg.norm(way)), resting(person.habits, rng)
    heading = np.arctan2(-way[0], -way[1])

    def at(time_s: float) -> Moment:
        if gait:
            gone, pose = gait.speed * time_s, gait.poses[min(round(time_s * GAIT_RATE), len(gait.poses) - 1)]
        else:
            gone = _WALKING_SPEED * (time_s - _SETTING_OFF_S * np.tanh(time_s / _SETTING_OFF_S))
            pose = base + stride(2 * np.pi * gone / _STRIDE_LENGTH)
        x, z = start + way * gone / length
        return Moment(pose, x, z, heading)

    return Motion(length / gait.speed if gait else length / _WALKING_SPEED + _SETTING_OFF_S, at)


def turn_round(person: Person, x: float, z: float, duration_s: float, rng: Rng) -> Motion:
    """Once round on the spot in small steps, with the arms a little out."""
    base = resting(person.habits, rng) + pose_from_degrees(shoulder_raise=rng.uniform(0, 12))
    turn = 2 * np.pi * rng.choice([-1, 1])

    def at(time_s: float) -> Moment:
        progress = min(time_s / duration_s, 1)
        return Moment(base + stride(5 * time_s, 0.25 * np.sin(np.pi * progress)), x, z, turn * progress)

    return Motion(duration_s, at)


def step_back_and_forth(person: Person, x: float, z: float, duration_s: float, rng: Rng) -> Motion:
    base = resting(person.habits, rng)

    def at(time_s: float) -> Moment:
        back = np.sin(np.pi * time_s / duration_s) ** 2
        return Moment(base + stride(4 * np.pi * back, 0.5 * np.sqrt(back)), x, z + 0.5 * back, 0.0)

    return Motion(duration_s, at)


def enrolling(person: Person, x: float, z: float, rng: Rng) -> Motion:
    """Stand, turn once round, step back and forth, and move the arms."""
    standing = act(person, x, z, 0, "stand", 0, 2, rng)
    ease = standing.at(0).pose

    def arms_out(time_s: float) -> Moment:
        return Moment(
            ease + pose_from_degrees(shoulder_raise=65 * np.sin(np.pi * time_s / 3) ** 2), x, z, 0.0
        )

    return in_turn(
        standing,
        turn_round(person, x, z, 7, rng),
        step_back_and_forth(person, x, z, 3, rng),
        Motion(3, arms_out),
    )


def in_turn(*motions: Motion) -> Motion:
    """One after another, each blending out of where the last one ended."""
    starts = np.cumsum([0.0] + [motion.duration_s for motion in motions])

    def at(time_s: float) -> Moment:
        index = min(int(np.searchsorted(starts, time_s, side="right")), len(motions)) - 1
        now = motions[index].at(time_s - starts[index])
        if index == 0:
            return now
        last, progress = (
            motions[index - 1].at(motions[index - 1].duration_s),
            (time_s - starts[index]) / _TURN_S,
        )
        turn = (last.yaw - now.yaw + np.pi) % (2 * np.pi) - np.pi
        yaw = now.yaw + turn * (1 + np.cos(np.pi * min(progress, 1))) / 2
        return Moment(ease_between(last.pose, now.pose, progress), now.x, now.z, yaw)

    return Motion(float(starts[-1]), at)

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


def walk(person: Person, start: tuple[float, float], end: tuple[float, float], rng: Rng) -> Motion:
    way = np.subtract(end, start)
    length, base = float(np.linalg.norm(way)), resting(person.habits, rng)

    def at(time_s: float) -> Moment:
        gone = _WALKING_SPEED * (time_s - _SETTING_OFF_S * np.tanh(time_s / _SETTING_OFF_S))
        x, z = start + way * gone / length
        return Moment(base + stride(2 * np.pi * gone / _STRIDE_LENGTH), x, z, np.arctan2(-way[0], -way[1]))

    return Motion(length / _WALKING_SPEED + _SETTING_OFF_S, at)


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

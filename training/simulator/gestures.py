"""A person who steps onto the spot, stands at ease, and makes a gesture when told to."""

import math

import numpy as np

from capture.arrays import F64
from fitting.skeleton import HIGHEST, LOWEST, SIDES, pose_from_degrees
from training.simulator import motions
from training.simulator.flesh import Flesh
from training.simulator.outfits import Outfit
from training.simulator.poses import draw_pose, ease_between, leg_angles, set_arm
from training.simulator.props import Mesh
from training.simulator.stage import PlacedBody, place

Rng = np.random.Generator
type Spot = tuple[float, float]
_REACTION_S = (0.5, 1.2)
_MOVEMENT_S = (0.6, 1.5)


def gesture_pose(at_ease: F64, gesture: str, rng: Rng) -> F64:
    """As sloppily as people do: arms bent, drooping and drifting forward."""
    pose, (first, _, second) = at_ease.copy(), gesture.partition("-")
    if second in ("up", "out"):
        elevation, elbow = (rng.uniform(145, 175), 30) if second == "up" else (rng.uniform(75, 100), 20)
        azimuth = rng.uniform(10, 70) if second == "up" else rng.uniform(-5, 25)
        twist = rng.uniform(-20, 30) - 0.5 * elevation * np.cos(np.radians(azimuth)) * (second == "up")
        for side in SIDES if first == "both" else [first]:
            arm = np.array([elevation, azimuth, twist, rng.uniform(0, elbow)])
            set_arm(pose, side, arm + rng.normal(0, 3, 4))
    elif first == "lean":
        lean = rng.uniform(13, 21) * (1 if second == "left" else -1)
        pose += pose_from_degrees(waist_lean=lean, chest_lean=lean)
    elif gesture == "bow":
        pose += leg_angles(rng.uniform(25, 45), rng.uniform(15, 30), (0, 0), (0, 0), 0)
    else:
        thigh = rng.uniform(35, 60)
        pose += leg_angles(
            0.3 * thigh, rng.uniform(0, 15), (thigh, thigh), (1.55 * thigh,) * 2, rng.uniform(0, 10)
        )
    return pose.clip(LOWEST, HIGHEST)


class Actor:
    """Walks to `spot` from `start`, if there is one. `done_s` is when the gesture's movement ends."""

    def __init__(self, outfit: Outfit, spot: Spot, rng: Rng, start: Spot | None = None) -> None:
        self._outfit, self._flesh, self._rng, person = outfit, Flesh(outfit, rng), rng, outfit.person
        self.at_ease = self._gesture = draw_pose(person.body.joints, "stand", rng, person.habits, gesturing=0)
        self._begun_s = self.done_s = math.inf
        self._before: F64 | None = None
        yaw = rng.normal(0, 0.12)

        def stand(time_s: float) -> motions.Moment:
            sway = 0.01 * np.sin(1.7 * time_s)
            return motions.Moment(self.at_ease, spot[0] + sway, spot[1], yaw + 0.05 * np.sin(1.1 * time_s))

        walking = [motions.walk(person, start, spot, rng)] if start else []
        self.motion = motions.in_turn(*walking, motions.Motion(math.inf, stand))

    def make(self, gesture: str | None, told_s: float) -> None:
        """None is standing at ease again."""
        self._before = self.moment(told_s).pose if told_s > self._begun_s else None
        self._gesture = gesture_pose(self.at_ease, gesture, self._rng) if gesture else self.at_ease
        self._begun_s = told_s + self._rng.uniform(*_REACTION_S)
        self.done_s = self._begun_s + self._rng.uniform(*_MOVEMENT_S)

    def follow(self, motion: motions.Motion) -> None:
        """Drops the gesture, and moves like this instead."""
        self.motion, self._begun_s, self._before = motion, math.inf, None

    def moment(self, time_s: float) -> motions.Moment:
        now = self.motion.at(time_s)
        progress = (time_s - self._begun_s) / (self.done_s - self._begun_s) if time_s > self._begun_s else 0
        before = now.pose if self._before is None else self._before
        return motions.Moment(ease_between(before, self._gesture, progress), now.x, now.z, now.yaw)

    def figure(self, now: motions.Moment, time_s: float) -> PlacedBody:
        return place(self._flesh.at(now.pose, time_s), self._outfit, now.pose, now.x, now.z, now.yaw)

    def mesh(self, time_s: float) -> Mesh:
        return self.figure(self.moment(time_s), time_s).mesh

"""What a workstation's sensor sees during an honest login, and during each way of cheating one."""

import math
from collections.abc import Callable

import numpy as np

from capture.frame import DepthFrame
from training.simulator import motions, props, spoofs
from training.simulator.gestures import Actor
from training.simulator.outfits import Outfit
from training.simulator.poses import draw_pose
from training.simulator.props import Mesh
from training.simulator.room import FRAME_RATE, Room
from training.simulator.visits import Day

_DESK, _SITTING_S = (0.75, 1.7), 3.0
_MISTAKES = {"left": "right", "right": "left", "both": "left"}


class LoginScene:
    """`day` gives the sensor and the owner's body, which spoofs copy perfectly. `other` is an extra."""

    def __init__(self, kind: str, day: Day, other: Outfit, rng: np.random.Generator) -> None:
        x, z = rng.normal(0, 0.08), day.distance + 0.1 + abs(rng.normal(0, 0.1))
        self._kind, self._room = kind, Room(day.camera, day.sensor, rng, depth=day.distance + 2.5)
        self.owner = Actor(day.outfit, (x, z), rng, (x + 1.0, z - 0.6) if kind == "walks in" else None)
        beside = {"two people": 0.42, "accomplice beside": 1.1}.get(kind, 0.0)
        if kind == "two people":
            self.owner = Actor(day.outfit, (-beside, z), rng)
        self.other = Actor(other, (beside + x * (kind != "two people"), z), rng)
        if kind.startswith("colleague"):  # behind the zone, or through it in front as the gesture begins
            start, ahead = (-1.6, 4.0) if kind == "colleague passes" else (-2.6, z - 0.7)
            self.other.motion = motions.walk(other.person, (start, ahead), (9, ahead), rng)
        self._person, self._rng = day.outfit.person, rng
        self._chair: Mesh | None = None
        self.told_s, self.swap_after_s = math.inf, rng.uniform(0, 1)

    def hear(self, gesture: str | None, time_s: float) -> None:
        """The prompt for a gesture or, with None, to stand at ease again."""
        if gesture is None:
            return self._obey(None, time_s)
        if self._kind == "cannot use arms" and gesture.endswith(("up", "out")):
            return
        if self._kind == "wrong gesture":
            side, _, rest = gesture.partition("-")
            gesture = f"{_MISTAKES[side]}-{rest}" if side in _MISTAKES else "both-out"
        self.told_s = min(self.told_s, time_s)
        self._obey(gesture, time_s)

    def _obey(self, gesture: str | None, time_s: float) -> None:
        self.owner.make(gesture, time_s)
        if not self._kind.startswith("colleague"):
            self.other.make(gesture, time_s)

    def go_to_desk_and_leave(self, time_s: float) -> float:
        """From the spot to a chair in view, and after a while out of the room. Returns when they get up."""
        spot, person = self.owner.moment(time_s), self._person
        seated = motions.Moment(
            draw_pose(person.body.joints, "sit", self._rng, person.habits, 0), *_DESK, 0.3
        )
        self._chair = props.chair(0.45, self._rng).moved(
            props.turned(seated.yaw), (seated.x, 0, seated.z + 0.05)
        )
        stay = [
            motions.Motion(time_s, self.owner.motion.at),
            motions.Motion(0.5, lambda _: spot),
            motions.walk(person, (spot.x, spot.z), _DESK, self._rng),
            motions.Motion(_SITTING_S, lambda _: seated),
        ]
        leave = motions.walk(person, _DESK, (_DESK[0] + 9, _DESK[1]), self._rng)
        self.owner.follow(motions.in_turn(*stay, leave))
        return sum(motion.duration_s for motion in stay)

    def frame(self, index: int) -> DepthFrame:
        meshes = KINDS[self._kind](self, index / FRAME_RATE)
        return self._room.frame(index, meshes + ([self._chair] if self._chair else []))[0]


def _alone(scene: LoginScene, time_s: float) -> list[Mesh]:
    return [scene.owner.mesh(time_s)]


def _both(scene: LoginScene, time_s: float) -> list[Mesh]:
    return [scene.owner.mesh(time_s), scene.other.mesh(time_s)]


SPOOFS: dict[str, Callable[[LoginScene, float], list[Mesh]]] = {
    "cut-out": lambda scene, time_s: [spoofs.cut_out(scene.owner, time_s)],
    "mannequin": lambda scene, time_s: [spoofs.mannequin(scene.owner, max(0, time_s - scene.told_s))],
    "wrong gesture": _alone,
    "accomplice beside": lambda scene, time_s: [spoofs.mannequin(scene.owner), scene.other.mesh(time_s)],
    "accomplice behind": lambda scene, time_s: [
        spoofs.mannequin(scene.owner),
        spoofs.lent_arms(scene.other, scene.owner, time_s),
    ],
    "accomplice swaps in": lambda scene, time_s: [
        (scene.other if time_s > scene.told_s + scene.swap_after_s else scene.owner).mesh(time_s)
    ],
}
KINDS = SPOOFS | {
    "stands": _alone,
    "walks in": _alone,
    "cannot use arms": _alone,
    "colleague passes": _both,
    "colleague crosses": _both,
    "two people": _both,
    "nobody": lambda scene, time_s: [],
}

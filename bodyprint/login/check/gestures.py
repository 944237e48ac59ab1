"""The gestures that a person may be asked for, and the random choice among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random, SystemRandom

from capture.errors import InputError

_FEWEST = 3
_UNPREDICTABLE = SystemRandom()


@dataclass(frozen=True)
class Gesture:
    part: str
    prompt: str


GESTURES = {
    "left-up": Gesture("arms", "Raise your left arm above your head"),
    "right-up": Gesture("arms", "Raise your right arm above your head"),
    "both-up": Gesture("arms", "Raise both arms above your head"),
    "left-out": Gesture("arms", "Hold your left arm straight out to the side"),
    "right-out": Gesture("arms", "Hold your right arm straight out to the side"),
    "both-out": Gesture("arms", "Hold both arms straight out to the sides"),
    "lean-left": Gesture("trunk", "Lean well over to your left"),
    "lean-right": Gesture("trunk", "Lean well over to your right"),
    "bow": Gesture("trunk", "Bow from the hips"),
    "bend-knees": Gesture("legs", "Bend both knees, as if to sit"),
}
USUAL_GESTURES = tuple(name for name, gesture in GESTURES.items() if gesture.part == "arms")


def checked_gestures(names: Iterable[str]) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(name.strip().lower() for name in names if name.strip()))
    if unknown := [name for name in chosen if name not in GESTURES]:
        raise InputError(f"{unknown[0]!r} is not a gesture. Choose from: {', '.join(GESTURES)}.")
    if len(chosen) < _FEWEST:
        raise InputError(f"choose at least {_FEWEST} gestures, or the prompt is too easy to guess")
    return chosen


def draw_offers(names: Sequence[str], chance: Random = _UNPREDICTABLE) -> tuple[str, str]:
    """One of a person's gestures, and one for another part of the body in case they cannot make it."""
    first = chance.choice(names)
    others = [name for name, gesture in GESTURES.items() if gesture.part != GESTURES[first].part]
    own = [name for name in others if name in names]
    return first, chance.choice(own if len(own) >= _FEWEST else others)

"""What matching hands on."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


@dataclass(frozen=True)
class Decision:
    """`name` is set only on a match. `score` is the best candidate's, and `threshold` what it needed."""

    decision: Literal["match", "unknown", "retry"]
    name: str | None
    reason: str
    score: float | None = None
    candidates: tuple[Candidate, ...] = ()
    threshold: float | None = None

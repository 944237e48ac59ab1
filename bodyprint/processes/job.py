"""What the three processes are asked to do."""

from dataclasses import dataclass, field

from bodyprint.defaults import LIVE_SOURCE, STRANGER_RATE
from capture.sources import SourceOptions


@dataclass(frozen=True)
class Job:
    """`speed` is a multiple of a recording's own pace; None plays it flat out.

    `volunteers` is a second gallery, whose people are recognised too. With `scenes`, each report carries
    what it takes to draw its frame. With `relay`, a config file, the fits go to a hub instead of a matcher.
    """

    source: str = LIVE_SOURCE
    options: SourceOptions = field(default_factory=SourceOptions)
    speed: float | None = None
    gallery: str | None = None
    stranger_rate: float = STRANGER_RATE
    volunteers: str | None = None
    scenes: bool = False
    relay: str | None = None

"""One tracked body: its evidence, the check that it is still one body, and its name."""

import math
from collections.abc import Callable, Iterable

from fitting.fit import BodyFit
from matching.decision import Decision
from matching.evidence import Estimate, Evidence, pose_penalty
from matching.gallery.index import GalleryIndex
from matching.sequential import SequentialDecision
from matching.sighting import AT_EASE, Sighting

OUT_OF_SIGHT, OTHER_BODY = "the body was out of sight", "the body no longer matches"
_PROVISIONAL_S = 0.5
_UNFITTED_S = 0.25  # a track may linger on a door frame while one person leaves and another comes
_LONGEST_REST_S = 0.5  # after that, its fits have been lost on the way
_EAGER_FRAMES = 12  # a new sighting is compared with the earlier ones at each of these, then by the window
_PATIENCE_FRAMES = 60  # at ease; whoever has not proved the same by then is somebody else
_KEPT_SIGHTINGS = 3

type RivalCheck = Callable[[str, Estimate], bool]
"""Whether a body is clearly another enrolled person's, and not this name's."""


class Track:
    """Whenever the body may have changed, a new sighting starts, with no evidence and no name.

    It takes both over from an `earlier` one, of this track or another, only by proving to be the same body.
    """

    def __init__(self, earlier: Iterable[Sighting] = (), has_rival: RivalCheck = lambda *_: False) -> None:
        self.loss = OTHER_BODY  # why the name was last taken away
        self._earlier, self._has_rival = list(earlier), has_rival
        self._provisional: Sighting | None = None
        self._time_s, self._was_hidden, self._was_unfitted = 0.0, False, False
        self._unchecked_since_s: float | None = None  # the first frame that showed it after its last fit
        self._start(Sighting())

    @property
    def evidence(self) -> Evidence:
        return self.sighting.evidence

    @property
    def name(self) -> str | None:
        """For half a second after a break it is still the old one, so that names do not flicker."""
        if self._provisional and self._is_new():
            return self.sighting.name or self._provisional.name
        return self.sighting.name

    def named_sightings(self) -> list[Sighting]:
        return [each for each in (*self._earlier, self.sighting) if each.name]

    def hide(self) -> None:
        """For a frame that showed nothing of the body."""
        self._was_hidden, self._unchecked_since_s = True, None

    def see(self, time_s: float, is_resting: bool = False) -> None:
        """For a frame that showed something of it, whether or not that could be fitted."""
        self._time_s, last = time_s, self.evidence.last_fit
        if is_resting and last and abs(time_s - last.cloud.time_s) < _LONGEST_REST_S and not self._was_hidden:
            return
        if self._unchecked_since_s is None:
            self._unchecked_since_s = time_s
        self._was_unfitted |= abs(time_s - self._unchecked_since_s) > _UNFITTED_S
        if self._was_hidden:
            self._was_hidden = False
            self._break(Sighting(), OUT_OF_SIGHT, provisional=True)

    def add(self, fit: BodyFit) -> None:
        self.see(fit.cloud.time_s)
        if self.sighting.jumps_to(fit):
            self._break(Sighting(), OTHER_BODY, provisional=True)
        elif self._was_unfitted and _is_at_ease(fit):  # until then they may be sitting, and can prove nothing
            self._break(Sighting(), OUT_OF_SIGHT, provisional=True)
        sighting, self._unchecked_since_s = self.sighting, None
        sighting.add(fit)
        if window := sighting.full_window():
            name = sighting.name if window.pose_penalty <= AT_EASE else None
            if sighting.is_contradicted_by(window) or (name and self._has_rival(name, window)):
                return self._break(sighting.split(), OTHER_BODY, provisional=False)
            sighting.close_window(window)
        if self._earlier:
            self._rejoin(fit, window)

    def decide(self, gallery: GalleryIndex, stranger_rate: float) -> Decision | None:
        """Call after each fit. None means that there is nothing new to say."""
        sighting = self.sighting
        if sighting.name is not None and sighting.name in gallery:
            return None
        decision = self._decision.step(gallery, self.evidence, stranger_rate, sighting.name is not None)
        if decision:
            self.set_name(decision.name, decision.score)
        return decision

    def set_name(self, name: str | None, score: float | None = None) -> None:
        self.sighting.name, self.sighting.score = name, score
        if name:
            self._earlier, self._provisional = [], None

    def _start(self, sighting: Sighting) -> None:
        self.sighting, self._decision, self._frames_at_ease = sighting, SequentialDecision(), 0
        since_s = self._time_s if self._unchecked_since_s is None else self._unchecked_since_s
        self._started_s = since_s if self._earlier or self._provisional else -math.inf

    def _is_new(self) -> bool:
        return abs(self._time_s - self._started_s) < _PROVISIONAL_S

    def _break(self, newcomer: Sighting, reason: str, provisional: bool) -> None:
        old, self._was_unfitted = self.sighting, False
        self._provisional = old if provisional and old.name else None
        self.loss = reason if old.name else self.loss
        kept = [*self._earlier, old] if old.evidence.last_fit else self._earlier
        self._earlier = sorted(kept, key=lambda each: each.name is not None)[-_KEPT_SIGHTINGS:]
        self._start(newcomer)

    def _rejoin(self, fit: BodyFit, window: Estimate | None) -> None:
        self._frames_at_ease += _is_at_ease(fit)
        is_over = self._frames_at_ease > _PATIENCE_FRAMES
        self._earlier = [each for each in self._earlier if not (is_over or each.successor)]
        is_due = fit.hint is None and (window or self.evidence.usable_frames <= _EAGER_FRAMES)
        estimates = [self.evidence.estimate(), *([window] if window else [])] if is_due else []
        for earlier in reversed(self._earlier):
            is_same = self._is_new() and earlier.is_unmoved_in(fit.cloud)
            is_same = is_same or any(
                earlier.likeness(each) >= 0 and not (earlier.name and self._has_rival(earlier.name, each))
                for each in estimates
            )
            if is_same:
                self.sighting.succeed(earlier)
                self._earlier = (
                    [] if earlier.name else [each for each in self._earlier if each is not earlier]
                )
                return


def _is_at_ease(fit: BodyFit) -> bool:
    return fit.hint is None and fit.is_facing and pose_penalty(fit) <= AT_EASE

"""One tracked body: its evidence, the check that it is still one body, and its name."""

from fitting.fit import BodyFit
from matching.decision import Decision
from matching.evidence import Evidence, Pool
from matching.gallery.index import GalleryIndex
from matching.metric.scoring import load_metric
from matching.sequential import SequentialDecision

_NEXT_FRAME_RATE = 0.01  # strict, because the pose has hardly changed


class Track:
    def __init__(self) -> None:
        self.evidence = Evidence()
        self._decision = SequentialDecision()

    def add(self, fit: BodyFit) -> None:
        self.evidence.add(fit)

    def decide(self, gallery: GalleryIndex, stranger_rate: float) -> Decision | None:
        """Call after each fit. None means that there is nothing new to say."""
        return self._decision.step(gallery, self.evidence, stranger_rate)


def continues(before: Evidence | Pool, fit: BodyFit) -> bool:
    """Whether a frame shows the same body as was seen a moment before."""
    metric = load_metric()
    score = metric.scores(Pool([fit]).estimate(), before.estimate().template[None])[0]
    return bool(score >= metric.threshold(_NEXT_FRAME_RATE))

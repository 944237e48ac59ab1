"""The fitted score: minus the natural logarithm of the chance that a simulated stranger comes as close.

Only distances count. A rare shape earns no bonus, because real people and sensors all differ from simulated
ones in the same way, and would all look rare together. `training.score` fits every number here.
"""

import math
from functools import cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from capture.arrays import F64
from matching.evidence import Estimate
from matching.metric.asset import SCORE_PATH

CASES = ("front", "front with surface", "turned", "turned with surface")
CONTEXT = ("constant", "pose penalty", "inverse frames")


class Calibration(msgspec.Struct, frozen=True):
    """Strangers pass each of `thresholds`, shifted for the probe, at the matching rate in `rates`.

    Rarer scores follow an exponential tail of `tail_scale`.
    """

    rates: list[float]
    thresholds: list[float]
    tail_scale: float = 1.0
    per_pose_penalty: float = 0.0
    per_inverse_frames: float = 0.0
    least_pose_penalty: float = 0.0  # the data says nothing of easier poses

    def threshold(self, rate: float, pose_penalty: float = 0.0, frames: float = math.inf) -> float:
        shift = (
            self.per_pose_penalty * max(pose_penalty, self.least_pose_penalty)
            + self.per_inverse_frames / frames
        )
        tail = self.tail_scale * max(0.0, math.log(self.rates[0] / rate))
        return float(np.interp(math.log(rate), np.log(self.rates), self.thresholds) + shift + tail)


class Score(msgspec.Struct, frozen=True):
    """Either hypothesis may find the likeness: the same outfit, or another.

    Each has, for each of CASES, a weight for each kind of evidence and then for each of CONTEXT. `metric` is
    the id of the one that gave the distances.
    """

    same_outfit: list[list[float]]
    other_outfit: list[list[float]]
    simulated: Calibration
    real: Calibration
    metric: str

    def of(
        self, distances: F64, is_turned: NDArray[np.bool_], pose_penalty: F64 | float, frames: F64 | float
    ) -> F64:
        """For (..., KINDS) distances. The other arguments broadcast against their rows."""
        weights = np.array([self.same_outfit, self.other_outfit])[:, case_of(distances, is_turned)]
        *_, constant, per_pose_penalty, per_inverse_frames = np.moveaxis(weights, -1, 0)
        known = np.concatenate([distances[..., :-1], np.nan_to_num(distances[..., -1:])], axis=-1)
        scores = (weights[..., : distances.shape[-1]] * known).sum(axis=-1)
        scores += constant + per_pose_penalty * pose_penalty + per_inverse_frames / frames
        return np.asarray(np.logaddexp(*scores) - math.log(2))

    def naming_threshold(self, rate: float, estimate: Estimate) -> float:
        """The stricter of what simulated and real strangers reach, with a probe like this."""
        return max(
            self.simulated.threshold(rate), self.real.threshold(rate, estimate.pose_penalty, estimate.frames)
        )


def case_of(distances: F64, is_turned: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.asarray(2 * is_turned + ~np.isnan(distances[..., -1]), np.intp)


@cache
def load_score() -> Score:
    return msgspec.json.decode(SCORE_PATH.read_bytes(), type=Score)

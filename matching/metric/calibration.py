"""How high real strangers score. They come closer than simulated ones, most of all when seen well."""

import math
from functools import cache

import msgspec
import numpy as np

from matching.evidence import Estimate
from matching.metric.asset import CALIBRATION_PATH


class Calibration(msgspec.Struct, frozen=True):
    """Strangers pass each of `thresholds`, shifted for the probe, at the matching rate in `rates`.

    Rarer scores follow an exponential tail of `tail_scale`. `metric` is the id of the one that was scored.
    """

    rates: list[float]
    thresholds: list[float]
    tail_scale: float
    per_pose_penalty: float
    per_inverse_frames: float
    least_pose_penalty: float  # the data says nothing of easier poses
    metric: str

    def threshold(self, rate: float, estimate: Estimate) -> float:
        shift = self.per_pose_penalty * max(estimate.pose_penalty, self.least_pose_penalty)
        shift += self.per_inverse_frames / estimate.frames
        tail = self.tail_scale * max(0.0, math.log(self.rates[0] / rate))
        return float(np.interp(math.log(rate), np.log(self.rates), self.thresholds) + shift + tail)


@cache
def load_calibration() -> Calibration:
    return msgspec.json.decode(CALIBRATION_PATH.read_bytes(), type=Calibration)

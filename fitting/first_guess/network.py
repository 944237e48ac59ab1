"""The learned first guess: keypoints, body regions, and which cells are not body at all."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from fitting.first_guess.format import (
    KEYPOINTS,
    NETWORK_PATH,
    OTHER_SIDE_KEYPOINTS,
    OTHER_SIDE_REGIONS,
    encode,
)
from fitting.view import View

_UNCERTAINTY_WHEN_TURNED = np.array(
    [30 if name.endswith(("nose", "navel", "toe")) else 1.5 for name in KEYPOINTS]
)


@dataclass(frozen=True, eq=False)
class Guess:
    keypoints: F64  # (keypoints, 3) in view axes
    errors: F64  # each keypoint's expected error
    region_logits: F32  # (regions, ROWS / 2, COLUMNS / 2)
    clutter: NDArray[np.bool_]  # (ROWS, COLUMNS): a chair, a bag, floor

    @property
    def uncertainty(self) -> float:
        return float(np.sort(self.errors)[len(self.errors) // 2])

    def turned_round(self) -> Guess:
        """The same outline facing the other way: front and back are what the network mixes up most."""
        errors = self.errors[OTHER_SIDE_KEYPOINTS] * _UNCERTAINTY_WHEN_TURNED
        return Guess(
            self.keypoints[OTHER_SIDE_KEYPOINTS], errors, self.region_logits[OTHER_SIDE_REGIONS], self.clutter
        )

    def carried_to(self, view: View, keypoints: F64) -> Guess:
        """For a moment later. A view follows the body's centre, so its cells still show much the same."""
        return Guess(keypoints, self.errors, self.region_logits, self.clutter & view.filled)


def guess(view: View) -> Guess:
    outputs = ["keypoints", "log_errors", "regions", "clutter"]
    places, log_errors, regions, clutter = _network().run(outputs, {"image": encode(view)[None]})
    errors = np.exp(log_errors[0].astype(np.float64))
    return Guess(view.from_grid(places[0]), errors, regions[0], (clutter[0] > 0) & view.filled)


@cache
def _network() -> Any:
    import onnxruntime  # the matcher, and most scans, never need it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # too small a job to share out
    return onnxruntime.InferenceSession(str(NETWORK_PATH), options, providers=["CPUExecutionProvider"])

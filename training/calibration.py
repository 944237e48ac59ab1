"""Measure how high real strangers score under the shipped metric: `python -m training.calibration`.

It needs the real data sets, and stores about ten numbers.
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import numpy as np

from bodyprint.defaults import STRANGER_RATE
from bodyprint.evaluation.readings import Frames
from matching.evidence import Estimate
from matching.gallery.index import GalleryIndex
from matching.metric.asset import CALIBRATION_PATH, metric_id
from matching.metric.calibration import Calibration
from matching.metric.scoring import load_metric
from training.quantile_regression import quantile_regression
from training.real_people import SETS, Readings, readings_of

SEED = 41
FRAMES: tuple[Frames, ...] = ("all", "first", "middle")
_SIZES, _DRAWS = (1, 3, 12), 6  # of enrolments for a person
_RATES = [0.01, 0.03, 0.1, 0.3]  # rarer ones would rest on one or two clips
_EASIEST_POSES = 0.05


@dataclass(frozen=True)
class Trial:
    """A stranger's probe against an owner's enrolments."""

    owner: str
    stranger: str
    probe: Estimate
    score: float


def stranger_trials(name: str) -> list[Trial]:
    """Everybody enrols the same actions, drawn at random, and is probed with the others."""
    rng, readings = np.random.default_rng(SEED), [readings_of(name, frames) for frames in FRAMES]
    clips, trials = min(map(len, readings[0].values())), []
    for size in _SIZES * _DRAWS:
        chosen = rng.choice(clips, size, replace=False).tolist()
        index = index_of(readings[0], chosen)
        for stranger, probe in (each for kind in readings for each in probes_of(kind, chosen)):
            if probe and not probe.hint:
                owners = (owner for owner in index.people if owner != stranger)
                trials += [Trial(owner, stranger, probe, index.score(probe, owner)) for owner in owners]
    return trials


def index_of(readings: Readings, chosen: Iterable[int]) -> GalleryIndex:
    rows = [(name, each.templates[0]) for name, own in readings.items() for at in chosen if (each := own[at])]
    return GalleryIndex([name for name, _ in rows], np.array([row for _, row in rows]), load_metric())


def probes_of(readings: Readings, enrolled: list[int]) -> list[tuple[str, Estimate | None]]:
    return [
        (name, each.estimate if each else None)
        for name, own in readings.items()
        for at, each in enumerate(own)
        if at not in enrolled
    ]


def calibrate(sets: Iterable[list[Trial]]) -> Calibration:
    """Of the set whose strangers come closest. Pooling would let an easy set dilute it."""
    found = [(_calibration(trials), trials[0].probe) for trials in sets]
    typical = load_metric().same_outfit.typical_estimate(found[0][1].template)
    return max((each for each, _ in found), key=lambda each: each.threshold(STRANGER_RATE, typical))


def _calibration(trials: list[Trial]) -> Calibration:
    scores, pose_penalties, frames = np.array(
        [(each.score, each.probe.pose_penalty, each.probe.frames) for each in trials]
    ).T
    least = float(np.quantile(pose_penalties, _EASIEST_POSES))
    context = np.column_stack([np.ones(len(scores)), pose_penalties.clip(least), 1 / frames])
    _, *slopes = quantile_regression(context, scores, 1 - _RATES[0]).tolist()
    shifted = scores - context[:, 1:] @ slopes
    thresholds = np.quantile(shifted, 1 - np.array(_RATES)).tolist()
    tail_scale = float(shifted[shifted > thresholds[0]].mean() - thresholds[0])
    return Calibration(_RATES, thresholds, tail_scale, slopes[0], slopes[1], least, metric_id().hex())


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    encoded = msgspec.json.encode(calibrate(map(stranger_trials, SETS)))
    CALIBRATION_PATH.write_bytes(msgspec.json.format(encoded) + b"\n")

"""Fit the score and its thresholds: `python -m training.score`.

It needs the real data sets. They share in the weights for one outfit from the front, and set the real
thresholds. All else comes from simulated teams.
"""

import argparse
import math
from collections.abc import Container, Sequence

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bodyprint.defaults import STRANGER_RATE
from capture.arrays import F64
from matching.metric.asset import SCORE_PATH, metric_id
from matching.metric.distances import KINDS
from matching.metric.score import CASES, Calibration, Score
from training.metric_fits import metric_fits
from training.quantile_regression import quantile_regression
from training.real_people import SETS
from training.score_trials import Comparisons, real_comparisons, simulated_comparisons, stranger_scores

_SIMULATED_RATES = np.geomspace(3e-4, 0.5, 24).tolist()
_REAL_RATES = [0.01, 0.03, 0.1, 0.3]  # rarer ones would rest on one or two clips
_TAIL = 0.01
_STRANGER_COST = 30.0  # against an owner's, so that the weights suit the closest strangers
_SHRINKAGE = 1e-3
_OTHER_OUTFIT_HANDICAP = 1.4  # about a tenth of the rate, in the real tail
_MOST_STRANGERS = 20_000
_EASIEST_POSES = 0.05
_AT_EASE = (0.4, 10.0)  # a pose penalty, and frames


def fit_score(simulated: Comparisons, real: Sequence[Comparisons], kinds: Container[str] = KINDS) -> Score:
    weights = [
        [_weights(simulated, real, changed, case, kinds) for case in range(len(CASES))]
        for changed in (False, True)
    ]
    unset = Calibration([], [])
    score = Score(weights[0], weights[1], unset, unset, metric_id().hex())
    if real:
        score = _sparing_other_outfit(score, real)
    strangers = simulated[~simulated.is_own & ~simulated.changed_outfit].scores(score)
    thresholds = np.quantile(strangers, 1 - np.array(_SIMULATED_RATES)).tolist()
    alone = Calibration(_SIMULATED_RATES, thresholds)
    # Pooling would let an easy set dilute the one whose strangers come closest.
    strictest = max(
        (_calibration(*stranger_scores(each, score)) for each in real),
        key=lambda each: each.threshold(STRANGER_RATE, *_AT_EASE),
        default=alone,
    )
    return msgspec.structs.replace(score, simulated=alone, real=strictest)


def _sparing_other_outfit(score: Score, real: Sequence[Comparisons]) -> Score:
    """Real people of one build are far more alike under their clothes than in them.

    So where a name is given, the other outfit gets a small share of the stranger rate.
    """
    strangers = Comparisons.joined([_thinned(each[~each.is_own]) for each in real])
    same, other = (
        np.quantile(
            strangers.scores(msgspec.structs.replace(score, same_outfit=each, other_outfit=each)), 1 - _TAIL
        )
        for each in (score.same_outfit, score.other_outfit)
    )
    weights = np.array(score.other_outfit)
    weights[CASES.index("front with surface"), len(KINDS)] -= other - same + _OTHER_OUTFIT_HANDICAP
    return msgspec.structs.replace(score, other_outfit=weights.tolist())


def _weights(
    simulated: Comparisons, real: Sequence[Comparisons], changed: bool, case: int, kinds: Container[str]
) -> list[float]:
    """Under which a score is minus the logarithm of the chance that a simulated stranger does as well."""
    is_turned, has_surface = divmod(case, 2)
    if is_turned and has_surface and "surface" in kinds:
        # The other kinds do as well on the garments that they learned from, and far worse on any others.
        kinds, changed = {"surface"}, False
    has_surface &= not changed  # a surface is that of one outfit
    used = np.array([kind in kinds and (has_surface or kind != "surface") for kind in KINDS], bool)

    def of_case(every: Comparisons) -> Comparisons:
        return every[(every.is_turned == is_turned) & ~np.isnan(every.distances[:, used]).any(axis=1)]

    teams = of_case(simulated[~simulated.is_own | (simulated.changed_outfit == changed)])
    sets = [(teams, 1.0)] + [(of_case(each), 1 / len(real)) for each in real if not (changed or is_turned)]
    direction = np.zeros(len(KINDS))
    direction[used] = _logistic_regression(sets, used)

    strangers = _thinned(teams[~teams.is_own & ~teams.changed_outfit])
    distances = strangers.distances[:, used] @ direction[used]
    shift = quantile_regression(strangers.context, distances, _TAIL)  # how near they come, for each probe
    misses = distances - strangers.context @ shift
    slope = -1 / misses[misses < 0].mean()  # of an exponential tail
    found: list[float] = np.append(-slope * direction, slope * shift - (math.log(_TAIL), 0, 0)).tolist()
    return found


def _logistic_regression(sets: list[tuple[Comparisons, float]], used: np.ndarray) -> F64:
    """A weight for each distance, never below zero. Each set has an offset of its own."""
    rows, signs, shares = [], [], []
    for number, (every, share) in enumerate(sets):
        for sign, cost, some in (
            (-1, 1, every[every.is_own]),
            (1, _STRANGER_COST, _thinned(every[~every.is_own])),
        ):
            offsets = np.tile(np.eye(len(sets))[number], (count := len(some.frames), 1))
            rows.append(np.column_stack([some.distances[:, used], some.context[:, 1:], offsets]))
            signs.append(np.full(count, sign))
            shares.append(np.full(count, share * cost / count))
    features, weights, size = np.concatenate(rows), np.concatenate(shares), int(used.sum())
    features[:, :size] -= features[:, :size].mean(axis=0)
    features *= np.concatenate(signs)[:, None]

    def loss(plane: F64) -> tuple[float, F64]:
        margins, slopes = features @ plane, np.where(np.arange(len(plane)) < size, plane, 0)
        value = weights @ np.logaddexp(0, -margins) + _SHRINKAGE * slopes @ slopes / 2
        return value, -(weights * expit(-margins)) @ features + _SHRINKAGE * slopes

    bounds = [(0, None)] * size + [(None, None)] * (features.shape[1] - size)
    return np.asarray(minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x[:size])


def _thinned(every: Comparisons) -> Comparisons:
    return every[np.random.default_rng(0).permutation(len(every.frames))[:_MOST_STRANGERS]]


def _calibration(strangers: Comparisons, scores: F64) -> Calibration:
    least, context = float(np.quantile(strangers.pose_penalty, _EASIEST_POSES)), strangers.context
    context[:, 1] = context[:, 1].clip(least)
    _, *slopes = quantile_regression(context, scores, 1 - _REAL_RATES[0]).tolist()
    shifted = scores - context[:, 1:] @ slopes
    people = np.unique(strangers.person)
    # A few pairs of people make the tail, so it is raised by its standard error: a jackknife over people.
    others = (shifted[(strangers.person != each) & (strangers.owner != each)] for each in people)
    error = np.std([_tail(each).threshold(STRANGER_RATE) for each in others]) * math.sqrt(len(people) - 1)
    return msgspec.structs.replace(
        _tail(shifted + error),
        per_pose_penalty=slopes[0],
        per_inverse_frames=slopes[1],
        least_pose_penalty=least,
    )


def _tail(scores: F64) -> Calibration:
    thresholds = np.quantile(scores, 1 - np.array(_REAL_RATES)).tolist()
    return Calibration(_REAL_RATES, thresholds, float(scores[scores > thresholds[0]].mean() - thresholds[0]))


def _save(score: Score) -> None:
    SCORE_PATH.write_bytes(msgspec.json.format(msgspec.json.encode(score)) + b"\n")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    simulated = simulated_comparisons(metric_fits())
    _save(fit_score(simulated, []))  # reading a clip needs a score, to check that it shows one body
    _save(fit_score(simulated, list(map(real_comparisons, SETS))))


if __name__ == "__main__":
    main()

"""Seeded populations of Anny people whose measurements follow ANSUR II, widened to an office.

Each person starts as a random draw of Anny's parameters, which is then moved as little as possible until
the body has a set of measurements drawn from ANSUR II's distribution. Building one needs torch; a built
one loads without it. So it is a plain file under build/: joblib's cache would discard it on any edit here.
"""

import json
from functools import cache

import numpy as np

from capture.arrays import F64
from fitting.body.anthropometry import measure_body
from fitting.body.rig import Body, Rig
from training.anny_source import AnnySource
from training.ansur import COLUMNS, STATISTICS
from training.paths import BUILD

SEXES = ("male", "female")
# Disjoint by seed, so that nothing is scored on people it was trained on.
GROUPS = {"model": (1, 1600), "benchmark": (3, 400)}
_TAPE_ERROR = 0.009  # of a log measurement: ANSUR's observer error, which no body needs to reproduce
_OFFICE_MASS_SPREAD = 0.12  # added to log body mass index, whose spread among soldiers is 0.14
_OFFICE_STATURE_SPREAD = 0.015
_OFFICE_SHIFT = (-0.005, -0.035)
_STEPS = 3


def population(group: str) -> list[Body]:
    """The people of one of GROUPS; men at even places and women at odd ones."""
    path = BUILD / f"population-{group}.npz"
    if not path.exists():
        seed, count = GROUPS[group]
        rng = np.random.default_rng(seed)
        men, women = (draw_people(sex, count // 2, rng) for sex in SEXES)
        people = [person for pair in zip(men, women, strict=True) for person in pair]
        rig = people[0].rig
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(
            draft := path.with_suffix(".draft.npz"),
            vertices=[person.vertices for person in people],
            joints=[person.joints for person in people],
            **rig.arrays(),
        )
        draft.replace(path)
    with np.load(path) as stored:
        rig = Rig.from_arrays(stored)
        return [Body(rig, *arrays) for arrays in zip(stored["vertices"], stored["joints"], strict=True)]


def draw_people(sex: str, count: int, rng: np.random.Generator) -> list[Body]:
    targets = _draw_measurements(sex, count, rng)
    centre, spread = parameter_prior(sex)
    slopes, gain = _linear_response(sex)
    people: list[Body] = []
    for batch in np.array_split(targets, max(1, count // 100)):
        start = rng.normal(size=(len(batch), len(centre))).clip(-2.5, 2.5)
        scores = start
        for _ in range(_STEPS):
            misses = batch - log_measurements(_bodies(centre + spread * scores))
            scores = start + (misses + (scores - start) @ slopes) @ gain
        people += _bodies(centre + spread * scores)
    return people


def log_measurements(people: list[Body]) -> F64:
    return np.log([[measured[name] for name in COLUMNS] for measured in map(measure_body, people)])


def ansur_statistics(sex: str) -> tuple[F64, F64]:
    statistics = json.loads(STATISTICS.read_text())[sex]
    return np.array(statistics["mean"]), np.array(statistics["covariance"])


def _draw_measurements(sex: str, count: int, rng: np.random.Generator) -> F64:
    mean, covariance = ansur_statistics(sex)
    logs = rng.multivariate_normal(mean, covariance, count, method="cholesky")
    causes = [0, -1]  # stature and body mass index
    effects = np.linalg.solve(covariance[np.ix_(causes, causes)], covariance[causes])
    shifts = rng.normal(size=(count, 2)).clip((-2, -1), 2.5) * (_OFFICE_STATURE_SPREAD, _OFFICE_MASS_SPREAD)
    logs += (shifts + _OFFICE_SHIFT) @ effects
    return logs[:, :-1]


@cache
def anny_source() -> AnnySource:
    return AnnySource()


def _bodies(parameters: F64) -> list[Body]:
    source = anny_source()
    limits = {"age": (0.62, 1.0), "gender": (0, 1), "weight": (0, 1.8), "height": (-0.2, 1.2)}
    for index, name in enumerate(source.phenotypes):
        parameters[:, index] = parameters[:, index].clip(*limits.get(name, (0.01, 1)))
    return source.bodies(parameters)


def parameter_prior(sex: str) -> tuple[F64, F64]:
    female = sex == "female"
    phenotypes = {
        "gender": (0.94 if female else 0.03, 0.05),
        "age": (0.77, 0.07),
        "muscle": (0.45 if female else 0.55, 0.17),
        "weight": (0.85, 0.35),
        "height": (0.36, 0.2),
        "cupsize": (0.5, 0.17 if female else 0.02),
    }
    source = anny_source()
    table = [phenotypes.get(name, (0.5, 0.2)) for name in source.phenotypes]
    table += [(0.0, 0.12 if "trans" in name or "valgus" in name else 0.22) for name in source.changes]
    centre, spread = np.array(table).T
    return centre, spread


@cache
def _linear_response(sex: str) -> tuple[F64, F64]:
    """How log measurements follow standardised parameters, and the Kalman gain that inverts that."""
    centre, spread = parameter_prior(sex)
    steps = np.diag(spread)
    above, below = (log_measurements(_bodies(centre + sign * steps)) for sign in (1, -1))
    slopes = (above - below) / 2
    gain = np.linalg.solve(slopes.T @ slopes + _TAPE_ERROR**2 * np.eye(len(COLUMNS)), slopes.T)
    return slopes, gain.astype(np.float64)

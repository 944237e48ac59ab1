"""Learn the shipped metric of coefficients in simulation: `python -m training.metric`."""

import argparse
from dataclasses import replace

import numpy as np

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS
from matching.evidence import Pool
from matching.metric import learning
from matching.metric.distances import UNCERTAINTY_SHARE, CoefficientSpace
from matching.metric.scoring import MARGIN, Metric
from training.embedding_examples import same_outfit_changes
from training.metric_fits import PersonFits, metric_fits

SEED = 40
_HARDEST_OF = 8
_RATE = 1.0
_ANCHORING = 1.0  # going far on simulated triplets cost real accuracy


def learn_metric(changes: F64, teams: list[list[PersonFits]]) -> Metric:
    """`changes` are of the coefficients, between two visits in one outfit."""
    teams = [[person for person in team if person.standing and person.acting] for team in teams]
    variation = _robust_covariance(changes)
    typical = np.mean(
        [Pool(person.acting).estimate().covariance for team in teams for person in team], axis=0
    )
    values, vectors = np.linalg.eigh(variation + UNCERTAINTY_SHARE * typical)
    whitening = vectors / np.sqrt(values) @ vectors.T
    space = CoefficientSpace(whitening, whitening @ variation @ whitening.T, np.eye(COEFFICIENTS))
    space = replace(space, projection=learning.projection(_triplet_metric(space, teams)))
    return Metric(space, _strangers(space, teams))


def _robust_covariance(differences: F64, freedom: float = 3.0) -> F64:
    """Student's scatter, which a few wild fits do not swell."""
    scatter = differences.T @ differences / len(differences)
    for _ in range(15):
        weights = 1 / (freedom + np.sum(differences @ np.linalg.inv(scatter) * differences, axis=1))
        scatter = differences.T * weights @ differences / weights.sum()
    return scatter


def _triplet_metric(space: CoefficientSpace, teams: list[list[PersonFits]]) -> F64:
    """Algorithm 1, on each probe's own template and the nearest others."""
    alike, unlike = [], []
    for team in teams:
        templates = np.array([Pool(person.standing).estimate().template for person in team])
        for owner, person in enumerate(team):
            for fit in (fit for fit in (*person.acting, *person.passing) if fit.is_facing):
                differences = space.whitened(Pool([fit]).estimate(), templates)
                nearest = np.square(differences).sum(axis=1).argsort()
                rivals = nearest[nearest != owner][:_HARDEST_OF]
                alike += [differences[owner]] * len(rivals)
                unlike += list(differences[rivals])
    near, far = (np.array(rows) / MARGIN**0.5 for rows in (alike, unlike))
    return learning.learn_batch(near, far, np.random.default_rng(SEED), rate=_RATE, anchoring=_ANCHORING)


def _strangers(space: CoefficientSpace, teams: list[list[PersonFits]]) -> F32:
    size = min(map(len, teams))
    visits = [
        [
            [Pool(fits).estimate().coefficients for fits in (each.acting, each.standing)]
            for each in team[:size]
        ]
        for team in teams
    ]
    return np.asarray(np.moveaxis(np.array(visits), 2, 0) @ space.whitening.T, np.float32)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    learn_metric(same_outfit_changes(), metric_fits()).save()

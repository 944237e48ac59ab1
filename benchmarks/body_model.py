"""How well 60 coefficients describe unseen people, and how the population compares with ANSUR II.

`python -m benchmarks.body_model`; the first run builds the populations, which needs the training environment.
"""

import numpy as np

from fitting.body.model import SHAPE_SIZE
from fitting.body.rig import Body
from training.population import SEXES, ansur_statistics, log_measurements, population
from training.shape_space import principal_mixtures, triangle_features, vertex_features


def compare_shape_spaces(seen: list[Body], unseen: list[Body]) -> None:
    rig = seen[0].rig
    known, new = (np.stack([body.vertices for body in group]) for group in (seen, unseen))
    mean = known.mean(axis=0)
    targets = vertex_features(new - mean, mean, rig.faces)
    area = np.square(vertex_features(np.ones_like(new[:1]), mean, rig.faces)).sum() / 3
    for name, features in (("vertex PCA", vertex_features), ("per-triangle PCA", triangle_features)):
        mixtures = principal_mixtures(features(known - mean, mean, rig.faces), SHAPE_SIZE).astype(np.float32)
        basis, _ = np.linalg.qr(vertex_features(np.tensordot(mixtures, known - mean, 1), mean, rig.faces).T)
        misses = targets - (targets @ basis) @ basis.T
        error = np.sqrt(np.square(misses).sum(axis=1) / area).mean()
        print(f"{name}: {1000 * error:.2f} mm RMS on unseen people")


def compare_with_ansur(people: list[Body]) -> None:
    for first, sex in enumerate(SEXES):
        logs, (mean, covariance) = log_measurements(people[first::2]), ansur_statistics(sex)
        spread = np.sqrt(np.diag(covariance))[:-1]
        shift, widening = np.abs(logs.mean(axis=0) - mean[:-1]), logs.std(axis=0) / spread
        correlation = np.abs(np.corrcoef(logs.T) - covariance[:-1, :-1] / np.outer(spread, spread))
        print(
            f"{sex}: means within {shift.max():.1%} of ANSUR II's, spreads {widening.min():.2f} to "
            f"{widening.max():.2f} times its, correlations off by {correlation.mean():.2f} on average"
        )


if __name__ == "__main__":
    compare_shape_spaces(population("model"), population("benchmark"))
    compare_with_ansur(population("model"))

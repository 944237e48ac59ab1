"""The metrics that the paper compares. Each learns the matrix M from labelled rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F64
from matching.metric import learning, triplets

type Labels = NDArray[np.intp]
_TRIPLETS = 5000
_RIDGE = 1e-6


def _pairs(rows: F64, people: Labels) -> tuple[F64, F64]:
    return learning.differences(rows, triplets.from_identities(people, _TRIPLETS, np.random.default_rng(0)))


def _inverse_scatter(rows: F64) -> F64:
    scatter = rows.T @ rows / len(rows)
    return np.asarray(np.linalg.inv(scatter + _RIDGE * np.trace(scatter) * np.eye(len(scatter))), np.float64)


def kissme(rows: F64, people: Labels) -> F64:
    alike, unlike = _pairs(rows, people)
    return learning.nearest_psd(_inverse_scatter(alike) - _inverse_scatter(unlike))


def ldmlt(rows: F64, people: Labels, step: float = 0.05) -> F64:
    """LogDet updates on violated triplets. No library has it; the step is scaled to keep M positive."""
    metric = np.eye(rows.shape[1])
    for alike, unlike in zip(*_pairs(rows, people), strict=True):
        if learning.hinge_losses(metric, alike, unlike) > 0:
            change = (np.outer(alike, alike) - np.outer(unlike, unlike)) * step / (unlike @ metric @ unlike)
            metric = np.linalg.inv(np.linalg.inv(metric) + change).astype(np.float64)
    return metric


def itml(rows: F64, people: Labels) -> F64:
    from metric_learn import ITML_Supervised

    return np.asarray(
        ITML_Supervised(n_constraints=500, max_iter=30, random_state=0)
        .fit(rows, people)
        .get_mahalanobis_matrix()
    )


def lmnn(rows: F64, people: Labels) -> F64:
    from metric_learn import LMNN

    return np.asarray(
        LMNN(init="identity", max_iter=100, random_state=0).fit(rows, people).get_mahalanobis_matrix()
    )


METRICS: dict[str, Callable[[F64, Labels], F64]] = {
    "Euclidean": lambda rows, _: np.eye(rows.shape[1]),
    "Mahalanobis": lambda rows, _: _inverse_scatter(rows - rows.mean(axis=0)),
    "KISSME": kissme,
    "ITML": itml,
    "LMNN": lmnn,
    "LDMLT": ldmlt,
    "paper's batch": lambda rows, people: learning.learn_batch(
        *_pairs(rows, people), np.random.default_rng(0)
    ),
    "paper's online": lambda rows, people: learning.learn_online(
        np.eye(rows.shape[1]), *_pairs(rows, people)
    ),
}

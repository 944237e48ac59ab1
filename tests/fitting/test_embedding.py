from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitting.embedding import EMBEDDING_SIZE, embedding_of
from fitting.fitter import Fitter
from training.metric_fits import fit_visit
from training.simulator.sensors import AZURE_BINNED
from training.simulator.visits import Day, Visit

PEOPLE = 16


@pytest.fixture(scope="module")
def two_days(day_of):
    """One fit of each person on each of two days, in other clothes."""
    fitter, rng = Fitter(), np.random.default_rng(0)
    first = [day_of(number) for number in range(PEOPLE)]
    second = [Day.draw(day.outfit.person, AZURE_BINNED, rng, held_out=True) for day in first]
    return [
        [fit_visit(Visit.standing(day, rng), range(1), fitter, rng)[0] for day in days]
        for days in (first, second)
    ]


def recognised(squared_distances):
    return np.count_nonzero(squared_distances.argmin(axis=1) == np.arange(PEOPLE))


def test_embeddings_outlast_a_change_of_clothes_better_than_coefficients(two_days):
    one, other = (np.array([embedding_of(fit) for fit in fits]) for fits in two_days)
    by_embedding = (np.square(one[:, None, 0] - other[:, 0]) / (one[:, None, 1] + other[:, 1])).sum(axis=2)
    one, other = (np.array([fit.shape for fit in fits]) for fits in two_days)
    by_shape = np.square(one[:, None] - other).sum(axis=2)
    assert recognised(by_embedding) >= max(PEOPLE - 1, recognised(by_shape) + 1)


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6))
def test_any_fit_has_a_finite_embedding_with_some_uncertainty(two_days, shape_scale, residual_scale):
    fit = two_days[0][0]
    embedding = embedding_of(
        replace(fit, shape=fit.shape * shape_scale, surface_residuals=fit.surface_residuals * residual_scale)
    )
    assert embedding.shape == (2, EMBEDDING_SIZE)
    assert np.isfinite(embedding).all() and (embedding[1] > 0).all()

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bodyprint.evaluation import retrieval


def test_scores_of_a_ranking_worked_by_hand():
    hits = np.zeros((1, 40), bool)
    hits[0, [1, 3, 35]] = True
    found = retrieval.retrieval(hits)
    assert (found.nearest[0], found.first_tier[0], found.second_tier[0]) == pytest.approx((0, 1 / 3, 2 / 3))
    assert found.e_measure[0] == pytest.approx(2 / (32 / 2 + 3 / 2))
    assert found.dcg[0] == pytest.approx((1 + 1 / 2 + 1 / np.log2(36)) / (2 + 1 / np.log2(3)))
    assert found.precision[0, [0, 10, -1]] == pytest.approx([1 / 2, 1 / 2, 3 / 36])
    assert retrieval.cumulative_match(hits)[:2].tolist() == [0, 1]


def test_a_tie_is_never_a_hit():
    assert not retrieval.ranked_hits(np.full((1, 3), -np.inf), np.array([[True, False, False]]))[0, :2].any()


@pytest.mark.parametrize(("apart", "expected"), [(0, 0.5), (2, 0.1587), (40, 0)])
def test_equal_error_rate_of_two_normal_distributions(apart, expected):
    genuine = np.arange(40_000) % 2 == 0
    curve = retrieval.error_trade_off(
        np.random.default_rng(0).normal(size=len(genuine)) + apart * genuine, genuine
    )
    assert retrieval.equal_error_rate(*curve) == pytest.approx(expected, abs=0.006)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans(), st.integers(1, 3)), max_size=20))
def test_a_weight_counts_as_that_many_copies(trials):
    scores, genuine, weights = map(np.array, zip(*trials, (0, True, 1), (0, False, 1), strict=True))
    weighted = retrieval.TradeOff(scores[:, None], genuine).curve(weights)
    np.testing.assert_allclose(
        weighted, retrieval.error_trade_off(scores.repeat(weights), genuine.repeat(weights))
    )


def test_rank_correlations_follow_the_true_order():
    taus, rhos = retrieval.rank_correlations(np.array([[3.0, 2, 1], [1, 2, 3]]), np.array([[1.0, 2, 3]] * 2))
    assert (*taus, *rhos) == pytest.approx((1, -1, 1, -1))

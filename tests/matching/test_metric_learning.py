import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matching.metric import learning, triplets

seeds = st.integers(0, 2**32 - 1)
quick = settings(max_examples=25, deadline=None, derandomize=True)


def random_psd(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T / size


def people_with_a_noisy_axis(rng, people=12, views=8):
    person = np.repeat(np.arange(people), views)
    return rng.normal(size=(people, 4))[person] + rng.normal(size=(len(person), 4)) * (
        0.1,
        0.1,
        0.1,
        3,
    ), person


def cumulative_squared_loss(alike, unlike, aggressiveness):
    metric, total = np.eye(alike.shape[1]), 0.0
    for near, far in zip(alike, unlike, strict=True):
        total += learning.hinge_losses(metric, near, far) ** 2
        metric = learning.online_step(metric, near, far, aggressiveness)
        assert np.linalg.eigvalsh(metric)[0] > -1e-9
    return total


def largest_step_squared(alike, unlike):
    return max(np.square(np.outer(b, b) - np.outer(a, a)).sum() for a, b in zip(alike, unlike, strict=True))


def test_subgradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    alike, unlike = rng.normal(size=(2, 50, 5))
    metric, direction = random_psd(rng, 5), random_psd(rng, 5)
    above, below = (
        learning.objective(metric + step * direction, alike, unlike, 0.3) for step in (1e-7, -1e-7)
    )
    slope = np.sum(learning.subgradient(metric, alike, unlike, 0.3) * direction)
    assert slope == pytest.approx((above - below) / 2e-7, rel=1e-5)


def test_batch_learning_ignores_the_noisy_axis_for_unseen_people():
    rng = np.random.default_rng(1)
    vectors, person = people_with_a_noisy_axis(rng)
    metric = learning.learn_batch(
        *learning.differences(vectors, triplets.from_identities(person, 2000, rng)), rng, rate=0.05, steps=400
    )
    vectors, person = people_with_a_noisy_axis(rng)
    unseen = learning.differences(vectors, triplets.from_identities(person, 2000, rng))
    assert np.linalg.eigvalsh(metric)[0] > -1e-9
    assert (
        learning.hinge_losses(metric, *unseen).mean() < 0.1 * learning.hinge_losses(np.eye(4), *unseen).mean()
    )


def test_a_separable_step_lands_exactly_on_the_margin():
    alike, unlike = np.array([0.9, 0.1, 0.0]), np.array([0.1, 1.0, 0.2])
    metric = learning.online_step(np.eye(3), alike, unlike, np.inf)
    assert unlike @ metric @ unlike - alike @ metric @ alike == pytest.approx(1)


def test_an_inseparable_step_minimises_equation_17():
    alike, unlike, aggressiveness = np.array([0.9, 0.1, 0.0]), np.array([0.1, 1.0, 0.2]), 0.4

    def cost(metric):
        return (
            np.square(metric - np.eye(3)).sum() / 2
            + aggressiveness * learning.hinge_losses(metric, alike, unlike) ** 2
        )

    best, rng = learning.online_step(np.eye(3), alike, unlike, aggressiveness), np.random.default_rng(2)
    assert all(cost(best) < cost(best + rng.normal(0, 1e-3, (3, 3))) for _ in range(200))


@quick
@given(seeds)
def test_theorem_1_bounds_the_loss_when_separable(seed):
    rng = np.random.default_rng(seed)
    ideal, (alike, unlike) = random_psd(rng, 4), rng.normal(size=(2, 300, 4))
    separated = learning.hinge_losses(ideal, alike, unlike) == 0
    alike, unlike = alike[separated], unlike[separated]
    bound = largest_step_squared(alike, unlike) * np.square(ideal - np.eye(4)).sum()
    assert cumulative_squared_loss(alike, unlike, np.inf) <= bound


@quick
@given(seeds, st.floats(1e-3, 10))
def test_theorem_2_bounds_the_loss_against_any_metric(seed, aggressiveness):
    rng = np.random.default_rng(seed)
    rival, (alike, unlike) = random_psd(rng, 4), rng.normal(size=(2, 100, 4))
    regret = (
        np.square(rival - np.eye(4)).sum()
        + 2 * aggressiveness * np.square(learning.hinge_losses(rival, alike, unlike)).sum()
    )
    bound = (largest_step_squared(alike, unlike) + 1 / (2 * aggressiveness)) * regret
    assert cumulative_squared_loss(alike, unlike, aggressiveness) <= bound


@quick
@given(seeds)
def test_projection_turns_the_metric_into_euclidean_distance(seed):
    rng = np.random.default_rng(seed)
    metric, difference = random_psd(rng, 6), rng.normal(size=6)
    assert np.square(learning.projection(metric) @ difference).sum() == pytest.approx(
        difference @ metric @ difference
    )


@quick
@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=12), seeds)
def test_identity_triplets_pair_a_person_with_themselves_and_another(people, seed):
    people, rng = np.array(people), np.random.default_rng(seed)
    anchor, alike, unlike = triplets.from_identities(people, 40, rng, 3, rng.normal(size=(len(people), 2))).T
    assert len(anchor) == (40 if 1 < len(set(people)) < len(people) else 0)
    assert (
        (anchor != alike).all()
        and (people[anchor] == people[alike]).all()
        and (people[anchor] != people[unlike]).all()
    )


@quick
@given(seeds)
def test_measurement_triplets_follow_the_ranking(seed):
    rng = np.random.default_rng(seed)
    measurements = rng.normal(size=(9, 3))
    anchor, alike, unlike = measurements[triplets.from_measurements(measurements, 60, rng).T]
    nearer, farther = np.abs(anchor - alike).sum(axis=1), np.abs(anchor - unlike).sum(axis=1)
    assert (nearer > 0).all() and (nearer < farther).all()

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fitting.body.kinematics import pose_joints
from fitting.body.model import load_model
from fitting.body.rig import unit
from fitting.skeleton import POSE_SIZE
from fitting.solver.jacobian import FIRST_COEFFICIENT, SWELLING, UNKNOWNS, WIDTH, fill_rows, joint_motions
from fitting.solver.terms import Terms


def rest_and_kinematics(unknowns):
    model, coefficients = load_model(), unknowns[FIRST_COEFFICIENT:]
    rest = model.surface.mean + model.surface.basis.astype(np.float64) @ coefficients
    return rest, pose_joints(unknowns[:POSE_SIZE], model.mean_joints + model.joint_basis @ coefficients)


def residuals(unknowns, terms):
    """Skinning again, in plain double precision."""
    surface = load_model().surface
    rest, (transforms, _, _) = rest_and_kinematics(unknowns)
    blended = np.einsum(
        "ps,psij->pij", surface.weights[terms.points], transforms[surface.bones[terms.points]]
    )
    posed = np.einsum("pij,pj->pi", blended[..., :3], rest[terms.points]) + blended[..., 3]
    return np.sqrt(terms.weights) * (
        np.sum(posed * terms.directions, axis=1) + terms.on_outline * unknowns[SWELLING]
    )


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from([0.0, 0.7]))
def test_jacobian_matches_finite_differences(seed, bending):
    rng, model, count = np.random.default_rng(seed), load_model(), 200
    surface, terms = model.surface, Terms.with_room(count)
    unknowns = np.r_[rng.normal(size=POSE_SIZE) * bending, rng.normal(size=UNKNOWNS - POSE_SIZE)]
    terms.points[:] = np.r_[np.arange(26), rng.integers(len(surface.mean), size=count - 26)]
    terms.directions[:] = unit(rng.normal(size=(count, 3)))
    terms.weights[:], terms.on_outline[:], terms.residuals[:] = (
        rng.uniform(0.5, 2, count),
        rng.integers(2, size=count),
        1,
    )

    rest, (transforms, positions, axes) = rest_and_kinematics(unknowns)
    rows, motions = (
        np.empty((count, WIDTH), np.float32),
        joint_motions(transforms, positions, axes, model.joint_basis),
    )
    fill_rows(
        rows,
        terms,
        rest.astype(np.float32),
        surface.basis,
        surface.bones,
        surface.weights,
        transforms.astype(np.float32),
        motions,
    )

    steps = 1e-5 * np.eye(UNKNOWNS)
    numeric = np.transpose(
        [(residuals(unknowns + step, terms) - residuals(unknowns - step, terms)) / 2e-5 for step in steps]
    )
    assert np.abs(numeric).max(axis=0).min() > 1e-4, "some unknown moves none of the points"
    np.testing.assert_allclose(rows[:, :UNKNOWNS], numeric, atol=5e-6)

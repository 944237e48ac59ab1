import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from capture.scan import normalised
from fitting.scans.geodesics import Geodesics
from fitting.scans.heat import TIMES, Salient
from fitting.scans.labelling import DESCRIPTORS, DISTANCES, Examples, nearest_labels, propagated
from fitting.scans.regions import LABELS, template_labels
from fitting.scans.spectrum import EIGENPAIRS, eigenpairs


@pytest.fixture(scope="module")
def sphere():
    points = normalised(np.random.default_rng(0).normal(size=(6000, 3)))
    return points, ConvexHull(points).simplices


def test_a_sphere_has_its_known_spectrum(sphere):
    values, functions = eigenpairs(3 * sphere[0], sphere[1])
    degrees = np.sqrt(np.arange(EIGENPAIRS)).astype(int)
    np.testing.assert_allclose(values, 4 * np.pi * degrees * (degrees + 1), rtol=0.12, atol=1e-2)
    np.testing.assert_allclose(np.square(functions[:, 1:4]).sum(axis=1), 3, rtol=0.02)


def test_geodesics_on_a_sphere_follow_great_circles(sphere):
    points, _ = sphere
    found, arcs = (
        Geodesics(*sphere).from_vertices(np.array([0]))[0],
        np.arccos((points @ points[0]).clip(-1, 1)),
    )
    np.testing.assert_allclose(found, arcs, rtol=0.02, atol=0.02)


def test_a_limit_hides_the_far_distances_and_keeps_the_rest(sphere):
    geodesics, some = Geodesics(*sphere), np.array([*range(20), 3])
    whole = geodesics.between(some)
    np.testing.assert_array_equal(geodesics.between(some, 1.0), np.where(whole > 1, np.inf, whole))


def test_a_peak_is_the_highest_point_within_its_radius(sphere):
    points, _ = sphere
    values, geodesics = np.abs(points[:, 0] + 0.1), Geodesics(*sphere)
    assert geodesics.peaks(values, 0.5).tolist() == [points[:, 0].argmax(), points[:, 0].argmin()]
    assert geodesics.peaks(values, 4.0).tolist() == [points[:, 0].argmax()]


@settings(max_examples=5)
@given(st.integers(0, 999))
def test_every_descriptor_and_distance_finds_the_example_at_its_own_scale(seed):
    rng = np.random.default_rng(seed)
    signatures = np.tile(rng.uniform(1, 9, (4, TIMES)), (3, 1))
    examples = Examples(signatures, np.arange(3).repeat(4), np.arange(12))
    order = rng.permutation(12)
    asked = Salient(
        order, examples.scales[order], signatures[order] * rng.normal(1, 0.001, (12, TIMES)), None
    )
    for descriptor in DESCRIPTORS:
        for distance in DISTANCES:
            assert np.array_equal(nearest_labels(asked, examples, descriptor, distance), order), distance


def test_labels_are_handed_down_to_the_nearest_point_only():
    places = np.array([0, 0.01, 1, 0.02, 0.06, 2])
    salient = Salient(np.arange(6), np.array([0, 1, 1, 2, 2, 2]), None, np.abs(places[:, None] - places))
    assert propagated(salient, np.arange(6)).tolist() == [0, 0, 2, 0, 4, 5]


def test_every_label_has_a_region():
    assert set(template_labels()) == set(range(len(LABELS)))

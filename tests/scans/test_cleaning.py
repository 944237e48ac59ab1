import numpy as np
import open3d
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from capture.errors import InputError
from capture.scan import VERTICES
from capture.scans import RawScan, cleaned
from capture.scans.platform import without_platform
from capture.scans.rays import Solid
from capture.scans.samples import sampled
from training.simulator.scanner import scanned

NO_FACES = np.zeros((0, 3), np.int32)


def joined(*meshes):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    faces = [np.asarray(faces) + start for (_, faces), start in zip(meshes, starts, strict=False)]
    return RawScan(np.vstack([vertices for vertices, _ in meshes]), np.vstack(faces).astype(np.int32))


def box(size, corner):
    mesh = open3d.geometry.TriangleMesh.create_box(*size).translate(corner)
    return np.array(mesh.vertices), np.array(mesh.triangles)


def assert_is_the_body(found, scan, rotation=None):
    vertices = found.vertices if rotation is None else found.vertices @ rotation
    distances = Solid(scan.vertices, scan.faces).distances(vertices)
    assert distances.mean() < 0.002 and np.quantile(distances, 0.998) < 0.03
    assert np.ptp(vertices[:, 1]) == pytest.approx(np.ptp(scan.vertices[:, 1]), abs=0.02)
    assert found.areas.sum() == pytest.approx(scan.areas.sum(), rel=0.08)
    assert np.sum(found.areas[:, None] * found.normals * found.vertices) > 0, "it is inside out"
    assert len(found.vertices) == pytest.approx(VERTICES, rel=0.01)


@settings(max_examples=6)
@given(st.sampled_from([1, 100, 1000]), st.integers(0, 999), st.booleans())
def test_unit_axes_origin_and_winding_do_not_matter(raw, scan, unit, seed, inside_out):
    rng = np.random.default_rng(seed)
    vertices = (raw.vertices @ Rotation.random(rng=rng).as_matrix() + rng.normal(0, 50, 3)) * unit
    found = cleaned(RawScan(vertices, raw.faces[:, ::-1] if inside_out else raw.faces))
    assert found.areas.sum() == pytest.approx(scan.areas.sum())
    assert np.sum(found.areas[:, None] * found.normals * (found.vertices - found.vertices[0])) > 0


@pytest.mark.parametrize("unit", [10, 1 / 0.0254, 1 / 0.3048, 1e5])
def test_another_unit_is_asked_for_and_then_taken(raw, scan, unit):
    with pytest.raises(InputError, match="--units"):
        cleaned(RawScan(raw.vertices * unit, raw.faces))
    assert cleaned(RawScan(raw.vertices * unit, raw.faces), unit).areas.sum() == pytest.approx(
        scan.areas.sum()
    )


def test_a_platform_a_floor_strays_holes_and_mixed_winding_are_mended(raw, scan):
    rng, rotation = np.random.default_rng(0), Rotation.from_rotvec([1, 2, 0.5]).as_matrix()
    faces = raw.faces[np.linalg.norm(raw.vertices[raw.faces[:, 0]] - (0.1, -1.2, -0.1), axis=1) > 0.05]
    faces = np.where(rng.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    platform, floor = box((0.7, 0.12, 0.6), (-0.35, 0, -0.35)), box((1.6, 0.001, 1.6), (-0.8, 0.12, -0.8))
    strays = box((0.1, 0.2, 0.1), (0.7, -1, 0.4)), box((0.05, 0.05, 0.05), (900, 0, 0))
    messy = joined((raw.vertices, faces), platform, floor, *strays)
    assert_is_the_body(cleaned(RawScan(100 * messy.vertices @ rotation.T, messy.faces)), scan, rotation)


def test_a_noisy_cloud_without_normals_is_closed_and_its_holes_are_marked(figure, scan):
    rng = np.random.default_rng(1)
    points = np.vstack([scanned(figure, rng).vertices, rng.uniform((-1, -2, -1), (1, 0, 1), (300, 3))])
    found = cleaned(RawScan(points, NO_FACES))
    assert_is_the_body(found, scan)
    assert found.seen.mean() > 0.9 and found.seen[found.vertices[:, 1] > -0.002].mean() < 0.7


def test_a_broad_flat_back_is_not_taken_for_a_platform(figure_in):
    mesh = figure_in(shoulder_flex=95).mesh
    broad = mesh.vertices * (1.8, 1.1, 1.3)
    samples = sampled(RawScan(broad, mesh.faces))
    assert without_platform(samples)[0] is samples


def test_two_people_are_refused(raw):
    with pytest.raises(InputError, match="more than one"):
        cleaned(joined((raw.vertices, raw.faces), (raw.vertices + np.array([0, 0, 1]), raw.faces)))


@pytest.mark.parametrize("extent", [(0, 0, 0), (2, 0, 0), (2, 2, 0), (1.5, 1.5, 1.5)])
def test_a_point_a_line_a_plane_and_a_fog_are_refused(extent):
    with pytest.raises(InputError):
        cleaned(RawScan(np.random.default_rng(0).random((3000, 3)) * extent, NO_FACES))

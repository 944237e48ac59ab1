import numpy as np
import open3d
import pytest
from scipy.spatial.transform import Rotation

from capture.errors import InputError
from capture.scan import area_vectors
from capture.scans import RawScan, cleaned, read_scan
from fitting.body.measurements import measure_mm
from fitting.body.model import load_model
from fitting.scans import search
from fitting.scans.fit import fit_scan
from fitting.scans.pairing import Readings, ScanPairing
from fitting.scans.template import bare_model
from fitting.skeleton import POSE_SIZE, POSITION, pose_from_degrees
from fitting.solver.gauss_newton import Solver, Stage
from training.simulator.outfits import Person, dress
from training.simulator.scanner import posed, scanned, standard_pose


def worst_part_m(vertices, truth):
    parts = load_model().rig.parts
    return max(
        np.bincount(parts, np.linalg.norm(vertices - truth[: len(parts)], axis=1)) / np.bincount(parts)
    )


def tips_of(fit):
    return {(each.side, each.label): each for each in fit.landmarks if each.scale == "coarse"}


def assert_tips_are_right(fit, truth):
    at = {name: truth[vertex] for name, vertex in load_model().rig.landmarks.items()}
    wanted = {(None, "head tip"): at["crown"]}
    for side in ("left", "right"):
        wanted |= {(side, "finger"): at[f"{side}_fingertip"], (side, "toe"): at[f"{side}_toe"]}
    for name, place in wanted.items():
        assert np.linalg.norm(tips_of(fit)[name].position_m - place) < 0.12, name


def test_a_scan_in_any_axes_is_landmarked_and_measured(raw, shape):
    truth = raw.vertices @ Rotation.from_rotvec([2, -1, 0.5]).as_matrix() + (30, -20, 5)
    fit = fit_scan(cleaned(RawScan(truth, raw.faces)))
    assert worst_part_m(fit.vertices, truth) < 0.012 and fit.residual_mm < 2
    assert fit.hint is None and fit.outfit is None
    assert_tips_are_right(fit, truth)
    assert measure_mm(fit.shape) == pytest.approx(measure_mm(shape), abs=12)
    distances, places = fit.geodesic_distances(), np.array([each.position_m for each in fit.landmarks])
    assert (distances > np.linalg.norm(places[:, None] - places, axis=2) - 1e-6).all()


def test_hands_pressed_to_the_thighs_are_still_found(figure_in):
    figure = figure_in(shoulder_raise=-13, hip_raise=5)
    fit = fit_scan(cleaned(scanned(figure, np.random.default_rng(0))))
    assert (
        worst_part_m(fit.vertices, figure.mesh.vertices) < 0.08
    )  # a hidden hand ends 3 or 6 cm off, by the noise
    assert_tips_are_right(fit, figure.mesh.vertices)
    assert any(each.heat_label != each.label for each in tips_of(fit).values()), "heat was not misled"


def test_a_limb_that_starts_in_the_wrong_place_is_moved(scan, raw):
    fit, readings = fit_scan(scan), Readings.of(scan)
    start = np.r_[
        fit.pose + pose_from_degrees(right_shoulder_raise=110, left_knee_flex=120), 0, fit.shape, [0] * 16
    ]
    start[POSITION] -= readings.centre
    stuck = Solver(bare_model()).solve(start, ScanPairing(readings), (Stage(700, 5, 0.03),) * 5)
    assert stuck.explained < 0.95
    pose = search._repaired(readings, stuck).unknowns[:POSE_SIZE]
    assert worst_part_m(load_model().posed_vertices(pose, fit.shape) + readings.centre, raw.vertices) < 0.06


def test_landmarks_alone_start_the_fit_of_a_dressed_person(shape, monkeypatch):
    monkeypatch.setattr(search, "keypoints_from_views", None)
    rng = np.random.default_rng(3)
    person = Person.draw(load_model().body(shape), False, rng)
    fit = fit_scan(cleaned(scanned(posed(dress(person, rng), standard_pose(person, rng), rng), rng)))
    assert fit.outfit is not None and fit.hint is None
    assert all(each.heat_label == each.label for each in tips_of(fit).values())
    assert measure_mm(fit.shape)["stature"] == pytest.approx(measure_mm(shape)["stature"], abs=20)


def test_a_scan_of_the_front_alone_is_not_trusted(raw):
    front = raw.faces[area_vectors(raw.vertices, raw.faces)[:, 2] < 0]
    assert "missing" in fit_scan(cleaned(RawScan(raw.vertices, front))).hint


def test_a_ball_of_a_persons_area_is_no_body():
    ball = open3d.geometry.TriangleMesh.create_sphere(0.4, 45)
    with pytest.raises(InputError, match="no human body"):
        fit_scan(cleaned(RawScan(np.array(ball.vertices), np.array(ball.triangles))))


@pytest.mark.parametrize("name", ["cloud/tr_reg_cloud_087", "mc/tr_reg_mc_096"])
def test_real_scans_whose_limbs_touch_are_fitted(shared_data, name):
    fit = fit_scan(read_scan(shared_data / "scans" / f"{name}.ply"))
    assert fit.residual_mm < 6 and fit.hint is None and fit.outfit is None
    for label in ("finger", "toe"):
        left, right = (tips_of(fit)[side, label].position_m for side in ("left", "right"))
        assert left[0] > right[0] - 0.02


@pytest.mark.parametrize("part", ["arm", "feet"])
def test_a_real_scan_that_lacks_a_part_is_not_trusted(shared_data, part):
    scan = read_scan(shared_data / "scans" / "iso" / "tr_reg_iso_080.ply")
    x, y = (scan.vertices[:, :2] - (np.median(scan.vertices[:, 0]), scan.vertices[:, 1].min())).T
    is_cut = (x > 0.21) & (y > 0.65) if part == "arm" else y < 0.08
    kept = scan.faces[~is_cut[scan.faces].any(axis=1)]
    assert "missing" in fit_scan(cleaned(RawScan(scan.vertices, kept))).hint

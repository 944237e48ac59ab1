from dataclasses import replace

import numpy as np
import pytest

from capture.segmenter import Segmenter
from capture.sources import open_source
from fitting import fitter as fitter_module
from fitting import hints
from fitting.body.measurements import measure_mm
from fitting.body.model import OUTFIT_SIZE, SHAPE_SIZE, load_model
from fitting.fitter import Fitter
from fitting.skeleton import JOINT, STANDING
from training.simulator import props
from training.simulator.camera import Camera
from training.simulator.poses import draw_pose
from training.simulator.sensors import AZURE_BINNED, AZURE_UNBINNED, KINECT_V1_HALF, Sensor
from training.simulator.stage import Cut, aimed_camera, cut_out, place
from training.simulator.visits import Visit


@pytest.fixture(scope="module")
def fitter():
    return Fitter()


@pytest.fixture
def guesses(monkeypatch):
    """Grows with each call of the network."""
    calls, guess = [], fitter_module.guess
    monkeypatch.setattr(fitter_module, "guess", lambda view: calls.append(1) or guess(view))
    return calls


def generated(seed, stance="stand", yaw=0.0, lens=AZURE_UNBINNED, distance=2.4, extra=None, camera=None):
    """A body that the model can express exactly: its cloud, its shape, and its true joints in camera axes."""
    rng = np.random.default_rng(seed)
    shape = rng.normal(size=SHAPE_SIZE)
    body = load_model().body(shape, rng.normal(0, 0.5, OUTFIT_SIZE))
    figure = place(body, None, draw_pose(body.joints, stance, rng, seed, gesturing=0.4), 0, distance, yaw)
    camera = camera or aimed_camera(lens, 1.1, distance, rng)
    mesh = props.join([figure.mesh, *([extra(figure, rng)] if extra else [])])
    cloud, _ = cut_out(camera, Sensor(camera.lens), mesh, rng, Cut())
    return cloud, shape, camera.from_world(figure.joints)


def joint_error_mm(fit, joints):
    fitted = load_model().body(fit.shape, fit.outfit).posed(fit.pose)[1]
    return 1000 * np.linalg.norm(fitted - joints, axis=1).mean()


@pytest.mark.parametrize(
    ("lens", "residual_mm"), [(AZURE_UNBINNED, 4), (AZURE_BINNED, 5), (KINECT_V1_HALF, 7)]
)
def test_generated_bodies_are_fitted_back_in_millimetres(fitter, lens, residual_mm):
    errors = []
    for seed in range(10):
        cloud, shape, joints = generated(seed, lens=lens, distance=2.7)
        fit = fitter.fit(cloud)
        found, true = measure_mm(fit.shape), measure_mm(shape)
        misses = [abs(found[name] - true[name]) for name in ("stature", "waist_circumference")]
        errors.append([fit.residual_mm, joint_error_mm(fit, joints), *misses])
    assert (np.median(errors, axis=0) < [residual_mm, 15, 12, 50]).all(), np.median(errors, axis=0)


@pytest.mark.parametrize("yaw_deg", [0, 45, 90, 180, 250])
@pytest.mark.parametrize("stance", ["walk", "squat", "sit"])
def test_the_pose_is_found_from_any_side(fitter, stance, yaw_deg):
    cases = [generated(seed, stance, np.radians(yaw_deg), AZURE_BINNED) for seed in range(5)]
    assert np.median([joint_error_mm(fitter.fit(cloud), joints) for cloud, _, joints in cases]) < 55


def test_a_chair_that_touches_the_body_changes_little(fitter):
    def chair(figure, rng):
        return props.chair(0.46, rng).moved(np.eye(3), (0.1, 0, 2.75))

    changes = [
        abs(
            np.subtract(
                *(
                    measure_mm(fitter.fit(generated(seed, extra=extra)[0]).shape)["hip_breadth"]
                    for extra in (chair, None)
                )
            )
        )
        for seed in range(5)
    ]
    assert np.median(changes) < 6


def test_furniture_is_not_a_person(fitter):
    rng, fits = np.random.default_rng(0), []
    camera = aimed_camera(AZURE_BINNED, 1.1, 2.6, rng)
    for _ in range(40):
        piece = props.furniture(rng).moved(np.eye(3), (0, 0, 2.6))
        fits.append(fitter.fit(cut_out(camera, Sensor(AZURE_BINNED), piece, rng, Cut())[0]))
    assert not any(fits)


def test_refused_furniture_is_left_alone_until_something_takes_its_place(guesses):
    rng, tracker = np.random.default_rng(0), Fitter()
    camera = aimed_camera(AZURE_BINNED, 1.1, 2.6, rng)
    piece = props.furniture(rng).moved(np.eye(3), (0, 0, 2.6))
    for frame in range(45):
        cloud = cut_out(camera, Sensor(AZURE_BINNED), piece, rng, Cut())[0]
        assert tracker.track(replace(cloud, time_s=frame / 30)) is None
    assert len(guesses) == 1
    assert tracker.track(replace(generated(0, camera=camera)[0], time_s=1.5))


def test_an_empty_or_tiny_cloud_is_not_a_person(fitter):
    cloud = generated(0)[0]
    for kept in (0, 1, 30):
        depth = np.where(
            np.cumsum(cloud.depth_mm > 0).reshape(cloud.depth_mm.shape) <= kept, cloud.depth_mm, 0
        )
        assert fitter.fit(replace(cloud, depth_mm=depth.astype(np.uint16))) is None


def big_bag(figure, rng):
    return props.block(
        figure.joints[JOINT["left_wrist"]] + np.array([0.16, 0.05, -0.1]),
        (0.42, 0.45, 0.18),
        props.CARRIED,
        0.3,
    )


@pytest.mark.parametrize(
    ("scene", "hint"),
    [
        ({}, None),
        ({"yaw": np.pi}, None),
        ({"distance": 5.0}, hints.TOO_FAR),
        ({"distance": 1.6, "camera": Camera(AZURE_BINNED, 1.3)}, hints.FEET_HIDDEN),
        ({"distance": 1.6, "camera": Camera(AZURE_BINNED, 1.0, 0.45)}, hints.HEAD_HIDDEN),
        ({"extra": big_bag}, hints.CARRYING),
    ],
)
def test_a_bad_view_gets_its_hint(fitter, scene, hint):
    assert fitter.fit(generated(3, **scene)[0]).hint == hint


@pytest.mark.parametrize("stature_mm", [1200, 2350])
def test_a_wrong_scale_is_not_taken_for_a_child_or_a_giant(fitter, stature_mm):
    cloud, shape, _ = generated(3)
    factor = stature_mm / measure_mm(shape)["stature"]
    wrong = replace(
        cloud,
        depth_mm=(cloud.depth_mm * factor).astype(np.uint16),
        sensor_height=cloud.sensor_height * factor,
    )
    assert fitter.fit(wrong).hint == hints.WRONG_SIZE


def test_tracking_is_as_good_as_starting_afresh_with_fewer_guesses(fitter, day_of, guesses):
    rng, tracker = np.random.default_rng(1), Fitter()
    clouds = list(Visit.acting(day_of(0), rng).clouds(range(60), Cut(), rng))
    tracked = [tracker.track(cloud).residual_mm for cloud in clouds]
    assert 10 <= len(guesses) <= 30
    assert np.mean(tracked[::6]) < np.mean([fitter.fit(cloud).residual_mm for cloud in clouds[::6]]) + 0.5


def test_a_lost_track_recovers_in_the_same_frame():
    tracker, (standing, _, _), (turned, _, joints) = (
        Fitter(),
        generated(1),
        generated(1, "squat", 2.0, distance=3.0),
    )
    for frame in range(3):
        tracker.track(replace(standing, time_s=frame / 30))
    assert joint_error_mm(tracker.track(replace(turned, time_s=0.1)), joints) < 60


def test_measurements_scale_with_the_body():
    from fitting.body.anthropometry import measure_body
    from fitting.body.rig import Body

    body = load_model().body(np.zeros(SHAPE_SIZE))
    usual, larger = (
        measure_body(body),
        measure_body(Body(body.rig, body.vertices * np.float32(1.05), body.joints * 1.05)),
    )
    assert len(usual) == 22 and usual["stature"] == pytest.approx(np.ptp(body.posed(STANDING)[0][:, 1]))
    assert larger == pytest.approx({name: 1.05 * metres for name, metres in usual.items()}, rel=0.004)


def test_the_mean_body_has_ansurs_mean_measurements():
    from training.ansur import COLUMNS
    from training.population import SEXES, ansur_statistics

    expected = 1000 * np.exp(np.mean([ansur_statistics(sex)[0][:-1] for sex in SEXES], axis=0))
    assert measure_mm(np.zeros(SHAPE_SIZE)) == pytest.approx(
        dict(zip(COLUMNS, expected, strict=True)), rel=0.025
    )


def test_real_people_fit_and_a_cut_off_one_is_told_to_step_back(fitter, shared_data):
    def fits(name):
        with open_source(str(shared_data / "rooms" / name)) as source:
            return [fitter.fit(cloud) for frame in source for cloud in Segmenter().step(frame)]

    [standing], [cut_off] = fits("biwi/depth.pgm"), fits("cut-off/crouching.png")
    assert standing.hint is None and standing.residual_mm < 12
    assert cut_off.hint.startswith("step back")

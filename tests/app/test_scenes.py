"""Whole simulated scenes, through all three stages in this process."""

import numpy as np
import pytest

from bodyprint.core.pipeline import Pipeline
from fitting.fitter import Fitter
from matching.enrolment import make_enrolment
from matching.evidence import Evidence
from matching.gallery.store import Gallery
from matching.matcher import Matcher
from training.simulator import motions, props
from training.simulator.poses import draw_pose, ease_between
from training.simulator.room import FRAME_RATE, Room
from training.simulator.sensors import AZURE_BINNED, Sensor
from training.simulator.stage import Cut, aimed_camera, place
from training.simulator.visits import Visit


@pytest.fixture
def matcher(tmp_path, day_of):
    """Knows person 0 only."""
    rng, fitter, evidence, gallery = (
        np.random.default_rng(0),
        Fitter(),
        Evidence(),
        Gallery(tmp_path / "g.db"),
    )
    for cloud in Visit.standing(day_of(0), rng).clouds(range(0, 60, 6), Cut(), rng):
        evidence.add(fitter.track(cloud))
    gallery.add("known", [make_enrolment(evidence)])
    return Matcher(gallery, 0.01)  # these scenes are about keeping a name, so it must be given in time


def play(matcher, cast, furniture, rng):
    """Each frame's time, and for each fitted body the cast member nearest to it and the name it carries."""
    room = Room(aimed_camera(AZURE_BINNED, 1.15, 2.5, rng), Sensor(AZURE_BINNED), rng)
    pipeline, names, fits = Pipeline("", matcher), {}, []
    cast = [(outfit.worn(rng), outfit, motion) for outfit, motion in cast]
    for index in range(0, int(min(motion.duration_s for *_, motion in cast) * FRAME_RATE), 2):
        moments = [(dressed, outfit, motion.at(index / FRAME_RATE)) for dressed, outfit, motion in cast]
        figures = [place(dressed, outfit, at.pose, at.x, at.z, at.yaw) for dressed, outfit, at in moments]
        frame, _ = room.frame(index, [figure.mesh for figure in figures] + furniture)
        seen = pipeline.step(frame)
        fits = seen.fits + [fit for fit in fits if fit.cloud.track in seen.sample.resting]
        for event in seen.events:
            if event.event in ("identified", "unknown"):
                names[event.track] = event.name
        pelvises = room.camera.from_world(np.array([figure.joints[0] for figure in figures]))
        nearest = [np.linalg.norm(pelvises - fit.pose[:3], axis=1).argmin() for fit in fits]
        yield frame.time_s, {who: names.get(fit.cloud.track) for who, fit in zip(nearest, fits, strict=True)}


def test_a_named_person_who_sits_down_keeps_their_name(matcher, day_of):
    rng, outfit = np.random.default_rng(1), day_of(0).outfit
    standing, sitting = (
        draw_pose(outfit.person.body.joints, stance, rng, gesturing=0) for stance in ("stand", "sit")
    )

    def at(time_s):
        progress = (time_s - 1.5) / 1.2
        return motions.Moment(
            ease_between(standing, sitting, progress), 0, ease_between(2.3, 2.7, progress), 0
        )

    chair = props.chair(0.45, rng).moved(np.eye(3), (0, 0, 2.72))
    seen = list(play(matcher, [(outfit, motions.Motion(8, at))], [chair], rng))
    assert all(names == {0: "known"} for time_s, names in seen if time_s > 1.4)


@pytest.mark.parametrize("apart", [0.4, 0.8])
def test_a_name_never_passes_to_a_stranger_who_crosses(matcher, day_of, apart):
    rng, cast = np.random.default_rng(2), []
    for number, x, z in ((0, -0.7, 2.4), (1, 0.7, 2.4 + apart)):
        outfit = day_of(number).outfit
        before, after = (motions.act(outfit.person, at, z, 0, "stand", 0, 2, rng) for at in (x, -x))
        cast.append(
            (outfit, motions.in_turn(before, motions.walk(outfit.person, (x, z), (-x, z), rng), after))
        )
    seen = [names for _, names in play(matcher, cast, [], rng)]
    assert seen[25] == seen[-1] == {0: "known", 1: None}
    assert not any(names.get(1) for names in seen)

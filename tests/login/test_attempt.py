"""The attempt's own rules, where the segmenter would usually step in first."""

from dataclasses import replace
from functools import cache

import pytest

from bodyprint.login.check import liveness
from bodyprint.login.check.attempt import attempt
from bodyprint.login.check.gestures import GESTURES
from bodyprint.login.check.occupancy import Occupancy
from bodyprint.login.check.posture import Posture
from bodyprint.login.reasons import Refused
from capture.segmenter import Segmenter
from capture.zone import main_body
from fitting.fitter import Fitter
from fitting.skeleton import POSITION


@pytest.fixture(scope="module")
def view(scene_of):
    @cache
    def view(who, gesture=None):
        scene = scene_of(who)
        scene.hear(gesture, 0.0)
        return Fitter().fit(main_body(Segmenter().step(scene.frame(90))))

    return view


def ending(fits, wanted="left-up"):
    """Shows the fits as one track, ten a second."""
    steps = attempt([wanted], 3.0, print)
    next(steps)
    try:
        for index, fit in enumerate(fits):
            steps.send(
                Occupancy(index / 10, [replace(fit, cloud=replace(fit.cloud, track=0, time_s=index / 10))], 1)
            )
    except StopIteration:
        return "done"
    except Refused as refusal:
        return refusal.outcome.code


def test_another_body_on_the_same_track_cannot_make_the_gesture(view):
    ada, other = view("ada"), view("stranger", "left-up")
    pose = other.pose.copy()
    pose[POSITION] = ada.pose[POSITION]
    assert ending([ada] * 14 + [replace(other, pose=pose)] * 80) == "bad-view"


def test_nor_can_it_slip_in_as_the_stance_ends(view):
    ada, other = view("ada"), view("stranger")
    still = replace(other, pose=ada.pose)
    raised = replace(view("ada", "left-up"), shape=other.shape, outfit=other.outfit)
    assert ending([ada] * 11 + [still] + [raised] * 40) == "bad-view"


def test_a_gesture_must_follow_the_stance_and_be_held(view):
    ada = view("ada")
    up, out = (
        replace(view("ada", each), shape=ada.shape, outfit=ada.outfit) for each in ("left-up", "left-out")
    )
    assert ending([ada] * 14 + [out] + [up] * 5) == "done"
    assert ending([up] * 60) == "bad-view"
    assert ending([ada] * 14 + [up, out] * 40) == "no-gesture"
    assert ending([ada] * 14 + [out] * 5 + [up] * 5) == "wrong-gesture"


def test_an_arm_that_still_hangs_was_not_raised(view):
    ada, up = view("ada"), view("ada", "left-up")
    assert not liveness.borrows_an_arm(ada, up)
    assert liveness.borrows_an_arm(ada, replace(up, cloud=ada.cloud))


@pytest.mark.parametrize("gesture", GESTURES)
def test_each_gesture_is_read_as_itself(view, gesture):
    assert Posture.of(view("ada", gesture)).gesture(Posture.of(view("ada"))) == gesture

"""Any camera: a program's own frames, a sensor on its side, and what sensors do to a picture."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from bodyprint import Event, Frame, InputError, Recogniser, SourceOptions
from capture.frame import DepthFrame
from capture.sensors import realsense
from capture.sources import open_source
from fitting.hints import DARK_CLOTHES, LOST_EDGES
from tests.rigs import splices
from tests.rigs.software_realsense import SoftwareCamera
from training.simulator.sensors import STEREO_WIDE
from training.simulator.visits import Day, Visit


@pytest.fixture(scope="module")
def frames(people):
    return list(open_source(str(people["sim-a"])))[:8]


def given(frames, depth=lambda each: each):
    return (Frame(depth(each.depth_mm), each.lens, each.time_s) for each in frames)


def test_a_programs_frames_are_tracked_in_millimetres_or_metres(gallery, frames):
    recogniser = Recogniser(gallery)
    events = [(each.event, each.name) for each in recogniser.watch(given(frames)) if isinstance(each, Event)]
    assert events == [("arrived", None), ("identified", "sim-a"), ("left", "sim-a")]
    whole, in_metres = (recogniser.identify(given(frames, each)) for each in (np.copy, lambda mm: mm / 1000))
    assert in_metres == whole and whole.name == "sim-a"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((240, 320), np.uint16), "bodyprint.Frame"),
        (Frame(np.zeros((240, 320, 3), np.uint8), (250, 250, 160, 120)), "height, width"),
        (Frame(np.zeros((240, 320), np.uint16), (250, 250)), "fx, fy, cx, cy"),
        (Frame(np.zeros((240, 320), np.uint16), (250, 250, 160, 120), up=(0, 0, 0)), "up must"),
        ([], "none"),
    ],
)
def test_a_bad_frame_is_named(gallery, source, cause):
    with pytest.raises(InputError, match=cause):
        Recogniser(gallery).identify(source)


def test_the_example_runs():
    example = Path(__file__).parents[2] / "examples" / "own_camera.py"
    assert (
        "arrived"
        in subprocess.run([sys.executable, example], capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_sensor_is_named_and_can_be_set_right(gallery, frames, tmp_path, turn):
    path = splices.save(
        [replace(each.turned(360 - turn), up=None) for each in frames], tmp_path / "turned.mcap"
    )
    recogniser = Recogniser(gallery)
    assert f"--rotate {turn}" in recogniser.identify(path).reason
    assert recogniser.identify(path, SourceOptions(rotate=turn)).name == "sim-a"


def test_dark_clothes_get_their_own_hint(gallery, frames):
    def darkened(depth):
        near = (depth > 1900) & (depth < 2500)
        top = np.flatnonzero(near[:200, 120:200].any(axis=1))[0]
        near[: top + 35], near[top + 80 :] = False, False
        return np.where(near, 0, depth)

    decision = Recogniser(gallery).identify(given(frames, darkened))
    assert (decision.decision, decision.reason) == ("retry", DARK_CLOTHES)


@pytest.mark.parametrize("pixels", [3, 5])
def test_lost_edges_give_the_name_or_a_hint(gallery, frames, pixels):
    def eroded(depth):
        jumps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((pixels, pixels), np.uint8)) > 300
        return np.where(jumps, 0, depth)

    decision = Recogniser(gallery).identify(given(frames, eroded))
    assert decision.name == "sim-a" or decision.reason == LOST_EDGES


def test_the_floor_outranks_a_gravity_that_it_contradicts(gallery, frames):
    wrong = (Frame(each.depth_mm, each.lens, each.time_s, (0, -0.6, 0.8)) for each in frames)
    assert Recogniser(gallery).identify(wrong).name == "sim-a"


def test_people_are_enrolled_and_named_through_the_realsense_sdk(day_of, tmp_path, monkeypatch):
    rng, recogniser = np.random.default_rng(0), Recogniser(tmp_path / "gallery.db")
    days = [
        replace(Day.draw(day_of(each).outfit.person, STEREO_WIDE, rng), distance=2.0) for each in range(3)
    ]

    def live(day, action):
        filmed = list(Visit.standing(day, rng).frames(range(0, 60, 5), rng))
        camera = SoftwareCamera(STEREO_WIDE, unit_m=0.00025)
        monkeypatch.setattr(realsense, "new_context", lambda network=False: camera.context)
        endless = (DepthFrame(filmed[at % 12].depth_mm, STEREO_WIDE, at, at / 30) for at in range(10**6))
        feed = camera.stream(endless, 0.1)
        try:
            return action("realsense", options=SourceOptions(end_s=1.0))
        finally:
            feed.set()

    for name, day in zip("ab", days, strict=False):
        live(day, lambda source, options, name=name: recogniser.enroll(name, source, options=options))
    assert [live(day, recogniser.identify).name for day in days] == ["a", "b", None]


def test_a_real_stereo_walk_has_many_usable_frames_of_one_stature(shared_data, tmp_path):
    walk = shared_data / "realsense" / "walk-in"
    fits = Recogniser(tmp_path / "gallery.db").fit_each_frame(walk, SourceOptions(rotate=90))
    statures = [each.measurements_mm["stature"] for each in fits if not each.hint]
    assert len(statures) >= 15 and np.std(statures) < 35

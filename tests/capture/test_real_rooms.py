from dataclasses import replace

import numpy as np
import pytest

from capture.misscale import scale_hint
from capture.segmentation.framing import cut_off_parts
from capture.segmenter import Segmenter
from capture.sources import open_source
from capture.sources.units import SCALE_ADVICE
from tests.rigs.rooms import PEOPLE_IN, biwi_errors, first_bodies, follow


def first_frame(path):
    return next(iter(open_source(str(path))))


@pytest.mark.parametrize(("name", "people"), PEOPLE_IN.items())
def test_the_number_of_bodies(shared_data, name, people):
    assert len(first_bodies(shared_data / name)) == people


def test_biwi_mask_and_floor(shared_data):
    iou, degrees, metres = biwi_errors(shared_data)
    assert iou >= 0.9 and degrees <= 2 and metres <= 0.03


def test_the_walk_is_one_track(shared_data):
    tracks, counts, _ = follow(shared_data / "rooms/walk")
    assert len(tracks) == 1 and counts == [1] * 20


def test_a_body_out_of_frame_is_known_to_be(shared_data):
    assert cut_off_parts(*first_bodies(shared_data / "rooms/cut-off")) == ["head", "feet"]
    assert cut_off_parts(*first_bodies(shared_data / "rooms/biwi")) == []


@pytest.mark.parametrize("action", [3, 7, 12, 17, 24, 25, 26, 27])
def test_cut_out_bodies_come_through_whole(shared_data, action):
    for person in (2, 4, 6):
        tracks, counts, least_kept = follow(shared_data / f"utd-mhad/a{action}_s{person}_t1_depth.mat")
        assert len(tracks) == 1 and set(counts) == {1} and least_kept > 0.97


@pytest.mark.parametrize("name", ["biwi/depth.pgm", "itop/arms-out.npy", "walk/070.png"])
@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_room_at_the_wrong_scale_holds_no_child_or_giant(shared_data, name, factor):
    frame = first_frame(shared_data / "rooms" / name)
    frame = replace(frame, depth_mm=(frame.depth_mm * factor).astype(np.uint16))
    assert Segmenter().step(frame) == []
    assert scale_hint(frame).endswith(SCALE_ADVICE)


@pytest.mark.parametrize("name", [name for name, people in PEOPLE_IN.items() if not people])
def test_an_empty_room_is_not_blamed_on_the_scale(shared_data, name):
    assert scale_hint(first_frame(shared_data / name)) is None

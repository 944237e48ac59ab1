from dataclasses import replace

import pytest

from bodyprint.core.tracks import Tracks
from bodyprint.core.warm_up import warm_up_segmenter
from fitting.fitter import Fitter
from fitting.hints import POOR_FIT
from matching.gallery.store import Gallery
from matching.matcher import Matcher


@pytest.mark.parametrize(
    ("frames", "arrives"), [("g", True), ("ppp", True), ("pg", True), ("pp.pp.p", False)]
)
def test_a_passing_poor_fit_is_no_arrival(gallery, frames, arrives):
    good = Fitter().fit(warm_up_segmenter()[0])
    fits = {"g": [good], "p": [replace(good, hint=POOR_FIT)], ".": []}
    tracks = Tracks("sensor", Matcher(Gallery(gallery), 0.001))
    steps = [tracks.update(at / 30, fits[kind], [good.cloud.track]) for at, kind in enumerate(frames)]
    kinds = [event.event for events in (*steps, tracks.close()) for event in events]
    assert (kinds[0], kinds[-1]) == ("arrived", "left") if arrives else not kinds

"""Enrolment from all sides, and recognition from any."""

import numpy as np
import pytest
import trimesh

from bodyprint import Recogniser, SourceOptions, bundled
from bodyprint.bundled import VISIT
from fitting.fitter import Fitter
from fitting.hints import TURNED_AWAY
from matching import coverage
from matching.evidence import Evidence
from training.simulator.stage import Cut
from training.simulator.visits import Visit

WALKING_AWAY = SourceOptions(start_s=30.4, end_s=32.4)


def test_a_side_view_needs_an_enrolment_that_saw_that_side(cli, gallery, tmp_path):
    refused = Recogniser(gallery).identify(VISIT, WALKING_AWAY)
    assert (refused.decision, refused.reason) == ("retry", TURNED_AWAY)
    whole = tmp_path / "whole.db"
    for name in "sim-c", "sim-b":
        assert (
            cli("enroll", name, *bundled.whole_enrolments()[name], "--merge", "--gallery", whole).status == 0
        )
    recogniser = Recogniser(whole, stranger_rate=0.02)
    assert len(recogniser.enrolments("sim-c")) == 1
    assert recogniser.identify(VISIT, WALKING_AWAY).name == "sim-c"
    assert recogniser.verify("sim-b", VISIT, WALKING_AWAY).decision == "unknown"


def test_two_people_are_not_merged(cli, people, tmp_path):
    sources = people["sim-a"], people["sim-a"], people["sim-b"]
    refused = cli("enroll", "Ada", *sources, "--merge", "--gallery", tmp_path / "gallery.db")
    assert refused.status == 2 and "source 3 is unlike" in refused.err


def test_fit_on_a_turn_exports_the_personal_model(cli, tmp_path):
    [line] = cli("fit", bundled.whole_enrolments()["sim-b"][1], "--out", tmp_path, "--json").lines
    assert line["sides"] == "front left back right"
    [mesh] = map(trimesh.load, tmp_path.glob("*.personal.ply"))
    assert 1000 * mesh.extents.max() == pytest.approx(line["measurements_mm"]["stature"], abs=80)


@pytest.mark.parametrize("turns", [True, False])
def test_the_guide_asks_for_what_is_missing_and_ends(day_of, turns):
    rng, fitter, guide, evidence, asked = np.random.default_rng(0), Fitter(), coverage.Guide(), Evidence(), {}
    visit = Visit.turning(day_of(2), rng) if turns else Visit.standing(day_of(2), rng)
    for cloud in visit.clouds(range(0, 300, 6), Cut(), rng):
        evidence.add(fit := fitter.track(cloud))
        guide.see(fit, evidence)
        asked[guide.step] = None
    assert list(asked)[:3] == [coverage.STAND, coverage.TURN, coverage.STEP if turns else None]
    assert ("back" in guide.summary().partition("missing")[0]) == turns


def test_four_real_views_enrol_and_those_between_find_their_own_person(shared_data, tmp_path):
    recogniser = Recogniser(tmp_path / "gallery.db")
    people = {
        name: sorted(shared_data.glob(f"azure-people/{name}/*/depth.png")) for name in ("person2", "person3")
    }
    for name, views in people.items():
        recogniser.enroll(name, *views[::2], merge=True)
    for name, views in people.items():
        assert [recogniser.identify(each).candidates[0].name for each in views[1::2]] == [name] * 4

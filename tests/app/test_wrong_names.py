"""Real people, since simulated ones are too unlike to be mistaken. s2, s3, s4 and s7 are of one build."""

from contextlib import suppress
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from bodyprint import InputError, Recogniser, SourceOptions
from bodyprint.bundled import VISIT
from bodyprint.core.pipeline import Pipeline
from bodyprint.core.subject import find_subject
from capture.sources import open_source
from capture.zone import DEFAULT_ZONE
from matching.gallery.store import Gallery
from matching.matcher import Matcher
from matching.metric.scoring import load_metric
from matching.verdict import MORE_LIKE_ANOTHER
from tests.rigs import splices


@pytest.fixture(scope="module")
def path(shared_data):
    return lambda person, action: shared_data / "utd-mhad" / f"a{action}_s{person}_t1_depth.mat"


@pytest.fixture(scope="module")
def clip(path):
    return lambda person, action: splices.clip(path(person, action))


@pytest.fixture(scope="module")
def prepared(path, tmp_path_factory):
    recogniser = Recogniser(tmp_path_factory.mktemp("unused") / "gallery.db")
    return {person: [recogniser.prepare(path(person, action)) for action in (1, 2)] for person in range(1, 9)}


@pytest.fixture
def enrolled(prepared, tmp_path):
    def gallery_of(*people):
        for person in people:
            Recogniser(tmp_path / "real.db").add(f"s{person}", prepared[person])
        return tmp_path / "real.db"

    return gallery_of


def names_in(frames, gallery):
    """For each frame that shows somebody, its time and the names on the bodies in it."""
    pipeline, names, found = Pipeline("", Matcher(Gallery(gallery), 0.001)), {}, []
    for frame in frames:
        seen = pipeline.step(frame)
        for event in seen.events:
            names[event.track] = names.get(event.track) if event.event == "hint" else event.name
            held = [name for name in names.values() if name]
            assert len(held) == len(set(held)), "one name is on two bodies"
            if event.event == "left":
                del names[event.track]
        if seen.sample.shown:
            found.append((frame.time_s, [names.get(track) for track in seen.sample.shown]))
    return found


@pytest.mark.parametrize("way", [0, 3, 10, "doorway", "edge"])
@pytest.mark.parametrize(("first", "second", "others"), [(7, 2, [2]), (2, 4, [4]), (3, 4, [])])
def test_a_name_does_not_pass_to_the_next_person(clip, enrolled, first, second, others, way):
    frames, since_s = splices.handover(clip(first, 4)[:25], clip(second, 5)[:40], way)
    held = [time_s for time_s, names in names_in(frames, enrolled(first, *others)) if f"s{first}" in names]
    assert held[0] < since_s and held[-1] < since_s + 0.75


@pytest.mark.parametrize(("first", "second"), [(7, 2), (2, 4), (3, 4)])
def test_nor_does_it_pass_on_while_the_body_rests(clip, enrolled, first, second):
    settled = clip(first, 4)[:10] + clip(first, 4)[9::-1]
    frames, since_s = splices.handover(4 * settled, clip(second, 5)[:40], 0)
    held = [time_s for time_s, names in names_in(frames, enrolled(first)) if f"s{first}" in names]
    assert held[0] < since_s and held[-1] < since_s + 0.75


def test_a_name_leaves_with_somebody_who_goes_behind_a_door(clip, enrolled):
    frames, since_s = splices.handover(clip(1, 6), clip(8, 5), "doorway")
    gone = [frame for frame in frames if frame.time_s < since_s]
    found = names_in(splices.joined(gone, gone[-1:] * 30), enrolled(1))
    assert ["s1"] in [names for _, names in found[:10]] and "s1" not in found[-1][1]


def test_a_name_does_not_wait_on_the_door_frame(clip, enrolled):
    frames, since_s = splices.handover(clip(1, 6), clip(8, 5), "doorway")
    held = [time_s for time_s, names in names_in(frames, enrolled(1)) if "s1" in names]
    assert held[0] < since_s and held[-1] < since_s + 0.75


@pytest.mark.parametrize("gap", [3, 10, 40])
def test_somebody_who_was_hidden_has_their_name_back(clip, enrolled, gap):
    frames, since_s = splices.handover(clip(2, 4), clip(2, 5), gap)
    assert all(names == ["s2"] for at, names in names_in(frames, enrolled(2, 3, 4)) if at >= since_s + 0.5)


@pytest.mark.parametrize("action", [24, 25, 27])
def test_sitting_down_or_squatting_loses_no_name(clip, enrolled, action):
    frames, _ = splices.handover(clip(3, 4)[:15], clip(3, action), 0)
    found = [names for time_s, names in names_in(frames, enrolled(3, 5))]
    assert found[-1] == ["s3"] and found[found.index(["s3"], 45) :].count([None]) == 0


def test_turning_and_walking_away_loses_no_name(gallery):
    pipeline = Pipeline("", Matcher(Gallery(gallery), 0.001))
    frames = open_source(str(VISIT), SourceOptions(end_s=14))
    events = [(each.event, each.name) for frame in frames for each in pipeline.step(frame).events]
    assert [each for each in events if each[0] not in ("arrived", "hint")] == [
        (kind, name) for name in ("sim-a", "sim-b") for kind in ("identified", "left")
    ]


def test_two_copies_of_a_body_never_share_its_name(clip, enrolled):
    def twice(frame):
        left, right = (splices.panned(frame, angle).depth_mm for angle in (-0.2, 0.2))
        return replace(frame, depth_mm=np.maximum(left, right))

    frames = [twice(frame) for frame in clip(5, 1)[:20]]
    alone = [splices.panned(frame, 0.2) for frame in clip(5, 1)[20:]]
    found = [names for _, names in names_in(splices.joined(frames, alone), enrolled(5))]
    assert found[19] == [None, None] and found[-1] == ["s5"]


@pytest.mark.parametrize("gap", [0, 3])
def test_two_people_in_turn_are_not_one_body(clip, enrolled, tmp_path, gap):
    both = splices.save(splices.handover(clip(2, 4), clip(3, 4), gap)[0], tmp_path / "both.mcap")
    own = splices.save(splices.handover(clip(2, 4), clip(2, 5), gap)[0], tmp_path / "own.mcap")
    recogniser = Recogniser(enrolled(4))
    with pytest.raises(InputError, match="take turns"):
        recogniser.enroll("Both", both)
    assert recogniser.verify("s4", both).name is None
    assert recogniser.enroll("s2", own).added == 1


def test_another_body_does_not_join_a_name(prepared, enrolled, tmp_path):
    accepted = set()
    for owner, other in permutations(prepared, 2):
        recogniser = Recogniser(tmp_path / f"{owner}-{other}.db")
        recogniser.add("Ada", prepared[owner], train=False)
        with suppress(InputError):
            recogniser.add("Ada", prepared[other][:1], train=False)
            accepted.add((owner, other))
    assert accepted < set(permutations((2, 3, 4, 7), 2))  # they are closer than one person in two outfits
    with pytest.raises(InputError, match=r"unlike|more like 's3'"):
        Recogniser(enrolled(2, 3)).add("s2", prepared[3])


def test_a_wrong_enrolment_needs_force_and_can_be_erased(cli, path, enrolled):
    at = "--gallery", enrolled(5)
    for name, sources, cause in (
        ("s5", [path(1, 4)], "unlike the one enrolled as 's5'"),
        ("S5", [path(5, 4)], "Did you mean"),
        ("New", [path(1, 4), path(6, 4)], "source 2 is unlike"),
    ):
        refused = cli("enroll", name, *sources, *at)
        assert refused.status == 2 and cause in refused.err and "--force" in refused.err
    own = {line["id"] for line in cli("gallery", "list", "s5", "--json", *at).lines}
    assert cli("enroll", "s5", path(1, 4), "--force", *at).status == 0
    assert cli("verify", "s5", path(1, 4), *at).status == 0
    [wrong] = {line["id"] for line in cli("gallery", "list", "s5", "--json", *at).lines} - own
    assert cli("gallery", "remove", "s5", "--enrolment", wrong, *at).status == 0
    assert cli("gallery", "remove", "s5", "--enrolment", wrong, *at).status == 2
    assert [cli("verify", "s5", path(person, 4), *at).status for person in (1, 5)] == [1, 0]


def test_an_import_does_not_join_two_people_of_one_name(cli, prepared, tmp_path):
    for name, person in ("here", 5), ("there", 1):
        Recogniser(tmp_path / name).add("Ada", prepared[person])
    (tmp_path / "secret").write_text("a long passphrase")
    file = tmp_path / "export", "--passphrase-file", tmp_path / "secret", "--json"
    cli("gallery", "export", *file, "--gallery", tmp_path / "there")
    [line] = cli("gallery", "import", *file, "--gallery", tmp_path / "here").lines
    assert line["added"] == 0 and "unlike" in line["skipped"]
    assert cli("gallery", "import", *file, "--gallery", tmp_path / "here", "--force").lines[0]["added"] == 2


def test_a_colleague_is_refused_while_two_accounts_of_one_person_pass(path, tmp_path):
    recogniser, probe = Recogniser(tmp_path / "gallery.db", stranger_rate=0.02), path(3, 7)
    recogniser.enroll("s4", path(4, 16))
    alone = recogniser.verify("s4", probe)
    assert alone.name == "s4"  # the closest that two of these people come
    recogniser.add("s3", [recogniser.prepare(path(3, 1))], train=False)
    refused = recogniser.verify("s4", probe)
    assert (refused.name, refused.score, refused.reason) == (None, alone.score, MORE_LIKE_ANOTHER)
    recogniser.enroll("admin", path(3, 14))
    assert [recogniser.verify(name, probe).name for name in ("s3", "admin")] == ["s3", "admin"]


def test_lookalikes_do_not_pass_after_varied_enrolment(path, tmp_path):
    recogniser = Recogniser(tmp_path / "gallery.db")
    recogniser.enroll("s4", *(path(4, action) for action in (1, 14, 23)))
    decisions = [recogniser.verify("s4", path(3, action)) for action in (7, 8, 9, 10)]
    assert max(each.score for each in decisions) > load_metric().threshold(0.001)
    assert not any(each.name for each in decisions) and recogniser.verify("s4", path(4, 7)).name


@pytest.mark.parametrize("share", [0.06, 0.2, 0.3])
@pytest.mark.parametrize("person", [1, 5])
def test_a_body_behind_a_desk_is_not_enrolled(clip, tmp_path, person, share):
    frames = [replace(frame, depth_mm=frame.depth_mm.copy()) for frame in clip(person, 1)[:8]]
    top, *_, bottom = np.flatnonzero(frames[0].depth_mm.any(axis=1))
    for frame in frames:
        frame.depth_mm[int(bottom - share * (bottom - top)) :, 60:260] = 2300
    with pytest.raises(InputError, match=r"hidden|nobody"):
        Recogniser(tmp_path / "gallery.db").enroll("Ada", splices.save(frames, tmp_path / "desk.mcap"))


@pytest.mark.parametrize(("units", "size"), [(960, "too large"), (1040, "too small")])
def test_a_wrong_depth_scale_is_named(path, enrolled, units, size):
    recogniser, options = Recogniser(enrolled(5, 6)), SourceOptions(depth_scale=units)
    for decision in recogniser.identify(path(5, 4), options), recogniser.verify("s6", path(6, 4), options):
        assert decision.name is None and size in decision.reason and "depth scale" in decision.reason
    assert "scale" not in recogniser.identify(path(2, 4)).reason


def test_a_clip_of_a_few_seconds_is_decided_on_all_of_its_frames(path, clip):
    with open_source(str(path(1, 14))) as source:
        evidence = find_subject(source, DEFAULT_ZONE).evidence
    assert evidence.usable_frames == len(clip(1, 14)) > 70

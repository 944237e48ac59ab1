"""What the page does, on scenes from a real run of the pipeline."""

import dataclasses
import math
import shutil
import tempfile
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bodyprint import Recogniser, SourceOptions, Zone
from bodyprint.bundled import VISIT
from bodyprint.core.tracks import Tracks
from bodyprint.core.warm_up import warm_up_segmenter
from bodyprint.processes.fit_bytes import decode_fit
from bodyprint.processes.job import Job
from bodyprint.processes.supervisor import Supervisor
from bodyprint.viewer.folder import scene_log_path
from bodyprint.viewer.graphics.display_frame import DisplayBody
from bodyprint.viewer.link import Choice, Settings, Status, Update
from bodyprint.viewer.live import prompts
from bodyprint.viewer.live.page import Page
from bodyprint.viewer.live.state import ViewerState
from bodyprint.viewer.replay import scene_log
from capture.errors import InputError
from fitting.fitter import Fitter
from matching.gallery.store import Gallery
from matching.matcher import Matcher

SENSOR = Status(1, Choice("sensor", "kinect"), [Choice("sample", "sample.mcap")], phase="running", frames=1)
KNOWN, NOBODY, STRANGER = 10, 35, 80  # frames


@pytest.fixture(scope="module")
def scenes(enrolled_once):
    """sim-b, an empty room, and the stranger."""
    job = Job(str(VISIT), SourceOptions(start_s=10, end_s=19), gallery=str(enrolled_once), scenes=True)
    with Supervisor(job) as supervisor:
        return [report.scene for report in supervisor.news() if report.scene]


def state_of(gallery, folder, choose=None):
    return ViewerState(Settings(gallery and str(gallery), 0.001, Zone(), str(folder)), folder, choose)


def replaying(scenes, gallery, folder):
    for scene in scenes:
        scene_log.append_scene(scene_log_path(folder, 1), scene)
    viewer, revision = state_of(gallery, folder), Gallery(gallery).revision()
    viewer.hear(Update(Status(1, Choice("file", "visit"), [], "finished", frames=1, revision=revision)))
    viewer.playback.review.work(0, 60)
    return viewer


def at(viewer, frame):
    viewer.playback.review.work(frame, 60)
    viewer.playback.seek(frame)
    return [body.caption for body in viewer.display_frame().bodies]


def enrol(viewer, name):
    at(viewer, STRANGER)
    viewer.start_enrolling(name)
    while viewer.volunteer:
        viewer.step(0.03)


def live(viewer, scenes, **stamp):
    for scene in scenes:
        viewer.hear(Update(SENSOR, replace(scene, stamp=replace(scene.stamp, live=True, **stamp))))
        viewer.step(0.1)


@pytest.fixture
def viewer(scenes, gallery, tmp_path):
    viewer = replaying(scenes, gallery, tmp_path)
    yield viewer
    viewer.close()


def test_deciding_again_agrees_with_the_pipeline_wherever_the_page_has_been(scenes, enrolled_once, tmp_path):
    viewer = replaying(scenes, Path(shutil.copy(enrolled_once, tmp_path)), tmp_path)
    playback = viewer.playback

    @given(st.lists(st.integers(0, len(scenes) - 1), min_size=1, max_size=6))
    def scrub(frames):
        playback.review.start_again()
        for frame in frames:
            playback.seek(frame)
            for _ in range(5):
                playback.review.work(frame, 0)
            for body, original in zip(viewer.display_frame().bodies, scenes[frame].states, strict=True):
                assert body.state == original or (body.state.state, body.state.candidates) == (
                    "looking",
                    [],
                )

    scrub()
    for frame, scene in enumerate(scenes):
        at(viewer, frame)
        assert [body.state for body in viewer.display_frame().bodies] == scene.states
    viewer.close()


def test_a_volunteer_is_named_in_their_own_frames_only_and_the_gallery_is_untouched(viewer, gallery):
    stored = gallery.read_bytes()
    assert (at(viewer, KNOWN), at(viewer, NOBODY), at(viewer, STRANGER)) == (["sim-b"], [], ["unknown"])
    enrol(viewer, "Ada")
    assert (at(viewer, KNOWN), at(viewer, STRANGER)) == (["sim-b"], ["Ada"])
    (lane,) = viewer.playback.review.lanes()
    assert [name for name, _ in groupby(span.text for span in lane if span.state == "named")] == [
        "sim-b",
        "Ada",
    ]

    viewer.forget_all()
    assert "Ada" not in str(viewer.display_frame().bodies[0].state)  # even before it has been decided again
    assert (at(viewer, KNOWN), at(viewer, STRANGER)) == (["sim-b"], ["unknown"])
    assert gallery.read_bytes() == stored


@pytest.mark.parametrize(
    ("name", "frame", "cause"),
    [("sim-a", STRANGER, "enrolled already"), ("a\x07", STRANGER, "control"), ("Ada", NOBODY, "stand alone")],
)
def test_an_enrolment_that_cannot_work_says_why(viewer, name, frame, cause):
    at(viewer, frame)
    viewer.start_enrolling(name)
    assert viewer.volunteer is None and cause in prompts.banner(viewer).title


def test_playing_follows_the_recordings_clock_and_ends_or_repeats(viewer, scenes):
    playback = viewer.playback
    playback.speed = 2
    viewer.step(5, is_watched=False)
    viewer.step(0.51)
    assert playback.frame == 10
    viewer.step(60), viewer.step(0.01)
    assert (playback.frame, playback.is_playing) == (len(scenes) - 1, False)
    playback.play_or_pause()
    assert (playback.frame, playback.is_playing) == (0, True)
    playback.repeat = True
    viewer.step(60), viewer.step(0.01)
    assert (playback.frame, playback.is_playing) == (0, True)


def test_a_live_enrolment_never_goes_on_with_the_next_person(scenes, tmp_path):
    viewer = state_of(None, tmp_path)
    for somebody_else, stamp in (scenes[NOBODY:], {}), (scenes[:10] * 5, {"stream": 1}):
        live(viewer, scenes[:1])
        viewer.start_enrolling("Ada")
        live(viewer, scenes[:8])
        assert 0 < prompts.banner(viewer).progress < 1
        live(viewer, somebody_else[:20], **stamp)
        assert viewer.people.volunteers == [] and "went out of view" in viewer.feedback.text


def test_each_state_says_what_to_do(scenes, tmp_path):
    viewer = state_of(None, tmp_path)
    assert prompts.outage(viewer).title == "Starting…"
    live(viewer, [scenes[NOBODY]])
    assert prompts.outage(viewer) is None and "Step into" in prompts.banner(viewer).advice
    live(viewer, [scenes[KNOWN]])
    assert prompts.banner(viewer).title == "Nobody is enrolled yet"
    viewer.step(2)
    assert viewer.display_frame() is None and "cables" in prompts.outage(viewer).advice
    viewer.hear(Update(replace(SENSOR, health={"capture": "running", "fitter": "restarting"})))
    assert prompts.outage(viewer).title == "Restarting the fitter"


def test_a_folder_that_cannot_take_a_recording_is_named(scenes, tmp_path):
    viewer = ViewerState(Settings(None, 0.001, Zone(), str(tmp_path / "gone")), tmp_path, None)
    live(viewer, scenes[:1])
    viewer.start_recording()
    assert viewer.recorder is None and "gone does not exist" in viewer.feedback.text


def test_the_users_gallery_changes_only_after_a_yes(viewer, gallery, served, visit):
    server, access = served
    page, client = Page(server, viewer), visit(access.url)

    def use(label, value=True):
        page.refresh_controls()
        client.use(label, value)
        server.act(60)
        return [person.name for person in Recogniser(gallery).people()]

    enrol(viewer, "Ada")
    assert "Ada" not in use("Keep in my gallery") + use("No") + use("Keep in my gallery")
    assert "Ada" in use("Yes") and viewer.people.volunteers == [] and at(viewer, STRANGER) == ["Ada"]
    assert "Ada" in use("Remove") and "Ada" in use("No") and "Ada" in use("Remove")
    assert use("Yes") == ["sim-a", "sim-b", "sim-c"] and at(viewer, STRANGER) == ["unknown"]
    page.refresh_controls()
    client.until(lambda: client.control("Remove")["disabled"])  # nobody else is chosen in their place


def test_a_single_frame_gets_the_verdict_that_its_track_leaves_with(scenes, gallery, tmp_path):
    first = scenes[0]
    assert first.states[0].state == "looking"
    viewer = replaying([first], gallery, tmp_path)
    viewer.step(0.1)
    assert at(viewer, 0) == ["sim-b"]
    viewer.close()


def test_a_track_that_passes_to_another_body_loses_its_name(scenes, gallery):
    tracks, captions = Tracks("", Matcher(Gallery(gallery), 0.001)), []
    fits = [decode_fit(scene.fits[0]) for scene in scenes[:KNOWN]] + [
        Fitter().fit(warm_up_segmenter()[0])
    ] * 70
    for number, fit in enumerate(fits):
        fit = dataclasses.replace(fit, cloud=dataclasses.replace(fit.cloud, track=1))
        tracks.update(number / 10, [fit], [1])
        tracks.decide([fit])
        captions.append(DisplayBody(fit, tracks.state(fit)).caption)
    assert [caption for caption, _ in groupby(captions)] == ["looking…", "sim-b", "unknown", "sim-a"]
    assert "sim-b" not in captions[KNOWN + 7 :]


def test_one_click_falls_back_to_the_sample(served, visit, tmp_path):
    (server, access), chosen = served, []
    viewer = state_of(None, tmp_path, chosen.append)
    viewer.hear(Update(replace(SENSOR, phase="failed", message="Plug it in.")))
    Page(server, viewer).refresh_controls()
    visit(access.url).use("Play a recording instead")
    server.act(60)
    assert chosen == SENSOR.choices


def test_playing_on_leaves_no_more_for_the_server_to_hold(viewer, served, scenes):
    page, held = Page(served[0], viewer), []
    for _ in range(2):
        for frame in range(0, len(scenes), 7):
            at(viewer, frame)
            page.refresh_controls(), page.draw()
        held.append(len(served[0]._websock_server.get_message_buffer().message_from_id))
    assert held[0] == held[1]


@given(st.integers(0, 10**6))
def test_a_scene_log_gives_only_whole_scenes(scenes, cut):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scenes"
        for scene in scenes[:3]:
            scene_log.append_scene(path, scene)
        data = path.read_bytes()
        path.write_bytes(data[: cut % len(data)])
        reader = scene_log.SceneLog(path)
        early = list(reader.new_scenes())
        path.write_bytes(data)
        assert len(early) < 3 and early + list(reader.new_scenes()) == scenes[:3] and reader[1] == scenes[1]
        reader.close()


def test_a_scene_log_has_a_limit(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(scene_log, "LARGEST_BYTES", 100)
    scene_log.append_scene(tmp_path / "scenes", scenes[0])
    with pytest.raises(InputError, match="--start and --end"):
        scene_log.append_scene(tmp_path / "scenes", scenes[1])


def test_consent_is_about_the_person_in_view_and_does_not_pass_to_the_next(scenes, tmp_path):
    viewer = state_of(None, tmp_path)
    live(viewer, scenes[:1])
    viewer.hold()
    live(viewer, scenes[STRANGER : STRANGER + 1])
    viewer.start_enrolling("Ada")
    assert viewer.volunteer is None and "whom you chose" in viewer.feedback.text and viewer.has_lost_chosen()


def test_losing_the_sensor_ends_an_enrolment_with_that_reason(scenes, tmp_path):
    viewer = state_of(None, tmp_path)
    live(viewer, scenes[:1])
    viewer.start_enrolling("Ada")
    viewer.step(2)
    assert viewer.volunteer is None and "sensor was lost" in viewer.feedback.text


@pytest.mark.parametrize(
    "damage", [lambda data: data[:400_000], lambda data: data[:400_000] + bytes(9999) + data[409_999:]]
)
def test_a_damaged_recording_plays_its_good_frames_and_says_so(people, gallery, tmp_path, damage):
    (path := tmp_path / "damaged.mcap").write_bytes(damage(people["sim-a"].read_bytes()))
    reports = []
    with suppress(InputError), Supervisor(Job(str(path), gallery=str(gallery), scenes=True)) as supervisor:
        reports.extend(supervisor.news())
    assert sum(bool(each.scene) for each in reports) >= 9 and reports[-1].stamp.damage


def test_a_body_without_its_head_gets_its_hint_and_no_height(shared_data, gallery, tmp_path):
    job = Job(str(shared_data / "rooms" / "cut-off"), gallery=str(gallery), scenes=True)
    with Supervisor(job) as supervisor:
        scenes = [report.scene for report in supervisor.news() if report.scene]
    viewer = replaying(scenes, gallery, tmp_path)
    viewer.step(0.1)
    captions = at(viewer, len(scenes) - 1)
    assert captions and "looking…" not in captions
    assert not any(body.is_measurable for body in viewer.display_frame().bodies)
    viewer.close()


def test_the_personal_model_stands_beside_a_volunteer_only_while_they_enrol(viewer, served):
    page = Page(served[0], viewer)
    model = served[0].scene._handle_from_node_name["/model"]
    at(viewer, STRANGER)
    viewer.start_enrolling("Ada")
    viewer.step(0.1), page.draw()
    across, _, ahead = viewer.display_frame().bodies[0].fit.pose[:3]
    assert model.visible and math.dist(model.position[:2], (across, ahead)) < 1
    assert len({tuple(each) for each in model.colors}) == 2, "the front is seen, and the back is not"
    viewer.stop_enrolling(), page.draw()
    assert not model.visible

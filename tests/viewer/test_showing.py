"""What the page does, on scenes from a real run of the pipeline."""

import dataclasses
import shutil
import tempfile
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bodyprint import Recogniser, SourceOptions, Zone
from bodyprint.bundled import VISIT
from bodyprint.compiling import warm_up_segmenter
from bodyprint.processes.fit_bytes import decode_fit
from bodyprint.processes.job import Job
from bodyprint.processes.supervisor import Supervisor
from bodyprint.viewer import prompts, reel
from bodyprint.viewer.folder import reel_path
from bodyprint.viewer.link import Bulletin, Choice, Settings, Status
from bodyprint.viewer.moment import Figure
from bodyprint.viewer.page import Page
from bodyprint.viewer.showing import Showing
from bodyprint.visits import Visits
from capture.errors import InputError
from fitting.fitter import Fitter
from matching.gallery import Gallery
from matching.matcher import Matcher

SENSOR = Status(1, Choice("sensor", "kinect"), [Choice("sample", "sample.mcap")], phase="running", frames=1)
KNOWN, NOBODY, STRANGER = 10, 35, 80  # frames


@pytest.fixture(scope="module")
def scenes(enrolled_once):
    """sim-b, an empty room, and the stranger."""
    job = Job(str(VISIT), SourceOptions(start_s=10, end_s=19), gallery=str(enrolled_once), scenes=True)
    with Supervisor(job) as supervisor:
        return [report.scene for report in supervisor.news() if report.scene]


def showing_of(gallery, folder, choose=None):
    return Showing(Settings(gallery and str(gallery), 0.001, Zone(), str(folder)), folder, choose)


def replaying(scenes, gallery, folder):
    for scene in scenes:
        reel.append_scene(reel_path(folder, 1), scene)
    showing, revision = showing_of(gallery, folder), Gallery(gallery).revision()
    showing.hear(Bulletin(Status(1, Choice("file", "visit"), [], "finished", frames=1, revision=revision)))
    showing.playback.review.work(0, 60)
    return showing


def at(showing, frame):
    showing.playback.review.work(frame, 60)
    showing.playback.seek(frame)
    return [figure.caption for figure in showing.moment().figures]


def enrol(showing, name):
    at(showing, STRANGER)
    showing.start_enrolling(name)
    while showing.volunteer:
        showing.step(0.03)


def live(showing, scenes, **stamp):
    for scene in scenes:
        showing.hear(Bulletin(SENSOR, replace(scene, stamp=replace(scene.stamp, live=True, **stamp))))
        showing.step(0.1)


@pytest.fixture
def showing(scenes, gallery, tmp_path):
    showing = replaying(scenes, gallery, tmp_path)
    yield showing
    showing.close()


def test_deciding_again_agrees_with_the_pipeline_wherever_the_page_has_been(scenes, enrolled_once, tmp_path):
    showing = replaying(scenes, Path(shutil.copy(enrolled_once, tmp_path)), tmp_path)
    playback = showing.playback

    @given(st.lists(st.integers(0, len(scenes) - 1), min_size=1, max_size=6))
    def scrub(frames):
        playback.review.start_again()
        for frame in frames:
            playback.seek(frame)
            for _ in range(5):
                playback.review.work(frame, 0)
            for figure, original in zip(showing.moment().figures, scenes[frame].standings, strict=True):
                assert figure.standing == original or (figure.standing.state, figure.standing.candidates) == (
                    "looking",
                    [],
                )

    scrub()
    for frame, scene in enumerate(scenes):
        at(showing, frame)
        assert [figure.standing for figure in showing.moment().figures] == scene.standings
    showing.close()


def test_a_volunteer_is_named_in_their_own_frames_only_and_the_gallery_is_untouched(showing, gallery):
    stored = gallery.read_bytes()
    assert (at(showing, KNOWN), at(showing, NOBODY), at(showing, STRANGER)) == (["sim-b"], [], ["unknown"])
    enrol(showing, "Ada")
    assert (at(showing, KNOWN), at(showing, STRANGER)) == (["sim-b"], ["Ada"])
    (lane,) = showing.playback.review.lanes()
    assert [name for name, _ in groupby(span.text for span in lane if span.state == "named")] == [
        "sim-b",
        "Ada",
    ]

    showing.forget_all()
    assert "Ada" not in str(showing.moment().figures[0].standing)  # even before it has been decided again
    assert (at(showing, KNOWN), at(showing, STRANGER)) == (["sim-b"], ["unknown"])
    assert gallery.read_bytes() == stored


@pytest.mark.parametrize(
    ("name", "frame", "cause"),
    [("sim-a", STRANGER, "enrolled already"), ("a\x07", STRANGER, "control"), ("Ada", NOBODY, "stand alone")],
)
def test_an_enrolment_that_cannot_work_says_why(showing, name, frame, cause):
    at(showing, frame)
    showing.start_enrolling(name)
    assert showing.volunteer is None and cause in prompts.banner(showing).title


def test_playing_follows_the_recordings_clock_and_ends_or_repeats(showing, scenes):
    playback = showing.playback
    playback.speed = 2
    showing.step(5, is_watched=False)
    showing.step(0.51)
    assert playback.frame == 10
    showing.step(60), showing.step(0.01)
    assert (playback.frame, playback.is_playing) == (len(scenes) - 1, False)
    playback.play_or_pause()
    assert (playback.frame, playback.is_playing) == (0, True)
    playback.repeat = True
    showing.step(60), showing.step(0.01)
    assert (playback.frame, playback.is_playing) == (0, True)


def test_a_live_enrolment_never_goes_on_with_the_next_person(scenes, tmp_path):
    showing = showing_of(None, tmp_path)
    for somebody_else, stamp in (scenes[NOBODY:], {}), (scenes[:10] * 5, {"stream": 1}):
        live(showing, scenes[:1])
        showing.start_enrolling("Ada")
        live(showing, scenes[:8])
        assert 0 < prompts.banner(showing).progress < 1
        live(showing, somebody_else[:20], **stamp)
        assert showing.people.volunteers == [] and "went out of view" in showing.remark.text


def test_each_state_says_what_to_do(scenes, tmp_path):
    showing = showing_of(None, tmp_path)
    assert prompts.outage(showing).title == "Starting…"
    live(showing, [scenes[NOBODY]])
    assert prompts.outage(showing) is None and "Step into" in prompts.banner(showing).advice
    live(showing, [scenes[KNOWN]])
    assert prompts.banner(showing).title == "Nobody is enrolled yet"
    showing.step(2)
    assert showing.moment() is None and "cables" in prompts.outage(showing).advice
    showing.hear(Bulletin(replace(SENSOR, health={"capture": "running", "fitter": "restarting"})))
    assert prompts.outage(showing).title == "Restarting the fitter"


def test_a_folder_that_cannot_take_a_recording_is_named(scenes, tmp_path):
    showing = Showing(Settings(None, 0.001, Zone(), str(tmp_path / "gone")), tmp_path, None)
    live(showing, scenes[:1])
    showing.start_recording()
    assert showing.recorder is None and "gone does not exist" in showing.remark.text


def test_the_users_gallery_changes_only_after_a_yes(showing, gallery, served, visit):
    server, gate = served
    page, client = Page(server, showing), visit(gate.url)

    def use(label, value=True):
        page.refresh_controls()
        client.use(label, value)
        server.act(60)
        return [person.name for person in Recogniser(gallery).people()]

    enrol(showing, "Ada")
    assert "Ada" not in use("Keep in my gallery") + use("No") + use("Keep in my gallery")
    assert "Ada" in use("Yes") and showing.people.volunteers == [] and at(showing, STRANGER) == ["Ada"]
    assert "Ada" in use("Remove") and "Ada" in use("No") and "Ada" in use("Remove")
    assert use("Yes") == ["sim-a", "sim-b", "sim-c"] and at(showing, STRANGER) == ["unknown"]
    page.refresh_controls()
    client.until(lambda: client.control("Remove")["disabled"])  # nobody else is chosen in their place


def test_a_single_frame_gets_the_verdict_that_its_track_leaves_with(scenes, gallery, tmp_path):
    first = scenes[0]
    assert first.standings[0].state == "looking"
    showing = replaying([first], gallery, tmp_path)
    showing.step(0.1)
    assert at(showing, 0) == ["sim-b"]
    showing.close()


def test_a_track_that_passes_to_another_body_loses_its_name(scenes, gallery):
    visits, captions = Visits(Matcher(Gallery(gallery), 0.001), ""), []
    fits = [decode_fit(scene.fits[0]) for scene in scenes[:KNOWN]] + [
        Fitter().fit(warm_up_segmenter()[0])
    ] * 70
    for number, fit in enumerate(fits):
        fit = dataclasses.replace(fit, cloud=dataclasses.replace(fit.cloud, track=1))
        visits.step(number / 10, [fit], [1])
        captions.append(Figure(fit, visits.standing(fit)).caption)
    assert [caption for caption, _ in groupby(captions)] == ["looking…", "sim-b", "unknown", "sim-a"]


def test_one_click_falls_back_to_the_sample(served, visit, tmp_path):
    (server, gate), chosen = served, []
    showing = showing_of(None, tmp_path, chosen.append)
    showing.hear(Bulletin(replace(SENSOR, phase="failed", message="Plug it in.")))
    Page(server, showing).refresh_controls()
    visit(gate.url).use("Play a recording instead")
    server.act(60)
    assert chosen == SENSOR.choices


def test_playing_on_leaves_no_more_for_the_server_to_hold(showing, served, scenes):
    page, held = Page(served[0], showing), []
    for _ in range(2):
        for frame in range(0, len(scenes), 7):
            at(showing, frame)
            page.refresh_controls(), page.draw()
        held.append(len(served[0]._websock_server.get_message_buffer().message_from_id))
    assert held[0] == held[1]


@given(st.integers(0, 10**6))
def test_a_reel_gives_only_whole_scenes(scenes, cut):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reel"
        for scene in scenes[:3]:
            reel.append_scene(path, scene)
        data = path.read_bytes()
        path.write_bytes(data[: cut % len(data)])
        reader = reel.Reel(path)
        early = list(reader.new_scenes())
        path.write_bytes(data)
        assert len(early) < 3 and early + list(reader.new_scenes()) == scenes[:3] and reader[1] == scenes[1]
        reader.close()


def test_a_reel_has_a_limit(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(reel, "LARGEST_BYTES", 100)
    reel.append_scene(tmp_path / "reel", scenes[0])
    with pytest.raises(InputError, match="--start and --end"):
        reel.append_scene(tmp_path / "reel", scenes[1])

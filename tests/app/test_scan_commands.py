import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from bodyprint import Recogniser, analyse_scan
from bodyprint.bundled import VISIT
from bodyprint.exports.ply import write_ply
from capture.scans.files import read_raw
from capture.storage.recording import RecordingWriter
from fitting.skeleton import STANDING, pose_from_degrees
from matching.gallery.store import Gallery
from tests.rigs.viewer_client import Client
from tests.rigs.viewer_driver import viewing
from training.simulator.scanner import posed, undressed
from training.simulator.visits import Visit


@pytest.fixture(scope="module")
def files(day_of, tmp_path_factory):
    """Two people's scans in millimetres with z up, and a depth recording of the first."""
    folder, rng = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)
    days = [replace(day, outfit=undressed(day.outfit.person, rng, False)) for day in map(day_of, (0, 1))]
    for name, day, raised in (("ada", days[0], 20), ("ada-again", days[0], 50), ("bo", days[1], 20)):
        mesh = posed(day.outfit, STANDING + pose_from_degrees(shoulder_raise=raised, hip_raise=5), rng).mesh
        write_ply(folder / f"{name}.ply", mesh.vertices[:, [0, 2, 1]] * (1000, 1000, -1000), mesh.faces)
    with RecordingWriter(folder / "ada.mcap") as writer:
        for frame in Visit.standing(days[0], rng).frames(range(0, 30, 6), rng):
            writer.write(frame)
    return folder


def test_landmarks_and_fit_export_in_the_sources_axes(cli, files, tmp_path):
    source = files / "ada.ply"
    result = cli("landmarks", source, VISIT, "--geodesics", "--out", tmp_path, "--picture", "--json")
    found, refused = result.lines
    assert result.status == 2 and "not a 3D scan" in refused["error"]
    assert json.loads((tmp_path / "ada_landmarks.json").read_text()) == found
    [head] = [each for each in found["landmarks"] if (each["label"], each["scale"]) == ("head tip", "coarse")]
    top = read_raw(source).vertices[:, 2].max() / 1000
    assert head["position_m"][2] == pytest.approx(top, abs=0.04) and head["side"] is None
    assert np.shape(found["geodesic_m"]) == (len(found["landmarks"]),) * 2

    [fitted] = cli("fit", source, "--out", tmp_path, "--picture", "--json").lines
    assert fitted["measurements_mm"]["stature"] == pytest.approx(1000 * top, abs=25) and not fitted["dressed"]
    for name in ("ada", "ada_landmarks"):
        assert read_raw(tmp_path / f"{name}.ply").vertices[:, 2].max() == pytest.approx(top, abs=0.02)
        assert b"property uchar red" in (tmp_path / f"{name}.ply").read_bytes()[:300]
        assert (tmp_path / f"{name}.png").stat().st_size > 30_000


def test_mistakes_in_options_are_refused_before_any_work(cli, files):
    source = files / "ada.ply"
    assert "overwritten" in cli("fit", source, "--out", files).err
    assert "--out" in cli("landmarks", source, "--picture").err
    assert "far larger" in cli("landmarks", source, "--units", "m").err
    assert "no frames" in cli("segment", source).err


def test_somebody_enrolled_from_a_scan_is_recognised_and_refitted(cli, files, tmp_path):
    gallery = ("--gallery", path := tmp_path / "gallery.db")
    for name in ("ada", "bo"):
        assert cli("enroll", name, files / f"{name}.ply", *gallery, "--json").lines[0]["added"] == 1
    for line in cli("identify", files / "ada-again.ply", files / "ada.mcap", *gallery, "--json").lines:
        assert line["name"] == "ada" and [each["name"] for each in line["candidates"]] == ["ada", "bo"]
    assert cli("verify", "bo", files / "ada.mcap", *gallery).status == 1

    Recogniser(path).remove("bo")
    _, before = Gallery(path).templates()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE state SET model_id = 'an older one'")
        database.execute("UPDATE enrolments SET template = zeroblob(length(template))")
    Recogniser(path)
    np.testing.assert_allclose(Gallery(path).templates()[1], before, atol=0.2)
    assert np.abs(before[0] - before[1]).max() > 0.5, "the dressed template is no other than the bare one"


def test_evaluate_takes_scans_beside_depth(cli, files, tmp_path):
    rows = ["ada.ply,Ada,enroll", "bo.ply,Bo,enroll", "ada-again.ply,Ada,probe", "ada.mcap,Ada,probe"]
    (files / "manifest.csv").write_text("\n".join(["source,person,role", *rows]))
    [result] = cli("evaluate", files / "manifest.csv", "--frames", "first", "--out", tmp_path, "--json").lines
    assert (result["rank_1"], result["missed"], result["strangers_named"]) == (1, 0, 0)


def test_evaluate_will_not_enrol_a_recording_of_several_people(cli, people, truth, tmp_path):
    start_s, end_s = truth[0]["start_s"] + 2, truth[1]["start_s"] + 5
    (tmp_path / "m.csv").write_text(
        f"source,person,role,start_s,end_s\n{VISIT},Ada,enroll,{start_s},{end_s}\n{people['sim-a']},Ada,probe\n"
    )
    result = cli("evaluate", tmp_path / "m.csv", "--out", tmp_path / "out")
    assert result.status == 2 and "no clear subject" in result.err


def test_the_api_gives_arrays_to_draw(files):
    fit = analyse_scan(files / "bo.ply")
    assert fit.heat.at("coarse").shape == (len(fit.scan.vertices),)
    assert all(tuple(fit.scan.vertices[each.vertex]) == each.position_m for each in fit.landmarks)


def test_depth_commands_never_load_open3d():
    imports = "bodyprint.cli, bodyprint.recogniser, bodyprint.evaluation.report, bodyprint.exports.colours"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {imports}; assert 'open3d' not in sys.modules"], check=True
    )


def test_a_command_reads_a_scan_without_loading_open3ds_plotting(files):
    command = [sys.executable, "-X", "importtime", "-m", "bodyprint", "landmarks", files / "ada.ply"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "open3d" in loaded and not loaded & {"dash", "plotly"}


@pytest.mark.parametrize(("command", "source"), [("landmarks", "ada.ply"), ("fit", "ada.mcap")])
def test_the_page_shows_the_good_sources(files, tmp_path, command, source):
    arguments = command, files / source, files / "missing.ply"
    with viewing(tmp_path / "log", *arguments) as (run, url), closing(Client(url)) as page:
        page.sees(source)
        page.sees("residual")
        run.terminate()
        assert run.wait(30) == 2

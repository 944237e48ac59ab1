import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

import bodyprint
from bodyprint.bundled import VISIT
from bodyprint.defaults import gallery_path
from capture.sources import SourceOptions, open_source
from capture.storage.recording import RecordingWriter
from fitting.body.model import load_model
from matching.gallery.store import Gallery

BRIEF = ("--end", 0.5)


def frames_of(path, **window):
    with open_source(str(path), SourceOptions(**window)) as source:
        return list(source)


def write_recording(path, frames):
    with RecordingWriter(path) as writer:
        for frame in frames:
            writer.write(frame)
    return path


def read_ply(path):
    header, _, body = path.read_bytes().partition(b"end_header\n")
    count = int(header.split(b"element vertex ")[1].split()[0])
    return np.frombuffer(body, "<f4", 3 * count).reshape(-1, 3), body[12 * count :]


@pytest.fixture
def empty_room(tmp_path, truth):
    return write_recording(tmp_path / "room.mcap", frames_of(VISIT, start_s=truth[0]["end_s"] + 0.2)[:1])


@pytest.fixture
def bad_sources(tmp_path, people):
    (tmp_path / "empty.mcap").touch()
    (tmp_path / "cut.mcap").write_bytes(people["sim-a"].read_bytes()[:500])
    cv2.imwrite(str(tmp_path / "grey.png"), np.full((288, 320), 90, np.uint8))
    cv2.imwrite(str(tmp_path / "lensless.png"), np.full((288, 320), 2000, np.uint16))
    names = ["missing.mcap", "empty.mcap", "cut.mcap", "grey.png", "lensless.png", "not-text-\udcff.png"]
    return [tmp_path / name for name in names]


def test_help_and_the_package_import_no_heavy_library():
    report = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bodyprint", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in report.stderr.splitlines()}
    assert report.returncode == 0 and "typer" in imported
    assert not imported & {"numpy", "numba", "zmq", "rich", "cv2"}


def test_the_version_is_the_installed_one(cli):
    assert (
        cli("--version").out
        == f"bodyprint {version('bodyprint')}\n"
        == f"bodyprint {bodyprint.__version__}\n"
    )


def test_every_public_name_exists():
    assert [getattr(bodyprint, name).__name__ for name in bodyprint.__all__] == bodyprint.__all__


def test_a_person_is_enrolled_listed_recognised_and_erased(cli, people):
    name = "Zoë [bold]O'Neil; --"
    assert cli("enroll", name, people["sim-a"], people["sim-a"], *BRIEF).status == 0
    assert [(line["name"], line["enrolments"]) for line in cli("gallery", "list", "--json").lines] == [
        (name, 2)
    ]
    assert name in cli("identify", people["sim-a"], "--start", 1.5).out
    assert cli("gallery", "remove", name).status == 0
    assert cli("gallery", "list", "--json").lines == []
    assert cli("gallery", "remove", name).status == 2


def test_identify_keeps_the_order_and_goes_on_after_a_bad_source(cli, start, gallery, people, empty_room):
    sources = [people["sim-c"], "missing.png", empty_room, people["sim-a"]]
    arguments = ("identify", *sources, *BRIEF, "--top", 2, "--gallery", gallery, "--json")
    parallel, result = start(*arguments, "--jobs", 2), cli(*arguments)
    assert result.status == parallel.finish() == 2 and result.lines == parallel.lines
    assert [line["source"] for line in result.lines] == list(map(str, sources))
    first, missing, nobody, last = result.lines
    assert (first["decision"], first["name"], last["name"]) == ("match", "sim-c", "sim-a")
    best, second = first["candidates"]
    assert best["name"] == "sim-c" and best["score"] > second["score"]
    assert "no such file" in missing["error"]
    assert (nobody["decision"], nobody["name"], nobody["candidates"]) == ("retry", None, [])


def test_verify_exits_with_zero_only_on_a_match(cli, gallery, people, empty_room):
    def verify(name, source):
        return cli("verify", name, source, *BRIEF, "--gallery", gallery).status

    assert verify("sim-a", people["sim-a"]) == 0
    assert verify("sim-a", people["sim-b"]) == verify("sim-a", empty_room) == 1
    assert verify("nobody", people["sim-a"]) == verify("sim-a", "missing.png") == 2


def test_bad_sources_are_each_named_and_nothing_is_enrolled(cli, gallery, people, bad_sources, empty_room):
    before = gallery.read_bytes()
    sources = [people["sim-a"], *bad_sources, empty_room]
    result = cli("enroll", "New", *sources, *BRIEF, "--gallery", gallery, "--json")
    assert result.status == 2 and gallery.read_bytes() == before
    assert len(result.lines) == len(sources) - 1 and "nobody is in view" in result.lines[-1]["error"]
    assert all(line["source"] in line["error"] for line in result.lines)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("identify", VISIT), "nobody is enrolled"),
        (("verify", "Ada", VISIT), "nobody named 'Ada'"),
        (("enroll", " ", VISIT), "name is empty"),
        (("enroll", "Ada", VISIT, "--zone", "3,1,0,1"), "near < far"),
        (("fit", VISIT, "--intrinsics", "1,2,nan,4"), "four numbers"),
        (("verify", "Ada", VISIT, "--stranger-rate", 0), "between 0 and 1"),
        (("segment", VISIT, "--start", 5, "--end", 1), "end time"),
        (("run", VISIT, "--fast", "--speed", 2), "not both"),
        (("run", VISIT, "--speed", "nan"), "--speed"),
    ],
)
def test_bad_usage_names_its_cause_and_creates_no_gallery(cli, arguments, cause):
    result = cli(*arguments)
    assert result.status == 2 and cause in result.err
    assert not gallery_path(None).parent.exists()


def test_an_onlooker_outside_the_zone_changes_nothing(cli, tmp_path, people):
    def with_onlooker(frame, other):
        room = frame.depth_mm.copy()
        body = (other.depth_mm > 1900) & (other.depth_mm < 2700)
        body[250:], body[:, :110], body[:, 220:] = False, False, False
        beside = np.roll(np.where(body, other.depth_mm, 0), 95, axis=1)
        return replace(frame, depth_mm=np.where(beside > 0, beside, room))

    alone, other = frames_of(people["sim-a"], end_s=0.5), frames_of(people["sim-b"], end_s=0.5)
    crowded = write_recording(tmp_path / "crowded.mcap", map(with_onlooker, alone, other, strict=True))
    assert len(cli("segment", crowded, "--json").lines[0]["bodies"]) == 2

    def stature(*arguments):
        return cli("fit", *arguments, *BRIEF, "--json").lines[0]["measurements_mm"]["stature"]

    assert stature(crowded) == pytest.approx(stature(people["sim-a"]), abs=2)
    assert stature(crowded, "--zone", "1,3.5,0.5,2") != pytest.approx(stature(crowded), abs=10)


def test_the_exported_mesh_lies_on_the_exported_points(cli, tmp_path, people):
    arguments = (people["sim-b"], "--end", 0.15, "--out", tmp_path / "out", "--json")
    segments, fits = cli("segment", *arguments).lines, cli("fit", *arguments, "--each-frame").lines
    assert [line["frame"] for line in segments] == [line["frame"] for line in fits] and len(fits) > 1
    [body] = segments[0]["bodies"]
    points, _ = read_ply(tmp_path / "out" / f"sim-b_000000_{body['track']}.ply")
    assert len(points) == body["pixels"]
    np.testing.assert_allclose(points.mean(axis=0), body["centroid_m"], atol=1e-3)
    vertices, faces = read_ply(tmp_path / "out" / "sim-b_000000.ply")
    assert np.median(KDTree(vertices).query(points)[0]) < 0.025
    assert len(faces) == 13 * len(load_model().faces)

    [whole] = cli("fit", *arguments).lines
    assert len(whole["shape"]) == 60 and whole["pose"] and whole["bodyprint"] and whole["residual_mm"] < 15
    assert (tmp_path / "out" / "sim-b.ply").exists()


def test_record_converts_losslessly_and_never_overwrites_silently(cli, tmp_path, people):
    out = tmp_path / "part.mcap"
    assert cli("record", out, people["sim-a"], "--start", 1).status == 0
    for copy, original in zip(frames_of(out), frames_of(people["sim-a"], start_s=1), strict=True):
        np.testing.assert_array_equal(copy.depth_mm, original.depth_mm)
    before = out.read_bytes()
    assert "--overwrite" in cli("record", out, people["sim-b"]).err
    assert cli("record", out, "missing.png", "--overwrite").status == 2
    assert cli("record", out, out, "--overwrite").status == 2
    assert out.read_bytes() == before
    assert cli("record", out, people["sim-b"], "--overwrite").status == 0 and out.read_bytes() != before


def test_a_gallery_of_another_body_model_is_refitted_on_opening(gallery, people):
    with closing(sqlite3.connect(gallery)) as database, database:
        database.execute("UPDATE state SET model_id = 'older'")
        database.execute("UPDATE enrolments SET template = zeroblob(40)")
        database.execute("UPDATE views SET cloud = x'00' WHERE enrolment = (SELECT max(id) FROM enrolments)")
    recogniser = bodyprint.Recogniser(gallery)
    assert Gallery(gallery).model_id() == load_model().id
    assert [person.enrolments for person in recogniser.people()] == [1, 1, 0]
    assert recogniser.identify(people["sim-b"], SourceOptions(end_s=0.5)).name == "sim-b"


def test_doctor_checks_the_placement_and_the_gallery(cli, gallery, empty_room):
    result = cli("doctor", empty_room, "--gallery", gallery, "--json")
    assert result.status == 0 and [line["name"] for line in result.lines] == ["gallery", "placement"]
    gallery.chmod(0o644)
    result = cli("doctor", empty_room, "--gallery", gallery)
    assert result.status == 3 and "chmod 600" in result.out


def test_real_people_are_told_apart(cli, shared_data, tmp_path):
    clips = shared_data / "utd-mhad"
    for person in 1, 2, 3:
        assert cli("enroll", f"s{person}", clips / f"a1_s{person}_t1_depth.mat", *BRIEF).status == 0
    probes = [clips / f"a4_s{person}_t1_depth.mat" for person in (1, 2, 3)]
    *found, cut_off = cli(
        "identify", *probes, shared_data / "rooms" / "cut-off", "--end", 0.2, "--json"
    ).lines
    assert [line["candidates"][0]["name"] for line in found] == ["s1", "s2", "s3"]
    assert (cut_off["decision"], cut_off["name"]) == ("retry", None)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_results_that_cannot_be_written_give_an_error(gallery):
    command = [sys.executable, "-m", "bodyprint", "gallery", "list", "--gallery", gallery]
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, ended.stderr) == (3, "error: [Errno 28] No space left on device\n")


def test_a_gallery_whose_name_starts_with_a_tilde_is_a_file(cli):
    result = cli("gallery", "list", "--gallery", "~old.db")
    assert (result.status, result.err) == (0, "Nobody is enrolled in ~old.db.\n")

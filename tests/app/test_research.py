"""From a data set on disk to figures and features."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

from bodyprint import InputError, Protocol, Recogniser, SourceOptions, evaluate
from bodyprint.evaluation.retrieval import average_precision
from matching.gallery.store import Gallery
from tests.rigs import splices


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def manifest(tmp_path, people):
    """Nobody but sim-a is enrolled by a second camera."""
    rows = ["source,person,role,start_s,end_s,camera", f"{people['sim-a']},sim-a,enroll,0.3,0.6,door"]
    for name, path in people.items():
        rows += [f"{path},{name},enroll,0,0.3,desk", f"{path},{name},probe,0.6,0.9,desk"]
        rows += [f"{path},{name},probe,0.9,1.2,hall"]
    (tmp_path / "manifest.csv").write_text("\n".join(rows) + "\n")
    return tmp_path / "manifest.csv"


def test_average_precision():
    hits = np.array([[1, 0, 1, 0], [0, 0, 0, 1]], bool)
    assert average_precision(hits) == pytest.approx([(1 + 2 / 3) / 2, 1 / 4])


def test_real_figures_follow_from_the_exported_files(shared_data, tmp_path):
    for person in range(1, 5):
        (own := tmp_path / "data" / f"s{person}").mkdir(parents=True)
        for name in (
            "intrinsics.json",
            *(f"a{action}_s{person}_t1_depth.mat" for action in (1, 2, 13, 24, 27)),
        ):
            shutil.copy(shared_data / "utd-mhad" / name, own)
    protocol = Protocol(frames="middle", enroll=2, fmr=[0.1, 0.001])
    found = evaluate(tmp_path / "data", protocol, out=(out := tmp_path / "out"))
    assert evaluate(out / "built-manifest.csv", protocol, out=out) == found

    scores, probes = np.load(out / "scores.npz"), rows_of(out / "probes.csv")
    own = scores["probe_people"][:, None] == scores["people"]
    one_to_one, passed = (
        scores["one_to_one"],
        scores["one_to_one"] >= scores["one_to_one_thresholds"][:, None],
    )
    relevant = scores["probe_people"][:, None] == scores["enrolment_people"]
    precisions = [
        np.mean([hit[row >= score].mean() for score in row[hit]]) * np.isfinite(row).any()
        for row, hit in zip(scores["by_enrolment"], relevant, strict=True)
    ]
    fourth_stranger = np.sort(one_to_one[~own])[-4]  # of 36, so three may pass
    assert 0.5 < found["map"] < 1 and "fnmr_at_fmr_0.001" not in found
    assert [
        found[name] for name in ("map", "fmr", "fnmr", "fnmr_at_fmr_0.1", "missed", "rank_5")
    ] == pytest.approx(
        [
            *(np.mean(precisions), passed[~own].mean(), 1 - passed[own].mean()),
            *(
                np.mean(one_to_one[own] <= fourth_stranger),
                np.mean([r["name"] != r["person"] for r in probes]),
                1,
            ),
        ]
    )
    assert all(row["reason"] and float(row["threshold"]) > 0 for row in probes)


def test_across_cameras_a_probe_never_meets_its_own_cameras_enrolment(cli, manifest, tmp_path):
    [found] = cli("evaluate", manifest, "--cross", "camera", "--out", tmp_path / "out", "--json").lines
    assert found["probes"] == 4 and [each["person"] for each in found["skipped"]] == ["sim-b", "sim-c"]
    first = rows_of(tmp_path / "out" / "probes.csv")[0]
    assert (first["start_s"], first["end_s"], first["camera"]) == ("0.6", "0.9", "desk")
    assert np.argwhere(np.isnan(np.load(tmp_path / "out" / "scores.npz")["by_enrolment"])).tolist() == [
        [0, 1]
    ]
    with pytest.raises(InputError, match="no session"):
        evaluate(manifest, Protocol(cross=["session"]))


def test_skipped_rows_are_listed_and_make_nobody_a_stranger(manifest, people, tmp_path):
    (tmp_path / "empty.png").touch()
    with manifest.open("a") as file:
        file.write(f"empty.png,Di,enroll\n{people['sim-a']},Di,probe,0,1\ngone.png,sim-a,probe\n")
    found = evaluate(manifest, Protocol(skip_unusable=True))
    reasons = [each["reason"] for each in found["skipped"]]
    assert found["probes"] == 6 and found["rank_1"] == 1
    assert all(map(str.__contains__, reasons, ["no source", "is empty", "every enrolment"], strict=True))


def test_a_slip_of_case_is_named(manifest):
    manifest.write_text(manifest.read_text().replace("sim-b,probe", "Sim-B,probe", 1))
    with pytest.raises(InputError, match="'sim-b' and 'Sim-B'"):
        evaluate(manifest, Protocol(skip_unusable=True))


def test_no_gallery_changes_the_embedding_and_joints_lie_in_the_body(gallery, people, tmp_path):
    Gallery(gallery).train(lambda _: np.eye(76))
    one, other = (
        Recogniser(path).fit(people["sim-a"], SourceOptions(end_s=0.3)) for path in (gallery, tmp_path / "no")
    )
    assert np.array_equal(one.embedding, other.embedding) and not np.allclose(one.bodyprint, other.bodyprint)
    joints, (vertices, _) = one.joints_m, one.mesh()
    assert all(np.linalg.norm(vertices - place, axis=1).min() < 0.16 for place in joints.values())
    assert joints["head"][1] < joints["left_knee"][1] and joints["left_hip"][0] > joints["right_hip"][0]


def test_everybody_is_fitted_into_every_kind_of_table(cli, shared_data, tmp_path):
    left, right = (splices.clip(shared_data / f"utd-mhad/a1_s{each}_t1_depth.mat")[:5] for each in (1, 5))
    pairs = zip((splices.panned(f, -0.2) for f in left), (splices.panned(f, 0.2) for f in right), strict=True)
    both = [replace(one, depth_mm=np.maximum(one.depth_mm, other.depth_mm)) for one, other in pairs]
    source = splices.save(both, tmp_path / "both.mcap"), "--everybody", "--json"
    assert len({line["track"] for line in cli("fit", *source, "--out", tmp_path).lines}) == 2
    assert len(list(tmp_path.glob("*.ply"))) == 2
    for name in "a.csv", "a.npz":
        lines = cli("fit", *source, "--each-frame", "--table", tmp_path / name).lines
    rows, arrays = rows_of(tmp_path / "a.csv"), np.load(tmp_path / "a.npz")
    assert len(lines) == len(rows) == len(arrays["embedding"]) == 10
    knee = arrays["joints_m"][-1, arrays["joints_m_names"].tolist().index("left_knee")]
    assert lines[-1]["joints_m"]["left_knee"][2] == float(rows[-1]["joints_m.left_knee.z"]) == knee[2]
    assert lines[-1]["time_s"] == float(rows[-1]["time_s"]) == 0.133333


def test_namesakes_in_different_folders_export_apart(cli, people, tmp_path):
    for name, path in people.items():
        (tmp_path / name).mkdir()
        splices.save(splices.clip(path)[:1], tmp_path / name / "clip.mcap")
    assert cli("fit", *tmp_path.glob("*/clip.mcap"), "--out", tmp_path / "out").status == 0
    assert {path.name for path in (tmp_path / "out").glob("*.ply")} == {f"{name}_clip.ply" for name in people}

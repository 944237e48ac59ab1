import csv
import json

import pytest

from bodyprint.bundled import VISIT


@pytest.fixture
def manifest(tmp_path, people, truth):
    """Odd names, and tape measurements for the probes."""
    odd = {"sim-a": "=1+1", "sim-b": "<b>Bo</b>", "sim-c": "Cy", None: "stranger"}
    rows = [["source", "person", "role", "start_s", "end_s", "stature_mm"]]
    rows += [[path, odd[name], "enroll", "", "", ""] for name, path in people.items()]
    for number, visit in enumerate(truth[:3]):
        for start_s in (visit["start_s"] + 2.4, visit["start_s"] + 3.3):
            rows.append([VISIT, odd[visit["name"]], "probe", start_s, start_s + 0.9, 1600 + 70 * number])
    with (tmp_path / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return tmp_path / "manifest.csv"


def test_evaluate_scores_a_manifest_and_writes_a_report(cli, manifest, tmp_path, monkeypatch):
    out = tmp_path / "out"
    [first] = cli("evaluate", manifest, "--out", out, "--json").lines
    assert (first["people"], first["probes"], first["rank_1"], first["eer"]) == (3, 6, 1, 0)
    assert first["strangers_named"] == first["misnamed"] == 0 and -1 <= first["kendall_tau"] <= 1
    assert json.loads((out / "results.json").read_text())["curves"]["cmc"] == [1, 1, 1]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;Bo" in page and "<b>" not in page and "Failures: none" in page
    assert "4 of their 4 probes were named" in page and "The threshold" in page
    with (out / "scores.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.reader(file))[4:] == ["'=1+1", "<b>Bo</b>", "Cy"]

    monkeypatch.setattr("bodyprint.evaluation.readings._read", None)  # every fit must come from the cache
    assert cli("evaluate", manifest, "--out", out, "--json").lines == [first]
    assert cli("evaluate", manifest, "--out", out, "--json", "--metric", "batch").lines[0]["rank_1"] == 1


def test_a_probe_with_nobody_in_it_counts_as_a_miss(cli, manifest, tmp_path, truth):
    with manifest.open("a") as file:
        file.write(f"{VISIT},Cy,probe,{truth[0]['end_s'] + 0.1},{truth[0]['end_s'] + 0.4}\n")
    [result] = cli("evaluate", manifest, "--out", tmp_path / "out", "--frames", "middle", "--json").lines
    assert result["rank_1"] == pytest.approx(4 / 5)
    assert (
        "6.3 s to 6.6 s</td><td>Cy</td><td>not named</td><td>nobody is in view"
        in (tmp_path / "out" / "report.html").read_text()
    )


def test_a_bad_source_stops_the_evaluation(cli, manifest, tmp_path):
    (tmp_path / "empty.png").touch()
    with manifest.open("a") as file:
        file.write("empty.png,Cy,probe\n")
    result = cli("evaluate", manifest, "--out", tmp_path / "out")
    assert (
        result.status == 2 and "empty.png" in result.err and not (tmp_path / "out" / "report.html").exists()
    )


def test_gallery_train_keeps_the_names_right(cli, gallery, people):
    assert cli("gallery", "train", "--gallery", gallery, "--json").lines[0]["views"] > 3
    assert cli("gallery", "train", "--online", "--gallery", gallery, "--json").lines == [{"views": 0}]
    assert [
        line["name"] for line in cli("identify", *people.values(), "--gallery", gallery, "--json").lines
    ] == list(people)


def test_enrolment_refuses_a_recording_of_several_people(cli, tmp_path):
    result = cli("enroll", "Ada", VISIT, "--gallery", tmp_path / "gallery.db")
    assert result.status == 2 and "no clear subject" in result.err and not (tmp_path / "gallery.db").exists()


def test_a_wrong_depth_scale_is_named_as_the_cause(cli, gallery, people):
    import numpy as np

    from capture.sources import open_source

    with open_source(str(people["sim-a"])) as source:
        frame = next(iter(source))
    np.save(path := gallery.with_name("frame.npy"), frame.depth_mm)
    result = cli(
        "identify", path, "--intrinsics", "240,240,166,174", "--depth-scale", 2000, "--gallery", gallery
    )
    assert "--depth-scale" in result.out + result.err


def test_the_metric_follows_enrolment_and_removal(cli, tmp_path, people):
    from matching.gallery.store import Gallery

    gallery, (a, b, c) = Gallery(tmp_path / "gallery.db"), people.items()
    cli("enroll", *a, "--gallery", gallery.path)
    assert gallery.metric() is None
    cli("enroll", *b, "--gallery", gallery.path)
    assert gallery.metric() is not None
    cli("enroll", *c, "--no-train", "--gallery", gallery.path)
    assert cli("gallery", "train", "--online", "--gallery", gallery.path, "--json").lines[0]["views"] > 0
    cli("gallery", "remove", c[0], "--gallery", gallery.path)
    assert gallery.metric() is not None
    cli("gallery", "remove", b[0], "--gallery", gallery.path)
    assert gallery.metric() is None

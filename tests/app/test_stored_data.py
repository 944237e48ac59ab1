"""Damage, full disks and upgrades lose nobody, and never pass for an answer."""

import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from bodyprint import InputError, Recogniser, SourceOptions
from bodyprint.storage.archive import for_installed_model
from fitting.fitter import Fitter
from fitting.hints import POOR_FIT
from matching.gallery import tables
from matching.gallery.store import Gallery
from matching.matcher import Matcher

SHORT = SourceOptions(end_s=1)


def sql(gallery, statement, *values):
    with closing(sqlite3.connect(gallery)) as database, database:
        return database.execute(statement, values).fetchall()


def flip(gallery, table, column, at=43):
    [(value,)] = sql(gallery, f"SELECT {column} FROM {table} WHERE rowid = 1")
    damaged = value[:at] + bytes([value[at] ^ 0x40]) + value[at + 1 :]
    sql(gallery, f"UPDATE {table} SET {column} = ? WHERE rowid = 1", damaged)
    return damaged


@pytest.fixture
def rejecting_half(monkeypatch):
    fit, counter = Fitter.fit, count()
    monkeypatch.setattr(
        Fitter,
        "fit",
        lambda *given: replace(fit(*given), hint=POOR_FIT) if next(counter) % 2 else fit(*given),
    )


def test_a_refit_keeps_every_view(gallery, people, rejecting_half):
    before = sql(gallery, "SELECT id, enrolment, cloud FROM views")
    sql(gallery, "UPDATE state SET model_id = 'earlier'")
    [record] = Gallery(gallery).records(["sim-a"])["sim-a"]
    assert [view[0] for view in for_installed_model("sim-a", record).views] == [
        view[0] for view in record.views
    ]
    assert Recogniser(gallery).identify(people["sim-a"], SHORT).name == "sim-a"
    assert sql(gallery, "SELECT id, enrolment, cloud FROM views") == before
    assert sql(gallery, "SELECT 1 FROM views WHERE length(coefficients) = 0")


@pytest.mark.parametrize(
    ("table", "column"),
    [("metric", "matrix"), ("enrolments", "template"), ("reliefs", "heights"), ("views", "coefficients")],
)
def test_a_flipped_bit_is_noticed_and_repaired(gallery, people, caplog, table, column):
    damaged = flip(gallery, table, column)
    assert Recogniser(gallery).identify(people["sim-a"], SHORT).name == "sim-a"
    assert len(Gallery(gallery).records()) == 3 and "damaged" in caplog.text
    assert (damaged,) not in sql(gallery, f"SELECT {column} FROM {table}")


def test_a_damaged_name_is_given_to_nobody(cli, gallery, people):
    sql(gallery, "UPDATE enrolments SET name = 'sim-b' WHERE name = 'sim-a'")
    failed = cli("verify", "sim-b", people["sim-a"], "--gallery", gallery)
    assert failed.status == 2 and "beyond repair" in failed.err
    assert cli("gallery", "remove", "sim-b", "--gallery", gallery).status == 0
    assert cli("verify", "sim-c", people["sim-c"], "--end", 1, "--gallery", gallery).status == 0


def test_a_new_shipped_metric_makes_the_adapted_one_be_learned_again(gallery, monkeypatch):
    Gallery(gallery).train(lambda _: np.eye(76))
    monkeypatch.setattr(tables, "metric_id", lambda: b"another")
    assert not np.array_equal(Gallery(gallery).metric(), np.eye(76))
    assert Gallery(gallery).metric() is not None


@pytest.mark.parametrize("share", [0.02, 0.2, 0.5, 0.9, 1.0])
def test_removal_on_a_full_disk_happens_whole_or_not_at_all(gallery, share):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * gallery.stat().st_size), limits[1]))
    try:
        Gallery(gallery).remove("sim-a")
        expected = 2
    except InputError:
        expected = 3
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(Gallery(gallery).people()) == expected and sql(gallery, "SELECT 1 FROM metric")


def test_of_removals_that_race_each_person_goes_once(gallery):
    def remove(name):
        try:
            return Gallery(gallery).remove(name) is None
        except InputError:
            return False

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(remove, ["sim-a", "sim-b", "sim-c"] * 2)) == 3
    assert Gallery(gallery).is_empty()


def test_a_gallery_with_no_usable_template_still_answers(cli, gallery, people, monkeypatch):
    sql(gallery, "UPDATE state SET model_id = 'earlier'")
    with monkeypatch.context() as patch:
        patch.setattr(Fitter, "fit", lambda *_: None)
        Recogniser(gallery)
    at = "--gallery", gallery
    assert cli("identify", people["sim-a"], "--end", 1, *at).status == 0
    assert [cli(*words, *at).status for words in (("gallery", "train"), ("gallery", "remove", "sim-a"))] == [
        2,
        0,
    ]


def test_a_crash_is_not_a_refusal(cli, gallery, people, monkeypatch):
    monkeypatch.setattr(Matcher, "verify", lambda *_: 1 / 0)
    crashed = cli("verify", "sim-a", people["sim-a"], "--end", 0.2, "--gallery", gallery)
    assert crashed.status == 3 and "ZeroDivisionError" in crashed.err and "Traceback" not in crashed.err


def test_every_file_with_a_body_in_it_is_private(cli, people, tmp_path):
    (out := tmp_path / "out").mkdir(0o755)
    rows = [
        f"{source},{name},{use}" for name, source in people.items() for use in ("enroll,0,0.5", "probe,0.5,1")
    ]
    (tmp_path / "manifest.csv").write_text("\n".join(["source,person,role,start_s,end_s", *rows]))
    source = people["sim-a"], "--end", 0.3
    for command in (
        ("evaluate", tmp_path / "manifest.csv", "--out", out),
        ("record", out / "copy.mcap", *source),
        ("segment", *source, "--out", out),
        ("fit", *source, "--out", out, "--picture"),
    ):
        assert cli(*command).status == 0
    files = [path for path in out.rglob("*") if path.is_file()]
    assert len(files) > 10 and {path.stat().st_mode & 0o777 for path in files} == {0o600}

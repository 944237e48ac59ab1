import multiprocessing
import resource
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture.errors import InputError
from matching.gallery import store
from matching.gallery.records import Enrolment, View, clean_name
from matching.gallery.store import Gallery


def enrolment(seed, model_id="first", size=76, cloud_bytes=3000):
    random = np.random.default_rng(seed)
    views = tuple(View(random.bytes(cloud_bytes), random.random(size, np.float32)) for _ in range(2))
    return Enrolment(random.random(size, np.float32), views, model_id, random.random(30, np.float32))


@pytest.fixture
def gallery(tmp_path):
    return Gallery(tmp_path / "a folder?" / "gallery #1.db")


def test_reading_a_missing_gallery_creates_nothing(gallery):
    assert gallery.people() == [] and gallery.records() == {}
    assert gallery.templates()[1].shape == (0, 0)
    assert gallery.revision() == 0 and gallery.metric() is None and gallery.is_empty()
    gallery.refit("second", lambda name, views: None)
    with pytest.raises(InputError, match="nobody named 'Ada'"):
        gallery.remove("Ada")
    assert not gallery.path.parent.exists()


@pytest.mark.parametrize("spare_bytes", [0, 5000, 60_000])
def test_a_full_disk_loses_nothing_that_was_stored(gallery, spare_bytes):
    gallery.add("Ada", [enrolment(0)])
    before, limits = gallery.records(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (gallery.path.stat().st_size + spare_bytes, limits[1]))
    try:
        with pytest.raises(InputError, match="disk"):
            gallery.add("Bo", [enrolment(1), enrolment(2, cloud_bytes=100_000)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert gallery.records() == before


def test_what_is_added_reads_back_and_is_private(gallery):
    added = [enrolment(0), enrolment(1), enrolment(2)]
    gallery.add("Bo", added[:2])
    gallery.add("Ada", added[2:])
    names, templates = Gallery(gallery.path).templates()
    assert names == ["Bo", "Bo", "Ada"]
    np.testing.assert_array_equal(templates, [each.template for each in added])
    assert [(person.name, person.enrolments) for person in gallery.people()] == [("Ada", 1), ("Bo", 2)]
    np.testing.assert_array_equal(gallery.personal_models("Bo"), [each.personal_model for each in added[:2]])
    records = gallery.records()
    for record, original in zip(records["Bo"] + records["Ada"], added, strict=True):
        stored = record.enrolment()
        np.testing.assert_array_equal(stored.personal_model, original.personal_model)
        assert [view.cloud for view in stored.views] == [view.cloud for view in original.views]
        np.testing.assert_array_equal(stored.views[1].coefficients, original.views[1].coefficients)
    assert gallery.path.stat().st_mode & 0o777 == 0o600


def test_an_empty_file_becomes_private(tmp_path):
    path = tmp_path / "touched.db"
    path.touch(0o644)
    Gallery(path).add("Ada", [enrolment(0)])
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("bad", [enrolment(2, model_id="other"), enrolment(2, size=77)])
def test_adding_is_all_or_nothing(gallery, bad):
    gallery.add("Ada", [enrolment(0)])
    before = gallery.path.read_bytes()
    with pytest.raises(InputError, match="another body model"):
        gallery.add("Bo", [enrolment(1), bad])
    assert gallery.path.read_bytes() == before


def test_removal_leaves_no_trace_in_the_file(gallery):
    erased = [enrolment(1000 + seed, cloud_bytes=size) for seed, size in enumerate([40, 900, 20_000])]
    for seed in range(30):
        gallery.add(f"Person {seed}", [enrolment(seed, cloud_bytes=200)])
        if seed % 10 == 0:
            gallery.add("Erased Person", [erased[seed // 10]])
    gallery.train(lambda _: np.eye(3, 4))
    np.testing.assert_array_equal(gallery.metric(), np.eye(3, 4))
    traces = [b"Erased Person"] + [each.template.tobytes()[:16] for each in erased]
    traces += [view.cloud[-16:] for each in erased for view in each.views]
    assert all(trace in gallery.path.read_bytes() for trace in traces)

    gallery.remove("Erased Person")

    assert list(gallery.path.parent.iterdir()) == [gallery.path]
    assert not any(trace in gallery.path.read_bytes() for trace in traces)
    assert len(gallery.people()) == 30 and gallery.metric().shape != (3, 4)


def test_the_revision_follows_every_write_and_a_replaced_file(gallery):
    seen = [gallery.revision()]
    other = Gallery(gallery.path)
    for write in (
        lambda: other.add("Ada", [enrolment(0)]),
        lambda: (gallery.path.unlink(), other.add("Bo", [enrolment(1)])),
        lambda: other.train(lambda _: np.eye(2)),
        lambda: other.remove("Bo"),
    ):
        write()
        seen.append(gallery.revision())
    assert len(set(seen)) == len(seen) and gallery.revision() == seen[-1]


def test_a_long_unchanged_file_is_not_reopened_but_a_removal_still_shows_at_once(gallery, monkeypatch):
    gallery.add("Ada", [enrolment(0)])
    time.sleep(0.05)
    monkeypatch.setattr(store, "_CLOCK_TICK_NS", 20_000_000)
    before = gallery.revision()
    with monkeypatch.context() as patch:
        patch.setattr(store, "reading", None)
        assert gallery.revision() == before
    Gallery(gallery.path).remove("Ada")
    assert gallery.revision() != before


def add_ten(path, writer):
    for seed in range(10):
        Gallery(path).add(f"Writer {writer}", [enrolment(seed)])


def test_writers_that_race_to_create_the_file_lose_nothing(gallery):
    with multiprocessing.get_context("spawn").Pool(3) as pool:
        pool.starmap(add_ten, [(gallery.path, writer) for writer in range(3)])
    assert [person.enrolments for person in gallery.people()] == [10, 10, 10]


def test_refitting_keeps_the_views_that_the_new_model_cannot_use(gallery):
    gallery.add("Ada", [enrolment(0)])
    gallery.add("Bo", [enrolment(1)])
    gallery.train(lambda _: np.eye(60))
    gallery.refit("second", lambda name, views: enrolment(5, "second") if name == "Ada" else None)
    assert gallery.templates()[0] == ["Ada"] and gallery.templates()[1].shape == (1, 76)
    assert [person.enrolments for person in gallery.people()] == [1, 0] and gallery.metric() is None
    assert gallery.records()["Ada"][0].views[1][0] == enrolment(0).views[1].cloud

    gallery.refit("third", lambda name, views: Enrolment(np.ones(3, np.float32), views, "third"))
    assert gallery.records()["Bo"][0].enrolment().views[0].cloud == enrolment(1).views[0].cloud


def test_an_interrupted_refit_changes_nothing(gallery):
    def remake(name, views):
        if name == "Bo":
            raise KeyboardInterrupt
        return enrolment(5, "second")

    gallery.add("Ada", [enrolment(0)])
    gallery.add("Bo", [enrolment(1)])
    before = gallery.path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        gallery.refit("second", remake)
    assert gallery.path.read_bytes() == before


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, foreign, newer = tmp_path / "notes.txt", tmp_path / "foreign.db", tmp_path / "newer.db"
    text.write_text("a shopping list\n" * 20)
    Gallery(newer).add("Ada", [enrolment(0)])
    for path, statement in (foreign, "CREATE TABLE orders (id)"), (newer, "PRAGMA user_version = 99"):
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    for path, cause in (text, "not a database"), (foreign, "another program"), (newer, "version 99"):
        before = path.read_bytes()
        with pytest.raises(InputError, match=cause):
            Gallery(path).people()
        with pytest.raises(InputError, match=cause):
            Gallery(path).add("Bo", [enrolment(1)])
        assert path.read_bytes() == before
    with pytest.raises(InputError, match="Not a directory"):  # what cannot be looked at is not empty
        Gallery(text / "gallery.db").people()
    with pytest.raises(InputError, match="is a folder"):
        Gallery(tmp_path).people()


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "a\0b", "\x1b[31m", "\udcff", "a\u202eb", "x" * 101])
def test_unprintable_names_are_refused(name):
    with pytest.raises(InputError, match="name"):
        clean_name(name)


def test_accents_match_however_they_were_typed(gallery):
    gallery.add(" Zoe\u0308 ", [enrolment(0)])
    assert "Zo\u00eb" in gallery and "Zoe" not in gallery


@given(st.text(max_size=20) | st.sampled_from(["007", "1e3", "'); DROP TABLE views; --", "%", "NULL"]))
def test_any_accepted_name_stays_text(tmp_path_factory, name):
    gallery = Gallery(tmp_path_factory.mktemp("names") / "gallery.db")
    try:
        gallery.add(name, [enrolment(0, cloud_bytes=8)])
    except InputError:
        assert not gallery.path.exists()
        return
    assert gallery.templates()[0] == [clean_name(name)]
    gallery.remove(clean_name(name))
    assert gallery.is_empty()

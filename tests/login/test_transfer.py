"""Export, import, erasure and crashes, of both kinds of gallery."""

import os
import secrets
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bodyprint.storage import archive
from bodyprint.storage.encryption import BrokenSeal, seal, unseal
from capture.errors import InputError
from matching.gallery import database
from matching.gallery.records import Record
from matching.gallery.store import Gallery
from tests.rigs.kills import Login, enrolment, is_sound, kill_repeatedly
from tests.rigs.login_rig import ADA, BO

NAME = "Zoë'); --"


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(archive, "_SCRYPT_COST", 2**8)


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret").write_text("a long passphrase\n")
    return "--passphrase-file", tmp_path / "secret"


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.add(NAME, [enrolment(1), enrolment(2)])
    gallery.add("Bo", [enrolment(3)])
    return gallery


@pytest.fixture
def export(command, gallery, secret, tmp_path):
    assert command("gallery", "export", tmp_path / "export", "--gallery", gallery.path, *secret).status == 0
    return tmp_path / "export"


def test_an_export_restores_everything_once_and_shows_nothing(command, gallery, export, secret, tmp_path):
    data, other = export.read_bytes(), Gallery(tmp_path / "other.db")
    assert export.stat().st_mode & 0o777 == 0o600
    assert NAME.encode() not in data and enrolment(1).template.tobytes() not in data
    secret[1].write_bytes("a long passphrase \r\n".encode("utf-8-sig"))

    def restore(*names):
        lines = command("gallery", "import", export, *names, "--gallery", other.path, *secret, "--json").lines
        return {line["name"]: line["added"] for line in lines}

    assert restore("Bo") == {"Bo": 1}
    assert restore() == {"Bo": 0, NAME: 2}
    assert other.records() == gallery.records() and other.metric() is not None


def test_a_bad_import_changes_nothing(command, gallery, export, secret, tmp_path):
    data, target = export.read_bytes(), tmp_path / "other.db"

    def refusal(content, *arguments):
        export.write_bytes(content)
        done = command("gallery", "import", export, "--gallery", target, *arguments)
        assert done.status == 2 and not target.exists()
        return done.err

    assert "--passphrase-file" in refusal(data)
    assert "not in this export" in refusal(data, "Cy", *secret)
    assert "damaged" in refusal(data[:-1], *secret)
    assert "another version" in refusal(data[:16] + b"\x09" + data[17:], *secret)
    assert "not a file that" in refusal(gallery.path.read_bytes(), *secret)
    short = replace(Record.of(enrolment(1), ""), template=bytes(8))
    assert "malformed" in refusal(archive.pack("ordinary", {"Cy": [short]}, "a long passphrase"), *secret)
    for content, cause in ((b"", "first line"), (b"x" * 5000, "first line"), ("é".encode("utf-16"), "UTF-8")):
        secret[1].write_bytes(content)
        assert cause in refusal(data, *secret)
    secret[1].write_text("another passphrase")
    assert "passphrase is wrong" in refusal(data, *secret)


def test_exporting_replaces_only_an_export_and_only_when_told(command, gallery, export, secret):
    options = ("--gallery", gallery.path, *secret)
    assert "--overwrite" in command("gallery", "export", export, *options).err
    assert "not an earlier export" in command("gallery", "export", gallery.path, "--overwrite", *options).err
    assert command("gallery", "export", export, "Bo", "--overwrite", *options, "--json").lines[0][
        "people"
    ] == ["Bo"]
    secret[1].write_text("short")
    assert "at least 12" in command("gallery", "export", export, "--overwrite", *options).err


def test_people_move_to_a_workstation_with_another_key(command, office, export, secret, tmp_path):
    moved = tmp_path / "moved"
    assert office.run("gallery", "export", moved, "--login", *secret).status == 0
    assert "add --login" in command("gallery", "import", moved, "--gallery", tmp_path / "x.db", *secret).err
    assert "no record of consent" in office.run("gallery", "import", export, "--login", *secret).err
    office.stop()
    office.layout.key.write_bytes(secrets.token_bytes(32))
    office.start()
    assert "another key" in office.run("login", "status").out
    office.layout.gallery.unlink()

    for added in (1, 0):
        lines = office.run("gallery", "import", moved, ADA, "--login", *secret, "--json").lines
        assert lines == [{"name": ADA, "added": added, "skipped": None}]
    office.stage("ada")
    assert office.run("login", "test", ADA).status == 0
    assert "not enrolled" in office.run("login", "test", BO).out

    account = office.service.authenticator.gallery.get(ADA)
    moved.write_bytes(archive.pack("login", {"a-leaver": account}, "a long passphrase"))
    assert "no such account" in office.run("gallery", "import", moved, "--login", *secret).out
    assert office.service.authenticator.gallery.names() == [ADA]


def test_removal_wipes_the_journal_too(gallery, tmp_path, monkeypatch):
    """A second link keeps the journal's blocks in sight after SQLite has unlinked it."""
    journal, kept, held = tmp_path / "gallery.db-journal", tmp_path / "kept", []

    class Spy(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement == "COMMIT":
                os.link(journal, kept)
                held.append(NAME.encode() in kept.read_bytes())
            return super().execute(statement, *values)

    connect = sqlite3.connect
    monkeypatch.setattr(
        database.sqlite3, "connect", lambda *args, **more: connect(*args, factory=Spy, **more)
    )
    gallery.remove(NAME)
    assert held == [True] and not journal.exists() and not any(kept.read_bytes())


@given(st.binary(max_size=50), st.integers(0, 10**4), st.integers(1, 255))
def test_a_sealed_record_opens_only_unchanged_and_in_its_own_place(value, at, flip):
    sealed, key = seal(value, bytes(32), b"ada"), bytes(32)
    assert unseal(sealed, bytes, key, b"ada") == value
    changed = bytearray(sealed)
    changed[at % len(sealed)] ^= flip
    for data, context in ((bytes(changed), b"ada"), (sealed[: at % len(sealed)], b"ada"), (sealed, b"bo")):
        with pytest.raises(BrokenSeal):
            unseal(data, bytes, key, context)


def test_kills_lose_no_acknowledged_change(tmp_path):
    tally = kill_repeatedly(tmp_path, 12)
    assert tally["faults"] == 0 and sum(tally[key] for key in tally if key.startswith("killed")) == 12


def test_a_full_disk_keeps_the_earlier_export(command, gallery, export, secret, tmp_path, disk_full_at):
    before, files = export.read_bytes(), set(tmp_path.iterdir())
    with disk_full_at(len(before) // 2):
        done = command("gallery", "export", export, "--overwrite", "--gallery", gallery.path, *secret)
    assert done.status == 2 and "Cannot write" in done.err
    assert export.read_bytes() == before and set(tmp_path.iterdir()) == files


@pytest.mark.parametrize(
    ("action", "share"), [("enrol", 0), ("enrol", 1.2), ("replace", 0.5), ("remove", 0.5)]
)
def test_a_full_disk_loses_nothing_in_the_login_gallery(tmp_path, disk_full_at, action, share):
    store = Login(tmp_path)
    store.do("enrol", "ada", 1)
    with disk_full_at(int(share * store.files[0].stat().st_size)), pytest.raises(InputError, match="disk"):
        store.do(action, "ada", 2)
    assert store.contents() == {"ada": [1]} and is_sound(store.files[0])


def test_an_import_can_replace_a_wrong_enrolment(command, gallery, export, secret):
    before = gallery.records()
    gallery.add("Bo", [enrolment(4)])
    assert (
        command("gallery", "import", export, "Bo", "--replace", "--gallery", gallery.path, *secret).status
        == 0
    )
    assert gallery.records() == before


def test_one_person_over_the_outfit_limit_spoils_nobody_elses_import(office, secret, tmp_path):
    assert office.run("gallery", "export", tmp_path / "all", "--login", *secret).status == 0
    stored = office.service.authenticator.gallery
    others = tuple(Record.of(enrolment(number), "2027-01-01T00:00:00+00:00") for number in range(12))
    stored.change({ADA: lambda old: replace(old, outfits=others)})
    stored.remove(BO)
    bo, ada = office.run("gallery", "import", tmp_path / "all", "--login", "--force", "--json", *secret).lines
    assert bo["added"] == 1 and "over 12 outfits" in ada["skipped"]

"""Three workstations and a hub in private roots, with real PAM and a real PostgreSQL."""

import shutil
import time
from contextlib import ExitStack, suppress
from threading import Thread
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from bodyprint.errors import ServiceError
from bodyprint.login import callers, gallery
from bodyprint.login.gallery import LoginGallery
from bodyprint.office import entries, keys, member, replica
from bodyprint.office.hub_gallery import HubGallery
from tests.login.conftest import bodyprint, new_office
from tests.rigs.login_rig import ADA, BO, wait_until
from tests.rigs.postgres import PROGRAMS, postgres, query

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="PostgreSQL is not installed; `make test` installs it")


@pytest.fixture(scope="module")
def server():
    with postgres() as running:
        yield running


@pytest.fixture
def firm(server, scene_of, enrolled_once, tmp_path, monkeypatch):
    """The first desk brings ADA and BO, who were enrolled there, into a new office."""
    monkeypatch.setattr(member, "POLL_S", 0.3)
    monkeypatch.setattr(callers, "is_local", lambda caller: True)  # desks stop in any order
    (tmp_path / "phrase").write_text("a long passphrase")
    address, ticket = server.new_database(), tmp_path / "office.ticket"
    phrase = "--passphrase-file", tmp_path / "phrase"
    done = bodyprint(
        "office", "init", tmp_path, "--database", address, "--ca-file", server.authority, *phrase
    )
    assert done.status == 0, done.err
    signed = "--admin-key", tmp_path / "admin.key", *phrase
    with ExitStack() as stack:
        desks = [stack.enter_context(new_office(scene_of)) for _ in range(3)]
        for number, desk in enumerate(desks):
            assert desk.run("login", "install", "login").status == 0
            if not number:
                desk.layout.state.mkdir(parents=True)
                for path in (desk.layout.key, desk.layout.gallery):
                    shutil.copy(enrolled_once / path.name, path)
            desk.start()
            done = desk.run("office", "join", ticket, "--name", f"desk {number}", *(() if number else signed))
            assert done.status == 0, done.err
            wait_until(lambda desk=desk: names(desk) == {ADA, BO})
            assert desk.run("login", "enforce", ADA, "--yes").status == 0
        yield SimpleNamespace(
            desks=desks,
            address=address,
            ticket=keys.read_ticket(ticket),
            signed=signed,
            phrase=phrase,
            importing=(*signed, "--admin-passphrase-file", phrase[1]),
        )


def names(desk):
    return set(desk.service.authenticator.gallery.names())


def account(desk, name=ADA):
    return desk.service.authenticator.gallery.get(name)


def sync(*desks):
    for desk in desks:
        desk.service.authenticator.membership.member.sync()


def logs_in(desk, who):
    desk.stage(who)
    return desk.pam(ADA)


def test_an_enrolment_and_its_correction_hold_at_every_desk(firm, tmp_path):
    first, second, third = firm.desks
    assert logs_in(second, "ada").passed and not logs_in(third, "stranger").passed
    assert "--admin-key" in second.run("login", "enroll", ADA, "--replace", "--consent", "form").err
    assert first.run("gallery", "export", tmp_path / "old", "--login", *firm.phrase).status == 0

    second.stage("stranger", seed=5)
    done = second.run("login", "enroll", ADA, "--replace", "--consent", "form", *firm.signed)
    assert done.status == 0, done.err
    wait_until(lambda: account(third).consent.how == "form")
    done = first.run("gallery", "import", tmp_path / "old", ADA, "--login", "--force", *firm.importing)
    assert "enrolled afresh" in done.out + done.err
    assert logs_in(third, "stranger").passed and not logs_in(third, "ada").passed

    sync(second, third)
    hosts = first.run("login", "status", "--office", "--json").lines
    assert [each["host"] for each in hosts] == ["desk 0", "desk 1", "desk 2"]
    assert "password and body" in hosts[2]["modes"][0] and hosts[2]["sensor"] == "kinect:000123"
    rates = {each["account"]: each for each in first.run("login", "report", "--office", "--json").lines}
    assert (rates[ADA]["passed"], rates[ADA]["attempts"]) == (2, 4)
    stored = b"".join(
        row[0]
        for table in ("people", "hosts")
        for row in query(firm.address, f"SELECT sealed FROM bodyprint_{table}")
    )
    assert not any(word in stored for word in (ADA.encode(), b"desk 0", b"consent"))


def test_a_removal_is_final_whatever_is_restored_imported_or_forged(firm, server, tmp_path):
    first, second, away = firm.desks
    dump = server.run("pg_dump", "--clean", firm.address)
    assert first.run("gallery", "export", tmp_path / "old", "--login", *firm.phrase).status == 0
    old = first.service.authenticator.membership.member.replica.entry(ADA)
    away.stop()
    assert first.run("login", "remove", ADA, *firm.signed).status == 0
    wait_until(lambda: names(second) == {BO})

    server.run("psql", firm.address, given=dump)
    sync(first, second)
    away.start()
    wait_until(lambda: names(away) == {BO})
    done = second.run("gallery", "import", tmp_path / "old", "--login", "--replace", *firm.importing)
    assert "were removed" in done.out + done.err

    forged = entries.signed(
        replace(old, version=2**62), firm.ticket, bytes(32)
    )  # as a stolen workstation can
    query(
        firm.address,
        "UPDATE bodyprint_people SET signature = %s, sealed = %s WHERE id = %s",
        *forged[1:],
        forged.id,
    )
    sync(*firm.desks)
    assert (forged.signature,) not in query(firm.address, "SELECT signature FROM bodyprint_people")
    for desk in firm.desks:
        login = logs_in(desk, "ada")
        assert names(desk) == {BO} and not login.passed and "not enrolled" in login.said


def test_login_outlasts_the_database_for_some_days_and_then_fails_closed(firm, server, monkeypatch):
    desk = firm.desks[1]
    server.kill()
    desk.stop(), desk.start()
    assert logs_in(desk, "ada").passed
    refused = desk.run("login", "remove", BO, *firm.signed)
    assert refused.status == 3 and "cannot be reached" in refused.err and BO in names(desk)
    monkeypatch.setattr(replica, "time", SimpleNamespace(time=lambda: time.time() + 7.1 * 86400))
    assert "cut off" in logs_in(desk, "ada").said and desk.run("login", "status").status == 3
    server.start()
    sync(desk)
    assert logs_in(desk, "ada").passed


def test_an_exemption_reaches_the_desk_needs_the_password_and_expires(firm, monkeypatch):
    first, desk, _ = firm.desks
    assert "--reason" in first.run("login", "exempt", ADA, *firm.signed).err
    assert first.run("login", "exempt", ADA, "--hours", 2, "--reason", "crutches", *firm.signed).status == 0
    sync(desk)
    assert desk.pam(ADA).passed and not desk.pam(ADA, password="guess").passed and desk.kinect.spoken == []
    later = account(desk).exemption.until
    monkeypatch.setattr(gallery, "now", lambda: later)
    assert not logs_in(desk, "stranger").passed
    first.stop(), desk.stop()
    assert "crutches" in first.run("login", "report", "--log").out
    assert "enforce login: exempt" in desk.run("login", "report", "--log").out


def test_the_hub_names_only_those_whose_consent_covers_presence(firm, tmp_path):
    hub = HubGallery(tmp_path / "hub", firm.ticket, 7, lambda: "door")
    for option, expected in (None, []), ("--presence", [ADA]), ("--no-presence", []):
        if option:
            assert (
                firm.desks[2].run("login", "renew", ADA, "--consent", "form", option, *firm.signed).status
                == 0
            )
        hub.member.sync()
        assert hub.templates()[0] == expected


def test_nothing_acknowledged_is_lost_when_the_database_is_killed(firm, server, tmp_path):
    desk = firm.desks[0].service.authenticator
    signing_key = keys.read_signing_key(firm.signed[1], "a long passphrase")
    directory, person, acknowledged = (
        desk.membership.store(signing_key, "root"),
        account(firm.desks[0]),
        set(),
    )

    def add():
        with suppress(ServiceError):
            while True:
                acknowledged.update(directory.change({f"person {len(acknowledged)}": lambda _: person}))

    (adding := Thread(target=add)).start()
    wait_until(lambda: len(acknowledged) > 3)
    server.kill()
    adding.join()
    for each in firm.desks:
        each.stop()
    server.start()
    newcomer = LoginGallery(tmp_path / "new.db", bytes(32))
    copy = member.Member(tmp_path / "copy.db", firm.ticket, newcomer, None).replica
    with copy.connection() as database:
        copy.sync(database)
    assert acknowledged <= set(newcomer.names())


def test_a_host_that_dies_within_a_change_takes_it_again(firm, monkeypatch):
    first, desk, _ = firm.desks
    desk.stop()
    assert first.run("login", "remove", BO, *firm.signed).status == 0
    with monkeypatch.context() as patch:  # its gallery has changed, and its copy has not
        patch.setattr(replica, "erasing", lambda *_: (desk.root / "missing").open())
        desk.start()
        wait_until(lambda: desk.service.authenticator.membership.member.fault)
        desk.stop()
    desk.start()
    sync(desk)
    assert (
        names(desk) == {ADA}
        and desk.service.authenticator.membership.member.replica.entry(BO).account is None
    )


@pytest.mark.parametrize(("host", "authority"), [("127.0.0.1", "other.pem"), ("localhost", "ca.pem")])
def test_a_database_that_cannot_prove_itself_is_refused(server, tmp_path, host, authority):
    (tmp_path / "phrase").write_text("a long passphrase")
    address = server.new_database().replace("127.0.0.1", host) + "?sslmode=disable"
    options = (
        "--database",
        address,
        "--ca-file",
        server.folder / authority,
        "--passphrase-file",
        tmp_path / "phrase",
    )
    done = bodyprint("office", "init", tmp_path / "keys", *options)
    assert done.status == 3 and "certificate" in done.err and list((tmp_path / "keys").iterdir()) == []

"""The service's socket, its rules about callers, and what it keeps."""

import json
import os
import pwd
import socket
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import msgspec
import pytest
import zmq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bodyprint.errors import ProcessError
from bodyprint.login import audit, callers, protocol, server
from bodyprint.login.audit import Audit
from bodyprint.login.authenticator import Call
from bodyprint.login.callers import Caller, Session
from bodyprint.login.check.gestures import GESTURES, USUAL_GESTURES, draw_offers
from bodyprint.login.gallery import now
from bodyprint.login.service import Service
from tests.rigs.login_rig import ADA, BO, OUTSIDER, wait_until
from training.simulator.room import FRAME_RATE

ROOT = Path(__file__).parents[2]


def send(office, data):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(office.layout.socket))
        connection.sendall(data + b"\n")
        return json.loads(connection.makefile("rb").readlines()[-1])


def amend(office, name, **fields):
    office.service.authenticator.gallery.change({name: lambda old: replace(old, **fields)})


def expire(office, name, days, noticed=None):
    consent = office.service.authenticator.gallery.get(name).consent
    amend(office, name, consent=replace(consent, expires=now() + timedelta(days), lapse_noticed=noticed))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.binary(max_size=40).filter(lambda data: b"\n" not in data)
    | st.builds(
        lambda key, value: json.dumps(
            {"op": "verify", "account": OUTSIDER, "service": "login", "purpose": "enforce", key: value}
        ).encode(),
        st.sampled_from(["op", "version", "account", "service", "purpose", "remote", "source", "frames"]),
        st.none() | st.integers() | st.text(st.characters()) | st.lists(st.integers()),
    )
)
def test_no_message_passes_or_upsets_the_service(office, data):
    assert send(office, data)["code"] in ("bad-input", "not-enrolled", "not-allowed")


def test_a_mistyped_password_stays_out_of_the_log(office):
    request = protocol.Verify("hunter2'); --", "login", "enforce")
    assert send(office, msgspec.json.encode(request))["code"] == "not-enrolled"
    assert b"hunter2" not in office.layout.audit_log.read_bytes()


def test_other_users_see_only_themselves_and_administer_nothing(office):
    call = Call(Caller(os.getpid(), pwd.getpwnam(BO).pw_uid), print, lambda: False)
    status = office.service.respond(protocol.Status(), call).result
    assert [each.account for each in status.accounts] == [BO]
    for request in (
        protocol.Enroll(BO, "mine"),
        protocol.Renew(BO, "mine"),
        protocol.Gestures(BO, USUAL_GESTURES),
        protocol.List(ADA),
        protocol.Remove(ADA),
        protocol.Reset(BO),
        protocol.Report(1),
        protocol.Exempt(BO, 1, "mine"),
        protocol.Join(b"", "desk"),
        protocol.Hosts(),
        protocol.Checks(),
        protocol.Export((), "a long passphrase"),
        protocol.Import((), "a long passphrase", b""),
    ):
        assert "administrator" in office.service.respond(request, call).text
    assert office.service.respond(protocol.Verify(ADA, "", "test"), call).code == "not-yours"


def test_a_user_cannot_crowd_others_out():
    limits, user, admin = server.Limits(), Caller(1, os.geteuid() + 1), Caller(1, 0)
    assert sum(limits.enter(user) for _ in range(9)) == server.CONNECTIONS_PER_USER
    limits.leave(user)
    for _ in range(server.REQUESTS_PER_MINUTE - server.CONNECTIONS_PER_USER):
        assert limits.enter(user)
        limits.leave(user)
    assert not limits.enter(user) and all(limits.enter(admin) for _ in range(99))


def test_hanging_up_frees_the_sensor_and_still_counts(office, monkeypatch):
    office.service.authenticator.audit.count_failures(ADA, 4)
    monkeypatch.setattr(audit, "FIRST_WAIT_S", 600)
    office.stage("ada")
    frame, office.kinect.next_scene.frame = (
        office.kinect.next_scene.frame,
        lambda index: time.sleep(0.2) or frame(0),
    )
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(office.layout.socket))
        connection.sendall(msgspec.json.encode(protocol.Verify(ADA, "login", "enforce")) + b"\n")
        wait_until(lambda: office.kinect.spoken)
        assert "somebody else" in office.run("login", "test", BO).err
    wait_until(
        lambda: any(each.outcome == "cancelled" for each in office.service.authenticator.audit.entries(1))
    )
    assert "too many failures" in office.run("login", "test", ADA).out


def test_waits_grow_from_the_fifth_failure_whatever_the_clock_does(tmp_path, monkeypatch):
    clock, waits = SimpleNamespace(time=lambda: 1e9), []
    monkeypatch.setattr(audit, "time", clock)
    for _ in range(13):
        Audit(tmp_path / "audit.db").count_failures("ada", 1)
        waits.append(Audit(tmp_path / "audit.db").wait_s("ada"))
    assert waits == [0, 0, 0, 0, 30, 60, 120, 240, 480, 960, 1920, 3600, 3600]
    for clock.time, wait in ((lambda: 1e6, 3600), (lambda: 1e6 + 3500, 100), (lambda: 1e6 + 3600, 0)):
        assert Audit(tmp_path / "audit.db").wait_s("ada") == wait


SEAT, SSH, IDLE = Session(False, True), Session(True, False), Session(False, False)


@pytest.mark.parametrize(
    ("own", "managed", "uid", "local"),
    [
        (SEAT, None, 1000, True),
        (SSH, [SEAT, SSH], 0, False),  # sudo inside ssh
        (IDLE, None, 1000, False),  # cron, or a desktop that was switched away from
        (None, [SEAT, IDLE], 1000, True),
        (None, [SEAT, SSH], 1000, False),  # `systemd-run --user` from ssh
        (None, [], 1000, False),
        (None, None, 0, True),  # a getty
        (None, None, 1000, False),
    ],
)
def test_logind_decides_who_is_local(own, managed, uid, local):
    logind = SimpleNamespace(
        session_of=lambda pid: own,
        manager_of=lambda pid: None if managed is None else 1000,
        sessions_of=lambda uid: managed,
    )
    assert callers.is_seated(Caller(99, uid), logind) == local


def test_a_child_of_a_remote_shell_or_a_vanished_process_is_not_local(tmp_path, monkeypatch):
    monkeypatch.setattr(callers, "_PROC", tmp_path)
    monkeypatch.setattr(callers.Logind, "is_running", lambda: False)
    for pid, (name, parent) in {7: ("sshd-session", 1), 8: ("a) S 1 (b", 7), 9: ("login", 1)}.items():
        (tmp_path / str(pid)).mkdir()
        (tmp_path / f"{pid}/stat").write_text(f"{pid} ({name}) S {parent} 0 0")
    assert [callers.is_local(Caller(pid, 0)) for pid in (0, 8, 9, 10)] == [False, False, True, False]


def test_prompts_vary_and_the_second_is_for_another_part():
    offers = [draw_offers(USUAL_GESTURES) for _ in range(300)]
    assert {first for first, _ in offers} == set(USUAL_GESTURES)
    assert all(GESTURES[first].part != GESTURES[second].part for first, second in offers)


def test_the_environment_cannot_put_a_recording_in(bare, tmp_path):
    """With the same variables, every other command takes this fake for a sensor."""
    assert bare.run("login", "install").status == 0
    (tmp_path / "scene").write_text(str(ROOT / "recordings/enroll/sim-a.mcap"))
    fake = {"PYTHONPATH": str(ROOT / "tests/app/fake_sensor"), "SCENE": str(tmp_path / "scene")}
    bare.layout.config.write_text('[sensor]\nserial = "000123"\ndepth_mode = "NFOV_2X2BINNED"\n')
    command = [sys.executable, "-m", "bodyprint", "login", "serve", "--root", bare.root]
    with subprocess.Popen(command, env=os.environ | fake, stderr=subprocess.PIPE, text=True) as service:
        try:
            assert next(line for line in service.stderr if "ensor" in line or "kinect" in line).startswith(
                "No "
            )
            assert "no sensor" in bare.run("login", "status").out
        finally:
            service.terminate()
        assert "Traceback" not in service.stderr.read()
    assert service.returncode == 0 and list(bare.layout.socket.parent.iterdir()) == []


def test_enrolling_needs_an_account_consent_and_a_live_person(office):
    assert "no account named" in office.run("login", "enroll", "no-such-user", "--consent", "x").err
    assert "--consent" in office.run("login", "enroll", OUTSIDER).err
    assert "--consent" in office.run("login", "enroll", OUTSIDER, "--consent", " ").err
    assert office.kinect.spoken == []
    office.stage("bo", "wrong gesture")
    before = office.layout.gallery.read_bytes()
    failed = office.run("login", "enroll", ADA, "--replace", "--consent", "again")
    assert failed.status == 2 and "Nothing was stored" in failed.err
    assert office.layout.gallery.read_bytes() == before

    office.stage("bo", seed=5)
    [added] = office.run("login", "enroll", ADA, "--force", "--json").lines
    assert added["outfits"] == 2 and added["lookalikes"] == [BO]
    _, ada = office.run("login", "status", "--json").lines[0]["accounts"]
    assert ada["consent"] == "form 0" and ada["consent_expires"] > str((now() + timedelta(360)).date())


def test_consent_warns_then_lapses_then_is_erased(enforced):
    expire(enforced, ADA, 3)
    assert "consent lapses on" in enforced.run("login", "status").out
    enforced.stage("ada")
    login = enforced.pam(ADA)
    assert login.passed and "consent lapses on" in login.said

    expire(enforced, ADA, -3000)  # as if the clock had jumped, which must erase nothing yet
    expire(enforced, BO, -31, noticed=now() - timedelta(31))
    enforced.stop()
    enforced.start()
    login = enforced.pam(ADA)
    assert not login.passed and "has lapsed" in login.said
    assert enforced.service.authenticator.gallery.names() == [ADA]
    assert enforced.service.authenticator.gallery.get(ADA).consent.lapse_noticed
    assert enforced.run("login", "renew", ADA, "--consent", "form 9").status == 0
    assert enforced.run("login", "status").status == 0


def test_a_newcomer_with_a_leavers_name_inherits_nothing(office):
    amend(office, ADA, uid=54321)
    office.stage("ada")
    assert "not enrolled" in office.run("login", "test", ADA).out
    assert "--replace" in office.run("login", "enroll", ADA, "--consent", "x").err


def test_nothing_readable_is_stored_and_removal_erases(office):
    gallery = office.service.authenticator.gallery
    [outfit], before = gallery.get(ADA).outfits, gallery.path.read_bytes()
    office.stage("stranger")
    assert office.run("login", "test", ADA).status == 1
    assert gallery.path.read_bytes() == before
    stored = b"".join(path.read_bytes() for path in office.layout.state.iterdir())
    assert not any(secret[-32:] in stored for secret in (outfit.template, *outfit.views[0], b"form 0"))

    assert office.run("login", "remove", ADA).status == 0
    assert sorted(path.name for path in office.layout.state.iterdir()) == ["audit.db", "gallery.db", "sensor"]
    left = gallery.path.read_bytes()
    assert ADA.encode() not in left and len(left) < 0.7 * len(before) and gallery.get(BO)
    assert office.run("login", "remove", ADA).status == 2


def test_a_new_body_model_refits_the_stored_views(office):
    [outfit] = office.service.authenticator.gallery.get(ADA).outfits
    amend(office, ADA, outfits=(replace(outfit, model_id="earlier", template=bytes(8)),))
    office.stop()
    office.start()
    office.stage("ada")
    assert office.run("login", "test", ADA).status == 0


def test_old_audit_entries_are_forgotten(tmp_path, monkeypatch):
    log = Audit(tmp_path / "audit.db")
    with monkeypatch.context() as patch:
        patch.setattr(audit, "time", SimpleNamespace(time=lambda: time.time() - 91 * 86400))
        log.record("old", "test", "root")
    log.record("new", "test", "root")
    log.forget_older_than(90)
    assert [entry.account for entry in log.entries(365)] == ["new"]


def test_a_full_disk_lets_nobody_in_says_why_and_keeps_the_audit_log(office, disk_full_at, caplog):
    log = office.service.authenticator.audit
    log.record(ADA, "reset", "root")
    before = log.entries(1)
    with disk_full_at(0):
        attempt, status = office.run("login", "test", ADA), office.run("login", "status")
    assert attempt.status == 3 and "disk" in attempt.err and "audit.db" in caplog.text
    assert status.status == 3 and "audit.db" in status.out and f"{ADA}: 1 outfit" in status.out
    assert log.entries(1) == before and office.run("login", "status").status == 0


def test_a_second_service_takes_neither_socket(office):
    sockets = office.layout.socket, office.layout.presence
    before = [each.stat().st_ino for each in sockets]
    with pytest.raises(ProcessError, match="already running"):
        Service(office.layout).run(Event())
    assert [each.stat().st_ino for each in sockets] == before and office.run("login", "status").status == 0


def test_the_doctor_asks_the_service(office):
    checks = {each["name"]: each for each in office.run("doctor", "--json").lines}
    assert checks["login"]["ok"] and checks["login service, pyk4a"]["ok"]
    office.stop()
    stopped = office.run("doctor")
    assert stopped.status == 3 and "not running" in stopped.out


def test_the_screen_locks_only_after_standing_verifying_sitting_and_leaving(office, tmp_path):
    locked = tmp_path / "locked"
    example = [sys.executable, ROOT / "examples/lock_on_walk_away.py", "--socket", office.layout.presence]
    with (
        subprocess.Popen(
            [*example, "--account", ADA, "--lock", f"touch {locked}"], stdout=subprocess.PIPE
        ) as locker,
        zmq.Context() as context,
        context.socket(zmq.SUB) as listener,
    ):
        try:
            listener.subscribe(b"")
            listener.rcvtimeo = 120_000
            listener.connect(f"ipc://{office.layout.presence}")
            locker.stdout.readline()
            office.stage("ada")
            assert office.run("login", "test", ADA).status == 0
            kinect = office.kinect
            soon_s = kinect.index / FRAME_RATE + 2  # the service reads on while this is planned
            leaves_s = kinect.scene.go_to_desk_and_leave(soon_s)
            heard = [json.loads(listener.recv_multipart()[1]) for _ in range(2)]
            heard.append(json.loads(listener.recv_multipart()[1]))
            assert kinect.index / FRAME_RATE > leaves_s, "sitting down is not leaving"
            assert [(each["event"], each["name"]) for each in heard] == [
                ("arrived", None),
                ("identified", ADA),
                ("left", ADA),
            ]
            wait_until(locked.exists)
            locked.unlink()
            office.stop()  # and it locks when nothing can tell any more
            wait_until(locked.exists)
        finally:
            locker.kill()


def test_another_sensor_is_taken_only_when_the_config_names_it(office):
    office.stop()
    office.kinect.serial = "000999"
    office.start()
    assert office.run("login", "status").status == 3
    office.stop()
    office.layout.config.write_text(
        office.layout.config.read_text().replace("[sensor]", '[sensor]\nserial = "000999"')
    )
    office.start()
    assert "kinect:000999" in office.run("login", "status").out

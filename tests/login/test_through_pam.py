"""Whole logins: pamtester, the installed PAM files, the helper, the service, and simulated people."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from bodyprint.login import audit, callers
from bodyprint.login.speech import Speaker
from tests.rigs.login_rig import ADA, BO, OUTSIDER, gesture_in, wait_until


@pytest.mark.parametrize("kind", ["walks in", "colleague passes"])
def test_the_owner_passes(enforced, kind):
    enforced.stage("ada", kind)
    login = enforced.pam(ADA)
    assert login.passed, login.said
    prompts = [text for text in enforced.kinect.spoken if gesture_in(text)]
    assert len(prompts) == 1 and prompts[0] in login.said


def test_a_colleague_who_cuts_through_the_zone_costs_only_a_second_try(enforced):
    enforced.stage("ada", "colleague crosses")
    login = enforced.pam(ADA)
    assert login.passed and "got in the way" in login.said, login.said


def test_somebody_who_cannot_make_the_gesture_is_offered_another(enforced):
    enforced.stage("ada", "cannot use arms")
    login = enforced.pam(ADA)
    assert login.passed and "Or instead" in login.said, login.said


def test_an_account_can_have_gestures_of_its_own(enforced):
    assert "at least 3" in enforced.run("login", "gestures", ADA, "bow,bow,lean-left").err
    assert enforced.run("login", "gestures", ADA, "bow, lean-left,lean-right").status == 0
    enforced.stage("ada", "cannot use arms")
    login = enforced.pam(ADA)
    assert login.passed and "Or instead" not in login.said, login.said


@pytest.mark.parametrize(
    ("who", "kind", "reasons"),
    [
        ("bo", "stands", ["does not match"]),
        ("stranger", "stands", ["does not match"]),
        ("ada", "nobody", ["nobody stood on the spot"]),
        ("ada", "two people", ["Stand there alone"]),
        ("ada", "cut-out", ["looks flat"]),
        ("ada", "mannequin", ["no gesture was seen", "lost sight", "no good view"]),
        ("ada", "wrong gesture", ["another gesture"]),
        ("ada", "accomplice beside", ["no gesture was seen"]),
        ("ada", "accomplice behind", ["did not come from the body", "no gesture was seen", "no good view"]),
        ("ada", "accomplice swaps in", ["does not match", "no good view"]),
    ],
)
def test_anybody_and_anything_else_fails_with_a_reason(enforced, who, kind, reasons):
    enforced.stage(who, kind)
    login = enforced.pam(ADA)
    assert not login.passed and any(reason in login.said for reason in reasons), login.said
    assert not re.search(r"BodyPrint.*\d", login.said), "no score, or anything like one"


def test_the_body_is_no_use_without_the_password(enforced):
    enforced.stage("ada")
    assert not enforced.pam(ADA, password="guess").passed
    assert enforced.kinect.spoken == []


def test_standing_there_before_the_request_counts_for_nothing(enforced):
    enforced.stage("ada", "nobody")
    enforced.kinect.scene, enforced.kinect.index = enforced.scene_of("ada"), 0
    wait_until(lambda: enforced.kinect.index > 45)
    assert "nobody stood" in enforced.pam(ADA).said


def test_remote_requests_and_other_services_never_pass(enforced, monkeypatch):
    enforced.stage("ada")
    login = enforced.pam(ADA, options=("-I", "rhost=192.0.2.1"))
    assert not login.passed and "at the workstation itself" in login.said

    shutil.copy(enforced.layout.pam / "login", enforced.layout.pam / "sshd")
    login = enforced.pam(ADA, "sshd")
    assert not login.passed and "may not ask" in login.said

    with monkeypatch.context() as patch:  # as for sudo inside ssh, which sets no remote host
        patch.setattr(callers, "is_local", lambda caller: False)
        login = enforced.pam(ADA)
    assert not login.passed and "at the workstation itself" in login.said
    assert enforced.kinect.spoken == []


def test_the_fifth_failure_starts_a_wait_that_survives_a_restart(enforced, monkeypatch):
    monkeypatch.setattr(audit, "FIRST_WAIT_S", 600)
    enforced.service.authenticator.audit.count_failures(ADA, 4)
    enforced.stage("ada", "nobody")
    assert "nobody stood" in enforced.pam(ADA).said
    enforced.stage("stranger")
    assert "does not match" in enforced.pam(ADA).said
    enforced.stop()
    enforced.start()
    enforced.stage("ada")
    login = enforced.pam(ADA)
    assert not login.passed and "too many failures: try again in" in login.said
    assert enforced.run("login", "reset", ADA).status == 0
    assert enforced.pam(ADA).passed


def test_a_stopped_service_shuts_out_only_the_group_and_there_is_a_way_back(enforced):
    enforced.stop()
    login = enforced.pam(ADA)
    assert not login.passed and "not running" in login.said
    for account in (OUTSIDER, BO, "root"):
        login = enforced.pam(account)
        assert login.passed and "BodyPrint" not in login.said
        assert not enforced.pam(account, password="guess").passed
    enforced.layout.config.write_text("not even [toml")
    assert enforced.run("login", "observe", "login").status == 0
    assert enforced.pam(ADA).passed and not enforced.pam(ADA, password="guess").passed

    assert not enforced.pam(ADA, "i3lock").passed
    (enforced.layout.pam / "bodyprint-i3lock").write_text("")  # from a rescue disk, with no Python
    assert enforced.pam(ADA, "i3lock").passed and not enforced.pam(ADA, "i3lock", "guess").passed


def test_an_unplugged_sensor_fails_at_once_and_comes_back(enforced, monkeypatch):
    kinect, sensor_session = enforced.kinect, enforced.service.authenticator.sensor_session
    enforced.stage("ada")
    monkeypatch.setattr(kinect.next_scene, "hear", lambda *_: setattr(kinect, "plugged_in", False))
    for _ in ("during an attempt", "before one"):
        kinect.spoken.clear()
        login = enforced.pam(ADA)
        assert not login.passed and "Check its cables" in login.said
    assert kinect.spoken == [] and enforced.run("login", "status").status == 3
    kinect.plugged_in = True
    wait_until(lambda: sensor_session.trouble is None)
    enforced.stage("ada")
    assert enforced.pam(ADA).passed


def swap_records(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE accounts SET sealed = (SELECT sealed FROM accounts WHERE name = ?)", (BO,))


def flip_bits(path):
    data = bytearray(path.read_bytes())
    for at in range(16_000, len(data), 4096):
        data[at] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [swap_records, flip_bits, lambda path: path.write_bytes(b"junk" * 999)])
def test_a_corrupt_gallery_fails_and_says_so(enforced, damage):
    damage(enforced.layout.gallery)
    enforced.stage("bo")
    login = enforced.pam(ADA)
    assert not login.passed and "damaged" in login.said
    assert enforced.run("login", "status").status == 3 and enforced.pam(OUTSIDER).passed


def test_nothing_passes_that_cannot_be_audited(enforced):
    enforced.layout.audit_log.write_bytes(b"junk" * 999)
    enforced.stage("ada")
    login = enforced.pam(ADA)
    assert not login.passed and "damaged" in login.said


def test_observing_leaves_it_to_the_password_and_reports_the_real_rate(office):
    for who in ("ada", "stranger"):
        office.stage(who)
        assert office.pam(ADA).passed
    office.stage("ada")
    assert not office.pam(ADA, password="guess").passed
    login = office.pam(OUTSIDER)
    assert login.passed and "BodyPrint" not in login.said
    assert office.run("login", "test", ADA).status == 0

    bo, ada = office.run("login", "report", "--json").lines
    assert (ada["attempts"], ada["pass_rate"], ada["failures"], ada["tests"]) == (2, 0.5, {"no-match": 1}, 1)
    assert bo["pass_rate"] is None
    log = office.run("login", "report", "--log", "--json").lines
    assert [(each["account"], each["outcome"]) for each in log] == [
        (ADA, outcome) for outcome in ("match", "no-match", "match")
    ]
    assert OUTSIDER.encode() not in office.layout.audit_log.read_bytes()


def test_unlocking_by_body_alone_is_an_informed_choice_for_lockers_only(office):
    assert "screen_lockers" in office.run("login", "unlock", ADA, "login", "--yes").err
    asked = office.run("login", "unlock", ADA, "i3lock")
    assert asked.status == 2 and "colleague let in" in asked.out and "simulated" in asked.out
    office.stage("ada")
    assert not office.pam(ADA, "i3lock", "").passed

    assert office.run("login", "unlock", ADA, "i3lock", "--yes").status == 0
    assert office.pam(ADA, "i3lock", "").passed
    office.stage("stranger")
    assert not office.pam(ADA, "i3lock", "").passed
    office.stage("bo")
    assert not office.pam(BO, "i3lock", "").passed
    shutil.copy(office.layout.pam / "i3lock", office.layout.pam / "login")
    assert "may not ask" in office.pam(ADA, "login", "").said

    office.stop()
    assert office.pam(ADA, "i3lock").passed and not office.pam(ADA, "i3lock", "").passed


def test_the_speech_program_gets_the_prompt_as_text(tmp_path):
    speaker, sound = Speaker(["tee", "--"]), tmp_path / "Raise; your $arm"
    speaker.say(str(sound))
    wait_until(sound.exists)
    speaker.close()
    Speaker([str(tmp_path / "missing")]).say("A missing program fails nothing.")

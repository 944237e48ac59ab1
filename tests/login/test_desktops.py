"""The PAM stacks of several distributions, and the ways of their desktops."""

import pytest

from bodyprint.login import audit
from bodyprint.login.speech import Speaker
from tests.rigs.login_rig import ADA, OUTSIDER

# Modules that do nothing to the outcome, such as pam_env and pam_cap, are played by pam_permit.
STACKS = {
    "Debian": "auth optional pam_permit.so\nauth requisite pam_permit.so\n@include {pam}/common-auth\n",
    "Ubuntu": "auth required pam_succeed_if.so user != root quiet_success\n@include {pam}/common-auth\n"
    "auth optional pam_permit.so\n",
    "Fedora": "-auth [success=done ignore=ignore default=ignore] {pam}/pam_selinux_permit.so\n"
    "auth substack {pam}/password-auth\nauth optional pam_permit.so\n",
}


@pytest.mark.parametrize("stack", STACKS)
def test_the_body_is_asked_for_only_after_a_right_password(office, stack):
    pam = office.layout.pam
    module = (pam / "common-auth").read_text().splitlines()[0].partition("] ")[2]
    (pam / "password-auth").write_text(f"auth sufficient {module}\nauth required pam_deny.so\n")
    (pam / "gdm-password").write_text(STACKS[stack].format(pam=pam))
    assert office.run("login", "install", "gdm-password").status == 0
    for mode in "observe", "enforce":
        done = office.run("login", *(("enforce", ADA, "--yes") if mode == "enforce" else ("observe",)))
        assert done.status == 0, done.err
        office.stage("ada")
        for _ in range(6):
            assert not office.pam(ADA, "gdm-password", "guess").passed
        assert office.kinect.spoken == [] and office.service.authenticator.audit.wait_s(ADA) == 0
        assert office.pam(OUTSIDER, "gdm-password").passed
        assert not office.pam(OUTSIDER, "gdm-password", "guess").passed
    assert office.pam(ADA, "gdm-password").passed and office.kinect.spoken
    office.stage("stranger")
    assert not office.pam(ADA, "gdm-password").passed


def test_ignoring_a_body_only_unlock_never_shuts_the_owner_out(enforced, monkeypatch):
    monkeypatch.setattr(audit, "FIRST_WAIT_S", 600)
    assert enforced.run("login", "observe", "i3lock").status == 0
    assert enforced.run("login", "unlock", ADA, "i3lock", "--yes").status == 0
    enforced.service.authenticator.audit.count_failures(audit.failure_counter(ADA, "unlock"), 5)
    assert enforced.pam(ADA, "i3lock").passed and enforced.kinect.spoken == [], "no second check"
    enforced.service.authenticator.audit.count_failures(audit.failure_counter(ADA, "unlock"), 5)
    enforced.stage("ada")
    assert enforced.pam(ADA).passed


def test_a_fingerprint_service_that_skips_the_check_is_a_problem(office):
    stack = f"@include {office.layout.pam}/common-auth\n"
    (office.layout.pam / "gdm-password").write_text(stack)
    office.run("login", "install", "gdm-password")
    office.run("login", "enforce", ADA, "--yes")
    (office.layout.pam / "gdm-fingerprint").write_text(stack)
    status = office.run("login", "status")
    assert status.status == 3 and "gdm-fingerprint opens what gdm-password does" in status.out


def test_a_speech_program_that_complains_and_exits_with_0_is_not_ok():
    assert "Host is down" in Speaker(["sh", "-c", "echo Host is down >&2"]).fault("Hello.")
    assert not Speaker(["true"]).fault("Hello.")


def test_changes_of_mode_are_audited(enforced):
    enforced.run("login", "observe")
    enforced.stop()
    log = enforced.run("login", "report", "--log").out
    assert f"password and body for group {ADA}" in log and log.count("observe only") >= 2

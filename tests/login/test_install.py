import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bodyprint.config import TEMPLATE
from bodyprint.defaults import LOGIN_STRANGER_RATES
from bodyprint.login.error_rates import load_error_rates
from bodyprint.login.layout import Layout
from bodyprint.login.setup import installation, pam_stack
from bodyprint.login.setup.changes import Run, Write, carry_out
from tests.rigs.login_rig import ADA, OUTSIDER


def files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_dry_run_shows_the_changes_and_makes_none(bare):
    before, shown = files(bare.root), bare.run("login", "install", "--dry-run")
    assert shown.status == 0 and files(bare.root) == before
    assert "+ auth include" in shown.out and "+ User=bodyprint" in shown.out
    assert f"would write {bare.layout.key}\nwould" in shown.out, "a key is never shown"


def test_installing_twice_and_uninstalling_lose_nothing(bare):
    bare.layout.config.unlink()
    pam = files(bare.layout.pam)
    assert "login: observe only" in bare.run("login", "install").out
    changed = {path.name for path, data in files(bare.layout.pam).items() if pam.get(path) != data}
    assert changed == {"login", "bodyprint-login", "bodyprint+gate", "bodyprint+password"}
    assert bare.layout.config.read_bytes() == TEMPLATE.read_bytes()
    assert bare.layout.key.stat().st_mode & 0o777 == 0o600
    installed = files(bare.root)
    assert bare.run("login", "install").status == 0 and files(bare.root) == installed

    assert bare.run("login", "uninstall").status == 0
    assert files(bare.layout.pam) == pam and bare.layout.key.exists() and not bare.layout.unit.exists()
    assert bare.run("login", "uninstall", "--purge").status == 0 and not bare.layout.key.exists()


def test_installing_again_keeps_what_is_enforced(enforced):
    assert f"login: password and body for group {ADA}" in enforced.run("login", "install").out


def test_uninstalling_spares_a_snippet_that_another_file_still_includes(enforced):
    shutil.copy(enforced.layout.pam / "login", enforced.layout.pam / "sshd")
    assert enforced.run("login", "uninstall").status == 0
    assert enforced.pam(ADA, "sshd").passed and enforced.pam(ADA).passed


@pytest.mark.parametrize("service", ["common-auth", "sshd", "../passwd", "lightdm"])
def test_only_allowed_services_that_exist_are_touched(bare, service):
    before, refused = files(bare.root), bare.run("login", "install", "login", service)
    assert refused.status == 2 and service in refused.err and files(bare.root) == before


def test_a_link_to_a_shared_stack_is_refused(bare):
    (bare.layout.pam / "lightdm").symlink_to("common-auth")
    assert "is a link" in bare.run("login", "install", "lightdm").err


def test_sudo_brings_its_login_shell_along(bare):
    for name in ("sudo", "sudo-i"):
        shutil.copy(bare.layout.pam / "login", bare.layout.pam / name)
    assert "sudo-i: observe only" in bare.run("login", "install", "sudo").out


@pytest.mark.parametrize(
    "line", ["auth sufficient pam_unix.so", "auth [success=9 default=ignore] pam_sss.so"]
)
def test_a_stack_that_could_skip_the_check_is_not_enforced(office, line):
    shared = office.layout.pam / "common-auth"
    shared.write_text(f"{line}\n{shared.read_text()}")
    refused = office.run("login", "enforce", ADA, "--yes")
    assert refused.status == 2 and "before the body check" in refused.err
    assert office.run("login", "status").status == 3


def test_enforcing_refuses_to_lock_anybody_out(office):
    before = files(office.layout.pam)

    def refusal(*arguments):
        done = office.run("login", "enforce", *arguments)
        assert done.status in (2, 3) and files(office.layout.pam) == before
        return done.err

    assert "--yes" in refusal(ADA)
    assert f"{OUTSIDER}: not enrolled" in refusal(OUTSIDER, "--yes")
    assert "no group named" in refusal("no-such-group", "--yes")
    assert "may hold only" in refusal("x\nauth sufficient pam_permit.so", "--yes")
    assert "would need the sensor too" in refusal(ADA, "--recovery", ADA, "--yes")
    assert "is in none of" in refusal(ADA, "--recovery", OUTSIDER, "--yes")
    office.layout.at("/etc/shadow").write_text("root:!:19000::::::\n")
    assert "root has no password" in refusal(ADA, "--yes")
    office.layout.at("/etc/shadow").unlink()
    office.stop()
    assert "not running" in refusal(ADA, "--yes")


def test_removing_a_member_warns_that_they_are_locked_out(enforced):
    assert f"locked out by group {ADA}" in enforced.run("login", "remove", ADA).err


LINES = [
    "#%PAM-1.0",
    "",
    "# caf\udce9",
    "auth required pam_unix.so \\\n  nullok",
    "session optional pam_motd.so\r",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(LINES), max_size=6), st.sampled_from([None, "staff"]))
def test_unhooking_gives_back_the_same_bytes(bare, lines, group):
    path, policy = bare.layout.pam / "login", pam_stack.Policy("login", group, group)
    original = "\n".join([*lines, "auth required pam_env.so\n"]).encode(errors="surrogateescape")
    path.write_bytes(original)
    carry_out(pam_stack.hook(bare.layout, [policy]), False, print)
    assert pam_stack.policies(bare.layout) == [policy] and pam_stack.flaws(bare.layout) == []
    carry_out(pam_stack.unhook(bare.layout, ["login"]), False, print)
    assert path.read_bytes() == original and pam_stack.policies(bare.layout) == []


def test_on_a_real_machine_pam_is_hooked_last_and_unhooked_first(bare, monkeypatch):
    """Only planned, never carried out."""
    assert bare.run("login", "install").status == 0
    monkeypatch.setattr(Layout, "is_system", True)
    changes = installation.install(bare.layout, [], None, None)
    last_command = max(index for index, each in enumerate(changes) if isinstance(each, Run))
    assert all(
        each.path.parent != bare.layout.pam for each in changes[:last_command] if isinstance(each, Write)
    )
    assert installation.uninstall(bare.layout, [], False)[0].path == bare.layout.pam / "login"


def test_a_program_that_others_can_change_is_not_given_to_pam(tmp_path, monkeypatch):
    (python := tmp_path / "python").touch()
    python.chmod(0o777)
    monkeypatch.setattr("sys.executable", str(python))
    assert "others than root can change" in installation.obstacles(":1")[0]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's own checker")
def test_systemd_accepts_the_unit_and_it_has_a_display(bare):
    assert bare.run("login", "install").status == 0
    assert "xvfb-run" in bare.layout.unit.read_text()
    assert bare.run("login", "install", "--display", ":1\nUser=root").status == 2
    assert bare.run("login", "install", "--display", ":1").status == 0
    assert "Environment=DISPLAY=:1\n" in bare.layout.unit.read_text()
    checked = subprocess.run(["systemd-analyze", "verify", bare.layout.unit], capture_output=True, text=True)
    assert bare.layout.unit.name not in checked.stdout + checked.stderr


def test_error_rates_were_measured_for_every_setting():
    counts = load_error_rates().counts
    assert tuple(counts) == LOGIN_STRANGER_RATES and all(each.trials for each in counts[0.001])

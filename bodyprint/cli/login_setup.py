"""Installing office login, choosing what it enforces, and running its service."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bodyprint.cli.login_options import SYSTEM, DryRun, Root, Yes, confirm, layout_at, pass_rate_text
from bodyprint.cli.output import tell
from bodyprint.errors import ServiceError
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.login.layout import Layout
    from bodyprint.login.setup.changes import Change

Services = Annotated[
    list[str] | None, Argument(metavar="[SERVICE]...", help="PAM services, as in /etc/pam.d.")
]
Group = Annotated[str, Argument(metavar="GROUP", help="The Linux group whose members it applies to.")]
_RECENT_DAYS = 30
_SHOW_NO_TEXT = ("i3lock", "swaylock")


def install(
    services: Services = None,
    display: Annotated[
        str | None, Option(metavar=":N", help="An X display for the depth engine, instead of a virtual one.")
    ] = None,
    xauthority: Annotated[Path | None, Option(metavar="FILE", help="That display's cookie.")] = None,
    root: Root = SYSTEM,
    dry_run: DryRun = False,
) -> None:
    """Install the service, and add an observe-only body check to PAM services.

    By default those are the console and the display manager. The password alone still decides.
    """
    layout = layout_at(root)
    from bodyprint.login.setup import installation

    changes = installation.install(layout, services or [], display, xauthority)
    obstacles = installation.obstacles(display) if layout.is_system else []
    if obstacles and not dry_run:
        raise InputError("; and ".join(obstacles))
    _carry_out(layout, changes, dry_run)
    for obstacle in obstacles:
        tell(f"warning: {obstacle}")
    if not dry_run:
        start = "bodyprint doctor" if layout.is_system else f"bodyprint login serve --root {layout.root}"
        tell(f"Next: `{start}`, then `bodyprint login enroll ACCOUNT`.")


def uninstall(
    services: Services = None,
    purge: Annotated[
        bool, Option("--purge", help="Also erase the gallery, its key and the audit log.")
    ] = False,
    root: Root = SYSTEM,
    dry_run: DryRun = False,
) -> None:
    """Take the body check out of these PAM services, or out of all of them along with the service."""
    layout = layout_at(root)
    from bodyprint.login.setup import installation

    _carry_out(layout, installation.uninstall(layout, services or [], purge), dry_run)
    if not (services or purge or dry_run) and layout.key.exists():
        tell(f"The gallery in {layout.state} and its key were kept. --purge erases them.")


def observe(services: Services = None, root: Root = SYSTEM, dry_run: DryRun = False) -> None:
    """Let the password alone decide again. This works with the service and the sensor dead."""
    layout = layout_at(root)
    from bodyprint.login.setup import pam_stack

    _carry_out(layout, pam_stack.relax(layout, _installed(layout, services or [])), dry_run)


def enforce(
    group: Group,
    services: Services = None,
    recovery: Annotated[
        str, Option(metavar="ACCOUNT", help="An administrator who keeps a password-only login.")
    ] = "root",
    yes: Yes = False,
    root: Root = SYSTEM,
    dry_run: DryRun = False,
) -> None:
    """Require password and body from a group's members. Nobody else is affected."""
    layout = layout_at(root)
    from dataclasses import replace

    from bodyprint.login import client, protocol
    from bodyprint.login.setup import pam_stack, readiness

    chosen, members = _installed(layout, services or []), readiness.members_of(group)
    policies = [each for each in pam_stack.policies(layout) if each.service in chosen]
    changes = pam_stack.hook(layout, [replace(each, enforced_for=group) for each in policies])
    readiness.require_recovery_account(layout, recovery, members)
    status = client.call(layout, protocol.Status(), protocol.ServiceStatus)
    if status.problems:
        raise ServiceError(f"the group would be locked out: {'; '.join(status.problems)}")
    if unable := readiness.unable(members, status):
        raise InputError(
            f"these would be locked out, so enrol them or take them out of {group}: {'; '.join(unable)}"
        )
    _require_prompts(layout, chosen)
    _show_rates(layout, members)
    tell(f"With a dead sensor, log in as {recovery} and run `bodyprint login observe`.")
    if not (yes or dry_run):
        confirm(f"Require password and body from {group}?", "add --yes to go ahead")
    _carry_out(layout, changes, dry_run)


def unlock(
    group: Group,
    locker: Annotated[str, Argument(metavar="SERVICE", help="A screen locker's PAM service.")],
    off: Annotated[bool, Option("--off", help="Require the password again.")] = False,
    yes: Yes = False,
    root: Root = SYSTEM,
    dry_run: DryRun = False,
) -> None:
    """Let a group unlock the screen by body alone, after seeing the measured error rates."""
    layout = layout_at(root)
    from dataclasses import replace

    from bodyprint.login.setup import pam_stack, readiness

    _installed(layout, [locker])
    [policy] = [each for each in pam_stack.policies(layout) if each.service == locker]
    changes = pam_stack.hook(
        layout, [replace(policy, unlocks_for=None if off else pam_stack.checked_group(group))]
    )
    if not off:
        if locker not in layout.load_config().login.screen_lockers:
            raise InputError(
                f"{locker} is not among `screen_lockers` in {layout.config}, so it needs a password"
            )
        _require_prompts(layout, [locker])
        _show_rates(layout, readiness.members_of(group))
        tell("Anybody who passes the body check will get the unlocked desktop, with no password.")
        if not (yes or dry_run):
            confirm(f"Unlock {locker} by body alone for {group}?", "add --yes to accept these rates")
    _carry_out(layout, changes, dry_run)


def serve(
    key: Annotated[Path | None, Option(metavar="FILE", help="The gallery's key; systemd passes it.")] = None,
    root: Root = SYSTEM,
) -> None:
    """Run the login service. It reads its own sensor, and takes no other source."""
    layout = layout_at(root)
    if not sys.flags.isolated:  # or PYTHONPATH could put a recording in the place of the sensor's driver
        arguments = ["login", "serve", "--root", str(layout.root), *(["--key", str(key)] if key else [])]
        os.execv(sys.executable, [sys.executable, "-I", "-m", "bodyprint", *arguments])
    import logging
    from contextlib import suppress
    from threading import Event

    from bodyprint.login.service import Service

    logging.basicConfig(format="%(message)s")
    logging.getLogger("bodyprint").setLevel(logging.INFO)
    with suppress(KeyboardInterrupt):
        Service(layout, key).run(Event())


def _installed(layout: Layout, services: list[str]) -> list[str]:
    from bodyprint.login.setup import installation, pam_stack

    if not (present := [policy.service for policy in pam_stack.policies(layout)]):
        raise InputError("no PAM service has the body check: run `bodyprint login install`")
    return installation.installed(present, services)


def _require_prompts(layout: Layout, services: list[str]) -> None:
    from bodyprint.login import client, protocol
    from capture.sensors.checks import Check

    if not (silent := [each for each in services if each in _SHOW_NO_TEXT]):
        return
    if not layout.load_config().login.speech:
        return tell(
            f"warning: {silent[0]} shows no prompts, and `speech` is off. Nobody will know their gesture."
        )
    for check in client.call(layout, protocol.Checks(), list[Check]):
        if check.name == "speech" and not check.ok:
            raise InputError(
                f"{silent[0]} shows no prompts, and they cannot be spoken ({check.detail}). {check.fix}"
            )


def _show_rates(layout: Layout, members: list[str]) -> None:
    from bodyprint.login import client, protocol
    from bodyprint.login.error_rates import load_error_rates

    rates = client.call(layout, protocol.Report(_RECENT_DAYS), list[protocol.PassRate])
    print(*load_error_rates().lines(layout.load_config().login.stranger_rate), sep="\n")
    print(f"On this machine, in the last {_RECENT_DAYS} days:")
    print(
        *[f"  {pass_rate_text(each)}" for each in rates if each.account in members] or ["  nobody"], sep="\n"
    )


def _carry_out(layout: Layout, changes: list[Change], dry_run: bool) -> None:
    from bodyprint.login.setup import pam_stack, readiness
    from bodyprint.login.setup.changes import carry_out
    from bodyprint.login.setup.own_audit import record_modes

    if layout.is_system and not dry_run and os.geteuid() != 0:
        raise InputError("changing this machine's login needs root: use sudo, or try --dry-run")
    before = set(map(str, pam_stack.policies(layout)))
    carry_out(changes, dry_run, print)
    if not dry_run:
        for policy in pam_stack.policies(layout):
            print(policy)
        try:
            record_modes(layout, before, set(map(str, pam_stack.policies(layout))))
            problems = readiness.problems(layout, None)
        except (InputError, ServiceError) as error:  # a broken config or log must not spoil the way out
            problems = [str(error)]
        for problem in problems:
            tell(f"warning: {problem}")

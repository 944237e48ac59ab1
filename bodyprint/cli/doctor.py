"""Set-up checks, each with its fix."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bodyprint.cli.login import diagnose
from bodyprint.cli.login_options import SYSTEM, Root, layout_at
from bodyprint.cli.options import AsJson, GalleryPath, OneSource, reads_sources
from bodyprint.cli.output import emit
from bodyprint.defaults import LIVE_SOURCE, gallery_path
from bodyprint.errors import UNAVAILABLE, encodable
from capture.errors import InputError, SensorError

if TYPE_CHECKING:
    from bodyprint.login.layout import Layout
    from capture.sensors.checks import Check
    from capture.sources import SourceOptions

_SETTLING_FRAMES = 10  # a sensor's first frames come before its IMU's first samples
_FILE_FRAMES, _TRIED_FRAMES = 60, 6


@reads_sources
def doctor(
    source: OneSource = LIVE_SOURCE,
    *,
    options: SourceOptions,
    gallery: GalleryPath = None,
    root: Root = SYSTEM,
    as_json: AsJson = False,
) -> None:
    """Check the sensor's set-up, where it stands, and the gallery.

    Given a recording, it checks where that recording's sensor stood. Where office login is installed, its
    service checks the sensor, as its own user and with its own display.
    """
    from bodyprint.processes.addresses import shared_socket
    from capture.sensors.checks import run_checks
    from capture.sources import is_live

    if source == LIVE_SOURCE and sys.platform == "linux" and layout_at(root).unit.exists():
        checks = [*_check_login(layout_at(root)), _check_gallery(gallery_path(gallery))]
    else:
        # A running capture shows that the sensor works, and is no reason to call it busy.
        checks = run_checks(source.partition(":")[0]) if is_live(source) and not shared_socket(source) else []
        checks += [_check_gallery(gallery_path(gallery)), _check_placement(source, options)]
    for check in checks:
        text = f"{'ok' if check.ok else 'FAIL':5}{check.name}: {check.detail}"
        record = {
            "name": check.name,
            "ok": check.ok,
            "detail": encodable(check.detail),
            "fix": encodable(check.fix),
        }
        emit(as_json, record, f"{text}\n     {check.fix}" if check.fix else text)
    if not all(check.ok for check in checks):
        raise typer.Exit(UNAVAILABLE)


def _check_login(layout: Layout) -> list[Check]:
    from dataclasses import replace

    from bodyprint.login import client, protocol
    from capture.sensors.checks import Check

    service, problems = diagnose(layout)
    checks = [Check("login", False, problem, "See docs/office.md.") for problem in problems]
    if service is None:
        return checks
    warnings = [f"; {each.account}: {each.warning}" for each in service.accounts if each.warning]
    checks = checks or [Check("login", True, f"watching {service.sensor}{''.join(warnings)}")]
    try:
        theirs = client.call(layout, protocol.Checks(), list[Check])
    except InputError as error:
        return [*checks, Check("login service", False, "its sensor and display are unchecked", str(error))]
    return checks + [replace(check, name=f"login service, {check.name}") for check in theirs]


def _check_gallery(path: Path) -> Check:
    from capture.sensors.checks import Check
    from matching.gallery.store import Gallery

    try:
        people = Gallery(path).people()
    except InputError as error:
        return Check(
            "gallery", False, str(error), "Restore it from a backup, or choose another with --gallery."
        )
    if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077:
        return Check("gallery", False, f"other users can open {path}", f"Run: chmod 600 '{path}'")
    if stale := [person.name for person in people if not person.enrolments]:
        return Check("gallery", False, f"no usable view of {', '.join(stale)}", "Enrol them again.")
    return Check("gallery", True, f"{len(people) or 'nobody'} enrolled in {path}")


def _check_placement(source: str, options: SourceOptions) -> Check:
    from itertools import islice

    from bodyprint.core.warm_up import announce_compilation
    from bodyprint.processes.attach import open_or_attach
    from capture.sensors.checks import Check
    from capture.sensors.placement import placement

    try:
        with open_or_attach(source, options) as frames:
            seen = list(islice(frames, _SETTLING_FRAMES if frames.live else _FILE_FRAMES))
    except SensorError as error:
        return Check("placement", False, "unchecked, because the sensor gave no frame", str(error))
    announce_compilation()
    return placement(seen[:: -max(1, len(seen) // _TRIED_FRAMES)][::-1])

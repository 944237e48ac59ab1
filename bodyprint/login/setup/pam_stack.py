"""Each service's PAM snippets, which are also the only record of what is enforced for whom."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bodyprint.login import helper
from bodyprint.login.layout import Layout
from bodyprint.login.setup.changes import Change, Delete, Write
from capture.errors import InputError

_PREFIX, _UNLOCK_SUFFIX = "bodyprint-", "+unlock"
_HEADER = (
    "# Written by `bodyprint login`. In an emergency, empty this file: the password alone then decides.\n"
)
_NEEDS_NO_PASSWORD = (
    "pam_rootok.so",
    "pam_succeed_if.so",
    "pam_selinux_permit.so",
)  # the administrator's own exemptions
_GATE, _PROBE = "bodyprint+gate", "bodyprint+password"
# Services of their own that open the same door.
BESIDE = {"sudo": "sudo-i", "gdm-password": "gdm-fingerprint", "kde": "kde-fingerprint"}
_AUTH_LINE = re.compile(r"-?auth\s+(\[[^\]]*\]|\S+)\s+(\S+)", re.IGNORECASE)
_DEEPEST_INCLUDE = 16


@dataclass(frozen=True)
class Policy:
    """The groups whose members need password and body, and may unlock by body alone. Neither is a trial."""

    service: str
    enforced_for: str | None = None
    unlocks_for: str | None = None

    def __str__(self) -> str:
        mode = f"password and body for group {self.enforced_for}" if self.enforced_for else "observe only"
        return f"{self.service}: {mode}" + (
            f"; body alone for group {self.unlocks_for}" * bool(self.unlocks_for)
        )


def policies(layout: Layout) -> list[Policy]:
    found = []
    for path in sorted(layout.pam.glob(f"{_PREFIX}*")):
        if not path.name.endswith(_UNLOCK_SUFFIX):
            service = path.name.removeprefix(_PREFIX)
            found.append(Policy(service, _group_in(path), _group_in(_snippet(layout, service, unlock=True))))
    return found


def hook(layout: Layout, wanted: list[Policy]) -> list[Change]:
    """Snippets come before the lines that include them, because PAM fails on a missing file."""
    changes = _gate(layout)
    services = {policy.service for policy in [*policies(layout), *wanted]}
    for policy in wanted:
        service, path = policy.service, _service_file(layout, policy.service)
        if policy.enforced_for and (flaw := _flaw(layout, service)):
            raise InputError(flaw)
        if inherited := sorted(services & {name for name, _, _ in _auth_lines(layout, service)} - {service}):
            raise InputError(
                f"{service} includes {inherited[0]}, so the body would be checked twice. In {path}, replace "
                f"that include with the password stack itself, such as `@include common-auth`."
            )
        text = _without_hooks(_read(path), service)
        if not any(_auth_lines(layout, service)):
            raise InputError(f"{path} has no `auth` line, so it checks no password")
        first_line = re.match(r"(#%PAM.*\n)?", text)
        assert first_line is not None
        head, body = text[: first_line.end()], text[first_line.end() :]
        if body.rstrip().endswith("\\"):
            raise InputError(f"{path} ends in the middle of a line")
        after, before = _snippet(layout, service), _snippet(layout, service, unlock=True)
        changes.append(Write(after, _encoded(_after_password(layout, policy))))
        if policy.unlocks_for:
            changes.append(Write(before, _encoded(_before_password(layout, policy.unlocks_for))))
            head += _include(before)
        hooked = head + body + "\n" * (not body.endswith("\n")) + _include(after)
        changes.append(Write(path, _encoded(hooked), path.stat().st_mode & 0o777))
        if not policy.unlocks_for:
            changes.append(Delete(before))
    return changes


def relax(layout: Layout, services: list[str]) -> list[Change]:
    """Back to observing, by changing the snippets alone: this is the way out, so nothing may refuse it."""
    changes = _gate(layout)
    for service in services:
        changes.append(Write(_snippet(layout, service), _encoded(_after_password(layout, Policy(service)))))
        if (before := _snippet(layout, service, unlock=True)).exists():
            changes.append(Write(before, _encoded(_HEADER)))
    return changes


def unhook(layout: Layout, services: list[str]) -> list[Change]:
    changes: list[Change] = []
    for service in services:
        if (path := layout.pam / service).is_file():
            text = _without_hooks(_read(path), service)
            changes.append(Write(path, _encoded(text), path.stat().st_mode & 0o777))
        for snippet in (_snippet(layout, service), _snippet(layout, service, unlock=True)):
            if set(heirs(layout, snippet.name)) - {service}:  # a copy of the service's file still needs it
                changes.append(Write(snippet, _encoded(_HEADER)))
            else:
                changes.append(Delete(snippet))
    if {policy.service for policy in policies(layout)} <= set(services):
        changes += [Delete(layout.pam / _GATE), Delete(layout.pam / _PROBE)]
    return changes


def flaws(layout: Layout) -> list[str]:
    """Ways in which PAM files that were changed since would skip the check."""
    found = []
    for policy in policies(layout):
        path, snippet = layout.pam / policy.service, _snippet(layout, policy.service)
        if not (path.is_file() and _includes(_read(path), snippet.name)):
            found.append(
                f"{path} no longer includes {snippet}: run `bodyprint login install {policy.service}`"
            )
        elif flaw := _flaw(layout, policy.service):
            found.append(flaw)
        other = BESIDE.get(policy.service, "")
        if policy.enforced_for and (layout.pam / other).is_file() and not _group_in(_snippet(layout, other)):
            found.append(
                f"{other} opens what {policy.service} does, with no body check: install and enforce it too"
            )
    return found


def heirs(layout: Layout, service: str) -> list[str]:
    """The other services that include this one's file, and so get its body check."""
    files = sorted(filter(Path.is_file, layout.pam.iterdir()))
    return [each.name for each in files if _includes(_read(each), service)]


def checked_group(group: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}", group):
        raise InputError(f"the group's name {group!r} may hold only letters, digits and _ . @ -")
    return group


def plain_path(path: Path | str) -> str:
    if not re.fullmatch(r"/[A-Za-z0-9_./+@-]*", str(path)):
        raise InputError(
            f"the path {str(path)!r} goes into PAM and systemd files, so it cannot hold spaces or symbols"
        )
    return str(path)


def _gate(layout: Layout) -> list[Change]:
    """Tells the service of a wrong password, after which PAM may go on.

    `done` leaves a substack only if nothing has failed so far. `reset` then undoes pam_permit's vote.
    """
    header = "# Written by `bodyprint login`, for the bodyprint-* files.\n"
    probe = "auth [success=done default=ignore] pam_permit.so\n"
    probe += f"auth [default=ignore] {_helper(layout, 'wrong-password')}\n"
    gate = f"auth substack {plain_path(layout.pam / _PROBE)}\nauth [default=reset] pam_permit.so\n"
    return [
        Write(layout.pam / name, _encoded(header + text)) for name, text in ((_PROBE, probe), (_GATE, gate))
    ]


def _after_password(layout: Layout, policy: Policy) -> str:
    gate = f"auth substack {plain_path(layout.pam / _GATE)}\n"
    if policy.enforced_for is None:
        # Whoever may unlock by body has just been offered that, and chose the password.
        helper = _helper(layout, "right-password" if policy.unlocks_for else "observe")
        return f"{_HEADER}{gate}auth [default=ignore] {helper}\n"
    # PAM decides who is exempt, so that they do not depend on the service. An error exempts nobody.
    # pam_deny makes a refusal an ordinary one: pam_exec's own is a system error.
    return (
        f"{_HEADER}auth [success=4 default=ignore] pam_succeed_if.so quiet uid eq 0\n"
        f"auth [success=3 default=ignore] pam_succeed_if.so quiet user notingroup {policy.enforced_for}\n"
        f"{gate}auth [success=1 default=ignore] {_helper(layout, 'enforce')}\n"
        "auth requisite pam_deny.so\n"
    )


def _before_password(layout: Layout, group: str) -> str:
    # pam_exec ignores pam_setcred, so it takes pam_permit to end the stack well.
    return (
        f"{_HEADER}auth [success=ignore default=3] pam_succeed_if.so quiet uid ne 0\n"
        f"auth [success=ignore default=2] pam_succeed_if.so quiet user ingroup {group}\n"
        f"auth [success=ignore default=1] {_helper(layout, 'unlock')}\n"
        "auth sufficient pam_permit.so\n"
    )


def _helper(layout: Layout, purpose: str) -> str:
    command = f"{plain_path(sys.executable)} -I -S {plain_path(helper.__file__)} --purpose {purpose}"
    if not layout.is_system:
        command += f" --socket {plain_path(layout.socket)} --service-user {layout.service_user()}"
    return f"pam_exec.so seteuid quiet stdout {command}"


def _flaw(layout: Layout, service: str) -> str | None:
    lines = list(_auth_lines(layout, service))
    for index, (name, control, module) in enumerate(lines):
        jumps = [int(count) for count in re.findall(r"=\s*(\d+)", control)]
        ends_early = control.lower() == "sufficient" or re.search(r"=\s*done", control, re.IGNORECASE)
        jumps_past_the_end = index + max(jumps, default=0) >= len(lines)
        if jumps_past_the_end or (ends_early and Path(module).name not in _NEEDS_NO_PASSWORD):
            return (
                f"`{control} {module}` in {layout.pam / name} can let {service} in before the body check. "
                "Put the password stack in a file of its own, and bring it in with `auth substack FILE`."
            )
    return None


def _auth_lines(layout: Layout, name: str, depth: int = 0) -> Iterator[tuple[str, str, str]]:
    """Each line's file, control and module, with includes followed. A substack cannot end its parent."""
    path = layout.pam / name
    if depth > _DEEPEST_INCLUDE:
        raise InputError(f"{path} includes itself")
    for line in _read(path).replace("\\\n", " ").splitlines():
        line = re.sub(r"^@include\b", "auth include", line.partition("#")[0].strip())
        if (found := _AUTH_LINE.match(line)) and not Path(found[2]).name.startswith(_PREFIX):
            if found[1].lower() == "include":
                yield from _auth_lines(layout, found[2], depth + 1)
            else:
                yield path.name, found[1], found[2]


def _service_file(layout: Layout, service: str) -> Path:
    path = layout.pam / service
    if path.is_symlink():
        raise InputError(f"{path} is a link, so other services may share it. Replace it with a copy.")
    if not path.is_file():
        raise InputError(f"there is no {path}. If it is in /usr/lib/pam.d, copy it from there.")
    return path


def _snippet(layout: Layout, service: str, unlock: bool = False) -> Path:
    return layout.pam / f"{_PREFIX}{service}{_UNLOCK_SUFFIX * unlock}"


def _include(snippet: Path) -> str:
    return f"auth include {plain_path(snippet)}\n"


def _includes(text: str, name: str) -> bool:
    line = rf"^\s*(@include|-?auth\s+(include|substack))\s+(\S*/)?{re.escape(name)}\s*(#.*)?$"
    return bool(re.search(line, text, re.MULTILINE))


def _without_hooks(text: str, service: str) -> str:
    hooks = [f"{_PREFIX}{service}{suffix}" for suffix in ("", _UNLOCK_SUFFIX)]
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if not any(_includes(line, name) for name in hooks))


def _group_in(snippet: Path) -> str | None:
    found = re.search(r"^auth .*ingroup (\S+)$", _read(snippet) if snippet.exists() else "", re.MULTILINE)
    return found[1] if found else None


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

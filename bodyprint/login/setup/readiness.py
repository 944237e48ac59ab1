"""Whether enforcing would lock anybody out, and what is wrong with an installation."""

import grp
import os
import pwd

from bodyprint.login.layout import Layout
from bodyprint.login.protocol import ServiceStatus
from bodyprint.login.setup import pam_stack
from capture.errors import InputError

_ADMIN_GROUPS = ("sudo", "wheel", "admin")


def members_of(group: str) -> list[str]:
    """root is left out, because it is never checked."""
    try:
        entry = grp.getgrnam(pam_stack.checked_group(group))
    except KeyError:
        raise InputError(f"there is no group named {group!r}: make it with `groupadd {group}`") from None
    primary = [user.pw_name for user in pwd.getpwall() if user.pw_gid == entry.gr_gid]
    return sorted({*entry.gr_mem, *primary} - {"root"})


def require_recovery_account(layout: Layout, account: str, members: list[str]) -> None:
    """Somebody must be able to switch enforcement off with a password alone."""
    advice = "Give root a password, or name an administrator outside the group with --recovery."
    try:
        user = pwd.getpwnam(account)
    except KeyError, ValueError:
        raise InputError(f"there is no account named {account!r}. {advice}") from None
    groups = os.getgrouplist(account, user.pw_gid)
    if account in members:
        raise InputError(f"the recovery account {account} would need the sensor too. {advice}")
    if user.pw_uid and not any(
        each.gr_name in _ADMIN_GROUPS and each.gr_gid in groups for each in grp.getgrall()
    ):
        raise InputError(f"the recovery account {account} is in none of {', '.join(_ADMIN_GROUPS)}. {advice}")
    if _password_is_locked(layout, account):
        raise InputError(f"nobody could get in past a dead sensor: {account} has no password. {advice}")


def unable(members: list[str], status: ServiceStatus) -> list[str]:
    """The members who could not pass, each with the reason."""
    problems = {each.account: each.problem for each in status.accounts}
    reasons = {member: problems.get(member, "not enrolled") for member in members}
    return [f"{member}: {reason}" for member, reason in reasons.items() if reason]


def problems(layout: Layout, status: ServiceStatus | None) -> list[str]:
    """Of the PAM files, and of the groups that they name. Members are checked only given a `status`."""
    found, allowlist = pam_stack.flaws(layout), layout.load_config().login.allowlist
    for policy in pam_stack.policies(layout):
        if policy.service not in allowlist:
            found.append(f"{policy.service} has the body check, but {layout.config} does not allow it")
        found += [
            f"{heir} includes {policy.service}, so it refuses that group until {layout.config} allows it"
            for heir in pam_stack.heirs(layout, policy.service)
            if policy.enforced_for and heir not in allowlist
        ]
    for group in sorted({each.enforced_for for each in pam_stack.policies(layout) if each.enforced_for}):
        try:
            members = members_of(group)
        except InputError as error:
            found.append(f"nothing is enforced, because {error}")
        else:
            found += [
                f"locked out by group {group}: {each}" for each in (unable(members, status) if status else [])
            ]
    return found


def _password_is_locked(layout: Layout, account: str) -> bool:
    """An account from a directory service is not in the file, and is taken on trust."""
    shadow = layout.at("/etc/shadow")
    try:
        lines = shadow.read_text(errors="replace").splitlines()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not layout.is_system:
            return False
        raise InputError(f"cannot read {shadow}: {error.strerror}") from error
    return any(line.startswith((f"{account}:!", f"{account}:*", f"{account}::")) for line in lines)

"""The audit log for commands that must work while the service is down."""

import os
import syslog
from collections.abc import Iterator
from contextlib import contextmanager

from bodyprint.login.audit import Audit
from bodyprint.login.callers import Caller
from bodyprint.login.layout import Layout
from capture.errors import InputError


@contextmanager
def audit_log(layout: Layout) -> Iterator[Audit]:
    """As the service's user, so that root neither follows its links nor leaves files that it cannot open."""
    own, theirs = os.geteuid(), layout.service_uid()
    if own not in (0, theirs):
        raise InputError("only an administrator may do that: use sudo")
    os.seteuid(theirs)
    try:
        yield Audit(layout.audit_log)
    finally:
        os.seteuid(own)


def record_modes(layout: Layout, before: set[str], after: set[str]) -> None:
    """Each is a policy's text."""
    by, now = Caller(os.getpid(), os.geteuid()).name, dict(each.split(": ", 1) for each in after)
    changed = {
        service: now.get(service, "no body check")
        for service, _, _ in (e.partition(": ") for e in before ^ after)
    }
    for service, mode in sorted(changed.items()):
        if layout.is_system:
            syslog.syslog(syslog.LOG_AUTHPRIV | syslog.LOG_NOTICE, f"bodyprint: {service}: {mode} (by {by})")
        if layout.state.is_dir():
            with audit_log(layout) as audit:
                audit.record("", "mode", by, mode, service)

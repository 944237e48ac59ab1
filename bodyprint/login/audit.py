"""What happened, and each account's run of failures. Nothing here describes a body."""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from bodyprint.login.protocol import DailyCount, Entry, PassRate
from matching.gallery.database import Schema, reading, writing

FREE_FAILURES, FIRST_WAIT_S, LONGEST_WAIT_S = 5, 30, 3600
_DAY_S = 86400
_THROUGH_PAM = ("observe", "enforce", "unlock")
_TABLES = (
    """CREATE TABLE entries (time REAL NOT NULL, account TEXT NOT NULL, action TEXT NOT NULL,
           service TEXT NOT NULL, outcome TEXT NOT NULL, caller TEXT NOT NULL)""",
    "CREATE INDEX entries_by_time ON entries (time)",
    "CREATE TABLE failures (account TEXT PRIMARY KEY, count INTEGER NOT NULL, last REAL NOT NULL)",
)
_SCHEMA = Schema("audit log", b"BdyA", (_TABLES,))

_log = logging.getLogger("bodyprint")


def wait_after(failures: int) -> int:
    doublings = min(failures - FREE_FAILURES, 32)
    return 0 if doublings < 0 else min(FIRST_WAIT_S << doublings, LONGEST_WAIT_S)


def failure_counter(account: str, purpose: str) -> str:
    """A trial or a body-only unlock has its own, so that ignoring one cannot shut the owner out."""
    return f"{account}:{purpose}" if purpose in ("observe", "unlock") else account


def pass_rates(accounts: Iterable[str], counts: Iterable[DailyCount]) -> list[PassRate]:
    """Every attempt counts that enforcement would have judged, whatever the cause of its failure."""
    logins, tests, rates = (
        defaultdict[str, Counter[str]](Counter),
        defaultdict[str, Counter[str]](Counter),
        [],
    )
    for each in counts:
        if each.outcome not in ("not-yours", "exempt"):
            (tests if each.action == "test" else logins)[each.account][each.outcome] += each.count
    for account in accounts:
        outcomes, tried = logins[account], tests[account]
        attempts, passed = outcomes.total(), outcomes.pop("match", 0)
        rate, failures = passed / attempts if attempts else None, dict(outcomes.most_common())
        rates.append(PassRate(account, attempts, passed, rate, failures, tried.total(), tried["match"]))
    return rates


class Audit:
    def __init__(self, path: Path) -> None:
        self._path = path

    def record(
        self, account: str, action: str, caller: str, outcome: str = "done", service: str = ""
    ) -> None:
        with writing(self._path, _SCHEMA) as database:
            row = (time.time(), account, action, service, outcome, caller)
            database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", row)
        _log.info("%s: %s: %s (by %s)", account, f"{action} {service}".strip(), outcome, caller)

    def require_writable(self) -> None:
        """Makes a write that changes nothing."""
        with writing(self._path, _SCHEMA) as database:
            database.execute(f"PRAGMA user_version = {len(_SCHEMA.versions)}")

    def entries(self, days: int) -> list[Entry]:
        query = "SELECT * FROM entries WHERE time > ? ORDER BY rowid"
        with reading(self._path, _SCHEMA) as database:
            return [
                Entry(datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"), *rest)
                for at, *rest in database.execute(query, (time.time() - days * _DAY_S,))
            ]

    def daily_counts(self, days: int = 3650) -> list[DailyCount]:
        """Of attempts."""
        query = f"""SELECT CAST(time / {_DAY_S} AS INTEGER), account, action, outcome, count(*) FROM entries
                    WHERE time > ? AND action IN {(*_THROUGH_PAM, "test")} GROUP BY 1, 2, 3, 4"""
        with reading(self._path, _SCHEMA) as database:
            return [DailyCount(*row) for row in database.execute(query, (time.time() - days * _DAY_S,))]

    def forget_older_than(self, days: int) -> None:
        with writing(self._path, _SCHEMA) as database:
            database.execute("DELETE FROM entries WHERE time < ?", (time.time() - days * _DAY_S,))

    def wait_s(self, account: str) -> int:
        with reading(self._path, _SCHEMA) as database:
            row = database.execute(
                "SELECT count, last FROM failures WHERE account = ?", (account,)
            ).fetchone()
        failures, last = row or (0, 0.0)
        if last > time.time():  # the clock was set back, which must not lengthen the wait
            self.count_failures(account, 0)
        return max(0, math.ceil(wait_after(failures) - max(0.0, time.time() - last)))

    def count_failures(self, account: str, more: int) -> None:
        """Starts the wait again from now, unless a failure is being taken back."""
        with writing(self._path, _SCHEMA) as database:
            database.execute(
                """INSERT INTO failures VALUES (:account, max(:more, 0), :last) ON CONFLICT (account)
                   DO UPDATE SET count = max(count + :more, 0), last = :last""",
                {"account": account, "more": more, "last": time.time() if more >= 0 else 0.0},
            )

    def clear_failures(self, account: str, purposes: Iterable[str] = _THROUGH_PAM) -> None:
        with writing(self._path, _SCHEMA) as database:
            for purpose in purposes:
                database.execute(
                    "DELETE FROM failures WHERE account = ?", (failure_counter(account, purpose),)
                )

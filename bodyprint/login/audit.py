"""What happened, and each account's run of failures. Nothing here describes a body."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from bodyprint.login.protocol import Entry, PassRate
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


def wait_after(failures: int) -> int:
    doublings = min(failures - FREE_FAILURES, 32)
    return 0 if doublings < 0 else min(FIRST_WAIT_S << doublings, LONGEST_WAIT_S)


class Audit:
    def __init__(self, path: Path) -> None:
        self._path = path

    def record(
        self, account: str, action: str, caller: str, outcome: str = "done", service: str = ""
    ) -> None:
        with writing(self._path, _SCHEMA) as database:
            row = (time.time(), account, action, service, outcome, caller)
            database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", row)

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

    def pass_rates(self, accounts: Iterable[str], days: int) -> list[PassRate]:
        """Every attempt counts that enforcement would have judged, whatever the cause of its failure."""
        entries, rates = [each for each in self.entries(days) if each.outcome != "not-yours"], []
        for account in accounts:
            own = [each for each in entries if each.account == account]
            outcomes = Counter(each.outcome for each in own if each.action in _THROUGH_PAM)
            tests = [each.outcome == "match" for each in own if each.action == "test"]
            attempts, passed = outcomes.total(), outcomes.pop("match", 0)
            rate = passed / attempts if attempts else None
            failures = dict(outcomes.most_common())
            rates.append(PassRate(account, attempts, passed, rate, failures, len(tests), sum(tests)))
        return rates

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

    def clear_failures(self, account: str) -> None:
        with writing(self._path, _SCHEMA) as database:
            database.execute("DELETE FROM failures WHERE account = ?", (account,))

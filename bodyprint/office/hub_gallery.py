"""The people whom a hub may name: those of the office whose consent covers presence."""

import socket
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bodyprint.login.gallery import LoginGallery, now
from bodyprint.login.protocol import HostReport
from bodyprint.office.keys import Ticket
from bodyprint.office.member import Member
from bodyprint.version import __version__
from capture.arrays import F32
from matching.gallery.store import Gallery

_RECHECK_S = 30  # consent lapses with no change to the directory


class HubGallery(Gallery):
    """As far as a matcher reads one. It is empty while the copy is too old."""

    def __init__(self, folder: Path, ticket: Ticket, offline_days: float, sensors: Callable[[], str]) -> None:
        folder /= ticket.verifying_key.hex()[:16]
        super().__init__(folder / "people.db")
        self._people, self._offline_days = LoginGallery(self.path, ticket.key), offline_days
        self.member = Member(
            folder / "office.db",
            ticket,
            self._people,
            lambda: HostReport(f"{socket.gethostname()} (hub)", __version__, now(), sensors(), ["hub"]),
            wants=lambda account: account.consent.presence,
        )

    def revision(self) -> int:
        return hash((self.member.changes, self._is_stale(), time.time() // _RECHECK_S))

    def templates(self) -> tuple[list[str], F32]:
        return ([], np.empty((0, 0), np.float32)) if self._is_stale() else self._people.templates()

    def personal_models(self, name: str) -> list[F32 | None]:
        return self._people.personal_models(name)

    def metric(self) -> None:
        return None

    def _is_stale(self) -> bool:
        return self.member.replica.is_stale(self._offline_days)

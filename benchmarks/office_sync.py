"""A new host's first sync with a large office: `python -m benchmarks.office_sync [--people 5000]`.

Everybody has one whole-person enrolment, of a bundled person. Meanwhile another thread does what a login does
with the gallery: it reads the account, and verifies a body.
"""

import argparse
import tempfile
import time
from datetime import timedelta
from itertools import batched
from pathlib import Path
from threading import Thread

from bodyprint import Recogniser, bundled
from bodyprint.login.gallery import Account, Consent, LoginGallery, now
from bodyprint.login.protocol import HostReport
from bodyprint.office.database import connected
from bodyprint.office.entries import Entry, signed
from bodyprint.office.keys import new_office
from bodyprint.office.member import Member
from bodyprint.processes.runtime import use_one_thread
from matching import verdict
from matching.gallery.records import Record
from matching.metric.scoring import load_metric
from tests.rigs.postgres import postgres


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=5000)
    count = parser.parse_args().people
    use_one_thread()
    with postgres() as server, tempfile.TemporaryDirectory() as name:
        folder, (ticket, signing_key) = (
            Path(name),
            new_office(server.new_database(), server.authority.read_text()),
        )
        enrolment = Recogniser(folder / "unused.db").prepare_merged(bundled.whole_enrolments()["sim-a"])
        consent = Consent("form", "root", now(), now() + timedelta(1))
        account = Account(-1, consent, (), (Record.of(enrolment, now().isoformat()),))
        with connected(ticket) as database:
            database.create(ticket)
            for numbers in batched(range(count), 100, strict=False):
                rows = [signed(Entry(f"person {at}", 1, account, ""), ticket, signing_key) for at in numbers]
                database.swap([(row, None) for row in rows])
        gallery, probe = (
            LoginGallery(folder / "gallery.db", ticket.key),
            load_metric().space.typical_estimate(enrolment.template),
        )
        gallery.change({"ada": lambda _: account})

        def login_s() -> float:
            began = time.monotonic()
            assert gallery.get("ada") and verdict.verify(gallery.index(), "ada", probe, 0.001).name
            return time.monotonic() - began

        member = Member(folder / "office.db", ticket, gallery, lambda: HostReport("desk", "", now(), "", []))
        began, waits = time.monotonic(), []
        (syncing := Thread(target=member.sync)).start()
        while syncing.is_alive():
            waits.append(login_s())
            syncing.join(2)
        print(
            f"{len(gallery.names()) - 1} people of {len(rows[0].sealed) // 1000} kB "
            f"in {time.monotonic() - began:.0f} s"
        )
        print(
            f"a login's gallery work: at most {max(waits):.2f} s meanwhile, and {login_s():.2f} s afterwards"
        )


if __name__ == "__main__":
    main()

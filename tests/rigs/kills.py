"""Kills writers at random moments.

A process enrols, removes and trains in an ordinary gallery, or enrols, replaces and removes in a login
gallery with its audit log, and acknowledges each change. After SIGKILL the store must be sound, and hold
exactly the acknowledged changes, with or without the one in progress. The next process uses the same files.
"""

import multiprocessing
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from datetime import timedelta
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from bodyprint.login.audit import Audit
from bodyprint.login.check.gestures import USUAL_GESTURES
from bodyprint.login.gallery import Account, Consent, LoginGallery, now
from fitting.body.model import COEFFICIENTS, load_model
from matching.evidence import TEMPLATE_SIZE
from matching.gallery.records import Enrolment, Record, View
from matching.gallery.store import Gallery
from matching.metric.adaptation import NothingToLearn, adapt
from matching.metric.scoring import load_metric

type Contents = dict[str, list[int]]  # each person's enrolments, by the number that seeds them
type Step = tuple[str, str, int]
_PEOPLE, _VIEWS, _CLOUD_BYTES = 6, 4, 30_000


def enrolment(seed: int) -> Enrolment:
    """Made up, since fitting writes nothing; its size is a real one's."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(_VIEWS, COEFFICIENTS)).astype(np.float32)
    views = tuple(View(seed.to_bytes(8) + rng.bytes(_CLOUD_BYTES), each) for each in vectors)
    return Enrolment(rng.uniform(0.1, 1, TEMPLATE_SIZE).astype(np.float32), views, load_model().id)


def seed_of(record: Record) -> int:
    """-1 unless every byte is as it was made."""
    seed = int.from_bytes(record.views[0][0][:8]) if record.views else 0
    return seed if record == Record.of(enrolment(seed), record.enrolled_at) else -1


class Ordinary:
    third_action = "train"

    def __init__(self, folder: Path) -> None:
        self.files, self._gallery = [folder / "gallery.db"], Gallery(folder / "gallery.db")

    def do(self, action: str, name: str, seed: int) -> None:
        if action == "enrol":
            self._gallery.add(name, [enrolment(seed)])
        elif action == "remove":
            self._gallery.remove(name)
        else:
            with suppress(NothingToLearn):
                self._gallery.train(lambda training_set: adapt(load_metric(), training_set, online=True))

    def contents(self) -> Contents:
        metric = self._gallery.metric()
        if (
            metric is not None
            and not np.isfinite(load_metric().with_projection(metric).space.projection).all()
        ):
            return {}
        return {name: [*map(seed_of, records)] for name, records in self._gallery.records().items()}


class Login:
    third_action = "replace"

    def __init__(self, folder: Path) -> None:
        self.files = [folder / "login.db", folder / "audit.db"]
        self._gallery, self._audit = LoginGallery(self.files[0], bytes(32)), Audit(self.files[1])

    def do(self, action: str, name: str, seed: int) -> None:
        def add(old: Account | None) -> Account:
            outfits = (*(old.outfits if old else ()), Record.of(enrolment(seed), ""))
            return Account(0, Consent("form", "root", now(), now() + timedelta(1)), USUAL_GESTURES, outfits)

        if action == "remove":
            self._gallery.remove(name)
        else:
            self._gallery.change({name: add}, afresh=action == "replace")
        self._audit.record(name, action, "root")

    def contents(self) -> Contents:
        accounts = {name: self._gallery.get(name) for name in self._gallery.names()}
        return {name: [*map(seed_of, each.outfits)] for name, each in accounts.items() if each}


def after(contents: Contents, step: Step) -> Contents:
    action, name, seed = step
    if action == "remove":
        return {other: seeds for other, seeds in contents.items() if other != name}
    if action == "train":
        return contents
    return contents | {name: [*(contents.get(name, []) if action == "enrol" else []), seed]}


def write(store: Ordinary | Login, contents: Contents, seed: int, pipe: Connection) -> None:
    rng = np.random.default_rng(seed)
    for number in count(seed << 20):
        name = f"person {rng.integers(_PEOPLE)}"
        action = (
            str(rng.choice(["enrol", "enrol", "remove", store.third_action])) if name in contents else "enrol"
        )
        pipe.send(step := (action, name, number))
        store.do(*step)
        pipe.send(None)
        contents = after(contents, step)


def is_sound(file: Path) -> bool:
    with closing(sqlite3.connect(file)) as database:
        return bool(database.execute("PRAGMA integrity_check").fetchall() == [("ok",)])


def kill_repeatedly(folder: Path, kills: int, seed: int = 0) -> Counter[str]:
    """Counts the kills by what they cut short, the `acknowledged` changes, and the `faults`."""
    rng, tally, forking = np.random.default_rng(seed), Counter(faults=0), multiprocessing.get_context("fork")
    stores: list[Ordinary | Login] = [Ordinary(folder), Login(folder)]
    expected: list[Contents] = [{}, {}]
    for kill in range(kills):
        store, contents, pending = stores[kill % 2], expected[kill % 2], None
        incoming, outgoing = forking.Pipe(duplex=False)
        writer = forking.Process(target=write, args=(store, contents, seed * kills + kill + 1, outgoing))
        writer.start()
        outgoing.close()
        incoming.poll(None)
        time.sleep(rng.uniform(0, 0.25))
        writer.kill()
        writer.join()
        with incoming, suppress(EOFError):
            while True:
                if (message := incoming.recv()) is None and pending:
                    contents = after(contents, pending)
                    tally["acknowledged"] += 1
                pending = message
        tally[f"killed during {pending[0] if pending else 'a pause'}"] += 1
        tally["journals left to roll back"] += any(folder.glob("*-journal"))
        found = expected[kill % 2] = store.contents()
        allowed = [contents, after(contents, pending)] if pending else [contents]
        sound = all(is_sound(file) for file in store.files if file.exists())
        tally["faults"] += writer.exitcode != -signal.SIGKILL or found not in allowed or not sound
    return tally

"""Keeping up with clothes."""

from dataclasses import replace as changed

import numpy as np
import pytest
from msgspec.structs import replace

from bodyprint.login import learning
from bodyprint.login.gallery import Account, Consent, Learned, now
from fitting.fitter import Fitter
from matching.enrolment import make_enrolment
from matching.evidence import Evidence
from matching.gallery.records import Record
from tests.rigs.login_rig import ADA
from training.simulator.stage import Cut
from training.simulator.visits import Visit


@pytest.fixture(autouse=True)
def every_outfit_is_new(monkeypatch):
    monkeypatch.setattr(learning, "_KNOWN_SHARE", 1e-60)


@pytest.fixture(scope="module")
def seen(day_of):
    def evidence(person, number):
        rng, fitter = np.random.default_rng([person, number]), Fitter()
        return Evidence(
            map(fitter.track, Visit.standing(day_of(person), rng).clouds(range(0, 60, 8), Cut(), rng))
        )

    return {(person, number): evidence(person, number) for person in range(2) for number in range(2)}


def record(evidence):
    return Record.of(changed(make_enrolment(evidence), views=()), now().isoformat())


@pytest.fixture
def account(seen):
    return Account(1, Consent("form", "root", now(), now(), learning=True), (), (record(seen[0, 0]),))


def test_the_least_used_outfit_makes_room(account, seen):
    learned = [Learned(record(seen[0, 0]), now(), uses) for uses in (3, 0, *[2] * (learning.MAX_LEARNED - 2))]
    after = learning.with_todays_outfit(replace(account, learned=tuple(learned)), seen[0, 1], 0.001)
    assert after.learned[:-1] == (learned[0], *learned[2:]) and after.outfits == account.outfits


def test_a_learned_outfit_vouches_for_no_other(account, seen):
    drifted = replace(account, learned=(Learned(record(seen[1, 0]), now()),))
    assert learning.with_todays_outfit(drifted, seen[1, 1], 0.001).learned == drifted.learned


def test_only_an_enforced_login_with_consent_teaches(office):
    def learned_after(who, service="login", password="correct horse"):
        office.stage(who)
        office.pam(ADA, service, password)
        return len(office.service.authenticator.gallery.get(ADA).learned)

    office.run("login", "renew", ADA, "--consent", "form", "--learn")
    assert learned_after("ada") == 0, "observing"
    office.run("login", "enforce", ADA, "login", "--yes")
    office.run("login", "unlock", ADA, "i3lock", "--yes")
    assert [learned_after("ada", "i3lock", ""), learned_after("stranger"), learned_after("ada")] == [0, 0, 1]
    office.run("login", "renew", ADA, "--consent", "form", "--no-learn")
    assert learned_after("ada") == 0

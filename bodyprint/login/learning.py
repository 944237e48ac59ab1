"""Keeping up with clothes: an outfit that passed clearly is kept, if a supervised one vouches for it."""

from dataclasses import replace as changed

import numpy as np
from msgspec.structs import replace

from bodyprint.login.gallery import Account, Learned, is_usable, now
from matching.enrolment import pooled_enrolment
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import Enrolment, Record
from matching.metric.scoring import load_metric

MAX_LEARNED = 8
_CLEAR_SHARE, _KNOWN_SHARE = 0.5, 1e-4  # of the stranger rate
_ANCHOR_RATE = 0.003  # against the supervised outfits alone, so that no chain of near matches drifts away
_DAYS_A_USE = 7  # what each use adds to an outfit's stay


def with_todays_outfit(account: Account, evidence: Evidence, stranger_rate: float) -> Account:
    """For a body that has just passed, after a right password. A known outfit is only noted as used."""
    metric, probe, learned = (
        load_metric(),
        evidence.probe(),
        [e for e in account.learned if is_usable(e.outfit)],
    )

    def score(enrolments: list[Enrolment]) -> float:
        templates, models = np.array([e.template for e in enrolments]), [e.personal_model for e in enrolments]
        return GalleryIndex([""] * len(enrolments), templates, metric, lambda _: models).score(probe, "")

    everything = account.enrolments()
    if not account.consent.learning or score(everything) < metric.naming_threshold(
        stranger_rate * _CLEAR_SHARE, probe
    ):
        return account
    scores = [score([each]) for each in everything]
    if max(scores) >= metric.naming_threshold(stranger_rate * _KNOWN_SHARE, probe):
        if (at := int(np.argmax(scores)) - (len(everything) - len(learned))) >= 0:
            learned[at] = replace(learned[at], last_used=now(), uses=learned[at].uses + 1)
    elif score(account.enrolments(with_learned=False)) >= metric.naming_threshold(_ANCHOR_RATE, probe):
        if len(learned) >= MAX_LEARNED:
            learned.remove(
                min(learned, key=lambda e: e.last_used.timestamp() / 86400 + _DAYS_A_USE * min(e.uses, 4))
            )
        learned.append(
            Learned(Record.of(changed(pooled_enrolment(evidence), views=()), now().isoformat()), now())
        )
    return replace(account, learned=tuple(learned))

"""A simulated month of an office that agreed to learning: `python -m benchmarks.office_month`.

Each of 25 people owns five outfits from the held-out garments, and wears one at random on each working day.
Every day's stance is also tried against the account of the colleague whom it is most like.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from bodyprint.defaults import STRANGER_RATE
from bodyprint.login.gallery import Account, Consent, now
from bodyprint.login.learning import with_todays_outfit
from bodyprint.processes.runtime import use_one_thread
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from matching import verdict
from matching.enrolment import pooled_enrolment
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import Record
from matching.metric.scoring import load_metric
from training.garment_files import collection
from training.metric_fits import without_pixels
from training.population import population
from training.simulator.outfits import Person, dress_from
from training.simulator.sensors import AZURE_BINNED
from training.simulator.stage import Cut
from training.simulator.visits import Day, Visit

SEED = 62
_PEOPLE, _OUTFITS, _DAYS, _WEEK = 25, 5, 20, 5
_FRAMES = range(0, 30, 5)


def stances(index: int) -> list[list[BodyFit]]:
    """One in each outfit, for enrolment, and then one for each day."""
    bodies, rng = population("benchmark"), np.random.default_rng([SEED, index])
    room = np.random.default_rng(SEED)
    office = Day.draw(Person.draw(bodies[0], False, room), AZURE_BINNED, room)
    person = Person.draw(bodies[index], index % 2 == 1, rng)
    wardrobe, found = [dress_from(collection(held_out=True), person, rng) for _ in range(_OUTFITS)], []
    for worn in (*range(_OUTFITS), *rng.integers(_OUTFITS, size=_DAYS)):
        visit, fitter = Visit.standing(replace(office, outfit=wardrobe[worn]).later(rng), rng), Fitter()
        found.append(
            [without_pixels(fit) for fit in map(fitter.track, visit.clouds(_FRAMES, Cut(), rng)) if fit]
        )
    return found


def month(people: dict[str, list[Evidence]], enrolled: int) -> Counter[str]:
    consent, accounts, counts = Consent("form", "root", now(), now(), learning=True), {}, Counter[str]()
    for name, own in people.items():
        outfits = tuple(
            Record.of(pooled_enrolment(each), "") for each in own[:enrolled] if each.usable_frames
        )
        accounts[name] = Account(0, consent, (), outfits)
    for day in range(_DAYS):
        known = {name: account.enrolments() for name, account in accounts.items()}
        index = GalleryIndex(
            [name for name, own in known.items() for _ in own],
            np.array([each.template for own in known.values() for each in own]),
            load_metric(),
            {name: [each.personal_model for each in own] for name, own in known.items()}.__getitem__,
        )
        for name, own in people.items():
            today, passed = own[_OUTFITS + day], False
            if today.usable_frames and name in index:
                probe = today.probe()
                [alike] = index.search(probe, 1, without=name)
                counts["colleagues let in"] += bool(
                    verdict.verify(index, alike.name, probe, STRANGER_RATE).name
                )
                counts["colleagues' tries"] += 1
                passed = bool(verdict.verify(index, name, probe, STRANGER_RATE).name)
            if passed:
                accounts[name] = with_todays_outfit(accounts[name], today, STRANGER_RATE)
            counts["attempts after the first week"] += day >= _WEEK
            counts["refused"] += day >= _WEEK and not passed
    counts["outfits learned"] = sum(len(each.learned) for each in accounts.values())
    return counts


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    use_one_thread()
    collection(held_out=True)  # once, and not in every worker
    found = Parallel(n_jobs=-1)(map(delayed(stances), range(_PEOPLE)))
    people = {str(at): list(map(Evidence, own)) for at, own in enumerate(found)}
    for enrolled in (1, _OUTFITS):
        print(f"{enrolled} of {_OUTFITS} outfits enrolled: {dict(month(people, enrolled))}")


if __name__ == "__main__":
    main()

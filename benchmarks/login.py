"""Whole login attempts by simulated people unseen in training: `python -m benchmarks.login [--save]`.

Offices of 25 share one sensor, a binned Azure Kinect read at 10 frames a second. Each person enrols three
outfits, then walks in twice: in the first outfit, and in a new one. An attempt runs the same way whichever
account it names, so each is also judged as a stranger's against every other account in the office.
`--save` stores the counts that administrators are shown.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from random import Random

import msgspec
import numpy as np
from joblib import Parallel, delayed

from bodyprint.config import Config
from bodyprint.core.pipeline import Pipeline
from bodyprint.defaults import LOGIN_STRANGER_RATES, STRANGER_RATE
from bodyprint.login import error_rates
from bodyprint.login.check.attempt import ENROLMENT_STANCE_S, STANCE_S, START_AGAIN, attempt
from bodyprint.login.check.gestures import USUAL_GESTURES, draw_offers
from bodyprint.login.check.occupancy import Occupancy
from bodyprint.login.error_rates import Count, ErrorRates
from bodyprint.login.reasons import Refused
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.body.rig import Body
from matching import verdict
from matching.evidence import Estimate
from matching.gallery.index import GalleryIndex
from matching.metric.scoring import load_metric
from tests.rigs.login_rig import gesture_in
from training.simulator.login_scenes import SPOOFS, LoginScene
from training.simulator.outfits import Outfit, Person, dress
from training.simulator.room import FRAME_RATE
from training.simulator.sensors import AZURE_BINNED
from training.simulator.visits import Day

SEED = 61
_OFFICE, _OUTFITS, _ENROLMENT_TRIES, _FRAME_STEP = 25, 3, 3, 3
_OTHER_SCENES = ("colleague passes", "colleague crosses", "cannot use arms", "two people", *SPOOFS)
Result = Estimate | str  # the evidence, or why there is none


@dataclass(frozen=True)
class Record:
    outfits: list[Estimate]
    attempts: dict[str, Result]


def play(kind: str, day: Day, other: Outfit, rng: np.random.Generator, stance_s: float = STANCE_S) -> Result:
    config, scene, time_s = Config(), LoginScene(kind, day, other, rng), 0.0

    def say(prompt: str) -> None:
        if (gesture := gesture_in(prompt)) or prompt.startswith(START_AGAIN):
            scene.hear(gesture, time_s)

    offers = draw_offers(USUAL_GESTURES, Random(int(rng.integers(2**31))))
    pipeline, zone = Pipeline(), config.zone.as_zone()
    steps = attempt(offers, config.login.step_back_s, say, stance_s)
    next(steps)
    try:
        for index in count(0, _FRAME_STEP):
            time_s = index / FRAME_RATE
            steps.send(Occupancy.of(pipeline.step(scene.frame(index), thorough=True), zone))
    except StopIteration as end:
        estimate: Estimate = end.value.probe()
    except Refused as refusal:
        return refusal.outcome.code
    return estimate


def _office(number: int) -> Day:
    """A sensor and where it stands. The outfit is a placeholder."""
    rng = np.random.default_rng([SEED, number, 1])
    return Day.draw(Person.draw(load_model().body(np.zeros(SHAPE_SIZE)), False, rng), AZURE_BINNED, rng)


def record(index: int, body: Body, colleague: Body, everything: bool) -> Record:
    rng = np.random.default_rng([SEED, index])
    person, other = (Person.draw(each, index % 2 == 1, rng) for each in (body, colleague))
    office = _office(index // _OFFICE)
    *enrolled, new = (replace(office, outfit=dress(person, rng, held_out=True)) for _ in range(_OUTFITS + 1))
    worn, outfits, known = dress(other, rng, held_out=True), [], []
    for day in enrolled:
        tries = (play("stands", day, worn, rng, ENROLMENT_STANCE_S) for _ in range(_ENROLMENT_TRIES))
        if estimate := next((each for each in tries if isinstance(each, Estimate)), None):
            outfits.append(estimate)
            known.append(day)
    if not known:
        return Record([], {})
    attempts = {"same": play("walks in", known[0], worn, rng), "new": play("walks in", new, worn, rng)}
    attempts |= {kind: play(kind, known[0], worn, rng) for kind in _OTHER_SCENES if everything}
    return Record(outfits, attempts)


def ending(result: Result, outfits: list[Estimate], rate: float) -> str:
    if isinstance(result, str):
        return result
    templates, models = np.array([each.template for each in outfits]), [each.model for each in outfits]
    stored = [each.to_array() if each else None for each in models]
    alone = GalleryIndex(["account"] * len(outfits), templates, load_metric(), lambda _: stored)
    return "match" if verdict.verify(alone, "account", result, rate).name else "no-match"


def counts(offices: list[list[Record]], rate: float) -> list[Count]:
    found, people = [], [person for office in offices for person in office]
    for outfits, enrolled in ((1, "one outfit enrolled"), (_OUTFITS, "three outfits enrolled")):
        for worn, clothes in (("same", "an enrolled outfit"), ("new", "new clothes")):
            own = [ending(each.attempts[worn], each.outfits[:outfits], rate) != "match" for each in people]
            found.append(Count(f"owner refused in {clothes}, {enrolled}", sum(own), len(own)))
        others = [
            ending(stranger.attempts[worn], owner.outfits[:outfits], rate) == "match"
            for office in offices
            for owner in office
            for stranger in office
            for worn in ("same", "new")
            if stranger is not owner
        ]
        found.append(Count(f"colleague let in, {enrolled}", sum(others), len(others)))
    spoofs = [
        ending(each.attempts[kind], each.outfits[:1], rate) == "match"
        for each in people
        for kind in SPOOFS
        if kind in each.attempts
    ]
    return [*found, Count("spoof with a perfect copy of the body let in", sum(spoofs), len(spoofs))]


def main() -> None:
    from training.population import population

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=25, choices=range(2, 399), metavar="N")
    parser.add_argument(
        "--spoof-every", type=int, default=5, metavar="N", help="who also gets every other scene"
    )
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--save", action="store_true")
    arguments = parser.parse_args()
    bodies, assets = population("benchmark"), error_rates.installed_assets()
    records = Parallel(arguments.jobs)(
        delayed(record)(index, bodies[index], bodies[index + 2], index % arguments.spoof_every == 0)
        for index in range(arguments.people)
    )
    offices = [
        [each for each in records[at : at + _OFFICE] if each.outfits]
        for at in range(0, len(records), _OFFICE)
    ]
    people = [person for office in offices for person in office]
    print(f"{sum(len(each.outfits) for each in people)} of {_OUTFITS * len(records)} outfits were enrolled")
    for kind in ("same", "new", *_OTHER_SCENES):
        endings = Counter(
            ending(each.attempts[kind], each.outfits[:1], STRANGER_RATE)
            for each in people
            if kind in each.attempts
        )
        print(f"{kind}: {dict(endings.most_common())}")
    rates = ErrorRates(
        assets,
        len(people),
        {rate: counts(offices, rate) for rate in LOGIN_STRANGER_RATES},
    )
    for rate in LOGIN_STRANGER_RATES:
        print(*rates.lines(rate), sep="\n")
    if arguments.save:
        error_rates.PATH.write_bytes(msgspec.json.format(msgspec.json.encode(rates)) + b"\n")


if __name__ == "__main__":
    main()

"""400 simulated people, unseen in training, on two days: `python -m benchmarks.simulated [--variation 2]`.

Each visit is filmed in a furnished room through a binned Azure Kinect, and goes through the segmenter and
the tracker. The second day has other clothes (some of kinds unseen in training), shoes, hair and sensor
placement. The first run builds the population, which needs the training environment.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from joblib import Memory, Parallel, delayed

from bodyprint.defaults import STRANGER_RATE
from capture.segmenter import Segmenter
from capture.zone import main_body
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from fitting.kinematics import F64
from fitting.model import load_model
from fitting.rig import Body
from matching import retrieval, verdict
from matching.evidence import Estimate, Evidence, Pool
from matching.roster import Roster
from matching.scoring import load_metric
from matching.watch import Watch
from training.metric_fits import without_pixels
from training.paths import ROOT
from training.population import population
from training.simulator.outfits import Person
from training.simulator.sensors import AZURE_BINNED
from training.simulator.visits import Day, Visit

SEED = 60
_FRAMES = range(0, 60, 6)
_BATCH = 20


@dataclass(frozen=True)
class Visits:
    enrolment: list[BodyFit]
    same_day: list[BodyFit]
    other_day: list[BodyFit]


def film(first: int, variation: float, model_id: str, bodies: list[Body]) -> list[Visits]:
    fitter, found = Fitter(), []
    for index, body in enumerate(bodies, first):
        rng = np.random.default_rng([SEED, index])
        person = Person.draw(body, index % 2 == 1, rng)
        one, two = (Day.draw(person, AZURE_BINNED, rng, variation, held_out=True) for _ in range(2))
        visits = Visit.standing(one, rng), Visit.standing(one, rng, 0.3), Visit.standing(two, rng, 0.3)
        found.append(Visits(*(_fits(visit, fitter, rng) for visit in visits)))
    return found


def _fits(visit: Visit, fitter: Fitter, rng: np.random.Generator) -> list[BodyFit]:
    segmenter = Segmenter()
    fitter.forget(0)
    clouds = filter(None, (main_body(segmenter.step(frame)) for frame in visit.frames(_FRAMES, rng)))
    return [without_pixels(fit) for cloud in clouds if (fit := fitter.track(replace(cloud, track=0)))]


def all_visits(variation: float, count: int) -> list[Visits]:
    bodies = population("benchmark")[:count]
    cached = Memory(ROOT / "build" / "simulated", verbose=0).cache(film, ignore=["bodies"])
    jobs = (
        delayed(cached)(at, variation, load_model().id, bodies[at : at + _BATCH])
        for at in range(0, count, _BATCH)
    )
    return [visits for batch in Parallel(n_jobs=-1)(jobs) for visits in batch]


def estimate_of(fits: list[BodyFit]) -> Estimate | None:
    evidence = Evidence()
    for fit in fits:
        evidence.add(fit)
    return evidence.estimate() if fits else None


def named_while_running(roster: Roster, fits: list[BodyFit]) -> str | None:
    """As `run` would: with a look whenever one is due, of somebody who lingers for six times the visit."""
    watch, evidence = Watch(), Evidence()
    for fit in fits * 6:
        evidence.add(fit)
        if (decision := watch.step(roster, evidence, STRANGER_RATE)) and decision.name:
            return decision.name
    return None


def report(day: str, templates: F64, visits: list[list[BodyFit]]) -> None:
    metric, count, estimates = load_metric(), len(templates), [estimate_of(fits) for fits in visits]
    scores = np.array(
        [metric.scores(each, templates) if each else np.full(count, -np.inf) for each in estimates]
    )
    own, rng = np.eye(count, dtype=bool), np.random.default_rng(SEED)
    curve = retrieval.error_trade_off(scores.ravel(), own.ravel())
    groups = [rng.permutation(count)[:20] for _ in range(1000)]
    rank_1 = np.mean([retrieval.ranked_hits(scores[np.ix_(g, g)], own[:20, :20])[:, 0] for g in groups])
    print(
        f"{day}: rank-1 in galleries of 20 {rank_1:.3f}, EER {retrieval.equal_error_rate(*curve):.3f}, "
        f"false rejections at 0.1% false matches {retrieval.rejections_at(*curve, 0.001):.3f}"
    )
    for size, galleries in ((1, 100), (20, 20), (150, 10)):
        if size >= count:
            continue
        missed, wrong, strangers, lingerers = [], [], [], []
        for _ in range(galleries):
            enrolled, others = np.split(rng.permutation(count), [size])
            roster = Roster([str(index) for index in enrolled], templates[enrolled], metric)
            said = {
                i: verdict.identify(roster, estimates[i], STRANGER_RATE, 1).name
                for i in (*enrolled, *others[:150])
            }
            missed += [said[index] != str(index) for index in enrolled]
            wrong += [said[index] not in (None, str(index)) for index in enrolled]
            strangers += [said[index] is not None for index in others[:150]]
            lingerers += [
                named_while_running(roster, visits[i]) is not None for i in others[: 1500 // galleries]
            ]
        print(
            f"  {size} enrolled: missed {np.mean(missed):.3f}, misnamed {sum(wrong)} of {len(wrong)}, "
            f"strangers named {sum(strangers)} of {len(strangers)}, "
            f"lingering {sum(lingerers)} of {len(lingerers)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--variation", type=float, default=1.0, help="widens clothes, hair and sensor placement"
    )
    parser.add_argument("--people", type=int, default=400, choices=range(40, 401, _BATCH), metavar="N")
    arguments = parser.parse_args()
    people = all_visits(arguments.variation, arguments.people)
    usable = [[fit for fit in visits.enrolment if fit.hint is None] for visits in people]
    print(f"{sum(not fits for fits in usable)} of {len(people)} people could not be enrolled")
    templates = np.array([Pool(fits).estimate().coefficients for fits in usable if fits])
    people = [visits for visits, fits in zip(people, usable, strict=True) if fits]
    report("same day", templates, [visits.same_day for visits in people])
    report("other day", templates, [visits.other_day for visits in people])


if __name__ == "__main__":
    main()

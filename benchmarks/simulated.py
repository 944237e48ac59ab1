"""400 simulated people, unseen in training, on two days: `python -m benchmarks.simulated [--variation 2]`.

Each visit is filmed in a furnished room through a binned Azure Kinect, and goes through the segmenter and
the tracker. The second day has other clothes (some of kinds unseen in training), shoes, hair and sensor
placement. The first run builds the population, which needs the training environment.
"""

import argparse
from dataclasses import replace

import numpy as np
from joblib import Memory, Parallel, delayed

from bodyprint.defaults import STRANGER_RATE
from bodyprint.evaluation import retrieval
from capture.arrays import F32, F64
from capture.segmenter import Segmenter
from capture.zone import main_body
from fitting.body.model import load_model
from fitting.body.rig import Body
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from fitting.solver.surface_residuals import heights
from matching import verdict
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import TrainingSet
from matching.metric.adaptation import adapt_in_turn
from matching.metric.scoring import Metric, load_metric
from matching.sequential import SequentialDecision
from training.metric_fits import without_pixels
from training.paths import ROOT
from training.population import population
from training.simulator.outfits import Person
from training.simulator.sensors import AZURE_BINNED
from training.simulator.visits import Day, Visit

SEED = 60
_FRAMES = range(0, 60, 6)
_BATCH = 20
_GALLERIES = {1: 60, 20: 16, 150: 6}  # how many are drawn of each size
_LINGERERS = 1200
Enrolled = tuple[F64, F32, F32]  # a template, its views and its surface residuals
Visits = list[list[BodyFit]]  # enrolment, a visit on the same day, and one on another


def film(first: int, variation: float, model_id: str, bodies: list[Body]) -> list[Visits]:
    fitter, found = Fitter(), []
    for index, body in enumerate(bodies, first):
        rng = np.random.default_rng([SEED, index])
        person = Person.draw(body, index % 2 == 1, rng)
        one, two = (Day.draw(person, AZURE_BINNED, rng, variation, held_out=True) for _ in range(2))
        visits = Visit.standing(one, rng), Visit.standing(one, rng, 0.3), Visit.standing(two, rng, 0.3)
        found.append([_fits(visit, fitter, rng) for visit in visits])
    return found


def _fits(visit: Visit, fitter: Fitter, rng: np.random.Generator) -> list[BodyFit]:
    segmenter = Segmenter()
    fitter.reset()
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


def named_while_running(gallery_index: GalleryIndex, fits: list[BodyFit]) -> str | None:
    """As `run` would: with a look whenever one is due, of somebody who lingers."""
    watch, evidence = SequentialDecision(), Evidence()
    for fit in fits * 3:
        evidence.add(fit)
        if (decision := watch.step(gallery_index, evidence, STRANGER_RATE)) and decision.name:
            return decision.name
    return None


def report(
    day: str, enrolments: list[Enrolled], indexes: list[GalleryIndex], people: list[Visits], which: int
) -> None:
    templates = np.array([template for template, _, _ in enrolments])
    visits, first_visits = [each[which] for each in people], [each[0] for each in people]
    metric, count, estimates = (
        load_metric(),
        len(templates),
        [Evidence(fits).estimate() if fits else None for fits in visits],
    )
    scores = np.array(
        [metric.scores(each, templates) if each else np.full(count, -np.inf) for each in estimates]
    )
    own, rng = np.eye(count, dtype=bool), np.random.default_rng(SEED)
    curve = retrieval.error_trade_off(scores.ravel(), own.ravel())
    groups = [gallery_index_of(rng.permutation(count)[:20].tolist(), enrolments, metric) for _ in range(300)]
    rank_1 = np.mean(
        [
            (probe := estimates[int(name)]) is not None and group.search(probe, 1)[0].name == name
            for group in groups
            for name in group.people
        ]
    )
    print(
        f"{day}: rank-1 in galleries of 20 {rank_1:.3f}, EER {retrieval.equal_error_rate(*curve):.3f}, "
        f"false rejections at 0.1% false matches {retrieval.rejections_at(*curve, 0.001):.3f}"
    )
    for size in sorted({len(gallery_index.people) for gallery_index in indexes}):
        known, strangers, lingerers = [], [], []
        for gallery_index in (
            galleries := [gallery_index for gallery_index in indexes if len(gallery_index.people) == size]
        ):
            said = [verdict.identify(gallery_index, each, STRANGER_RATE, 1).name for each in estimates]
            others = [index for index in range(count) if str(index) not in gallery_index]
            known += [(name, said[int(name)]) for name in gallery_index.people]
            strangers += [said[index] is not None for index in others]
            lingering = rng.permutation(others)[: _LINGERERS // len(galleries)]
            lingerers += [
                named_while_running(gallery_index, visits[index] + first_visits[index]) is not None
                for index in lingering
            ]
        print(
            f"  {size} enrolled: missed {np.mean([name != found for name, found in known]):.3f}, "
            f"misnamed {sum(found not in (None, name) for name, found in known)} of {len(known)}, "
            f"strangers named {sum(strangers)} of {len(strangers)}, "
            f"lingering {sum(lingerers)} of {len(lingerers)}"
        )


def enrolled(chosen: list[int], enrolments: list[Enrolled]) -> GalleryIndex:
    """With the metric adapted as it is by default."""
    people = [str(index) for index in chosen for _ in enrolments[index][1]]
    training_set = TrainingSet(people, np.concatenate([enrolments[index][1] for index in chosen]))
    return gallery_index_of(
        chosen, enrolments, load_metric().with_projection(adapt_in_turn(load_metric(), training_set))
    )


def gallery_index_of(chosen: list[int], enrolments: list[Enrolled], metric: Metric) -> GalleryIndex:
    names, templates = list(map(str, chosen)), np.array([enrolments[index][0] for index in chosen])
    return GalleryIndex(names, templates, metric, lambda name: [enrolments[int(name)][2]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--variation", type=float, default=1.0, help="widens clothes, hair and sensor placement"
    )
    parser.add_argument("--people", type=int, default=400, choices=range(40, 401, _BATCH), metavar="N")
    arguments = parser.parse_args()
    people = all_visits(arguments.variation, arguments.people)
    seen = [(visits, Evidence(visits[0])) for visits in people]
    people = [visits for visits, evidence in seen if evidence.usable_frames]
    print(f"{len(seen) - len(people)} of {len(seen)} people could not be enrolled")
    enrolments = [
        (
            evidence.estimate().template,
            np.array([view.coefficients for view in evidence.views]),
            heights(evidence.estimate().surface_residuals),
        )
        for _, evidence in seen
        if evidence.usable_frames
    ]
    rng = np.random.default_rng(SEED)
    sizes = [size for size, repeats in _GALLERIES.items() for _ in range(repeats) if size < len(people)]
    draws = [rng.permutation(len(people))[:size].tolist() for size in sizes]
    indexes = [enrolled(chosen, enrolments) for chosen in draws]
    for which, day in enumerate(("same day", "other day"), 1):
        report(day, enrolments, indexes, people, which)


if __name__ == "__main__":
    main()

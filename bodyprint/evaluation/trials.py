"""Every probe of a manifest against its enrolments. The figures follow from these alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bodyprint.evaluation.manifest import Entry
from bodyprint.evaluation.readings import Reading
from bodyprint.evaluation.retrieval import Hits
from capture.arrays import F32, F64
from capture.errors import InputError
from fitting.body.model import COEFFICIENTS
from fitting.personal_model import PersonalModel
from matching import verdict
from matching.decision import Decision
from matching.evidence import Estimate
from matching.gallery.index import GalleryIndex
from matching.gallery.records import TrainingSet
from matching.metric.adaptation import adapt, adapt_in_turn
from matching.metric.scoring import Metric, load_metric

type Row = tuple[Entry, Reading | None]


@dataclass(frozen=True, eq=False)
class Trials:
    """Each array has a row for each probe. One that showed nobody scores minus infinity.

    `scores` are by person, as `identify` gives them. `one_to_one` are those of `verify`, which pass at
    `one_to_one_thresholds`. `by_enrolment` is NaN where the protocol leaves an enrolment out.
    `as_strangers` are the decisions with the probe's own person taken out of the gallery.
    """

    probes: list[Row]
    enrolments: list[Entry]
    people: list[str]
    decisions: list[Decision]
    as_strangers: list[Decision | None]
    scores: F64
    one_to_one: F64
    one_to_one_thresholds: F64
    by_enrolment: F64
    among_probes: F64

    @cached_property
    def genuine(self) -> Hits:
        return np.asarray(
            np.array([entry.person for entry, _ in self.probes])[:, None] == np.array(self.people)
        )


def chosen_metric(rows: list[Row], kind: str, seed: int) -> Metric:
    """Adapted to every row but the probes: in `batch`, `online` as enrolling does, or as `shipped`."""
    if kind == "shipped":
        return load_metric()
    known = [
        (entry.person, view)
        for entry, reading in rows
        if reading and entry.role != "probe"
        for view in reading.views
    ]
    training_set = TrainingSet(
        [person for person, _ in known], np.array([view for _, view in known]).reshape(-1, COEFFICIENTS)
    )
    if kind == "online":
        return load_metric().with_projection(adapt_in_turn(load_metric(), training_set, seed))
    return load_metric().with_projection(adapt(load_metric(), training_set, online=False, seed=seed))


def is_left_out(enrolment: Entry, probe: Entry, cross: Sequence[str]) -> bool:
    """As in re-identification benchmarks, only the probe's own person loses enrolments."""
    return enrolment.person == probe.person and any(getattr(enrolment, c) == getattr(probe, c) for c in cross)


def run_trials(rows: list[Row], metric: Metric, stranger_rate: float, cross: Sequence[str] = ()) -> Trials:
    """`cross` names the columns in which a probe must differ from its person's enrolments."""
    enrolled = [(entry, _enrollable(entry, reading)) for entry, reading in rows if entry.role == "enroll"]
    probes = [row for row in rows if row[0].role == "probe"]
    people = list(dict.fromkeys(entry.person for entry, _ in enrolled))
    templates = np.concatenate([reading.templates for _, reading in enrolled])
    stored = np.concatenate([reading.models for _, reading in enrolled])
    models = dict(enumerate(map(PersonalModel.from_array, stored)))
    counts = np.array([len(reading.templates) for _, reading in enrolled])  # an undressed scan has two
    owners = np.array([people.index(entry.person) for entry, _ in enrolled])

    @lru_cache(maxsize=8)
    def index_without(left_out: tuple[bool, ...]) -> GalleryIndex:
        return _gallery_index(
            [row for row, is_out in zip(enrolled, left_out, strict=True) if not is_out], metric
        )

    decisions, as_strangers = [], []
    scores, one_to_one = np.full((2, len(probes), len(people)), -np.inf)
    by_enrolment, thresholds = np.full((len(probes), len(enrolled)), -np.inf), np.full(len(probes), np.inf)
    for at, (entry, reading) in enumerate(probes):
        left_out = tuple(is_left_out(each, entry, cross) for each, _ in enrolled)
        index, estimate, kept = (
            index_without(left_out),
            reading.estimate if reading else None,
            ~np.array(left_out),
        )
        decisions.append(verdict.identify(index, estimate, stranger_rate, 5))
        as_strangers.append(_as_stranger(index, estimate, entry.person, stranger_rate))
        if estimate:
            found = {each.name: each.score for each in index.search(estimate, len(people))}
            scores[at] = [found.get(name, -np.inf) for name in people]
            totals = np.logaddexp.reduceat(
                metric.scores(estimate, templates, models), counts.cumsum() - counts
            )
            by_enrolment[at] = totals - np.log(counts)
            if not estimate.hint:
                kept &= [
                    index.has_seen(estimate, each.person) if each.person in index else False
                    for each, _ in enrolled
                ]
                np.logaddexp.at(one_to_one[at], owners[kept], totals[kept])
                one_to_one[at] -= np.log(np.bincount(owners, counts * kept).clip(1))
                thresholds[at] = metric.naming_threshold(stranger_rate, estimate)
        by_enrolment[at, np.array(left_out)] = np.nan
    return Trials(
        *(probes, [entry for entry, _ in enrolled], people, decisions, as_strangers),
        *(scores, one_to_one, thresholds, by_enrolment, _among_probes(probes, metric)),
    )


def _enrollable(entry: Entry, reading: Reading | None) -> Reading:
    if reading is None or reading.estimate.hint:
        raise InputError(
            f"{entry.source} cannot be enrolled ({reading.estimate.hint if reading else verdict.NOBODY})"
        )
    return reading


def _gallery_index(enrolled: list[tuple[Entry, Reading]], metric: Metric) -> GalleryIndex:
    names, templates, models = [], [], defaultdict[str, list[F32]](list)
    for entry, reading in enrolled:
        names += [entry.person] * len(reading.templates)
        templates += list(reading.templates)
        models[entry.person] += list(reading.models)
    return GalleryIndex(names, np.array(templates), metric, models.__getitem__)


def _as_stranger(index: GalleryIndex, estimate: Estimate | None, person: str, rate: float) -> Decision | None:
    """None if nobody else is enrolled."""
    if not (others := len(index.people) - (person in index)):
        return None
    if estimate is None:
        return verdict.identify(index, None, rate, 1)
    candidates = index.search(estimate, 2, without=person)
    return verdict.judge(
        index, estimate, candidates, index.metric.naming_threshold(rate / others, estimate), 1
    )


def _among_probes(probes: list[Row], metric: Metric) -> F64:
    seen = np.array([reading is not None for _, reading in probes])
    estimates = [reading.estimate for _, reading in probes if reading]
    templates, scores = np.array([each.template for each in estimates]), np.full((len(probes),) * 2, -np.inf)
    scores[np.ix_(seen, seen)] = [metric.scores(each, templates) for each in estimates]
    return scores

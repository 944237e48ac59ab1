"""Comparisons of probes with enrolments, simulated and real, as the distances that the score is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from bodyprint.evaluation.readings import Frames
from capture.arrays import F64
from matching.evidence import Estimate, Evidence
from matching.metric.score import Score
from matching.metric.scoring import load_metric
from training.metric_fits import PersonFits
from training.real_people import readings_of

SEED = 41
FRAMES: tuple[Frames, ...] = ("all", "first", "middle")
_SIZES, _DRAWS = (1, 3, 12), 6  # of enrolments for a person
_FRONT, _ROUND, _OWN_CLOTHES = range(3)

type Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Each row is one probe against one enrolment. People and probes are numbered within their set."""

    distances: F64
    is_turned: Flags
    pose_penalty: F64
    frames: F64
    person: NDArray[np.intp]
    owner: NDArray[np.intp]
    probe: NDArray[np.intp]
    enrolment: NDArray[np.intp]
    changed_outfit: Flags

    @classmethod
    def joined(cls, parts: Sequence[Comparisons]) -> Comparisons:
        return cls(*(np.concatenate([getattr(each, field.name) for each in parts]) for field in fields(cls)))

    def __getitem__(self, rows: Flags | NDArray[np.intp]) -> Comparisons:
        return Comparisons(*(each[rows] for each in vars(self).values()))

    @property
    def is_own(self) -> Flags:
        return np.asarray(self.person == self.owner)

    @property
    def context(self) -> F64:
        return np.column_stack([np.ones(len(self.frames)), self.pose_penalty, 1 / self.frames])

    def scores(self, score: Score) -> F64:
        return score.of(self.distances, self.is_turned, self.pose_penalty, self.frames)

    def without(self, people: Sequence[int]) -> Comparisons:
        return self[~np.isin(self.person, people) & ~np.isin(self.owner, people)]


def simulated_comparisons(teams: list[list[PersonFits]]) -> Comparisons:
    """Everybody is enrolled in uniform, from the front and from all round, and in their own clothes."""
    parts: list[Comparisons] = []
    for team in ([person for person in team if person.standing and person.other_day] for team in teams):
        enrolled = [
            (owner, kind, Evidence(fits).probe())
            for owner, person in enumerate(team)
            for kind, fits in enumerate((person.standing, person.standing + person.turning, person.other_day))
        ]
        for number, person in enumerate(team):
            for fits in filter(None, (person.acting, person.passing, person.other_day)):
                is_own_clothes = fits is person.other_day
                for probe in (Evidence(fits).probe(), Evidence(fits[-1:]).probe()):
                    kinds = [_FRONT, _ROUND] if is_own_clothes else [_FRONT, _ROUND, _OWN_CLOTHES]
                    kinds = kinds[probe.is_turned :]  # or they would be told to face the sensor
                    found = _compared(probe, number, len(parts), [row for row in enrolled if row[1] in kinds])
                    parts.append(
                        replace(found, changed_outfit=(found.enrolment == _OWN_CLOTHES) | is_own_clothes)
                    )
    return Comparisons.joined(parts)


def real_comparisons(name: str) -> Comparisons:
    """Every clip, whole and as single frames, against every clip of another action."""
    readings, parts = [readings_of(name, frames) for frames in FRAMES], list[Comparisons]()
    enrolled = [
        (owner, clip, each.estimate)
        for owner, own in enumerate(readings[0].values())
        for clip, each in enumerate(own)
        if each and not each.estimate.hint and not each.estimate.is_turned
    ]
    for kind, found in enumerate(readings):
        for person, own in enumerate(found.values()):
            for clip, each in enumerate(own):
                if each and not each.estimate.hint:
                    others = [row for row in enrolled if row[1] != clip]
                    probe = (clip * len(FRAMES) + kind) * len(found) + person
                    parts.append(_compared(each.estimate, person, probe, others))
    return Comparisons.joined(parts)


def stranger_scores(real: Comparisons, score: Score) -> tuple[Comparisons, F64]:
    """As a gallery scores people who all enrolled the same few actions, drawn at random."""
    rng, strangers = np.random.default_rng(SEED), real[~real.is_own]
    likelihoods, rows, scores = np.exp(strangers.scores(score)), [], []
    pairs = strangers.probe * (real.owner.max() + 1) + strangers.owner
    for size in _SIZES * _DRAWS:
        clips = rng.choice(real.enrolment.max() + 1, size, replace=False)
        chosen = np.flatnonzero(np.isin(strangers.enrolment, clips))
        _, first, group, counts = np.unique(pairs[chosen], True, True, True)
        whole = counts == counts.max()  # the others' probes are of an enrolled action
        rows.append(chosen[first][whole])
        scores.append(np.log(np.bincount(group, likelihoods[chosen]) / counts)[whole])
    return strangers[np.concatenate(rows)], np.concatenate(scores)


def _compared(
    probe: Estimate, person: int, number: int, enrolled: list[tuple[int, int, Estimate]]
) -> Comparisons:
    owners, enrolments, estimates = zip(*enrolled, strict=True)
    templates, models = np.array([each.template for each in estimates]), [each.model for each in estimates]

    ones = np.ones(len(enrolled), int)
    return Comparisons(
        load_metric().distances(probe, templates, dict(enumerate(models))),
        np.full(len(enrolled), probe.is_turned),
        ones * probe.pose_penalty,
        ones * probe.frames,
        ones * person,
        np.array(owners),
        ones * number,
        np.array(enrolments),
        np.full(len(enrolled), False),
    )

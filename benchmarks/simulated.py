"""Simulated people in garments that nothing was trained on: `python -m benchmarks.simulated`.

`benchmarks.filming` has the visits. Each person is enrolled from the front, or from the front and a turn. The
first run builds the population, which needs the training environment.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.filming import BATCH, PEOPLE, fitted_visits
from bodyprint.defaults import STRANGER_RATE
from bodyprint.processes.runtime import use_one_thread
from fitting.fit import BodyFit
from matching import verdict
from matching.enrolment import learnable
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.gallery.records import TrainingSet
from matching.metric.adaptation import adapt_in_turn
from matching.metric.scoring import load_metric
from matching.sequential import SequentialDecision

_ENROLMENTS = {"front": ("standing",), "turn": ("standing", "turn")}
_PROBES = ("same day", "other day", "across", "away", "stereo")
_OFFICE = 20
_CLAIMS = 20  # strangers who try each name


def gallery_of(people: dict[str, Evidence]) -> GalleryIndex:
    """With the metric adapted as it is by default."""
    views = [(name, row) for name, each in people.items() for row in map(learnable, each.views) if len(row)]
    training_set = TrainingSet([name for name, _ in views], np.array([row for _, row in views]))
    return GalleryIndex(
        list(people),
        np.array([each.estimate().template for each in people.values()]),
        load_metric().with_projection(adapt_in_turn(load_metric(), training_set)),
        lambda name: [people[name].personal_model().to_array()],
    )


def named_while_running(gallery: GalleryIndex, fits: list[BodyFit]) -> str | None:
    """As `run` would: with a look whenever one is due, of somebody who lingers."""
    sequential, evidence = SequentialDecision(), Evidence()
    for fit in fits * 3:
        evidence.add(fit)
        if (decision := sequential.step(gallery, evidence, STRANGER_RATE)) and decision.name:
            return decision.name
    return None


def report(people: dict[str, Evidence], visits: dict[str, dict[str, list[BodyFit]]]) -> None:
    """`visits` are by kind, and then by name. Somebody who could not be enrolled counts as missed."""
    names = list(people)
    offices = [
        gallery_of({name: people[name] for name in names[first : first + _OFFICE]})
        for first in range(0, len(names), _OFFICE)
    ]
    alone = [gallery_of({name: each}) for name, each in people.items()]
    for kind, fits in visits.items():
        probes = {name: Evidence(each).probe() if each else None for name, each in fits.items()}
        counts = Counter[str]()
        for at, name in enumerate(names):
            decision = verdict.identify(offices[at // _OFFICE], probes[name], STRANGER_RATE, 1)
            counts["rank-1"] += [each.name for each in decision.candidates] == [name]
            counts["named"] += decision.name == name
            counts["misnamed"] += decision.name not in (None, name)
            counts["passed"] += bool(verdict.verify(alone[at], name, probes[name], STRANGER_RATE).name)
            elsewhere = [office for office in offices if name not in office]
            counts["visits"] += len(elsewhere)
            counts["strangers"] += sum(
                bool(verdict.identify(office, probes[name], STRANGER_RATE, 1).name) for office in elsewhere
            )
            counts["lingerers"] += bool(named_while_running(elsewhere[at % len(elsewhere)], fits[name]))
            # Every second person is of the same sex.
            for other in (names[(at + 2 * step + 2) % len(names)] for step in range(_CLAIMS)):
                counts["claims"] += other != name
                counts["let in"] += other != name and bool(
                    verdict.verify(alone[at], name, probes[other], STRANGER_RATE).name
                )
        print(
            f"  {kind}, of {len(probes)}: among {_OFFICE}, rank-1 {counts['rank-1']}, "
            f"named {counts['named']}, "
            f"misnamed {counts['misnamed']}; strangers named {counts['strangers']} of {counts['visits']}, "
            f"lingering {counts['lingerers']} of {len(names)}; one to one, passed {counts['passed']}, "
            f"strangers {counts['let in']} of {counts['claims']}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=PEOPLE, choices=range(40, 401, BATCH), metavar="N")
    use_one_thread()
    everybody = {str(at): each for at, each in enumerate(fitted_visits(parser.parse_args().people))}
    for title, parts in _ENROLMENTS.items():
        seen = {name: Evidence(fit for part in parts for fit in own[part]) for name, own in everybody.items()}
        people = {name: each for name, each in seen.items() if each.usable_frames and each.is_facing}
        print(f"{title}: {len(people)} of {len(seen)} could be enrolled")
        report(people, {kind: {name: own[kind] for name, own in everybody.items()} for kind in _PROBES})


if __name__ == "__main__":
    main()

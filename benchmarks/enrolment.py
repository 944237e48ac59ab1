"""Whose body may be added to a name: `python -m benchmarks.enrolment`.

Real people try each other's names. Simulated ones come back in a new outfit, which no real set has.
"""

import argparse
from contextlib import suppress
from itertools import permutations
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.filming import PEOPLE, fitted_visits
from bodyprint import InputError, Recogniser
from bodyprint.processes.runtime import use_one_thread
from capture.arrays import F32
from matching.enrolment import check_body
from matching.evidence import Evidence
from matching.gallery.index import GalleryIndex
from matching.metric.scoring import load_metric
from training.paths import BUILD
from training.real_people import SETS, clips_of

_OFFICE = 20

People = dict[str, list[F32]]


def template_of(clip: Path) -> F32 | None:
    with suppress(InputError):
        return Recogniser(BUILD / "unused.db").prepare(clip).template
    return None


def is_accepted(people: People, name: str, template: F32) -> bool:
    rows = [(each, own) for each, templates in people.items() for own in templates]
    index = GalleryIndex([each for each, _ in rows], np.array([own for _, own in rows]), load_metric())
    with suppress(InputError):
        check_body(index, name, [[template]])
        return True
    return False


def count(title: str, outcomes: list[bool]) -> None:
    print(f"  {title}: {sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})")


def real(people: People) -> None:
    """Each person's first clips are enrolled, and all their later ones are tried."""
    trials = [(name, other, each) for name, other in permutations(people, 2) for each in people[other][3:]]
    for size in (1, 3):
        known = {name: own[:size] for name, own in people.items()}
        print(f" {size} enrolled for each")
        count("refused, the name alone", [not is_accepted({n: known[n]}, n, t) for n, _, t in trials])
        count(
            "refused, all but the newcomer enrolled",
            [not is_accepted({k: v for k, v in known.items() if k != other}, n, t) for n, other, t in trials],
        )
        count("refused, all enrolled", [not is_accepted(known, n, t) for n, _, t in trials])
        count("own accepted", [is_accepted(known, n, t) for n, own in people.items() for t in own[3:]])


def simulated() -> None:
    days = [(Evidence(each["standing"]), Evidence(each["other day"])) for each in fitted_visits(PEOPLE)]
    usable = [
        [each.estimate().template.astype(np.float32) for each in pair]
        for pair in days
        if all(e.usable_frames for e in pair)
    ]
    for size in (1, _OFFICE):
        outcomes = []
        for start in range(0, len(usable), size):
            office = {str(n): pair for n, pair in enumerate(usable[start : start + size])}
            known = {name: [first] for name, (first, _) in office.items()}
            outcomes += [is_accepted(known, name, new) for name, (_, new) in office.items()]
        count(f"new outfits accepted, {size} enrolled", outcomes)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    use_one_thread()
    for name in SETS:
        found = {
            person: Parallel(n_jobs=-1)(map(delayed(template_of), clips))
            for person, clips in clips_of(name).items()
        }
        print(name)
        count("clips good enough to enrol", [each is not None for own in found.values() for each in own])
        real({person: [each for each in own if each is not None] for person, own in found.items()})
    print("simulated")
    simulated()


if __name__ == "__main__":
    main()

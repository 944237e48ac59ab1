"""Real people at default settings, one to one and with half enrolled: `python -m benchmarks.verification`.

The shipped calibration has seen these people. So each trial is judged by one that was made without its
probe's person and without the person claimed. The shipped one's counts follow in brackets.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from bodyprint.defaults import STRANGER_RATE
from bodyprint.processes.runtime import use_one_thread
from matching import verdict
from matching.evidence import Estimate
from matching.gallery.index import GalleryIndex
from matching.gallery.records import TrainingSet
from matching.metric.adaptation import adapt_in_turn
from matching.metric.calibration import Calibration, load_calibration
from matching.metric.scoring import load_metric
from training.calibration import FRAMES, calibrate, probes_of, stranger_trials
from training.real_people import SETS, Readings, readings_of

type Without = Callable[[frozenset[str]], Calibration]
type Probes = list[tuple[str, Estimate | None]]


def enrolments(clips: int) -> dict[str, list[int]]:
    """Varied is actions 1, 14 and 23 of UTD-MHAD."""
    spread = np.linspace(0, clips - 1, 12).round().astype(int).tolist()
    return {
        "plain": [0, 1, 2],
        "varied": [0, clips // 2, clips * 5 // 6],
        "one": [clips // 2],
        "twelve": spread,
    }


def enrolled(readings: Readings, people: list[str], chosen: list[int]) -> GalleryIndex:
    """With the metric adapted as enrolling does."""
    rows = [(name, each) for name in people for at in chosen if (each := readings[name][at])]
    views = TrainingSet(
        [name for name, each in rows for _ in each.views], np.concatenate([each.views for _, each in rows])
    )
    return GalleryIndex(
        [name for name, _ in rows],
        np.array([each.templates[0] for _, each in rows]),
        load_metric().with_projection(adapt_in_turn(load_metric(), views)),
        lambda wanted: [each.heights[0] for name, each in rows if name == wanted],
    )


def tally(galleries: list[GalleryIndex], probes: Probes, without: Without, claim: bool) -> str:
    """With `claim`, a gallery is of one person, whom each probe claims to be."""
    counts = Counter[tuple[str, str]]()
    for index in galleries:
        for person, probe in probes:
            kind = "owners" if person in index else "strangers"
            nearest = index.search(probe, 1)[0].name if probe else index.people[0]
            counts[kind, "all"] += 1
            for which, calibration in (
                ("left out", without(frozenset((person, nearest)))),
                ("shipped", load_calibration()),
            ):
                index.metric = replace(index.metric, calibration=calibration)
                said = (
                    verdict.verify(index, nearest, probe, STRANGER_RATE)
                    if claim
                    else verdict.identify(index, probe, STRANGER_RATE, 1)
                ).name
                counts["misnamed" if kind == "owners" and said != person else kind, which] += bool(said)
    counts["misnamed", "all"] = counts["owners", "all"]
    return ", ".join(
        f"{kind} {counts[kind, 'left out']} ({counts[kind, 'shipped']}) of {counts[kind, 'all']}"
        for kind in ("strangers", "owners", "misnamed")[: 2 if claim else 3]
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    use_one_thread()
    trials = list(map(stranger_trials, SETS))

    @cache
    def without(people: frozenset[str]) -> Calibration:
        return calibrate(
            [each for each in one if people.isdisjoint((each.owner, each.stranger))] for one in trials
        )

    for name in SETS:
        readings = {frames: readings_of(name, frames) for frames in FRAMES}
        whole = readings["all"]
        people, half = list(whole), len(whole) // 2
        for title, chosen in enrolments(min(map(len, whole.values()))).items():
            alone = [enrolled(whole, [each], chosen) for each in people]
            halves = [enrolled(whole, part, chosen) for part in (people[:half], people[half:])]
            for frames in FRAMES:
                probes = probes_of(readings[frames], chosen)
                print(f"{name} {title} {frames}: one to one: {tally(alone, probes, without, True)}")
                print(f"{name} {title} {frames}: half enrolled: {tally(halves, probes, without, False)}")


if __name__ == "__main__":
    main()

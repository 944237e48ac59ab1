"""Real people at default settings, one to one and with half enrolled: `python -m benchmarks.verification`.

The shipped score has seen these people. So each trial is judged by one that was fitted without its probe's
person and without the person claimed. The shipped one's counts follow in brackets.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import msgspec
import numpy as np

from bodyprint.defaults import STRANGER_RATE
from bodyprint.login.error_rates import REAL_PATH, Count, RealRates, installed_assets
from bodyprint.processes.runtime import use_one_thread
from matching import verdict
from matching.evidence import Estimate
from matching.gallery.index import GalleryIndex
from matching.gallery.records import TrainingSet
from matching.metric.adaptation import adapt_in_turn
from matching.metric.score import Score, load_score
from matching.metric.scoring import load_metric
from training.metric_fits import metric_fits
from training.real_people import SETS, Readings, readings_of
from training.score import fit_score
from training.score_trials import FRAMES, real_comparisons, simulated_comparisons

type Without = Callable[[frozenset[str]], Score]
type Probes = list[tuple[str, Estimate | None]]
type Counts = Counter[tuple[str, str]]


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
        lambda wanted: [each.models[0] for name, each in rows if name == wanted],
    )


def probes_of(readings: Readings, chosen: list[int]) -> Probes:
    return [
        (name, each.estimate if each else None)
        for name, own in readings.items()
        for at, each in enumerate(own)
        if at not in chosen
    ]


def tally(galleries: list[GalleryIndex], probes: Probes, without: Without, claim: bool) -> Counts:
    """With `claim`, a gallery is of one person, whom each probe claims to be."""
    counts: Counts = Counter()
    for index in galleries:
        for person, probe in probes:
            kind = "owners" if person in index else "strangers"
            nearest = index.search(probe, 1)[0].name if probe and not claim else index.people[0]
            counts[kind, "all"] += 1
            for which, score in (
                ("left out", without(frozenset((person, nearest)))),
                ("shipped", load_score()),
            ):
                index.metric = replace(index.metric, refitted=score)
                said = (
                    verdict.verify(index, nearest, probe, STRANGER_RATE)
                    if claim
                    else verdict.identify(index, probe, STRANGER_RATE, 1)
                ).name
                counts["misnamed" if kind == "owners" and said != person else kind, which] += bool(said)
    counts["misnamed", "all"] = 0 if claim else counts["owners", "all"]
    return counts


def text_of(counts: Counts) -> str:
    return ", ".join(
        f"{kind} {counts[kind, 'left out']} ({counts[kind, 'shipped']}) of {counts[kind, 'all']}"
        for kind in ("strangers", "owners", "misnamed")
        if counts[kind, "all"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole-sets", action="store_true", help="leave out the whole set that is scored")
    parser.add_argument("--save", action="store_true", help="update the counts that login shows")
    arguments = parser.parse_args()
    use_one_thread()
    simulated, real = simulated_comparisons(metric_fits()), {name: real_comparisons(name) for name in SETS}

    @cache
    def refitted(name: str, numbers: tuple[int, ...]) -> Score:
        others = [each for other, each in real.items() if other != name]
        return fit_score(simulated, [*others, real[name].without(numbers)] if numbers else others)

    def without(name: str, people: list[str], chosen: frozenset[str]) -> Score:
        return refitted(name, () if arguments.whole_sets else tuple(sorted(map(people.index, chosen))))

    totals: dict[str, Counts] = {"plain": Counter(), "varied": Counter()}
    for name in SETS:
        readings = {frames: readings_of(name, frames) for frames in FRAMES}
        whole = readings["all"]
        people, half = list(whole), len(whole) // 2
        for title, chosen in enrolments(min(map(len, whole.values()))).items():
            alone = [enrolled(whole, [each], chosen) for each in people]
            halves = [enrolled(whole, part, chosen) for part in (people[:half], people[half:])]
            for frames in FRAMES:
                probes, score = probes_of(readings[frames], chosen), partial(without, name, people)
                one_to_one, among = tally(alone, probes, score, True), tally(halves, probes, score, False)
                print(f"{name} {title} {frames}: one to one: {text_of(one_to_one)}")
                print(f"{name} {title} {frames}: half enrolled: {text_of(among)}")
                if frames == "all" and title in totals:
                    totals[title] += one_to_one
    if arguments.save:
        save(totals)


def save(totals: dict[str, Counts]) -> None:
    counts = []
    for title, each in totals.items():
        how = {"plain": "enrolled in one pose", "varied": "enrolled in varied poses"}[title]
        owners, strangers = each["owners", "all"], each["strangers", "all"]
        counts += [
            Count(f"owner refused, {how}", owners - each["owners", "left out"], owners),
            Count(f"stranger let in, {how}", each["strangers", "left out"], strangers),
        ]
    encoded = msgspec.json.encode(RealRates(installed_assets(), STRANGER_RATE, counts))
    REAL_PATH.write_bytes(msgspec.json.format(encoded) + b"\n")


if __name__ == "__main__":
    main()

"""Same-day recognition of eight real people: `python -m benchmarks.utd_mhad [FOLDER]`.

Designs were chosen on the even-numbered probe actions, so the odd ones are reported apart as well.
`online` is the default: the shipped metric, adapted as each person enrols.
"""

import argparse
from pathlib import Path

from bodyprint.defaults import STRANGER_RATE
from bodyprint.evaluation.figures import figures_of
from bodyprint.evaluation.manifest import read_manifest
from bodyprint.evaluation.readings import Frames
from bodyprint.evaluation.trials import Row, chosen_metric, run_trials
from training.paths import DATA
from training.real_people import action, read_entries

FOLDER = DATA / "utd-mhad"


def read_rows(folder: Path, frames: Frames) -> list[Row]:
    entries = read_manifest(folder / "manifest.csv")
    return list(zip(entries, read_entries(entries, frames), strict=True))


def closed_set(frames: str, rows: list[Row]) -> None:
    for kind in ("online", "batch", "shipped"):
        metric, cells = chosen_metric(rows, kind, seed=0), []
        for name, parities in (("all", (0, 1)), ("even", (0,)), ("odd", (1,))):
            chosen = [row for row in rows if row[0].role == "enroll" or action(row[0].source) % 2 in parities]
            figures = figures_of(run_trials(chosen, metric, STRANGER_RATE), seed=0).figures
            cells.append(f"{name} {figures['rank_1'].value:.3f} / {figures['eer'].value:.3f}")
        print(f"{frames:6} {kind:7} rank-1 / EER: {', '.join(cells)}")


def open_set(frames: str, rows: list[Row], size: int, rate: float = STRANGER_RATE) -> None:
    """Each `size` of the people are enrolled in turn, and the rest are strangers."""
    people, outcomes = sorted({entry.person for entry, _ in rows}), []
    for enrolled in (people[first : first + size] for first in range(0, len(people), size)):
        chosen = [row for row in rows if row[0].role == "probe" or row[0].person in enrolled]
        found = run_trials(chosen, chosen_metric(chosen, "online", seed=0), rate)
        pairs = zip(found.probes, found.decisions, strict=True)
        outcomes += [
            (entry.person if entry.person in enrolled else None, said.name) for (entry, _), said in pairs
        ]
    strangers = [said for truth, said in outcomes if truth is None]
    known = [(truth, said) for truth, said in outcomes if truth]
    print(
        f"{frames:6} {size} enrolled, at {rate}: {sum(map(bool, strangers))} of {len(strangers)} "
        f"strangers named; of {len(known)} enrolled, {sum(truth == said for truth, said in known)} matched "
        f"and {sum(said not in (None, truth) for truth, said in known)} misnamed"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=FOLDER)
    folder = parser.parse_args().folder
    for frames in ("first", "middle", "all"):
        rows = read_rows(folder, frames)
        closed_set(frames, rows)
        for size in (4, 1):
            open_set(frames, rows, size)
    open_set("all", rows, 4, 10 * STRANGER_RATE)


if __name__ == "__main__":
    main()

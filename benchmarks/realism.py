"""Is the simulator too easy? UTD-MHAD's protocol on simulated people: `python -m benchmarks.realism`.

Groups of eight act on one day before a first Kinect at 2.8 m, with the background removed. Three clips of
arm gestures enrol each person and twelve others probe. Compare with `python -m benchmarks.utd_mhad`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from bodyprint.defaults import STRANGER_RATE
from bodyprint.evaluation.manifest import Entry
from bodyprint.evaluation.readings import reading_of
from bodyprint.evaluation.scores import Row, chosen_metric, score
from fitting.fitter import Fitter
from fitting.rig import Body
from matching.evidence import Evidence
from training.population import population
from training.simulator.camera import Camera
from training.simulator.outfits import Person, dress
from training.simulator.sensors import KINECT_V1_HALF
from training.simulator.stage import Cut
from training.simulator.visits import Day, Visit

SEED = 80
_GROUPS, _PEOPLE, _ENROLMENTS, _PROBES = 4, 8, 3, 12
_FRAMES = range(0, 60, 6)


def one_group(number: int, bodies: list[Body], alike: bool) -> dict[str, tuple[float, float]]:
    rng, fitter = np.random.default_rng([SEED, number]), Fitter()
    people = [Person.draw(body, index % 2 == 1, rng) for index, body in enumerate(bodies)]
    room = replace(
        Day.draw(people[0], KINECT_V1_HALF, rng), camera=Camera(KINECT_V1_HALF, 1.0), distance=2.75
    )
    rows: dict[str, list[Row]] = {"first": [], "middle": [], "all": []}
    for index, person in enumerate(people):
        day = replace(
            room, outfit=dress(person, np.random.default_rng([SEED, number, 0 if alike else index]))
        )
        for clip in range(_ENROLMENTS + _PROBES):
            entry = Entry(Path(), str(index), "enroll" if clip < _ENROLMENTS else "probe")
            visit = Visit.standing(day, rng, 1.0) if clip < _ENROLMENTS else Visit.acting(day, rng, 0.15)
            clouds = list(visit.clouds(_FRAMES, Cut(0.03, 0.03, knows_floor=False), rng))
            fitter.forget(0)
            whole = list(map(fitter.track, clouds))
            seen = {"first": whole[:1], "middle": [fitter.fit(clouds[len(clouds) // 2])], "all": whole}
            for frames, fits in seen.items():
                used = whole if entry.role == "enroll" else fits
                rows[frames].append((entry, reading_of(Evidence([fit for fit in used if fit]))))
    results = {}
    for frames, found in rows.items():
        usable = [row for row in found if row[0].role == "probe" or (row[1] and not row[1].estimate.hint)]
        figures = score(usable, chosen_metric(usable, "online", SEED), STRANGER_RATE, SEED).figures
        results[frames] = figures["rank_1"].value, figures["eer"].value
    return results


def main() -> None:
    bodies = population("benchmark")
    for alike in (False, True):
        jobs = (delayed(one_group)(n, bodies[n * _PEOPLE :][:_PEOPLE], alike) for n in range(_GROUPS))
        groups = Parallel(n_jobs=-1)(jobs)
        for frames in groups[0]:
            rank_1, eer = np.mean([group[frames] for group in groups], axis=0)
            clothes = "dressed alike" if alike else "own clothes"
            print(f"{clothes:13} {frames:6} rank-1 {rank_1:.3f}, EER {eer:.3f}")


if __name__ == "__main__":
    main()

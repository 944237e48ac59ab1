"""Is the simulator too easy? UTD-MHAD's protocol on simulated people: `python -m benchmarks.realism`.

Groups of eight act on one day before a first Kinect at 2.8 m, with the background removed. Three clips of
arm gestures enrol each person and 24 others probe, one of which begins seated. Groups are drawn at random,
and then to match the real eight in height and width. Compare with `python -m benchmarks.utd_mhad`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks.utd_mhad import FOLDER, read_rows
from bodyprint.defaults import STRANGER_RATE
from bodyprint.evaluation.figures import figures_of
from bodyprint.evaluation.manifest import Entry
from bodyprint.evaluation.readings import reading_of
from bodyprint.evaluation.trials import Row, chosen_metric, run_trials
from fitting.body.anthropometry import measure_body
from fitting.body.measurements import measure_mm
from fitting.body.model import SHAPE_SIZE
from fitting.body.rig import Body
from fitting.fitter import Fitter
from matching.evidence import Evidence
from training.population import population
from training.simulator.camera import Camera
from training.simulator.outfits import Person, dress
from training.simulator.sensors import KINECT_V1_HALF
from training.simulator.stage import Cut
from training.simulator.visits import Day, Visit

SEED = 80
_GROUPS, _PEOPLE, _ENROLMENTS, _PROBES = 4, 8, 3, 24
_BUILD = ("stature", "shoulder_breadth", "hip_breadth")
_FRAMES = range(0, 60, 6)


def one_group(number: int, bodies: dict[int, Body]) -> dict[str, tuple[float, float]]:
    rng, fitter = np.random.default_rng([SEED, number]), Fitter()
    people = [Person.draw(body, index % 2 == 1, rng) for index, body in bodies.items()]
    room = replace(
        Day.draw(people[0], KINECT_V1_HALF, rng), camera=Camera(KINECT_V1_HALF, 1.0), distance=2.75
    )
    rows: dict[str, list[Row]] = {"first": [], "middle": [], "all": []}
    for index, person in enumerate(people):
        day = replace(room, outfit=dress(person, rng))
        for clip in range(_ENROLMENTS + _PROBES):
            entry = Entry(Path(), str(index), "enroll" if clip < _ENROLMENTS else "probe")
            visit = Visit.standing(day, rng, 1.0) if clip < _ENROLMENTS else Visit.acting(day, rng, 0.15)
            frames_seen = _FRAMES
            if clip == _ENROLMENTS:
                visit, frames_seen = Visit.on_the_spot(day, "sit", 0.0, 0.15, rng), range(30, 60, 3)
            clouds = list(visit.clouds(frames_seen, Cut(0.03, 0.03, knows_floor=False), rng))
            fitter.reset()
            whole = list(map(fitter.track, clouds))
            seen = {"first": whole[:1], "middle": [fitter.fit(clouds[len(clouds) // 2])], "all": whole}
            for frames, fits in seen.items():
                used = whole if entry.role == "enroll" else fits
                rows[frames].append((entry, reading_of(Evidence([fit for fit in used if fit]))))
    results = {}
    for frames, found in rows.items():
        usable = [row for row in found if row[0].role == "probe" or (row[1] and not row[1].estimate.hint)]
        figures = figures_of(
            run_trials(usable, chosen_metric(usable, "online", SEED), STRANGER_RATE), SEED
        ).figures
        results[frames] = figures["rank_1"].value, figures["eer"].value
    return results


def matched_groups(bodies: list[Body]) -> list[list[int]]:
    """For each real person, the simulated ones who are nearest in build. Nobody is used twice."""
    shapes = {
        entry.person: reading.estimate.coefficients[:SHAPE_SIZE]
        for entry, reading in read_rows(FOLDER, "first")
        if reading and entry.role == "enroll"
    }
    real = [[each[name] / 1000 for name in _BUILD] for each in map(measure_mm, shapes.values())]
    simulated = [[each[name] for name in _BUILD] for each in map(measure_body, bodies)]
    gaps = cdist(real, simulated).repeat(_GROUPS, axis=0)
    groups: list[list[int]] = linear_sum_assignment(gaps)[1].reshape(-1, _GROUPS).T.tolist()
    return groups


def main() -> None:
    bodies = population("benchmark")
    kinds = {"drawn at random": np.arange(_GROUPS * _PEOPLE).reshape(_GROUPS, -1).tolist()}
    if FOLDER.exists():
        kinds["matched in build"] = matched_groups(bodies)
    for kind, members in kinds.items():
        jobs = (delayed(one_group)(n, {i: bodies[i] for i in group}) for n, group in enumerate(members))
        groups = Parallel(n_jobs=-1)(jobs)
        for frames in groups[0]:
            rank_1, eer = np.mean([group[frames] for group in groups], axis=0)
            print(f"{kind:16} {frames:6} rank-1 {rank_1:.3f}, EER {eer:.3f}")


if __name__ == "__main__":
    main()

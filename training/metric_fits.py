"""Fits of simulated teams, for the metric and the score to learn from.

Strangers are made hard on purpose: a team is of one sex, in one uniform, before one sensor.
"""

from dataclasses import dataclass, replace

import numpy as np
from joblib import Memory, Parallel, delayed

from fitting.fit import BodyFit
from fitting.fitter import Fitter
from training.garment_files import collection
from training.paths import BUILD
from training.people import blends, draw_collection, draw_person
from training.simulator import sensors
from training.simulator.outfits import dress, dress_from
from training.simulator.stage import Cut
from training.simulator.visits import Day, Visit

SEED = 30
TEAM_SIZE = 36
_LENSES = (sensors.AZURE_BINNED, sensors.KINECT_V1_HALF, sensors.STEREO_WIDE, sensors.AZURE_BINNED)
TEAMS = 2 * len(_LENSES)
_STANDING_FRAMES, _ACTING_FRAMES = range(2, 60, 27), range(10, 50, 20)
_TURNING_FRAMES, _PASSING_FRAMES = range(90, 250, 30), range(16, 40, 9)


@dataclass(frozen=True)
class PersonFits:
    """All but `other_day` are in the team's uniform, and the sensor drifts between any two."""

    standing: list[BodyFit]
    turning: list[BodyFit]
    acting: list[BodyFit]
    passing: list[BodyFit]
    other_day: list[BodyFit]


def metric_fits() -> list[list[PersonFits]]:
    blends(), collection()  # once, and not in every worker
    cached = Memory(BUILD / "metric-fits", verbose=0).cache(_fit_team)
    return list(Parallel(n_jobs=-1)(delayed(cached)(team) for team in range(TEAMS)))


def without_pixels(fit: BodyFit) -> BodyFit:
    """Small enough to cache by the thousand."""
    return replace(
        fit, cloud=replace(fit.cloud, depth_mm=np.zeros((0, 0), np.uint16), hidden=np.zeros((0, 0), bool))
    )


def _fit_team(team: int) -> list[PersonFits]:
    rng, fitter, lens = np.random.default_rng([SEED, team]), Fitter(), _LENSES[team // 2]
    people = [draw_person(team % 2 == 1, rng, spread=1.0) for _ in range(TEAM_SIZE)]
    shared, found = Day.draw(people[0], lens, rng), []
    for person in people:
        uniform = np.random.default_rng([SEED, team, 1])
        day = replace(
            shared,
            outfit=dress_from(collection(), person, uniform) if team % 3 == 0 else dress(person, uniform),
        )
        first, other = day.later(rng), Day.draw(person, lens, rng, collection=draw_collection(rng)).later(rng)
        visits = (
            (Visit.standing(first, rng), _STANDING_FRAMES),
            (Visit.turning(first, rng), _TURNING_FRAMES),
            (Visit.acting(day.later(rng), rng), _ACTING_FRAMES),
            (Visit.passing(day.later(rng), rng), _PASSING_FRAMES),
            (Visit.standing(other, rng, 0.3), _ACTING_FRAMES),
        )
        fits = (fit_visit(visit, frames, fitter, rng) for visit, frames in visits)
        found.append(PersonFits(*([fit for fit in each if fit.hint is None] for each in fits)))
    return found


def fit_visit(visit: Visit, frames: range, fitter: Fitter, rng: np.random.Generator) -> list[BodyFit]:
    """Each frame on its own. Some come cut out, with no floor, as in published data sets."""
    camera = visit.day.camera
    whole_room = camera.lens != sensors.KINECT_V1_HALF or camera.pitch > 0.15
    cut = Cut(rng.uniform(0.01, 0.05), 0.0 if whole_room else rng.exponential(0.03), whole_room)
    return [without_pixels(fit) for fit in filter(None, map(fitter.fit, visit.clouds(frames, cut, rng)))]

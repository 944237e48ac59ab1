"""Fits of simulated people over several days, for the metric to learn from."""

from dataclasses import dataclass, replace

import numpy as np
from joblib import Memory, Parallel, delayed

from fitting.body.model import load_model
from fitting.body.rig import Body
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from training.paths import BUILD
from training.population import population
from training.simulator import sensors
from training.simulator.outfits import Person, dress
from training.simulator.stage import Cut
from training.simulator.visits import Day, Visit

SEED = 30
TEAM_SIZE = 50
_STANDING_FRAMES = range(2, 60, 27)
_ACTING_FRAMES = range(10, 50, 18)
LENSES = (sensors.AZURE_BINNED, sensors.KINECT_V1_HALF, sensors.AZURE_UNBINNED, sensors.KINECT_V1_HALF)


@dataclass(frozen=True)
class DayFits:
    standing: list[BodyFit]
    acting: list[BodyFit]


@dataclass(frozen=True)
class PersonFits:
    """A team is of one sex. On the `uniform` day its people dress alike and use the same sensor."""

    team: int
    uniform: DayFits
    days: tuple[DayFits, DayFits]


def metric_fits() -> list[PersonFits]:
    bodies, cached = (
        population("metric"),
        Memory(BUILD / "metric-fits", verbose=0).cache(_fit_team, ignore=["bodies"]),
    )
    teams = Parallel(n_jobs=-1)(
        delayed(cached)(team, load_model().id, bodies[team % 2 :: 2][team // 2 * TEAM_SIZE :][:TEAM_SIZE])
        for team in range(len(bodies) // TEAM_SIZE)
    )
    return [person for team in teams for person in team]


def without_pixels(fit: BodyFit) -> BodyFit:
    """Small enough to cache by the thousand."""
    return replace(
        fit, cloud=replace(fit.cloud, depth_mm=np.zeros((0, 0), np.uint16), hidden=np.zeros((0, 0), bool))
    )


def _fit_team(team: int, model_id: str, bodies: list[Body]) -> list[PersonFits]:
    rng, fitter, lens = np.random.default_rng([SEED, team]), Fitter(), LENSES[team // 2 % len(LENSES)]
    people = [Person.draw(body, team % 2 == 1, rng) for body in bodies]
    shared, found = Day.draw(people[0], lens, rng), []
    for person in people:
        in_uniform = replace(shared, outfit=dress(person, np.random.default_rng([SEED, team, 1])))
        uniform, first, second = (
            _fit_day(day, fitter, rng)
            for day in (in_uniform, Day.draw(person, lens, rng), Day.draw(person, lens, rng))
        )
        found.append(PersonFits(team, uniform, (first, second)))
    return found


def _fit_day(day: Day, fitter: Fitter, rng: np.random.Generator) -> DayFits:
    return DayFits(
        fit_visit(Visit.standing(day, rng), _STANDING_FRAMES, fitter, rng),
        fit_visit(Visit.acting(day, rng), _ACTING_FRAMES, fitter, rng),
    )


def fit_visit(visit: Visit, frames: range, fitter: Fitter, rng: np.random.Generator) -> list[BodyFit]:
    """Each frame on its own. Some come cut out, with no floor, as in published data sets."""
    camera = visit.day.camera
    whole_room = camera.lens != sensors.KINECT_V1_HALF or camera.pitch > 0.15
    cut = Cut(rng.uniform(0.01, 0.05), 0.0 if whole_room else rng.exponential(0.03), whole_room)
    return [without_pixels(fit) for fit in filter(None, map(fitter.fit, visit.clouds(frames, cut, rng)))]

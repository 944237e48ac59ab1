"""Simulated people, unseen in training, filmed in a furnished room on two days and segmented."""

from dataclasses import replace

import numpy as np
from joblib import Memory, Parallel, delayed

from capture.cloud import BodyCloud
from capture.lens import Lens
from capture.segmenter import Segmenter
from capture.zone import main_body
from fitting.body.model import load_model
from fitting.fit import BodyFit
from fitting.fitter import Fitter
from training.garment_files import collection
from training.metric_fits import without_pixels
from training.paths import ROOT
from training.population import population
from training.simulator.outfits import Person
from training.simulator.room import FRAME_RATE
from training.simulator.sensors import AZURE_BINNED, STEREO_WIDE, Sensor
from training.simulator.stage import aimed_camera
from training.simulator.visits import Day, Visit
from training.walks import gaits

SEED = 60
PEOPLE, BATCH = 160, 10
_MEMORY = Memory(ROOT / "build" / "simulated", verbose=0)
_STEPS = {"turn": 8, "across": 3, "away": 3, "stereo": 10}  # in frames
_STEP, _MOST_FRAMES = 6, 15


def fitted_visits(count: int) -> list[dict[str, list[BodyFit]]]:
    """Each person's fits, by the visits' names in `_visits`."""
    collection(held_out=True), gaits()  # once, and not in every worker
    jobs = (delayed(_MEMORY.cache(_fit))(first, load_model().id) for first in range(0, count, BATCH))
    return [visits for batch in Parallel(n_jobs=-1)(jobs) for visits in batch]


def _fit(first: int, model_id: str) -> list[dict[str, list[BodyFit]]]:
    def fits(clouds: list[bytes]) -> list[BodyFit]:
        return list(map(without_pixels, filter(None, map(Fitter().track, map(BodyCloud.from_bytes, clouds)))))

    return [{name: fits(clouds) for name, clouds in visits.items()} for visits in _MEMORY.cache(_film)(first)]


def _film(first: int) -> list[dict[str, list[bytes]]]:
    found = []
    for index, body in enumerate(population("benchmark")[first : first + BATCH], first):
        rng = np.random.default_rng([SEED, index])
        visits = _visits(Person.draw(body, index % 2 == 1, rng), rng)
        found.append({name: _clouds(name, visit, rng) for name, visit in visits.items()})
    return found


def _visits(person: Person, rng: np.random.Generator) -> dict[str, Visit]:
    """All but the last are in one outfit. The sensor drifts between any two."""
    one = two = Day.draw(person, AZURE_BINNED, rng, collection=collection(held_out=True))
    while two.outfit.garments[0] is one.outfit.garments[0]:
        two = Day.draw(person, AZURE_BINNED, rng, collection=collection(held_out=True))
    across, away = (gaits()[rng.integers(len(gaits()))] for _ in range(2))
    return {
        "standing": Visit.standing(one.later(rng), rng),
        "turn": Visit.turning(one.later(rng), rng),
        "same day": Visit.standing(one.later(rng), rng, 0.3),
        "across": Visit.passing(one.later(rng), rng, across, rng.choice([-1, 1]) * np.pi / 2),
        "away": Visit.passing(one.later(rng), rng, away, np.pi),
        "stereo": Visit.standing(_through(STEREO_WIDE, one, rng).later(rng), rng),
        "other day": Visit.standing(two.later(rng), rng, 0.3),
    }


def _through(lens: Lens, day: Day, rng: np.random.Generator) -> Day:
    camera = aimed_camera(lens, day.camera.height, day.distance, rng)
    return replace(day, camera=camera, sensor=replace(Sensor.draw(lens, rng), bridging=day.sensor.bridging))


def _clouds(name: str, visit: Visit, rng: np.random.Generator) -> list[bytes]:
    segmenter, frames = (
        Segmenter(),
        range(0, round(visit.motion.duration_s * FRAME_RATE), _STEPS.get(name, _STEP)),
    )
    bodies = (
        main_body(segmenter.step(each))
        for each in visit.frames(frames if name == "turn" else frames[:_MOST_FRAMES], rng)
    )
    return [replace(cloud, track=0).to_bytes() for cloud in bodies if cloud]

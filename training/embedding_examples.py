"""Fits of many simulated people, in several outfits and from every side, for the embedding networks."""

from dataclasses import replace

import numpy as np
from joblib import Memory, Parallel, delayed

from capture.arrays import F32, F64
from fitting.body.model import COEFFICIENTS
from fitting.embedding import SENSOR_DIRECTION, features
from fitting.fit import FACING, SIDES
from fitting.fitter import Fitter
from training.garment_files import collection
from training.metric_fits import fit_visit
from training.paths import BUILD
from training.people import blends, draw_collection, draw_lens, draw_person, true_shape
from training.simulator.outfits import Outfit
from training.simulator.visits import Day, Visit

SEED = 70
SHARDS = 43
_MEMORY = Memory(BUILD / "embedding", verbose=0)
_SHARD_PEOPLE = 100
_WIDEST_VARIATION = 1.6
_BARE_CHANCE = 0.05  # as scans often are
# A person's visits in each outfit. Those that may be either are drawn at random.
_VISITS = (("standing", "any", "any"), ("standing", "any"), ("facing",))
OUTFITS = [number for number, kinds in enumerate(_VISITS) for _ in kinds]


def examples() -> tuple[F32, F32, np.ndarray]:
    """Each usable fit's features, true shape, and person and outfit. One person's rows are together."""
    blends(), collection()  # once, and not in every worker
    parts = Parallel(n_jobs=-1)(delayed(_MEMORY.cache(_shard))(number) for number in range(SHARDS))
    found, truths, owners = map(np.concatenate, zip(*parts, strict=True))
    return found.astype(np.float32), truths.astype(np.float32), owners


def same_outfit_changes() -> F64:
    """How the coefficients differ between two frontal visits in one outfit."""
    found, _, owners = examples()
    across, _, along = found[:, SENSOR_DIRECTION].T
    facing = np.abs(np.arctan2(across, along)) < np.pi * len(FACING) / SIDES
    coefficients, owners = found[facing, :COEFFICIENTS].astype(np.float64), owners[facing]
    return np.asarray(np.diff(coefficients, axis=0)[(owners[1:] == owners[:-1]).all(axis=1)])


def _shard(number: int) -> tuple[np.ndarray, ...]:
    fitter, people = Fitter(), range(number * _SHARD_PEOPLE, (number + 1) * _SHARD_PEOPLE)
    found, truths, owners = zip(*(row for index in people for row in _rows(index, fitter)), strict=True)
    return np.array(found, np.float16), np.array(truths, np.float16), np.array(owners)


def _rows(index: int, fitter: Fitter) -> list[tuple[F32, F32, tuple[int, int]]]:
    rng, rows = np.random.default_rng([SEED, index]), []
    person = draw_person(index % 2 == 1, rng)
    truth = true_shape(person.body)
    for number, kinds in enumerate(_VISITS):
        variation = rng.uniform(1, _WIDEST_VARIATION)
        day = Day.draw(person, draw_lens(rng), rng, variation, collection=draw_collection(rng))
        outfit = _bare(day.outfit, rng) if rng.random() < _BARE_CHANCE else day.outfit
        for kind in kinds:
            # Simulated posture never changes, so it would give people away more than it really does.
            anew = replace(outfit, person=replace(person, habits=int(rng.integers(2**31))))
            visit = _visit(kind, replace(day, outfit=anew).later(rng), rng)
            frame = int(rng.integers(10, 50))
            fits = fit_visit(visit, range(frame, frame + 1), fitter, rng)
            rows += [(features(fit), truth, (index, number)) for fit in fits if fit.hint is None]
    return rows


def _visit(kind: str, day: Day, rng: np.random.Generator) -> Visit:
    chance = {"standing": 1.0, "facing": rng.uniform(0.5, 1), "any": rng.uniform(0, 0.8)}[kind]
    if chance < 0.25:
        return Visit.passing(day, rng)
    if chance < 0.5:
        return Visit.on_the_spot(day, "stand", 0.2, np.pi, rng)
    return Visit.acting(day, rng) if chance < 0.75 else Visit.standing(day, rng, 0.3)


def _bare(outfit: Outfit, rng: np.random.Generator) -> Outfit:
    scalp = outfit.scalp[: len(outfit.offsets)]
    hair = outfit.offsets * scalp[:, None] * np.float32(rng.random())
    return replace(outfit, offsets=hair, slack=0 * outfit.slack, scalp=scalp, skirt=0.0, garments=())

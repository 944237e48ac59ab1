"""Fits of many simulated people in three outfits each, with the truth, for the embedding network."""

from dataclasses import replace
from functools import cache

import numpy as np
from joblib import Memory, Parallel, delayed

from capture.arrays import F32
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.body.rig import Body
from fitting.embedding import features
from fitting.fitter import Fitter
from training.metric_fits import LENSES, fit_visit
from training.paths import BUILD
from training.population import population
from training.shape_space import principal_mixtures, vertex_features
from training.simulator.outfits import Outfit, Person
from training.simulator.visits import Day, Visit

SEED = 70
_MEMORY = Memory(BUILD / "embedding", verbose=0)
_SHARD_PEOPLE = 250
_DAYS = 3
_BLEND_AXES, _BLEND_SPREAD = 140, 1.1
_WIDEST_VARIATION = 1.6
_BARE_CHANCE = 0.05  # as scans often are
_ACTING_CHANCE = 0.7  # on the last day


def examples(shards: int) -> tuple[F32, F32, np.ndarray]:
    """Each usable fit's features, its true shape and its person. One person's rows are together."""
    _blends()  # once, and not in every worker
    parts = Parallel(n_jobs=-1)(delayed(_MEMORY.cache(_shard))(number) for number in range(shards))
    found, truths, people = map(np.concatenate, zip(*parts, strict=True))
    return found.astype(np.float32), truths.astype(np.float32), people


def _shard(number: int) -> tuple[np.ndarray, ...]:
    fitter, people = Fitter(), range(number * _SHARD_PEOPLE, (number + 1) * _SHARD_PEOPLE)
    found, truths, owners = zip(*(row for index in people for row in _rows(index, fitter)), strict=True)
    return np.array(found, np.float16), np.array(truths, np.float16), np.array(owners)


def _rows(index: int, fitter: Fitter) -> list[tuple[F32, F32, int]]:
    rng, female, rows = np.random.default_rng([SEED, index]), index % 2 == 1, []
    person = Person.draw(_blended_body(female, rng), female, rng)
    truth = _true_shape(person.body)
    for number in range(_DAYS):
        # Simulated posture never changes, so it would give people away more than it really does.
        anew, lens = replace(person, habits=int(rng.integers(2**31))), LENSES[rng.integers(len(LENSES))]
        day = Day.draw(anew, lens, rng, rng.uniform(1, _WIDEST_VARIATION))
        if rng.random() < _BARE_CHANCE:
            day = replace(day, outfit=_bare(day.outfit, rng))
        acting = number == _DAYS - 1 and rng.random() < _ACTING_CHANCE
        visit = Visit.acting(day, rng) if acting else Visit.standing(day, rng, 0.3)
        frame = int(rng.integers(10, 50))
        fits = fit_visit(visit, range(frame, frame + 1), fitter, rng)
        rows += [(features(fit), truth, index) for fit in fits if fit.hint is None]
    return rows


def _bare(outfit: Outfit, rng: np.random.Generator) -> Outfit:
    hair = outfit.offsets * outfit.scalp[:, None] * np.float32(rng.random())
    return replace(outfit, offsets=hair, slack=0 * outfit.slack, skirt=0.0)


def _blended_body(female: bool, rng: np.random.Generator) -> Body:
    """A new person from the population's spread, since the network would learn 1,600 by heart."""
    rig, axes = load_model().rig, _blends()[int(female)]
    shares = np.r_[1, _BLEND_SPREAD * rng.normal(size=_BLEND_AXES).clip(-3, 3)].astype(np.float32)
    vertices, joints = np.split(np.tensordot(shares, axes, 1), [len(rig.parts)])
    return Body(rig, vertices, joints.astype(np.float64))


@cache
def _blends() -> F32:
    return np.asarray(_MEMORY.cache(_principal_bodies)())


def _principal_bodies() -> F32:
    """For each sex, the mean and then the principal axes of vertices and joints together."""
    people, sexes = population("model"), []
    rig = people[0].rig
    for group in (people[0::2], people[1::2]):
        points = np.array([np.r_[body.vertices, body.joints] for body in group], np.float32)
        mean, skin = points.mean(axis=0), slice(len(rig.parts))
        weighted = vertex_features((points - mean)[:, skin], mean[skin], rig.faces)
        mixtures = principal_mixtures(weighted, _BLEND_AXES).astype(np.float32)
        sexes.append(np.r_[mean[None], np.tensordot(mixtures, points - mean, 1)])
    return np.array(sexes)


def _true_shape(body: Body) -> F32:
    model = load_model()
    offsets = vertex_features((body.vertices - model.mean)[None], model.mean, model.faces)
    return np.asarray(offsets[0] @ _unmixing())


@cache
def _unmixing() -> F32:
    model = load_model()
    axes = np.array([model.body(axis).vertices - model.mean for axis in np.eye(SHAPE_SIZE)])
    return np.asarray(np.linalg.pinv(vertex_features(axes, model.mean, model.faces)))

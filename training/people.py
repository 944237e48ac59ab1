"""As many people as training needs, blended from the population, and what they wear before which sensor."""

from functools import cache

import numpy as np

from capture.arrays import F32
from capture.lens import Lens
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.body.rig import Body
from training.garment_files import collection
from training.paths import BUILD
from training.population import population
from training.shape_space import principal_mixtures, vertex_features
from training.simulator import sensors
from training.simulator.garments import Collection
from training.simulator.outfits import Person

Rng = np.random.Generator
_BLEND_AXES = 140
_BLEND_STEP = 2e-5  # metres per stored unit
_MODELLED_CHANCE = 0.4
_LENSES = {
    sensors.AZURE_BINNED: 0.38,
    sensors.AZURE_UNBINNED: 0.12,
    sensors.KINECT_V1_HALF: 0.36,
    sensors.KINECT_V1: 0.02,
    sensors.STEREO_WIDE: 0.08,
    sensors.STEREO_NARROW: 0.04,
}


def draw_person(female: bool, rng: Rng, spread: float = 1.1) -> Person:
    """A new one, since a network would learn the population's 1,600 by heart."""
    rig, axes = load_model().rig, blends()[int(female)]
    shares = np.r_[1, spread * rng.normal(size=_BLEND_AXES).clip(-3, 3)].astype(np.float32)
    offsets, joints = np.split(np.tensordot(shares, axes, 1), [len(rig.parts)])
    return Person.draw(Body(rig, load_model().mean + offsets, load_model().mean_joints + joints), female, rng)


def draw_lens(rng: Rng) -> Lens:
    return list(_LENSES)[rng.choice(len(_LENSES), p=list(_LENSES.values()))]


def draw_collection(rng: Rng) -> Collection | None:
    """The modelled garments that training may see, or None for the wardrobe's rules."""
    return collection() if rng.random() < _MODELLED_CHANCE else None


def true_shape(body: Body) -> F32:
    model = load_model()
    offsets = vertex_features((body.vertices - model.mean)[None], model.mean, model.faces)
    return np.asarray(offsets[0] @ _unmixing())


@cache
def blends() -> F32:
    """For each sex, the mean's offset from the model's, then the principal axes of vertices and joints."""
    path = BUILD / "blends.npz"
    if not path.exists():
        people, model, sexes = population("model"), load_model(), []
        for group in (people[0::2], people[1::2]):
            points = np.array([np.r_[body.vertices, body.joints] for body in group], np.float32)
            mean, skin = points.mean(axis=0), slice(len(model.mean))
            weighted = vertex_features((points - mean)[:, skin], mean[skin], model.faces)
            mixtures = principal_mixtures(weighted, _BLEND_AXES).astype(np.float32)
            offset = mean - np.r_[model.mean, model.mean_joints]
            sexes.append(np.r_[offset[None], np.tensordot(mixtures, points - mean, 1)])
        np.savez_compressed(
            draft := path.with_suffix(".draft.npz"), np.rint(np.array(sexes) / _BLEND_STEP).astype(np.int16)
        )
        draft.replace(path)
    with np.load(path) as stored:
        return np.asarray(stored["arr_0"] * np.float32(_BLEND_STEP))


@cache
def _unmixing() -> F32:
    model = load_model()
    axes = np.array([model.body(axis).vertices - model.mean for axis in np.eye(SHAPE_SIZE)])
    return np.asarray(np.linalg.pinv(vertex_features(axes, model.mean, model.faces)))

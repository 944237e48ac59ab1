"""Clothes, shoes and hair that artists modelled, as meshes that follow the skin."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from capture.arrays import F32, Ints
from fitting.body.rig import Rig
from fitting.skeleton import JOINTS
from training.anny_source import strongest_weights

_KINDS = {"suit": "suit", "shoes": "shoes", "fedora": "hat"}


@dataclass(frozen=True, eq=False)
class Garment:
    """A vertex is a blend of its `anchors` on the skin by `shares`, plus its offset."""

    name: str
    faces: Ints
    anchors: Ints
    shares: F32
    offsets: F32
    covered: NDArray[np.bool_]  # of the skin's vertices

    @property
    def kind(self) -> str:
        return next((kind for word, kind in _KINDS.items() if word in self.name), "hair")

    @property
    def is_long_hair(self) -> bool:
        return self.kind == "hair" and not self.name.startswith(("short", "afro"))

    @cached_property
    def binding(self) -> csr_matrix:
        """From the skin's vertices to the garment's."""
        starts = np.arange(0, self.anchors.size + 1, self.anchors.shape[1])
        shape = len(self.anchors), len(self.covered)
        return csr_matrix((self.shares.ravel(), self.anchors.ravel(), starts), shape)


@dataclass(frozen=True)
class Collection:
    suits: tuple[Garment, ...]
    shoes: tuple[Garment, ...]
    hats: tuple[Garment, ...]
    hairstyles: tuple[Garment, ...]


@lru_cache(maxsize=8)
def dressed_rig(rig: Rig, garments: tuple[Garment, ...]) -> Rig:
    """The garments' vertices follow the skin's. Covered skin has no faces, so that it cannot poke through."""
    dense = np.zeros((len(rig.bones), len(JOINTS)), np.float32)
    np.put_along_axis(dense, rig.bones, rig.weights, axis=1)
    covered = np.any([each.covered for each in garments], axis=0)
    starts = np.cumsum([len(dense), *(len(each.anchors) for each in garments[:-1])]).tolist()
    faces = [each.faces + start for each, start in zip(garments, starts, strict=True)]
    bones, weights = strongest_weights(np.concatenate([each.binding @ dense for each in garments]))
    return Rig(
        np.concatenate([rig.faces[~covered[rig.faces].all(axis=1)], *faces]),
        np.r_[rig.bones, bones],
        np.r_[rig.weights, weights],
        rig.landmarks,
    )

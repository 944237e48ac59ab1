"""Keypoints from the depth network, shown the scan from all round. Limbs that touch do not mislead it."""

import numpy as np

from capture.arrays import F64
from capture.scans.rays import Solid
from fitting.first_guess.format import OTHER_SIDE_KEYPOINTS
from fitting.first_guess.network import guess
from fitting.scans.pairing import Keypoints
from fitting.view import look_at

_VIEWS, _DISTANCE = 6, 2.6
_LEAST_ERROR = 0.02


def keypoints_from_views(solid: Solid, up: F64) -> list[Keypoints]:
    """One for each way that the body may face. The solid is centred on the origin."""
    across, ahead = np.linalg.svd(up[None])[2][1:]
    places, errors = [], []
    for turn in np.arange(_VIEWS) * 2 * np.pi / _VIEWS:
        forward = np.cos(turn) * across + np.sin(turn) * ahead
        axes = np.array([np.cross(-up, forward), -up, forward])
        cloud = solid.depth_view(-_DISTANCE * forward, axes)
        if cloud.depth_mm.any():
            view = look_at(cloud)
            guessed = guess(view)
            places.append(guessed.keypoints @ view.rotation @ axes - _DISTANCE * forward)
            errors.append(guessed.errors)
    if not places:
        return []
    found = _pooled(np.array(places), np.array(errors))
    turned = Keypoints(found.places[OTHER_SIDE_KEYPOINTS], found.errors[OTHER_SIDE_KEYPOINTS])
    return [found, turned]


def _pooled(places: F64, errors: F64) -> Keypoints:
    """Views that mistake back for front are turned to agree with the surest one."""
    mean = places[np.median(errors, axis=1).argmin()].copy()
    misses = [
        np.linalg.norm(each - mean, axis=2).sum(axis=1) for each in (places, places[:, OTHER_SIDE_KEYPOINTS])
    ]
    turned = misses[1] < misses[0]
    places[turned], errors[turned] = (
        places[turned][:, OTHER_SIDE_KEYPOINTS],
        errors[turned][:, OTHER_SIDE_KEYPOINTS],
    )
    weights = errors**-2
    for _ in range(4):
        mean = np.einsum("vk,vkx->kx", weights / weights.sum(axis=0), places)
        weights = 1 / (errors**2 * (1 + np.square(places - mean).sum(axis=2) / (2 * errors) ** 2))
    return Keypoints(mean, np.maximum(weights.mean(axis=0) ** -0.5, _LEAST_ERROR))

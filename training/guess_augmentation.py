"""Roughen simulated views. Real cloth and sensors hide relief that the network would otherwise lean on."""

import cv2
import numpy as np
from numpy.typing import NDArray

from training.guess_frames import EMPTY
from training.simulator.sensors import blotches

type Image = NDArray[np.uint8]
_FAR = 255
_SAME_SURFACE = 9  # encoded depth steps


def roughen(image: Image, regions: Image, rng: np.random.Generator) -> None:
    """Change one encoded view and its regions in place."""
    depth = np.where(image > 0, image, _FAR).astype(np.uint8)
    if rng.random() < 0.6:  # narrow gaps close, and hollows fill
        kernel = np.ones((rng.choice([1, 3]), rng.choice([3, 3, 5])), np.uint8)
        closed = cv2.morphologyEx(depth, cv2.MORPH_OPEN, kernel)
        depth = np.where(blotches(image.shape, 14, rng) > rng.normal(-0.4, 0.7), closed, depth)
    if rng.random() < 0.5:  # outlines swell in places, as under a winter jacket
        swollen = cv2.erode(depth, np.ones((1, 3), np.uint8))
        depth = np.where(
            (depth == _FAR) & (blotches(image.shape, 16, rng) > rng.uniform(-1.2, 0.8)), swollen, depth
        )
    filled, relief = (depth < _FAR) | (image > 0), depth.astype(np.float32)
    if rng.random() < 0.7:
        sigma, weight = rng.uniform(0.6, 2.2), filled.astype(np.float32)
        smooth = cv2.GaussianBlur(relief * weight, (7, 7), sigma) / (
            cv2.GaussianBlur(weight, (7, 7), sigma) + 1e-6
        )
        change = smooth - relief
        relief += (
            change * np.clip(2 - 2 * np.abs(change) / _SAME_SURFACE, 0, 1) * np.float32(rng.uniform(0.5, 1))
        )
    relief += blotches(image.shape, rng.uniform(4, 14), rng) * np.float32(rng.uniform(0, 2))
    image[:] = np.clip(relief + 0.5, 1, 255) * filled
    grown = filled & (regions == EMPTY)
    regions[grown] = cv2.erode(regions, np.ones((3, 5), np.uint8))[grown]

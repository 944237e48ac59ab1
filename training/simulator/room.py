"""Whole depth frames of a furnished room with people in it."""

import cv2
import numpy as np

from capture.frame import DepthFrame
from training.simulator import props
from training.simulator.camera import Camera, Labels
from training.simulator.sensors import Sensor

FRAME_RATE = 30


class Room:
    """Furniture stands along the side walls and the back, and leaves the middle free."""

    def __init__(
        self, camera: Camera, sensor: Sensor, rng: np.random.Generator, pieces: int = 4, depth: float = 4.4
    ) -> None:
        self.camera, self._sensor, self._rng = camera, sensor, rng
        self._empty = camera.room((-rng.uniform(2.9, 3.4), rng.uniform(2.9, 3.4), depth))
        for x in np.linspace(-2.2, 2.2, pieces):
            camera.draw(props.furniture(rng).moved(np.eye(3), (x, 0, depth - 0.5)), *self._empty)

    def frame(self, index: int, meshes: list[props.Mesh], quiet: bool = False) -> tuple[DepthFrame, Labels]:
        """The sensor's reading with those meshes in the room, and each pixel's true label.

        A `quiet` room has noise only on and round the meshes, and so compresses well.
        """
        depth, labels = self._empty[0].copy(), self._empty[1].copy()
        for mesh in meshes:
            self.camera.draw(mesh, depth, labels)
        depth_mm, labels = self._sensor.read(depth, labels, self._rng)
        if quiet:
            clear = cv2.dilate((depth < self._empty[0]).view(np.uint8), np.ones((5, 5), np.uint8)) == 0
            depth_mm[clear] = 8 * np.rint(np.nan_to_num(depth[clear], posinf=0) * 125)
        return DepthFrame(depth_mm, self.camera.lens, index, index / FRAME_RATE, self.camera.up), labels

"""What real sensors do to a clean depth image."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32
from capture.lens import Lens
from training.simulator.camera import Labels
from training.simulator.props import HAIR

Rng = np.random.Generator
# The factory calibration of the Azure Kinect in pyk4a's sample files.
AZURE_UNBINNED = Lens(
    640, 576, 504.6076, 504.7325, 332.7811, 348.8297,
    radial=(0.5479398, -0.0209714, -0.0026522, 0.8896791, 0.0861302, -0.0139104),
    tangential=(2.05575e-5, -7.21042e-5),
    max_radius=1.74,
)  # fmt: skip
AZURE_BINNED = replace(
    AZURE_UNBINNED, width=320, height=288, fx=252.3038, fy=252.3663, cx=166.1405, cy=174.1649
)
KINECT_V1_HALF = Lens(320, 240, 285.63, 285.63, 160, 120)
KINECT_V1 = Lens(640, 480, 571.26, 571.26, 319.5, 239.5)
# A RealSense D435, and a D415 on its side.
STEREO_WIDE, STEREO_NARROW = Lens(640, 480, 385, 385, 319.5, 239.5), Lens(480, 640, 610, 610, 239.5, 319.5)
_DISPARITY_STEP = 2.93e-3  # 1/m: 23 mm of depth at 2.8 m
_EDGE_JUMP = 0.08
_FARTHEST = 8.0


@dataclass(frozen=True)
class Sensor:
    """One unit on one day. The Azure Kinect times light, the first Kinect matches a pattern of dots, and a
    RealSense matches two pictures."""

    lens: Lens
    scale_error: float = 0.0
    offset: float = 0.0
    noisiness: float = 1.0
    hair_loss: float = 0.0  # the share of hair too dark to read
    bridging: float = 0.0  # how wide a gap or crease the block matcher closes, in blocks
    pattern: int = 0  # seeds the errors that hold still from frame to frame; 0 for none
    edge_loss: float = 0.0  # metres of a body's rim that return too little light

    @classmethod
    def draw(cls, lens: Lens, rng: Rng, variation: float = 1.0) -> Sensor:
        hair_loss = rng.uniform(0.2, 0.9) if rng.random() < 0.2 else 0.0
        return cls(
            lens,
            rng.normal(0, 0.001 * variation),
            rng.normal(0, 0.005 * variation),
            rng.uniform(0.6, 1.6),
            hair_loss,
        )

    def drifted(self, rng: Rng) -> Sensor:
        """The same unit at another visit. It warms up, and the person stands in another part of its view."""
        scale_error = self.scale_error + rng.normal(0, 0.004)
        bridging = self.bridging * rng.uniform(0.6, 1.4)
        edge_loss = rng.uniform(0, 0.02) * (rng.random() < 0.25)
        return replace(
            self,
            scale_error=scale_error,
            bridging=bridging,
            pattern=int(rng.integers(1, 2**31)),
            edge_loss=edge_loss,
        )

    def read(self, depth: F32, labels: Labels, rng: Rng) -> tuple[NDArray[np.uint16], Labels]:
        """Millimetres, and the labels of what each pixel ended up showing."""
        depth = np.minimum(depth, np.float32(2 * _FARTHEST))
        corrupt = self._time_of_flight if any(self.lens.radial) else self._structured_light
        depth, labels = (self._stereo if self.lens in (STEREO_WIDE, STEREO_NARROW) else corrupt)(
            depth, labels, rng
        )
        depth[depth > _FARTHEST] = 0
        if self.hair_loss:
            depth[(labels == HAIR) & (blotches(depth.shape, 3, rng) < 3 * self.hair_loss - 1.5)] = 0
        measured = np.where(depth > 0, depth * (1 + self.scale_error) + self.offset, 0)
        return np.rint(measured * 1000).astype(np.uint16), labels

    def _time_of_flight(self, depth: F32, labels: Labels, rng: Rng) -> tuple[F32, Labels]:
        kernel = np.ones((3, 3), np.uint8)
        nearest, farthest = cv2.erode(depth, kernel), cv2.dilate(depth, kernel)
        slope = np.minimum((farthest - nearest) * self.lens.fx / (2.5 * depth), 3)
        binning = self.lens.fx / AZURE_UNBINNED.fx
        sigma = np.minimum(self.noisiness * (0.001 + 0.0005 * binning * depth**2) * (1 + 0.5 * slope), 0.017)
        noisy = depth + sigma * rng.standard_normal(depth.shape, np.float32)
        noisy += np.float32(0.0015) * blotches(depth.shape, 0.1 * self.lens.fx / 2.5, rng)  # multipath
        noisy += np.float32(0.003) * self._fixed_blotches(depth.shape, 0.15 * self.lens.fx)
        # A pixel across an edge mixes both depths; the sensor discards most of those, and the rest fly.
        chance = rng.random(depth.shape, np.float32)
        on_edge = farthest - nearest > _EDGE_JUMP * np.maximum(1, depth / 2.5)
        behind = depth - nearest > farthest - depth
        flying = on_edge & (chance < 0.06)
        noisy[flying] = (nearest + np.minimum(farthest - nearest, 1) * chance / 0.06)[flying]
        noisy[on_edge & (chance > np.where(behind, 0.35, 0.95 - 0.12 * self.noisiness * nearest))] = 0
        noisy[chance > 0.999] = 0
        if self.edge_loss:
            inward = cv2.distanceTransform((~(on_edge & behind)).view(np.uint8), cv2.DIST_L2, 3)
            noisy[(inward + chance - 1) * depth < self.edge_loss * self.lens.fx] = 0
        return noisy, labels

    def _structured_light(self, depth: F32, labels: Labels, rng: Rng) -> tuple[F32, Labels]:
        window = self.lens.fx / KINECT_V1.fx * 7  # of the block matcher, in pixels
        rows, columns = np.indices(depth.shape, dtype=np.float32)
        wobble = np.float32(0.13 * window * self.noisiness)
        across, down = (axis + wobble * blotches(depth.shape, window, rng) for axis in (columns, rows))
        nearest_pixel = (across, down, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        depth = np.asarray(cv2.remap(depth, *nearest_pixel), np.float32)
        labels = np.asarray(cv2.remap(labels, *nearest_pixel), np.uint8)
        # Near things swell, since a block that overlaps one takes its depth.
        kernel = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        nearest = cv2.erode(depth, kernel)
        swollen = (depth - nearest > _EDGE_JUMP) & (blotches(depth.shape, window, rng) < window / 3.5 - 1)
        depth, labels = (
            np.where(swollen, nearest, depth),
            np.where(swollen, cv2.erode(labels, kernel), labels),
        )
        if self.bridging:
            span = np.ones((1, 2 * round(self.bridging * window / 2) + 1), np.uint8)
            bridged = cv2.morphologyEx(depth, cv2.MORPH_OPEN, span)
            closes = (blotches(depth.shape, 3 * window, rng) > -0.8) & (bridged < depth)
            depth, labels = (
                np.where(closes, bridged, depth),
                np.where(closes, cv2.erode(labels, span), labels),
            )
        smooth = cv2.blur(depth, (3, 3))
        depth = np.where(np.abs(smooth - depth) < 0.02, smooth, depth)
        steps = 1 / (depth * np.float32(_DISPARITY_STEP))
        steps += np.float32(0.3 * self.noisiness) * blotches(depth.shape, window, rng)
        steps += self._column_bands(depth.shape[1]) + 0.25 * self._fixed_blotches(
            depth.shape, 0.12 * self.lens.fx
        )
        return (1 / (np.rint(steps) * np.float32(_DISPARITY_STEP))).astype(np.float32), labels

    def _stereo(self, depth: F32, labels: Labels, rng: Rng) -> tuple[F32, Labels]:
        """Outlines swell and blur, gaps close, and the surface ripples by the square of the range."""
        window = self.lens.fx / 60
        swelling = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(window / 5) + 1,) * 2)
        closing = np.ones((3, 2 * round(window * (0.3 + self.bridging / 2)) + 1), np.uint8)
        nearer = cv2.morphologyEx(cv2.erode(depth, swelling), cv2.MORPH_OPEN, closing)
        grows = (depth - nearer > 0.03) & (blotches(depth.shape, 2 * window, rng) > -0.6)
        labels = np.where(grows, cv2.erode(cv2.erode(labels, swelling), closing), labels)
        depth = np.where(grows, nearer, depth)
        change = cv2.GaussianBlur(depth, (0, 0), window / 4) - depth
        ripples = blotches(depth.shape, 1.5 * window, rng) + self._fixed_blotches(depth.shape, 5 * window)
        noisy = (
            depth
            + change * np.clip(2 - np.abs(change) / 0.06, 0, 1)
            + 0.0013 * self.noisiness * depth**2 * ripples
        )
        noisy[(change < -0.25) & (blotches(depth.shape, 3 * window, rng) > -0.5)] = (
            0  # one eye cannot see there
        )
        return noisy.astype(np.float32), labels

    def _fixed_blotches(self, shape: tuple[int, ...], size: float) -> F32 | float:
        return blotches(shape, size, np.random.default_rng(self.pattern)) if self.pattern else 0.0

    def _column_bands(self, width: int) -> F32:
        """In disparity steps. A first Kinect's columns err together, in bands that shift as it warms up."""
        rng = np.random.default_rng([self.pattern, 1])
        period = rng.uniform(0.07, 0.25) * self.lens.fx
        sawtooth = (np.arange(width) / period + rng.random()) % 1 - 0.5
        bands = rng.normal(0, 0.6) * sawtooth + 0.3 * blotches((1, width), period / 2, rng)[0]
        return np.asarray(bands * bool(self.pattern), np.float32)


def blotches(shape: tuple[int, ...], size: float, rng: Rng) -> F32:
    """Noise of about unit variance that changes over `size` pixels."""
    coarse = rng.standard_normal((int(shape[0] / size) + 2, int(shape[1] / size) + 2), np.float32)
    return np.asarray(
        cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC) * 1.15, np.float32
    )

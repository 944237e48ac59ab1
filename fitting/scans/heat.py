"""Heat diffusion on a scan, and the salient points that it brings out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from capture.arrays import F32, F64
from capture.scan import BodyScan
from fitting.scans.geodesics import Geodesics
from fitting.scans.spectrum import eigenpairs

type Scale = Literal["coarse", "middle", "fine"]
SCALES: dict[Scale, int] = {"coarse": 100, "middle": 25, "fine": 0}  # the paper's s
TIMES = 101
FAR_APART = 0.5  # metres along the surface: two hands or feet are farther, and two fingers of a hand nearer
_PEAK_RADIUS = 0.045  # metres along the surface, so that the mesh's resolution does not matter


@dataclass(frozen=True, eq=False)
class Salient:
    """The maxima of the autodiffusion function at all three scales, coarse first.

    `scales` index SCALES, `signatures` are (points, TIMES) and `distances` are geodesic, between them.
    Those beyond FAR_APART are infinite.
    """

    vertices: NDArray[np.intp]
    scales: NDArray[np.intp]
    signatures: F32
    distances: F64


@dataclass(frozen=True, eq=False)
class Heat:
    """`autodiffusion` is (vertices, TIMES), from the finest scale to the coarsest, for a unit area."""

    eigenvalues: F64
    autodiffusion: F32
    salient: Salient
    geodesics: Geodesics

    def at(self, scale: Scale) -> F32:
        """The autodiffusion function at each vertex."""
        return self.autodiffusion[:, SCALES[scale]]


def diffuse(scan: BodyScan) -> Heat:
    values, functions = eigenpairs(scan.vertices, scan.faces)
    times = 4 * np.log(10) / np.geomspace(values[-1], max(values[1], 1e-3), TIMES)
    decay = np.exp(-np.outer(values[1:], times).clip(max=60)).astype(np.float32)
    # The constant term is left out until the peaks are found: single precision would round them away.
    excess = np.square(functions[:, 1:]) @ decay
    geodesics = Geodesics(scan.vertices, scan.faces)
    peaks = [geodesics.peaks(excess[:, time], _PEAK_RADIUS) for time in SCALES.values()]
    vertices, scales = np.concatenate(peaks), np.arange(len(SCALES)).repeat([len(each) for each in peaks])
    autodiffusion = 1 + excess
    salient = Salient(vertices, scales, autodiffusion[vertices], geodesics.between(vertices, FAR_APART))
    return Heat(values, autodiffusion, salient, geodesics)

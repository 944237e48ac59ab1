"""Simulated scans in the landmark paper's four groups, with the true place of every salient point."""

from dataclasses import dataclass

import numpy as np
from joblib import Memory
from numpy.typing import NDArray
from scipy.spatial import KDTree

from capture.arrays import F32
from capture.scan import BodyScan, area_vectors
from capture.scans import RawScan, cleaned
from fitting.body.rig import Body
from fitting.scans.heat import Salient, diffuse
from training.paths import BUILD
from training.simulator import scanner
from training.simulator.outfits import Person

GROUPS = ("obese women", "women", "men, standard pose", "men, varying poses")
TOUCHING = "men, limbs touching"  # not in the paper
_NORMAL_BMI = (18.5, 27)
_BODY_DENSITY = 1010
cached = Memory(BUILD / "scans", verbose=0).cache


@dataclass(frozen=True, eq=False)
class SimulatedScan:
    """`truth` is the posed template that was scanned."""

    group: str
    scan: BodyScan
    salient: Salient
    truth: F32

    @property
    def places(self) -> NDArray[np.intp]:
        """The template's vertex at each salient point."""
        return np.asarray(KDTree(self.truth).query(self.scan.vertices[self.salient.vertices])[1])


def scan_set(
    bodies: list[Body], each: int, seed: int, groups: tuple[str, ...] = GROUPS
) -> list[SimulatedScan]:
    """Nobody is scanned twice. `bodies` has men at even places and women at odd ones."""
    men, women = (
        [body for body in bodies[sex::2] if _NORMAL_BMI[0] < body_mass_index(body) < _NORMAL_BMI[1]]
        for sex in (0, 1)
    )
    obese = sorted(bodies[1::2], key=body_mass_index, reverse=True)
    members = dict(zip((*GROUPS, TOUCHING), (obese, women, men[::3], men[1::3], men[2::3]), strict=True))
    return [
        _simulate(body, group, (seed, list(members).index(group), index))
        for group in groups
        for index, body in enumerate(members[group][:each])
    ]


def mass_kg(body: Body) -> float:
    vertices, faces = body.vertices.astype(np.float64), body.rig.faces
    return float(_BODY_DENSITY * np.sum(area_vectors(vertices, faces) * vertices[faces[:, 0]]) / 3)


def body_mass_index(body: Body) -> float:
    return mass_kg(body) / float(np.ptp(body.vertices[:, 1])) ** 2


def _simulate(body: Body, group: str, seed: tuple[int, ...]) -> SimulatedScan:
    rng, female = np.random.default_rng(seed), "women" in group
    person = Person.draw(body, female, rng)
    if group in GROUPS[:3]:
        pose = scanner.standard_pose(person, rng)
    else:
        pose = scanner.varied_pose(person, rng, touching=group == TOUCHING)
    figure = scanner.posed(scanner.undressed(person, rng, hair=female), pose, rng)
    stored, salient = _analyse(scanner.scanned(figure, rng))
    return SimulatedScan(group, BodyScan.from_bytes(stored), salient, figure.mesh.vertices)


@cached  # type: ignore[untyped-decorator]
def _analyse(raw: RawScan) -> tuple[bytes, Salient]:
    scan = cleaned(raw)
    return scan.to_bytes(), diffuse(scan).salient

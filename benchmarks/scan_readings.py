"""What the whole scan pipeline makes of simulated people, cached for the benchmarks of searching."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from capture.arrays import F32, F64
from capture.errors import InputError
from capture.scans import RawScan, cleaned
from fitting.body.model import load_model
from fitting.fitter import Fitter
from fitting.scans.fit import fit_scan
from fitting.scans.synthetic_views import synthetic_views
from matching.enrolment import gallery_rows
from matching.evidence import Estimate, Evidence
from matching.gallery.records import Enrolment
from matching.scans import scan_enrolment
from training.population import population
from training.scan_sets import cached
from training.simulator import scanner
from training.simulator.outfits import Person
from training.simulator.stage import PlacedBody

SEED = 52
LOST_LIMB_MM = 100
type Scanner = Callable[[PlacedBody, np.random.Generator], RawScan]


@dataclass(frozen=True, eq=False)
class ScanReading:
    """`spectrum` has the Laplacian's eigenvalues at true size. A scan with a hint has no `enrolments`."""

    shape: F64
    spectrum: F64
    estimate: Estimate
    enrolments: tuple[Enrolment, ...]
    error_mm: float  # of the body part that the fit placed worst


def people(first: int, count: int) -> list[Person]:
    """Unseen in training; men and women in turn."""
    return [
        Person.draw(body, index % 2 == 1, np.random.default_rng([SEED, index]))
        for index, body in list(enumerate(population("benchmark")))[first : first + count]
    ]


def standing_scan(person: Person, scan: Scanner) -> ScanReading:
    rng = np.random.default_rng([SEED, person.habits])
    return _scan(person, scanner.standard_pose(person, rng), scan, rng)


def scans_in_poses(person: Person, count: int, scan: Scanner) -> list[ScanReading]:
    """Limbs touch the body in every third pose."""
    rng = np.random.default_rng([SEED, person.habits])
    return [
        _scan(person, scanner.varied_pose(person, rng, index % 3 == 2), scan, rng) for index in range(count)
    ]


def _scan(person: Person, pose: F64, scan: Scanner, rng: np.random.Generator) -> ScanReading:
    figure = scanner.posed(scanner.undressed(person, rng, hair=False), pose, rng)
    return ScanReading(*_read(scan(figure, rng), figure.mesh.vertices, load_model().id))


@cached  # type: ignore[untyped-decorator]
def _read(raw: RawScan, truth: F32, model_id: str) -> tuple[F64, F64, Estimate, tuple[Enrolment, ...], float]:
    fit = fit_scan(cleaned(raw))
    evidence = Evidence(synthetic_views(fit, _fitter()))
    try:
        enrolments = tuple(replace(row, views=()) for row in gallery_rows(scan_enrolment(fit, evidence)))
    except InputError:
        enrolments = ()
    estimate = evidence.estimate()
    return (
        fit.shape,
        fit.heat.eigenvalues / fit.scan.areas.sum(),
        estimate,
        enrolments,
        worst_part_mm(fit.vertices, truth),
    )


@cache
def _fitter() -> Fitter:
    return Fitter()


def worst_part_mm(fitted: F64, truth: F32) -> float:
    """The mean distance from their true places of the vertices of the part that is placed worst."""
    parts = load_model().rig.parts
    return 1000 * float(
        (np.bincount(parts, np.linalg.norm(fitted - truth, axis=1)) / np.bincount(parts)).max()
    )

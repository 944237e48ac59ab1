"""Whether a figure is shaped like a person."""

from itertools import pairwise
from statistics import fmean

from capture.segmentation.foreground import NO_FLOOR
from capture.segmentation.silhouette import BAND_M, Silhouette

MIN_AREA_M2, MAX_AREA_M2 = 0.16, 1.6
_MAX_ODDNESS, _MAX_HEADLESS_ODDNESS = 1.8, 1.1
_NEWCOMER_ALLOWANCE = 1.0  # furniture seldom walks in
_MAX_GIRTH_OF_ONE_M = 0.52


def could_be_body(silhouette: Silhouette) -> bool:
    """The least that any body meets, in any pose."""
    return (
        MIN_AREA_M2 < silhouette.area < MAX_AREA_M2
        and silhouette.top - silhouette.bottom > 0.55
        and silhouette.touching < 0.4 * silhouette.outline
    )


def are_halves(a: Silhouette, b: Silhouette, apart_m: float) -> bool:
    """Whether two figures are joined or stand on one spot, and together are no bulkier than one person."""
    girth = (a.area + b.area) / (max(a.top, b.top) - min(a.bottom, b.bottom) + 1e-6)
    is_joined = min(a.touching, b.touching) > 0.08 * min(a.outline, b.outline)
    return apart_m < (0.8 if is_joined else 0.45) and girth < _MAX_GIRTH_OF_ONE_M


def is_person_with_head(silhouette: Silhouette, floor_level: float, has_moved_in: bool) -> bool:
    return (
        could_be_body(silhouette)
        and oddness(silhouette, floor_level) < _MAX_ODDNESS + has_moved_in * _NEWCOMER_ALLOWANCE
    )


def is_tall_enough(top: float, floor_level: float) -> bool:
    """With no head to go by, anything lower is more likely a chair."""
    return top - floor_level > 1.25


def is_worth_growing(silhouette: Silhouette, floor_level: float, has_moved_in: bool) -> bool:
    """Whether a piece with no head to be seen might be a person, once its loose limbs are added."""
    return (
        could_be_body(silhouette)
        and silhouette.clear > 0.8 * silhouette.outline
        and oddness(silhouette, floor_level)
        < _MAX_HEADLESS_ODDNESS + 0.3 + has_moved_in * _NEWCOMER_ALLOWANCE
    )


def is_person_alone(silhouette: Silhouette, floor_level: float, has_moved_in: bool) -> bool:
    """The stricter test for a shape with no head to be seen: bent over, arms raised, or cut by the frame."""
    is_grounded = floor_level == NO_FLOOR or silhouette.bottom - floor_level < (
        0.65 if silhouette.framed else 0.4
    )
    return (
        could_be_body(silhouette)
        and is_tall_enough(silhouette.top, floor_level)
        and (has_moved_in or (is_grounded and silhouette.area > 0.28))
        and 0.9 < silhouette.top - silhouette.bottom < 2.65
        and oddness(silhouette, floor_level) < _MAX_HEADLESS_ODDNESS + has_moved_in * _NEWCOMER_ALLOWANCE
    )


def oddness(silhouette: Silhouette, floor_level: float) -> float:
    """How unlike a person a shape is. A pose or a bag can explain any one trait, but not several."""
    breadths = silhouette.breadths[: max(7, int((silhouette.top - silhouette.bottom) / BAND_M))].tolist()
    body, widest = breadths[3:], sorted(breadths)[-3]
    head, trunk, legs = fmean(breadths[:2]), fmean(body[:4]) + 1e-6, fmean(breadths[-5:-1])
    jaggedness = fmean([abs(a - b) for a, b in pairwise(body[:-1])]) / (fmean(body) + 1e-6)
    # A head is hardly narrower than a trunk seen from the side, and the frame may have cut it off.
    blunt_top = min(_ramp(head / trunk, 0.45, 0.8), _ramp(head, 0.15, 0.27)) * (
        0.5 if silhouette.framed else 1.5
    )
    is_tall = silhouette.top - silhouette.bottom > 1.4  # sitting, the legs and a chair are the widest part
    return (
        blunt_top
        + _ramp(jaggedness, 0.18, 0.4)
        + 1.5 * _ramp(silhouette.outline**2 / silhouette.area, 200, 500)
        + _ramp(trunk, 0.6, 0.8)
        + 0.7 * _ramp(min(body[:-1][:7]), 0.2, 0.1)
        + (0.7 if is_tall else 0.3) * _ramp(legs / (widest + 1e-6), 0.7, 1.0)
        + 0.7 * _ramp(silhouette.bulge, 0.012, 0.0)
        + _ramp(silhouette.touching / silhouette.outline, 0.1, 0.35)
        + 0.5 * _ramp(silhouette.covered / silhouette.outline, 0.25, 0.6)
        + 0.7 * _ramp(silhouette.framed, 0.25, 0.6)
        + (floor_level != NO_FLOOR) * _ramp(silhouette.top - floor_level, 2.0, 2.3)
    )


def _ramp(value: float, usual: float, odd: float) -> float:
    return min(1.0, max(0.0, (value - usual) / (odd - usual)))

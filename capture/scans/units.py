"""Scan files name no unit, but an adult's size tells metres, centimetres and millimetres apart."""

from dataclasses import replace

import numpy as np

from capture.errors import InputError
from capture.scans.files import RawScan

_UNITS = {1.0: "metres", 100.0: "centimetres", 1000.0: "millimetres"}
_SMALLEST_SPAN = 0.6  # of somebody crouching; ten times that leaves room for a floor
_FARTHEST = 10.0  # from the middle of the scan
_SKIN_AREA = (0.9, 3.6)  # square metres, of a small adult and of a large one in a coat
_ASK = "Say which unit it is in with --units (m, cm, mm or in), or with --depth-scale in units per metre."


def in_metres(raw: RawScan, units_per_metre: float | None) -> tuple[RawScan, float]:
    """The scan without what lies far off, and its units per metre."""
    some = raw.vertices[:: 1 + len(raw.vertices) // 20_000]
    middle = np.median(some, axis=0)
    if units_per_metre is None:
        span = 2 * float(np.quantile(np.linalg.norm(some - middle, axis=1), 0.95))
        fitting = [unit for unit in _UNITS if _SMALLEST_SPAN <= span / unit < 10 * _SMALLEST_SPAN]
        if not fitting:
            raise InputError(f"it is about {span:.3g} units across, which is no adult in m, cm or mm. {_ASK}")
        units_per_metre = fitting[0]
    near = np.abs(raw.vertices - middle).max(axis=1) < _FARTHEST * units_per_metre
    if near.mean() < 0.5:
        raise InputError(f"read in {_named(units_per_metre)}, it is far larger than a person. {_ASK}")
    if len(raw.faces):
        raw = replace(raw, faces=raw.faces[near[raw.faces].all(axis=1)])
    else:
        raw = RawScan(raw.vertices[near], raw.faces, None if raw.normals is None else raw.normals[near])
    return replace(raw, vertices=raw.vertices / units_per_metre), units_per_metre


def require_adult_size(area: float, units_per_metre: float, slack: float = 1) -> None:
    if not _SKIN_AREA[0] / slack < area < _SKIN_AREA[1] * slack:
        raise InputError(
            f"read in {_named(units_per_metre)}, its main piece has {area:.2g} square metres of surface, and "
            f"an adult has about 2. Is it one whole body? {_ASK}"
        )


def _named(units_per_metre: float) -> str:
    return _UNITS.get(units_per_metre, f"{units_per_metre:.4g} units per metre")

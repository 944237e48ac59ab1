"""Decides which cells are whose: seeds from heads, tracks and lone figures, grown and then judged."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np

from capture.compiled import lean_kernel
from capture.segmentation import likeness
from capture.segmentation.cut_out import is_cut_out, whole_cut_out
from capture.segmentation.foreground import Foreground
from capture.segmentation.furniture import FURNITURE, NEW, Familiarity, prevailing
from capture.segmentation.grid import Array, Indices, Labels
from capture.segmentation.growth import NOBODY, REACH_M, grow
from capture.segmentation.heads import find_heads
from capture.segmentation.limbs import attach_limbs
from capture.segmentation.silhouette import Silhouette, measure

MAX_BODIES = 16
_HEAD_FROM_CHEST_M = 0.7
_CHEST_SEARCH_M = 0.25
_CHEST_BELOW_CROWN_M = 0.4
_SIDE_CELLS = 12  # many sensors leave a blank border


class _Clue(Enum):
    HEAD = auto()
    TRACK = auto()
    OUTLINE = auto()


@dataclass(frozen=True, eq=False)
class _Seed:
    clue: _Clue
    cells: Indices
    crown: Array  # where the trunk stands, at the height of the top of the head
    is_tracked: bool = False


@dataclass(frozen=True, eq=False)
class Bodies:
    """`owner` is each cell's body, or NOBODY. A body is `recognised` by its shape, or else only followed."""

    owner: Labels
    windows: Indices
    recognised: list[bool]


def find_bodies(foreground: Foreground, expected_chests: list[Array], familiarity: Familiarity) -> Bodies:
    """A body that was at one of `expected_chests` is followed even when it no longer looks like one."""
    seeds, headless_chests = _heads(foreground, expected_chests, familiarity)
    seeds += _followed(foreground, seeds, headless_chests, familiarity)
    seeds += _lone_silhouettes(foreground, seeds, familiarity)
    bodies = _grow_plausible(foreground, seeds[:MAX_BODIES], familiarity)
    if len(bodies.windows) < 2 and is_cut_out(foreground):
        return Bodies(*whole_cut_out(foreground), [True])
    return bodies


def _grow_plausible(foreground: Foreground, seeds: list[_Seed], familiarity: Familiarity) -> Bodies:
    """Grows the seeds, dropping those that make no body, so that their cells go to the rest."""
    while seeds:
        crowns = np.array([seed.crown for seed in seeds])
        owner, windows = grow(foreground, [seed.cells for seed in seeds], crowns)
        attach_limbs(foreground, owner, windows, crowns, _pieces(foreground, seeds))
        silhouettes = [measure(foreground, owner, body, window) for body, window in enumerate(windows)]
        if rejoined := _rejoin_halves(seeds, silhouettes):
            seeds = rejoined
            continue
        recognised = [
            _is_recognised(
                seed,
                silhouettes[body],
                foreground,
                prevailing(familiarity, owner, body, windows[body]) == NEW,
            )
            for body, seed in enumerate(seeds)
        ]
        kept = [
            seed
            for seed, silhouette, is_recognised in zip(seeds, silhouettes, recognised, strict=True)
            if is_recognised or (seed.is_tracked and likeness.could_be_body(silhouette))
        ]
        if len(kept) == len(seeds):
            return Bodies(owner, windows, recognised)
        seeds = kept
    return Bodies(np.full(foreground.z.shape, NOBODY, np.int32), np.zeros((0, 4), np.int64), [])


def _is_recognised(seed: _Seed, silhouette: Silhouette, foreground: Foreground, has_moved_in: bool) -> bool:
    judge = likeness.is_person_with_head if seed.clue is _Clue.HEAD else likeness.is_person_alone
    return judge(silhouette, foreground.floor_level, has_moved_in)


def _rejoin_halves(seeds: list[_Seed], silhouettes: list[Silhouette]) -> list[_Seed] | None:
    """The seeds with two made into one, if two have divided a person between them."""
    for (first, first_silhouette), (second, second_silhouette) in combinations(
        zip(seeds, silhouettes, strict=True), 2
    ):
        if likeness.are_halves(first_silhouette, second_silhouette, _apart(first.crown, second.crown)):
            cells, is_tracked = np.vstack([first.cells, second.cells]), first.is_tracked or second.is_tracked
            whole = _Seed(first.clue, cells, first.crown, is_tracked)
            return [whole if seed is first else seed for seed in seeds if seed is not second]
    return None


def _pieces(foreground: Foreground, seeds: list[_Seed]) -> Labels:
    cells = np.concatenate([np.empty((0, 2), np.int64), *(seed.cells for seed in seeds)])
    return np.asarray(foreground.piece[cells[:, 0], cells[:, 1]])


def _heads(
    foreground: Foreground, chests: list[Array], familiarity: Familiarity
) -> tuple[list[_Seed], list[Array]]:
    """The heads' seeds, and the expected chests that no head accounts for."""
    spines = [
        spine
        for spine in find_heads(foreground)
        if np.count_nonzero(familiarity[spine[:, 0], spine[:, 1]] != FURNITURE) > len(spine) / 4
    ]
    crowns = []
    for spine in spines:
        points = foreground.points[spine[:, 0], spine[:, 1]].astype(np.float64)
        crowns.append(points.mean(axis=0))
        crowns[-1][1] = points[0, 1]
    pairs = [(_apart(crown, chest), h, c) for h, crown in enumerate(crowns) for c, chest in enumerate(chests)]
    chest_of: dict[int, int] = {}
    for distance, head, chest in sorted(pairs):
        if distance < _HEAD_FROM_CHEST_M and head not in chest_of and chest not in chest_of.values():
            chest_of[head] = chest
    seeds = [_Seed(_Clue.HEAD, spine, crowns[head], head in chest_of) for head, spine in enumerate(spines)]
    return seeds, [chest for index, chest in enumerate(chests) if index not in chest_of.values()]


def _followed(
    foreground: Foreground, headed: list[_Seed], chests: list[Array], familiarity: Familiarity
) -> list[_Seed]:
    seeds: list[_Seed] = []
    for chest in chests:
        row, column = _nearest_cell(foreground, chest, familiarity)
        crown = foreground.points[row, column].astype(np.float64)
        crown[1] = chest[1] + _CHEST_BELOW_CROWN_M
        if row >= 0 and all(_apart(crown, other.crown) > _CHEST_SEARCH_M for other in headed + seeds):
            seeds.append(_Seed(_Clue.TRACK, np.array([[row, column]]), crown, is_tracked=True))
    return seeds


def _lone_silhouettes(foreground: Foreground, others: list[_Seed], familiarity: Familiarity) -> list[_Seed]:
    is_sizeable = (foreground.area > likeness.MIN_AREA_M2) & (foreground.area < likeness.MAX_AREA_M2)
    is_sizeable[_pieces(foreground, others)] = False
    seeds = []
    for piece in np.flatnonzero(is_sizeable).tolist():
        low, high, window = (
            foreground.low[piece].astype(np.float64),
            foreground.high[piece],
            foreground.window[piece],
        )
        if max((high - low)[::2]) > 1.6 * REACH_M or not likeness.is_tall_enough(
            high[1], foreground.floor_level
        ):
            continue
        (top, _, left, right), standing = window, prevailing(familiarity, foreground.piece, piece, window)
        # The side of the image cuts door frames and cupboards to a person's width.
        if standing == FURNITURE or (
            standing != NEW and min(left, foreground.z.shape[1] - right) < _SIDE_CELLS
        ):
            continue
        silhouette = measure(foreground, foreground.piece, piece, window)
        if likeness.is_worth_growing(silhouette, foreground.floor_level, standing == NEW):
            cell = np.array([[top, left + np.argmax(foreground.piece[top, left:right] == piece)]])
            crown = (low + high) / 2
            crown[1] = silhouette.top
            seeds.append(_Seed(_Clue.OUTLINE, cell, crown))
    return seeds


def _apart(a: Array, b: Array) -> float:
    return math.hypot(a[0] - b[0], a[2] - b[2])


@lean_kernel
def _nearest_cell(foreground: Foreground, target: Array, familiarity: Familiarity) -> tuple[int, int]:
    pieces, points, area = foreground.piece, foreground.points, foreground.area
    nearest, best = (-1, -1), _CHEST_SEARCH_M**2
    for row in range(0, pieces.shape[0], 2):
        for column in range(0, pieces.shape[1], 2):
            piece = pieces[row, column]
            if piece < 0 or familiarity[row, column] == FURNITURE or area[piece] < 0.1:
                continue
            distance = 0.0
            for axis in range(3):
                distance += (points[row, column, axis] - target[axis]) ** 2
            if distance < best:
                nearest, best = (row, column), distance
    return nearest

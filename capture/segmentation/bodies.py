"""Decides which cells are whose: seeds from heads, tracks and lone figures, grown and then checked."""

from dataclasses import dataclass

import numpy as np

from capture.compiled import kernel
from capture.segmentation.figure import MIN_AREA_M2, is_person_alone, measure, could_be_body
from capture.segmentation.grid import Array, Indices, Labels, Mask
from capture.segmentation.growth import MAX_AREA_M2, NOBODY, REACH_M, grow
from capture.segmentation.heads import find_heads
from capture.segmentation.limbs import attach_limbs
from capture.segmentation.scene import NO_FLOOR, Scene

MAX_BODIES = 16
_HEAD_FROM_CHEST_M = 0.7
_CHEST_SEARCH_M = 0.25
_CHEST_BELOW_CROWN_M = 0.4
_MAX_HEIGHT_M = 2.75


@dataclass(frozen=True, eq=False)
class _Seed:
    cells: Indices
    crown: Array
    is_recognised: bool  # by its shape in this frame, rather than by having been here before


@dataclass(frozen=True, eq=False)
class Bodies:
    """`owner` is each cell's body, or NOBODY. The rest is by body."""

    owner: Labels
    windows: Indices
    recognised: list[bool]


def find_bodies(scene: Scene, expected_chests: list[Array], furniture: Mask) -> Bodies:
    """A body that was at one of `expected_chests` is followed even when its head is lost from view."""
    seeds = [_seed(scene, spine, True) for spine in find_heads(scene)][:MAX_BODIES]
    if len(seeds) < 2 and _is_cut_out(scene):
        return _everything(scene)
    seeds, owner, windows = _grow_plausible(scene, seeds)
    more = _followed(scene, seeds, expected_chests, furniture)
    more += _lone_figures(scene, _pieces(scene, seeds + more))
    if more:
        seeds, owner, windows = _grow_plausible(scene, (seeds + more)[:MAX_BODIES])
    if seeds:
        attach_limbs(scene, owner, windows, np.array([seed.crown for seed in seeds]), _pieces(scene, seeds))
    return Bodies(owner, windows, [seed.is_recognised for seed in seeds])


def _seed(scene: Scene, cells: Indices, is_recognised: bool, top: float | None = None) -> _Seed:
    points = scene.points[cells[:, 0], cells[:, 1]]
    crown = points.mean(axis=0, dtype=np.float64)
    crown[1] = points[:, 1].max() if top is None else top
    return _Seed(cells, crown, is_recognised)


def _pieces(scene: Scene, seeds: list[_Seed]) -> Labels:
    cells = np.vstack([np.empty((0, 2), np.int64), *(seed.cells for seed in seeds)])
    return np.asarray(scene.piece[cells[:, 0], cells[:, 1]])


def _grow_plausible(scene: Scene, seeds: list[_Seed]) -> tuple[list[_Seed], Labels, Indices]:
    """Grows the seeds, dropping those that make no body, so that their cells go to the rest."""
    while seeds:
        cells = [
            (row, column, body) for body, seed in enumerate(seeds) for row, column in seed.cells.tolist()
        ]
        owner, windows = grow(scene, np.array(cells), np.array([seed.crown for seed in seeds]))
        kept = [seed for k, seed in enumerate(seeds) if could_be_body(measure(scene, owner, k, windows[k]))]
        if len(kept) == len(seeds):
            return seeds, owner, windows
        seeds = kept
    return [], np.full(scene.z.shape, NOBODY, np.int32), np.zeros((0, 4), np.int64)


def _followed(scene: Scene, headed: list[_Seed], chests: list[Array], furniture: Mask) -> list[_Seed]:
    pairs = [
        (np.hypot(*(seed.crown - chest)[::2]), head, track)
        for head, seed in enumerate(headed)
        for track, chest in enumerate(chests)
    ]
    free_heads, headless = set(range(len(headed))), set(range(len(chests)))
    for distance, head, track in sorted(pairs):
        if distance < _HEAD_FROM_CHEST_M and head in free_heads and track in headless:
            free_heads.remove(head)
            headless.remove(track)
    seeds = []
    for chest in (chests[track] for track in sorted(headless)):
        row, column = _nearest_cell(scene, chest, furniture)
        if row < 0:
            continue
        seed = _seed(scene, np.array([[row, column]]), False, chest[1] + _CHEST_BELOW_CROWN_M)
        if all(np.hypot(*(seed.crown - other.crown)[::2]) > _CHEST_SEARCH_M for other in headed + seeds):
            seeds.append(seed)
    return seeds


def _lone_figures(scene: Scene, taken: Labels) -> list[_Seed]:
    size = scene.high - scene.low
    could_be = (scene.area > MIN_AREA_M2) & (scene.area < MAX_AREA_M2) & (size[:, 1] > 0.9)
    could_be[taken] = False
    seeds = []
    for piece in np.flatnonzero(could_be).tolist():
        figure = measure(scene, scene.piece, piece, scene.window[piece])
        if size[piece, ::2].max() < 1.6 * REACH_M and is_person_alone(figure, scene.floor_level):
            top, _, left, right = scene.window[piece]
            cell = np.array([[top, left + np.argmax(scene.piece[top, left:right] == piece)]])
            crown = (scene.low[piece] + scene.high[piece]).astype(np.float64) / 2
            crown[1] = figure.top
            seeds.append(_Seed(cell, crown, True))
    return seeds


def _is_cut_out(scene: Scene) -> bool:
    """Whether the frame holds one body-sized thing and nothing else: no floor, no walls, no furniture."""
    if scene.floor_level != NO_FLOOR or not MIN_AREA_M2 < scene.area.sum() < MAX_AREA_M2:
        return False
    if np.count_nonzero(scene.solid) < 0.95 * np.count_nonzero(scene.z):
        return False
    sizeable = scene.area >= 0.05 * scene.area.max()
    width, height, depth = scene.high[sizeable].max(axis=0) - scene.low[sizeable].min(axis=0)
    return bool(0.7 < height < _MAX_HEIGHT_M and max(width, depth) < 2 * REACH_M)


def _everything(scene: Scene) -> Bodies:
    """All of a cut-out but specks that lie far from it."""
    largest = scene.area.argmax()
    gaps = np.maximum(scene.low - scene.high[largest], scene.low[largest] - scene.high).max(axis=1)
    near = (gaps < 0.5) | (scene.area >= 0.05 * scene.area.max())
    owner = np.append(np.where(near, 0, NOBODY), NOBODY).astype(np.int32)[scene.piece]
    first, last = scene.window[near].min(axis=0), scene.window[near].max(axis=0)
    return Bodies(owner, np.array([[first[0], last[1], first[2], last[3]]]), [True])


@kernel
def _nearest_cell(scene: Scene, target: Array, furniture: Mask) -> tuple[int, int]:
    pieces, points, area = scene.piece, scene.points, scene.area
    nearest, best = (-1, -1), _CHEST_SEARCH_M**2
    for row in range(0, pieces.shape[0], 2):
        for column in range(0, pieces.shape[1], 2):
            if pieces[row, column] < 0 or furniture[row, column] or area[pieces[row, column]] < MIN_AREA_M2:
                continue
            distance = 0.0
            for axis in range(3):
                distance += (points[row, column, axis] - target[axis]) ** 2
            if distance < best:
                nearest, best = (row, column), distance
    return nearest

"""Pictures of landmarks and fits, with the body turned upright whatever the source's axes."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bodyprint.core.description import BodyDescription
from bodyprint.exports.colours import Colours, heat_colours, label_colour, region_colours
from bodyprint.exports.files import write_export
from capture.arrays import F64
from capture.scan import Faces, Points, area_vectors, normalised
from fitting.body.model import load_model
from fitting.body.upright import upright, upright_axes
from fitting.scans.heat import SCALES

if TYPE_CHECKING:
    from fitting.scans.fit import ScanFit
    from fitting.scans.landmarks import Landmark

# Each takes the body's own axes to the picture's: right, down and away.
_SIDES = {
    "front": np.eye(3),
    "left": np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
    "back": np.diag([-1.0, 1, -1]),
}
_MARGIN, _LINE = 0.42, 0.062  # metres, for the labels beside a body


def draw_landmarks(path: Path, fit: ScanFit) -> None:
    """The autodiffusion function and its labelled peaks, at each scale, from the front and the back."""
    figure = Figure((16, 11), layout="tight")
    vertices, normals = upright(fit.scan.vertices, fit.pose), fit.scan.normals @ upright_axes(fit.pose)
    for row, side in zip(figure.subplots(2, len(SCALES)), ("front", "back"), strict=True):
        seen, facing = vertices @ _SIDES[side].T, normals @ _SIDES[side][2] < 0.25
        for axes, scale in zip(row, SCALES, strict=True):
            _draw_mesh(
                axes, seen, fit.scan.faces, heat_colours(fit, scale), f"{scale} scale, from the {side}"
            )
            _draw_labels(axes, seen, [each for each in fit.landmarks if each.scale == scale], facing)
    _save(figure, path)


def draw_fit(path: Path, body: BodyDescription) -> None:
    """What was seen, above the fitted model, from three sides."""
    figure = Figure((12, 10), layout="constrained")
    figure.suptitle(f"residual {body.residual_mm:.1f} mm, stature {body.measurements_mm['stature']:.0f} mm")
    seen, fitted = (upright(each, body.pose, body.up) for each in (body.points(), body.mesh()[0]))
    panels = figure.subplots(2, len(_SIDES), sharey=True)
    for (above, below), (side, turn) in zip(panels.T, _SIDES.items(), strict=True):
        if body.scan:
            grey = np.where(body.scan.scan.seen[:, None], 205, (230, 110, 110)).astype(np.uint8)
            _draw_mesh(above, seen @ turn.T, body.scan.scan.faces, grey, f"scan, from the {side}")
        else:
            above.scatter(*(seen @ turn.T)[:, :2].T, 1, "#667", linewidths=0)
            _frame(above, f"readings, from the {side}")
        _draw_mesh(below, fitted @ turn.T, load_model().faces, region_colours(), "fitted model")
    _save(figure, path)


def _draw_mesh(axes: Axes, vertices: Points, faces: Faces, colours: Colours, title: str) -> None:
    normals = normalised(area_vectors(vertices, faces))
    shown = np.flatnonzero(normals[:, 2] < 0)
    shown = shown[np.argsort(-vertices[faces[shown], 2].mean(axis=1))]
    light = 0.35 + 0.65 * np.abs(normals[shown] @ normalised(np.array([0.3, 0.4, 1.0])))
    shades = colours[faces[shown]].mean(axis=1) / 255 * light[:, None]
    axes.add_collection(
        PolyCollection(list(vertices[faces[shown], :2]), facecolors=shades, antialiaseds=False)
    )
    _frame(axes, title)


def _frame(axes: Axes, title: str) -> None:
    axes.autoscale_view()
    axes.set(aspect="equal", title=title)
    axes.yaxis.set_inverted(True)
    axes.axis("off")


def _draw_labels(axes: Axes, vertices: F64, landmarks: list[Landmark], facing: NDArray[np.bool_]) -> None:
    """One name for each label and side, in a column on whichever side of the body is nearer."""
    groups: dict[tuple[str | None, str], list[F64]] = {}
    for each in landmarks:
        if facing[each.vertex] or each.label in ("head tip", "finger", "toe"):
            groups.setdefault((each.side, each.label), []).append(vertices[each.vertex, :2])
    edges = vertices[:, 0].min() - 0.05, vertices[:, 0].max() + 0.05
    lowest = [-np.inf, -np.inf]
    for (side, label), places in sorted(groups.items(), key=lambda group: group[1][0][1]):
        (x, y), column = places[0], int(places[0][0] > 0)
        lowest[column] = max(y, lowest[column] + _LINE)
        xs, ys = np.transpose(places)
        axes.scatter(xs, ys, 45, [label_colour(label) / 255], edgecolors="black", zorder=3)
        axes.plot([x, edges[column]], [y, lowest[column]], color="#555", linewidth=0.5)
        name = f" {side or ''} {label} "
        axes.text(edges[column], lowest[column], name, ha=("right", "left")[column], va="center", size=9)
    axes.set_xlim(edges[0] - _MARGIN, edges[1] + _MARGIN)


def _save(figure: Figure, path: Path) -> None:
    figure.savefig(png := io.BytesIO(), format="png", dpi=100)
    write_export(path, png.getvalue())

"""The page of `fit --view` and `landmarks --view`: a scan, its heat function and landmarks, and the fit."""

from collections.abc import Sequence
from contextlib import suppress
from socket import socket

import numpy as np
import viser
from matplotlib import colormaps

from bodyprint.errors import encodable
from bodyprint.viewer.folder import private_folder
from bodyprint.viewer.graphics.palette import Colour
from bodyprint.viewer.scans.callouts import callouts
from bodyprint.viewer.scans.scan_view import ScanView
from bodyprint.viewer.scene3d.cutting import Piece
from bodyprint.viewer.scene3d.mannequin import load_mannequin
from bodyprint.viewer.scene3d.nodes import add_mannequin, add_points, add_surface, set_scene
from bodyprint.viewer.web import cards
from bodyprint.viewer.web.access import Access
from bodyprint.viewer.web.browser import announce
from bodyprint.viewer.web.overlay import Overlay, Place, Projector
from bodyprint.viewer.web.server import Server
from capture.arrays import F32

_BANDS = 16
_HEAT_COLOURS = colormaps["plasma"](np.linspace(0.18, 1, _BANDS), bytes=True)[:, :3]
_SHORTEST_VIEW_M = 1.85
_CLAY = (190, 200, 218)
_APART_M = (-0.8, 0.72)  # the scan's place and the fit's
_MOST_POINTS = 200_000
_TICK_S = 1 / 30


def show_scan_views(scan_views: Sequence[ScanView], listener: socket, browse: bool = True) -> None:
    """Serves the page from this process, until Ctrl-C."""
    with suppress(KeyboardInterrupt), private_folder() as folder:
        access = Access(listener.getsockname()[1])
        server = Server(listener, access)
        try:
            page = ScanPage(server, scan_views)
            announce(access.url, folder, browse)
            while True:
                server.act(_TICK_S)
                page.follow_cameras()
        finally:
            server.stop()


class ScanPage:
    def __init__(self, server: Server, scan_views: Sequence[ScanView]) -> None:
        self._server, self._overlay, gui = server, Overlay(server), server.gui
        self._scan_views = {
            f"{number}. {encodable(each.title)}": each for number, each in enumerate(scan_views, 1)
        }
        self._landmarks: list[tuple[str, Place]] = []
        tallest = max(
            _SHORTEST_VIEW_M, *(float(each.upright(each.vertices)[:, 2].max()) for each in scan_views)
        )
        set_scene(server, (0.0, -2.5 * tallest, 0.7 * tallest), (0.0, 0.0, 0.51 * tallest), 30)
        self._cards = gui.add_html("")
        gui.add_html(cards.heading("View"))
        self._source = server.accept(gui.add_dropdown("Source", list(self._scan_views)), self._draw)
        self._source.visible = len(scan_views) > 1
        self._scan, self._heat, self._labels, self._fit = (
            self._switch(label, True) for label in ("Surface", "Heat function", "Landmarks", "Fitted body")
        )
        self._overlaid = self._switch("Overlay them", False)
        self._draw()

    def follow_cameras(self) -> None:
        self._overlay.draw(self._callouts)

    def _switch(self, label: str, is_on: bool) -> viser.GuiCheckboxHandle:
        return self._server.accept(self._server.gui.add_checkbox(label, is_on), self._draw)

    def _draw(self, _: object = None) -> None:
        scan_view, scene = self._scan_views[self._source.value], self._server.scene
        self._heat.visible, self._labels.visible = scan_view.heat is not None, len(scan_view.landmarks) > 0
        fitted = scan_view.fitted if self._fit.value else None
        is_apart = fitted is not None and self._scan.value and not self._overlaid.value
        scan_shift, fit_shift = np.array([[across * is_apart, 0, 0] for across in _APART_M], np.float32)
        heat = _levels(scan_view.heat) if scan_view.heat is not None and self._heat.value else None
        with self._server.atomic():
            scene.add_frame("/scan", show_axes=False).remove()  # and all that was in it
            if self._scan.value:
                self._draw_surface(scan_view, scan_view.upright(scan_view.vertices) + scan_shift, heat)
            if fitted is not None:
                add_mannequin(
                    scene, "/scan/fit", load_mannequin().smoothed(scan_view.upright(fitted)) + fit_shift
                )
            shown = scan_view.landmarks if self._labels.value else ()
            places = scan_view.upright(np.array([place for _, place in shown])) + scan_shift
            self._landmarks = [
                (label, tuple(at)) for (label, _), at in zip(shown, places.tolist(), strict=True)
            ]
            legend = (
                cards.legend("heat function", map(_heat_colour, range(_BANDS))) if heat is not None else ""
            )
            self._cards.content = (
                cards.title(encodable(scan_view.title)) + cards.facts(scan_view.facts) + legend
            )

    def _draw_surface(self, scan_view: ScanView, vertices: F32, heat: F32 | None) -> None:
        scene, name = self._server.scene, "/scan/surface"
        if scan_view.triangles is None or not len(scan_view.triangles):
            step = -(-len(vertices) // _MOST_POINTS)
            nearness = 1 - _levels(vertices[::step, 1]) / _BANDS  # points have no shading of their own
            shaded = np.outer(0.4 + 0.6 * nearness, _CLAY).astype(np.uint8)
            colours = shaded if heat is None else _HEAT_COLOURS[heat[::step].astype(int)]
            add_points(scene, name, vertices[::step], colours, 0.42 / len(vertices[::step]) ** 0.5)
            return
        whole = Piece.whole(scan_view.triangles.astype(np.int32), len(vertices))
        if heat is None:
            add_surface(scene, name, vertices, whole.faces, _CLAY)
            return
        for level in range(_BANDS):
            if len((band := whole.where(heat - level).where(level + 1 - heat)).faces):
                add_surface(scene, f"{name}/{level}", band.blend @ vertices, band.faces, _heat_colour(level))

    def _callouts(self, project: Projector) -> str:
        return callouts([(label, at) for label, place in self._landmarks if (at := project(place))])


def _levels(field: np.ndarray) -> F32:
    """By rank, from 0 to just under the number of bands: fingertips are far hotter than all the rest."""
    values = np.nan_to_num(field)
    ranks = np.searchsorted(np.sort(values), values)
    return np.asarray((ranks + 0.25) * _BANDS / (len(values) + 0.5), np.float32)


def _heat_colour(level: int) -> Colour:
    red, green, blue = _HEAT_COLOURS[level].tolist()
    return red, green, blue

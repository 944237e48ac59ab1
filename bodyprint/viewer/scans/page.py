"""The page of `fit --view` and `landmarks --view`: a scan, its heat function and landmarks, and the fit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from socket import socket

import numpy as np
import viser
from matplotlib import colormaps
from viser.transforms import SO3

from bodyprint.viewer.folder import private_folder
from bodyprint.viewer.graphics.palette import OF_STATE, Colour
from bodyprint.viewer.live.prompts import Prompt
from bodyprint.viewer.scans.callouts import callouts
from bodyprint.viewer.scans.scan_view import FailedSource, Floats, ScanView
from bodyprint.viewer.scene3d.cutting import Piece
from bodyprint.viewer.scene3d.mannequin import load_mannequin
from bodyprint.viewer.scene3d.nodes import add_mannequin, add_points, add_surface, reset_cameras, set_scene
from bodyprint.viewer.web import cards
from bodyprint.viewer.web.access import Access
from bodyprint.viewer.web.browser import announce
from bodyprint.viewer.web.overlay import Overlay, projector
from bodyprint.viewer.web.server import Server
from capture.arrays import F32, F64
from fitting.body.anthropometry import SEATED, tape_paths
from fitting.body.measurements import measure_mm
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.skeleton import SITTING, STANDING

_BANDS = 16
_HEAT_COLOURS = colormaps["plasma"](np.linspace(0.18, 1, _BANDS), bytes=True)[:, :3]
_SHORTEST_VIEW_M = 1.85
_CLAY = (190, 200, 218)
_HEAT, _ERROR, _PLAIN = "heat function", "fit error", "plain"
_POSED, _EVERY_TAPE = "nothing", "all, standing"
_SCALES = ["coarse", "middle", "fine"]  # each shows the landmarks of those before it too
_WORST_MM = 20
_GRAZING = 0.35
_PANEL_REM = 21
_APART_M = (-0.6, 0.6)  # the scan's place and the fit's
_MOST_POINTS = 200_000
_TICK_S = 1 / 30


def show_scan_views(
    scan_views: Sequence[ScanView | FailedSource], listener: socket, browse: bool = True
) -> None:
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
    def __init__(self, server: Server, scan_views: Sequence[ScanView | FailedSource]) -> None:
        self._server, self._overlay, gui = server, Overlay(server), server.gui
        self._scan_views = {
            f"{number}. {each.title}{' (failed)' * isinstance(each, FailedSource)}": each
            for number, each in enumerate(scan_views, 1)
        }
        self._marks: list[tuple[str, F32, F32]] = []
        self._frames: list[viser.FrameHandle] = []
        self._is_apart, good = False, [each for each in scan_views if isinstance(each, ScanView)]
        tallest = max([_SHORTEST_VIEW_M, *(float(each.upright(each.vertices)[:, 2].max()) for each in good)])
        set_scene(server, (0.0, -2.5 * tallest, 0.7 * tallest), (0.0, 0.0, 0.51 * tallest), 30)
        self._cards = gui.add_html("")
        gui.add_html(cards.heading("View"))
        is_measured = any(each.shape is not None for each in good)
        self._source = self._choice("Source", list(self._scan_views))
        self._source.visible = len(scan_views) > 1
        self._colour = self._choice(
            "Colour", [_ERROR, _HEAT, _PLAIN] if is_measured else [_HEAT, _ERROR, _PLAIN]
        )
        self._scale = self._choice("Scale", ["middle", "coarse", "fine"])
        self._tape = self._choice("Measure", [_POSED, _EVERY_TAPE, *_tapes(np.zeros(SHAPE_SIZE))])
        self._scan, self._labels = self._switch("Surface", True), self._switch("Landmarks", not is_measured)
        self._fit, self._overlaid = (
            self._switch("Fitted body", is_measured),
            self._switch("Overlay them", False),
        )
        server.accept(gui.add_button("Reset the view"), lambda _: reset_cameras(server))
        self._draw()

    def follow_cameras(self) -> None:
        """The scan and the fit stay side by side from wherever they are looked at."""
        cameras = [client.camera for client in self._server.get_clients().values()]
        right = SO3(cameras[0].wxyz).as_matrix()[:, 0] * (1, 1, 0) if cameras else np.array([1.0, 0, 0])
        for frame, across in zip(self._frames, _APART_M, strict=False):
            frame.position = np.round(right * across * self._is_apart, 3)
        self._overlay.draw(self._callouts)

    def _switch(self, label: str, is_on: bool) -> viser.GuiCheckboxHandle:
        return self._server.accept(self._server.gui.add_checkbox(label, is_on), self._draw)

    def _choice(self, label: str, options: list[str]) -> viser.GuiDropdownHandle[str]:
        return self._server.accept(self._server.gui.add_dropdown(label, options), self._draw)

    def _draw(self, _: object = None) -> None:
        shown, scene = self._scan_views[self._source.value], self._server.scene
        with self._server.atomic():
            scene.add_frame("/scan", show_axes=False).remove()  # and all that was in it
            self._frames, self._marks = [], []
            if isinstance(shown, FailedSource):
                html = cards.prompt(Prompt("This source failed", shown.reason, "bad"), "outage")
            else:
                self._frames = [
                    scene.add_frame(f"/scan/{each}", show_axes=False) for each in ("surface", "fit")
                ]
                html = cards.facts(shown.facts) + self._draw_scan(shown) + self._draw_fit(shown)
            self._cards.content = cards.title(shown.title) + html

    def _draw_scan(self, shown: ScanView) -> str:
        """Returns the legend."""
        self._scale.visible = self._labels.visible = bool(shown.heat)
        scales = _SCALES[: _SCALES.index(self._scale.value) + 1]
        for mark in (each for each in shown.landmarks if self._labels.value and each.scale in scales):
            place, tip = shown.upright(np.array([mark.position, np.add(mark.position, mark.normal)]))
            self._marks.append((mark.label, place, tip - place))
        if not self._scan.value:
            return ""
        levels, label = None, ""
        if self._colour.value == _HEAT and shown.heat:
            levels, label = (
                _levels(shown.heat[self._scale.value]),
                f"heat at the {self._scale.value} scale, low to high",
            )
        elif self._colour.value == _ERROR:
            levels = np.minimum(shown.errors_mm() / _WORST_MM * _BANDS + 0.01, _BANDS - 0.5).astype(
                np.float32
            )
            label = f"fit error, 0 to {_WORST_MM} mm or more"
        self._draw_surface(shown, shown.upright(shown.vertices), levels)
        return label and cards.legend(label, map(_heat_colour, range(_BANDS)))

    def _draw_fit(self, shown: ScanView) -> str:
        """Returns the table of measurements. Those are taken in poses of their own."""
        scene, chosen = self._server.scene, self._tape.value
        self._tape.visible, tapes = (
            shown.shape is not None,
            {} if shown.shape is None else _tapes(shown.shape),
        )
        is_taping = shown.shape is not None and chosen != _POSED
        self._is_apart = self._scan.value and (is_taping or (self._fit.value and not self._overlaid.value))
        if is_taping and shown.shape is not None:
            seated = [name.replace("_", " ") for name in SEATED]
            posed = load_model().posed_vertices(SITTING if chosen in seated else STANDING, shown.shape)
            standing = replace(shown, fitted=posed, axes=np.eye(3))
            mannequin = add_mannequin(scene, "/scan/fit", load_mannequin().smoothed(standing.upright(posed)))
            for part in mannequin:
                part.opacity = 0.55
            for name in [chosen] if chosen in tapes else tapes.keys() - seated:
                path = standing.upright(tapes[name])
                segments = np.stack([path[:-1], path[1:]], axis=1)
                scene.add_line_segments(f"/scan/fit/{name}", segments, OF_STATE["hint"], thickness=0.008)
        elif self._fit.value:
            add_mannequin(scene, "/scan/fit", load_mannequin().smoothed(shown.upright(shown.fitted)))
        measured = {} if shown.shape is None else measure_mm(shown.shape)
        return cards.table({name.replace("_", " "): f"{mm:.0f} mm" for name, mm in measured.items()}, chosen)

    def _draw_surface(self, scan_view: ScanView, vertices: F32, heat: F32 | None) -> None:
        scene, name = self._server.scene, "/scan/surface/skin"
        if scan_view.triangles is None or not len(scan_view.triangles):
            step = -(-len(vertices) // _MOST_POINTS)
            nearness = 1 - _levels(vertices[::step, 1]) / _BANDS  # points have no shading of their own
            shaded = np.outer(0.4 + 0.6 * nearness, _CLAY).astype(np.uint8)
            colours = shaded if heat is None else _HEAT_COLOURS[heat[::step].astype(int)]
            add_points(scene, name, vertices[::step], colours, 0.75 / len(vertices[::step]) ** 0.5)
            return
        whole = Piece.whole(scan_view.triangles.astype(np.int32), len(vertices))
        if heat is None:
            add_surface(scene, name, vertices, whole.faces, _CLAY)
            return
        for level in range(_BANDS):
            if len((band := whole.where(heat - level).where(level + 1 - heat)).faces):
                add_surface(scene, f"{name}{level}", band.blend @ vertices, band.faces, _heat_colour(level))

    def _callouts(self, camera: viser.CameraHandle) -> str:
        project, labelled, far = projector(camera), [], set()
        for label, place, normal in self._marks:
            x, y, z = moved = place + self._frames[0].position
            if spot := project((x, y, z)):
                labelled.append((label, spot))
                sight = moved - camera.position
                far |= {spot} if normal @ sight > _GRAZING * np.linalg.norm(sight) else set()
        half, rem = 50 * camera.aspect, min(100 * camera.aspect / 96, 100 / 54)
        return callouts(labelled, far, (-half, half - _PANEL_REM * rem * (camera.aspect > 1.2)))


def _tapes(shape: Floats) -> dict[str, F64]:
    return {name.replace("_", " "): path for name, path in tape_paths(load_model().body(shape)).items()}


def _levels(field: np.ndarray) -> F32:
    """By rank, from 0 to just under the number of bands: fingertips are far hotter than all the rest."""
    values = np.nan_to_num(field)
    ranks = np.searchsorted(np.sort(values), values)
    return np.asarray((ranks + 0.25) * _BANDS / (len(values) + 0.5), np.float32)


def _heat_colour(level: int) -> Colour:
    red, green, blue = _HEAT_COLOURS[level].tolist()
    return red, green, blue

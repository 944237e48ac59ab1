"""The live page: draws a `ViewerState`, and sends only what has changed."""

import time

from bodyprint.viewer.graphics import charts
from bodyprint.viewer.graphics.depth_view import captions, depth_image
from bodyprint.viewer.graphics.display_frame import DisplayBody, DisplayFrame
from bodyprint.viewer.graphics.drawing import svg
from bodyprint.viewer.live import controls, prompts
from bodyprint.viewer.live.state import ViewerState
from bodyprint.viewer.scene3d.model_view import ModelView
from bodyprint.viewer.scene3d.room import DisplayOptions, RoomView
from bodyprint.viewer.web import cards
from bodyprint.viewer.web.server import Server
from fitting.body.measurements import measure_mm
from fitting.body.model import SHAPE_SIZE

_READABLE_S = 0.5  # numbers that change faster cannot be read
_TIMELINE_WIDTH = 1280


class Page:
    def __init__(self, server: Server, viewer: ViewerState) -> None:
        self._server, self._viewer, gui = server, viewer, server.gui
        self._room = RoomView(server, viewer.settings.zone)
        self._model = ModelView(server)
        self._header, self._prompts, self._charts, self._measurements, self._timeline, self._clock = (
            gui.add_html("") for _ in range(6)
        )
        server.pin("depth")
        self._depth = gui.add_image(depth_image(None), format="jpeg", jpeg_quality=88)
        enrolling, roll = controls.Enrolling(server, viewer), controls.GalleryPanel(server, viewer)
        self._switches = controls.Switches(server)
        self._controls = (
            enrolling,
            roll,
            controls.Sources(server, viewer),
            controls.Transport(server, viewer),
        )
        self._drawn: tuple[DisplayFrame | None, DisplayOptions, int] | None = None
        self._focus: DisplayBody | None = None
        self._numbers_at = 0.0
        self._measured: tuple[DisplayBody, dict[str, float]] | None = None

    def refresh_controls(self) -> None:
        for group in self._controls:
            group.refresh()

    def draw(self) -> None:
        viewer = self._viewer
        display_frame, display = viewer.display_frame(), self._switches.display()
        is_due = time.monotonic() - self._numbers_at > _READABLE_S
        with self._server.atomic():
            if self._drawn != (drawn := (display_frame, display, viewer.people.revision)):
                self._drawn = drawn
                self._draw_display_frame(display_frame, display)
            self._draw_measurements(display, is_due)
            self._model.draw(
                viewer.volunteer.evidence() if viewer.volunteer and is_due else None, bool(viewer.volunteer)
            )
            self._draw_timeline()
            self._room.follow_cameras(viewer.chosen[1] if viewer.chosen else None)
            self._prompts.content = cards.prompt(prompts.outage(viewer), "outage") + cards.prompt(
                prompts.banner(viewer), "banner"
            )
            if is_due:
                self._numbers_at, self._header.content = time.monotonic(), cards.header(viewer)

    def _draw_display_frame(self, display_frame: DisplayFrame | None, display: DisplayOptions) -> None:
        self._focus = display_frame.focus(self._viewer.settings.zone) if display_frame else None
        self._room.draw(display_frame, display)
        self._depth.image = depth_image(display_frame, display.mirrored)
        drawings = {
            "captions": captions(display_frame, display.mirrored),
            "card bodyprint": charts.bodyprint_chart(self._focus, self._viewer.people.bodyprints),
            "card candidates": charts.candidates_chart(self._focus),
        }
        self._charts.content = "".join(
            f'<section class="{style}">{svg(drawing)}</section>' for style, drawing in drawings.items()
        )

    def _draw_measurements(self, display: DisplayOptions, is_due: bool) -> None:
        if (focus := self._focus) is None or not focus.is_measurable:
            self._measured, self._measurements.content = None, ""
            return
        before = self._measured[0] if self._measured else None
        if before is None or before.state.track != focus.state.track or (is_due and before is not focus):
            self._measured = focus, measure_mm(focus.coefficients[:SHAPE_SIZE])
        assert self._measured
        whose = focus.caption if focus.state.state == "named" else f"person {focus.state.track}"
        self._measurements.content = cards.measurements(self._measured[1], display.girths, whose)

    def _draw_timeline(self) -> None:
        playback = self._viewer.playback
        if not (playback and playback.scene_log):
            self._timeline.content = self._clock.content = ""
            return
        chart = charts.timeline_chart(
            playback.review.lanes(), len(playback.scene_log), playback.length, _TIMELINE_WIDTH
        )
        self._timeline.content = f'<section class="card timeline">{svg(chart)}</section>'
        log, shown = playback.scene_log, playback.display_frame()
        if shown:
            now, end = charts.clock(shown.scene.stamp.time_s), charts.clock(log.first_s + log.times_s[-1])
            self._clock.content = f"<time><b>{now}</b> / {end}<br>frame {shown.scene.stamp.sequence}</time>"

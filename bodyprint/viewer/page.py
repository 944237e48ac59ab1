"""The live page: draws a `Showing`, and sends only what has changed."""

import time

from bodyprint.viewer import cards, charts, controls, prompts
from bodyprint.viewer.depth_view import captions, depth_image
from bodyprint.viewer.drawing import svg
from bodyprint.viewer.moment import Figure, Moment
from bodyprint.viewer.server import Server
from bodyprint.viewer.showing import Showing
from bodyprint.viewer.stage import Look, Stage
from fitting.measurements import measure_mm
from fitting.model import SHAPE_SIZE

_READABLE_S = 0.5  # numbers that change faster cannot be read
_TIMELINE_WIDTH = 1280


class Page:
    def __init__(self, server: Server, showing: Showing) -> None:
        self._server, self._showing, gui = server, showing, server.gui
        self._stage = Stage(server, showing.settings.zone)
        self._header, self._prompts, self._charts, self._measurements, self._timeline, self._clock = (
            gui.add_html("") for _ in range(6)
        )
        server.pin("depth")
        self._depth = gui.add_image(depth_image(None), format="jpeg", jpeg_quality=88)
        enrolling, roll = controls.Enrolling(server, showing), controls.Roll(server, showing)
        self._switches = controls.Switches(server)
        self._controls = (
            enrolling,
            roll,
            controls.Sources(server, showing),
            controls.Transport(server, showing),
        )
        self._drawn: tuple[Moment | None, Look, int] | None = None
        self._focus: Figure | None = None
        self._numbers_at = 0.0
        self._measured: tuple[Figure, dict[str, float]] | None = None

    def refresh_controls(self) -> None:
        for group in self._controls:
            group.refresh()

    def draw(self) -> None:
        showing = self._showing
        moment, look = showing.moment(), self._switches.look()
        is_due = time.monotonic() - self._numbers_at > _READABLE_S
        with self._server.atomic():
            if self._drawn != (drawn := (moment, look, showing.people.revision)):
                self._drawn = drawn
                self._draw_moment(moment, look)
            self._draw_measurements(look, is_due, is_crowded=moment is not None and len(moment.figures) > 1)
            self._draw_timeline()
            self._stage.follow_cameras()
            self._prompts.content = cards.prompt(prompts.outage(showing), "outage") + cards.prompt(
                prompts.banner(showing), "banner"
            )
            if is_due:
                self._numbers_at, self._header.content = time.monotonic(), cards.header(showing)

    def _draw_moment(self, moment: Moment | None, look: Look) -> None:
        self._focus = moment.focus(self._showing.settings.zone) if moment else None
        self._stage.draw(moment, look)
        self._depth.image = depth_image(moment, look.mirrored)
        drawings = {
            "captions": captions(moment, look.mirrored),
            "card bodyprint": charts.bodyprint_chart(self._focus, self._showing.people.bodyprints),
            "card candidates": charts.candidates_chart(self._focus),
        }
        self._charts.content = "".join(
            f'<section class="{style}">{svg(drawing)}</section>' for style, drawing in drawings.items()
        )

    def _draw_measurements(self, look: Look, is_due: bool, is_crowded: bool) -> None:
        if (focus := self._focus) is None:
            self._measured, self._measurements.content = None, ""
            return
        before = self._measured[0] if self._measured else None
        if (
            before is None
            or before.standing.track != focus.standing.track
            or (is_due and before is not focus)
        ):
            self._measured = focus, measure_mm(focus.coefficients[:SHAPE_SIZE])
        assert self._measured
        self._measurements.content = cards.measurements(
            self._measured[1], look.girths, focus.caption if is_crowded else ""
        )

    def _draw_timeline(self) -> None:
        playback = self._showing.playback
        if not (playback and playback.reel):
            self._timeline.content = self._clock.content = ""
            return
        chart = charts.timeline_chart(
            playback.review.lanes(), len(playback.reel), playback.length, _TIMELINE_WIDTH
        )
        self._timeline.content = f'<section class="card timeline">{svg(chart)}</section>'
        times_s = playback.reel.times_s
        self._clock.content = (
            f"<time><b>{charts.clock(times_s[playback.frame])}</b> / {charts.clock(times_s[-1])}</time>"
        )

"""A replay as a video, laid out like the page."""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import matplotlib
from PIL import Image, ImageDraw, ImageFont

from bodyprint.processes.messages import Scene
from bodyprint.viewer import charts, depth_view, timeline
from bodyprint.viewer.bodyprints import Bodyprints
from bodyprint.viewer.drawing import Box, Drawing, Words, shortened, width_of
from bodyprint.viewer.moment import Moment
from bodyprint.viewer.palette import BACKGROUND, CARD, MUTED, SKY
from capture.zone import DEFAULT_ZONE

SUFFIXES = {".mp4": "mp4", ".mkv": "matroska", ".mov": "mov"}
_WIDTH, _HEIGHT, _MARGIN, _TOP = 1280, 720, 20, 70
_CHART_SCALE = 1.12
_TICKS_PER_S = 1000
_FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"


class VideoWriter:
    """H.264. Each frame keeps its time in the recording, so the pace is the recording's."""

    def __init__(self, path: Path, suffix: str, title: str, bodyprints: Bodyprints) -> None:
        self._title, self._bodyprints = title, bodyprints
        self._container = av.open(str(path.absolute()), "w", SUFFIXES[suffix])
        self._stream = self._container.add_stream("h264", 30, {"preset": "veryfast", "crf": "21"})
        self._stream.width, self._stream.height, self._stream.pix_fmt = _WIDTH, _HEIGHT, "yuv420p"
        self._stream.codec_context.time_base = Fraction(1, _TICKS_PER_S)
        self._tracks = defaultdict[int, list[timeline.Span]](list)
        self._frames, self._ticks, self._first_s = 0, -1, 0.0

    def write(self, scene: Scene) -> None:
        if not self._frames:
            self._first_s = scene.stamp.time_s
        for standing in scene.standings:
            timeline.extend(self._tracks[standing.track], self._frames, standing)
        self._frames += 1
        self._ticks = max(round(_TICKS_PER_S * (scene.stamp.time_s - self._first_s)), self._ticks + 1)
        frame = av.VideoFrame.from_image(self._picture(Moment.of(scene)))  # type: ignore[no-untyped-call]
        frame.pts, frame.time_base = self._ticks, Fraction(1, _TICKS_PER_S)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._frames:
                self._container.mux(self._stream.encode())

    def _picture(self, moment: Moment) -> Image.Image:
        image, stamp = Image.new("RGB", (_WIDTH, _HEIGHT), BACKGROUND), moment.scene.stamp
        image.paste(Image.fromarray(depth_view.depth_image(moment)), (_MARGIN, _TOP))
        canvas, focus = ImageDraw.Draw(image), moment.focus(DEFAULT_ZONE)
        heading: list[Box | Words] = [
            Words(_MARGIN, 48, "BodyPrint", 32, SKY, bold=True),
            Words(_MARGIN + width_of("BodyPrint ", 32), 48, shortened(self._title, 20, 860), 20, MUTED),
            Words(_WIDTH - _MARGIN, 48, charts.clock(stamp.time_s), 24, anchor="end"),
        ]
        _paint(canvas, Drawing(_WIDTH, _TOP, heading), 0, 0)
        _paint(canvas, depth_view.captions(moment), _MARGIN, _TOP)
        left, height = _WIDTH - _MARGIN - charts.WIDTH * _CHART_SCALE, (depth_view.HEIGHT - _MARGIN) / 2
        for row, chart in enumerate(
            (charts.bodyprint_chart(focus, self._bodyprints), charts.candidates_chart(focus))
        ):
            top = _TOP + row * (height + _MARGIN)
            canvas.rounded_rectangle((left, top, _WIDTH - _MARGIN, top + height), 10, CARD)
            _paint(canvas, chart, left, top + (height - chart.height * _CHART_SCALE) / 2, _CHART_SCALE)
        lanes, length = timeline.lanes(list(self._tracks.values())), stamp.frame_count or self._frames
        _paint(canvas, charts.timeline_chart(lanes, self._frames, length, _WIDTH - 2 * _MARGIN), _MARGIN, 661)
        return image


def _paint(canvas: ImageDraw.ImageDraw, drawing: Drawing, left: float, top: float, scale: float = 1) -> None:
    for mark in drawing.marks:
        x, y = left + scale * mark.x, top + scale * mark.y
        if isinstance(mark, Box):
            canvas.rounded_rectangle(
                (x, y, x + scale * mark.width, y + scale * mark.height), mark.radius, mark.colour
            )
            continue
        size = round(scale * mark.size * 0.92)  # DejaVu is wider than a browser's font
        anchor, halo = (
            {"start": "ls", "middle": "ms", "end": "rs"}[mark.anchor],
            size // 8 if mark.halo else 0,
        )
        font = _font(size, mark.bold)
        canvas.text((x, y), mark.text, mark.colour, font, anchor, stroke_width=halo, stroke_fill=mark.halo)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / f"DejaVuSans{'-Bold' if bold else ''}.ttf", size)

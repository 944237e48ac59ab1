"""A replay as a video, laid out like the page."""

from collections import defaultdict
from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path

import av
import cv2
import matplotlib
import numpy as np
from av.video.reformatter import Colorspace
from PIL import Image, ImageDraw, ImageFont

from bodyprint.processes.messages import Scene
from bodyprint.viewer.graphics import charts, depth_view, timeline
from bodyprint.viewer.graphics.bodyprints import Bodyprints
from bodyprint.viewer.graphics.display_frame import DisplayFrame
from bodyprint.viewer.graphics.drawing import Box, Drawing, Words, shortened, width_of
from bodyprint.viewer.graphics.palette import BACKGROUND, CARD, MUTED, SKY
from capture.zone import DEFAULT_ZONE

SUFFIXES = {".mp4": "mp4", ".mkv": "matroska", ".mov": "mov"}
_WIDTH, _HEIGHT, _MARGIN, _TOP = 1280, 720, 20, 70
_TIMELINE_TOP = 661
_CHART_SCALE = 1.12
_TICKS_PER_S = 1000
_ENCODING = {"preset": "veryfast", "crf": "21", "bf": "0"}  # B-frames would take half as long again
_FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"


class VideoWriter:
    """H.264. Each frame keeps its time in the recording, so the pace is the recording's."""

    def __init__(self, path: Path, suffix: str, title: str, bodyprints: Bodyprints) -> None:
        self._title, self._bodyprints = title, bodyprints
        self._container = av.open(str(path.absolute()), "w", SUFFIXES[suffix])
        self._stream = self._container.add_stream("h264", 30, _ENCODING)
        codec = self._stream.cctx
        codec.width, codec.height, codec.pix_fmt = _WIDTH, _HEIGHT, "yuv420p"
        codec.time_base = Fraction(1, _TICKS_PER_S)
        codec.colorspace = Colorspace.ITU601  # OpenCV's; players would assume BT.709
        self._image = Image.new("RGB", (_WIDTH, _HEIGHT), BACKGROUND)
        self._tracks = defaultdict[int, list[timeline.Span]](list)
        self._frames, self._ticks, self._first_s = 0, -1, 0.0
        self._timeline_frames = 0

    def write(self, scene: Scene) -> None:
        if not self._frames:
            self._first_s = scene.stamp.time_s
        for state in scene.states:
            timeline.extend(self._tracks[state.track], self._frames, state)
        self._frames += 1
        self._ticks = max(round(_TICKS_PER_S * (scene.stamp.time_s - self._first_s)), self._ticks + 1)
        planes = cv2.cvtColor(np.asarray(self._picture(DisplayFrame.of(scene))), cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(np.asarray(planes, np.uint8), "yuv420p")
        frame.pts, frame.time_base = self._ticks, Fraction(1, _TICKS_PER_S)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._frames:
                self._container.mux(self._stream.encode())

    def _picture(self, display_frame: DisplayFrame) -> Image.Image:
        image, stamp, focus = self._image, display_frame.scene.stamp, display_frame.focus(DEFAULT_ZONE)
        image.paste(BACKGROUND, (0, 0, _WIDTH, _TIMELINE_TOP))
        image.paste(Image.fromarray(depth_view.depth_image(display_frame)), (_MARGIN, _TOP))
        heading: list[Box | Words] = [
            Words(_MARGIN, 48, "BodyPrint", 32, SKY, bold=True),
            Words(_MARGIN + width_of("BodyPrint ", 32), 48, shortened(self._title, 20, 860), 20, MUTED),
            Words(_WIDTH - _MARGIN, 48, charts.clock(stamp.time_s), 24, anchor="end"),
        ]
        _paint(image, Drawing(_WIDTH, _TOP, heading), 0, 0)
        _paint(image, depth_view.captions(display_frame), _MARGIN, _TOP)
        left, height = _WIDTH - _MARGIN - charts.WIDTH * _CHART_SCALE, (depth_view.HEIGHT - _MARGIN) / 2
        for row, chart in enumerate(
            (charts.bodyprint_chart(focus, self._bodyprints), charts.candidates_chart(focus))
        ):
            top = _TOP + row * (height + _MARGIN)
            ImageDraw.Draw(image).rounded_rectangle((left, top, _WIDTH - _MARGIN, top + height), 10, CARD)
            _paint(image, chart, left, top + (height - chart.height * _CHART_SCALE) / 2, _CHART_SCALE)
        self._paint_timeline(stamp.frame_count)
        return image

    def _paint_timeline(self, frame_count: int | None) -> None:
        """Only once it has moved by a pixel, or each frame of a long recording would cost more."""
        length, moved = frame_count or self._frames, self._frames - self._timeline_frames
        if moved >= length / _WIDTH or self._frames in (1, frame_count):
            self._timeline_frames, lanes = self._frames, timeline.lanes(list(self._tracks.values()))
            self._image.paste(BACKGROUND, (0, _TIMELINE_TOP, _WIDTH, _HEIGHT))
            chart = charts.timeline_chart(lanes, self._frames, length, _WIDTH - 2 * _MARGIN)
            _paint(self._image, chart, _MARGIN, _TIMELINE_TOP)


def _paint(image: Image.Image, drawing: Drawing, left: float, top: float, scale: float = 1) -> None:
    canvas = ImageDraw.Draw(image)
    for mark in drawing.marks:
        x, y = left + scale * mark.x, top + scale * mark.y
        if isinstance(mark, Words):
            size = round(scale * mark.size * 0.92)  # DejaVu is wider than a browser's font
            for colour, stroke in ((mark.halo, size // 8), (mark.colour, 0)):
                if colour:
                    mask, (right, down) = _lettering(mark.text, size, mark.bold, mark.anchor, stroke)
                    image.paste(colour, (round(x) + right, round(y) + down), mask)
        elif mark.radius:
            canvas.rounded_rectangle(_corners(mark, x, y, scale), mark.radius, mark.colour)
        else:
            canvas.rectangle(_corners(mark, x, y, scale), mark.colour)


def _corners(box: Box, x: float, y: float, scale: float) -> tuple[int, int, int, int]:
    return round(x), round(y), round(x + scale * box.width), round(y + scale * box.height)


@lru_cache(maxsize=1024)
def _lettering(
    text: str, size: int, bold: bool, anchor: str, stroke: int
) -> tuple[Image.Image, tuple[int, int]]:
    """A mask, and its corner's offset from the anchor. Most words are the same from frame to frame."""
    text = " ".join(text.splitlines())  # a file's name may hold line breaks, which Pillow cannot lay out
    font, anchor = _font(size, bold), {"start": "ls", "middle": "ms", "end": "rs"}[anchor]
    left, top, right, bottom = map(int, font.getbbox(text, anchor=anchor, stroke_width=stroke))
    mask = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, font, anchor, stroke_width=stroke)
    return mask, (left, top)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / f"DejaVuSans{'-Bold' if bold else ''}.ttf", size)

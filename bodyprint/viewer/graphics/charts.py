"""The BodyPrint beside the best match's, the candidates against the threshold, and the timeline."""

from bodyprint.viewer.graphics.bodyprints import Bodyprints
from bodyprint.viewer.graphics.display_frame import DisplayBody
from bodyprint.viewer.graphics.drawing import Box, Drawing, Words, shortened
from bodyprint.viewer.graphics.palette import BACKGROUND, LINE, MUTED, OF_STATE, SKY, TEXT, Colour
from bodyprint.viewer.graphics.timeline import Span
from capture.arrays import F64

WIDTH = 520
_MARGIN, _BARS_FROM = 18, 150
_SHOWN_CANDIDATES = 4
_TALLEST_BAR, _PER_DEVIATION = 36, 24
_MOST_LANES = 3


def bodyprint_chart(body: DisplayBody | None, bodyprints: Bodyprints) -> Drawing:
    marks = _heading("BodyPrint", "body shape, as numbers")
    if body:
        best = body.state.candidates[0][0] if body.state.candidates else ""
        seen, enrolled = bodyprints.of(body.coefficients), bodyprints.enrolled(best)
        marks += _bars(seen, 82, body.colour, "in view", "now")
        if enrolled is not None:
            marks += _bars(enrolled, 156, SKY, best, "best match")
    return Drawing(WIDTH, 204, marks)


def _bars(deviations: F64, axis: float, colour: Colour, name: str, note: str) -> list[Box | Words]:
    span = WIDTH - _MARGIN - _BARS_FROM
    pitch = span / len(deviations)
    marks: list[Box | Words] = [
        Words(_MARGIN, axis, _name(name), 20, colour, bold=True),
        Words(_MARGIN, axis + 20, note, 15, MUTED),
        Box(_BARS_FROM, axis - 0.5, span, 1, LINE),
    ]
    for index, height in enumerate((_PER_DEVIATION * deviations).clip(-_TALLEST_BAR, _TALLEST_BAR).tolist()):
        marks.append(
            Box(_BARS_FROM + index * pitch, axis - max(height, 0), 0.75 * pitch, abs(height), colour)
        )
    return marks


def candidates_chart(body: DisplayBody | None) -> Drawing:
    marks = _heading("Who is it?", "a name needs a bar past the line")
    if body and body.state.threshold and body.state.candidates:
        threshold, span = body.state.threshold, WIDTH - _BARS_FROM - 72
        full = 2 * max(threshold, 1)
        for row, (name, score) in enumerate(body.state.candidates[:_SHOWN_CANDIDATES]):
            is_named = body.state.state == "named" and name == body.state.text
            y, colour = 52 + 31 * row, body.colour if is_named else MUTED
            marks += [
                Words(_MARGIN, y + 18, _name(name), 20, colour if is_named else TEXT, bold=is_named),
                Box(_BARS_FROM, y, span, 22, BACKGROUND, 4),
                Box(_BARS_FROM, y, span * min(max(score / full, 0.012), 1), 22, colour, 4),
                Words(WIDTH - _MARGIN, y + 18, f"{score:z.1f}", 19, colour, "end", is_named),
            ]
        x, bottom = _BARS_FROM + span * max(threshold, 0) / full, y + 28
        marks += [
            Box(x - 1.5, 46, 3, bottom - 46, TEXT),
            Words(x, bottom + 18, f"threshold {threshold:.1f}", 16, TEXT, "middle"),
        ]
    return Drawing(WIDTH, 204, marks)


def timeline_chart(lanes: list[list[Span]], known: int, length: int, width: int) -> Drawing:
    """Of `length` frames, the first `known` have been through the pipeline."""
    height, per_frame, lanes = 44, width / max(length, 1), lanes[:_MOST_LANES]
    marks: list[Box | Words] = [
        Box(0, 0, width, height, BACKGROUND, 6),
        Box(0, 0, known * per_frame, height, LINE, 6),
    ]
    for row, spans in enumerate(lanes):
        pitch = (height - 6) / len(lanes)
        for span in spans:
            x, y, size = span.first * per_frame, 4 + row * pitch, min(20, 0.8 * pitch)
            span_width = max((span.last + 1 - span.first) * per_frame, 1)
            marks.append(Box(x, y, span_width, pitch - 2, OF_STATE[span.state]))
            caption = {"named": span.text, "unknown": "unknown"}.get(span.state, "")
            if caption := shortened(caption, size, span_width - 8):
                marks.append(Words(x + 6, y + pitch / 2 + 0.3 * size, caption, size, BACKGROUND, bold=True))
    return Drawing(width, height, marks)


def clock(time_s: float) -> str:
    minutes, tenths = divmod(round(10 * time_s), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _heading(title: str, note: str) -> list[Box | Words]:
    return [Words(_MARGIN, 32, title, 21, bold=True), Words(WIDTH - _MARGIN, 32, note, 16, MUTED, "end")]


def _name(name: str) -> str:
    return shortened(name, 20, _BARS_FROM - _MARGIN)

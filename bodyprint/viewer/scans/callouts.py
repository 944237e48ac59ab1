"""Labels in a column on either side of a body, with lines to their places. Units are the overlay's."""

from collections.abc import Container
from html import escape
from statistics import fmean

type Spot = tuple[float, float]

_LINE_HEIGHT, _MARGIN = 3.0, 5.0
_LETTER_WIDTH = 1.15
_TOP, _BOTTOM = -40.0, 46.0


def callouts(labelled: list[tuple[str, Spot]], far: Container[Spot] = (), bounds: Spot = (-150, 150)) -> str:
    """Places with one label share it. Those on the `far` side are faint; labels stay within `bounds`."""
    spots: dict[str, list[Spot]] = {}
    for label, spot in labelled:
        spots.setdefault(label, []).append(spot)
    if not spots:
        return ""
    across = [x for _, (x, _) in labelled]
    left_to_right = sorted(spots, key=lambda label: fmean(x for x, _ in spots[label]))
    half, marks = len(spots) // 2, ""
    for labels, column, side in (
        (left_to_right[:half], min(across) - _MARGIN, -1),
        (left_to_right[half:], max(across) + _MARGIN, 1),
    ):
        room = 1 + _LETTER_WIDTH * max(map(len, labels), default=0)
        column = max(column, bounds[0] + room) if side < 0 else min(column, bounds[1] - room)
        wanted = sorted((fmean(y for _, y in spots[label]), label) for label in labels)
        for (_, label), row in zip(wanted, _spread([y for y, _ in wanted]), strict=True):
            lines = "".join(f"M{x:.2f} {y:.2f}L{column:.2f} {row:.2f}" for x, y in spots[label])
            place = f'x="{column + side:.2f}" y="{row:.2f}" text-anchor="{"start" if side > 0 else "end"}"'
            style = 'class="far"' * all(spot in far for spot in spots[label])
            marks += f'<path {style} d="{lines}"/><text {style} {place}>{escape(label)}</text>'
    marks += "".join(
        f'<circle class="{"far" * ((x, y) in far)}" cx="{x:.2f}" cy="{y:.2f}" r="0.5"/>'
        for _, (x, y) in labelled
    )
    return f'<svg class="callouts" viewBox="-150 -50 300 100">{marks}</svg>'


def _spread(wanted: list[float]) -> list[float]:
    """Rows near those wanted, but apart and within the window."""
    pitch, rows = min(_LINE_HEIGHT, (_BOTTOM - _TOP) / max(len(wanted), 1)), list[float]()
    for index, y in enumerate(wanted):
        lowest = _BOTTOM - pitch * (len(wanted) - 1 - index)
        rows.append(min(max(y, rows[-1] + pitch if rows else _TOP), lowest))
    return rows

"""Charts are lists of boxes and words, so that the page and the video draw the very same ones."""

from dataclasses import dataclass
from html import escape
from typing import Literal

from bodyprint.viewer.graphics.palette import TEXT, Colour, css


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    colour: Colour
    radius: float = 0


@dataclass(frozen=True)
class Words:
    """`y` is the baseline. A `halo` keeps them legible over a picture."""

    x: float
    y: float
    text: str
    size: float
    colour: Colour = TEXT
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False
    halo: Colour | None = None


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    marks: list[Box | Words]


def width_of(text: str, size: float) -> float:
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    """As a share of the size. It is generous, for the font is the browser's."""
    if letter in "MWmw…" or ord(letter) >= 0x2E80:
        return 1.05
    return 0.8 if letter.isupper() else 0.64


def shortened(text: str, size: float, width: float) -> str:
    if width_of(text, size) <= width:
        return text
    while text and width_of(f"{text}…", size) > width:
        text = text[:-1]
    return f"{text}…" if text else ""


def svg(drawing: Drawing) -> str:
    marks = "".join(_rect(mark) if isinstance(mark, Box) else _text(mark) for mark in drawing.marks)
    return f'<svg viewBox="0 0 {drawing.width} {drawing.height}" preserveAspectRatio="none">{marks}</svg>'


def _rect(box: Box) -> str:
    place = f'x="{box.x:.1f}" y="{box.y:.1f}" width="{box.width:.1f}" height="{box.height:.1f}"'
    return f'<rect {place} rx="{box.radius}" fill="{css(box.colour)}"/>'


def _text(words: Words) -> str:
    place = f'x="{words.x:.1f}" y="{words.y:.1f}" text-anchor="{words.anchor}"'
    font = (
        f'font-size="{words.size:.1f}" font-weight="{700 if words.bold else 450}" fill="{css(words.colour)}"'
    )
    halo = f' stroke="{css(words.halo)}" stroke-width="{words.size / 4:.1f}"' if words.halo else ""
    return f"<text {place} {font}{halo}>{escape(words.text)}</text>"

"""The page's HTML. Whatever a user or a file could have named is escaped here."""

import time
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

from bodyprint.processes.messages import STAGES
from bodyprint.viewer.graphics.charts import clock
from bodyprint.viewer.graphics.display_frame import DisplayBody
from bodyprint.viewer.graphics.palette import Colour, css
from bodyprint.viewer.live.prompts import Prompt
from bodyprint.viewer.live.state import ViewerState

_LONG_CAPTION = 14
_LENGTHS = {"stature": "height", "crotch_height": "leg", "upper_arm_length": "upper arm"}
_GIRTHS = {"chest_circumference": "chest", "waist_circumference": "waist", "hip_circumference": "hips"}


def title(subtitle: str, extras: str = "") -> str:
    return f"<header><h1>Body<b>Print</b></h1><p>{escape(subtitle)}</p>{extras}</header>"


def header(viewer: ViewerState) -> str:
    status, display_frame = viewer.status, viewer.display_frame()
    if status is None:
        return title("")
    subtitle = {
        "sensor": "Recognition by body shape, live",
        "sample": "Recognition by body shape, on simulated people",
        "file": Path(status.source.source).name,
    }[status.source.kind]
    chips = []
    if viewer.recorder:
        chips.append(
            f'<span class="rec">recording {clock(time.monotonic() - viewer.recorder.started_at)[:-2]}</span>'
        )
    if display_frame:
        rate = "analysed at " if viewer.playback else ""
        chips += [f"<span>{rate}<b>{status.fps:.0f}</b> fps</span>"] if status.fps else []
        chips.append(f"<span>latency <b>{display_frame.latency_ms:.0f}</b> ms</span>")
    for index, stage in enumerate(STAGES):
        health = status.health.get(stage, {"failed": "stopped"}.get(status.phase, status.phase))
        health = "waiting" if health == "running" and not status.frames else health
        is_well = display_frame and health in ("running", "finished")
        detail = (
            f"<b>{display_frame.scene.picture.work_ms[index]:.0f}</b> ms"
            if display_frame and is_well
            else health
        )
        chips.append(f'<span class="process {health}" title="{health}">{stage} {detail}</span>')
    return title(subtitle, "".join(chips))


def prompt(said: Prompt | None, style: str) -> str:
    if said is None:
        return ""
    bar = "" if said.progress is None else f'<progress value="{said.progress:.2f}"></progress>'
    words = f"<h2>{escape(said.title)}</h2><p>{escape(said.advice)}</p>"
    return f'<section class="{style} {said.tone}">{words}{bar}</section>'


def tag(body: DisplayBody, at: tuple[float, float], is_alone: bool, is_chosen: bool = False) -> str:
    style = f"{body.state.state}{'' if is_alone else ' among-others'}"
    style += " long" if len(body.caption) > _LONG_CAPTION else ""
    style += " chosen" * is_chosen
    place = f"left:calc(50% + {at[0]:.1f}vh);top:max(50% + {at[1]:.1f}vh, 9rem)"
    return f'<bdi class="tag {style}" style="{place};color:{css(body.colour)}">{escape(body.caption)}</bdi>'


def facts(values: Mapping[str, str]) -> str:
    cells = "".join(f"<p><b>{escape(value)}</b><br>{escape(label)}</p>" for label, value in values.items())
    return f'<section class="measurements facts">{cells}</section>'


def table(values: Mapping[str, str], marked: str) -> str:
    rows = "".join(
        f'<tr class="{"marked" * (label == marked)}"><td>{escape(label)}<td>{escape(value)}'
        for label, value in values.items()
    )
    return f'<section class="tape"><table>{rows}</table></section>' * bool(values)


def legend(label: str, colours: Iterable[Colour]) -> str:
    ramp = f'<div style="background:linear-gradient(to right,{",".join(map(css, colours))})"></div>'
    return f'<section class="legend">{escape(label)}{ramp}</section>'


def measurements(millimetres: dict[str, float], with_girths: bool, whose: str) -> str:
    """Hidden girths are not sent at all."""
    shown = _LENGTHS | _GIRTHS if with_girths else _LENGTHS
    cells = "".join(
        f"<p><b>{millimetres[key] / 10:.0f}</b> cm<br>{label}</p>" for key, label in shown.items()
    )
    return f'<section class="measurements"><h4>{escape(whose)}</h4>{cells}</section>'


def heading(text: str, note: str = "") -> str:
    return f"<h3>{escape(text)}<small>{escape(note)}</small></h3>"


def note(text: str, style: str = "") -> str:
    return f'<p class="note {style}">{escape(text)}</p>'


def question(text: str) -> str:
    return f'<p class="question">{escape(text)}</p>'

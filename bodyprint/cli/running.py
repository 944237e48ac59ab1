"""What the commands that run a pipeline share: its pace, its supervision and its printing."""

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bodyprint.cli.output import emit, plural, progress_bar
from bodyprint.errors import INTERRUPTED
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.core.events import Event
    from bodyprint.network.presence import Presence
    from bodyprint.processes.job import Job
    from bodyprint.processes.messages import Report
    from bodyprint.processes.statistics import RunStatistics

Fast = Annotated[bool, Option("--fast", help="Play a recording flat out.")]
Speed = Annotated[
    float | None, Option(metavar="FACTOR", help="Play a recording at this multiple of its pace.")
]
Loop = Annotated[bool, Option("--loop", help="Repeat a recording until Ctrl-C.")]


def chosen_speed(fast: bool, speed: float | None) -> float | None:
    if fast and speed is not None:
        raise InputError("Give --fast or --speed, not both.")
    if speed is not None and not 0.01 <= speed <= 1000:
        raise InputError("--speed must lie between 0.01 and 1000; 1 is the recording's own pace.")
    return None if fast else speed or 1.0


def supervise(job: Job, as_json: bool, folder: Path | None = None) -> None:
    from bodyprint.processes.supervisor import Supervisor
    from capture.sources import is_live

    with Supervisor(job, folder) as supervisor:
        finished = show(supervisor.news(), supervisor.statistics, as_json)
    # Ctrl-C is the usual end of a source that has none, but it cuts any other short.
    if not (finished or is_live(job.source) or job.options.loop):
        raise typer.Exit(INTERRUPTED)


def show(
    news: Iterable[Report | Event],
    statistics: RunStatistics,
    as_json: bool,
    presence: Presence | None = None,
) -> bool:
    """Prints the events and then the summary. Returns False after Ctrl-C. A hub has them published too."""
    from bodyprint.core.events import Event

    def announce(event: Event) -> None:
        if presence:
            presence.publish(event)
        emit(as_json, event, f"{event.sensor:12} " * bool(presence) + _event_text(event))

    finished = False
    with suppress(KeyboardInterrupt), progress_bar("Frames") as progress:
        for item in news:
            if isinstance(item, Event):
                announce(item)
                continue
            for event in item.events:
                announce(event)
            if presence:
                presence.advance(item.stamp.sensor, math.inf if item.last else item.stamp.time_s)
                presence.report_sensor(item.stamp.sensor, "it stopped or fell silent" if item.last else None)
            progress(statistics.frames, item.stamp.frame_count, None)
        finished = True
    for event in statistics.end_tracks():
        announce(event)
    summary = statistics.summary()
    text = f"{plural(summary.frames, 'frame')} at {summary.fps:g} fps, {summary.dropped} dropped; "
    text += f"95% took at most {summary.latency_ms_p95:.0f} ms from capture to result"
    if summary.malformed or summary.restarts:
        text += f"; {plural(summary.malformed, 'malformed message')}, {plural(summary.restarts, 'restart')}"
    emit(as_json, summary, text)
    return finished


def _event_text(event: Event) -> str:
    score = None if event.score is None else f"(score {event.score:.1f})"
    details = " ".join(part for part in (event.name, event.reason, score) if part)
    return f"{event.time_s:8.2f} s  track {event.track:<3} {event.event:11} {details}".rstrip()

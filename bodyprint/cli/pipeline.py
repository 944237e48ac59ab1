"""The three processes: together under the supervisor, or one at a time."""

import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bodyprint.cli.options import (
    AsJson,
    GalleryPath,
    OneSource,
    StrangerRate,
    ZoneText,
    reads_sources,
    zone_from,
)
from bodyprint.cli.output import emit, plural, progress_bar, tell
from bodyprint.cli.viewing import NoBrowser, Port, RecordTo, View, require_view
from bodyprint.defaults import LIVE_SOURCE, STRANGER_RATE, gallery_path
from bodyprint.failures import INTERRUPTED, encodable
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.events import Event
    from bodyprint.processes.job import Job
    from bodyprint.processes.messages import Report
    from bodyprint.processes.tally import Tally
    from bodyprint.viewer.link import Settings
    from capture.sources import SourceOptions

Fast = Annotated[bool, Option("--fast", help="Play a recording flat out.")]
Speed = Annotated[
    float | None, Option(metavar="FACTOR", help="Play a recording at this multiple of its pace.")
]
Loop = Annotated[bool, Option("--loop", help="Repeat a recording until Ctrl-C.")]
Channel = Annotated[str, Option(metavar="NAME", help="Processes with the same channel work together.")]
_CHANNEL = "default"
_FASTEST_PAGE = 8.0


def demo(
    fast: Fast = False,
    view: View = False,
    port: Port = None,
    no_browser: NoBrowser = False,
    as_json: AsJson = False,
) -> None:
    """Enrol and recognise simulated people.

    It needs no sensor, and leaves your gallery alone.
    """
    from bodyprint import bundled
    from bodyprint.processes.job import Job
    from bodyprint.recogniser import Recogniser
    from bodyprint.viewer.link import Settings
    from capture.sources import SourceOptions

    require_view(view, port=port, no_browser=no_browser)
    if view:
        speed = _speed(fast, None) or _FASTEST_PAGE
        settings = Settings(None, STRANGER_RATE, zone_from(None), str(Path.cwd()), speed, repeat=True)
        return _present(None, SourceOptions(), settings, port, no_browser, as_json)
    with tempfile.TemporaryDirectory(prefix="bodyprint-") as folder:
        gallery = Path(folder) / "gallery.db"
        recogniser = Recogniser(gallery)
        for name, recording in bundled.enrolment_recordings().items():
            with progress_bar(f"Enrolling {name}") as progress:
                recogniser.enroll(name, recording, progress=progress)
            tell(f"Enrolled {name}.")
        tell("Now they and a stranger walk past the sensor, in turn.")
        _supervise(
            Job(str(bundled.VISIT), speed=_speed(fast, None), gallery=str(gallery)), as_json, Path(folder)
        )
    tell("To watch it in a browser: `bodyprint demo --view`, or `make view` in a checkout.")


@reads_sources
def run(
    source: OneSource = LIVE_SOURCE,
    *,
    options: "SourceOptions",
    fast: Fast = False,
    speed: Speed = None,
    loop: Loop = False,
    gallery: GalleryPath = None,
    stranger_rate: StrangerRate = STRANGER_RATE,
    view: View = False,
    port: Port = None,
    no_browser: NoBrowser = False,
    zone: ZoneText = None,
    record_to: RecordTo = None,
    as_json: AsJson = False,
) -> None:
    """Recognise everybody in view, live or from a recording."""
    from bodyprint.processes.job import Job
    from bodyprint.viewer.link import Settings

    require_view(view, port=port, no_browser=no_browser, zone=zone, record_to=record_to)
    if view:
        folder, pace = str((record_to or Path()).absolute()), _speed(fast, speed) or _FASTEST_PAGE
        settings = Settings(str(gallery_path(gallery)), stranger_rate, zone_from(zone), folder, pace, loop)
        return _present(source, options, settings, port, no_browser, as_json)
    job = Job(
        source, replace(options, loop=loop), _speed(fast, speed), str(gallery_path(gallery)), stranger_rate
    )
    _supervise(job, as_json)


@reads_sources
def replay(
    source: Annotated[
        str | None, Argument(metavar="SOURCE", help="A recording.  [default: the demo's, with its people]")
    ] = None,
    *,
    options: "SourceOptions",
    video: Annotated[
        Path | None, Option(metavar="FILE", help="The annotated .mp4, .mkv or .mov to write.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="The .csv of decisions to write.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace those files if they exist.")] = False,
    gallery: GalleryPath = None,
    stranger_rate: StrangerRate = STRANGER_RATE,
    as_json: AsJson = False,
) -> None:
    """Write a recording's annotated video, and its decisions."""
    from bodyprint import bundled
    from bodyprint.processes.job import Job
    from bodyprint.processes.supervisor import Supervisor
    from bodyprint.refit import open_gallery
    from bodyprint.viewer.export import Export
    from bodyprint.viewer.sample import Cast
    from capture.sources import is_live

    if not (video or csv):
        raise InputError("Give --video FILE, --csv FILE, or both.")
    if source and is_live(source):
        raise InputError("A replay needs a recording. Make one with `bodyprint record OUT`.")
    if source and video and video.exists() and Path(source).exists() and video.samefile(source):
        raise InputError(f"{video} is the source itself. Choose another name.")
    with Export(video, csv, overwrite) as export, tempfile.TemporaryDirectory(prefix="bodyprint-") as folder:
        if source is None and gallery is None:
            Cast(gallery := Path(folder) / "gallery.db").enter()
        enrolled, source = open_gallery(gallery), str(bundled.VISIT) if source is None else source
        job = Job(source, options, None, str(enrolled.path), stranger_rate, scenes=video is not None)
        with (
            Supervisor(job, Path(folder)) as supervisor,
            closing(export.written(supervisor.news(), encodable(Path(source).name), enrolled)) as news,
        ):
            if not _show(news, supervisor.tally, as_json):
                raise typer.Exit(INTERRUPTED)
    tell(f"Wrote {' and '.join(str(path) for path in (video, csv) if path)}.")


@reads_sources
def capture(
    source: OneSource = LIVE_SOURCE,
    *,
    options: "SourceOptions",
    fast: Fast = False,
    speed: Speed = None,
    loop: Loop = False,
    channel: Channel = _CHANNEL,
) -> None:
    """Run the capture process alone. A replay waits for a fitter and a matcher."""
    from bodyprint.processes.addresses import channel_prefix
    from bodyprint.processes.capture_loop import run_capture
    from bodyprint.processes.job import Job

    job = Job(source, replace(options, loop=loop), _speed(fast, speed))
    run_capture(job, channel_prefix(channel), lambda: tell(f"Capture is ready on channel '{channel}'."))


def fitter(channel: Channel = _CHANNEL) -> None:
    """Run the fitter process alone."""
    from bodyprint.processes.addresses import channel_prefix
    from bodyprint.processes.fitter_loop import run_fitter

    run_fitter(channel_prefix(channel), lambda: tell(f"The fitter is ready on channel '{channel}'."))


def matcher(
    gallery: GalleryPath = None,
    stranger_rate: StrangerRate = STRANGER_RATE,
    channel: Channel = _CHANNEL,
    as_json: AsJson = False,
) -> None:
    """Run the matcher process alone. It prints the same events as `run`."""
    from bodyprint.processes.addresses import channel_prefix
    from bodyprint.processes.job import Job
    from bodyprint.processes.matcher_loop import matcher_reports
    from bodyprint.processes.tally import Tally

    job, tally = Job(gallery=str(gallery_path(gallery)), stranger_rate=stranger_rate), Tally()
    reports = matcher_reports(
        job, channel_prefix(channel), lambda: tell(f"The matcher is ready on channel '{channel}'.")
    )
    if not _show(map(tally.add, reports), tally, as_json):
        raise typer.Exit(INTERRUPTED)


def _speed(fast: bool, speed: float | None) -> float | None:
    if fast and speed is not None:
        raise InputError("Give --fast or --speed, not both.")
    if speed is not None and not 0.01 <= speed <= 1000:
        raise InputError("--speed must lie between 0.01 and 1000; 1 is the recording's own pace.")
    return None if fast else speed or 1.0


def _supervise(job: "Job", as_json: bool, folder: Path | None = None) -> None:
    from bodyprint.processes.supervisor import Supervisor
    from capture.sources import is_live

    with Supervisor(job, folder) as supervisor:
        finished = _show(supervisor.news(), supervisor.tally, as_json)
    # Ctrl-C is the usual end of a source that has none, but it cuts any other short.
    if not (finished or is_live(job.source) or job.options.loop):
        raise typer.Exit(INTERRUPTED)


def _present(
    source: str | None,
    options: "SourceOptions",
    settings: "Settings",
    port: int | None,
    no_browser: bool,
    as_json: bool,
) -> None:
    from bodyprint.viewer.host import present

    present(source, options, settings, lambda news, tally: _show(news, tally, as_json), port, not no_browser)


def _show(news: Iterable["Report | Event"], tally: "Tally", as_json: bool) -> bool:
    """Prints the events and then the summary. Returns False after Ctrl-C."""
    from bodyprint.events import Event

    finished = False
    with suppress(KeyboardInterrupt), progress_bar("Frames") as progress:
        for item in news:
            if isinstance(item, Event):
                emit(as_json, item, _event_text(item))
                continue
            for event in item.events:
                emit(as_json, event, _event_text(event))
            progress(tally.frames, item.stamp.frame_count, None)
        finished = True
    for event in tally.farewells():
        emit(as_json, event, _event_text(event))
    summary = tally.summary()
    text = f"{plural(summary.frames, 'frame')} at {summary.fps:g} fps, {summary.dropped} dropped; "
    text += f"95% took at most {summary.latency_ms_p95:.0f} ms from capture to result"
    if summary.malformed or summary.restarts:
        text += f"; {plural(summary.malformed, 'malformed message')}, {plural(summary.restarts, 'restart')}"
    emit(as_json, summary, text)
    return finished


def _event_text(event: "Event") -> str:
    score = None if event.score is None else f"(score {event.score:.1f})"
    details = " ".join(part for part in (event.name, event.reason, score) if part)
    return f"{event.time_s:8.2f} s  track {event.track:<3} {event.event:11} {details}".rstrip()


COMMANDS = (demo, run, replay)

"""The three processes: together under the supervisor, or one at a time."""

import tempfile
from contextlib import closing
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
from bodyprint.cli.output import progress_bar, tell
from bodyprint.cli.running import Fast, Loop, Speed, chosen_speed, show, supervise
from bodyprint.cli.viewing import NoBrowser, Port, RecordTo, View, require_view
from bodyprint.defaults import LIVE_SOURCE, STRANGER_RATE, gallery_path
from bodyprint.errors import INTERRUPTED, encodable
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.viewer.link import Settings
    from capture.sources import SourceOptions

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
        speed = chosen_speed(fast, None) or _FASTEST_PAGE
        settings = Settings(None, STRANGER_RATE, zone_from(None), str(Path.cwd()), speed, repeat=True)
        return _present(None, SourceOptions(), settings, port, no_browser, as_json)
    with tempfile.TemporaryDirectory(prefix="bodyprint-") as folder:
        gallery = Path(folder) / "gallery.db"
        recogniser = Recogniser(gallery)
        for name, recordings in bundled.whole_enrolments().items():
            with progress_bar(f"Enrolling {name}") as progress:
                recogniser.enroll(name, *recordings, merge=True, progress=progress)
            tell(f"Enrolled {name}.")
        tell("Now they and a stranger pass the sensor: alone, from several sides, and two at once.")
        supervise(
            Job(str(bundled.VISIT), speed=chosen_speed(fast, None), gallery=str(gallery)),
            as_json,
            Path(folder),
        )
    tell("To watch it in a browser: `bodyprint demo --view`, or `make view` in a checkout.")


@reads_sources
def run(
    source: OneSource = LIVE_SOURCE,
    *,
    options: SourceOptions,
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
        folder, pace = str((record_to or Path()).absolute()), chosen_speed(fast, speed) or _FASTEST_PAGE
        settings = Settings(str(gallery_path(gallery)), stranger_rate, zone_from(zone), folder, pace, loop)
        return _present(source, options, settings, port, no_browser, as_json)
    job = Job(
        source,
        replace(options, loop=loop),
        chosen_speed(fast, speed),
        str(gallery_path(gallery)),
        stranger_rate,
    )
    supervise(job, as_json)


@reads_sources
def replay(
    source: Annotated[
        str | None, Argument(metavar="SOURCE", help="A recording.  [default: the demo's, with its people]")
    ] = None,
    *,
    options: SourceOptions,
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
    from bodyprint.storage.gallery import open_gallery
    from bodyprint.viewer.replay.export import Export
    from bodyprint.viewer.sample import SamplePeople
    from capture.sources import is_live

    if not (video or csv):
        raise InputError("Give --video FILE, --csv FILE, or both.")
    if source and is_live(source):
        raise InputError("A replay needs a recording. Make one with `bodyprint record OUT`.")
    if source and video and video.exists() and Path(source).exists() and video.samefile(source):
        raise InputError(f"{video} is the source itself. Choose another name.")
    with Export(video, csv, overwrite) as export, tempfile.TemporaryDirectory(prefix="bodyprint-") as folder:
        if source is None and gallery is None:
            SamplePeople(gallery := Path(folder) / "gallery.db").enter()
        enrolled, source = open_gallery(gallery), str(bundled.VISIT) if source is None else source
        job = Job(source, options, None, str(enrolled.path), stranger_rate, scenes=video is not None)
        with (
            Supervisor(job, Path(folder)) as supervisor,
            closing(export.written(supervisor.news(), encodable(Path(source).name), enrolled)) as news,
        ):
            if not show(news, supervisor.statistics, as_json):
                raise typer.Exit(INTERRUPTED)
    tell(f"Wrote {' and '.join(str(path) for path in (video, csv) if path)}.")


@reads_sources
def capture(
    source: OneSource = LIVE_SOURCE,
    *,
    options: SourceOptions,
    fast: Fast = False,
    speed: Speed = None,
    loop: Loop = False,
    channel: Channel = _CHANNEL,
) -> None:
    """Run the capture process alone. A replay waits for a fitter and a matcher."""
    from bodyprint.processes.addresses import channel_prefix
    from bodyprint.processes.capture_loop import run_capture
    from bodyprint.processes.job import Job

    job = Job(source, replace(options, loop=loop), chosen_speed(fast, speed))
    if damage := run_capture(
        job, channel_prefix(channel), lambda: tell(f"Capture is ready on channel '{channel}'.")
    ):
        raise damage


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
    from bodyprint.processes.statistics import RunStatistics

    job, statistics = Job(gallery=str(gallery_path(gallery)), stranger_rate=stranger_rate), RunStatistics()
    reports = matcher_reports(
        job, channel_prefix(channel), lambda: tell(f"The matcher is ready on channel '{channel}'.")
    )
    if not show(map(statistics.add, reports), statistics, as_json):
        raise typer.Exit(INTERRUPTED)


def _present(
    source: str | None,
    options: SourceOptions,
    settings: Settings,
    port: int | None,
    no_browser: bool,
    as_json: bool,
) -> None:
    from bodyprint.viewer.host import present

    present(
        source,
        options,
        settings,
        lambda news, statistics: show(news, statistics, as_json),
        port,
        not no_browser,
    )


COMMANDS = (demo, run, replay)

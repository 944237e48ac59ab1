"""Saving a recording."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bodyprint.cli.options import AsJson, OneSource, reads_sources
from bodyprint.cli.output import emit, plural, progress_bar, tell
from bodyprint.defaults import LIVE_SOURCE
from bodyprint.errors import encodable
from capture.errors import InputError

if TYPE_CHECKING:
    from capture.sources import SourceOptions


@reads_sources
def record(
    out: Annotated[Path, Argument(metavar="OUT", help="The .mcap file to write.")],
    source: OneSource = LIVE_SOURCE,
    *,
    options: SourceOptions,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace OUT if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Record the sensor, or convert any depth source.

    A live recording runs until Ctrl-C or --end.
    """
    from bodyprint.processes.attach import open_or_attach
    from capture.storage.recording import RecordingWriter

    with (
        RecordingWriter(out, overwrite=overwrite) as writer,
        open_or_attach(source, options, newest_only=False) as frames,
        progress_bar(f"Recording {out.name}") as progress,
    ):
        if not frames.live and out.exists() and out.samefile(source):
            raise InputError(f"{out} is the source itself. Choose another name.")
        if frames.live and options.end_s is None:
            tell("Recording. Press Ctrl-C to finish.")
        try:
            for frame in frames:
                writer.write(frame)
                progress(writer.frames_written, frames.frame_count, None)
        except KeyboardInterrupt:
            if not (frames.live and writer.frames_written):
                raise
    written, missing = writer.frames_written, frames.missing_frames
    text = f"Wrote {plural(written, 'frame')} to {out}." + (
        f" The source dropped {missing}." if missing else ""
    )
    emit(as_json, {"path": encodable(out), "frames": written, "missing": missing}, text)

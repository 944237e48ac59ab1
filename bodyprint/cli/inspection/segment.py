"""`bodyprint segment`: the bodies in each frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bodyprint.cli.batch import each_result, export_stems
from bodyprint.cli.inspection.results import Record
from bodyprint.cli.options import AsJson, Jobs, Sources, reads_sources
from bodyprint.cli.output import emit

if TYPE_CHECKING:
    from bodyprint.core.subject import Progress
    from capture.sources import SourceOptions


@reads_sources
def segment(
    sources: Sources,
    *,
    options: SourceOptions,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write each body's points as STEM_FRAME_TRACK.ply.")
    ] = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """List the bodies in each frame."""
    stems = export_stems(sources, out)

    def work(source: str, progress: Progress | None) -> Iterator[Record]:
        return _segment(source, options, stems.get(source), progress)

    for source, record in each_result("Segmenting", sources, work, jobs, as_json):
        bodies = [
            "track {} at ({:.2f}, {:.2f}, {:.2f}) m".format(body["track"], *body["centroid_m"])
            for body in record["bodies"]
        ]
        text = f"{source} frame {record['frame']}: {'; '.join(bodies) or 'nobody'}"
        emit(as_json, {"source": source, **record}, text)


def _segment(
    source: str, options: SourceOptions, stem: Path | None, progress: Progress | None
) -> Iterator[Record]:
    from bodyprint.core.warm_up import announce_compilation
    from bodyprint.exports.ply import write_ply
    from bodyprint.processes.attach import open_or_attach
    from capture.schedule import Schedule

    announce_compilation()
    schedule = Schedule()
    with open_or_attach(source, options) as frames:
        for count, frame in enumerate(frames, 1):
            bodies = []
            for cloud in schedule.step(frame, thorough=True).clouds:
                points, centroid_m = cloud.points(), cloud.centroid().round(4).tolist()
                bodies.append({"track": cloud.track, "pixels": len(points), "centroid_m": centroid_m})
                if stem:
                    write_ply(Path(f"{stem}_{frame.index:06}_{cloud.track}.ply"), points)
            if progress:
                progress(count, frames.frame_count, None)
            yield {"frame": frame.index, "time_s": round(frame.time_s, 6), "bodies": bodies}

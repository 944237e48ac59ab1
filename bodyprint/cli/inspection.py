"""One stage at a time, for inspection and export."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bodyprint.cli.batch import each_result, export_stems, recogniser
from bodyprint.cli.options import AsJson, GalleryPath, Jobs, Sources, ZoneText, reads_sources
from bodyprint.cli.output import emit

if TYPE_CHECKING:
    from bodyprint.subject import Progress
    from capture.sources import SourceOptions

Record = dict[str, Any]


@reads_sources
def segment(
    sources: Sources,
    *,
    options: "SourceOptions",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write each body's points as STEM_FRAME_TRACK.ply.")
    ] = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """List the bodies in each frame."""
    stems = export_stems(sources, out)

    def work(source: str, progress: "Progress | None") -> Iterator[Record]:
        return _segment(source, options, stems.get(source), progress)

    for source, record in each_result("Segmenting", sources, work, jobs, as_json):
        bodies = [
            "track {} at ({:.2f}, {:.2f}, {:.2f}) m".format(body["track"], *body["centroid_m"])
            for body in record["bodies"]
        ]
        text = f"{source} frame {record['frame']}: {'; '.join(bodies) or 'nobody'}"
        emit(as_json, {"source": source, **record}, text)


@reads_sources
def fit(
    sources: Sources,
    *,
    options: "SourceOptions",
    each_frame: Annotated[bool, Option("--each-frame", help="One result for each frame.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the posed mesh as STEM.ply, or STEM_FRAME.ply.")
    ] = None,
    gallery: GalleryPath = None,
    zone: ZoneText = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Fit the body model to each source's main body, and measure it."""
    from bodyprint.ply import write_ply

    stems = export_stems(sources, out)
    recogniser(gallery, zone)  # bad options, and any refit, come before the first source

    def work(source: str, progress: "Progress | None") -> Iterator[Record]:
        here, given = recogniser(gallery, zone), (source, options, progress)
        for body in here.fit_each_frame(*given) if each_frame else [here.fit(*given)]:
            if out:
                ending = f"_{body.frame:06}.ply" if each_frame else ".ply"
                write_ply(Path(f"{stems[source]}{ending}"), *body.mesh())
            yield {
                "frame": body.frame,
                "residual_mm": round(float(body.residual_mm), 2),
                "quality": round(float(body.quality), 3),
                "hint": body.hint,
                "measurements_mm": {name: round(float(mm), 1) for name, mm in body.measurements_mm.items()},
                "pose": body.pose.tolist(),
                "shape": body.shape.tolist(),
                "bodyprint": body.bodyprint.tolist(),
            }

    for source, record in each_result("Fitting", sources, work, jobs, as_json):
        emit(as_json, {"source": source, **record}, _fit_text(source, record, brief=each_frame))


def _segment(
    source: str, options: "SourceOptions", stem: Path | None, progress: "Progress | None"
) -> Iterator[Record]:
    from bodyprint.compiling import announce_compilation
    from bodyprint.ply import write_ply
    from bodyprint.processes.attach import open_or_attach
    from capture.segmenter import Segmenter

    announce_compilation()
    segmenter = Segmenter()
    with open_or_attach(source, options) as frames:
        for count, frame in enumerate(frames, 1):
            bodies = []
            for cloud in segmenter.step(frame):
                points, centroid_m = cloud.points(), cloud.centroid().round(4).tolist()
                bodies.append({"track": cloud.track, "pixels": len(points), "centroid_m": centroid_m})
                if stem:
                    write_ply(Path(f"{stem}_{frame.index:06}_{cloud.track}.ply"), points)
            segmenter.ended_tracks()  # or they would pile up
            if progress:
                progress(count, frames.frame_count, None)
            yield {"frame": frame.index, "time_s": round(frame.time_s, 6), "bodies": bodies}


def _fit_text(source: str, record: Record, brief: bool) -> str:
    measurements = record["measurements_mm"]
    text = f"{source} frame {record['frame']}: residual {record['residual_mm']:.1f} mm"
    text += f", quality {record['quality']:.2f}"
    if brief:
        text += f", stature {measurements['stature']:.0f} mm"
    if record["hint"]:
        text += f" (unreliable: {record['hint']})"
    rows = [] if brief else [f"  {name:32}{mm:6.0f} mm" for name, mm in measurements.items()]
    return "\n".join([text, *rows])


COMMANDS = (segment, fit)

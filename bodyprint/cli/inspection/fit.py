"""`bodyprint fit`: each source's posed model and measurements."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bodyprint.cli.batch import each_result, export_stems, recogniser
from bodyprint.cli.inspection.results import Picture, Record, Shown
from bodyprint.cli.options import AsJson, GalleryPath, Jobs, SourcesOrScans, ZoneText, reads_sources
from bodyprint.cli.output import emit
from bodyprint.cli.viewing import NoBrowser, Port, View, scan_page
from bodyprint.errors import encodable
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.core.description import BodyDescription
    from bodyprint.core.subject import Progress
    from capture.sources import SourceOptions


@reads_sources
def fit(
    sources: SourcesOrScans,
    *,
    options: SourceOptions,
    each_frame: Annotated[bool, Option("--each-frame", help="One result for each frame.")] = False,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Write the posed mesh and the result as STEM.ply and .json, or STEM_FRAME."
        ),
    ] = None,
    picture: Picture = False,
    view: View = False,
    port: Port = None,
    no_browser: NoBrowser = False,
    gallery: GalleryPath = None,
    zone: ZoneText = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Fit the body model to each source's main body, and measure it."""
    if view and each_frame:
        raise InputError(
            "--view shows one fit for each source. `bodyprint run SOURCE --view` shows every frame."
        )
    stems = export_stems(sources, out, picture=picture)
    recogniser(gallery, zone)  # bad options, and any refit, come before the first source

    def work(source: str, progress: Progress | None) -> Iterator[Shown]:
        from bodyprint.viewer.scans.scan_view import view_of_fit

        here, given = recogniser(gallery, zone), (source, options, progress)
        for body in here.fit_each_frame(*given) if each_frame else [here.fit(*given)]:
            record = _record(source, body)
            if out:
                frame_tag = f"_{body.frame:06}" if each_frame else ""
                _export(f"{stems[source]}{frame_tag}", body, record, picture)
            yield record, view_of_fit(encodable(Path(source).name), body) if view else None

    with scan_page(view, port, no_browser, len(sources)) as scan_views:
        for source, (record, scan_view) in each_result("Fitting", sources, work, jobs, as_json):
            emit(as_json, record, _text(source, record, brief=each_frame))
            scan_views += filter(None, [scan_view])


def _record(source: str, body: BodyDescription) -> Record:
    record = {
        "source": encodable(source),
        "frame": body.frame,
        "residual_mm": round(float(body.residual_mm), 2),
        "quality": round(float(body.quality), 3),
        "hint": body.hint,
        "measurements_mm": {name: round(float(mm), 1) for name, mm in body.measurements_mm.items()},
        "pose": body.pose.tolist(),
        "shape": body.shape.tolist(),
        "bodyprint": body.bodyprint.tolist(),
    }
    if body.scan:
        record["dressed"] = body.scan.outfit is not None
    return record


def _export(stem: str, body: BodyDescription, record: Record, picture: bool) -> None:
    from bodyprint.exports.colours import region_colours
    from bodyprint.exports.files import write_json
    from bodyprint.exports.ply import write_ply

    write_ply(Path(f"{stem}.ply"), *body.mesh(), region_colours() if body.scan else None)
    write_json(Path(f"{stem}.json"), record)
    if picture:
        from bodyprint.exports.pictures import draw_fit

        draw_fit(Path(f"{stem}.png"), body)


def _text(source: str, record: Record, brief: bool) -> str:
    measurements = record["measurements_mm"]
    text = source if "dressed" in record else f"{source} frame {record['frame']}"
    text += f": residual {record['residual_mm']:.1f} mm, quality {record['quality']:.2f}"
    if record.get("dressed"):
        text += ", measured under clothes"
    if brief:
        text += f", stature {measurements['stature']:.0f} mm"
    if record["hint"]:
        text += f" (unreliable: {record['hint']})"
    rows = [] if brief else [f"  {name:32}{mm:6.0f} mm" for name, mm in measurements.items()]
    return "\n".join([text, *rows])

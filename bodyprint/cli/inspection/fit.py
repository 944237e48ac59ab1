"""`bodyprint fit`: each source's posed model and measurements."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bodyprint.cli.batch import each_result, export_stems, recogniser
from bodyprint.cli.inspection.results import Picture, Record, Shown
from bodyprint.cli.options import AsJson, GalleryPath, Jobs, SourcesOrScans, ZoneText, reads_sources
from bodyprint.cli.output import emit
from bodyprint.cli.viewing import NoBrowser, Port, View, failure_notes, page_title, scan_page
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
    everybody: Annotated[
        bool, Option("--everybody", help="One result for each body, not the main one alone.")
    ] = False,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="Write all results as one .csv or .npz.")
    ] = None,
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
    """Fit the body model to each source's main body, and measure it.

    Of somebody who turns round, --out also writes the personal model, as STEM.personal.ply.
    """
    if view and each_frame:
        raise InputError(
            "--view shows one fit for each source. `bodyprint run SOURCE --view` shows every frame."
        )
    stems = export_stems(sources, out, picture=picture)
    if table:
        from bodyprint.exports.tables import check_table_path

        check_table_path(table, sources)
    recogniser(gallery, zone)  # bad options, and any refit, come before the first source

    def work(source: str, progress: Progress | None) -> Iterator[Shown]:
        from bodyprint.viewer.scans.scan_view import view_of_fit

        here, given = recogniser(gallery, zone), (source, options, progress)
        if each_frame:
            bodies: Iterable[BodyDescription] = here.fit_each_frame(*given, everybody=everybody)
        else:
            bodies = here.fit_everybody(*given) if everybody else [here.fit(*given)]
        for body in bodies:
            record = _record(source, body)
            if out:
                tag = f"_{body.frame:06}" * (each_frame or everybody) + f"_{body.track}" * everybody
                _export(f"{stems[source]}{tag}", body, record, picture)
            yield record, view_of_fit(page_title(source, sources), body) if view else None

    with scan_page(view, port, no_browser, len(sources)) as scan_views, _collected(table) as keep:
        for source, (record, scan_view) in each_result(
            "Fitting", sources, work, jobs, as_json, failure_notes(scan_views, sources)
        ):
            emit(as_json, record, _text(source, record, each_frame, everybody))
            keep({**record, "dressed": record.get("dressed"), "sides": record.get("sides")})
            scan_views += filter(None, [scan_view])


@contextmanager
def _collected(table: Path | None) -> Iterator[Callable[[Record], None]]:
    """The table is written even if a source failed, or Ctrl-C cut the rest short."""
    if table is None:
        yield lambda _: None
        return
    from bodyprint.exports.tables import Table

    rows = Table()
    try:
        yield rows.add
    finally:
        rows.write(table)


def _record(source: str, body: BodyDescription) -> Record:
    record = {
        "source": encodable(source),
        "frame": body.frame,
        "time_s": body.time_s,
        "track": body.track,
        "residual_mm": round(float(body.residual_mm), 2),
        "quality": round(float(body.quality), 3),
        "hint": body.hint,
        "measurements_mm": {name: round(float(mm), 1) for name, mm in body.measurements_mm.items()},
        "joints_m": {name: [round(each, 4) for each in place] for name, place in body.joints_m.items()},
        "pose": body.pose.tolist(),
        "shape": body.shape.tolist(),
        "bodyprint": body.bodyprint.tolist(),
        "embedding": body.embedding.tolist(),
    }
    if body.scan:
        record["dressed"] = body.scan.outfit is not None
    else:
        record["sides"] = " ".join(body.sides)
    return record


def _export(stem: str, body: BodyDescription, record: Record, picture: bool) -> None:
    from bodyprint.exports.colours import region_colours
    from bodyprint.exports.files import write_json
    from bodyprint.exports.ply import write_ply

    write_ply(Path(f"{stem}.ply"), *body.mesh(), region_colours() if body.scan else None)
    if len(body.sides) > 1:
        write_ply(Path(f"{stem}.personal.ply"), *body.personal_mesh(), None)
    write_json(Path(f"{stem}.json"), record)
    if picture:
        from bodyprint.exports.pictures import draw_fit

        draw_fit(Path(f"{stem}.png"), body)


def _text(source: str, record: Record, brief: bool, with_track: bool) -> str:
    measurements = record["measurements_mm"]
    text = source if "dressed" in record else f"{source} frame {record['frame']}"
    text += (
        f" track {record['track']}" * with_track
        + f": residual {record['residual_mm']:.1f} mm, quality {record['quality']:.2f}"
    )
    if record.get("dressed"):
        text += ", measured under clothes"
    if " " in record.get("sides", ""):
        text += f", seen from the {record['sides'].replace(' ', ', ')}"
    if brief:
        text += f", stature {measurements['stature']:.0f} mm"
    if record["hint"]:
        text += f" (unreliable: {record['hint']})"
    rows = [] if brief else [f"  {name:32}{mm:6.0f} mm" for name, mm in measurements.items()]
    return "\n".join([text, *rows])

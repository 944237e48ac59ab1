"""`bodyprint landmarks`: each scan's anatomical landmarks."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bodyprint.cli.batch import each_result, export_stems
from bodyprint.cli.inspection.results import Picture, Record, Shown
from bodyprint.cli.options import AsJson, DepthScale, Jobs, Scans, Units, units_per_metre
from bodyprint.cli.output import emit
from bodyprint.cli.viewing import NoBrowser, Port, View, failure_notes, page_title, scan_page
from bodyprint.errors import encodable

if TYPE_CHECKING:
    from bodyprint.core.subject import Progress
    from fitting.scans.fit import ScanFit


def landmarks(
    scans: Scans,
    geodesics: Annotated[
        bool, Option("--geodesics", help="Add the distances between landmarks, along the surface.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the marked scan and the result as STEM_landmarks.ply and .json."),
    ] = None,
    picture: Picture = False,
    view: View = False,
    port: Port = None,
    no_browser: NoBrowser = False,
    depth_scale: DepthScale = None,
    units: Units = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Find and name the anatomical landmarks of 3D scans."""
    from capture.sources import SourceOptions

    stems = export_stems(scans, out, "_landmarks", picture)
    options = SourceOptions(depth_scale=units_per_metre(units, depth_scale))

    def work(source: str, _: Progress | None) -> Iterator[Shown]:
        from bodyprint.core.scans import analyse_scan
        from bodyprint.core.warm_up import announce_compilation
        from bodyprint.viewer.scans.scan_view import view_of_scan

        announce_compilation()
        found = analyse_scan(source, options)
        record = _record(source, found, geodesics)
        if out:
            _export(str(stems[source]), found, record, picture)
        yield record, view_of_scan(page_title(source, scans), found) if view else None

    with scan_page(view, port, no_browser, len(scans)) as scan_views:
        for source, (record, scan_view) in each_result(
            "Finding landmarks", scans, work, jobs, as_json, failure_notes(scan_views, scans)
        ):
            emit(as_json, record, _text(source, record))
            scan_views += filter(None, [scan_view])


def _record(source: str, found: ScanFit, geodesics: bool) -> Record:
    record: Record = {
        "source": encodable(source),
        "hint": found.hint,
        "landmarks": [
            asdict(each) | {"position_m": [round(metres, 5) for metres in each.position_m]}
            for each in found.landmarks
        ],
    }
    if geodesics:
        record["geodesic_m"] = found.geodesic_distances().round(4).tolist()
    return record


def _export(stem: str, found: ScanFit, record: Record, picture: bool) -> None:
    from bodyprint.exports.files import write_json
    from bodyprint.exports.marked_scan import marked_scan
    from bodyprint.exports.ply import write_ply

    write_ply(Path(f"{stem}.ply"), *marked_scan(found))
    write_json(Path(f"{stem}.json"), record)
    if picture:
        from bodyprint.exports.pictures import draw_landmarks

        draw_landmarks(Path(f"{stem}.png"), found)


def _text(source: str, record: Record) -> str:
    found = record["landmarks"]
    names = [f"{each['side'] or ''} {each['label']}".strip() for each in found]
    lines = [
        f"{source}: {len(found)} landmarks" + (f" (unreliable: {record['hint']})" if record["hint"] else "")
    ]
    for name, each in zip(names, found, strict=True):
        position = "{:8.3f}{:8.3f}{:8.3f} m".format(*each["position_m"])
        lines.append(
            f"  {each['scale']:8}{name:24}{position}" + ("" if each["heat_label"] else "  (from the fit)")
        )
    if distances := record.get("geodesic_m"):
        coarse = {
            name: names.index(name)
            for name, each in zip(names, found, strict=True)
            if each["scale"] == "coarse"
        }
        lines += [
            f"  {f'{one} to {other}':48}{distances[coarse[one]][coarse[other]]:8.3f} m along the surface"
            for one, other in combinations(coarse, 2)
        ]
    return "\n".join(lines)

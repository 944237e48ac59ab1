"""One stage at a time, for inspection and export."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bodyprint.cli.batch import each_result, export_stems, recogniser
from bodyprint.cli.options import (
    AsJson,
    DepthScale,
    GalleryPath,
    Jobs,
    Scans,
    Sources,
    SourcesOrScans,
    Units,
    ZoneText,
    reads_sources,
    units_per_metre,
)
from bodyprint.cli.output import emit
from bodyprint.cli.viewing import NoBrowser, Port, View, exhibition
from bodyprint.failures import encodable
from capture.errors import InputError

if TYPE_CHECKING:
    from bodyprint.description import BodyDescription
    from bodyprint.subject import Progress
    from bodyprint.viewer.exhibit import Exhibit
    from capture.sources import SourceOptions
    from fitting.scans.fit import ScanFit

Record = dict[str, Any]
Shown = tuple[Record, "Exhibit | None"]
Picture = Annotated[bool, Option("--picture", help="With --out, draw a .png as well.")]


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
    sources: SourcesOrScans,
    *,
    options: "SourceOptions",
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

    def work(source: str, progress: "Progress | None") -> Iterator[Shown]:
        from bodyprint.viewer.exhibit import fit_exhibit

        here, given = recogniser(gallery, zone), (source, options, progress)
        for body in here.fit_each_frame(*given) if each_frame else [here.fit(*given)]:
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
            if out:
                _export_fit(
                    f"{stems[source]}_{body.frame:06}" if each_frame else str(stems[source]),
                    body,
                    record,
                    picture,
                )
            yield record, fit_exhibit(encodable(Path(source).name), body) if view else None

    with exhibition(view, port, no_browser, len(sources)) as exhibits:
        for source, (record, exhibit) in each_result("Fitting", sources, work, jobs, as_json):
            emit(as_json, record, _fit_text(source, record, brief=each_frame))
            exhibits += filter(None, [exhibit])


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

    def work(source: str, _: "Progress | None") -> Iterator[Shown]:
        from bodyprint.compiling import announce_compilation
        from bodyprint.scans import analyse_scan
        from bodyprint.viewer.exhibit import scan_exhibit

        announce_compilation()
        found = analyse_scan(source, options)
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
        if out:
            _export_landmarks(str(stems[source]), found, record, picture)
        yield record, scan_exhibit(encodable(Path(source).name), found) if view else None

    with exhibition(view, port, no_browser, len(scans)) as exhibits:
        for source, (record, exhibit) in each_result("Finding landmarks", scans, work, jobs, as_json):
            emit(as_json, record, _landmarks_text(source, record))
            exhibits += filter(None, [exhibit])


def _export_fit(stem: str, body: "BodyDescription", record: Record, picture: bool) -> None:
    from bodyprint.colours import region_colours
    from bodyprint.exports import write_json
    from bodyprint.ply import write_ply

    write_ply(Path(f"{stem}.ply"), *body.mesh(), region_colours() if body.scan else None)
    write_json(Path(f"{stem}.json"), record)
    if picture:
        from bodyprint.pictures import draw_fit

        draw_fit(Path(f"{stem}.png"), body)


def _export_landmarks(stem: str, found: "ScanFit", record: Record, picture: bool) -> None:
    from bodyprint.exports import write_json
    from bodyprint.marked_scan import marked_scan
    from bodyprint.ply import write_ply

    write_ply(Path(f"{stem}.ply"), *marked_scan(found))
    write_json(Path(f"{stem}.json"), record)
    if picture:
        from bodyprint.pictures import draw_landmarks

        draw_landmarks(Path(f"{stem}.png"), found)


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


def _landmarks_text(source: str, record: Record) -> str:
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


COMMANDS = (segment, fit, landmarks)

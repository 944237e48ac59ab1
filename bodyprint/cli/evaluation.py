"""Scoring a manifest of labelled sources."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from bodyprint.cli.batch import each_result
from bodyprint.cli.options import AsJson, Jobs, StrangerRate, ZoneText, reads_sources, zone_from
from bodyprint.cli.output import emit, tell
from bodyprint.defaults import STRANGER_RATE
from capture.errors import InputError

if TYPE_CHECKING:
    from capture.sources import SourceOptions


@reads_sources
def evaluate(
    manifest: Annotated[Path, Argument(metavar="MANIFEST", help="A CSV of source, person and role.")],
    *,
    options: SourceOptions,
    frames: Annotated[
        Literal["first", "middle", "all"],
        Option(help="Which frames of each probe to use. A scan is one frame."),
    ] = "all",
    metric: Annotated[
        Literal["shipped", "batch", "online"], Option(help="How it adapts to the enroll and train rows.")
    ] = "online",
    seed: Annotated[int, Option(min=0, help="For adapting, and for the intervals.")] = 0,
    out: Annotated[Path, Option(metavar="DIR", help="For the report, the scores and cached fits.")] = Path(
        "evaluation"
    ),
    stranger_rate: StrangerRate = STRANGER_RATE,
    zone: ZoneText = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Score recognition on labelled sources, and write a report. Your gallery is not touched."""
    from bodyprint.core.warm_up import announce_compilation
    from bodyprint.evaluation import report, scores
    from bodyprint.evaluation.manifest import read_manifest
    from bodyprint.evaluation.readings import read_entry
    from matching.verdict import checked_rate

    entries, area, stranger_rate = read_manifest(manifest), zone_from(zone), checked_rate(stranger_rate)
    announce_compilation(share_out=True)
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)  # it will picture people's bodies
        readings = each_result(
            "Fitting",
            entries,
            lambda entry, _: [read_entry(entry, frames, options, area, out / "fits")],
            jobs,
            as_json,
        )
        rows = list(zip(entries, [reading for _, reading in readings], strict=True))
        evaluation = scores.score(rows, scores.chosen_metric(rows, metric, seed), stranger_rate, seed)
        settings = {"frames": frames, "metric": metric, "stranger_rate": stranger_rate, "seed": seed}
        page = report.write_report(evaluation, settings, out)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    emit(as_json, report.summary(evaluation, settings), report.table(evaluation))
    tell(f"The report is {page}")

"""Scoring a manifest of labelled sources."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from bodyprint.cli.batch import each_result
from bodyprint.cli.options import AsJson, Jobs, StrangerRate, ZoneText, reads_sources, zone_from
from bodyprint.cli.output import emit, tell
from bodyprint.defaults import FALSE_MATCH_RATES, STRANGER_RATE

if TYPE_CHECKING:
    from capture.sources import SourceOptions


@reads_sources
def evaluate(
    manifest: Annotated[
        Path,
        Argument(
            metavar="MANIFEST",
            help="A CSV of source, person and role, or a folder with a folder for each person.",
        ),
    ],
    *,
    options: SourceOptions,
    frames: Annotated[
        Literal["first", "middle", "all"],
        Option(help="Which frames of each probe to use. A scan is one frame."),
    ] = "all",
    metric: Annotated[
        Literal["shipped", "batch", "online"], Option(help="How it adapts to the enroll and train rows.")
    ] = "online",
    cross: Annotated[
        list[str] | None,
        Option(metavar="camera|session", help="Leave out a probe's own enrolments that share this column."),
    ] = None,
    enroll: Annotated[int, Option(min=1, help="For a folder: how many of each person's sources enrol.")] = 1,
    skip_unusable: Annotated[
        bool, Option("--skip-unusable", help="List bad rows and sources, and go on.")
    ] = False,
    fmr: Annotated[
        list[float] | None,
        Option(metavar="RATE", help="A false match rate to report at. By default 0.01 and 0.001."),
    ] = None,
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
    from bodyprint.evaluation import report, results
    from bodyprint.evaluation.study import Protocol, Study

    protocol = Protocol(
        frames=frames,
        metric=metric,
        cross=cross or (),
        enroll=enroll,
        skip_unusable=skip_unusable,
        fmr=fmr or FALSE_MATCH_RATES,
        stranger_rate=stranger_rate,
        seed=seed,
        zone=zone_from(zone),
        options=options,
    )
    study = Study(manifest, out, protocol)
    announce_compilation(share_out=True)
    read = study.reader()
    outcomes = list(each_result("Fitting", study.entries, lambda entry, _: [read(entry)], jobs, as_json))
    evaluation, summary = study.finish(outcome for _, outcome in outcomes)
    emit(as_json, summary, report.table(evaluation))
    tell(f"The report is {out / results.REPORT}")

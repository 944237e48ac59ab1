"""An evaluation's files for programs. Every figure can be recomputed from them."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bodyprint.evaluation.figures import Evaluation
from bodyprint.evaluation.manifest import Entry, Skipped
from bodyprint.evaluation.trials import Trials
from bodyprint.exports.files import write_json
from bodyprint.exports.tables import write_csv, write_npz
from capture.errors import InputError

REPORT, BUILT_MANIFEST = "report.html", "built-manifest.csv"
_PROBES, _ENROLMENTS, _SCORES = "probes.csv", "enrolments.csv", "scores.csv"
_ABOUT = ("source", "start_s", "end_s", "person", "camera", "session")
_DECIDED = ("decision", "name", "reason", "score", "threshold")


def require_not_overwritten(manifest: Path, folder: Path) -> None:
    if manifest.resolve() in [(folder / name).resolve() for name in (_PROBES, _ENROLMENTS, _SCORES)]:
        raise InputError(f"{manifest} would be overwritten by the results. Choose another folder for --out.")


def summary(evaluation: Evaluation, settings: Mapping[str, object], skipped: list[Skipped]) -> dict[str, Any]:
    figures, trials = evaluation.figures, evaluation.trials
    return {
        **settings,
        "people": len(trials.people),
        "probes": len(trials.probes),
        **{name: figure.value for name, figure in figures.items()},
        "intervals": {name: [figure.low, figure.high] for name, figure in figures.items()},
        "trials": {name: figure.count for name, figure in figures.items()},
        "skipped": [asdict(each) for each in skipped],
    }


def write_results(evaluation: Evaluation, summary: Mapping[str, Any], folder: Path) -> None:
    trials, curves = evaluation.trials, {name: curve.tolist() for name, curve in evaluation.curves.items()}
    write_json(folder / "results.json", {**summary, "curves": curves})
    write_csv(folder / _ENROLMENTS, _ABOUT, map(_about, trials.enrolments))
    header = (*_ABOUT, *_DECIDED, "one_to_one_threshold", "name_as_stranger")
    write_csv(folder / _PROBES, header, (_probe(trials, at) for at in range(len(trials.probes))))
    rows = (
        [entry.source, entry.person, decision.decision, decision.name, *map(_finite, scores)]
        for (entry, _), decision, scores in zip(trials.probes, trials.decisions, trials.scores, strict=True)
    )
    write_csv(folder / _SCORES, ["source", "person", "decision", "name", *trials.people], rows)
    tapes = [entry.measurements for entry, _ in trials.probes]
    untaped = [np.nan] * max(map(len, tapes))
    arrays = ("people", "scores", "one_to_one", "one_to_one_thresholds", "by_enrolment", "among_probes")
    write_npz(
        folder / "scores.npz",
        {name: getattr(trials, name) for name in arrays}
        | {
            "probe_people": [entry.person for entry, _ in trials.probes],
            "enrolment_people": [entry.person for entry in trials.enrolments],
            "measurements_mm": [each or untaped for each in tapes],
        },
    )


def _about(entry: Entry) -> list[object]:
    return [getattr(entry, name) for name in _ABOUT]


def _probe(trials: Trials, at: int) -> list[object]:
    decided, as_stranger = [getattr(trials.decisions[at], name) for name in _DECIDED], trials.as_strangers[at]
    threshold = _finite(trials.one_to_one_thresholds[at])
    return [*_about(trials.probes[at][0]), *decided, threshold, as_stranger and as_stranger.name]


def _finite(score: float) -> float | None:
    return float(score) if np.isfinite(score) else None

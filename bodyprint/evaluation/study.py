"""An evaluation from start to end: from a manifest or a folder to figures and files."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from bodyprint.defaults import FALSE_MATCH_RATES, STRANGER_RATE
from bodyprint.errors import encodable
from bodyprint.evaluation import folders, report, results
from bodyprint.evaluation.figures import Evaluation, figures_of
from bodyprint.evaluation.manifest import Entry, Skipped, checked, read_manifest
from bodyprint.evaluation.readings import Frames, Reading, read_entry
from bodyprint.evaluation.trials import Row, chosen_metric, is_left_out, run_trials
from capture.errors import InputError
from capture.sources import SourceOptions
from capture.zone import DEFAULT_ZONE, Zone
from matching.enrolment import folded
from matching.verdict import checked_rate

type Outcome = Reading | Skipped | None

_log = logging.getLogger("bodyprint")


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How to evaluate. Each field is the option of `bodyprint evaluate` that has its name."""

    frames: Frames = "all"
    metric: Literal["shipped", "batch", "online"] = "online"
    cross: Sequence[str] = ()
    enroll: int = 1
    skip_unusable: bool = False
    fmr: Sequence[float] = FALSE_MATCH_RATES
    stranger_rate: float = STRANGER_RATE
    seed: int = 0
    zone: Zone = DEFAULT_ZONE
    options: SourceOptions = field(default_factory=SourceOptions)

    def __post_init__(self) -> None:
        checked_rate(self.stranger_rate)
        for name, given, known in (
            ("frames", [self.frames], ("first", "middle", "all")),
            ("metric", [self.metric], ("shipped", "batch", "online")),
            ("cross", self.cross, ("camera", "session")),
        ):
            if not set(given) <= set(known):
                raise InputError(f"{name} takes {' or '.join(known)}, not {given!r}")
        if not all(0 < rate < 1 for rate in self.fmr):
            raise InputError("a false match rate is a chance between 0 and 1, such as 0.001")
        if self.enroll < 1 or self.seed < 0:
            raise InputError("enroll must be 1 or more, and the seed 0 or more")


class Study:
    """Call the `reader` on each of `entries`, in any process, and give the outcomes to `finish`."""

    def __init__(self, data: Path, out: Path, protocol: Protocol) -> None:
        self._data, self._out, self._protocol, self._skipped = data, out, protocol, list[Skipped]()
        with _files(data):
            if data.is_dir():
                self.entries = folders.entries_in(data, protocol.enroll, out)
            else:
                self.entries = read_manifest(data, self._skipped if protocol.skip_unusable else None)
        for column in protocol.cross:
            if blank := [each for each in self.entries if each.role != "train" and not getattr(each, column)]:
                raise InputError(
                    f"{data} gives no {column} for {blank[0].source.name}, and --cross needs one"
                )
        results.require_not_overwritten(data, out)
        with _files(out):
            out.mkdir(mode=0o700, parents=True, exist_ok=True)  # it will picture people's bodies

    def reader(self) -> Reader:
        return Reader(self._protocol, self._out / "fits")

    def finish(self, outcomes: Iterable[Outcome]) -> tuple[Evaluation, dict[str, Any]]:
        """Writes the files, and also gives what `--json` prints."""
        rows, protocol = self._usable_rows(outcomes), self._protocol
        for each in self._skipped:
            _log.warning("Skipped %s: %s", each.source, each.reason)
        checked(self._data, [entry for entry, _ in rows])
        metric = chosen_metric(rows, protocol.metric, protocol.seed)
        trials = run_trials(rows, metric, protocol.stranger_rate, protocol.cross)
        evaluation = figures_of(trials, protocol.seed, protocol.fmr)
        settings = {name: getattr(protocol, name) for name in ("frames", "metric", "stranger_rate", "seed")}
        settings["cross"] = list(protocol.cross)
        summary = results.summary(evaluation, settings, self._skipped)
        if self._data.is_dir():
            folders.write_manifest(self._out / results.BUILT_MANIFEST, self.entries)
        results.write_results(evaluation, summary, self._out)
        report.write_report(evaluation, settings, self._skipped, self._out / results.REPORT)
        return evaluation, summary

    def _usable_rows(self, outcomes: Iterable[Outcome]) -> list[Row]:
        """Somebody who has lost every enrolment must not become a stranger, which would flatter the ranks."""
        rows: list[Row] = []
        for entry, outcome in zip(self.entries, outcomes, strict=True):
            self._skipped.append(outcome) if isinstance(outcome, Skipped) else rows.append((entry, outcome))
        lost = {folded(each.person) for each in self._skipped if each.role.lower() not in ("probe", "train")}
        enrolments, usable = defaultdict[str, list[Entry]](list), []
        for entry, _ in rows:
            enrolments[entry.person] += [entry] if entry.role == "enroll" else []
        for entry, reading in rows:
            own, cross = enrolments[entry.person], self._protocol.cross
            if entry.role == "probe" and not own and folded(entry.person) in lost:
                self._skipped.append(_skipped(entry, "every enrolment of its person was skipped"))
            elif entry.role == "probe" and own and all(is_left_out(each, entry, cross) for each in own):
                self._skipped.append(
                    _skipped(entry, f"its person has no enrolment of another {' and '.join(cross)}")
                )
            else:
                usable.append((entry, reading))
        return usable


@dataclass(frozen=True)
class Reader:
    """Small, since it is sent along with each entry."""

    protocol: Protocol
    cache: Path

    def __call__(self, entry: Entry) -> Outcome:
        protocol = self.protocol
        with _files(self.cache):
            try:
                return read_entry(entry, protocol.frames, protocol.options, protocol.zone, self.cache)
            except InputError as error:
                if not protocol.skip_unusable:
                    raise
                return _skipped(entry, str(error).removeprefix(f"{entry.source}: "))


def evaluate(
    data: Path | str, protocol: Protocol | None = None, *, out: Path | str | None = None, jobs: int = 1
) -> dict[str, Any]:
    """Of a manifest, or of a folder with a folder for each person. Files are kept only with `out`."""
    from joblib import Parallel, delayed

    with tempfile.TemporaryDirectory() as scratch:
        study = Study(Path(data), Path(out or scratch), protocol or Protocol())
        return study.finish(Parallel(jobs)(map(delayed(study.reader()), study.entries)))[1]


def _skipped(entry: Entry, reason: str) -> Skipped:
    return Skipped(encodable(entry.source), entry.person, entry.role, encodable(reason))


@contextmanager
def _files(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot use {path}: {error.strerror}") from error

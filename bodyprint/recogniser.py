"""The public API: the three stages in this process, around one gallery."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from bodyprint.core.description import BodyDescription, describe
from bodyprint.core.events import Event, Summary
from bodyprint.core.pipeline import Pipeline
from bodyprint.core.pipeline import everybody as every_body
from bodyprint.core.subject import Progress, Subject, find_subject, scan_subject, selection
from bodyprint.core.warm_up import announce_compilation, warm_up
from bodyprint.defaults import LIVE_PATIENCE_S, LIVE_SOURCE, STRANGER_RATE, TOP_CANDIDATES
from bodyprint.processes.attach import open_or_attach
from bodyprint.processes.in_process import watch_here
from bodyprint.processes.job import Job
from bodyprint.processes.supervisor import Supervisor
from bodyprint.storage.gallery import open_gallery
from capture.errors import InputError
from capture.orientation import turn_advice
from capture.sources import Source, SourceOptions, is_live, is_scan, memory
from capture.sources.base import reading
from capture.sources.memory import Frame, MemorySource
from capture.zone import DEFAULT_ZONE, Zone
from fitting.fit import BodyFit
from matching.decision import Decision
from matching.enrolment import check_name, gallery_rows, make_enrolment, merged_evidence
from matching.evidence import Evidence
from matching.gallery.records import Enrolment, EnrolmentSummary, Person, clean_name
from matching.matcher import Matcher
from matching.metric.adaptation import adapt
from matching.metric.scoring import load_metric
from matching.sighting import Sighting
from matching.verdict import NOBODY

type AnySource = Path | str | Frame | Iterable[Frame]

_log = logging.getLogger("bodyprint")
_PLAIN = SourceOptions()
_LIVE_FRAMES_TO_DECIDE = 20


@dataclass(frozen=True)
class Enrolled:
    """`lookalikes` are other enrolled people whom this person could be taken for."""

    name: str
    added: int
    lookalikes: tuple[str, ...]


class Recogniser:
    """Enrols and recognises the main body of a source: a sensor, a file, a folder, or `Frame` objects.

    `gallery` defaults to the user's own. `stranger_rate` is how often a stranger may be given a name.
    Methods raise InputError or SensorError, and then leave the gallery as it was.
    Each thread needs its own.
    """

    def __init__(
        self,
        gallery: Path | str | None = None,
        *,
        stranger_rate: float = STRANGER_RATE,
        zone: Zone = DEFAULT_ZONE,
    ) -> None:
        announce_compilation(share_out=True)
        self._gallery = open_gallery(gallery)
        self._matcher = Matcher(self._gallery, stranger_rate)
        self._stranger_rate, self._zone = stranger_rate, zone

    def enroll(
        self,
        name: str,
        *sources: AnySource,
        options: SourceOptions = _PLAIN,
        progress: Progress | None = None,
        force: bool = False,
        merge: bool = False,
    ) -> Enrolled:
        """Adds one enrolment to this person for each source, or from the live sensor. All or nothing.

        Without `force` it refuses a body that seems not to be theirs, and "ada" beside "Ada". With `merge`,
        the sources show one outfit from any sides, and make one enrolment.
        """
        name = clean_name(name)
        if not force:
            check_name(name, self._gallery.names())
        if merge and sources:
            return self.add(name, [self.prepare_merged(sources, options, progress, force=force)], force=force)
        prepared = [self.prepare(each, options, progress) for each in sources or [LIVE_SOURCE]]
        return self.add(name, prepared, force=force)

    def prepare(
        self, source: AnySource, options: SourceOptions = _PLAIN, progress: Progress | None = None
    ) -> Enrolment:
        """The slow half of `enroll`, which stores nothing."""
        subject = self._subject(source, options, progress, enrolling=True)
        with reading(_name(source)):
            return subject.enrolment()

    def prepare_merged(
        self,
        sources: Sequence[AnySource],
        options: SourceOptions = _PLAIN,
        progress: Progress | None = None,
        *,
        force: bool = False,
    ) -> Enrolment:
        """Like `prepare`, of several sources together. One with no good view is left out, with a warning."""
        parts = []
        for source in sources:
            with reading(_name(source)):
                if is_scan(_name(source)):
                    raise InputError("a scan shows every side already: enrol it without --merge.")
            subject = self._subject(source, options, progress, enrolling=True)
            with reading(_name(source)):
                parts.append(subject.one_body())
            if not subject.evidence.usable_frames:
                _log.warning("%s: left out, having no good view (%s).", _name(source), subject.evidence.hint)
        return make_enrolment(merged_evidence(parts, force))

    def add(
        self, name: str, enrolments: Sequence[Enrolment], *, train: bool = True, force: bool = False
    ) -> Enrolled:
        """Stores what `prepare` gave and, with `train`, adapts the metric to it."""
        name = clean_name(name)
        if not force:
            self._matcher.check_enrolments(
                name, [[row.template for row in gallery_rows(e)] for e in enrolments]
            )
        rows = [row for each in enrolments for row in gallery_rows(each)]
        lookalikes = {other for row in rows for other in self._matcher.lookalikes(row)} - {name}
        self._gallery.add(name, rows, train)
        return Enrolled(name, len(enrolments), tuple(sorted(lookalikes)))

    def identify(
        self,
        source: AnySource = LIVE_SOURCE,
        options: SourceOptions = _PLAIN,
        progress: Progress | None = None,
        *,
        top: int = TOP_CANDIDATES,
    ) -> Decision:
        """Who, of everybody enrolled, the main body is."""
        self._gallery.require_anybody()
        subject = self._subject(source, options, progress)
        return subject.explained(self._matcher.identify(subject.evidence, top))

    def verify(
        self,
        name: str,
        source: AnySource = LIVE_SOURCE,
        options: SourceOptions = _PLAIN,
        progress: Progress | None = None,
    ) -> Decision:
        """Whether the main body is this person."""
        name = self._gallery.require(name)
        subject = self._subject(source, options, progress)
        return subject.explained(self._matcher.verify(name, subject.evidence))

    def fit(
        self, source: AnySource, options: SourceOptions = _PLAIN, progress: Progress | None = None
    ) -> BodyDescription:
        """The main body's pose, shape and measurements."""
        subject = self._subject(source, options, progress)
        if subject.absence:
            raise InputError(f"{_name(source)}: {subject.absence}")
        return describe(subject.evidence, self._matcher, subject.scan)

    def fit_everybody(
        self, source: AnySource, options: SourceOptions = _PLAIN, progress: Progress | None = None
    ) -> list[BodyDescription]:
        """Like `fit`, for each body that the source shows, in the order in which they came."""
        if is_scan(_name(source)):
            return [self.fit(source, options)]
        pipeline, seen = Pipeline(), dict[Sighting, None]()
        for fits in self._fits(pipeline, source, options, progress, everybody=True):
            tracks = (fit.cloud.track for fit in fits if fit.cloud.track in pipeline.tracks.people())
            seen |= dict.fromkeys(pipeline.tracks[track].sighting for track in tracks)
        bodies = dict.fromkeys(each.latest() for each in seen)
        return [describe(each.evidence, self._matcher) for each in bodies if each.evidence.best_fit]

    def fit_each_frame(
        self,
        source: AnySource,
        options: SourceOptions = _PLAIN,
        progress: Progress | None = None,
        *,
        everybody: bool = False,
    ) -> Iterator[BodyDescription]:
        """Like `fit`, for each frame's main body or for `everybody` in it. A scan is one frame."""
        if is_scan(_name(source)):
            yield self.fit(source, options)
            return
        for fits in self._fits(Pipeline(), source, options, progress, everybody):
            yield from (describe(Evidence([fit]), self._matcher) for fit in fits)

    def watch(
        self, source: AnySource = LIVE_SOURCE, options: SourceOptions = _PLAIN, *, speed: float | None = None
    ) -> Generator[Event | Summary]:
        """Runs the three processes and yields everybody's events, then a summary. Closing it stops them.

        A recording plays flat out, or at `speed` times its own pace. A program's own frames are worked
        on in this process, each when it is asked for.
        """
        if not isinstance(source, str | PathLike):
            yield from watch_here(MemorySource(source, options), self._matcher, speed)
            return
        job = Job(str(source), options, speed, str(self._gallery.path), self._stranger_rate)
        with Supervisor(job) as supervisor:
            for news in supervisor.news():
                yield from [news] if isinstance(news, Event) else news.events
        yield supervisor.statistics.summary()

    def train(self, *, online: bool = False) -> int:
        """Adapts the metric to the enrolled people, and returns how many views it learned from.

        `online` folds in only what was enrolled since the last training.
        """
        training_set = self._gallery.train(lambda training_set: adapt(load_metric(), training_set, online))
        return len(training_set.people) - online * training_set.learned

    def people(self) -> list[Person]:
        return self._gallery.people()

    def enrolments(self, name: str) -> list[EnrolmentSummary]:
        return self._gallery.enrolments(name)

    def remove(self, name: str, enrolment: str | None = None) -> None:
        """Erases this person's templates and views from the gallery file, or those of one enrolment's id."""
        self._gallery.remove(name, enrolment)

    def _fits(
        self,
        pipeline: Pipeline,
        source: AnySource,
        options: SourceOptions,
        progress: Progress | None,
        everybody: bool,
    ) -> Iterator[list[BodyFit]]:
        anybody = False
        with self._open(source, options) as frames:
            select = every_body if everybody else selection(self._zone, frames.live)
            for count, frame in enumerate(frames, 1):
                fits = pipeline.step(frame, select, thorough=True).fits
                if progress:
                    progress(count, frames.frame_count, None)
                if len(fits) == 1 or (fits and everybody):
                    anybody = True
                    yield fits
        if not anybody:
            turn = pipeline.orientation.turn
            raise InputError(f"{_name(source)}: {turn_advice(turn) if turn else f'{NOBODY}.'}")

    def _subject(
        self, source: AnySource, options: SourceOptions, progress: Progress | None, enrolling: bool = False
    ) -> Subject:
        if is_scan(_name(source)):
            return scan_subject(_name(source), options)
        with self._open(source, options) as frames:
            return find_subject(frames, self._zone, _LIVE_FRAMES_TO_DECIDE, progress, alone=enrolling)

    @contextmanager
    def _open(self, source: AnySource, options: SourceOptions) -> Iterator[Source]:
        """A source that is sure to end, unless it is the caller's own."""
        if not isinstance(source, str | PathLike):
            yield MemorySource(source, replace(options, loop=False))
            return
        if is_live(str(source)):
            options = replace(options, end_s=options.end_s or (options.start_s or 0.0) + LIVE_PATIENCE_S)
        with open_or_attach(str(source), replace(options, loop=False)) as frames:
            if frames.live:
                warm_up()  # before the first frame, or compiling would use up the person's time
            yield frames


def _name(source: AnySource) -> str:
    return str(source) if isinstance(source, str | PathLike) else memory.NAME

"""The matcher process: fits in, events out."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bodyprint.core.tracks import Tracks
from bodyprint.core.warm_up import announce_compilation, warm_up_matcher
from bodyprint.processes.fit_bytes import decode_fit
from bodyprint.processes.job import Job
from bodyprint.processes.messages import End, Fits, Malformed, Report, Scene
from bodyprint.processes.transport import subscriber
from bodyprint.storage.gallery import open_gallery
from matching.gallery.joined import JoinedGallery
from matching.matcher import Matcher

_log = logging.getLogger("bodyprint")


class Reporter:
    """One sensor's messages to reports."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._stream: int | None = None
        self._tracks = Tracks("")

    def report(self, message: Fits | End, malformed: int) -> Report:
        """Raises Malformed, and then nothing has changed."""
        stamp, events, started_at, scene = message.stamp, [], time.monotonic(), None
        fits = [] if isinstance(message, End) else [decode_fit(data) for data in message.fits]
        if stamp.stream != self._stream:  # a new capture reuses track numbers, and no name may carry over
            events += self._tracks.close()
            self._stream, self._tracks = stamp.stream, Tracks(stamp.sensor, self._matcher)
        if isinstance(message, End):
            events += self._tracks.close()
        else:
            due = [fit for fit in fits if fit.cloud.track not in message.resting]
            unfitted = message.hidden, message.resting
            events += self._tracks.update(stamp.time_s, due, message.tracks, *unfitted)
            events += self._tracks.decide(due)
            if message.picture:
                pairs = zip(fits, message.fits, strict=True)
                drawn = {fit: data for fit, data in pairs if self._tracks.has_state(fit.cloud.track)}
                states, shown = [self._tracks.state(fit) for fit in drawn], list(drawn.values())
                picture = message.picture.worked_on(started_at)
                scene = Scene(stamp, picture, shown, states, message.tracks, time.monotonic(), *unfitted)
        malformed += message.malformed
        return Report(stamp, events, malformed, time.monotonic(), isinstance(message, End), scene)


def open_matcher(job: Job) -> Matcher:
    announce_compilation()
    gallery = open_gallery(job.gallery)
    if job.volunteers:
        gallery = JoinedGallery(gallery.path, job.volunteers)
    elif gallery.is_empty():
        _log.warning(
            "Nobody is enrolled in %s yet. `bodyprint enroll NAME` takes effect at once.", gallery.path
        )
    return Matcher(gallery, job.stranger_rate)


def matcher_reports(job: Job, prefix: Path, on_ready: Callable[[], None]) -> Iterator[Report]:
    reporter = Reporter(open_matcher(job))
    warm_up_matcher()
    on_ready()
    with subscriber(prefix.with_suffix(".fits"), Fits) as incoming:
        for message in incoming.messages():
            try:
                yield reporter.report(message, incoming.malformed)
            except Malformed as error:
                incoming.refuse(message.stamp, error)

"""The matcher process: fits in, events out."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bodyprint.compiling import announce_compilation
from bodyprint.processes.fit_bytes import decode_fit
from bodyprint.processes.job import Job
from bodyprint.processes.joined_gallery import JoinedGallery
from bodyprint.processes.messages import End, Fits, Malformed, Report, Scene
from bodyprint.processes.transport import subscriber
from bodyprint.refit import open_gallery
from bodyprint.visits import Visits
from matching.matcher import Matcher

_log = logging.getLogger("bodyprint")


def matcher_reports(job: Job, prefix: Path, on_ready: Callable[[], None]) -> Iterator[Report]:
    announce_compilation()
    gallery = open_gallery(job.gallery)
    if job.volunteers:
        gallery = JoinedGallery(gallery.path, job.volunteers)
    elif gallery.is_empty():
        _log.warning(
            "Nobody is enrolled in %s yet. `bodyprint enroll NAME` takes effect at once.", gallery.path
        )
    matcher = Matcher(gallery, job.stranger_rate)
    on_ready()

    stream, visits = None, Visits(matcher, "")
    with subscriber(prefix.with_suffix(".fits"), Fits) as incoming:
        for message in incoming.messages():
            stamp, events, started_at = message.stamp, [], time.monotonic()
            try:
                fits = [] if isinstance(message, End) else [decode_fit(data) for data in message.fits]
            except Malformed as error:
                incoming.refuse(stamp, error)
                continue
            if stamp.stream != stream:  # a new capture reuses track numbers, and no name may carry over
                events += visits.close()
                stream, visits = stamp.stream, Visits(matcher, stamp.sensor)
            events += (
                visits.close()
                if isinstance(message, End)
                else visits.step(stamp.time_s, fits, message.tracks)
            )
            scene = None
            if isinstance(message, Fits) and message.picture:
                standings = [visits.standing(fit) for fit in fits]
                picture = message.picture.worked_on(started_at)
                scene = Scene(stamp, picture, message.fits, standings, message.tracks, time.monotonic())
            malformed = message.malformed + incoming.malformed
            yield Report(stamp, events, malformed, time.monotonic(), isinstance(message, End), scene)

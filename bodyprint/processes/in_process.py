"""The events of the three processes, from frames that exist only in this one."""

import logging
import time
from collections.abc import Iterator

from bodyprint.core.events import Event, Summary
from bodyprint.core.pipeline import Pipeline
from bodyprint.processes.messages import Report, Stamp
from bodyprint.processes.statistics import RunStatistics
from capture.orientation import turn_advice
from capture.sources import Source, paced
from matching.matcher import Matcher

_log = logging.getLogger("bodyprint")


def watch_here(source: Source, matcher: Matcher, speed: float | None) -> Iterator[Event | Summary]:
    pipeline, statistics = Pipeline(source.name, matcher), RunStatistics()
    for number, frame in enumerate(source if speed is None else paced(source, speed)):
        stamp = Stamp(source.name, False, source.frame_count, 0, number, frame.time_s, time.monotonic())
        turn, events = pipeline.orientation.turn, pipeline.step(frame).events
        if pipeline.orientation.turn != turn:
            _log.warning("%s", turn_advice(pipeline.orientation.turn))
        yield from statistics.add(Report(stamp, events, 0, time.monotonic(), last=False)).events
    yield from pipeline.tracks.close()
    yield statistics.summary()

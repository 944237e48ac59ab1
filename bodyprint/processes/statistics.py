"""Counts a run's frames and latencies, in memory that does not grow with its length."""

from collections import Counter
from itertools import accumulate

from bodyprint.core.events import Event, Summary
from bodyprint.processes.messages import Report, Stamp


class RunStatistics:
    def __init__(self) -> None:
        self.frames = self.restarts = 0
        self._dropped = self._malformed = 0
        self._latencies_ms = Counter[float]()
        self._started_at = self._finished_at = 0.0
        self._stamps: dict[str, Stamp] = {}
        self._reported_malformed = Counter[str]()
        self._present: dict[tuple[str, int], Event] = {}

    def add(self, report: Report) -> Report:
        stamp, previous = report.stamp, self._stamps.get(report.stamp.sensor)
        if not self._stamps:
            self._started_at = stamp.captured_at
        elif previous and previous.stream == stamp.stream:
            self._dropped += max(0, stamp.first - previous.sequence - 1)
        self._stamps[stamp.sensor], self._finished_at = stamp, report.finished_at
        # The processes' own counts go back to zero when they restart.
        self._malformed += max(0, report.malformed - self._reported_malformed[stamp.sensor])
        self._reported_malformed[stamp.sensor] = report.malformed
        if not report.last:
            self.frames += 1 + stamp.skipped
            self._latencies_ms[float(f"{1000 * (report.finished_at - stamp.captured_at):.3g}")] += 1
        for event in report.events:
            if event.event == "left":
                self._present.pop((event.sensor, event.track), None)
            elif event.event != "hint":
                self._present[event.sensor, event.track] = event
        return report

    def end_tracks(self) -> list[Event]:
        """A `left` for each track that a stopped matcher never ended."""
        present, self._present = self._present, {}
        return [
            Event("left", sensor, track, round(self._stamps[sensor].time_s, 6), event.name)
            for (sensor, track), event in present.items()
        ]

    def summary(self) -> Summary:
        elapsed_s = self._finished_at - self._started_at
        latencies = sorted(self._latencies_ms)
        totals = accumulate(self._latencies_ms[latency] for latency in latencies)
        most = 0.95 * self._latencies_ms.total()
        slow = (latency for latency, total in zip(latencies, totals, strict=True) if total >= most)
        fps = round(self.frames / elapsed_s, 1) if elapsed_s > 0 else 0.0
        return Summary(self.frames, self._dropped, fps, next(slow, 0.0), self._malformed, self.restarts)

"""What was said of each track, and over which frames."""

from dataclasses import dataclass

from bodyprint.core.events import TrackState


@dataclass
class Span:
    """From frame `first` to frame `last`, both included."""

    first: int
    last: int
    state: str
    text: str


def extend(spans: list[Span], frame: int, state: TrackState) -> None:
    """Adds a later frame to one track's spans."""
    if spans and (spans[-1].state, spans[-1].text) == (state.state, state.text):
        spans[-1].last = frame
    else:
        spans.append(Span(spans[-1].last + 1 if spans else frame, frame, state.state, state.text))


def lanes(tracks: list[list[Span]]) -> list[list[Span]]:
    """The tracks in as few rows as let none overlap."""
    rows: list[list[Span]] = []
    for spans in sorted(filter(None, tracks), key=lambda spans: spans[0].first):
        row = next((row for row in rows if row[-1].last < spans[0].first), None)
        if row is None:
            rows.append(row := [])
        row += spans
    return rows

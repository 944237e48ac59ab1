"""Times the Python API, warm, and a gallery of 100,000: `python -m benchmarks.api_speed`."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.workload import bodyprint, enrol_everybody, recordings
from bodyprint import Frame, Recogniser, SourceOptions
from bodyprint.core.subject import find_subject
from bodyprint.defaults import STRANGER_RATE
from capture.sources import open_source
from capture.zone import DEFAULT_ZONE
from fitting.body.model import COEFFICIENTS
from fitting.embedding import embedding_shift
from matching.evidence import VALUES
from matching.gallery.records import Enrolment, Record, View
from matching.gallery.store import Gallery
from matching.matcher import Matcher

CROWD = 100_000
_WITH_VIEWS = 1250  # as many as training ever reads


def show(label: str, work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    print(f"{label:44}{1000 * statistics.median(times):9.1f} ms", flush=True)
    return statistics.median(times)


def frames_of(source: Path, options: SourceOptions) -> Iterator[Frame]:
    with open_source(str(source), options) as frames:
        yield from (Frame(each.depth_mm, each.lens, each.time_s, each.up) for each in frames)


def each_entry(recogniser: Recogniser, size: str, source: Path, options: SourceOptions, repeats: int) -> None:
    alone = replace(options, end_s=options.end_s or 6)  # the first visitor
    for name, work in {
        "identify": lambda: recogniser.identify(source, options),
        "verify": lambda: recogniser.verify("sim-a", source, options),
        "fit": lambda: recogniser.fit(source, options),
        "fit_each_frame": lambda: sum(1 for _ in recogniser.fit_each_frame(source, options)),
        "fit_everybody": lambda: recogniser.fit_everybody(source, options),
        "watch, of Frames": lambda: list(recogniser.watch(frames_of(source, options))),
        "prepare_merged": lambda: recogniser.prepare_merged([source], alone),
        "watch": lambda: list(recogniser.watch(source, options)),
        "enroll": lambda: recogniser.enroll("again", source, options=alone),
    }.items():
        show(f"{name}, {size}", work, repeats)
    show("remove", lambda: recogniser.remove("again"))


def add_crowd(gallery: Gallery, like: Enrolment, count: int = CROWD) -> None:
    """Random people, spread as simulated ones are. Their stored clouds are left empty, to spare 30 GB."""
    rng, templates = np.random.default_rng(0), np.tile(like.template, (count, 1))
    templates[:, :COEFFICIENTS] = rng.normal(size=(count, COEFFICIENTS))
    templates[:, VALUES] += embedding_shift(templates[:, :COEFFICIENTS] - like.template[:COEFFICIENTS])
    people = {}
    for number, template in enumerate(templates):
        views = [
            View(b"", view.coefficients + (template - like.template)[:COEFFICIENTS])
            for view in like.views
            if number >= count - _WITH_VIEWS
        ]
        people[f"person {number}"] = [Record.of(Enrolment(template, tuple(views), like.model_id), "")]
    gallery.restore(people)


def large_gallery(folder: Path, three: Path, source: Path) -> None:
    crowded = Gallery(shutil.copy(three, folder / "crowd.db"))
    add_crowd(crowded, crowded.records(["sim-a"])["sim-a"][0].enrolment())
    Recogniser(crowded.path).train(online=True)
    with open_source(str(source)) as frames:
        evidence = find_subject(frames, DEFAULT_ZONE).evidence
    matcher = Matcher(crowded, STRANGER_RATE)
    show(f"first search among {CROWD:,}", lambda: matcher.identify(evidence))
    show(f"one search among {CROWD:,}", lambda: matcher.identify(evidence), 101)
    print("  best:", matcher.identify(evidence).candidates[0].name)
    enrolments: dict[str, Callable[[Path], object]] = {
        "API": lambda path: Recogniser(path).enroll("new", source),
        "command": lambda path: bodyprint("enroll", "newer", source, "--gallery", path),
    }
    for interface, enrol in enrolments.items():
        empty = show(f"enrol by {interface}, empty gallery", partial(enrol, folder / f"{interface}.db"))
        full = show(f"enrol by {interface}, {CROWD:,}", partial(enrol, crowded.path))
        print(f"  {full / empty:.2f} times as long")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        gallery = enrol_everybody(Path(scratch) / "gallery.db")
        recogniser, standing = Recogniser(gallery), recordings() / "enroll" / "sim-a.mcap"
        recogniser.identify(standing)
        each_entry(recogniser, "one frame", standing, SourceOptions(end_s=0.01), repeats=3)
        each_entry(recogniser, "half a minute", recordings() / "visit.mcap", SourceOptions(), repeats=1)
        show("people", recogniser.people, 5)
        show("enrolments", lambda: recogniser.enrolments("sim-a"), 5)
        show("train", recogniser.train)
        large_gallery(Path(scratch), gallery, standing)


if __name__ == "__main__":
    main()

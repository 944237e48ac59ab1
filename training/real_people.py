"""Public data sets of real people, which are not part of the project, and their fits."""

from dataclasses import replace
from pathlib import Path

from joblib import Parallel, delayed

from bodyprint.evaluation.manifest import Entry, read_manifest
from bodyprint.evaluation.readings import Frames, Reading, read_entry
from capture.sources import SourceOptions
from capture.zone import DEFAULT_ZONE
from training.paths import DATA, ROOT

SETS = ("utd-mhad", "msr-action3d")

type Clips = dict[str, list[Path]]
type Readings = dict[str, list[Reading | None]]


def action(clip: Path) -> int:
    return int(clip.name[1:].partition("_")[0])


def clips_of(name: str) -> Clips:
    """Each person's, in the order of their actions."""
    clips: Clips = {}
    for entry in _entries(name):
        clips.setdefault(entry.person, []).append(entry.source)
    return clips


def read_entries(entries: list[Entry], frames: Frames) -> list[Reading | None]:
    cache = ROOT / "build" / "real-people"
    jobs = (delayed(read_entry)(entry, frames, SourceOptions(), DEFAULT_ZONE, cache) for entry in entries)
    return list(Parallel(n_jobs=-1)(jobs))


def readings_of(name: str, frames: Frames) -> Readings:
    """Of every clip as a probe, in the order of `clips_of`."""
    entries = [replace(entry, role="probe") for entry in _entries(name)]
    readings: Readings = {}
    for entry, reading in zip(entries, read_entries(entries, frames), strict=True):
        readings.setdefault(entry.person, []).append(reading)
    return readings


def _entries(name: str) -> list[Entry]:
    return sorted(read_manifest(DATA / name / "manifest.csv"), key=lambda e: (e.person, action(e.source)))

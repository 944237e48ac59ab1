"""A manifest from a data set that has a folder for each person."""

import os
from pathlib import Path

from bodyprint.evaluation.manifest import Entry, checked
from bodyprint.exports.tables import write_csv
from capture.errors import InputError
from capture.sources.folders import natural_order
from capture.sources.kinds import ARRAY_SUFFIXES, IMAGE_SUFFIXES, RECORDING_SUFFIXES, SCAN_SUFFIXES
from matching.gallery.records import clean_name

_SUFFIXES = (*RECORDING_SUFFIXES, *IMAGE_SUFFIXES, *ARRAY_SUFFIXES, *SCAN_SUFFIXES)


def entries_in(folder: Path, enrolments: int, without: Path) -> list[Entry]:
    """A person's first sources enrol, and the others probe. `without` is where the results go."""
    entries = []
    for own in (each for each in _visible(folder) if each.is_dir() and each.resolve() != without.resolve()):
        sources = [each for each in _visible(own) if each.is_dir() or each.suffix.lower() in _SUFFIXES]
        sources = [each for each in sources if "depth" in each.name.lower()] or sources
        roles = ["enroll" if at < enrolments else "probe" for at in range(len(sources))]
        entries += [
            Entry(each, clean_name(own.name), role) for each, role in zip(sources, roles, strict=True)
        ]
    if not any(entry.role == "probe" for entry in entries):
        raise InputError(
            f"{folder} needs a folder for each person, with {enrolments + 1} or more sources in it"
        )
    return checked(folder, entries)


def write_manifest(path: Path, entries: list[Entry]) -> None:
    rows = ((os.path.relpath(each.source, path.parent), each.person, each.role) for each in entries)
    write_csv(path, ("source", "person", "role"), rows)


def _visible(folder: Path) -> list[Path]:
    return sorted(
        (each for each in folder.iterdir() if not each.name.startswith((".", "__"))), key=natural_order
    )

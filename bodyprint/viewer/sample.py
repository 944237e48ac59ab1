"""The simulated people of the bundled recording, as guests of a temporary gallery."""

from pathlib import Path

from bodyprint import bundled
from bodyprint.recogniser import Recogniser
from matching.gallery.records import Enrolment
from matching.gallery.store import Gallery


class SamplePeople:
    def __init__(self, gallery: Path) -> None:
        self._gallery = Gallery(gallery)
        self._enrolments: dict[str, Enrolment] = {}
        self._present: list[str] = []

    def enter(self) -> None:
        if not self._enrolments:
            recogniser, recordings = Recogniser(self._gallery.path), bundled.whole_enrolments()
            self._enrolments = {name: recogniser.prepare_merged(paths) for name, paths in recordings.items()}
        self._present = [name for name in self._enrolments if name not in self._gallery]
        for name in self._present:
            self._gallery.add(name, [self._enrolments[name]])

    def leave(self) -> None:
        while self._present:
            if (name := self._present.pop()) in self._gallery:
                self._gallery.remove(name)

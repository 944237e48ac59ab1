"""Everybody whom the page can name: the volunteers, and the people in the user's own gallery."""

from pathlib import Path

from bodyprint import bundled
from bodyprint.recogniser import Recogniser
from bodyprint.viewer.folder import stored_path, volunteers_path
from bodyprint.viewer.graphics.bodyprints import Bodyprints
from bodyprint.viewer.link import Settings
from capture.errors import InputError
from matching.enrolment import folded, make_enrolment
from matching.evidence import Evidence
from matching.gallery.joined import JoinedGallery
from matching.gallery.records import clean_name
from matching.gallery.store import Gallery
from matching.matcher import Matcher

_SAMPLE_NAMES = set(bundled.enrolment_recordings())


class People:
    """Only `keep` and `erase` write to the user's gallery."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._stored = Gallery(stored_path(folder, settings.gallery))
        self._volunteers = Gallery(volunteers_path(folder))
        self._joined = JoinedGallery(self._stored.path, self._volunteers.path)
        self.matcher = Matcher(self._joined, settings.stranger_rate)
        self.can_keep = settings.gallery is not None
        self.has_sample = False
        self._load(self._joined.revision())

    @property
    def volunteers(self) -> list[str]:
        """The sample's people are simulated: they cannot be kept, and go only with the sample."""
        return [name for name in self.temporary if not (self.has_sample and name in _SAMPLE_NAMES)]

    def refresh(self) -> bool:
        """Whether anybody has come or gone, here or through another command."""
        if (revision := self._joined.revision()) == self.revision:
            return False
        self._load(revision)
        return True

    def unused(self, name: str) -> str:
        """Two volunteers may share a first name, and must not become one person."""
        name = clean_name(name)
        if folded(name) in map(folded, self._volunteers.names() + self._stored.names()):
            raise InputError("somebody of that name is enrolled already. Choose another, or remove them.")
        return name

    def enrol(self, name: str, evidence: Evidence) -> list[str]:
        """Returns the people whom they could be taken for."""
        enrolment = make_enrolment(evidence)
        lookalikes = self.matcher.lookalikes(enrolment)
        self._volunteers.add(self.unused(name), [enrolment])
        return lookalikes

    def forget(self, name: str) -> None:
        self._volunteers.remove(name)

    def keep(self, name: str) -> None:
        if name not in self.volunteers:
            raise InputError("only a volunteer can be kept.")
        enrolments = [record.enrolment() for record in self._volunteers.records([name])[name]]
        Recogniser(self._stored.path).add(name, enrolments)
        self.forget(name)

    def erase(self, name: str) -> None:
        Recogniser(self._stored.path).remove(name)

    def _load(self, revision: int) -> None:
        self.revision = revision
        self.temporary = [person.name for person in self._volunteers.people()]
        self.stored = [person.name for person in self._stored.people()]
        self.bodyprints = Bodyprints(self._joined)

"""Two galleries that a matcher searches as one, so that volunteers need not enter the user's own."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from matching.gallery.store import Gallery


class JoinedGallery(Gallery):
    """It is the first gallery, metric included, with the second's templates added to every search."""

    def __init__(self, path: Path | str, volunteers: Path | str) -> None:
        super().__init__(path)
        self._volunteers = Gallery(volunteers)

    def revision(self) -> int:
        return super().revision() ^ self._volunteers.revision()

    def personal_models(self, name: str) -> list[NDArray[np.float32] | None]:
        return super().personal_models(name) + self._volunteers.personal_models(name)

    def templates(self) -> tuple[list[str], NDArray[np.float32]]:
        (names, rows), (more_names, more_rows) = super().templates(), self._volunteers.templates()
        if not (names and more_names):
            return (names, rows) if names else (more_names, more_rows)
        return names + more_names, np.concatenate([rows, more_rows])

"""The simulated recordings that come with BodyPrint."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# The wheel carries them inside the package; a checkout keeps them beside it.
_FOLDER = _PACKAGE / "recordings" if (_PACKAGE / "recordings").is_dir() else _PACKAGE.parent / "recordings"

VISIT = _FOLDER / "visit.mcap"


def enrolment_recordings(folder: Path = _FOLDER) -> dict[str, Path]:
    return {path.stem: path for path in sorted((folder / "enroll").glob("*.mcap"))}


def whole_enrolments() -> dict[str, tuple[Path, Path]]:
    """Each person standing, and turning round."""
    return {name: (path, _FOLDER / "turn" / path.name) for name, path in enrolment_recordings().items()}

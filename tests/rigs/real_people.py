"""Where the public data sets of real people lie. They are not part of the project."""

from pathlib import Path

from bodyprint.evaluation.manifest import read_manifest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
SETS = ("utd-mhad", "msr-action3d")

type Clips = dict[str, list[Path]]


def clips_of(name: str) -> Clips:
    """Each person's, in the order of their actions."""
    clips: Clips = {}
    for entry in read_manifest(DATA / name / "manifest.csv"):
        clips.setdefault(entry.person, []).append(entry.source)
    return {person: sorted(own, key=_action) for person, own in clips.items()}


def _action(path: Path) -> int:
    return int(path.name[1:].partition("_")[0])

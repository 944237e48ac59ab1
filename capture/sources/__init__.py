"""Every source of depth frames, behind `open_source`. Readers are imported only when they are needed."""

from pathlib import Path

from capture.errors import InputError
from capture.sources.base import Source, SourceOptions, reading
from capture.sources.kinds import (
    ARRAY_SUFFIXES,
    IMAGE_SUFFIXES,
    RECORDING_SUFFIXES,
    SCAN_SUFFIXES,
    is_bag,
    is_live,
    is_pattern,
    is_scan,
    require_content,
)
from capture.sources.pacing import paced

__all__ = ["Source", "SourceOptions", "is_live", "is_scan", "open_source", "paced", "require_content"]


def open_source(spec: str, options: SourceOptions = SourceOptions()) -> Source:  # noqa: B008 (it is frozen)
    """Opens a camera[:SERIAL], a file, a folder or a pattern. Raises InputError or SensorError."""
    if is_live(spec):
        from capture.sources.live import LiveSource

        return LiveSource(spec, options)
    with reading(spec):
        return _open_path(spec, options)


def _open_path(spec: str, options: SourceOptions) -> Source:
    path = Path(spec)
    suffix = path.suffix.lower()
    require_content(spec)
    if not is_pattern(spec) and is_bag(path):
        from capture.sources.ros_bag import open_bag

        return open_bag(spec, options)
    if is_pattern(spec) or path.is_dir() or suffix in (*IMAGE_SUFFIXES, *SCAN_SUFFIXES):
        from capture.sources.folders import FolderSource

        return FolderSource(spec, options)
    if suffix in ARRAY_SUFFIXES:
        from capture.sources.arrays import ArraySource

        return ArraySource(spec, options)
    if suffix == ".mcap":
        from capture.sources.mcap_file import McapSource

        return McapSource(spec, options)
    if suffix == ".mkv":
        from capture.sources.mkv_file import MkvSource

        return MkvSource(spec, options)
    known = ", ".join((*RECORDING_SUFFIXES, *IMAGE_SUFFIXES, *ARRAY_SUFFIXES))
    raise InputError(
        f"this is not a kind of depth file that BodyPrint reads. Give one of {known}, or a folder."
    )

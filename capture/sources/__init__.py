"""Every source of depth frames, behind `open_source`. Readers are imported only when they are needed."""

from pathlib import Path

from capture.errors import InputError
from capture.sources.base import Source, SourceOptions, reading
from capture.sources.pacing import paced
from capture.storage.files import exists

__all__ = ["Source", "SourceOptions", "is_live", "is_scan", "open_source", "paced", "require_content"]

IMAGE_SUFFIXES = (".png", ".pgm")
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
SCAN_SUFFIXES = (".ply", ".obj", ".off", ".stl", ".pcd")


def is_live(spec: str) -> bool:
    return spec.partition(":")[0] == "kinect"


def is_scan(spec: str) -> bool:
    """Scans hold no frames: `capture.scans` reads them."""
    return Path(spec).suffix.lower() in SCAN_SUFFIXES and not Path(spec).is_dir()


def require_content(spec: str) -> None:
    path = Path(spec)
    if not spec or not exists(path):
        raise InputError("no such file or folder. Check the path, or say `kinect` for the live sensor.")
    if not path.is_dir() and not (path.is_file() and path.stat().st_size):
        raise InputError("the file is empty. Copy or record it again.")


def open_source(spec: str, options: SourceOptions = SourceOptions()) -> Source:  # noqa: B008 (it is frozen)
    """Opens `kinect`, `kinect:SERIAL`, a file or a folder. Raises InputError or SensorError."""
    if is_live(spec):
        from capture.sources.kinect import KinectSource

        return KinectSource(spec, options)
    with reading(spec):
        return _open_path(spec, options)


def _open_path(spec: str, options: SourceOptions) -> Source:
    path = Path(spec)
    suffix = path.suffix.lower()
    require_content(spec)
    if path.is_dir() or suffix in IMAGE_SUFFIXES:
        from capture.sources.images import ImageSource

        return ImageSource(spec, options, IMAGE_SUFFIXES)
    if suffix in ARRAY_SUFFIXES:
        from capture.sources.arrays import ArraySource

        return ArraySource(spec, options)
    if suffix == ".mcap":
        from capture.sources.mcap_file import McapSource

        return McapSource(spec, options)
    if suffix == ".mkv":
        from capture.sources.mkv_file import MkvSource

        return MkvSource(spec, options)
    if suffix in SCAN_SUFFIXES:
        raise InputError(
            "a 3D scan has no frames. It suits enroll, identify, verify, fit, landmarks and evaluate."
        )
    known = ", ".join((".mcap", ".mkv", *IMAGE_SUFFIXES, *ARRAY_SUFFIXES))
    raise InputError(
        f"this is not a kind of depth file that BodyPrint reads. Give one of {known}, or a folder."
    )

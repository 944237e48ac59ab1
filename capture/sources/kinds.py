"""What kind of thing a source's name stands for."""

from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from capture.errors import InputError
from capture.sensors.usb import KINDS
from capture.storage.files import exists

RECORDING_SUFFIXES = (".mcap", ".mkv", ".bag", ".db3")
IMAGE_SUFFIXES = (".png", ".pgm")
ARRAY_SUFFIXES = (".tif", ".tiff", ".npy", ".npz", ".mat", ".bin")
SCAN_SUFFIXES = (".ply", ".obj", ".off", ".stl", ".pcd", ".glb", ".gltf")


def is_live(spec: str) -> bool:
    return spec.partition(":")[0] in KINDS


def is_pattern(spec: str) -> bool:
    return any(mark in Path(spec).name for mark in "*?") and not exists(Path(spec))


def is_bag(path: Path) -> bool:
    """A ROS 2 bag may be a folder, or an MCAP file, whose first record names its profile."""
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and any(
            any(path.glob(each)) for each in ("*.db3*", "*.mcap*")
        )
    if path.suffix.lower() == ".mcap":
        with path.open("rb") as file:
            return file.read(25)[17:] == b"\x04\0\0\0ros2"
    return path.suffix.lower() in (".bag", ".db3")


def has_scan_suffix(spec: str) -> bool:
    return Path(spec).suffix.lower() in SCAN_SUFFIXES and not (is_pattern(spec) or Path(spec).is_dir())


def is_scan(spec: str) -> bool:
    """Scans hold no frames: `capture.scans` reads them. What one camera saw is a frame, in any format."""
    if not has_scan_suffix(spec):
        return False
    from capture.formats.geometry import read_geometry
    from capture.sources.clouds import is_frame

    with suppress(InputError, OSError):  # reading it as a scan will say why
        require_content(spec)
        return not is_frame(read_geometry(Path(spec)))
    return True


def files_of(spec: str) -> list[Path]:
    """A folder's, a pattern's, or the file itself. Hidden ones are left out."""
    path = Path(spec)
    folder, pattern = (path.parent, path.name) if is_pattern(spec) else (path, "*")
    if not folder.is_dir():
        return [path] if exists(path) else []
    found = (each for each in folder.iterdir() if fnmatch(each.name, pattern))
    return sorted(each for each in found if not each.name.startswith(".") and each.is_file())


def require_content(spec: str) -> None:
    path = Path(spec)
    if is_pattern(spec):
        if not files_of(spec):
            raise InputError("no file matches this pattern. Only its last part may have * or ?.")
    elif not spec or not exists(path):
        raise InputError(
            "no such file or folder. Check the path, or say `kinect` or `realsense` for a live sensor."
        )
    elif not path.is_dir() and not (path.is_file() and path.stat().st_size):
        raise InputError("the file is empty. Copy or record it again.")

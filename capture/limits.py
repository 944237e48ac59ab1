"""Size limits, enforced before anything is decoded."""

from capture.errors import InputError

MIN_SIDE_PIXELS = 32
MAX_SIDE_PIXELS = 2048
MAX_FRAME_BYTES = 32 * 2**20  # one image file, or one record of a recording
MAX_CHUNK_BYTES = 128 * 2**20  # of a recording, unpacked
MAX_LOADED_BYTES = 2**30  # stacks that cannot be streamed
MAX_CAMERA_BYTES = 2**20
MAX_SCAN_BYTES = 400 * 2**20
MAX_SCAN_ELEMENTS = 5_000_000  # vertices, and also triangles
_SMALL_BYTES, _MOST_COMPRESSION = 64 * 2**20, 700  # deflate packs nothing but zeros about 1,000 to 1


def size_problem(width: int, height: int) -> str | None:
    """Why an image of this size is refused, if it is."""
    if min(width, height) >= MIN_SIDE_PIXELS and max(width, height) <= MAX_SIDE_PIXELS:
        return None
    return f"{width}x{height} pixels is outside the limit of {MIN_SIDE_PIXELS} to {MAX_SIDE_PIXELS} a side"


def require_few_elements(count: int) -> int:
    if not 0 <= count <= MAX_SCAN_ELEMENTS:
        raise InputError(
            f"it has {count:,} points or triangles, and the limit is {MAX_SCAN_ELEMENTS:,}. Decimate it."
        )
    return count


def require_loadable(unpacked_bytes: int, file_bytes: int) -> None:
    if unpacked_bytes > MAX_LOADED_BYTES:
        raise InputError(
            f"unpacked, it is over the limit of {MAX_LOADED_BYTES >> 30} GiB. Save it as .npy, which streams."
        )
    if unpacked_bytes > max(_SMALL_BYTES, _MOST_COMPRESSION * file_bytes):
        raise InputError(f"it unpacks to over the limit of {_MOST_COMPRESSION} times its size. Is it blank?")

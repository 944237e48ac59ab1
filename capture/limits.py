"""Size limits, enforced before anything is decoded."""

MIN_SIDE_PIXELS = 32
MAX_SIDE_PIXELS = 2048
MAX_FRAME_BYTES = 32 * 2**20  # one image file, or one record of a recording
MAX_LOADED_BYTES = 2**30  # .npz and .mat stacks, which cannot be streamed
MAX_JSON_BYTES = 2**20


def size_problem(width: int, height: int) -> str | None:
    """Why an image of this size is refused, if it is."""
    if min(width, height) >= MIN_SIDE_PIXELS and max(width, height) <= MAX_SIDE_PIXELS:
        return None
    return f"{width}x{height} pixels is outside the limit of {MIN_SIDE_PIXELS} to {MAX_SIDE_PIXELS} a side"

"""Looking for files."""

from pathlib import Path


def exists(path: Path) -> bool:
    """Raises OSError where it cannot tell. `Path.exists` would call a file in a forbidden folder absent."""
    try:
        path.stat()
    except FileNotFoundError:
        return False
    return True

"""A file that holds a password or a passphrase."""

from pathlib import Path

from capture.errors import InputError

_LONGEST = 4096


def read_secret(path: Path) -> str:
    """The first line, without the spaces around it, which nobody could see or would know to type."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            line = file.readline(_LONGEST + 1).rstrip("\n")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8: save it again in that encoding") from error
    if not line.strip() or len(line) > _LONGEST:
        raise InputError(f"the first line of {path} must be the secret, of 1 to {_LONGEST} characters")
    return line.strip()

"""One message for whatever a library makes of a damaged file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from capture.errors import InputError


@contextmanager
def parsing(problem: str) -> Iterator[None]:
    """`problem` is said if the block fails. It may have a place, {}, for the library's own words."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, PermissionError:
        raise
    except Exception as error:  # they raise dozens of unrelated types
        raise InputError(problem.format(" ".join(str(error).split())[:200])) from error

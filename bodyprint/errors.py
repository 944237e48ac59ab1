"""The failures that are reported as a message, without a traceback, and their exit statuses."""

from capture.errors import InputError, SensorError


class ProcessError(Exception):
    """A process of the pipeline died, froze, lost frames, or is already running."""


class ServiceError(Exception):
    """The login service cannot be reached, or cannot do its work."""


class NotVerified(Exception):
    """The one way to exit with NOT_VERIFIED, so that nothing else can pass for that answer."""


FAILURES = (InputError, SensorError, ProcessError, ServiceError)
NOT_VERIFIED, BAD_INPUT, UNAVAILABLE, INTERRUPTED = 1, 2, 3, 130


def exit_status(error: Exception) -> int:
    return BAD_INPUT if isinstance(error, InputError) else UNAVAILABLE


def encodable(text: object) -> str:
    """A file's name need not be valid UTF-8, but JSON and messages must be."""
    return str(text).encode(errors="backslashreplace").decode()

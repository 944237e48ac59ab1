"""Whether this process's loop still turns. Its heartbeat comes from a thread, which a hang leaves running."""

import time

STUCK_S = 40.0  # longer than reopening a sensor or waiting for a gallery, which end in their own errors

_turned_at = time.monotonic()


def feed() -> None:
    global _turned_at
    _turned_at = time.monotonic()


def is_stuck() -> bool:
    return time.monotonic() - _turned_at > STUCK_S

"""Searching the libraries' objects for garbage, as they load and again at exit, slows a process's start."""

import atexit
import gc

_FULL_COLLECTION_EVERY = 200  # partial ones; loading the libraries takes fewer


def collect_seldom() -> None:
    gc.set_threshold(*gc.get_threshold()[:2], _FULL_COLLECTION_EVERY)
    atexit.register(gc.freeze)

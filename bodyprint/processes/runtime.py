"""How each of our processes sets up its interpreter."""

import atexit
import gc
import os

_FULL_COLLECTION_EVERY = 200  # partial ones; loading the libraries takes fewer

# The matrices are small, and thread pools would take the other stages' cores.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}


def use_one_thread() -> None:
    """Takes effect in libraries that are not imported yet, and in child processes."""
    os.environ.update(ONE_THREAD)


def collect_seldom() -> None:
    """Searching the libraries' objects for garbage, as they load and again at exit, slows a start."""
    gc.set_threshold(*gc.get_threshold()[:2], _FULL_COLLECTION_EVERY)
    atexit.register(gc.freeze)

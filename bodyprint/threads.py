"""One thread a process: the matrices are small, and thread pools would take the other stages' cores."""

import os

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

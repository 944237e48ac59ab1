"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # division by zero gives inf


def kernel(function: Function) -> Function:
    """Compiles on first use and caches on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """A function that only kernels call. It may not allocate; in return, passing it arrays costs nothing."""
    register_jitable(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)
    return function


def fast_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and vectorised. It must meet no NaN or infinity."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=True, **_OPTIONS)(function))


def fast_helper(function: Function) -> Function:
    register_jitable(no_cpython_wrapper=True, _nrt=False, fastmath=True, **_OPTIONS)(function)
    return function

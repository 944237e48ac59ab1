"""How hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # division by zero gives inf


def kernel(function: Function, fastmath: bool = False) -> Function:
    """Compiles on first use."""
    return _cached(function, fastmath=fastmath)


def lean_kernel(function: Function) -> Function:
    """A kernel that fills its caller's arrays. It may not allocate; in return, it compiles sooner."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: Any) -> Function:
    """The cache is beside the source or, if that is read-only, in the user's own."""
    compiled = numba.njit(nogil=True, **options, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither can be written, so each start compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function, fastmath: bool = False) -> Function:
    """A function that only kernels call. It may not allocate; in return, passing it arrays costs nothing."""
    register_jitable(no_cpython_wrapper=True, _nrt=False, fastmath=fastmath, **_OPTIONS)(function)
    return function


def fast_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and vectorised. It must meet no NaN or infinity."""
    return kernel(function, fastmath=True)


def fast_helper(function: Function) -> Function:
    return helper(function, fastmath=True)

"""How hot loops are compiled. All that depends on numba's insides is here: `_nrt`, and the cache's key."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # division by zero gives inf
_IMPORT = re.compile(rb"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


def kernel[Function: Callable[..., Any]](function: Function, fastmath: bool = False) -> Function:
    """Compiles on first use."""
    return _cached(function, fastmath=fastmath)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that fills its caller's arrays. It may not allocate; in return, it compiles sooner."""
    return _cached(function, _nrt=False)


def helper[Function: Callable[..., Any]](function: Function, fastmath: bool = False) -> Function:
    """A function that only kernels call. It may not allocate; in return, passing it arrays costs nothing."""
    register_jitable(no_cpython_wrapper=True, _nrt=False, fastmath=fastmath, **_OPTIONS)(function)
    return function


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be reordered and vectorised. It must meet no NaN or infinity."""
    return kernel(function, fastmath=True)


def fast_helper[Function: Callable[..., Any]](function: Function) -> Function:
    return helper(function, fastmath=True)


def _cached[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """The cache is beside the source or, if that is read-only, in the user's own.

    numba keys it on the kernel's own file, but helpers and constants from other files are compiled in too.
    """
    compiled = numba.njit(nogil=True, **options, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither can be written, so each start compiles
        compiled._cache = FunctionCache(function)  # type: ignore[no-untyped-call]
        file = Path(function.__code__.co_filename)
        compiled._cache._cache_file._source_stamp = _digest(
            file, file.parents[function.__module__.count(".")]
        )
    return cast(Function, compiled)


@cache
def _digest(file: Path, root: Path) -> bytes:
    """Of a file, and of all under `root` that it imports, directly or not."""
    files = [file]
    for each in files:
        files += [imported for imported in _read(each, root)[1] if imported not in files]
    return hashlib.sha256(b"".join(_read(each, root)[0] for each in files)).digest()


@cache
def _read(file: Path, root: Path) -> tuple[bytes, list[Path]]:
    source, modules = file.read_bytes(), []
    for package, names in _IMPORT.findall(source):
        modules += [package, *(package + b"." + name for name in re.findall(rb"\b[a-z_][\w.]*", names))]
    paths = [root.joinpath(*module.decode().split(".")) for module in dict.fromkeys(modules) if module]
    return source, [
        each for path in paths for each in (Path(f"{path}.py"), path / "__init__.py") if each.is_file()
    ]

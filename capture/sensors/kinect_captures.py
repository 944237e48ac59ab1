"""Takes captures from libk4a without pyk4a 1.5's leak.

Its `get_capture` creates a capture and then overwrites the handle, which loses 106 bytes a call. So that one
call goes to libk4a directly, on pyk4a's own device handle. pyk4a still reads the image.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_DEVICE_CAPSULE, _CAPTURE_CAPSULE = b"pyk4a device handle", b"pyk4a capture handle"
_SUCCEEDED, _TIMED_OUT = 0, 2

_is_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


@contextmanager
def next_capture(pyk4a: Any, device: Any, timeout_ms: int) -> Iterator[Any]:
    """As `device.get_capture`, but valid only within the block. A pyk4a with other insides is just asked."""
    capsule = getattr(device, "_device_handle", None)
    if not _is_capsule(capsule, _DEVICE_CAPSULE):
        yield device.get_capture(timeout_ms)
        return
    library, capture = libk4a(pyk4a.module.k4a_module.__file__), ctypes.c_void_p()
    handle = ctypes.c_void_p(_pointer_in(capsule, _DEVICE_CAPSULE)[0])
    if (result := library.k4a_device_get_capture(handle, ctypes.byref(capture), timeout_ms)) != _SUCCEEDED:
        raise (pyk4a.K4ATimeoutException if result == _TIMED_OUT else pyk4a.K4AException)()
    try:
        wrapped = new_capsule(ctypes.addressof(capture), _CAPTURE_CAPSULE, None)
        yield pyk4a.PyK4ACapture(None, wrapped, pyk4a.ImageFormat.COLOR_BGRA32, thread_safe=False)
    finally:
        library.k4a_capture_release(capture)


@cache
def libk4a(extension: str) -> Any:
    """Symbols are looked up through pyk4a's extension, so they are of the very library that it uses."""
    return ctypes.CDLL(extension)

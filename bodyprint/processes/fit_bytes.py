"""A BodyFit as bytes. It follows the dataclass's fields, so a new field needs no change here."""

from dataclasses import fields
from typing import Any, Literal, get_origin, get_type_hints

import msgspec
import numpy as np

from bodyprint.processes.messages import Malformed
from capture.cloud import BodyCloud
from capture.errors import InputError
from fitting.fit import BodyFit


class _Array(msgspec.Struct, array_like=True):
    dtype: Literal["<f4", "<f8", "<i4", "<i8", "|b1"]
    shape: tuple[int, ...]
    data: bytes


def _wire_type(hint: Any) -> Any:
    if hint is BodyCloud:
        return bytes
    return _Array if get_origin(hint) is np.ndarray else hint


_NAMES = [field.name for field in fields(BodyFit)]
_HINTS = get_type_hints(BodyFit)
_DECODER = msgspec.msgpack.Decoder(
    msgspec.defstruct("Fit", [(name, _wire_type(_HINTS[name])) for name in _NAMES])
)


def encode_fit(fit: BodyFit, cloud: bytes) -> bytes:
    """`cloud` is the fit's cloud as it arrived, which saves compressing it again."""

    def to_wire(value: Any) -> Any:
        if isinstance(value, BodyCloud):
            return cloud
        if isinstance(value, np.ndarray):
            return value.dtype.str, value.shape, value.tobytes()
        return value.item() if isinstance(value, np.generic) else value

    return msgspec.msgpack.encode({name: to_wire(getattr(fit, name)) for name in _NAMES})


def decode_fit(data: bytes) -> BodyFit:
    def from_wire(value: Any) -> Any:
        if isinstance(value, bytes):
            return BodyCloud.from_bytes(value)
        if isinstance(value, _Array):
            return np.frombuffer(value.data, value.dtype).reshape(value.shape).copy()
        return value

    try:
        fit = BodyFit(*map(from_wire, msgspec.structs.astuple(_DECODER.decode(data))))
        fit.check()
    except (msgspec.DecodeError, ValueError, RecursionError, InputError) as error:
        raise Malformed(str(error)) from error
    return fit

"""A BodyFit as bytes."""

from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bodyprint.processes.messages import Malformed
from capture.cloud import BodyCloud
from capture.errors import InputError
from capture.storage.codec import pack
from fitting.fit import BodyFit


class _Array(msgspec.Struct, array_like=True):
    dtype: Literal["<f4", "<f8"]
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        return cls("<f4" if values.dtype == np.float32 else "<f8", values.shape, values.tobytes())

    def values(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape).copy()


class _Fit(msgspec.Struct):
    cloud: bytes
    pose: _Array
    shape: _Array
    outfit: _Array
    precision: _Array
    surface_residuals: _Array
    residual_mm: float
    quality: float
    hint: str | None
    swelling: float


_DECODER = msgspec.msgpack.Decoder(_Fit)


def encode_fit(fit: BodyFit, cloud: bytes) -> bytes:
    """`cloud` is the fit's cloud as it arrived, which saves compressing it again."""
    pose, shape, outfit = _Array.of(fit.pose), _Array.of(fit.shape), _Array.of(fit.outfit)
    precision, surface_residuals = _Array.of(fit.precision), _Array.of(fit.surface_residuals)
    return pack(
        _Fit(
            cloud,
            pose,
            shape,
            outfit,
            precision,
            surface_residuals,
            fit.residual_mm,
            fit.quality,
            fit.hint,
            fit.swelling,
        )
    )


def decode_fit(data: bytes) -> BodyFit:
    try:
        sent = _DECODER.decode(data)
        fit = BodyFit(
            BodyCloud.from_bytes(sent.cloud),
            sent.pose.values(),
            sent.shape.values(),
            sent.outfit.values(),
            sent.precision.values(),
            sent.surface_residuals.values(),
            sent.residual_mm,
            sent.quality,
            sent.hint,
            sent.swelling,
        )
        fit.check()
    except (msgspec.DecodeError, ValueError, RecursionError, InputError) as error:
        raise Malformed(str(error)) from error
    return fit

"""A BodyFit as bytes."""

import msgspec
import numpy as np

from bodyprint.processes.messages import Malformed
from capture.cloud import BodyCloud
from capture.errors import InputError
from capture.storage.codec import compress, decompress, pack
from fitting.body.model import COEFFICIENTS, SHAPE_SIZE, SKIN_POINTS
from fitting.fit import BodyFit

_LOWER = np.tril_indices(COEFFICIENTS)


class _Fit(msgspec.Struct):
    """`precision` is the lower triangle. Most `surface_residuals` are zero, so they are compressed."""

    cloud: bytes
    pose: bytes
    coefficients: bytes
    precision: bytes
    surface_residuals: bytes
    residual_mm: float
    quality: float
    hint: str | None
    swelling: float


_DECODER = msgspec.msgpack.Decoder(_Fit)


def encode_fit(fit: BodyFit, cloud: bytes) -> bytes:
    """`cloud` is the fit's cloud as it arrived, which saves compressing it again."""
    return pack(
        _Fit(
            cloud,
            fit.pose.astype("<f8").tobytes(),
            fit.coefficients.astype("<f4").tobytes(),
            fit.precision[_LOWER].astype("<f4").tobytes(),
            compress(fit.surface_residuals.astype("<f4").tobytes()),
            fit.residual_mm,
            fit.quality,
            fit.hint,
            fit.swelling,
        )
    )


def decode_fit(data: bytes) -> BodyFit:
    try:
        sent = _DECODER.decode(data)
        coefficients = np.frombuffer(sent.coefficients, "<f4").copy()
        precision = np.empty((COEFFICIENTS, COEFFICIENTS), np.float32)
        precision[_LOWER] = precision.T[_LOWER] = np.frombuffer(sent.precision, "<f4")
        fit = BodyFit(
            BodyCloud.from_bytes(sent.cloud),
            np.frombuffer(sent.pose, "<f8").copy(),
            coefficients[:SHAPE_SIZE],
            coefficients[SHAPE_SIZE:],
            precision,
            decompress(sent.surface_residuals, 8 * SKIN_POINTS).view("<f4").reshape(2, -1).copy(),
            sent.residual_mm,
            sent.quality,
            sent.hint,
            sent.swelling,
        )
        fit.check()
    except (msgspec.DecodeError, ValueError, RecursionError, InputError) as error:
        raise Malformed(str(error)) from error
    return fit

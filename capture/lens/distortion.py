"""OpenCV's rational distortion model."""

from typing import Any


def distort(x: Any, y: Any, distortion: tuple[float, ...]) -> tuple[Any, Any]:
    """Where the lens puts the ray (x, y). Serves arrays here, and scalars once compiled."""
    k1, k2, k3, k4, k5, k6, p1, p2, centre_x, centre_y, cross = distortion
    x, y = x - centre_x, y - centre_y
    r2 = x * x + y * y
    gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    return (
        x * gain + cross * p1 * x * y + p2 * (r2 + 2 * x * x) + centre_x,
        y * gain + cross * p2 * x * y + p1 * (r2 + 2 * y * y) + centre_y,
    )

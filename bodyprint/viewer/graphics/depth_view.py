"""The depth image, with each body lit, outlined and captioned."""

from dataclasses import replace
from itertools import count

import cv2
import numpy as np
from numpy.typing import NDArray

from bodyprint.viewer.graphics.display_frame import DisplayBody, DisplayFrame
from bodyprint.viewer.graphics.drawing import Drawing, Words, shortened, width_of
from bodyprint.viewer.graphics.palette import BACKGROUND
from capture.cloud import BodyCloud
from capture.lens import Lens

type Image = NDArray[np.uint8]

WIDTH, HEIGHT = 640, 576
_ROOM_COLOURS = np.stack(
    [
        np.interp(np.arange(256), (15, 50, 130, 255), shades)
        for shades in ((8, 20, 72, 170), (12, 30, 98, 195), (22, 54, 148, 235))
    ],
    axis=1,
).astype(np.uint8)
_BLANK = np.tile(_ROOM_COLOURS[0], (HEIGHT, WIDTH, 1))
_BODY_COLOUR = np.array([205, 228, 255])  # never a warm one, which would look like bare skin
_LIGHT = np.array([-0.35, -0.45, 0.82])


def depth_image(display_frame: DisplayFrame | None, mirrored: bool = False) -> Image:
    """RGB, and always of one size."""
    image = _BLANK.copy()
    if display_frame is None:
        return image
    room = cv2.imdecode(np.frombuffer(display_frame.scene.picture.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert room is not None
    _, left, top = _placing(room.shape[1], room.shape[0])
    grey = cv2.resize(cv2.medianBlur(room, 3), (WIDTH - 2 * left, HEIGHT - 2 * top))
    image[top : HEIGHT - top, left : WIDTH - left] = cv2.applyColorMap(grey, _ROOM_COLOURS[:, None])
    for body in display_frame.bodies:
        _paint_body(image, body)
    return np.ascontiguousarray(image[:, ::-1]) if mirrored else image


def captions(display_frame: DisplayFrame | None, mirrored: bool = False) -> Drawing:
    if display_frame is None:
        return Drawing(WIDTH, HEIGHT, [])
    placed: list[Words] = []
    for body in display_frame.bodies:
        size = 44 if body.state.state in ("named", "unknown") else 24
        size = round(size / len(display_frame.bodies) ** 0.4)
        text = shortened(body.caption, size, WIDTH + 60 if body.state.state == "hint" else WIDTH - 20)
        (x, y), reach = _crown(body.fit.cloud), min(width_of(text, size), WIDTH) / 2
        x = min(max(WIDTH - x if mirrored else x, reach), WIDTH - reach)
        caption = Words(x, max(y - 14, size), text, size, body.colour, "middle", True, BACKGROUND)
        placed.append(_clear_of(placed, caption))
    return Drawing(WIDTH, HEIGHT, [Words(22, HEIGHT - 20, "What the sensor sees", 26, bold=True), *placed])


def _clear_of(others: list[Words], caption: Words) -> Words:
    """The caption on the nearest free line, above for choice."""

    def is_free(y: float) -> bool:
        return y >= caption.size and not any(
            -other.size < y - other.y < caption.size
            and 2 * abs(caption.x - other.x)
            < sum(width_of(each.text, each.size) for each in (caption, other))
            for other in others
        )

    places = (caption.y + way * lines * caption.size for lines in count() for way in (-1, 1))
    return replace(caption, y=next(filter(is_free, places)))


def _placing(width: int, height: int) -> tuple[float, int, int]:
    """The scale and the margins at which an image of this size fits."""
    scale = min(WIDTH / width, HEIGHT / height)
    return (
        scale,
        min(round((WIDTH - scale * width) / 2), WIDTH // 2 - 1),
        min(round((HEIGHT - scale * height) / 2), HEIGHT // 2 - 1),
    )


def _on_image(lens: Lens, column: float, row: float) -> tuple[float, float]:
    scale, left, top = _placing(lens.width, lens.height)
    return left + scale * column, top + scale * row


def _crown(cloud: BodyCloud) -> tuple[float, float]:
    rows, columns = np.nonzero(cloud.depth_mm)
    return _on_image(cloud.lens, cloud.origin[0] + columns.mean(), cloud.origin[1] + int(rows.min()))


def _paint_body(image: Image, body: DisplayBody) -> None:
    cloud = body.fit.cloud
    (column, row), (rows, columns) = cloud.origin, cloud.depth_mm.shape
    left, top = map(int, _on_image(cloud.lens, column, row))
    right, bottom = map(int, _on_image(cloud.lens, column + columns, row + rows))
    patch = image[top:bottom, left:right]
    if not patch.size:
        return
    size = patch.shape[1], patch.shape[0]
    mask = cv2.GaussianBlur(cv2.resize((cloud.depth_mm > 0) * np.float32(1), size), (0, 0), 2) > 0.45
    patch[mask] = cv2.resize(_shading(cloud), size)[mask][:, None] * _BODY_COLOUR
    outlines, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS, offset=(left, top)
    )
    cv2.drawContours(image, outlines, -1, body.colour, 3, cv2.LINE_AA)


def _shading(cloud: BodyCloud) -> NDArray[np.float32]:
    """From 0 to 1: the surface as a lamp would show it, blurred enough to hide the noise and the face."""
    depth, on_body = cloud.depth_mm.astype(np.float32), (cloud.depth_mm > 0) * np.float32(1)
    pixel_mm = float(depth.sum() / on_body.sum()) / cloud.lens.fx
    blur = 25 / pixel_mm
    smooth = cv2.GaussianBlur(depth, (0, 0), blur) / np.maximum(cv2.GaussianBlur(on_body, (0, 0), blur), 1e-6)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, *axis) / (8 * pixel_mm) for axis in ((1, 0), (0, 1)))
    lit = (_LIGHT[0] * across + _LIGHT[1] * down + _LIGHT[2]) / np.sqrt(1 + across**2 + down**2)
    return np.asarray(0.55 + 0.42 * lit.clip(0, 1), np.float32)

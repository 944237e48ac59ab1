"""HTML that follows places in the 3D scene. Unlike viser's own labels, it has colours and every script."""

import math
from collections.abc import Callable

import numpy as np
import viser
from viser.transforms import SO3

type Place = tuple[float, float, float]
type Projector = Callable[[Place], tuple[float, float] | None]
"""To the right of and below the window's middle, in hundredths of its height. None is behind the camera."""

_NEAREST_M = 0.1


class Overlay:
    """Each browser has a camera of its own, and so an overlay of its own."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._layers: dict[int, viser.GuiHtmlHandle] = {}

    def draw(self, html: Callable[[viser.CameraHandle], str]) -> None:
        clients = self._server.get_clients()
        self._layers = {
            key: self._layers.get(key) or client.gui.add_html("") for key, client in clients.items()
        }
        for key, client in clients.items():
            self._layers[key].content = html(client.camera)


def projector(camera: viser.CameraHandle) -> Projector:
    axes, origin, zoom = SO3(camera.wxyz).as_matrix(), camera.position, 50 / math.tan(camera.fov / 2)

    def project(place: Place) -> tuple[float, float] | None:
        x, y, z = ((np.array(place) - origin) @ axes).tolist()
        return (zoom * x / z, zoom * y / z) if z > _NEAREST_M else None

    return project

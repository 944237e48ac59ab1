"""The 3D picture: the floor zone, and each person's points, mannequin and name."""

from dataclasses import dataclass

import numpy as np
import viser

from bodyprint.viewer.graphics.display_frame import DisplayBody, DisplayFrame
from bodyprint.viewer.graphics.palette import SKY
from bodyprint.viewer.scene3d.mannequin import load_mannequin
from bodyprint.viewer.scene3d.nodes import add_mannequin, add_points, add_surface, set_scene
from bodyprint.viewer.web import cards
from bodyprint.viewer.web.overlay import Overlay, Place, Projector, projector
from capture.arrays import F32
from capture.frame import level_axes
from capture.zone import Zone
from fitting.body.model import COEFFICIENTS
from fitting.skeleton import STANDING

_MOST_POINTS = 5000
_ABOVE_HEAD_M = 0.05
_POINT_COLOUR = (215, 232, 255)


@dataclass(frozen=True)
class DisplayOptions:
    """What the presenter has switched on."""

    mirrored: bool = False
    points: bool = True
    mesh: bool = True
    girths: bool = False


class RoomView:
    def __init__(self, server: viser.ViserServer, zone: Zone) -> None:
        self._server, self._zone, self._overlay = server, zone, Overlay(server)
        self._heads: list[tuple[DisplayBody, Place]] = []
        self._bodies: list[_BodyNodes] = []  # used again and again, so that the scene does not grow
        load_mannequin().posed(STANDING, np.zeros(COEFFICIENTS, np.float32))  # so that nobody waits for it
        middle = (zone.near_m + zone.far_m) / 2
        set_scene(server, (0.75, middle - 4.4, 1.5), (-0.14, middle, 0.95), 36)
        corners = self._zone_corners(False)
        self._patch = add_surface(server.scene, "/zone", corners, np.array([[0, 1, 2], [0, 2, 3]]), SKY)
        self._patch.opacity = 0.12
        self._border = server.scene.add_line_segments("/border", _ring(corners), SKY, thickness=0.014)

    def draw(self, display_frame: DisplayFrame | None, display: DisplayOptions) -> None:
        corners, bodies = self._zone_corners(display.mirrored), display_frame.bodies if display_frame else []
        self._patch.vertices, self._border.points = corners, _ring(corners)
        while len(self._bodies) < len(bodies):
            self._bodies.append(_BodyNodes(self._server, f"/person{len(self._bodies)}"))
        self._heads = [
            (body, nodes.play(body, display)) for nodes, body in zip(self._bodies, bodies, strict=False)
        ]
        for nodes in self._bodies[len(bodies) :]:
            nodes.hide()

    def follow_cameras(self, chosen: int | None = None) -> None:
        self._overlay.draw(lambda camera: self._tags(projector(camera), chosen))

    def _tags(self, project: Projector, chosen: int | None) -> str:
        seen = [(body, at) for body, place in self._heads if (at := project(place))]
        tags = "".join(cards.tag(body, at, len(seen) == 1, body.state.track == chosen) for body, at in seen)
        return f'<section class="tags">{tags}</section>'

    def _zone_corners(self, mirrored: bool) -> F32:
        zone, sign = self._zone, -1 if mirrored else 1
        across = sign * np.array([zone.left_m, zone.right_m, zone.right_m, zone.left_m])
        return np.array([across, np.repeat([zone.near_m, zone.far_m], 2), np.full(4, 0.004)], np.float32).T


class _BodyNodes:
    def __init__(self, server: viser.ViserServer, name: str) -> None:
        self._body = server.scene.add_frame(f"{name}/body", show_axes=False, visible=False)
        self._parts = add_mannequin(server.scene, f"{name}/body", load_mannequin().rest)
        self._points = add_points(
            server.scene, f"{name}/points", np.zeros((1, 3), np.float32), _POINT_COLOUR, 0.01
        )

    def play(self, body: DisplayBody, display: DisplayOptions) -> Place:
        """Returns the place just above their head."""
        mannequin, cloud = load_mannequin(), body.fit.cloud
        right, up, ahead = level_axes(cloud.up)
        turn = np.array([-right if display.mirrored else right, ahead, up], np.float32).T
        vertices, points = mannequin.posed(body.fit.pose, body.coefficients) @ turn, cloud.points() @ turn
        lift = np.array([0, 0, cloud.sensor_height or -vertices[:, 2].min()], np.float32)
        vertices += lift
        self._body.visible, self._points.visible = display.mesh, display.points
        if display.mesh:
            for handle, (part, _) in zip(self._parts, mannequin.parts, strict=True):
                handle.vertices = part.blend @ vertices
        if display.points:
            self._points.points = points[:: -(-len(points) // _MOST_POINTS)] + lift
            self._points.point_size = 0.0026 if display.mesh else 0.006
        x, y, z = vertices[vertices[:, 2].argmax()].tolist()
        return x, y, z + _ABOVE_HEAD_M

    def hide(self) -> None:
        self._body.visible = self._points.visible = False


def _ring(corners: F32) -> F32:
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)

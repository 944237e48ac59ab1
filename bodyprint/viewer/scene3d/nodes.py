"""What both pages put in their 3D scene, whose axes are right, ahead and up, from the floor."""

import numpy as np
import viser

from bodyprint.viewer.graphics.palette import LINE, Colour
from bodyprint.viewer.scene3d.mannequin import load_mannequin
from bodyprint.viewer.web.overlay import Place
from capture.arrays import F32, Ints


def set_scene(server: viser.ViserServer, camera: Place, look_at: Place, degrees: float) -> None:
    """Lights, a floor around `look_at`, and the first viewpoint."""
    scene = server.scene
    scene.configure_default_lights(False, cast_shadow=False)
    scene.configure_environment_map(None)
    scene.add_light_hemisphere("/sky", ground_color=(70, 80, 120), intensity=1.1, position=(0, 0, 1))
    scene.add_light_directional("/key", intensity=2.0, position=(-2, -3, 3))
    scene.add_light_directional("/rim", color=(170, 200, 255), intensity=1.4, position=(3, 2, 1.5))
    scene.add_grid(
        "/floor",
        width=8,
        height=8,
        cell_color=(36, 48, 70),
        section_color=LINE,
        shadow_opacity=0,
        fade_from="origin",
        fade_distance=9,
        position=(round(look_at[0]), round(look_at[1]), 0),
    )
    server.initial_camera.position, server.initial_camera.look_at = camera, look_at
    server.initial_camera.fov = float(np.radians(degrees))


def reset_cameras(server: viser.ViserServer) -> None:
    for client in server.get_clients().values():
        with client.atomic():
            client.camera.position, client.camera.look_at = (
                server.initial_camera.position,
                server.initial_camera.look_at,
            )
            client.camera.up_direction = (0.0, 0.0, 1.0)


def add_surface(
    scene: viser.SceneApi, name: str, vertices: F32, faces: Ints, colour: Colour
) -> viser.MeshHandle:
    """Two-sided, since a mirror turns a mesh inside out, and a scan may be so already."""
    return scene.add_mesh_simple(
        name, vertices, faces, color=colour, side="double", cast_shadow=False, receive_shadow=False
    )


def add_mannequin(scene: viser.SceneApi, name: str, vertices: F32) -> list[viser.MeshHandle]:
    return [
        add_surface(scene, f"{name}/{index}", part.blend @ vertices, part.faces, colour)
        for index, (part, colour) in enumerate(load_mannequin().parts)
    ]


def add_points(
    scene: viser.SceneApi, name: str, points: F32, colours: Colour | np.ndarray, size_m: float
) -> viser.PointCloudHandle:
    return scene.add_point_cloud(
        name,
        points,
        colours,
        point_size=size_m,
        point_shape="circle",
        point_shading="flat",
        precision="float32",
    )

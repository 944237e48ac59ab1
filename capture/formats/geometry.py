"""Meshes and point clouds as they are, in double precision and the file's own unit."""

import codecs
import io
import json
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from capture.errors import InputError
from capture.formats.damage import parsing
from capture.limits import MAX_SCAN_BYTES, require_few_elements
from capture.scan import Faces, Points

_GLB_JSON_AT = 20
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}

logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # it logs tracebacks about textures


@dataclass(frozen=True, eq=False)
class Geometry:
    """A point cloud has no `faces`, and may have `normals`. An organised one has a `grid`: rows, columns."""

    vertices: Points
    faces: Faces
    normals: Points | None = None
    grid: tuple[int, int] | None = None


def read_geometry(path: Path) -> Geometry:
    """Missing readings are still in it."""
    state = path.stat()
    if state.st_size > MAX_SCAN_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_SCAN_BYTES >> 20} MB for a scan. Decimate it.")
    return _read(path.absolute(), state.st_size, state.st_ctime_ns)


@lru_cache(maxsize=1)  # a file is read to tell a scan from a depth frame, and then for use
def _read(path: Path, size: int, changed_ns: int) -> Geometry:
    suffix = path.suffix.lower()
    with parsing(f"it is cut short or damaged, or is not a {suffix} file. Export it again."):
        found = _READERS[suffix](path)
        if not len(found.vertices):
            raise ValueError("no points")
    require_few_elements(max(len(found.vertices), len(found.faces)))
    if len(found.faces) and not 0 <= found.faces.min() <= found.faces.max() < len(found.vertices):
        raise InputError("a triangle names a vertex that is not there. Export it again.")
    return found


def _read_ply(path: Path) -> Geometry:
    from trimesh.geometry import triangulate_quads

    from capture.formats.ply import read_ply

    found = read_ply(path.read_bytes())
    return _geometry(
        found["vertices"], triangulate_quads(found.get("faces", ())), found.get("vertex_normals")
    )


def _read_pcd(path: Path) -> Geometry:
    from pypcd4.pypcd4 import PointCloud

    header, mark, rest = path.read_bytes().partition(b"\nDATA ")
    if b"\nCOUNT" not in header:  # the format lets it be left out, and pypcd4 does not
        header += b"\nCOUNT" + b" 1" * len(re.findall(rb"FIELDS(.*)", header)[0].split())
    if rest.startswith(b"ascii"):  # pypcd4 takes only single spaces
        rest = b"\n".join(b" ".join(line.split()) for line in rest.splitlines())
    stated_bytes = int.from_bytes(rest[:40].partition(b"\n")[2][4:8], "little")  # which it sets aside
    if rest.startswith(b"binary_compressed") and stated_bytes > MAX_SCAN_BYTES:
        raise InputError(f"unpacked, it is over the limit of {MAX_SCAN_BYTES >> 20} MB. Decimate it.")
    cloud = PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(header + mark + rest)))
    rows, grid = cloud.pc_data, (cloud.metadata.height, cloud.metadata.width)
    if len(rows) != cloud.metadata.points:
        raise ValueError("points are missing")
    points, normals = (
        np.column_stack([rows[name] for name in names]) if set(names) <= set(cloud.fields) else None
        for names in (("x", "y", "z"), ("normal_x", "normal_y", "normal_z"))
    )
    return _geometry(points, (), normals, grid if min(grid) > 1 and grid[0] * grid[1] == len(rows) else None)


def _read_gltf(path: Path) -> Geometry:
    data = path.read_bytes()
    if data.startswith(b"glTF"):
        data = data[_GLB_JSON_AT : _GLB_JSON_AT + int.from_bytes(data[12:16], "little")]
    document = json.loads(data)
    if _COMPRESSIONS.intersection(document.get("extensionsRequired", ())):
        raise InputError("its mesh is compressed, with Draco or meshopt. Export it without compression.")
    require_few_elements(sum(each["count"] for each in document["accessors"]) // 6)  # with their attributes
    for name in (each.get("uri", "data:") for each in document.get("buffers", ())):
        if not name.startswith("data:") and not (path.parent / unquote(name)).is_file():
            raise InputError(f"its geometry is in {name!r}, which is not beside it. Copy that too.")
    return _read_scene(path)


def _read_obj(path: Path) -> Geometry:
    return _read_scene(io.BytesIO(_plain_text(path)), "obj")


def _read_off(path: Path) -> Geometry:
    text = _plain_text(path)
    counts = [require_few_elements(int(each)) for each in text.partition(b"OFF")[2].split(maxsplit=2)[:2]]
    if text.count(b"\n") < sum(counts) + text.partition(b"\n")[0].endswith(b"OFF"):
        raise ValueError("lines are missing")
    return _read_scene(io.BytesIO(text), "off")


def _read_stl(path: Path) -> Geometry:
    """trimesh takes a binary file with anything after its triangles for text."""
    data = path.read_bytes()
    return _read_scene(io.BytesIO(data[: 84 + 50 * int.from_bytes(data[80:84], "little")]), "stl")


def _plain_text(path: Path) -> bytes:
    """With single spaces and line feeds, and no comments, as trimesh needs it."""
    text = re.sub(rb"#[^\r\n]*", b"", path.read_bytes().removeprefix(codecs.BOM_UTF8))
    return b"\n".join(filter(None, (b" ".join(line.split()) for line in text.splitlines())))


def _read_scene(file: Path | io.BytesIO, kind: str | None = None) -> Geometry:
    """Every placed part together."""
    import trimesh

    scene = trimesh.load_scene(
        file, kind, process=False, skip_materials=True, maintain_order=True, group_material=False
    )
    placed = [
        (transform, part)
        for transform, name in map(scene.graph.__getitem__, scene.graph.nodes_geometry)
        if isinstance(part := scene.geometry[name], trimesh.Trimesh | trimesh.PointCloud)
    ]
    faces = [np.reshape(getattr(part, "faces", ()), (-1, 3)) for _, part in placed]
    require_few_elements(max(sum(map(len, faces)), sum(len(part.vertices) for _, part in placed)))
    vertices = [part.vertices @ transform[:3, :3].T + transform[:3, 3] for transform, part in placed]
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    return _geometry(np.concatenate(vertices), np.concatenate([*map(np.add, faces, starts, strict=True)]))


def _geometry(
    vertices: Any, faces: Any, normals: Any = None, grid: tuple[int, int] | None = None
) -> Geometry:
    return Geometry(
        np.array(vertices, np.float64).reshape(-1, 3),
        np.array(faces, np.int32).reshape(-1, 3),
        None if normals is None else np.nan_to_num(np.array(normals, np.float64)).clip(-1, 1),
        grid,
    )


_READERS: dict[str, Callable[[Path], Geometry]] = {
    ".ply": _read_ply,
    ".pcd": _read_pcd,
    ".obj": _read_obj,
    ".off": _read_off,
    ".stl": _read_stl,
    ".glb": _read_gltf,
    ".gltf": _read_gltf,
}

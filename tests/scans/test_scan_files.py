import struct

import numpy as np
import open3d
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from bodyprint.exports.ply import write_ply
from capture.errors import InputError
from capture.scan import BodyScan
from capture.scans import read_scan
from capture.scans.files import read_raw


def rows(prefix, values, newline="\n"):
    return "".join(f"{prefix}{' '.join(map(str, row))}{newline}" for row in values.tolist())


@pytest.fixture(scope="module")
def ply_bytes(raw, tmp_path_factory):
    write_ply(path := tmp_path_factory.mktemp("ply") / "body.ply", raw.vertices, raw.faces)
    return path.read_bytes()


@pytest.mark.parametrize("name", ["a.ply", "a.obj", "a.off", "a.stl", "Zoë [2].PLY"])
def test_every_mesh_format_gives_the_same_body(raw, scan, tmp_path, name, capfd):
    mesh = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(1000 * raw.vertices), open3d.utility.Vector3iVector(raw.faces)
    )
    open3d.io.write_triangle_mesh(tmp_path / name, mesh.compute_triangle_normals())
    capfd.readouterr()
    found = read_scan(tmp_path / name)
    assert len(found.vertices) == len(scan.vertices)
    assert found.areas.sum() == pytest.approx(scan.areas.sum(), rel=1e-4)
    assert capfd.readouterr().out == ""


def test_an_obj_keeps_its_quads_groups_and_windows_line_ends(tmp_path):
    grid = np.array([(x, y, 0) for x in range(40) for y in range(40)])
    quads = 1 + np.array([40 * x + y + np.array([0, 40, 41, 1]) for x in range(39) for y in range(39)])
    text = "mtllib missing.mtl\n" + rows("v ", grid) + "g one\nusemtl a\n" + rows("f ", quads[:700])
    (tmp_path / "a.obj").write_text(text + "g two\nusemtl b\n" + rows("f ", quads[700:]), newline="\r\n")
    assert len(read_raw(tmp_path / "a.obj").faces) == 2 * len(quads)


@pytest.mark.parametrize("name", ["a.obj", "a.off", "a.pcd"])
def test_points_without_faces_are_read_less_their_missing_readings(raw, tmp_path, name):
    points = np.vstack([raw.vertices, [np.nan] * 3])
    header = {
        "a.obj": "",
        "a.off": f"OFF\n{len(points)} 0 0\n",
        "a.pcd": f"VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {len(points)}\n"
        f"HEIGHT 1\nPOINTS {len(points)}\nDATA ascii\n",
    }
    (tmp_path / name).write_text(header[name] + rows("v " * (name == "a.obj"), points))
    np.testing.assert_allclose(read_raw(tmp_path / name).vertices, raw.vertices, atol=1e-6)


@pytest.mark.parametrize("header", ["OFF\n# a remark\n{} 0 0\n", "OFF {} 0 0\n"])
def test_an_off_of_points_is_read_whole_or_refused(raw, tmp_path, header):
    path, header = tmp_path / "a.off", header.format(len(raw.vertices))
    path.write_text(header + rows("", raw.vertices))
    np.testing.assert_array_equal(read_raw(path).vertices, raw.vertices)
    for missing in (1, 2000):
        path.write_text(header + rows("", raw.vertices[:-missing]))
        with pytest.raises(InputError, match="cut short"):
            read_raw(path)


def test_bad_files_are_refused_with_their_cause(ply_bytes, raw, tmp_path):
    count = f"vertex {len(raw.vertices)}".encode()
    write_ply(tmp_path / "few.ply", raw.vertices[:50])
    write_ply(tmp_path / "index.ply", raw.vertices, raw.faces + 10)
    (tmp_path / "cut.ply").write_bytes(ply_bytes[:-999])
    (tmp_path / "huge.ply").write_bytes(ply_bytes.replace(count, b"vertex 4000000000"))
    (tmp_path / "empty.stl").touch()
    for suffix in (".ply", ".obj", ".off", ".stl", ".pcd"):
        (tmp_path / f"words{suffix}").write_text("not a scan\n" * 20)
    causes = {"few": "50 points", "index": "not there", "cut": "cut short", "huge": "limit", "empty": "empty"}
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name}: .*{causes.get(path.stem, 'is not a')}"):
            read_scan(path)


@settings(max_examples=25)
@given(st.integers(0, 170), st.binary(min_size=1, max_size=3))
def test_a_damaged_header_is_read_or_refused(ply_bytes, tmp_path_factory, at, noise):
    path = tmp_path_factory.getbasetemp() / "damaged.ply"
    path.write_bytes(ply_bytes[:at] + noise + ply_bytes[at + len(noise) :])
    try:
        assert np.isfinite(read_raw(path).vertices).all()
    except InputError as error:
        assert str(error)


def test_a_stored_scan_comes_back_even_far_from_the_origin(scan):
    far = BodyScan(scan.vertices + 1e6, scan.faces, np.arange(len(scan.seen)) % 3 > 0)
    back = BodyScan.from_bytes(far.to_bytes())
    np.testing.assert_allclose(back.vertices, far.vertices, atol=1e-6, rtol=0)
    assert np.array_equal(back.faces, far.faces) and np.array_equal(back.seen, far.seen)
    with pytest.raises(InputError, match="another version"):
        BodyScan.from_bytes(b"BPS\x7f" + far.to_bytes()[4:])


@given(st.data())
def test_a_stored_scan_that_is_cut_short_is_refused(scan, data):
    stored = scan.to_bytes()
    with pytest.raises(InputError):
        BodyScan.from_bytes(stored[: data.draw(st.integers(0, len(stored) - 1))])


def binary_ply(vertices, polygons, newline="\n", order="<"):
    """As Blender and MeshLab write: polygons of any size, other properties, and edges."""
    header = [
        "ply",
        f"format binary_{'little' if order == '<' else 'big'}_endian 1.0",
        "comment",
        "comment Zoë",
    ]
    header += [f"element vertex {len(vertices)}", *(f"property double {axis}" for axis in "xyz"), ""]
    header += [
        f"element face {len(polygons)}",
        "property list uchar uint vertex_indices",
        "property uchar red",
    ]
    header += ["element edge 1", "property int vertex1", "property int vertex2", "end_header", ""]
    rows = (struct.pack(f"{order}B{len(each)}IB", len(each), *each, 9) for each in polygons)
    return (
        newline.join(header).encode("latin-1")
        + vertices.astype(f"{order}f8").tobytes()
        + b"".join(rows)
        + bytes(9)
    )


@pytest.mark.parametrize(("newline", "order"), [("\n", "<"), ("\r", ">"), ("\r\n", "<")])
def test_a_binary_ply_keeps_its_digits_and_mixed_polygons(raw, tmp_path, newline, order):
    far, polygons = raw.vertices + 5e6, [*raw.faces.tolist(), [0, 1, 2, 3, 4]]
    (tmp_path / "a.ply").write_bytes(binary_ply(far, polygons, newline, order))
    found = read_raw(tmp_path / "a.ply")
    assert np.array_equal(found.vertices, far)
    assert found.faces.tolist() == [*raw.faces.tolist(), [0, 1, 2], [0, 2, 3], [0, 3, 4]]


def test_a_text_ply_keeps_its_digits_and_is_refused_if_cut(raw, tmp_path):
    header = ["ply", "format ascii 1.0", f"element vertex {len(raw.vertices)}"]
    text = "\n".join([*header, *(f"property float {axis}" for axis in "xyz"), "end_header\n"])
    (tmp_path / "a.ply").write_text(text + rows("", far := raw.vertices + 5e6, "\r\n\r\n"))
    assert np.array_equal(read_raw(tmp_path / "a.ply").vertices, far)
    (tmp_path / "cut.ply").write_text(text + rows("", far[:-1]))
    with pytest.raises(InputError, match="cut short"):
        read_raw(tmp_path / "cut.ply")


def test_gltf_parts_are_put_in_their_places(raw, tmp_path):
    corners = np.sort(raw.vertices[raw.faces], None)
    scene, shift = trimesh.Scene(), trimesh.transformations.translation_matrix((0, 0, 3))
    for faces, moved in zip(np.array_split(raw.faces, 2), (0, 1), strict=True):
        part = trimesh.Trimesh(raw.vertices - (0, 0, 3 * moved), faces, process=False)
        scene.add_geometry(part, transform=shift if moved else None)
    scene.export(tmp_path / "a.glb")
    for name, data in scene.export(file_type="gltf").items():
        (tmp_path / name).write_bytes(data)
    for name in "a.glb", "model.gltf":
        assert np.allclose(
            np.sort((found := read_raw(tmp_path / name)).vertices[found.faces], None), corners, atol=1e-6
        )
    next(tmp_path.glob("*.bin")).unlink()
    (tmp_path / "model.gltf").touch()
    with pytest.raises(InputError, match="not beside it"):
        read_scan(tmp_path / "model.gltf")


@pytest.mark.parametrize("suffix", [".obj", ".off"])
@pytest.mark.parametrize(("old", "new"), [(" ", "\t"), ("\n", "\r"), ("\n", " # é\n  ")])
def test_text_meshes_as_editors_save_them(raw, tmp_path, suffix, old, new):
    obj = rows("v ", raw.vertices) + rows("f ", raw.faces + 1)
    off = f"OFF\n{len(raw.vertices)} {len(raw.faces)} 0\n" + rows("", raw.vertices) + rows("3 ", raw.faces)
    path = (tmp_path / "a").with_suffix(suffix)
    path.write_bytes((obj if suffix == ".obj" else off).replace(old, new).encode("utf-8-sig"))
    assert np.array_equal((found := read_raw(path)).vertices[found.faces], raw.vertices[raw.faces])


def test_an_off_without_its_last_face_is_refused_and_a_padded_stl_is_read(raw, tmp_path):
    mesh = trimesh.Trimesh(raw.vertices, raw.faces, process=False)
    (tmp_path / "a.off").write_text(mesh.export(file_type="off").strip().rpartition("\n")[0])
    with pytest.raises(InputError, match="cut short"):
        read_raw(tmp_path / "a.off")
    (tmp_path / "a.stl").write_bytes(mesh.export(file_type="stl") + b"\r\n")
    assert len(read_raw(tmp_path / "a.stl").faces) == len(raw.faces)

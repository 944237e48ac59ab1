"""Images and arrays, as people save them."""

import json
import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from capture.errors import InputError
from capture.sources import SourceOptions, arrays, open_source

STACK = np.random.default_rng(0).integers(1500, 4000, (3, 48, 64)).astype(np.uint16)
STACK[:, :4] = 0
CAMERA = (60.0, 60.0, 32.0, 24.0)


def intrinsics(width=64, height=48, matrix=(60, 0, 0, 0, 60, 0, 32, 24, 1)):
    return json.dumps({"width": width, "height": height, "intrinsic_matrix": matrix})


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "Zoë's scans [2]"
    folder.mkdir()
    (folder / "intrinsics.json").write_text(intrinsics())
    return folder


def save(path, data):
    suffix = path.suffix.lower()
    with path.open("wb") as file:
        if suffix in (".png", ".pgm", ".tif"):
            file.write(cv2.imencode(suffix, data)[1])
        elif suffix == ".mat":
            scipy.io.savemat(file, {"d_depth": data, "fps": 30, "label": "a"}, do_compression=True)
        elif suffix == ".npz":
            np.savez_compressed(file, frames=data, times=np.arange(3))
        else:
            np.save(file, data)
    return path


def read(path, **options):
    with open_source(str(path), SourceOptions(**options)) as source:
        frames = [frame.depth_mm for frame in source]
    assert source.frame_count == len(frames)
    assert all(frame.dtype == np.uint16 and frame.flags.c_contiguous for frame in frames)
    return np.array(frames)


@pytest.mark.parametrize("name", ["a.png", "a.TIF", "a b.PNG", "é.pgm", "a.npy", "a.NPZ", "a.Mat"])
def test_one_frame(folder, name):
    assert np.array_equal(read(save(folder / name, STACK[0])), STACK[:1])


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat"])
@pytest.mark.parametrize("camera", [None, CAMERA])
@pytest.mark.parametrize(
    "stack",
    [
        STACK,
        np.moveaxis(STACK, 0, 2),
        STACK[..., None],
        np.asfortranarray(STACK),
        STACK.astype(">u2"),
        STACK / 1000,
    ],
    ids=["frames first", "frames last", "channel", "fortran", "big-endian", "metres"],
)
def test_stacks_in_any_layout(folder, suffix, camera, stack, monkeypatch):
    monkeypatch.setattr(arrays, "_BLOCK_BYTES", 2 * STACK[0].nbytes)
    assert np.array_equal(read(save(folder / f"a{suffix}", stack), intrinsics=camera), STACK)


@pytest.mark.parametrize(
    ("dtype", "scale", "blank"),
    [("u2", 1, 65535), ("i4", 1, -1), ("f4", 0.001, np.nan), ("f8", 0.001, np.inf), ("f4", 0.001, 65535)],
)
def test_every_spelling_of_no_reading(folder, dtype, scale, blank):
    values = np.where(STACK == 0, blank, STACK.astype(float) * scale).astype(dtype)
    assert np.array_equal(read(save(folder / "a.npy", values)), STACK)


def test_a_folder_plays_in_natural_order_past_stray_files(folder, caplog):
    for name, image in zip(["frame_9.png", "Frame_10.PNG", "frame_100.pgm"], STACK, strict=True):
        save(folder / name, image)
    save(folder / "preview.png", np.zeros((9, 9, 3), np.uint8))
    (folder / "._frame_9.png").write_bytes(b"\0\5\26\7")
    (folder / "Thumbs.db").write_bytes(b"x")
    (folder / "old.png").mkdir()
    assert np.array_equal(read(folder), STACK)
    assert "skipped 1" in caplog.text
    assert np.array_equal(read(folder, start_s=1 / 30, end_s=2 / 30), STACK[1:2])


def test_timestamps_as_names_sort_as_numbers(folder):
    for name, image in zip(["9.25.png", "9.5.png", "10.0.png"], STACK, strict=True):
        save(folder / name, image)
    assert np.array_equal(read(folder), STACK)


@pytest.mark.parametrize(
    ("values", "scale"), [(STACK * 5, 5000), (STACK.astype("f4"), 1000), (STACK.astype("i4") * 10, 10000)]
)
def test_a_wrong_scale_is_named_and_none_is_guessed(folder, values, scale):
    path = save(folder / "a.npy", values)
    with pytest.raises(InputError, match=r"depth scale.*with --depth-scale\.$"):
        read(path)
    assert np.array_equal(read(path, depth_scale=scale), STACK)


@pytest.mark.parametrize(
    "options", [{"depth_scale": 2000}, {"depth_scale": 500}, {"intrinsics": (571, 571, 160, 120)}]
)
def test_a_cut_out_is_never_read_as_a_child_or_a_giant(shared_data, options):
    with pytest.raises(InputError, match=r"depth scale.*m tall"):
        read(shared_data / "utd-mhad/a1_s1_t1_depth.mat", **options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_intrinsics_as_windows_saves_them(folder, encoding):
    (folder / "intrinsics.json").unlink()
    (folder / "Intrinsics.JSON").write_text(intrinsics(width=64.0), encoding)
    assert next(iter(open_source(str(save(folder / "a.png", STACK[0]))))).lens.cx == 32


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "intrinsics are missing"),
        ("", "cannot be read"),
        ('{"fx": 60}', "no fy"),
        (intrinsics(128, 96), "resolution of 128x96"),
        (intrinsics(matrix=(120, 0, 0, 0, 120, 0, 64, 48, 1)), "resolution near 128x96"),
        (intrinsics(matrix=(60, 0, 32, 0, 60, 24, 0, 0, 0)), "not a camera's"),
        (intrinsics()[:-1] + ', "depth_scale": 0.001}', "units per metre"),
        (intrinsics()[:-1] + ', "coeffs": [0.1, 0, 0, 0], "model": "kannala_brandt4"}', "fisheye"),
        (intrinsics(matrix=(3.6, 0, 0, 0, 3.6, 0, 32, 24, 1)), "in pixels"),
        (intrinsics(matrix=(float("nan"), 0, 0, 0, 60, 0, 32, 24, 1)), "finite"),
        (" " * 2**21, "limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_intrinsics_are_named_as_the_cause(folder, text, cause):
    (folder / "intrinsics.json").unlink()
    if text is not None:
        (folder / "intrinsics.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(save(folder / "a.png", STACK[0]))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.png", STACK[0].astype(np.uint8), "8-bit"),
        ("a.pgm", STACK[0].astype(np.uint8), "8-bit"),
        ("a.png", np.dstack(STACK), "colour"),
        ("a.npy", STACK.astype(np.uint8), "8-bit"),
        ("a.npy", STACK > 0, "bool"),
        ("a.npy", np.arange(5000), "shape"),
        ("a.npy", STACK[:0], "shape"),
        ("a.npy", np.array([{}] * 3), "other than numbers"),
        ("a.npz", np.full((40, 40), None), "other than numbers"),
        ("a.mat", np.arange(5), "found: none"),
        ("a.ply", STACK, "not a .ply file"),
        ("a.bin", STACK, "MSR"),
        ("a.jpg", STACK, "not a kind of depth file"),
    ],
)
def test_files_that_are_not_depth(folder, name, data, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(save(folder / name, data))


def test_missing_and_empty_and_mixed(folder):
    (folder / "a.npy").touch()
    for path, cause in [
        (folder / "b.png", "no such file"),
        (folder / "a.npy", "empty"),
        (folder / "*.json", "holds no"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(path)
    save(folder / "1.png", STACK[0])
    save(folder / "2.png", STACK[0, :40])
    with pytest.raises(InputError, match=r"2\.png is 64x40"):
        read(folder)


def test_two_stacks_in_one_file_need_a_name(folder):
    np.savez(folder / "a.npz", left=STACK, right=STACK)
    with pytest.raises(InputError, match="left, right"):
        read(folder / "a.npz")
    np.savez(folder / "a.npz", ir=STACK // 2, depth=STACK)
    assert np.array_equal(read(folder / "a.npz"), STACK)


def test_sizes_are_refused_from_the_header(folder):
    png = bytearray(save(folder / "a.png", STACK[0]).read_bytes())
    png[16:24] = struct.pack(">II", 30000, 30000)
    png[29:33] = zlib.crc32(png[12:29]).to_bytes(4)
    (folder / "a.png").write_bytes(png)
    with zipfile.ZipFile(folder / "a.npz", "w") as archive, archive.open("depth.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<u2", "fortran_order": False, "shape": (10**6, 48, 64)}
        )
    for name in ("a.png", "a.npz"):
        with pytest.raises(InputError, match="limit"):
            read(folder / name, intrinsics=CAMERA)


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".tif", ".npy", ".npz", ".mat"])
@given(share=st.floats(0, 0.95))
def test_a_file_cut_anywhere_is_an_input_error(tmp_path_factory, suffix, share):
    path = save(tmp_path_factory.getbasetemp() / f"cut{suffix}", STACK[0])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError):
        read(path, intrinsics=CAMERA)


@pytest.mark.parametrize(
    "options",
    [
        {"depth_scale": 0},
        {"depth_scale": float("nan")},
        {"start_s": -1},
        {"start_s": 2, "end_s": 1},
        {"depth_mode": "4k"},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        SourceOptions(**options)

"""Depth and cameras as other programs write them. Each must give the frames of a plain file."""

import json
import struct
import tracemalloc
import zlib

import cv2
import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from fake_k4a import calibration_json
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from test_files import STACK, intrinsics, read, save

from bodyprint.bundled import VISIT
from capture.errors import InputError
from capture.formats.kinect_calibration import Calibration
from capture.lens import Lens
from capture.sources import SourceOptions, open_source

BENT = Lens(64, 48, 60, 61, 32, 24, (0.1, -0.02, 3e-05, 0, 0, 0), (0.001, 0.002))
ROWS, TERMS = [60, 0, 32, 0, 61, 24, 0, 0, 1], "[0.1, -0.02, 0.001, 0.002, 3e-05]"
CAMERAS = {
    "rs.json": f'{{"width": 64, "height": 48, "fx": 60, "fy": 61, "ppx": 32, "ppy": 24, "coeffs": {TERMS}}}',
    "both.json": f'{{"color": {{}}, "depth": {{"K": {np.reshape(ROWS, (3, 3)).tolist()}, "D": {TERMS}}}}}',
    "ros.yaml": f"image_width: 64\nimage_height: 48\ncamera_matrix:\n  data: {ROWS}\n"
    f"distortion_model: plumb_bob\ndistortion_coefficients:\n  data: {TERMS}\n",
    "echo.yml": f"height: 48\r\nwidth: 64\r\nD: {TERMS}\r\nK: {ROWS}\r\n---\r\nheight: 48\r\n",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "intrinsics.json").write_text(intrinsics())
    return tmp_path


def lens_for(path):
    return next(iter(open_source(str(path)))).lens


@pytest.mark.parametrize("name", CAMERAS)
def test_every_camera_file_gives_the_same_lens(tmp_path, name):
    (tmp_path / name).write_text(CAMERAS[name])
    (tmp_path / "notes.txt").write_text("taken on Monday")
    assert lens_for(save(tmp_path / "a.png", STACK[0])) == BENT


def test_opencvs_own_yaml(tmp_path):
    file = cv2.FileStorage(str(tmp_path / "calib.yml"), cv2.FILE_STORAGE_WRITE)
    file.write("camera_matrix", np.reshape(ROWS, (3, 3)).astype(float))
    file.write("dist_coeffs", np.array([json.loads(TERMS)]))
    file.release()
    assert lens_for(save(tmp_path / "a.png", STACK[0])) == BENT


@pytest.mark.parametrize(
    "text", ["60 0 32\n0 61 24\n0 0 1", "# K\n6e1,0,32,0\n0,61,24,0\n0,0,1,0\n0,0,0,1\n"]
)
def test_a_matrix_in_text(tmp_path, text):
    (tmp_path / "K.txt").write_text(text)
    assert lens_for(save(tmp_path / "a.png", STACK[0])) == Lens(64, 48, 60, 61, 32, 24)


def test_two_cameras_are_not_chosen_between(tmp_path):
    (tmp_path / "camera-1.json").write_text(intrinsics())
    (tmp_path / "camera-2.json").write_text(CAMERAS["rs.json"])
    with pytest.raises(InputError, match="different cameras"):
        read(save(tmp_path / "a.png", STACK[0]))


def test_a_kinects_frame_gets_its_lens_or_a_warning(tmp_path, caplog):
    (tmp_path / "calibration.json").write_text(calibration_json())
    path = save(tmp_path / "a.png", np.full((288, 320), 2000, np.uint16))
    assert lens_for(path) == Calibration(calibration_json()).lens("NFOV_2X2BINNED") and not caplog.text
    read(path, intrinsics=(252, 252, 166, 174))
    assert "lens distortion" in caplog.text
    with pytest.raises(InputError, match="none of its depth modes"):
        read(save(tmp_path / "b.png", STACK[0]))


def test_a_stated_scale_is_used_unless_an_option_gives_one(tmp_path):
    (tmp_path / "camera.json").write_text(intrinsics()[:-1] + ', "depth_scale": 4000}')
    path = save(tmp_path / "a.png", STACK[0] * 4)
    assert np.array_equal(read(path)[0], STACK[0])
    assert np.array_equal(read(path, depth_scale=2000)[0], 2 * STACK[0])


def matlab_hdf5(path, fill):
    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def hdf5_cells(file):
    frames = [file.create_dataset(f"#refs#/{at}", data=frame.T).ref for at, frame in enumerate(STACK)]
    file.create_dataset("frames", data=frames, dtype=h5py.ref_dtype)


def msr(labels):
    rows = (row.astype("<i4").tobytes() + bytes(labels) for frame in STACK for row in frame)
    return struct.pack("<3i", 3, 64, 48) + b"".join(rows)


WRITERS = {
    "pages.tif": lambda path: tifffile.imwrite(path, STACK, photometric="minisblack", compression="lzw"),
    "metres.tiff": lambda path: tifffile.imwrite(path, STACK / 1000, photometric="minisblack"),
    "struct.mat": lambda path: scipy.io.savemat(path, {"s": {"depth": np.dstack(STACK), "ir": STACK[0]}}),
    "structs.mat": lambda path: scipy.io.savemat(path, {"s": [{"depth": each, "t": 1} for each in STACK]}),
    "doubles.mat": lambda path: scipy.io.savemat(path, {"d": np.dstack(STACK).astype(float)}),
    "v73.mat": lambda path: matlab_hdf5(
        path, lambda f: f.create_dataset("s/d", data=np.dstack(STACK).T * 1.0)
    ),
    "cells.mat": lambda path: matlab_hdf5(path, hdf5_cells),
    "action.bin": lambda path: path.write_bytes(msr(0)),
    "activity.bin": lambda path: path.write_bytes(msr(64)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_stack_gives_the_same_frames(folder, name):
    WRITERS[name](folder / name)
    assert np.array_equal(read(folder / name), STACK)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_grey_in_three_channels(folder, name):
    assert np.array_equal(read(save(folder / name, np.dstack([STACK[0]] * 3))), STACK[:1])


def test_a_pgm_is_not_stretched_to_its_largest_value(folder):
    (folder / "a.pgm").write_bytes(b"P5\n# depth\n64 48\n4095\n" + STACK[0].astype(">u2").tobytes())
    assert np.array_equal(read(folder / "a.pgm"), STACK[:1])


@pytest.mark.parametrize("suffix", [".npy", ".tif", ".pgm"])
def test_user_maps_in_a_folder_are_never_depth(folder, suffix):
    for at, frame in enumerate(STACK):
        save(folder / f"{at}_d{suffix}", frame)
        save(folder / f"{at}_userMap{suffix}", (frame > 0).astype(np.uint16))
    with pytest.raises(InputError, match=rf"\*_d\{suffix}"):
        read(folder)
    assert np.array_equal(read(folder / f"*_d{suffix}"), STACK)
    for path in folder.glob("*_d.*"):
        path.rename(path.with_stem(f"{path.stem}epth"))
    assert np.array_equal(read(folder), STACK)
    with pytest.raises(InputError, match="no file matches"):
        read(folder / "*.jpg")


def swelling_png(path):
    png, text = cv2.imencode(".png", STACK[0])[1].tobytes(), b"zTXta\0\0" + zlib.compress(bytes(10**8))
    path.write_bytes(
        png[:-12] + (len(text) - 4).to_bytes(4) + text + zlib.crc32(text).to_bytes(4) + png[-12:]
    )


def swelling_mat(path):
    scipy.io.savemat(path, {"d": STACK[0]})
    data = path.read_bytes()
    packed = zlib.compress(data[128 : -STACK[0].nbytes - 4] + struct.pack("<I", 10**8) + bytes(10**8))
    path.write_bytes(data[:128] + struct.pack("<II", 15, len(packed)) + packed)


SWELLING = {
    "a.png": swelling_png,
    "a.mat": swelling_mat,
    "b.mat": lambda path: matlab_hdf5(path, lambda file: file.create_dataset("d", (10**5, 64, 48), "u2")),
    "a.tif": lambda path: tifffile.imwrite(path, np.zeros((8000, 8000), np.uint16), compression="zstd"),
}


@pytest.mark.parametrize("name", SWELLING)
def test_a_small_file_that_swells_is_refused_in_little_memory(folder, name):
    SWELLING[name](folder / name)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"limit|too large"):
            read(folder / name)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compression", CompressionType)
def test_a_recording_that_another_tool_chunked_plays(tmp_path, compression):
    with VISIT.open("rb") as plain, (tmp_path / "a.mcap").open("wb") as file:
        writer, channel_id = Writer(file, chunk_size=200_000, compression=compression), None
        writer.start()
        for _, channel, message in list(make_reader(plain).iter_messages())[:8]:
            if channel_id is None:
                channel_id = writer.register_channel(
                    channel.topic, channel.message_encoding, 0, channel.metadata
                )
            writer.add_message(channel_id, message.log_time, message.data, message.publish_time)
        writer.finish()
    expected = [frame.depth_mm for frame in open_source(str(VISIT), SourceOptions(end_s=0.8))]
    assert np.array_equal(read(tmp_path / "a.mcap"), expected)

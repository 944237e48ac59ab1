import struct

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from capture.errors import InputError
from capture.sources import SourceOptions, open_source

DEPTH = np.random.default_rng(0).integers(1500, 3000, (120, 160)).astype(np.uint16)
PNG = cv2.imencode(".png", DEPTH)[1].tobytes()


def write_bag(path, images, infos, storage=rosbag2.StoragePlugin.SQLITE3):
    """`images` maps topics to an encoding and bytes, and `infos` maps topics to focal lengths."""
    is_first = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_first else Stores.LATEST)

    def made(kind, **fields):
        return store.types[kind](**fields)

    def message(topic, number):
        stamp = made("builtin_interfaces/msg/Time", sec=1_700_000_000, nanosec=number * 100_000_000)
        header = made("std_msgs/msg/Header", stamp=stamp, frame_id="", **{"seq": number} if is_first else {})
        if topic in infos:
            matrix = np.array([[infos[topic], 0, 80, 0], [0, infos[topic], 60, 0], [0, 0, 1, 0]], float)
            arrays = {
                "d": np.r_[0.1, 0, 0, 0, 0],
                "k": matrix[:, :3].ravel(),
                "r": np.eye(3).ravel(),
                "p": matrix.ravel(),
            }
            roi = made(
                "sensor_msgs/msg/RegionOfInterest",
                x_offset=0,
                y_offset=0,
                height=0,
                width=0,
                do_rectify=False,
            )
            fields = {name.upper() if is_first else name: each for name, each in arrays.items()}
            fields |= {"distortion_model": "plumb_bob", "binning_x": 0, "binning_y": 0, "roi": roi}
            return made("sensor_msgs/msg/CameraInfo", header=header, height=120, width=160, **fields)
        encoding, data = images[topic][0], np.frombuffer(images[topic][1], np.uint8)
        if ";" in encoding:
            return made("sensor_msgs/msg/CompressedImage", header=header, format=encoding, data=data)
        fields = {"encoding": encoding, "is_bigendian": 0, "step": len(data) // 120, "data": data}
        return made("sensor_msgs/msg/Image", header=header, height=120, width=160, **fields)

    with rosbag1.Writer(path) if is_first else rosbag2.Writer(path, version=9, storage_plugin=storage) as bag:
        for topic in (*images, *infos):
            kind = message(topic, 0).__msgtype__
            connection = bag.add_connection(topic, kind, typestore=store)
            for number in range(3):
                serialise = store.serialize_ros1 if is_first else store.serialize_cdr
                bag.write(connection, number + 1, serialise(message(topic, number), kind))
    return path


@pytest.mark.parametrize("kind", ["one.bag", "folder", "db3", "mcap"])
@pytest.mark.parametrize(
    "image",
    [
        ("16UC1", DEPTH.tobytes()),
        ("16UC1", np.pad(DEPTH, ((0, 0), (0, 4))).tobytes()),
        ("32FC1", (DEPTH / np.float32(1000)).tobytes()),
        ("16UC1; compressedDepth png", struct.pack("<i2f", 0, 0, 0) + PNG),
    ],
    ids=["millimetres", "padded rows", "metres", "compressed"],
)
def test_every_kind_of_bag_gives_the_depth_with_its_own_camera(tmp_path, kind, image):
    images = {"/cam/depth/image_raw": image, "/cam/ir/image_raw": ("mono16", bytes(2 * DEPTH.size))}
    images["/cam/aligned_depth_to_color/image_raw"] = ("16UC1", bytes(2 * DEPTH.size))
    storage = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
    path = write_bag(
        tmp_path / kind, images, {"/cam/color/camera_info": 200, "/cam/depth/camera_info": 140}, storage
    )
    frames = list(open_source(str(next(path.glob(f"*.{kind}")) if kind in ("db3", "mcap") else path)))
    assert [each.time_s for each in frames] == pytest.approx([0, 0.1, 0.2], abs=1e-5)
    assert np.array_equal(frames[2].depth_mm, DEPTH)
    assert (frames[0].lens.fx, frames[0].lens.radial[0]) == (140, 0.1)


def test_two_cameras_need_a_choice_and_rectified_depth_has_no_distortion(tmp_path):
    images = {f"/{name}/depth/image_rect_raw": ("16UC1", DEPTH.tobytes()) for name in "ab"}
    path = str(
        write_bag(tmp_path / "two.bag", images, {"/a/depth/camera_info": 140, "/b/depth/camera_info": 150})
    )
    with pytest.raises(InputError, match="--topic: /a/depth"):
        open_source(path)
    lens = next(iter(open_source(path, SourceOptions(topic="b/depth/image_rect_raw")))).lens
    assert lens.fx == 150 and not any(lens.radial)


def test_what_a_bag_lacks_is_named(tmp_path):
    colour = {"/cam/color/camera_info": 200}
    with pytest.raises(InputError, match="no depth images"):
        open_source(
            str(write_bag(tmp_path / "a.bag", {"/cam/color/image": ("rgb8", bytes(3 * DEPTH.size))}, colour))
        )
    path = write_bag(tmp_path / "b.bag", {"/cam/depth/image": ("16UC1", DEPTH.tobytes())}, colour)
    with pytest.raises(InputError, match="no CameraInfo"):
        open_source(str(path))
    assert len(list(open_source(str(path), SourceOptions((140, 140, 80, 60))))) == 3
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(InputError, match="damaged or unfinished"):
        open_source(str(path))

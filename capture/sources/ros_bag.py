"""Plays ROS 1 and ROS 2 bags that hold depth images and their CameraInfo."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from capture.errors import InputError
from capture.formats.cameras import Camera
from capture.limits import size_problem
from capture.sources.base import Source, SourceOptions
from capture.sources.intrinsics import lens_from
from capture.sources.realsense_file import RealSenseFile
from capture.sources.timed import TimedImage, TimedSource

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_DTYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial")
_COMPRESSED_DEPTH = struct.Struct("<4x2f")  # before its PNG: a format, and how inverse depth was quantised
_PNG_SIZE = struct.Struct(">16x2I")


def open_bag(name: str, options: SourceOptions) -> Source:
    with _opened(name) as bag:
        if "/file_version" in bag.topics:  # RealSense's own layout, which knows its depth unit
            return RealSenseFile(name, replace(options, depth_scale=None))
        return RosBag(name, options, bag)


@contextmanager
def _opened(name: str) -> Iterator[AnyReader]:
    try:
        with AnyReader([Path(name)], default_typestore=get_typestore(Stores.LATEST)) as bag:
            yield bag
    except InputError:
        raise
    except Exception as error:  # its readers let through those of SQLite, struct and each decompressor
        raise InputError(
            f"it is not a bag, or is damaged or unfinished ({error}). Try reindexing it."
        ) from error


class RosBag(TimedSource):
    def __init__(self, name: str, options: SourceOptions, bag: AnyReader) -> None:
        super().__init__(name, options)
        self._topic = _depth_topic(bag, options.topic)
        height, width = _depth_of(_first(bag, self._topic)).shape
        origin, camera = (
            ("--intrinsics", Camera(options.intrinsics)) if options.intrinsics else self._camera(bag)
        )
        self._lens, _ = lens_from(origin, camera, [(width, height)], options)
        self.frame_count = bag.topics[self._topic].msgcount if self._plays_whole() else None

    def _camera(self, bag: AnyReader) -> tuple[str, Camera]:
        """Only the CameraInfo beside the images will do: the colour camera's has another focal length."""
        infos = [
            topic
            for topic, about in bag.topics.items()
            if about.msgtype == "sensor_msgs/msg/CameraInfo" and about.msgcount
        ]
        beside = [each for each in infos if self._topic.startswith(each.rpartition("/")[0] + "/")]
        if not beside:
            raise InputError(
                f"no CameraInfo lies beside {self._topic}. Record it too, or pass --intrinsics fx,fy,cx,cy."
            )
        topic = max(beside, key=lambda each: each.rfind("/"))
        info = _first(bag, topic)
        matrix, projection, distortion = (getattr(info, name if bag.is2 else name.upper()) for name in "kpd")
        if "_rect" in self._topic and projection[0]:
            matrix, distortion = projection.reshape(3, 4)[:, :3].ravel(), []
        if any(distortion) and info.distortion_model not in _DISTORTION_MODELS:
            raise InputError(
                f"{topic} has the lens model {info.distortion_model!r}. Record the rectified depth."
            )
        fx, fy, cx, cy = matrix[[0, 4, 2, 5]].tolist()
        coefficients = tuple(np.r_[distortion, np.zeros(8)][:8].tolist())
        return topic, Camera((fx, fy, cx, cy), size=(info.width, info.height), distortion=coefficients)

    def _images(self) -> Iterator[TimedImage]:
        with _opened(self.name) as bag:
            for connection, logged_ns, data in bag.messages(bag.topics[self._topic].connections):
                message: Any = bag.deserialize(data, connection.msgtype)
                image, stamp = _depth_of(message), message.header.stamp
                if image.shape != (self._lens.height, self._lens.width):
                    raise InputError(f"the images of {self._topic} change their size. Record it again.")
                yield TimedImage(image, self._lens, stamp.sec + stamp.nanosec / 1e9 or logged_ns / 1e9)


def _first(bag: AnyReader, topic: str) -> Any:
    connection, _, data = next(iter(bag.messages(bag.topics[topic].connections)))
    return bag.deserialize(data, connection.msgtype)


def _depth_topic(bag: AnyReader, wanted: str | None) -> str:
    images = [topic for topic, about in bag.topics.items() if about.msgtype in _IMAGES and about.msgcount]
    found = [topic for topic in images if _encoding(_first(bag, topic)) in _DTYPES]
    if wanted:
        if (wanted := "/" + wanted.removeprefix("/")) not in found:
            raise InputError(f"{wanted} is none of its depth topics: {', '.join(found) or 'it has none'}.")
        return wanted
    found = [each for each in found if "depth" in each.lower()] or found  # infrared has 16 bits too
    for word in ("aligned", "registered", "_to_rgb", "compressed"):  # each is a copy of another topic
        found = [each for each in found if word not in each] or found
    if len(found) > 1:
        raise InputError(f"it has several depth topics. Choose one with --topic: {', '.join(found)}.")
    if not found:
        raise InputError(
            f"it has no depth images, in 16UC1 or 32FC1. Its images are: {', '.join(images) or 'none'}."
        )
    return found[0]


def _encoding(message: Any) -> str:
    if hasattr(message, "encoding"):
        return str(message.encoding)
    return str(message.format).partition(";")[0] if "compressedDepth" in message.format else ""


def _depth_of(message: Any) -> NDArray[Any]:
    dtype = np.dtype(("<", ">")[bool(getattr(message, "is_bigendian", 0))] + _DTYPES[_encoding(message)])
    if hasattr(message, "encoding"):
        rows = message.data.reshape(message.height, message.step)[:, : message.width * dtype.itemsize]
        return np.ascontiguousarray(rows).view(dtype)
    png = message.data[_COMPRESSED_DEPTH.size :]
    if "rvl" in message.format or size_problem(*_PNG_SIZE.unpack_from(png)):
        raise InputError("its compressed depth is not PNG of a camera's size. Record the raw images.")
    stored, (numerator, offset) = (
        np.asarray(cv2.imdecode(png, cv2.IMREAD_UNCHANGED)),
        _COMPRESSED_DEPTH.unpack_from(message.data),
    )
    return stored if dtype.kind == "u" else np.where(stored > 0, numerator / (stored - np.float32(offset)), 0)

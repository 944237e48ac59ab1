"""A stand-in for a browser: it takes all that the page sends and works its controls, but draws nothing."""

import threading
import time
from collections.abc import Callable
from compression import zstd
from contextlib import suppress
from typing import Any

import msgspec
import viser
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.typing import Origin, Subprotocol

_PATIENCE_S = 120
_CAMERA = {
    "wxyz": (0.5**0.5, -(0.5**0.5), 0, 0),
    "position": (0, -4, 1),
    "fov": 0.6,
    "near": 0.01,
    "far": 100,
    "image_height": 720,
    "image_width": 1280,
    "look_at": (0, 0, 1),
    "up_direction": (0, 0, 1),
}


class Client:
    """`pictures` counts the depth images so far. While `is_reading` is clear it hangs, as a browser may."""

    def __init__(self, url: str) -> None:
        self.pictures, self.is_reading = 0, threading.Event()
        self._elements: dict[str, dict[str, Any]] = {}
        self._socket = connect(
            url.replace("http", "ws", 1),
            origin=Origin("/".join(url.split("/")[:3])),
            subprotocols=[Subprotocol(f"viser-v{viser.__version__}")],
            proxy=None,
            open_timeout=_PATIENCE_S,
            close_timeout=0.2,
            max_size=None,
            ping_interval=None,
        )
        self.is_reading.set()
        threading.Thread(target=self._read, daemon=True).start()
        self.send("ViewerCameraMessage", **_CAMERA)

    @property
    def html(self) -> str:
        return "".join(element.get("content", "") for element in list(self._elements.values()))

    def control(self, label: str) -> dict[str, Any]:
        """Its properties, or none before it has come."""
        return next((each for each in list(self._elements.values()) if each.get("label") == label), {})

    def can_use(self, label: str) -> bool:
        return bool(self.control(label).get("visible")) and not self.control(label)["disabled"]

    def use(self, label: str, value: object = True) -> None:
        self.until(lambda: self.can_use(label))
        self.send("GuiUpdateMessage", uuid=self.control(label)["uuid"], updates={"value": value})

    def send(self, kind: str, **fields: object) -> None:
        self._socket.send(msgspec.msgpack.encode({"type": kind, **fields}))

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(self.html)
            time.sleep(0.02)

    def sees(self, text: str) -> None:
        self.until(lambda: text in self.html)

    def close(self) -> None:
        self.is_reading.set()
        self._socket.close()

    def _read(self) -> None:
        with suppress(ConnectionClosed):
            while self.is_reading.wait():
                data = self._socket.recv(decode=False)
                packed = data[16 : 16 + int.from_bytes(data[8:16], "little")]
                for message in msgspec.msgpack.decode(zstd.decompress(packed))["messages"]:
                    self._apply(message)

    def _apply(self, message: dict[str, Any]) -> None:
        if message["type"] == "GuiUpdateMessage" and message["uuid"] in self._elements:
            self._elements[message["uuid"]].update(message["updates"])
            self.pictures += "_data" in message["updates"]
        elif "container_uuid" in message:
            self._elements[message["uuid"]] = message | message["props"]

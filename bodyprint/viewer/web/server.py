"""A viser server that is safe to leave running. All that depends on viser's insides is here or in page.css.

viser itself admits anybody, opens a public tunnel for any client that asks, and trusts what clients send.
"""

import asyncio
import io
import logging
import math
import queue
import socket
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import viser
import websockets.asyncio.server
from viser import _messages
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from bodyprint.errors import ProcessError
from bodyprint.viewer.graphics.palette import ACCENT
from bodyprint.viewer.web.access import LOOPBACK, Access

_LARGEST_MESSAGE = 2**16
_WAITING_INPUTS = 256
_REFUSAL = "Open the whole link that BodyPrint printed in the terminal. Each run has a new one.\n"
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' blob: data:; style-src 'unsafe-inline'; "
    "img-src data: blob:; font-src data:; connect-src ws://{host} data: blob:; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


_unheard = logging.getLogger("bodyprint.viewer.sockets")  # a bad client must not fill the terminal
_unheard.disabled = True


class Server(viser.ViserServer):
    """Serves one page on `listener`, to those whom the `access` admits."""

    def __init__(self, listener: socket.socket, access: Access) -> None:
        self._access, self._page, self._is_ready = access, _page(), False
        self._controls: dict[str, tuple[Any, Callable[[Any], object] | None]] = {}
        self._inputs = queue.Queue[tuple[str, Any]](_WAITING_INPUTS)
        serve = websockets.asyncio.server.serve

        def serve_behind_access(handler: Any, *address: object, **options: Any) -> Any:
            options.update(process_request=self._answer, max_size=_LARGEST_MESSAGE, logger=_unheard)
            return serve(handler, sock=listener, **options)

        websockets.asyncio.server.serve = serve_behind_access  # type: ignore[assignment, misc]
        try:
            with redirect_stdout(io.StringIO()):
                super().__init__(LOOPBACK, 0, verbose=False)
        finally:
            websockets.asyncio.server.serve = serve  # type: ignore[misc]
        if self.get_port() != access.port:
            self.stop()
            raise ProcessError(f"viser {viser.__version__} cannot be kept private. Install viser 1.1.")
        handlers = self._websock_server._incoming_handlers
        handlers.clear()  # sharing, uploads and all else that these pages have no use for
        self._websock_server.register_handler(_messages.GuiUpdateMessage, self._receive)
        self.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, brand_color=ACCENT)
        self._is_ready = True

    def request_share_url(self, verbose: bool = True) -> None:
        """There is no tunnel."""

    def stop(self) -> None:
        with redirect_stdout(io.StringIO()):  # stdout is kept for results
            super().stop()

    def accept[Control: viser.GuiInputHandle[Any] | viser.GuiButtonHandle](
        self, control: Control, action: Callable[[Any], object] | None = None
    ) -> Control:
        """Lets browsers use this control. `act` will call `action` with each new value."""
        self._controls[control._impl.uuid] = control, action
        return control

    def put(self, control: viser.GuiInputHandle[Any], value: object) -> None:
        """Sent even if a browser has just sent the same: an older value may since have replaced it there."""
        control._impl.value = value
        self._websock_server.queue_message(_messages.GuiUpdateMessage(control._impl.uuid, {"value": value}))

    def act(self, wait_s: float) -> None:
        """Carries out the next thing that somebody did, in this thread, if it comes within the time."""
        with suppress(queue.Empty):
            uuid, value = self._inputs.get(timeout=max(wait_s, 0))
            control, action = self._controls[uuid]
            if action and _is_usable(control):  # again, since the one before may have disabled it
                action(value)

    def pin(self, place: str) -> None:
        """page.css moves whatever is added next out of the control panel, to this place."""
        self.gui.add_html(f'<i class="pin {place}"></i>')

    async def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        while not self._is_ready:  # viser listens before it is built, and a browser may be waiting already
            await asyncio.sleep(0.02)
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        is_socket = "Upgrade" in request.headers
        if not self._access.admits(request.path, hosts, origins, is_socket):
            return connection.respond(HTTPStatus.FORBIDDEN, _REFUSAL)
        if is_socket:
            return None
        response = connection.respond(HTTPStatus.OK, self._page)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "text/html; charset=utf-8"
        response.headers["Content-Security-Policy"] = _POLICY.format(host=hosts[0])
        response.headers["Referrer-Policy"] = "no-referrer"
        response.headers["Cache-Control"] = "no-store"
        return response

    async def _receive(self, client: Any, message: _messages.GuiUpdateMessage) -> None:
        uuid, updates = message.uuid, message.updates
        if not (isinstance(uuid, str) and uuid in self._controls and isinstance(updates, dict)):
            return
        control, value = self._controls[uuid][0], updates.get("value")
        if _is_usable(control) and _could_send(control, value):
            await self.gui._handle_gui_updates(client, _messages.GuiUpdateMessage(uuid, {"value": value}))
            with suppress(queue.Full):
                self._inputs.put_nowait((uuid, control.value))


def _is_usable(control: Any) -> bool:
    return bool(control.visible and not control.disabled)


def _could_send(control: Any, value: object) -> bool:
    if isinstance(control, viser.GuiDropdownHandle):
        return value in control.options
    if isinstance(control, viser.GuiSliderHandle):
        return isinstance(value, int | float) and math.isfinite(value) and control.min <= value <= control.max
    return type(value) is type(control.value)


def _page() -> str:
    page = (Path(viser.__file__).parent / "client" / "build" / "index.html").read_text(encoding="utf-8")
    style, keys = (
        Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("page.css", "keys.js")
    )
    head, _, tail = page.replace("<title>Viser</title>", "<title>BodyPrint</title>", 1).rpartition("</body>")
    return f"{head}<style>{style}</style><script>{keys}</script></body>{tail}"

"""Who may reach a page: this machine only, and only with the secret in its link."""

import errno
import hmac
import os
import secrets
import socket
from dataclasses import dataclass, field

from capture.errors import InputError

LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8642


def listen(port: int | None) -> socket.socket:
    """Without a `port`: the usual one, or any other if that is taken."""
    try:
        return socket.create_server((LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = (
            "another program is using it"
            if error.errno == errno.EADDRINUSE
            else os.strerror(error.errno or 0)
        )
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another --port.") from error


@dataclass(frozen=True)
class Access:
    """The secret is in the path, since a cookie would also go to other users' servers on this machine."""

    port: int
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/{self.secret}/"

    def admits(self, path: str, hosts: list[str], origins: list[str], is_socket: bool) -> bool:
        """Host stops DNS rebinding, and Origin other pages. A browser sends no Origin when it navigates."""
        port = "" if self.port == 80 else f":{self.port}"
        if hosts not in ([LOOPBACK + port], ["localhost" + port]):
            return False
        if origins != [f"http://{hosts[0]}"] and (origins or is_socket):
            return False
        offered = path.partition("?")[0].strip("/").encode(errors="replace")
        return hmac.compare_digest(offered, self.secret.encode())

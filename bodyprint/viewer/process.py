"""The viewer process. Like the pipeline's, it lives until its pipe closes, and then removes its folder."""

import json
import os
import socket
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bodyprint.failures import FAILURES, exit_status
from bodyprint.processes.child import until_dismissed
from bodyprint.viewer.gate import Gate
from bodyprint.viewer.link import Bulletin, Choice, Link, Settings

_FRAME_S = 1 / 30
_NICENESS = 5  # where cores are short, the pipeline comes first


@dataclass(frozen=True)
class Orders:
    settings: Settings
    folder: str
    listener: int
    gate: Gate


def main() -> None:
    orders = msgspec.convert(json.loads(sys.stdin.readline()), Orders)
    folder = Path(orders.folder)
    os.nice(_NICENESS)
    with until_dismissed(folder):
        try:
            _serve(orders, folder)
        except FAILURES as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(exit_status(error))


def _serve(orders: Orders, folder: Path) -> None:
    from bodyprint.viewer.page import Page
    from bodyprint.viewer.server import Server
    from bodyprint.viewer.showing import Showing

    link: Link[Choice, Bulletin] = Link(folder, Bulletin)
    server = Server(socket.socket(fileno=orders.listener), orders.gate)
    with closing(Showing(orders.settings, folder, link.send)) as showing:
        with server.atomic():  # no browser sees a control before it has been disabled or hidden
            page = Page(server, showing)
            page.refresh_controls()
        stepped_at = time.monotonic()
        while True:
            server.act(stepped_at + _FRAME_S - time.monotonic())
            for bulletin in link.received():
                showing.hear(bulletin)
            if (elapsed_s := time.monotonic() - stepped_at) < _FRAME_S:
                page.refresh_controls()
                continue
            stepped_at += elapsed_s
            is_watched = bool(server.get_clients())
            showing.step(elapsed_s, is_watched)
            page.refresh_controls()
            if is_watched:
                page.draw()


if __name__ == "__main__":
    main()

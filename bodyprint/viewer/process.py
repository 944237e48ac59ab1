"""The viewer process. Like the pipeline's, it lives until its pipe closes, and then removes its folder."""

import os
import socket
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bodyprint.errors import FAILURES, exit_status
from bodyprint.processes.child import read_arguments, until_stopped
from bodyprint.viewer.link import Choice, Link, Settings, Update
from bodyprint.viewer.web.access import Access

_FRAME_S = 1 / 30
_NICENESS = 5  # where cores are short, the pipeline comes first


@dataclass(frozen=True)
class Arguments:
    settings: Settings
    folder: str
    listener: int
    access: Access


def main() -> None:
    arguments = read_arguments(Arguments)
    folder = Path(arguments.folder)
    os.nice(_NICENESS)
    with until_stopped(folder):
        try:
            _serve(arguments, folder)
        except FAILURES as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(exit_status(error))


def _serve(arguments: Arguments, folder: Path) -> None:
    from bodyprint.viewer.live.page import Page
    from bodyprint.viewer.live.state import ViewerState
    from bodyprint.viewer.web.server import Server

    link: Link[Choice, Update] = Link(folder, Update)
    server = Server(socket.socket(fileno=arguments.listener), arguments.access)
    with closing(ViewerState(arguments.settings, folder, link.send)) as viewer:
        with server.atomic():  # no browser sees a control before it has been disabled or hidden
            page = Page(server, viewer)
            page.refresh_controls()
        stepped_at = time.monotonic()
        while True:
            server.act(stepped_at + _FRAME_S - time.monotonic())
            for update in link.received():
                viewer.hear(update)
            if (elapsed_s := time.monotonic() - stepped_at) < _FRAME_S:
                page.refresh_controls()
                continue
            stepped_at += elapsed_s
            is_watched = bool(server.get_clients())
            viewer.step(elapsed_s, is_watched)
            page.refresh_controls()
            if is_watched:
                page.draw()


if __name__ == "__main__":
    main()

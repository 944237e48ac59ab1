"""Telling the user where a page is, and opening it for them."""

import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

_log = logging.getLogger("bodyprint")


def announce(url: str, private_folder: Path, browse: bool) -> None:
    _log.warning("The page is at %s\nKeep that link to yourself. Ctrl-C stops the page.", url)
    if browse:
        _open(url, private_folder)


def _open(url: str, private_folder: Path) -> None:
    """By way of a file, because a browser's arguments are there for every user to read."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return  # a text browser would take over the terminal
    forward = private_folder / "open.html"
    forward.touch(0o600)
    forward.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={url}">')
    opener = subprocess.Popen(
        [sys.executable, "-P", "-m", "webbrowser", "-t", forward.as_uri()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C must not close a browser that this started
    )
    threading.Thread(target=opener.wait, daemon=True).start()

"""Drives the page in headless Chromium, for the screenshot, the benchmark and the tests."""

import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

PATIENCE_S = 120
_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
]


def chromium() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def viewing(log: Path, *arguments: object) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """Runs a command with `--view`, and gives its process and its link. stderr goes to `log`."""
    command = [
        sys.executable,
        "-m",
        "bodyprint",
        *map(str, arguments),
        "--view",
        "--no-browser",
        "--port",
        "0",
    ]
    with log.open("wb") as stderr, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr) as popen:
        try:
            deadline = time.monotonic() + PATIENCE_S
            while not (link := re.search(r"(http://\S+)\n", log.read_text())):
                if popen.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"There is no page: {log.read_text()}")
                time.sleep(0.05)
            yield popen, link[1]
        finally:
            popen.send_signal(signal.SIGTERM)


@contextmanager
def browser_page(width: int, height: int) -> Iterator[Page]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium(), args=_FLAGS) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * PATIENCE_S)
        yield page


def scrub(page: Page, frame: int, frames: int) -> None:
    """Clicks the timeline, once the whole recording has been through the pipeline."""
    page.locator(".process.finished").first.wait_for()
    box = page.locator("div:has(> .scrubber) + div .mantine-Slider-trackContainer").bounding_box()
    assert box
    page.mouse.click(box["x"] + box["width"] * frame / (frames - 1), box["y"] + box["height"] / 2)
    page.get_by_role("button", name="Play", exact=True).wait_for()

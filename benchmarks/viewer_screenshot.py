"""Retakes docs/images/viewer.webp from the bundled recording: `python -m benchmarks.viewer_screenshot`.

The frame is always the same. The rates in the header are this machine's.
"""

import argparse
import io
import json
import tempfile
from pathlib import Path

from PIL import Image

from tests.rigs.viewer_driver import browser_page, scrub, viewing

_FRAME = 360
_SETTLE_MS = 3000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "out", nargs="?", type=Path, default=Path(__file__).parents[1] / "docs/images/viewer.webp"
    )
    parser.add_argument("--frame", type=int, default=_FRAME)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        viewing(Path(folder) / "log", "demo", "--json") as (demo, url),
    ):
        assert demo.stdout
        summary = next(line for line in map(json.loads, demo.stdout) if line["event"] == "summary")
        with browser_page(1920, 1080) as page:
            page.goto(url)
            scrub(page, arguments.frame, summary["frames"])
            page.wait_for_timeout(_SETTLE_MS)
            picture = Image.open(io.BytesIO(page.screenshot()))
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    picture.convert("RGB").save(arguments.out, quality=95, method=6)
    print(f"Wrote {arguments.out}: {arguments.out.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()

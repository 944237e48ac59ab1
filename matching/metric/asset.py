"""Where the shipped metric lies. Apart from its loading, so that a gallery can be listed quickly."""

import hashlib
from functools import cache
from pathlib import Path

METRIC_PATH = Path(__file__).parents[1] / "assets" / "metric.npz"
SCORE_PATH = METRIC_PATH.with_name("score.json")


@cache
def metric_id() -> bytes:
    return hashlib.sha256(METRIC_PATH.read_bytes()).digest()

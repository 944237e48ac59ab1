"""The measured error rates that an administrator is shown.

`benchmarks.login --save` writes the simulated ones, and `benchmarks.verification --save` the real ones.
"""

import zlib
from pathlib import Path

import msgspec

from fitting.body.model import load_model
from matching.metric.asset import SCORE_PATH, metric_id

PATH = Path(__file__).with_name("error_rates.json")
REAL_PATH = PATH.with_name("real_error_rates.json")


class Count(msgspec.Struct, frozen=True):
    what: str
    errors: int
    trials: int

    def __str__(self) -> str:
        return f"{self.what}: {self.errors:,} of {self.trials:,} ({self.errors / max(self.trials, 1):.2%})"


class RealRates(msgspec.Struct, frozen=True):
    measured_with: str
    stranger_rate: float
    counts: list[Count]


class ErrorRates(msgspec.Struct, frozen=True):
    """`counts` are by stranger rate."""

    measured_with: str
    people: int
    counts: dict[float, list[Count]]
    version: int = 1

    def lines(self, stranger_rate: float) -> list[str]:
        real = msgspec.json.decode(REAL_PATH.read_bytes(), type=RealRates)
        lines = [
            f"Whole attempts by {self.people} simulated people, at a stranger rate of {stranger_rate}. "
            "Real people will do worse.",
            *(f"  {count}" for count in self.counts[stranger_rate]),
            f"Real people, one to one, on one day before a first Kinect, "
            f"at a stranger rate of {real.stranger_rate}.",
            *(f"  {count}" for count in real.counts),
        ]
        if {self.measured_with, real.measured_with} != {installed_assets()}:
            lines.append("These were measured with an earlier body model, metric or score.")
        return lines


def installed_assets() -> str:
    return f"{load_model().id}-{metric_id().hex()[:16]}-{zlib.crc32(SCORE_PATH.read_bytes()):08x}"


def load_error_rates() -> ErrorRates:
    return msgspec.json.decode(PATH.read_bytes(), type=ErrorRates)

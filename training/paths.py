"""Where training reads and writes."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "training"
DATA = ROOT.parent / "shared" / "data"  # public data, which is not part of the project

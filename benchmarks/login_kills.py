"""Kills writers at random moments: `python -m benchmarks.login_kills [--kills 200]`."""

import argparse
import tempfile
from pathlib import Path

from tests.rigs.kills import Ordinary, kill_repeatedly


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    with tempfile.TemporaryDirectory() as folder:
        warm = Ordinary(Path(folder) / "warm")  # or each process would be killed while it compiles
        for step in (("enrol", "a", 1), ("enrol", "b", 2), ("train", "", 0)):
            warm.do(*step)
        for name, number in sorted(kill_repeatedly(Path(folder), parser.parse_args().kills).items()):
            print(f"{name}: {number}")


if __name__ == "__main__":
    main()

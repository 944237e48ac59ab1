"""Rebuild every shipped asset, in order: `python -m training.assets`. docs/research.md has the set-up."""

import argparse
import subprocess
import sys

STEPS = ("body_model", "first_guess", "embedding", "metric", "score", "landmark_examples", "recordings")

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for step in STEPS:
        subprocess.run([sys.executable, "-m", f"training.{step}"], check=True)

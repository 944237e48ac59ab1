"""Rebuild every shipped asset, in order: `python -m training.assets`. docs/training.md has the set-up."""

import subprocess
import sys

STEPS = ("body_model", "first_guess", "physique", "metric", "landmark_examples", "recordings")

if __name__ == "__main__":
    for step in STEPS:
        subprocess.run([sys.executable, "-m", f"training.{step}"], check=True)

"""Real people, each seen by eight Azure Kinects at one instant: `python -m benchmarks.azure_people`.

Four views enrol, merged, and the four between them probe. One instant is easier than two visits.
"""

import argparse
from collections import Counter
from tempfile import TemporaryDirectory

import numpy as np

from bodyprint import Recogniser
from training.paths import BUILD, DATA


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    people = {
        each.name: sorted(each.glob("view*/depth.png")) for each in sorted((DATA / "azure-people").iterdir())
    }
    counts = Counter[str]()
    for stranger in (None, *people):
        with TemporaryDirectory() as folder:
            recogniser = Recogniser(f"{folder}/gallery.db")
            for name in sorted(people.keys() - {stranger}):
                recogniser.enroll(name, *people[name][::2], merge=True)
            for name in [stranger] if stranger else people:
                for found in map(recogniser.identify, people[name][1::2]):
                    outcome = "named" if found.name == name else "misnamed" if found.name else found.reason
                    counts[f"{'as a stranger' if stranger else 'enrolled'}: {outcome}"] += 1
                    counts["rank-1"] += found.candidates[0].name == name
    print(dict(counts))
    for name, views in people.items():
        statures = [Recogniser(BUILD / "unused.db").fit(view).measurements_mm["stature"] for view in views]
        print(f"{name}: stature {np.mean(statures):.0f} mm, SD {np.std(statures, ddof=1):.0f} mm")


if __name__ == "__main__":
    main()

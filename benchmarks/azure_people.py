"""Real people, each seen by eight Azure Kinects at one instant: `python -m benchmarks.azure_people`.

Four views enrol, merged, and the four between them probe. One instant is easier than two visits.
"""

import argparse
from collections import Counter
from tempfile import TemporaryDirectory

import numpy as np

from bodyprint import Recogniser
from training.paths import DATA


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    people = {
        each.name: sorted(each.glob("view*/depth.png")) for each in sorted((DATA / "azure-people").iterdir())
    }
    for first in (0, 1):
        counts = Counter[str]()
        for stranger in (None, *people):
            with TemporaryDirectory() as folder:
                recogniser = Recogniser(f"{folder}/gallery.db")
                for name in people.keys() - {stranger}:
                    recogniser.enroll(name, *people[name][first::2], merge=True)
                for name in [stranger] if stranger else people:
                    for view in people[name][1 - first :: 2]:
                        found = recogniser.identify(view)
                        outcome = (
                            "named" if found.name == name else "misnamed" if found.name else found.reason
                        )
                        counts[f"{'as a stranger' if stranger else 'enrolled'}: {outcome}"] += 1
        print(f"views {first}, {first + 2}, {first + 4} and {first + 6} enrol: {dict(counts)}")
    for name, views in people.items():
        statures = [Recogniser().fit(view).measurements_mm["stature"] for view in views]
        print(f"{name}: stature {np.mean(statures):.0f} mm, SD {np.std(statures, ddof=1):.0f} mm")


if __name__ == "__main__":
    main()

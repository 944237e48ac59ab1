"""Real cameras beside simulated ones: `python -m benchmarks.cameras`.

For each, it gives how rough a person's surface is and how well the model fits.
A real walk also shows how steady the stature is.
"""

import argparse
from collections.abc import Iterable

import numpy as np

from bodyprint.core.pipeline import Pipeline
from capture.frame import DepthFrame
from capture.sources import SourceOptions, open_source
from fitting.body.measurements import measure_mm
from fitting.fit import BodyFit
from fitting.view import look_at
from training.garment_files import collection
from training.paths import DATA
from training.population import population
from training.simulator.outfits import Person
from training.simulator.sensors import AZURE_BINNED, STEREO_WIDE
from training.simulator.visits import Day, Visit

SEED = 63
_PEOPLE = 16


def fits_of(frames: Iterable[DepthFrame]) -> list[BodyFit]:
    pipeline = Pipeline()
    found = (pipeline.step(each, thorough=True).fits for each in frames)
    return [max(fits, key=lambda fit: fit.quality) for fits in found if fits]


def describe(title: str, fits: list[BodyFit], is_one_person: bool = False) -> None:
    usable = [fit for fit in fits if fit.hint is None]
    rough, residual, quality = np.median(
        [(look_at(f.cloud).roughness, f.residual_mm, f.quality) for f in fits], 0
    )
    spread = np.std([measure_mm(fit.shape)["stature"] for fit in usable], ddof=1)
    print(
        f"{title}: {len(usable)} of {len(fits)} usable; median roughness {rough:.2f}, "
        f"residual {residual:.1f} mm, quality {quality:.2f}" + f"; stature SD {spread:.0f} mm" * is_one_person
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    views = sorted(DATA.glob("azure-people/*/view*/depth.png"))
    describe("azure-people", [fit for view in views for fit in fits_of(open_source(str(view)))])
    for name, turn in ("realsense/walk-in", 90), ("rooms/walk", 0):
        describe(name, fits_of(open_source(str(DATA / name), SourceOptions(rotate=turn))), is_one_person=True)
    for title, lens in ("time of flight", AZURE_BINNED), ("stereo", STEREO_WIDE):
        rng, fits = np.random.default_rng(SEED), []
        for index, body in enumerate(population("benchmark")[:_PEOPLE]):
            day = Day.draw(
                Person.draw(body, index % 2 == 1, rng), lens, rng, collection=collection(held_out=True)
            )
            fits += fits_of(Visit.on_the_spot(day, "stand", 0.2, np.pi, rng).frames(range(1), rng))
        describe(f"simulated {title}", fits)


if __name__ == "__main__":
    main()

import os
from pathlib import Path

import pytest
from hypothesis import settings

from bodyprint.processes.runtime import use_one_thread

use_one_thread()
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning"  # in child processes too

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The real data, which lies beside the repository and is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def day_of():
    """A simulated person from the shipped model, dressed and before a sensor. The number seeds them."""
    import numpy as np

    from fitting.body.model import SHAPE_SIZE, load_model
    from training.simulator.outfits import Person
    from training.simulator.sensors import AZURE_BINNED
    from training.simulator.visits import Day

    def draw(number):
        rng = np.random.default_rng([70, number])
        person = Person.draw(load_model().body(rng.normal(size=SHAPE_SIZE)), False, rng)
        return Day.draw(person, AZURE_BINNED, rng)

    return draw

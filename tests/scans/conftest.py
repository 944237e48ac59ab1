import numpy as np
import pytest

from capture.scans import RawScan, cleaned
from fitting.body.model import SHAPE_SIZE, load_model
from fitting.skeleton import STANDING, pose_from_degrees
from training.simulator.stage import place


@pytest.fixture(scope="session")
def shape():
    return np.random.default_rng(5).normal(0, 0.7, SHAPE_SIZE)


@pytest.fixture(scope="session")
def figure_in(shape):
    """One bare person from the shipped model, standing on y = 0 with y down."""
    return lambda **degrees: place(
        load_model().body(shape), None, STANDING + pose_from_degrees(**degrees), 0, 0
    )


@pytest.fixture(scope="session")
def figure(figure_in):
    return figure_in(shoulder_raise=20, hip_raise=6, ankle_raise=-6, left_elbow_flex=50)


@pytest.fixture(scope="session")
def raw(figure):
    return RawScan(figure.mesh.vertices.astype(np.float64), figure.mesh.faces)


@pytest.fixture(scope="session")
def scan(raw):
    return cleaned(raw)

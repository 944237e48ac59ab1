from contextlib import ExitStack, closing

import pytest

from benchmarks.viewer_client import Client
from bodyprint.viewer.gate import Gate, listen
from bodyprint.viewer.server import Server
from tests.app.conftest import (  # noqa: F401 (fixtures)
    cli,
    enrolled_once,
    eventually,
    gallery,
    people,
    private_tmp,
    scene,
    truth,
)


@pytest.fixture
def served():
    """An empty page in this process, and its gate."""
    with listen(0) as listener:
        gate = Gate(listener.getsockname()[1])
        server = Server(listener, gate)
        yield server, gate
        server.stop()


@pytest.fixture
def visit():
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(Client(url)))

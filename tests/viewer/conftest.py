from contextlib import ExitStack, closing

import pytest

from bodyprint.viewer.web.access import Access, listen
from bodyprint.viewer.web.server import Server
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
from tests.rigs.viewer_client import Client


@pytest.fixture
def served():
    """An empty page in this process, and its gate."""
    with listen(0) as listener:
        access = Access(listener.getsockname()[1])
        server = Server(listener, access)
        yield server, access
        server.stop()


@pytest.fixture
def visit():
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(Client(url)))

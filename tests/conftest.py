from pathlib import Path

import pytest
from hypothesis import settings

from bodyprint.threads import use_one_thread

use_one_thread()

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The real data, which lies beside the repository and is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not at ../shared/data")
    return folder

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data sets and instances, which is not part of the repository."""
    folder = Path(os.environ.get("LINKMEANS_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "datasets").is_dir():
        pytest.skip("needs the outside data in ../shared, or in $LINKMEANS_SHARED")
    return folder

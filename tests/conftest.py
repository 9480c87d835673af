import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# As in the command line. The libraries' objects live until exit, and sweeping them is slow.
gc.set_threshold(200_000)

# These need few kernels, and the earlier ones the fewest.
FEW_KERNELS = ("tests/models/solver/", "tests/data/", "tests/models/")


def pytest_configure(config):
    """With ``-n``, each worker starts on an equal run of tests, and ends by helping the others."""
    if config.getoption("dist", None) == "load":
        config.option.dist = "worksteal"
        # The workers fill the cores already, and idle threads of these libraries spin.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The second of two workers begins with ``FEW_KERNELS``, while the first compiles for both."""
    middle = len(items) // 2
    moved = dict.fromkeys(
        item for folder in FEW_KERNELS for item in items if item.nodeid.startswith(folder)
    )
    others = [item for item in items if item not in moved]
    items[:] = [*others[:middle], *moved, *others[middle:]]


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data sets and instances, which is not part of the repository."""
    folder = Path(os.environ.get("LINKMEANS_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "datasets").is_dir():
        pytest.skip("needs the outside data in ../shared, or in $LINKMEANS_SHARED")
    return folder

"""Sizes past which input is refused, before memory is spent on it."""

MAX_ROWS_TIMES_CLUSTERS = 1_000_000_000
MAX_CELLS = 2_000_000_000  # rows × columns, or non-zeros, times the number of metrics
MAX_CELLS_MADE_DENSE = 250_000_000  # of a sparse matrix: 2 GB, of which methods make copies
MAX_CLUSTERS_TIMES_COLUMNS = 1_000_000_000  # Centres are dense, even those of sparse rows.
MAX_CANNOT_LINKS = 100_000_000
MAX_SIDE_VARIABLES = 10_000_000  # rows × clusters: each is a Pyomo variable of some 200 bytes
MAX_CANDIDATES = 1000  # numbers of clusters to choose from


def check_size(what: str, size: int, limit: int, remedy: str) -> None:
    """Refuse ``size`` if it is past ``limit``."""
    if size > limit:
        raise ValueError(f"{what} is {size:,}, above the limit of {limit:,}. {remedy}")

"""Sizes past which input is refused, before memory is spent on it."""

MAX_ROWS_TIMES_CLUSTERS = 1_000_000_000
MAX_CELLS = 2_000_000_000  # rows × columns, times the number of metrics
MAX_CANNOT_LINKS = 100_000_000
MAX_SIDE_VARIABLES = 10_000_000  # rows × clusters: each is a Pyomo variable of some 200 bytes
MAX_CANDIDATES = 1000  # numbers of clusters to choose from


def check_size(what: str, size: int, limit: int, remedy: str) -> None:
    """Refuse ``size`` if it is past ``limit``."""
    if size > limit:
        raise ValueError(f"{what} is {size:,}, above the limit of {limit:,}. {remedy}")

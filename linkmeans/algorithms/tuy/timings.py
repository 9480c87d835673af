"""Where the time of Tuy's method goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Timings:
    """The wall ``seconds`` of each part. No second counts for two."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(("search", "cuts", "pyomo", "solver"), 0.0)

    @contextmanager
    def of(self, part: str) -> Iterator[None]:
        """Give the seconds of a block to this ``part``, less those given to any part within it."""
        start, counted = time.perf_counter(), sum(self.seconds.values())
        try:
            yield
        finally:
            within = sum(self.seconds.values()) - counted
            self.seconds[part] += max(time.perf_counter() - start - within, 0.0)

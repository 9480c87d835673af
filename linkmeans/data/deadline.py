"""The one clock by which all work is limited."""

import math
import time
from typing import ClassVar


class Deadline:
    """A time limit in seconds from now, or none. It can be sent to another process.

    The clock stands still while kernels compile, so a first fit gets the same time as later ones.
    """

    compile_seconds: ClassVar[float] = 0.0

    def __init__(self, time_limit: float | None = None) -> None:
        self.time_limit = math.inf if time_limit is None else time_limit
        self._start = self._now()
        self._outer: Deadline | None = None

    def _now(self) -> float:
        return time.perf_counter() - Deadline.compile_seconds

    @property
    def seconds(self) -> float:
        """The time since the clock was started."""
        return max(self._now() - self._start, 0.0)

    @property
    def remaining(self) -> float:
        """Seconds left, and infinity without a limit."""
        if self._outer is not None and self._outer.expired:
            return 0.0
        return max(self.time_limit - self.seconds, 0.0)

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def remaining_or(self, cap: float) -> float:
        """Seconds left, or ``cap`` without a limit: for work that might otherwise never end."""
        return cap if self.time_limit == math.inf else self.remaining

    def less(self, reserve: float) -> "Deadline":
        """A deadline ``reserve`` seconds earlier, which also ends if this one is stopped."""
        earlier = Deadline(self.remaining - reserve)
        earlier._outer = self
        return earlier

    def stop(self) -> None:
        """End the time now, for all threads that share this deadline."""
        self.time_limit = 0.0

    def __reduce__(self) -> tuple:
        # Only the wall clock is shared between processes, and a task may wait before it starts.
        return _deadline_at, (time.time() + self.remaining,)


def _deadline_at(wall_time: float) -> Deadline:
    return Deadline(wall_time - time.time())

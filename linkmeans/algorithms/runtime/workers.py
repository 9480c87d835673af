"""What parallel work needs beside joblib: how many workers to use, and when they must stop."""

import time
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController


class Deadline:
    """A time limit that can be sent to another process. Threads also see ``cancel``."""

    def __init__(self, seconds: float) -> None:
        self._end = time.time() + seconds

    def cancel(self) -> None:
        self._end = 0.0

    @property
    def expired(self) -> bool:
        return time.time() >= self._end


def count_workers(n_jobs: int | None, threads_pay: bool = True) -> int:
    """``n_jobs`` as joblib reads it. None follows ``joblib.parallel_config`` where one is set.

    Otherwise, if ``threads_pay``, it means as many as the numerical libraries may use.
    """
    configured = joblib.effective_n_jobs(n_jobs)
    if n_jobs is not None or configured > 1 or not threads_pay:
        return configured
    return min([_cores(), *(pool["num_threads"] for pool in thread_pools().info())])


_cores = cache(joblib.cpu_count)
thread_pools = cache(ThreadpoolController)

"""What parallel work needs beside joblib: how many workers to use, and how many threads each."""

import threading
from functools import cache

import joblib
from threadpoolctl import ThreadpoolController


def count_workers(n_jobs: int | None, threads_pay: bool = True) -> int:
    """``n_jobs`` as joblib reads it. None follows ``joblib.parallel_config`` where one is set.

    Otherwise, if ``threads_pay``, it means as many as the numerical libraries may use.
    """
    configured = joblib.effective_n_jobs(n_jobs)
    if n_jobs is not None or configured > 1 or not threads_pay:
        return configured
    return min([_cores(), *(pool["num_threads"] for pool in thread_pools().info())])


class _OneBlasThread:
    """For work that is spread over workers: their products neither crowd the cores nor differ.

    The setting is the whole process's, so the last of any threads to leave restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._limit = thread_pools().limit(limits=1, user_api="blas")
            self._n_inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()
_cores = cache(joblib.cpu_count)
thread_pools = cache(ThreadpoolController)

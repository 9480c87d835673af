"""What parallel work needs beside joblib: how many workers to use."""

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


_cores = cache(joblib.cpu_count)
thread_pools = cache(ThreadpoolController)

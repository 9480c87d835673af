"""The routes to a bound: each finds a clustering and then tries to prove it.

Those that need Pyomo import it when they are taken.
"""

from typing import Any

import numpy as np

from linkmeans.algorithms.exact.limited import prove_with_limits
from linkmeans.algorithms.exact.proof import prove
from linkmeans.algorithms.local.starts import first_clustering
from linkmeans.algorithms.methods import can_certify
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.search.driver import search
from linkmeans.data.errors import Interrupted
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.models.solver import Backend

_SEARCH_SHARE = 1 / 3  # of the time limit; the bound is the harder part


def exact(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    gap_tolerance: float = 1e-4,
    backend: Backend | None = None,
    **search_options: Any,
) -> Result:
    """The search, and then a certified bound where one applies, or else the exact MILP.

    That bound leaves side constraints out, so a small problem may need both.
    """
    if can_certify(problem):
        options = {"gap_tolerance": gap_tolerance, "backend": backend, **search_options}
        return semidefinite(problem, monitor, rng, then_milp=True, **options)
    from linkmeans.algorithms.exact.solver_proofs import solve_milp
    from linkmeans.models.milp import check_milp_size

    check_milp_size(problem)
    try:
        found = search(
            problem, monitor, rng, backend=backend, share=_SEARCH_SHARE, **search_options
        )
    except Interrupted as stop:  # The result names the method that was asked for.
        return monitor.result("exact", problem, stop.result.labels, "interrupted")
    return solve_milp(problem, monitor, found, backend=backend, gap_tolerance=gap_tolerance)


def semidefinite(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    gap_tolerance: float = 1e-4,
    n_jobs: int | None = None,
    backend: Backend | None = None,
    then_milp: bool = False,
    **search_options: Any,
) -> Result:
    """The search, and then a bound with a certificate."""
    search_options |= {"n_jobs": n_jobs, "backend": backend}
    try:
        found = search(problem, monitor, rng, share=_SEARCH_SHARE, **search_options)
    except Interrupted as stop:  # The clustering still gets a certificate, of the plainest bound.
        found = stop.result
    if problem.closures.has_limits:
        options: dict[str, Any] = {"gap_tolerance": gap_tolerance, "n_jobs": n_jobs}
        return prove_with_limits(
            problem, monitor, rng, found, backend=backend, then_milp=then_milp, **options
        )
    return prove(problem, monitor, rng, found, gap_tolerance=gap_tolerance, n_jobs=n_jobs)


def milp(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    init: Any = "k-means++",
    gap_tolerance: float = 1e-4,
    backend: Backend | None = None,
) -> Result:
    """The exact MILP from a mere start, so that it has to find the optimum by itself."""
    from linkmeans.algorithms.exact.solver_proofs import solve_milp

    start = _start(problem, monitor, rng, init, backend)
    return solve_milp(problem, monitor, start, backend=backend, gap_tolerance=gap_tolerance)


def integer_program(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    init: Any = "k-means++",
    gap_tolerance: float = 1e-4,
    backend: Backend | None = None,
) -> Result:
    """The same by the nonconvex model (1), which needs SCIP or the like."""
    from linkmeans.algorithms.exact.solver_proofs import solve_integer_program

    start = _start(problem, monitor, rng, init, backend)
    return solve_integer_program(
        problem, monitor, start, backend=backend, gap_tolerance=gap_tolerance
    )


def triangle(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    init: Any = "k-means++",
    gap_tolerance: float = 1e-4,
    backend: Backend | None = None,
) -> Result:
    """The triangle LP, which finds no clusterings and so bounds that of Tuy's method."""
    from linkmeans.algorithms.exact.solver_proofs import bound_by_triangles
    from linkmeans.algorithms.tuy.cutting_loop import tuy

    start = tuy(problem, monitor, rng, init=init, backend=backend)
    return bound_by_triangles(problem, monitor, start, backend=backend, gap_tolerance=gap_tolerance)


def _start(
    problem: Problem, monitor: Monitor, rng: np.random.Generator, init: Any, backend: Backend | None
) -> Result:
    labels = first_clustering(problem, init, rng, monitor, backend)
    return monitor.result("start", problem, problem.closures.expand(labels), "converged")

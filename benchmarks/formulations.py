"""How far each Pyomo route to a proof reaches: python -m benchmarks.formulations

Also shows that a re-solve takes no longer after hundreds of earlier ones. CPU seconds include
the child processes in which large MILPs run.
"""

import os
import time

import numpy as np

from linkmeans import Problem, models
from linkmeans.algorithms.exact.solver_proofs import (
    bound_by_triangles,
    solve_integer_program,
    solve_milp,
)
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.search.driver import search
from linkmeans.algorithms.tuy.cutting_loop import tuy
from linkmeans.data.datasets import load_dataset
from linkmeans.models.cut_model import set_objective
from linkmeans.validation import sample_pairs


def prove_by_cuts(problem, monitor, start):
    rule = {"max_cuts": None, "max_stalled_cuts": None}
    return tuy(problem, monitor, np.random.default_rng(0), init=start.labels, **rule)


ROUTES = {
    "Tuy's proof mode": (prove_by_cuts, (8, 10)),
    "Model (1) on SCIP": (solve_integer_program, (8, 12)),
    "Exact MILP": (solve_milp, (30, 50)),
    "Triangle LP": (bound_by_triangles, (50, 100)),
}


def iris_sample(n):
    iris = load_dataset("iris")
    rows = np.random.default_rng(0).choice(150, n, replace=False)
    return Problem(iris.X[rows], 3, **sample_pairs(iris.y[rows], n // 10, 0)._asdict())


def resolve_milliseconds(problem, n_solves=600):
    """The median CPU time of the first and of the last hundred solves of one kept model."""
    model = models.cut_lp(problem, load_dataset("iris").y)
    session = models.Backend().open(model, incremental=True)
    rng = np.random.default_rng(0)
    times = []
    for _ in range(n_solves):
        set_objective(model, rng.random((len(problem.closures), 3)))
        start = time.process_time()
        session.solve(time_limit=1.0)
        times.append(1000 * (time.process_time() - start))
    return np.median(times[:100]), np.median(times[-100:])


def cpu_seconds():
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def main():
    first, last = resolve_milliseconds(Problem(load_dataset("iris").X, 3))
    print(f"Re-solve on HiGHS: {first:.1f} ms at first, {last:.1f} ms after 500")
    for name, (prove, sizes) in ROUTES.items():
        for n in sizes:
            problem = iris_sample(n)
            start = search(problem, Monitor(), np.random.default_rng(0))
            before = cpu_seconds()
            result = prove(problem, Monitor(), start)
            seconds = cpu_seconds() - before
            print(f"{name}, {n} rows: {result.stop_reason} in {seconds:.1f} CPU s", flush=True)


if __name__ == "__main__":
    main()

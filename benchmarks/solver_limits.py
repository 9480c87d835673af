"""Does each back end stop in time? python -m benchmarks.solver_limits [--solver NAME]

Each gets two hard MILPs, small enough for the vendors' free editions, with a limit of 2 s and a far
longer one among its own options. The exit code is 1 if any is more than a second late.
"""

import argparse
import time

import numpy as np
import pyomo.environ as pyo

from linkmeans import Problem, solve
from linkmeans.models import Backend, installed_solvers

LIMIT = 2.0  # seconds
ALLOWED_DELAY = 1.0
ROWS = 30
MOST_ROWS = {"cplex": 17, "gurobi": 24}  # whose exact MILP the free edition takes
TIME_LIMIT_OPTIONS = {
    "highs": "time_limit",
    "glpk": "tmlim",
    "cbc": "sec",
    "scip": "limits/time",
    "gurobi": "Time_Limit",
    "cplex": "timelimit",
    "xpress": "TIMELIMIT",
}


def market_split():
    """A small MILP that takes any solver hours (Cornuéjols and Dawande 1999)."""
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(60), domain=pyo.Binary)
    model.halves = pyo.ConstraintList()
    for sizes in np.random.default_rng(0).integers(100, size=(7, 60)).tolist():
        model.halves.add(pyo.sum_product(sizes, model.x, index=range(60)) == sum(sizes) // 2)
    model.cost = pyo.Objective(expr=model.x[0])
    return model


def shapeless_rows(n_rows):
    """Noise in many dimensions, whose exact MILP has a weak bound."""
    return Problem(np.random.default_rng(0).normal(size=(n_rows, 50)), 3)


def wall_seconds(function, *arguments, **options):
    start = time.perf_counter()
    answer = function(*arguments, **options)
    return answer, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solver", action="append", help="any of Pyomo's names for it")
    names = parser.parse_args().solver or installed_solvers()
    late = []
    print("| Back end | Market split | Ended | Exact MILP, through `solve` | Ended | Gap |")
    for name in names:
        options = {TIME_LIMIT_OPTIONS[Backend(name).family]: 1000}
        backend = Backend(name, options)
        solve(shapeless_rows(4), "milp", solver=name)  # Loads the solver and compiles the kernels.
        solution, first = wall_seconds(backend.open(market_split()).solve, LIMIT)
        result, second = wall_seconds(
            solve,
            shapeless_rows(MOST_ROWS.get(backend.family, ROWS)),
            "milp",
            solver=name,
            solver_options=options,
            time_limit=LIMIT,
            random_state=0,
        )
        print(
            f"| {name} {backend.version} | {first:.2f} s | {solution.status} "
            f"| {second:.2f} s | {result.stop_reason} | {result.gap:.1%} |"
        )
        if max(first, second) > LIMIT + ALLOWED_DELAY:
            late.append(name)
    if late:
        raise SystemExit(f"More than {ALLOWED_DELAY:g} s late: {', '.join(late)}")


if __name__ == "__main__":
    main()

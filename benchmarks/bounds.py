"""Is every bound true? python -m benchmarks.bounds [--seeds FIRST END] [--solver NAME]

Seeded tiny problems go through every route to a bound, from poor starts, and each bound is held
against enumeration's optimum. A seed always gives the same problem, so a run can be split by
seeds, back ends and routes, and the counts added up. The exit code is 1 if any bound is false.
"""

import argparse
import itertools
import warnings
from collections import Counter, defaultdict

import numpy as np
from threadpoolctl import threadpool_limits

from linkmeans import InfeasibleConstraintsError, Problem
from linkmeans.algorithms.exact.proof import prove
from linkmeans.algorithms.exact.solver_proofs import (
    bound_by_triangles,
    solve_integer_program,
    solve_milp,
)
from linkmeans.algorithms.methods import METHODS
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.tuy.cutting_loop import tuy
from linkmeans.data.arrays import in_order_of_appearance
from linkmeans.models.solver import INSTALL, Backend
from linkmeans.validation import enumerate_optimum

ROUTES = ("milp", "triangle", "tuy-proof", "tuy", "model-1", "semidefinite")
ROUNDING = 1e-9  # relative; a bound that is further above the optimum is false
TIME_LIMIT = 3.0  # seconds for one route on one problem
# These routes are slow, and take one seed in so many. Neither is a multiple of the three starts.
SAMPLED = {"model-1": 10, "tuy": 4}


def draw_decades(rng):
    """The logarithm of a ratio: mostly up to 12, and one time in eight up to 100."""
    return rng.uniform(0, 100 if rng.random() < 1 / 8 else 12)


def draw_factors(rng, size):
    """Factors of 1 or more: of two magnitudes, or spread evenly over the decades between."""
    powers = rng.integers(2, size=size) if rng.random() < 0.6 else rng.random(size)
    return 10 ** (draw_decades(rng) * powers) * rng.choice([1.0, 1.0, 2.0, 3.7], size)


def draw_arguments(seed):
    """Keyword arguments of a tiny `Problem`, with weights, distances and prices of any range."""
    rng = np.random.default_rng(seed)
    soft = rng.random() < 0.45
    k = int(rng.integers(2, 4))
    d = int(rng.integers(1, 4))
    # Tuy's proof mode, which takes no soft links, needs many cuts for each further row.
    n = int(rng.integers(5, 8) if soft else rng.integers(4, 9 - k))
    X = rng.normal(size=(n, d)) if rng.random() < 0.7 else rng.integers(-4, 5, (n, d)) * 1.0
    if rng.random() < 0.3:  # far clusters
        X += rng.normal(size=(k, d))[rng.integers(k, size=n)] * 10 ** draw_decades(rng)
    if rng.random() < 0.15:  # columns in different units
        X *= draw_factors(rng, d)
    if rng.random() < 0.4:
        X *= 10 ** rng.uniform(-100, 100) / np.abs(X).max()

    weights = draw_factors(rng, n) if rng.random() < 0.75 else np.ones(n)
    if rng.random() < 0.15:
        weights[rng.integers(n)] = 0
    if rng.random() < 0.3:
        weights *= 10 ** rng.uniform(-100, 100) / weights.max()

    pairs = rng.permutation(list(itertools.combinations(range(n), 2))).tolist()

    def links(most):
        return [pairs.pop() for _ in range(rng.integers(most + 1))]

    def priced(some):
        signs = rng.choice([-1, 0, 0, 1], len(some))
        prices = rng.exponential(size=len(some)) * draw_factors(rng, len(some)) ** signs
        return [(*pair, price) for pair, price in zip(some, prices, strict=True)]

    arguments = {"X": X, "n_clusters": k, "sample_weight": weights}
    arguments |= {"must_link": links(1), "cannot_link": links(3)}
    if soft:
        arguments["soft_must_link"] = priced([pairs.pop(), *links(2)])
        arguments["soft_cannot_link"] = priced(links(2))
    if rng.random() < 0.35:
        factors = rng.normal(size=(k if rng.random() < 0.6 else 1, d, d))
        if rng.random() < 0.5:  # of very different sizes, by cluster and by direction
            factors *= np.sqrt(draw_factors(rng, (len(factors), 1, d)))
        arguments["metric"] = factors @ factors.transpose(0, 2, 1)
    return arguments


def poor_start(problem, seed):
    """The worst, a random or the second-best valid clustering, by turns."""
    links = problem.constraints
    valid = []  # (objective, labels)
    for choice in itertools.product(range(problem.n_clusters), repeat=links.n_closures):
        labels = np.array(choice)[links.closure_of]
        if problem.shared_metric and (labels != in_order_of_appearance(labels)).any():
            continue
        if not any(constraint.hard for constraint in problem.broken(labels)):
            valid.append((problem.sse(labels) + problem.penalty(labels), labels))
    valid.sort(key=lambda entry: entry[0])
    optimum, best = valid[0]
    worse = [labels for objective, labels in valid if objective > optimum * (1 + ROUNDING)]
    worse = worse or [best]
    worst, random, second_best = -1, np.random.default_rng(seed).integers(len(worse)), 0
    place = (worst, random, second_best)[seed % 3]
    return Monitor().result("start", problem, worse[place], "converged")


def applies(route, solver, problem, seed):
    if seed % SAMPLED.get(route, 1):
        return False
    if route == "model-1":
        return solver == "scip"
    method = "tuy" if route == "tuy-proof" else route
    return METHODS[method].honours(problem)


def take_route(route, solver, problem, start, time_limit=None):
    monitor = Monitor(time_limit)
    rng = np.random.default_rng(0)
    if route == "semidefinite":
        return prove(problem, monitor, rng, start)
    backend = Backend(solver)
    if route.startswith("tuy"):
        rule = {"max_cuts": None, "max_stalled_cuts": None} if route == "tuy-proof" else {}
        return tuy(problem, monitor, rng, init=start.labels, backend=backend, **rule)
    provers = {"milp": solve_milp, "triangle": bound_by_triangles, "model-1": solve_integer_program}
    return provers[route](problem, monitor, start, backend=backend)


def survey(seeds, solvers, routes=ROUTES, time_limit=None):
    """Counts of the problems, counts by route and back end, and a line for each false bound."""
    problems = Counter()
    counts = defaultdict(Counter)
    false = []
    runs = [
        (route, solver)
        for route in routes
        for solver in (["none"] if route == "semidefinite" else solvers)
    ]
    for seed in seeds:
        try:
            problem = Problem(**draw_arguments(seed))
            optimum = enumerate_optimum(problem).objective
        except InfeasibleConstraintsError:
            problems["impossible links"] += 1
            continue
        except ValueError:
            problems["refused by Problem"] += 1
            continue
        problems["solved"] += 1
        start = poor_start(problem, seed)
        for route, solver in runs:
            if not applies(route, solver, problem, seed):
                continue
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # that there is no bound
                result = take_route(route, solver, problem, start, time_limit)
            bound = result.lower_bound or 0.0
            is_false = bound > optimum * (1 + ROUNDING)
            counts[route, solver].update(
                runs=1, bounds=int(bound > 0), optimal=int(result.status == "optimal")
            )
            counts[route, solver]["false"] += int(is_false)
            if is_false:
                false.append(f"Seed {seed}, {route} on {solver}: {bound!r} > {optimum!r}")
    return problems, counts, false


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 1100), metavar=("FIRST", "END"))
    parser.add_argument("--solver", action="append", choices=list(INSTALL))
    parser.add_argument("--route", action="append", choices=ROUTES)
    options = parser.parse_args()
    solvers = options.solver or list(INSTALL)
    routes = options.route or ROUTES
    with threadpool_limits(1):
        problems, counts, false = survey(range(*options.seeds), solvers, routes, TIME_LIMIT)
    print("Problems:", ", ".join(f"{count} {kind}" for kind, count in problems.items()))
    print("| Route | Back end | Runs | With a bound | Optimal | False bounds |")
    for (route, solver), count in sorted(counts.items()):
        cells = [count[name] for name in ("runs", "bounds", "optimal", "false")]
        print("|", " | ".join(map(str, [route, solver, *cells])), "|")
    if false:
        raise SystemExit("\n".join(false))


if __name__ == "__main__":
    main()

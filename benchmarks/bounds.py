"""Is every bound true? python -m benchmarks.bounds [--seeds FIRST END] [--solver NAME]

Seeded tiny problems go through every route to a bound, from poor starts, and each bound is held
against enumeration's optimum. A seed always gives the same problem, so a run can be split by
seeds, back ends and routes, and the counts added up. The exit code is 1 if any bound is false.

`--limits plain` takes the tests' problems with size limits and side constraints, and their brute
force. `--limits harsh` adds limits of any range, which clusterings keep or miss by a hair.
"""

import argparse
import itertools
import warnings
from collections import Counter, defaultdict

import numpy as np
from threadpoolctl import threadpool_limits

from linkmeans import InfeasibleConstraintsError, Problem, solve
from linkmeans.algorithms.exact.limited import prove_with_limits
from linkmeans.algorithms.exact.proof import prove
from linkmeans.algorithms.exact.solver_proofs import (
    bound_by_triangles,
    solve_integer_program,
    solve_milp,
)
from linkmeans.algorithms.feasibility import any_valid_labels
from linkmeans.algorithms.methods import METHODS
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.tuy.cutting_loop import tuy
from linkmeans.models.solver import INSTALL, Backend
from linkmeans.validation import enumerate_optimum
from tests.limited import limited_arguments, optimum_by_brute_force

ROUTES = ("milp", "triangle", "tuy-proof", "tuy", "model-1", "semidefinite")
# "exact" starts from a poor clustering as the others do, and "search-exact" is the whole method.
LIMITS_ROUTES = ("packing", "exact", "search-exact", "milp", "tuy-proof", "tuy", "model-1")
ROUNDING = 1e-9  # relative; a bound that is further above the optimum is false
BELOW_OPTIMUM, ZERO = 1e-6, 1e-20  # relative and absolute; a lower objective breaks a constraint
TIME_LIMIT = 3.0  # seconds for one route on one problem
# These routes are slow, and take one seed in so many. Neither is a multiple of the three starts.
SAMPLED = {"model-1": 10, "tuy": 4}
METHOD_OF = {
    "tuy-proof": "tuy",
    "packing": "search",
    "exact": "semidefinite",
    "search-exact": "exact",
    "model-1": "integer_program",
}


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


def draw_harsh_limits(seed):
    """The same, with limits that lie at or very near the sums of a random clustering."""
    arguments = draw_arguments(seed)
    rng = np.random.default_rng([seed, 1])
    n, k = len(arguments["X"]), arguments["n_clusters"]
    planted = rng.integers(k, size=n)
    if seed % 2:  # Then weights are no excuse for claiming nothing.
        arguments["sample_weight"] = None

    def numbers(shape):
        values = draw_factors(rng, shape) if rng.random() < 0.6 else np.ones(shape)
        hairs = 1 + rng.choice([0, 0, 1e-9, 1e-7, 1e-5]) * rng.random(shape)
        return values * hairs * 10.0 ** rng.choice([-9, 0, 0, 9]) / values.min()

    def near(values):
        return values * (1 + rng.choice([0, 0, -1e-10, 1e-8, -1e-6, 0.2], np.shape(values)))

    if rng.random() < 0.6:
        loads = numbers(n)
        upper = near(np.bincount(planted, loads, k))
        upper = upper.max() if rng.random() < 0.5 else upper
        lower = upper * rng.choice([0, 0, 0.5, 1 - 1e-8])
        arguments |= {"sample_load": loads, "size_min": lower, "size_max": upper}
    if "size_max" not in arguments or rng.random() < 0.3:
        tables = [numbers((n, k)) * rng.choice([-1, 0, 0, 1], (n, k)) for _ in range(2)]
        bounds = [near(table[range(n), planted].sum()) for table in tables]
        equal = rng.random() < 0.2

        def side(x):
            left = [sum(table[cell] * x[cell] for cell in x) for table in tables]
            yield left[0] == bounds[0] if equal else left[0] >= bounds[0]
            yield left[1] <= bounds[1]

        arguments["side_constraints"] = side
    return arguments


def problem_and_optimum(seed, limits):
    """The optimum is None if the constraints are impossible."""
    draw = {None: draw_arguments, "plain": limited_arguments, "harsh": draw_harsh_limits}[limits]
    arguments = draw(seed)
    if limits == "plain":
        optimum = optimum_by_brute_force(arguments)
        try:
            return Problem(**arguments), optimum
        except InfeasibleConstraintsError:
            assert optimum is None, f"Seed {seed} is refused, but has a clustering."
            raise
    problem = Problem(**arguments)
    try:
        return problem, enumerate_optimum(problem).objective
    except InfeasibleConstraintsError:
        return problem, None


def poor_start(problem, seed):
    """The worst, a random or the second-best valid clustering, by turns."""
    links = problem.constraints
    valid = []  # (objective, labels)
    for choice in itertools.product(range(problem.n_clusters), repeat=links.n_closures):
        labels = np.array(choice)[links.closure_of]
        if (labels != problem.closures.renumbered(labels)).any():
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
    return METHODS[METHOD_OF.get(route, route)].honours(problem)


def take_route(route, solver, problem, start, time_limit=None):
    monitor = Monitor(time_limit)
    rng = np.random.default_rng(0)
    if route == "semidefinite":
        return prove(problem, monitor, rng, start)
    backend = Backend(solver)
    if route == "packing":
        labels = any_valid_labels(problem, monitor, backend)
        return monitor.result(route, problem, problem.closures.expand(labels), "converged")
    if route == "search-exact" or start is None:  # An impossible problem has no start.
        return solve(problem, METHOD_OF.get(route, route), solver=solver, random_state=0)
    if route == "exact":
        return prove_with_limits(problem, monitor, rng, start, backend=backend)
    if route.startswith("tuy"):
        rule = {"max_cuts": None, "max_stalled_cuts": None} if route == "tuy-proof" else {}
        return tuy(problem, monitor, rng, init=start.labels, backend=backend, **rule)
    provers = {"milp": solve_milp, "triangle": bound_by_triangles, "model-1": solve_integer_program}
    return provers[route](problem, monitor, start, backend=backend)


def survey(seeds, solvers, routes=ROUTES, time_limit=None, limits=None):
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
            problem, optimum = problem_and_optimum(seed, limits)
        except ValueError:
            problems["refused by Problem"] += 1
            continue
        problems["impossible" if optimum is None else "solved"] += 1
        if optimum is None and limits is None:
            continue
        start = None if optimum is None else poor_start(problem, seed)
        for route, solver in runs:
            if not applies(route, solver, problem, seed):
                continue
            count = counts[route, solver]
            count["runs"] += 1
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", UserWarning)  # that there is no bound
                    result = take_route(route, solver, problem, start, time_limit)
            except InfeasibleConstraintsError:
                count["impossible"] += 1
                claim = None if optimum is None else "impossible"
            else:
                count.update(bounds=int(bool(result.lower_bound)))
                count.update(optimal=int(result.status == "optimal"))
                claim = false_claim(result, optimum)
            if claim is not None:
                count["false"] += 1
                false.append(f"Seed {seed}, {route} on {solver}: {claim}, against {optimum!r}")
    return problems, counts, false


def false_claim(result, optimum):
    """What the result says that the ``optimum`` refutes, if anything."""
    if optimum is None or result.objective < optimum * (1 - BELOW_OPTIMUM) - ZERO:
        return f"a clustering at {result.objective!r}"
    if (result.lower_bound or 0.0) > optimum * (1 + ROUNDING):
        return f"the bound {result.lower_bound!r}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 1100), metavar=("FIRST", "END"))
    parser.add_argument("--solver", action="append", choices=list(INSTALL))
    parser.add_argument("--route", action="append", choices=sorted({*ROUTES, *LIMITS_ROUTES}))
    parser.add_argument("--limits", choices=["plain", "harsh"])
    options = parser.parse_args()
    solvers = options.solver or list(INSTALL)
    routes = options.route or (LIMITS_ROUTES if options.limits else ROUTES)
    time_limit = None if options.limits == "plain" else TIME_LIMIT
    with threadpool_limits(1):
        problems, counts, false = survey(
            range(*options.seeds), solvers, routes, time_limit, options.limits
        )
    print("Problems:", ", ".join(f"{count} {kind}" for kind, count in problems.items()))
    print("| Route | Back end | Runs | With a bound | Optimal | Impossible | False claims |")
    for (route, solver), count in sorted(counts.items()):
        cells = [count[name] for name in ("runs", "bounds", "optimal", "impossible", "false")]
        print("|", " | ".join(map(str, [route, solver, *cells])), "|")
    if false:
        raise SystemExit("\n".join(false))


if __name__ == "__main__":
    main()

"""The exact method with one bound and one kind of branch forced, from the worst valid start."""

from contextlib import ExitStack, contextmanager
from fractions import Fraction
from unittest import mock

import numpy as np

from linkmeans import InfeasibleConstraintsError, Problem
from linkmeans.algorithms.exact import proof, relaxation, semidefinite
from linkmeans.algorithms.exact.partition import master, solver
from linkmeans.algorithms.exact.partition.regions import Region
from linkmeans.algorithms.exact.partition.triples import Triples
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.validation import verify_certificate
from tests.limited import limited_arguments, valid_within_limits
from tests.oracles import sse_by_definition


def any_region(node, or_pair, deadline):
    """Two levels of random boxes and counts, which need make no sense. Then pairs take over."""
    if len(node.master.counts) >= 2:
        return None
    rng, frame = node.rng, node.frame
    box = np.sort(rng.uniform(*frame.box, frame.box.shape), axis=0)
    box = np.where(rng.random(box.shape) < 0.5, [[-np.inf], [np.inf]], box)
    kind = int(rng.integers(-1, len(frame.counts)))
    return Region(box, kind, int(rng.integers(len(frame.kinds))))


def with_any_triples(node, final, deadline, searches=solver.PartitionSolver._searches):
    """Random ones at random prices, as tiny problems seldom violate a cut."""
    if node.closures.sizes is None:
        free = node.rng.permutation(np.setdiff1d(np.arange(node.master.m), node.master.items.links))
        members = free[: len(free) // 3 * 3].reshape(-1, 3)
        node.master.set_triples(Triples(members, 10 ** node.rng.uniform(-3, 0, len(members))))
    return searches(node, final, deadline)


SEMIDEFINITE = [(proof, "_MOST_DIRECTIONS", 0)]
PARTITION = [
    (proof, "MAX_PART_SIZE", 0),
    (proof, "_MOST_DIRECTIONS", np.inf),
    (proof, "_HANDFUL", 0),
]
# The bounds stop so early that most problems need branching.
WEAK_ADMM = [(relaxation, "_STEPS", 2), (semidefinite, "_STALL", relaxation.StallRule(1, 1e9))]
WEAK_MASTER = [(solver, "_FINEST_LEVEL", 1e9), (master, "_ROUNDS_PER_LEVEL", 1)]
ONLY_PAIRS = [*PARTITION, *WEAK_MASTER, (solver, "_PAIR_GAIN", np.inf)]
WAYS = {
    "unforced": [],
    "semidefinite": SEMIDEFINITE,
    "semidefinite, pairs": SEMIDEFINITE + WEAK_ADMM,
    "partition": PARTITION,
    "partition, pairs": ONLY_PAIRS,
    "partition, triples": [*ONLY_PAIRS, (solver.PartitionSolver, "_searches", with_any_triples)],
    "partition, regions": [
        *PARTITION,
        *WEAK_MASTER,
        (solver.PartitionSolver, "region", any_region),
    ],
}


@contextmanager
def forced(way):
    with ExitStack() as stack:
        for change in WAYS[way]:
            stack.enter_context(mock.patch.object(*change))
        yield


def prove_from(problem, labels, way, time_limit=60, **options):
    monitor = Monitor(time_limit)
    start = monitor.result("search", problem, np.array(labels), "converged")
    with forced(way):
        return proof.prove(problem, monitor, np.random.default_rng(0), start, **options)


def tiny_cases(seeds):
    """(seed, problem, each valid labelling's SSE). Two in three have size limits."""
    for seed in seeds:
        arguments = limited_arguments(seed, sizes=seed % 3 > 0, side=False)
        rng, n = np.random.default_rng([seed, 2]), len(arguments["X"])
        if np.ndim(arguments.get("metric")) == 3:
            arguments["metric"] = arguments["metric"][0]
        if seed % 4 == 0:
            arguments["cannot_link"] = [rng.choice(n, 2, replace=False) for _ in range(n)]
        if seed % 5 == 0:
            arguments["sample_weight"] = np.append(1, rng.integers(0, 3, n - 1))
        try:
            problem = Problem(**arguments)
        except InfeasibleConstraintsError:
            continue
        if valid := valid_within_limits(arguments):
            yield seed, problem, {tuple(y): sse_by_definition(y, **arguments) for y in valid}


def against_enumeration(problem, costs, way):
    """The result, and what is wrong with it or with the checker's verdict."""
    optimum = min(costs.values())
    result = prove_from(problem, max(costs, key=costs.get), way)
    checked = verify_certificate(problem, result.certificate)
    bounds = [checked.lower_bound, *(step.lower_bound for step in result.history)]
    faults = {
        "false bound": Fraction(max(result.lower_bound, *bounds)) > optimum * (1 + 1e-12) + 1e-20,
        "unconfirmed": checked.lower_bound < result.lower_bound * (1 - 1e-9),
        "unproved": result.status != "optimal",
        "not the optimum": costs[tuple(result.labels)] > optimum * (1 + 1e-4) + 1e-20,
    }
    return result, [fault for fault, found in faults.items() if found]


def decisions(certificate):
    """All of them, in its leaves."""
    leaves = [leaf for part in certificate.parts for leaf in part.leaves]
    return np.vstack([np.empty((0, 3)), *(leaf.decisions for leaf in leaves)])

"""The number of clusters, where the user leaves it open."""

import math

import numpy as np

from linkmeans.algorithms.diagnostics.choosing_k import choose_k
from linkmeans.algorithms.guided.knowledge import Knowledge
from linkmeans.algorithms.local.starts import first_clustering, plainly_possible
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.problem import Problem

_CANDIDATES = 11  # numbers that are compared: from 2 to 12, as by `choose_k`, or from the least
_KNOWN_PER_CLASS = 2  # rows; with fewer, more classes are likely to be unseen
_SEARCH_EFFORT = 0.1  # enough to compare them


def least_count(links: Constraints) -> int:
    """The fewest clusters with which a ``Problem`` takes these links."""
    return max((group.shape[1] for group in links.cannot_groups), default=1)


def feasible_count(
    problem: Problem, may_grow: bool, rng: np.random.Generator, deadline: Deadline
) -> int:
    """The problem's number of clusters or, if it ``may_grow``, the first that keeps the links."""
    while not plainly_possible(problem.constraints, problem.n_clusters):
        try:
            first_clustering(problem, "k-means++", rng, deadline)
            break
        except InfeasibleConstraintsError:
            if not may_grow:
                raise
            problem = problem.replace(n_clusters=problem.n_clusters + 1)
    return problem.n_clusters


def found_count(
    knowledge: Knowledge, least: int, deadline: Deadline, rng: np.random.Generator
) -> int:
    """Answers and labels show the classes, ``least`` in number. Without those, `choose_k` tells."""
    groups = knowledge.groups
    n_known = np.count_nonzero(groups.class_of_row >= 0)
    if n_known > _KNOWN_PER_CLASS * len(groups.classes) and not knowledge.is_scattered:
        return least
    first = max(least, 2)
    candidates = range(first, min(first + _CANDIDATES, knowledge.links.n_closures))
    if len(candidates) == 0 or deadline.expired:
        return least
    problem = knowledge.sample.problem.replace(n_clusters=first, constraints=knowledge.links)
    time_limit = None if math.isinf(deadline.remaining) else deadline.remaining / 2
    return choose_k(
        problem, candidates, time_limit=time_limit, random_state=rng, effort=_SEARCH_EFFORT
    ).k

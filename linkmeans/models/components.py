"""The variables and constraints that all assignment models share. Indices count from 0."""

import logging
import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.models.contests import shared_candidates
from linkmeans.models.refusals import check_model_size

_ORDERED_MEMBERS = 100  # Symmetry constraints grow with its square, and later ones add little.

# Pyomo logs whatever stops a component from being built as an error, even Ctrl-C.
logging.getLogger("pyomo.core").addFilter(lambda _: sys.exc_info()[0] is not KeyboardInterrupt)


def assignment_size(n_items: int, n_links: int, n_clusters: int) -> int:
    """The number of variables and constraints that ``assignment_model`` makes."""
    return n_items + (n_items + n_links) * n_clusters


def candidates_size(candidates: Bools, cannot_link: Ints) -> int:
    """The same for a model that has only the variables ``candidates``."""
    n_clashes = shared_candidates(candidates, cannot_link).sum()
    return int(len(candidates) + candidates.sum() + n_clashes)


def assignment_model(
    name: str,
    letter: str,
    n_items: int,
    n_clusters: int,
    cannot_link: Ints,
    *,
    binary: bool,
    counts: Ints | None = None,
    candidates: Bools | None = None,
) -> tuple[pyo.ConcreteModel, Any]:
    """Put items into clusters by (1b) and (1d). Returns the model and its variable ``letter``.

    With ``counts``, an item stands for so many like ones, and its variables count them. With the
    (items, clusters) mask ``candidates``, only those variables exist.
    """
    model = pyo.ConcreteModel(name)
    model.members = pyo.RangeSet(0, n_items - 1, doc="rows for x, must-link closures for y")
    model.clusters = pyo.RangeSet(0, n_clusters - 1)
    if candidates is None:
        check_model_size(name, assignment_size(n_items, len(cannot_link), n_clusters))
        model.cannot_linked = pair_set(cannot_link)
        places = [model.members, model.clusters]
        clashes = [model.cannot_linked, model.clusters]
    else:
        check_model_size(name, candidates_size(candidates, cannot_link))
        link, cluster = shared_candidates(candidates, cannot_link).nonzero()
        places = [np.argwhere(candidates).tolist()]
        clashes = [np.column_stack([cannot_link[link], cluster]).tolist()]
    x = pyo.Var(
        *places,
        domain=pyo.Binary if binary else pyo.NonNegativeReals,
        doc="(1e) 1 if in the cluster, else 0" if binary else "(3) the share in the cluster",
    )
    model.add_component(letter, x)
    table: list[dict[int, Any]] = [{} for _ in range(n_items)]  # quicker than indexing ``x``
    for (item, j), variable in x.items():
        table[item][j] = variable
    copies = [1] * n_items if counts is None else counts.tolist()
    for variables, count in zip(table, copies, strict=True):
        if count > 1:
            for variable in variables.values():
                variable.domain = pyo.NonNegativeIntegers
                variable.setub(count)
    model.assignment = pyo.Constraint(
        model.members,
        rule=lambda _, i: LinearExpression(list(table[i].values())) == copies[i],
        doc="(1b) each is in one cluster",
    )
    model.cannot_link = pyo.Constraint(
        *clashes,
        rule=lambda _, p, q, j: LinearExpression([table[p][j], table[q][j]]) <= 1,
        doc="(1d) a cannot-linked pair shares no cluster",
    )
    return model, x


def add_symmetry_constraints(model: pyo.ConcreteModel, x: Any) -> None:
    """Keep one numbering of the clusters that are alike: that of ``Closures.renumbered``."""
    previous: dict[int, int] = {}  # of each cluster, the one before it that is alike
    latest: dict[int, int] = {}
    for cluster, first in enumerate(model.data.first_alike.tolist()):
        if first in latest:
            previous[cluster] = latest[first]
        latest[first] = cluster
    if not previous:
        return
    model.symmetry = pyo.Constraint(
        range(min(len(model.members), _ORDERED_MEMBERS)),
        list(previous),
        rule=lambda _, i, j: x[i, j] <= pyo.quicksum(x[q, previous[j]] for q in range(i)),
        doc="alike clusters are numbered in the order of their first members",
    )


def add_soft_links(model: pyo.ConcreteModel, x: Any, ceiling: float = math.inf) -> Any:
    """The penalty of the soft links, none of which is charged more than ``ceiling``."""
    pairs = model.data.soft_pairs
    costs = model.data.soft_costs  # negative for a must-link
    if not len(pairs):
        return model.least_penalty
    model.soft_links = pyo.Set(
        dimen=3, initialize=[(s, p, q) for s, (p, q) in enumerate(pairs.tolist())]
    )
    model.broken = pyo.Var(model.soft_links, bounds=(0, 1), doc="1 if the soft link is broken")

    def kept_unless_broken(_: Any, s: int, p: int, q: int, j: int) -> Any:
        if costs[s] < 0:
            return x[p, j] - x[q, j] <= model.broken[s, p, q]
        return x[p, j] + x[q, j] - 1 <= model.broken[s, p, q]

    model.soft_link = pyo.Constraint(
        model.soft_links,
        model.clusters,
        rule=kept_unless_broken,
        doc="(1c) or (1d), unless the link is broken",
    )
    prices = np.abs(costs).clip(max=ceiling)
    return model.least_penalty + weighted_sum(prices, model.broken.values())


def add_centres(model: pyo.ConcreteModel, c: Any, stretch: float = 1.0) -> None:
    """Name ``centre[j, t]`` the centres ``c`` in the data's coordinates.

    In a direction that a singular metric ignores, they stay at the origin.
    """
    problem = model.problem
    origin = problem.origin.tolist()
    inverses = None if problem.factors is None else np.linalg.pinv(problem.factors) / stretch

    def centre(_: Any, j: int, t: int) -> Any:
        if inverses is None:
            return origin[t] + c[j, t] / stretch
        column = inverses[0 if problem.shared_metric else j, :, t].tolist()
        return origin[t] + sum(entry * c[j, s] for s, entry in enumerate(column) if entry)

    model.centre = pyo.Expression(
        model.clusters, model.features, rule=centre, doc="c_j in the data's own coordinates"
    )


def pair_set(pairs: Ints) -> pyo.Set:
    """The distinct ``pairs`` in their order, to index constraints or variables."""
    return pyo.Set(dimen=2, initialize=list(dict.fromkeys(map(tuple, pairs.tolist()))))


def weighted_sum(coefficients: Floats, variables: Iterable[Any]) -> LinearExpression:
    """Σ coefficient · variable, without the zero terms."""
    terms = zip(coefficients.ravel().tolist(), variables, strict=True)
    return LinearExpression([MonomialTermExpression(term) for term in terms if term[0]])


def memberships(model: pyo.ConcreteModel) -> Any:
    """The assignment variables: ``x`` of rows, ``y`` of closures, or None if it has neither."""
    return model.x if hasattr(model, "x") else model.component("y")


def read_values(x: Any) -> Floats:
    """(members, clusters): the values of the assignment variables, and 0 where there is none."""
    model = x.model()
    values = np.zeros((len(model.members), len(model.clusters)))
    for place, variable in x.items():
        values[place] = variable.value or 0.0
    return values

"""The numbers that a model is built from. Each model keeps them as ``model.data``."""

import math
from dataclasses import replace

import numpy as np

from linkmeans.data.arrays import Floats, distinct_pairs
from linkmeans.data.closures import Closures
from linkmeans.data.means import DenseMeans
from linkmeans.data.problem import Problem

# Two closures in one cluster cost at least half of their coefficient, which calls for a factor of
# 2. The rest keeps rounding errors from ruling out a clustering that is as good as the known one.
_CEILING_OVER_CUTOFF = 2.5


def single_rows(problem: Problem) -> Closures:
    """The problem with each row as its own closure, for the models that state (1c) themselves."""
    links = problem.constraints
    unlinked = problem.replace(constraints=None)
    return replace(
        unlinked.closures,
        cannot_link=links.cannot_link,
        soft_pairs=links.soft_pairs,
        soft_costs=np.where(links.soft_together, -problem.soft_costs, problem.soft_costs),
        soft_base=float(problem.soft_costs[links.soft_together].sum()),
    )


def in_units(closures: Closures, unit: float | None) -> Closures:
    """The same problem with a mean weight of 1, and objectives counted in multiples of ``unit``.

    Solvers have absolute tolerances, so they must not see the user's own scale.
    """
    if unit is None:
        return closures
    weight = closures.weights.mean()
    with np.errstate(over="ignore"):  # A cost that far above the unit is capped by the cutoff.
        return replace(
            closures,
            weights=closures.weights / weight,
            stored_means=DenseMeans(closures.means * stretch(closures.weights, unit)),
            scatter=closures.scatter / unit,
            soft_costs=closures.soft_costs / unit,
            soft_base=closures.soft_base / unit,
        )


def stretch(weights: Floats, unit: float | None) -> float:
    """The factor by which ``in_units`` multiplies lengths."""
    return 1.0 if unit is None else math.sqrt(weights.mean()) / math.sqrt(unit)


def cost_ceiling(cutoff: float, unit: float | None) -> float:
    """The largest coefficient that an objective needs, given a clustering that costs ``cutoff``."""
    return _CEILING_OVER_CUTOFF * (cutoff / (unit or 1.0))


def least_penalty(problem: Problem) -> float:
    """What the soft links cost however the closures are placed.

    That is each cannot-link inside a closure, and the cheaper kind where two closures have both.
    Taking the must-links off ``soft_base`` would give the same, but lose it beside a high price.
    """
    links = problem.constraints
    costs = problem.soft_costs
    pairs, places = distinct_pairs(links.closure_of[links.soft_pairs], links.n_closures)
    if_apart = np.bincount(places, np.where(links.soft_together, costs, 0.0), len(pairs))
    if_together = np.bincount(places, np.where(links.soft_together, 0.0, costs), len(pairs))
    inside = pairs[:, 0] == pairs[:, 1]
    return float(np.where(inside, if_together, np.minimum(if_apart, if_together)).sum())

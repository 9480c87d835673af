"""The numbers that a model is built from. Each model keeps them as ``model.data``."""

import math
from dataclasses import replace

import numpy as np

from linkmeans.data.closures import Closures
from linkmeans.data.problem import Problem


def single_rows(problem: Problem) -> Closures:
    """The problem with each row as its own closure, for the models that state (1c) as rows."""
    links = problem.constraints
    unlinked = Problem(
        problem.X, problem.n_clusters, sample_weight=problem.sample_weight, metric=problem.metric
    )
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
    return replace(
        closures,
        weights=closures.weights / weight,
        means=closures.means * (math.sqrt(weight) / math.sqrt(unit)),
        scatter=closures.scatter / unit,
        soft_costs=closures.soft_costs / unit,
        soft_base=closures.soft_base / unit,
    )


def refuse_soft_links(problem: Problem, user: str) -> None:
    if problem.has_soft_links:
        raise ValueError(
            f"{user} cannot take soft links. Make them hard, or use method 'search' or 'exact'."
        )

"""A weighted sample of a large problem, whose centres serve for all its rows."""

from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.local.seeding import spread_seeds
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.matrices import dense_rows
from linkmeans.data.prediction import Centres
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

_LEAST_SIZE = 5_000  # A smaller sample is hardly quicker to search.
_ROWS_PER_CLUSTER = 200  # A mean of so many rows costs half a per cent of the SSE.
_LEAST_SAVING = 3  # The problem must have this many times the sample's rows.


@dataclass(frozen=True)
class Coreset:
    """Rows drawn by their sensitivity (Feldman and Langberg 2011), and every row that has a link.

    The rows of a small cluster are likelier to be drawn, and weigh less for it. The search's own
    samples look only at the distance from the mean, and could miss one that lies among the others.
    """

    rows: Ints
    weights: Floats

    @classmethod
    def draw(cls, problem: Problem, most_clusters: int, seed: int) -> "Coreset | None":
        """None if the problem is too small to gain from one, is sparse, or has size limits."""
        size = max(_LEAST_SIZE, _ROWS_PER_CLUSTER * most_clusters)
        if problem.has_limits or problem.n_rows < _LEAST_SAVING * size:
            return None
        if not isinstance(problem.points.X, np.ndarray):  # Many words would not occur in a sample.
            return None
        rng = np.random.default_rng(seed)
        chances = np.minimum(size * _sensitivities(problem, most_clusters, rng), 1)
        links = problem.constraints
        chances[np.concatenate([links.must_link, links.cannot_link, links.soft_pairs])] = 1
        rows = np.flatnonzero(rng.random(problem.n_rows) < chances)
        if not most_clusters < len(rows) <= problem.n_rows / _LEAST_SAVING:
            return None
        return cls(rows, problem.sample_weight[rows] / chances[rows])

    def part_of(self, problem: Problem) -> Problem:
        """The ``problem`` on these rows. Its objective estimates that of the whole."""
        links = problem.constraints[self.rows]
        # A soft link's price is the scatter per row, and here fewer rows hold the same scatter.
        share = np.count_nonzero(self.weights) / np.count_nonzero(problem.sample_weight)
        soft = np.column_stack([links.soft_pairs, share * links.soft_weights])
        constraints = Constraints(
            len(self.rows),
            must_link=links.must_link,
            cannot_link=links.cannot_link,
            soft_must_link=soft[links.soft_together],
            soft_cannot_link=soft[~links.soft_together],
        )
        return problem.replace(
            X=problem.given_X[self.rows],
            constraints=constraints,
            sample_weight=self.weights,
            sample_load=None,
        )

    def extended(self, result: Result, problem: Problem) -> Result:
        """The part's ``result`` for the whole ``problem``: other rows join the nearest centre."""
        labels = Centres.of(result).labels(problem.given_X)
        labels[self.rows] = result.labels
        return Result.of(
            problem,
            labels,
            method=result.method,
            stop_reason=result.stop_reason,
            history=[],
            seconds=result.seconds,
        )


def _sensitivities(problem: Problem, n_seeds: int, rng: np.random.Generator) -> Floats:
    """(n,) half by the cost at the nearest k-means++ seed, and half evenly by that seed's rows."""
    X, weights, factors = problem.points

    def centres_at(rows: Ints) -> Centres:
        return Centres(dense_rows(X, rows), np.zeros(len(rows), bool), factors=factors)

    seeds = centres_at(
        spread_seeds(lambda _, rows: centres_at(rows).costs(X).T, weights, n_seeds, rng)
    )
    nearest = seeds.labels(X)
    costs = weights * seeds.least_costs(X)
    totals = np.bincount(nearest, weights)[nearest]
    shares = np.divide(weights, totals, out=np.zeros_like(totals), where=totals > 0)
    shares /= shares.sum()
    return (shares + costs / costs.sum()) / 2 if costs.any() else shares

"""Each of the user's columns by cluster, and what sets a cluster apart.

Means and shares use the sample weights, and leave out gaps. A cluster is compared with the rows
outside tiny clusters, since one far outlier would make all other differences look small.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from linkmeans.algorithms.diagnostics.cluster_sizes import tiny_clusters
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.scaling import standard_deviations
from linkmeans.reporting import formatting
from linkmeans.reporting.formatting import LONGEST_NAME, percent, shorten
from linkmeans.reporting.user_table import Grouping, Quantity, UserTable

MOST_QUANTITIES = 30  # in a table or a plot

_NOTABLE = 0.5  # standard deviations: a medium effect, by Cohen's rule of thumb
_TRAITS_SHOWN = 3
_CATEGORIES_SHOWN = 3
_LEAST_COLOUR_RANGE = 1.0  # standard deviations, so that slight differences stay pale
_MOST_COLOUR_RANGE = 3.0  # and so that one extreme mean does not turn the others pale


class Trait(NamedTuple):
    """One way in which a cluster differs from the others."""

    strength: float  # in standard deviations
    claim: str  # "mass: high"
    evidence: str  # "1,226 against 1,050"


@dataclass(frozen=True)
class QuantityProfile:
    """A column of numbers or dates. A cluster that has no value in it has NaN."""

    column: Quantity
    means: Floats  # (k,)
    means_elsewhere: Floats  # (k,) over the other clusters
    overall_mean: float
    deviation: float
    scores: Floats  # (k,) the means as standard scores
    explained: float  # the share of the variance that lies between clusters
    format: Callable[[float], str]

    def write(self, value: float) -> str:
        return formatting.NO_VALUE if np.isnan(value) else self.format(float(value))

    def _with_sign(self, value: float) -> str:
        text, sign = self.write(value), self.column.sign
        return text + sign if sign == "%" else sign + text

    def trait(self, cluster: int) -> Trait | None:
        mean, elsewhere = self.means[cluster], self.means_elsewhere[cluster]
        if self.deviation == 0 or np.isnan(mean - elsewhere):
            return None
        above, below = ("late", "early") if self.column.is_date else ("high", "low")
        return Trait(
            abs(mean - elsewhere) / self.deviation,
            f"{shorten(self.column.name, LONGEST_NAME)}: {above if mean > elsewhere else below}",
            f"{self._with_sign(mean)} against {self._with_sign(elsewhere)}",
        )


@dataclass(frozen=True)
class GroupingProfile:
    """A column of c categories. A cluster that has no value in it has NaN."""

    column: Grouping
    shares: Floats  # (k, c)
    shares_elsewhere: Floats  # (k, c) over the other clusters
    n_filled: Ints  # (k,) the rows that have a category
    explained: float  # the share of the Gini impurity that lies between clusters

    def trait(self, cluster: int) -> Trait | None:
        shares, elsewhere = self.shares[cluster], self.shares_elsewhere[cluster]
        if self.column.carried or np.isnan(shares - elsewhere).any():
            return None
        best = int(np.argmax(shares - elsewhere))
        name, category = shorten(self.column.name, LONGEST_NAME), self._category(best)
        how_often = "more often"
        if shares[best] == 1:
            how_often = "always"
        elif shares[best] > 0.5:
            how_often = "mostly"
        return Trait(
            (shares[best] - elsewhere[best]) / 0.5,  # the deviation of an even yes or no
            f"{name}: {how_often} {category}",
            f"{percent(shares[best])} against {percent(elsewhere[best])}",
        )

    def commonest(self, cluster: int) -> str:
        """Such as "red 80%, blue 15%, green 4% and 2 more"."""
        shares = np.nan_to_num(self.shares[cluster])
        present = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        shown = present[:_CATEGORIES_SHOWN]
        text = ", ".join(f"{self._category(at)} {percent(shares[at])}" for at in shown)
        if len(present) > len(shown):
            text += f" and {len(present) - len(shown)} more"
        return text or formatting.NO_VALUE

    def _category(self, place: int) -> str:
        return shorten(self.column.categories[place], LONGEST_NAME)


Profile = TypeVar("Profile", QuantityProfile, GroupingProfile)


class Profiles:
    """The profiles of all columns of a table.

    Attributes
    ----------
    tiny : (k,) which clusters are tiny.
    quantities, groupings : in the table's order.
    """

    def __init__(self, problem: Problem, result: Result, table: UserTable) -> None:
        self.tiny = tiny_clusters(problem, result)
        self._labels = result.labels
        self._weights = problem.sample_weight
        self._in_usual_cluster = ~self.tiny[result.labels]
        self.quantities = [self._of_quantity(column) for column in table.quantities]
        self.groupings = [self._of_grouping(column) for column in table.groupings]

    def traits(self, cluster: int) -> list[Trait]:
        """The few strongest of those that are worth a mention."""
        found = [profile.trait(cluster) for profile in self._most_extreme(cluster)]
        found += [profile.trait(cluster) for profile in self.groupings]
        notable = [trait for trait in found if trait and trait.strength >= _NOTABLE]
        return sorted(notable, key=lambda trait: -trait.strength)[:_TRAITS_SHOWN]

    def colour_range(self, shown: Sequence[QuantityProfile]) -> float:
        """The standard score that gets the deepest colour. Tiny clusters have no say in it."""
        scores = np.nan_to_num([profile.scores[~self.tiny] for profile in shown])
        largest = np.abs(scores).max(initial=0.0)
        return float(np.clip(largest, _LEAST_COLOUR_RANGE, _MOST_COLOUR_RANGE))

    def _most_extreme(self, cluster: int) -> list[QuantityProfile]:
        """Spares writing out a trait for each of thousands of columns."""
        varying = [profile for profile in self.quantities if profile.deviation > 0]
        differences = [
            (p.means[cluster] - p.means_elsewhere[cluster]) / p.deviation for p in varying
        ]
        order = np.argsort(-np.abs(np.nan_to_num(differences)), kind="stable")
        return [varying[place] for place in order[:_TRAITS_SHOWN]]

    def _of_quantity(self, column: Quantity) -> QuantityProfile:
        values = np.array(column.values, np.float64)
        gaps = ~np.isfinite(values)
        weights = np.where(gaps, 0.0, self._weights)
        values[gaps] = 0.0
        totals = np.bincount(self._labels, weights, len(self.tiny))
        sums = np.bincount(self._labels, weights * values, len(self.tiny))
        means = _ratio(sums, totals)

        usual = ~self.tiny
        usual_mean = float(_ratio(sums[usual].sum(), totals[usual].sum()))
        deviation = _deviation(values, np.where(self._in_usual_cluster, weights, 0.0))
        if deviation == 0:  # Only the tiny clusters differ, if any do.
            deviation = _deviation(values, weights)
        scores = (means - usual_mean) / (deviation or np.inf)
        explained = np.nansum(_ratio(totals * scores**2, totals[usual].sum())[usual])

        if column.is_date:
            write = formatting.date_format(deviation)
        else:
            write = formatting.number_format(float(np.nan_to_num(usual_mean)), deviation)
        return QuantityProfile(
            column,
            means,
            means_elsewhere=_ratio(_elsewhere(sums, usual), _elsewhere(totals, usual)),
            overall_mean=float(_ratio(sums.sum(), totals.sum())),
            deviation=deviation,
            scores=scores,
            explained=float(explained),
            format=write,
        )

    def _of_grouping(self, column: Grouping) -> GroupingProfile:
        filled = column.codes >= 0
        labels = self._labels[filled]
        shape = (len(self.tiny), len(column.categories))
        cells = np.ravel_multi_index((labels, column.codes[filled]), shape)
        weights = np.bincount(cells, self._weights[filled], np.prod(shape)).reshape(shape)
        shares = _ratio(weights, weights.sum(axis=1, keepdims=True))
        others = _elsewhere(weights, ~self.tiny)

        overall = _ratio(weights.sum(axis=0), weights.sum())
        between = np.nansum(weights.sum(axis=1, keepdims=True) * (shares - overall) ** 2)
        impurity = weights.sum() * (1 - overall @ overall)
        return GroupingProfile(
            column,
            shares,
            shares_elsewhere=_ratio(others, others.sum(axis=1, keepdims=True)),
            n_filled=np.bincount(labels, minlength=len(self.tiny)),
            explained=float(between / impurity) if impurity > 0 else 0.0,
        )


def most_telling(profiles: Sequence[Profile], count: int) -> list[Profile]:
    """The ``count`` columns on which the clusters differ most, in the table's order."""
    ranking = np.argsort([-profile.explained for profile in profiles], kind="stable")
    return [profiles[place] for place in np.sort(ranking[:count])]


def _elsewhere(sums: np.ndarray, usual: Bools) -> Floats:
    """For each cluster, the total of ``sums`` over the ``usual`` clusters other than itself."""
    own = sums.astype(np.float64)
    own[~usual] = 0.0
    return own.sum(axis=0) - own


def _ratio(sums: np.ndarray, weights: np.ndarray) -> Floats:
    """NaN where there is no weight."""
    return sums / np.where(weights > 0, weights, np.nan)


def _deviation(values: Floats, weights: Floats) -> float:
    return float(standard_deviations(values[:, None], weights)[0]) if weights.any() else 0.0

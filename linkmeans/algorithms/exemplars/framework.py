"""The method "exemplar": Framework 1 of Wang et al. 2017.

1. Choose exemplars and ask for their labels (``finding``, ``oracle``).
2. Turn the labels into links, and spread them to near rows (``propagation``).
3. and 4. Drop the links that conflict (``coherence``).
5. Cluster under the rest (``inner_methods``).
"""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from linkmeans.algorithms.exemplars.classifiers import CLASSIFIERS
from linkmeans.algorithms.exemplars.coherence import Link, remove_conflicts
from linkmeans.algorithms.exemplars.cross_validation import cluster_classes
from linkmeans.algorithms.exemplars.finding import find_in_clusters
from linkmeans.algorithms.exemplars.inner_methods import (
    INNER_METHODS,
    InnerFit,
    check_inner_method,
    cluster_by,
)
from linkmeans.algorithms.exemplars.oracle import RecordedOracle, with_none_for_unknown
from linkmeans.algorithms.exemplars.propagation import FOR_CATEGORIES, NEIGHBOURS, propagate
from linkmeans.algorithms.exemplars.selectors import SELECTORS
from linkmeans.algorithms.local.starts import first_clustering, plainly_possible
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_choice, check_number
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.links import label_codes
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.scaling import Scaling

_PREPARATION_SHARE = 1 / 3  # of the time that is left, for the selector, and again for ``radius``
_TOLERATED_WEIGHT = 1.0  # of a conflict that stays as a soft link: the cost of an average row
_SHARE_DIGITS = 9  # so that 0.14 of 150 rows is 21, and not the 22 that rounding would make it


@dataclass(frozen=True)
class ExemplarModel:
    """``Result.model`` of the method "exemplar"."""

    scaling: Scaling  # from the data's columns to those that ``inner`` was fitted to
    inner: InnerFit
    exemplars: Ints  # the rows that were asked about, in order
    exemplar_labels: np.ndarray  # the answers
    cluster_names: list[Any]  # (k,) each cluster's label, or None
    dropped_links: list[Link]


def exemplar_clustering(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    oracle: Any = None,
    partial_labels: Any = None,
    conflicting_cannot_link: Any = None,
    budget: float = 0.05,
    selector: str = "k-centroid",
    inner_method: str = "auto",
    rounds: int = 1,
    radius: float = 0.0,
    neighbours: str = "euclidean",
    coherence: float | None = None,
    standardize: bool = True,
) -> Result:
    """Cluster from a few labels. The options are those of ``ExemplarClustering`` and its ``fit``.

    ``inner_method`` is that estimator's ``method``. With ``coherence``, any of the problem's hard
    links may be dropped, and ``conflicting_cannot_link`` adds cannot-links that no ``Problem``
    could hold beside its must-links. ``Result.constraints`` has the links that were kept.
    """
    settings = _Settings(budget, selector, inner_method, rounds, radius, neighbours, coherence)
    if oracle is None and (selector, rounds) != ("k-centroid", 1):
        raise ValueError("selector and rounds have no effect unless fit is given an oracle.")
    if conflicting_cannot_link is not None and coherence is None:
        raise ValueError("conflicting_cannot_link needs a coherence, by which links are dropped.")
    if oracle is not None and not isinstance(oracle, RecordedOracle):
        oracle = RecordedOracle(oracle, problem.rows)
    if standardize:
        scaling = Scaling.standard(problem.X, problem.sample_weight)
    else:
        scaling = Scaling.identity(problem.n_features)

    if partial_labels is None and problem.constraints.partial_labels is not None:
        # As mere links they would neither train a classifier nor join the oracle's answers.
        partial_labels = problem.constraints.partial_labels
        problem = problem.replace(partial_labels=None)

    framework = _Framework(problem, settings, scaling, monitor, rng)
    if partial_labels is not None:
        framework.take_labels(partial_labels)
    if conflicting_cannot_link is not None:
        framework.take_cannot_links(conflicting_cannot_link)
    try:
        return framework.run(oracle)
    except InfeasibleConstraintsError as error:
        # The steps work with positions, but the user may have named the rows by label.
        must_link = [(first, second) for first, second in error.must_link]
        raise problem.constraints.clash(
            error.reason, must_link, error.cannot_link, error.enough_clusters
        ) from None


@dataclass(frozen=True)
class _Settings:
    budget: float
    selector: str
    inner_method: str
    rounds: int
    radius: float
    neighbours: str
    coherence: float | None

    def __post_init__(self) -> None:
        check_choice("selector", self.selector, SELECTORS)
        check_choice("inner_method", self.inner_method, INNER_METHODS)
        check_choice("neighbours", self.neighbours, NEIGHBOURS)
        check_number("rounds", self.rounds, 1, whole=True)
        check_number("budget", self.budget, 0, above=True)
        check_number("radius", self.radius, 0)
        check_number("coherence", self.coherence, 0, none=True)
        if self.budget > 1 and not isinstance(self.budget, Integral):
            raise ValueError(
                f"budget must be a share up to 1 or a whole number, not {self.budget}."
            )
        if self.radius > 1 or (self.coherence is not None and self.coherence > 1):
            raise ValueError("radius and coherence are shares, from 0 to 1.")
        if self.inner_method == "cop" and self.coherence is not None and self.coherence < 1:
            raise ValueError('A coherence below 1 makes links soft, which "cop" cannot take.')
        if self.neighbours != "euclidean" and self.radius == 0:
            raise ValueError("neighbours has no effect without a radius above 0.")

    def n_questions(self, n_rows: int) -> int:
        if isinstance(self.budget, Integral):
            return int(self.budget)
        return max(math.ceil(round(self.budget * n_rows, _SHARE_DIGITS)), 1)


@dataclass(frozen=True)
class _Round:
    """One pass through the steps."""

    classes: Ints  # (n,) the labels known then, as codes; -1 for unknown
    kept: Constraints  # the user's links and the labels, without conflicts
    dropped: list[Link]
    fit: InnerFit


class _Framework:
    """The steps, and the labels that they have gathered so far."""

    def __init__(
        self,
        problem: Problem,
        settings: _Settings,
        scaling: Scaling,
        monitor: Monitor,
        rng: np.random.Generator,
    ) -> None:
        self.problem = problem
        self.settings = settings
        self.scaling = scaling
        self.monitor = monitor
        self.rng = rng
        self.X = scaling.apply(problem.X)
        self.links = problem.constraints.by_position()
        self.cannot_link = self.links.cannot_link
        self.answers = np.full(problem.n_rows, None)
        self.asked: Ints = np.empty(0, np.int64)

    def take_labels(self, partial_labels: Any) -> None:
        aligned = self.problem.rows.align(partial_labels, "partial_labels", partial=True)
        self.answers = with_none_for_unknown(aligned, self.problem.n_rows)

    def take_cannot_links(self, cannot_link: Any) -> None:
        """They name rows as the problem's own links do."""
        added = Constraints(self.problem.constraints.rows, cannot_link=cannot_link)
        self.cannot_link = np.vstack([self.cannot_link, added.cannot_link])

    def run(self, oracle: RecordedOracle | None) -> Result:
        """Ask and cluster, round by round. The last completed round is the answer."""
        if oracle is not None:
            self._refuse_before_asking()
        budget = self.settings.n_questions(self.problem.n_rows)
        clusters = np.zeros(self.problem.n_rows, np.int64)
        last = None
        try:
            for rounds_left in range(min(self.settings.rounds, budget), 0, -1):
                if oracle is not None:
                    count = math.ceil((budget - len(self.asked)) / rounds_left)
                    self._ask(oracle, count, clusters)
                last = self._cluster()
                clusters = last.fit.labels
                if last.fit.stop_reason == "interrupted" or self.monitor.expired:
                    break
        except KeyboardInterrupt:
            if last is None:
                raise
            last = replace(last, fit=replace(last.fit, stop_reason="interrupted"))
        assert last is not None
        return self._result(last)

    def _refuse_before_asking(self) -> None:
        """Raise now what would otherwise be raised once the labels have been paid for."""
        if self.settings.coherence is None:
            links = self._with_labels(label_codes(self.answers, self.problem.n_rows))
        else:
            links = self._with_hard_links(None, None)
        problem = self.problem.replace(X=self.X, constraints=links)
        check_inner_method(self.settings.inner_method, problem)
        if not plainly_possible(links, problem.n_clusters):
            first_clustering(problem, "k-means++", np.random.default_rng(0), self.monitor)

    def _ask(self, oracle: RecordedOracle, count: int, clusters: Ints) -> None:
        """Step 1, within the ``clusters`` found so far."""
        known = label_codes(self.answers, self.problem.n_rows) >= 0
        known[self.asked] = True
        weights, selector = self.problem.sample_weight, self.settings.selector
        with self.monitor.stage(_PREPARATION_SHARE) as stage:
            rows = find_in_clusters(
                self.X, weights, clusters, count, selector, known, self.rng, stage
            )
        self.answers[rows] = oracle.ask(rows)
        self.asked = np.concatenate([self.asked, rows])

    def _cluster(self) -> _Round:
        """Steps 2 to 5."""
        classes = label_codes(self.answers, self.problem.n_rows)
        dropped: list[Link] = []
        if self.settings.coherence is None:
            kept = self._with_labels(classes)
        else:
            kept, dropped = self._without_conflicts(classes, self.settings.coherence)
        links = kept
        if self.settings.radius > 0:
            with self.monitor.stage(_PREPARATION_SHARE) as stage, until(stage):
                links = self._propagated(kept, classes)
        problem = self.problem.replace(X=self.X, constraints=links)
        fit = cluster_by(self.settings.inner_method, problem, classes, self.rng, self.monitor)
        return _Round(classes, kept, dropped, fit)

    def _with_labels(self, classes: Ints) -> Constraints:
        return self._with_hard_links(self.links.must_link, self.cannot_link, classes)

    def _with_hard_links(self, must: Any, cannot: Any, classes: Ints | None = None) -> Constraints:
        """The problem's constraints, with these in place of all its hard links."""
        return self.links.replace(must_link=must, cannot_link=cannot, partial_labels=classes)

    def _without_conflicts(self, classes: Ints, threshold: float) -> tuple[Constraints, list[Link]]:
        """The links that are kept, with tolerated conflicts as soft links, and those dropped."""
        coherent = remove_conflicts(
            self.X,
            self.problem.n_clusters,
            must_link=self.links.must_link,
            cannot_link=self.cannot_link,
            partial_labels=classes,
            threshold=threshold,
            time_limit=self.monitor.remaining,
        )
        kept = self._with_hard_links(coherent.must_link, coherent.cannot_link)
        for kind in ("must", "cannot"):
            pairs = [link[:2] for link in coherent.tolerated if link[2] == kind]
            if pairs:
                soft = np.array([(*pair, _TOLERATED_WEIGHT) for pair in pairs])
                kept = _with_more_soft_links(kept, kind, soft)
        return kept, coherent.dropped

    def _propagated(self, links: Constraints, classes: Ints) -> Constraints:
        """Add links for the neighbours of labelled rows, where they have no hard link yet."""
        settings = self.settings
        X = self.problem.X if settings.neighbours in FOR_CATEGORIES else self.X
        labelled = np.flatnonzero(classes >= 0)
        added = propagate(
            X, labelled, settings.radius, self.problem.n_clusters, settings.neighbours
        )
        linked_rows = np.vstack([links.must_link, links.cannot_link])
        added = added[~np.isin(added[:, 0], linked_rows)]
        if settings.inner_method == "cop":  # It knows no weights, and takes (5) and (6) literally.
            return links.replace(must_link=np.vstack([links.must_link, added[:, :2]]))
        return _with_more_soft_links(links, "must", added)

    def _result(self, last: _Round) -> Result:
        """The clustering, measured on the data's own columns and without the propagated links."""
        fit, k = last.fit, self.problem.n_clusters
        names = [
            self.answers[np.argmax(last.classes == code)] if code >= 0 else None
            for code in cluster_classes(fit.labels, last.classes, k)
        ]
        answers = self.answers[self.asked]
        n_used = len(np.unique(fit.labels))
        shortfall = None
        if fit.method in CLASSIFIERS and n_used < k:
            shortfall = (
                f"Only {n_used} of {k} clusters have rows: the labels name "
                f"{last.classes.max() + 1} classes, and the method {fit.method} finds no others. "
                'Label more rows, or use "em" to fill every cluster.'
            )
        figures = {
            "chosen_method": fit.method,
            "held_out_accuracy": fit.validation_scores.get(fit.method),
        }
        if self.settings.coherence is not None:
            figures["dropped_links"] = len(last.dropped)
        return self.monitor.result(
            "exemplar",
            self.problem.replace(constraints=last.kept),
            fit.labels,
            fit.stop_reason,
            model=ExemplarModel(self.scaling, fit, self.asked, answers, names, last.dropped),
            figures=figures,
            shortfall=shortfall,
        )


def _with_more_soft_links(links: Constraints, kind: str, added: Floats) -> Constraints:
    """``added`` has lines (row, row, weight), all of the ``kind`` "must" or "cannot"."""
    soft = np.column_stack([links.soft_pairs, links.soft_weights])
    if kind == "must":
        return links.replace(soft_must_link=np.vstack([soft[links.soft_together], added]))
    return links.replace(soft_cannot_link=np.vstack([soft[~links.soft_together], added]))

"""Clustering from the labels of a few well-chosen rows (Wang et al. 2017)."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from linkmeans.algorithms.exemplars.coherence import remove_conflicts
from linkmeans.algorithms.exemplars.propagation import NEIGHBOURS, propagate
from linkmeans.algorithms.exemplars.selectors import SELECTORS, find_in_clusters
from linkmeans.algorithms.local.starts import first_clustering, plainly_possible
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number, make_rng
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import Interrupted
from linkmeans.data.links import label_codes
from linkmeans.data.problem import Problem
from linkmeans.data.row_names import RowNames
from linkmeans.data.spread import standardiser
from linkmeans.estimators.base import LinkedClusterer, monitoring, seconds_left
from linkmeans.estimators.degeneracy import FewClustersWarning, warn_of_few_clusters
from linkmeans.estimators.exemplar_methods import (
    CLASSIFIERS,
    CLUSTERERS,
    check_method,
    cluster_by,
    cluster_classes,
)

_PREPARATION_SHARE = 1 / 3  # of the time that is left, for the selector, and again for ``radius``


class ExemplarClustering(ClusterMixin, LinkedClusterer):
    """Choose exemplars, ask an oracle for their labels, and cluster under those (Framework 1).

    Parameters
    ----------
    n_clusters : int
    budget : float or int
        The most rows to ask about: a share of all rows, rounded up, or a whole number of them.
    selector : "k-centroid", "affinity" or "density-peaks"
    method : "auto", "em", "cop", "fuzzy", "search", "discriminant" or "forest"
        "em" is the paper's ECs EM. The last two are classifiers that learn from the labelled rows
        alone. "auto" chooses among those three by cross-validation on the labelled rows.
    rounds : int
        Above 1, the budget is spent in parts, each on exemplars of the clusters found so far.
    radius : float
        Rows within this share of the diameter from an exemplar tend to follow it.
    neighbours : "euclidean", "geodesic", "nmi" or "hamming"
        The distance for ``radius``. The last two are for coded categories.
    coherence : float or None
        The paper's ω: links that conflict are dropped until this share is free of conflict, and
        the other conflicts become soft links. With None, a conflict is an error.
    standardize : bool
        Give every column the same variance first.
    time_limit, random_state, verbose : as in ``ConstrainedKMeans``
        The limit cuts every stage short but the oracle, whose time counts towards it.

    Attributes
    ----------
    labels_ : (n,) clusters. ``cluster_names_`` (k,) holds each one's label, or None.
    exemplars_, exemplar_labels_ : the rows that were asked about, in order, and the answers.
        They are kept even if the fit then fails.
    method_ : the method that was used, and ``estimator_`` its fitted model.
    validation_scores_ : each candidate's accuracy on held-out labels, if "auto" had a choice.
    dropped_links_ : (row, row, kind) of each link that ``coherence`` removed.
    stop_reason_, broken_soft_links_, result_ : as in ``ConstrainedKMeans``
    """

    def __init__(
        self,
        n_clusters: int = 8,
        budget: float = 0.05,
        *,
        selector: str = "k-centroid",
        method: str = "auto",
        rounds: int = 1,
        radius: float = 0.0,
        neighbours: str = "euclidean",
        coherence: float | None = None,
        standardize: bool = True,
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: Any = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.budget = budget
        self.selector = selector
        self.method = method
        self.rounds = rounds
        self.radius = radius
        self.neighbours = neighbours
        self.coherence = coherence
        self.standardize = standardize
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        oracle: Callable[[Ints], Any] | None = None,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        soft_must_link: Any = None,
        soft_cannot_link: Any = None,
        constraints: Constraints | None = None,
        sample_weight: Any = None,
    ) -> "ExemplarClustering":
        """Cluster ``X``; ``y`` is ignored.

        ``oracle(row_positions)`` returns those rows' labels, with -1, None or NaN where it does
        not know. It is never asked about a row twice, nor about one in ``partial_labels``. Without
        an oracle, only ``partial_labels`` and the links are used.

        On Ctrl-C the best clustering so far is stored, and ``KeyboardInterrupt`` is raised.
        """
        self._check_parameters(oracle)
        with monitoring("exemplar", self.time_limit, self.verbose) as monitor:
            base = self._new_problem(X, self.n_clusters, sample_weight=sample_weight)
            X, n = base.X, base.n_rows
            self._origin, self._scales = np.zeros(1), np.ones(1)
            if self.standardize:
                self._origin, self._scales = standardiser(X, base.sample_weight)
            links = _given_links(
                base.rows,
                constraints,
                must_link=must_link,
                cannot_link=cannot_link,
                soft_must_link=soft_must_link,
                soft_cannot_link=soft_cannot_link,
            )
            answers = np.full(n, None)
            if partial_labels is not None:
                aligned = base.rows.align(partial_labels, "partial_labels", partial=True)
                answers = _with_none_for_unknown(aligned, n)
            if oracle is not None:
                self._refuse_before_asking(base, links, answers, monitor)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FewClustersWarning)  # It is given once, below.
                given = self._run(base, links, answers, oracle, monitor)
        if self.stop_reason_ == "interrupted":
            raise KeyboardInterrupt
        if self.method_ in CLASSIFIERS:
            named = self.n_clusters - self.cluster_names_.count(None)
            cause = (
                f"the labels name {named} classes, and the method {self.method_} finds no others. "
                'Label more rows, or use "em" to fill every cluster'
            )
            warn_of_few_clusters(given, self.labels_, cause)
        else:
            warn_of_few_clusters(given, self.labels_)
        return self

    def _costs(self, X: np.ndarray) -> Floats:
        return self.estimator_._costs(self._scaled(X))

    def _predict_linked(self, X: np.ndarray, links: Constraints) -> Ints:
        return self.estimator_.predict(self._scaled(X), constraints=links)

    def _refuse_before_asking(
        self, base: Problem, links: dict[str, Any], answers: np.ndarray, monitor: Monitor
    ) -> None:
        """Raise now what would otherwise be raised once the labels have been paid for."""
        if self.coherence is None:
            known = links | {"partial_labels": answers}
        else:
            known = {kind: links[kind] for kind in ("soft_must_link", "soft_cannot_link")}
        problem = base.replace(X=self._scaled(base.X), rows=None, **known)
        check_method(self.method, problem)
        if not plainly_possible(problem.constraints, problem.n_clusters):
            first_clustering(problem, "k-means++", np.random.default_rng(0), monitor)

    def _scaled(self, X: np.ndarray) -> Floats:
        return (X.astype(np.float64, copy=False) - self._origin) * self._scales

    def _check_parameters(self, oracle: Any) -> None:
        choices = {
            "selector": tuple(SELECTORS),
            "method": ("auto", *CLUSTERERS, *CLASSIFIERS),
            "neighbours": tuple(NEIGHBOURS),
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in allowed:
                raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
        check_number("rounds", self.rounds, 1, whole=True)
        check_number("budget", self.budget, 0, above=True)
        check_number("radius", self.radius, 0)
        check_number("coherence", self.coherence, 0, none=True)
        if self.budget > 1 and not isinstance(self.budget, Integral):
            raise ValueError(
                f"budget must be a share up to 1 or a whole number, not {self.budget}."
            )
        if max(self.radius, self.coherence or 0) > 1:
            raise ValueError("radius and coherence are shares, from 0 to 1.")
        if self.method == "cop" and self.coherence is not None and self.coherence < 1:
            raise ValueError(
                'A coherence below 1 makes links soft, which method="cop" cannot take.'
            )
        if self.neighbours != "euclidean" and not self.radius:
            raise ValueError("neighbours has no effect without a radius above 0.")
        if oracle is None and (self.selector, self.rounds) != ("k-centroid", 1):
            raise ValueError("selector and rounds have no effect unless fit is given an oracle.")
        if oracle is not None and not callable(oracle):
            raise ValueError("oracle must be a function from row positions to their labels.")

    def _run(
        self,
        base: Problem,
        links: dict[str, Any],
        answers: np.ndarray,
        oracle: Any,
        monitor: Monitor,
    ) -> Problem:
        """Ask and cluster, round by round. Returns the problem of the last completed round."""
        X, n, weights = self._scaled(base.X), base.n_rows, base.sample_weight
        rng, whole = make_rng(self.random_state), isinstance(self.budget, Integral)
        budget = int(self.budget) if whole else max(math.ceil(round(self.budget * n, 9)), 1)
        self.exemplars_, self.exemplar_labels_ = np.empty(0, np.int64), answers[:0]
        labels, outcome = np.zeros(n, np.int64), None
        try:
            for rounds_left in range(min(self.rounds, budget), 0, -1):
                if oracle is not None:
                    count = math.ceil((budget - len(self.exemplars_)) / rounds_left)
                    known = label_codes(answers, n) >= 0
                    known[self.exemplars_] = True
                    with monitor.stage(_PREPARATION_SHARE) as clock:
                        rows = find_in_clusters(
                            X, weights, labels, count, self.selector, known, rng, clock
                        )
                    self._ask(oracle, rows, answers, base.rows)
                classes = label_codes(answers, n)
                kept = self._coherent(X, links, classes, monitor)
                spread = kept
                if self.radius:
                    with monitor.stage(_PREPARATION_SHARE) as clock, until(clock):
                        spread = self._propagated(base.X, kept, classes)
                problem = Problem(X, self.n_clusters, sample_weight=weights, **spread)
                outcome = cluster_by(self.method, problem, classes, rng, monitor), kept, classes
                labels = outcome[0].labels
                if outcome[0].stop_reason in ("interrupted", "time_limit"):
                    break
        except KeyboardInterrupt:
            if outcome is None:
                raise
            outcome[0].stop_reason = "interrupted"

        assert outcome is not None
        fit, kept, classes = outcome
        problem = Problem(base.X, self.n_clusters, sample_weight=weights, **kept)
        try:
            self.result_ = monitor.result(fit.method, problem, fit.labels, fit.stop_reason)
        except Interrupted as stop:
            self.result_ = stop.result
        self.labels_, self.method_, self.estimator_ = fit.labels, fit.method, fit.model
        self.validation_scores_, self.stop_reason_ = fit.scores, self.result_.stop_reason
        self.broken_soft_links_ = self.result_.broken_soft_links
        self.cluster_names_ = [
            answers[np.argmax(classes == code)] if code >= 0 else None
            for code in cluster_classes(fit.labels, classes, self.n_clusters)
        ]
        return problem

    def _ask(
        self, oracle: Callable[[Ints], Any], rows: Ints, answers: np.ndarray, names: RowNames
    ) -> None:
        if not len(rows):
            return
        reply = oracle(rows.copy())
        if np.shape(reply) != rows.shape:
            raise ValueError(
                f"The oracle was asked about {len(rows)} rows and must return a label for each, "
                f"but its answer has the shape {np.shape(reply)}."
            )
        with suppress(ValueError):  # A series with an index of its own follows the questions.
            reply = names.take(rows).align(reply, "The oracle's answer")
        answers[rows] = _with_none_for_unknown(reply, len(rows))
        self.exemplars_ = np.concatenate([self.exemplars_, rows])
        self.exemplar_labels_ = answers[self.exemplars_]

    def _coherent(
        self, X: Floats, links: dict[str, Any], classes: Ints, monitor: Monitor
    ) -> dict[str, Any]:
        """Steps 2 to 4: the user's links and the labels, as keywords of a ``Problem``."""
        self.dropped_links_ = []
        if self.coherence is None:
            return links | {"partial_labels": classes}
        kept = remove_conflicts(
            X,
            self.n_clusters,
            must_link=links["must_link"],
            cannot_link=links["cannot_link"],
            partial_labels=classes,
            threshold=self.coherence,
            time_limit=seconds_left(monitor),
        )
        self.dropped_links_ = kept.dropped
        links = links | {"must_link": kept.must_link, "cannot_link": kept.cannot_link}
        for first, second, kind in kept.tolerated:
            name = f"soft_{kind}_link"
            links[name] = np.vstack([links[name], (first, second, 1.0)])
        return links

    def _propagated(self, X: Floats, links: dict[str, Any], classes: Ints) -> dict[str, Any]:
        """Add links for the neighbours of labelled rows, where they have no hard link yet."""
        space = X if self.neighbours in ("nmi", "hamming") else self._scaled(X)
        leaders = np.flatnonzero(classes >= 0)
        spread = propagate(space, leaders, self.radius, self.n_clusters, self.neighbours)
        spread = spread[
            ~np.isin(spread[:, 0], np.vstack([links["must_link"], links["cannot_link"]]))
        ]
        if self.method == "cop":  # COP-kmeans knows no weights, and takes (5) and (6) literally.
            return links | {"must_link": np.vstack([links["must_link"], spread[:, :2]])}
        return links | {"soft_must_link": np.vstack([links["soft_must_link"], spread])}


def _with_none_for_unknown(labels: Any, count: int) -> np.ndarray:
    return np.where(
        label_codes(labels, count) >= 0, np.asarray(labels, dtype=object), np.array(None)
    )


def _given_links(rows: RowNames, constraints: Constraints | None, **links: Any) -> dict[str, Any]:
    """The four kinds of link as arrays of pairs, to which more can be added. They may conflict."""
    apart = None
    if constraints is None:
        apart = Constraints(rows, cannot_link=links.pop("cannot_link"))
    given = Constraints.gather(rows, constraints, **links)
    soft = np.column_stack([given.soft_pairs, given.soft_weights])
    return {
        "must_link": given.must_link,
        "cannot_link": (apart or given).cannot_link,
        "soft_must_link": soft[given.soft_together],
        "soft_cannot_link": soft[~given.soft_together],
    }

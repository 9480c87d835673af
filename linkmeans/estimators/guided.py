"""Clustering that learns from links what makes rows alike, and asks for the links that it needs."""

from collections.abc import Iterable
from typing import Any, ClassVar

from sklearn.base import ClusterMixin

from linkmeans.algorithms.guided.answers import Answer, checked_answers
from linkmeans.algorithms.guided.cluster_count import least_count
from linkmeans.algorithms.guided.clustering import GuidedModel
from linkmeans.algorithms.guided.method import Oracle, RecordedPairOracle
from linkmeans.algorithms.guided.session import DEFAULT_ERROR_RATE, Session
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.matrices import Matrix
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames
from linkmeans.estimators.base import LinkedClusterer


class GuidedClustering(ClusterMixin, LinkedClusterer):
    """Learn the clusters that the user has in mind, from links and from questions of its choice.

    Hard links are kept. Answers are kept unless they are outweighed. With no links and no answers,
    it is the search of `ConstrainedKMeans`.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters, k. By default the answers or labels tell it, or else `choose_k`.
    max_questions : int, default=100
        The most questions that one ``fit`` puts to its oracle.
    error_rate : float, default=0.02
        The share of the answers that is expected to be wrong, below 0.5. The higher it is, the more
        questions are checks. The default suits a careful person; 0 asks for no checks.
    time_limit : float, optional
        Wall seconds for the fit, the oracle's included. The questions end at four fifths of it.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : bool or callable, default=False
        Show progress on stderr, or pass each `Step` to this function.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The clusters of the fitted rows. `predict` may differ, as it knows no links.
    n_clusters_ : int
        The number of clusters, given or found.
    answers_ : list of (row, row, True, False or None)
        The earlier answers and then the oracle's, by position. They outlive a fit that fails.
    doubted_answers_ : list
        Those that ``labels_`` contradict.
    held_out_ : HeldOut or None
        Its ``accuracy`` is the share of ``n_links`` held-out links and answers that the models
        predicted, and ``baseline`` that of always giving the commoner answer.
    column_importances_ : ndarray of shape (n_features,) or None
        Each column's share in telling the clusters apart.
    model_weights_ : dict
        Each model's share of the blend. If the search gave the labels, this is empty and the two
        attributes above are None.
    result_ : Result
        The clustering. Its ``stop_reason`` and ``broken_soft_links`` are attributes of the
        estimator too, each with a trailing underscore.

    Examples
    --------
    >>> from linkmeans import GuidedClustering
    >>> X = [[x, y] for x in range(0, 100, 10) for y in (0, 1)]
    >>> def same_height(i, j):
    ...     return X[i][1] == X[j][1]
    >>> model = GuidedClustering(max_questions=15, random_state=0).fit(X, oracle=same_height)
    >>> model.n_clusters_, len(set(model.labels_[::2])), int(model.column_importances_.argmax())
    (2, 1, 1)
    """

    _costs_take_any_rows: ClassVar = True

    def __init__(
        self,
        n_clusters: int | None = None,
        max_questions: int = 100,
        *,
        error_rate: float = DEFAULT_ERROR_RATE,
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: Any = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_questions = max_questions
        self.error_rate = error_rate
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        oracle: Oracle | None = None,
        answers: Iterable[Any] | None = None,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        soft_must_link: Any = None,
        soft_cannot_link: Any = None,
        constraints: Constraints | None = None,
        sample_weight: Any = None,
    ) -> "GuidedClustering":
        """Ask the oracle, if there is one, and cluster the rows of ``X``.

        On Ctrl-C the clustering from the answers so far is stored, and `KeyboardInterrupt` is
        raised.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The data. With a data frame, a Series of labels or weights is aligned by its index.
        y : None
            Ignored.
        oracle : callable, optional
            Takes two row positions, and returns True (same), False (different) or None (unsure).
            It is never asked about a pair twice.
        answers : list of (row, row, True, False or None), optional
            Earlier answers, such as ``answers_``, by position. They may contradict each other.
        must_link, cannot_link : list of tuples, optional
            Rows that share a cluster, and rows of which no two do. An entry is a pair or a longer
            group of row positions.
        partial_labels : array-like of shape (n_rows,), optional
            Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
            unknown.
        soft_must_link, soft_cannot_link : list of (row, row, weight), optional
            Links that may be broken. The weight is the log odds that the link is right.
        constraints : Constraints, optional
            The links in one object, in their place. Use it under cross-validation, or to name rows
            by a data frame's index.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. Rows of weight zero are not asked about.

        Returns
        -------
        GuidedClustering
            This estimator.
        """
        find_k = self.n_clusters is None
        links = Constraints.gather(
            RowNames.of(X, self._check_data(X, reset=True).shape[0]),
            constraints,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
            soft_must_link=soft_must_link,
            soft_cannot_link=soft_cannot_link,
        )
        k = least_count(links) if self.n_clusters is None else self.n_clusters
        problem = self._new_problem(X, k, constraints=links, sample_weight=sample_weight)
        earlier = checked_answers(answers, problem.n_rows)
        record = None if oracle is None else RecordedPairOracle(oracle, problem.n_rows)
        options = self.get_params(deep=False)
        del options["n_clusters"]
        try:
            self._solve(problem, "guided", oracle=record, answers=earlier, find_k=find_k, **options)
        finally:
            self.answers_: list[Answer] = earlier + ([] if record is None else record.answers)
        return self

    def next_pairs(self, X: Any, count: int) -> list[tuple[int, int]]:
        """The next questions, for answers that arrive later. Pass those to `fit` as ``answers``.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The data that ``fit`` was given, in the same order.
        count : int
            The most pairs to name. Several small batches teach more than one large one.

        Returns
        -------
        list of (row, row)
            Positions, the most useful pair first. They can be answered in any order.
        """
        problem, find_k = self.problem(X), self.n_clusters is None
        if find_k:
            problem = problem.replace(n_clusters=least_count(problem.constraints))
        session = Session(
            problem,
            self.answers_,
            find_k=find_k,
            error_rate=self.error_rate,
            random_state=self.random_state,
        )
        return session.next_pairs(count)

    def _store(self, problem: Problem, result: Result) -> None:
        self.n_clusters_ = len(result.centers)
        super()._store(problem.replace(n_clusters=self.n_clusters_), result)
        model: GuidedModel = result.model
        self.answers_ = model.answers
        self.doubted_answers_ = model.doubted_answers
        self.held_out_ = model.held_out
        self.column_importances_ = model.column_importances
        self.model_weights_ = model.model_weights

    def _labels(self, X: Matrix) -> Ints:
        return self.result_.model.rule.labels(X)

    def _costs(self, X: Matrix) -> Floats:
        return self.result_.model.rule.costs(X)

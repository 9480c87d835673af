"""Classifiers that learn from the labelled rows alone, so that cluster j is class j."""

import warnings

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.algorithms.runtime.pieces import pieces, until
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.scaling import Scaling

CLASSIFIERS = ("discriminant", "forest")

_TREES = 100  # scikit-learn's default
_MOST_LEAVES = 10_000  # of a tree, which bounds the forest's memory
_LEAST_SHARE = 1e-3  # of the trees; a class that none votes for is unlikely, not impossible
_LEAST_WEIGHT = 1e-12  # of the heaviest row; a class whose rows are all weightless still has a mean


class Classifier:
    """One of ``CLASSIFIERS``, on standardised columns. ``classes`` is -1 for an unlabelled row."""

    def __init__(
        self,
        method: str,
        X: Floats,
        classes: Ints,
        weights: Floats,
        k: int,
        rng: np.random.Generator,
        n_trees: int = _TREES,
    ) -> None:
        self.k = k
        self._scaling = Scaling.standard(X, weights)
        labelled = np.flatnonzero(classes >= 0)
        X = self._scaling.apply(X[labelled])
        weights = weights[labelled] / weights.max() + _LEAST_WEIGHT
        weights /= weights.mean()
        self._seen, codes = np.unique(classes[labelled], return_inverse=True)
        self._rule: _Forest | _Discriminant
        if method == "forest":
            self._rule = _Forest(X, codes, weights, n_trees, rng)
        else:
            self._rule = _Discriminant(X, codes, weights)

    def costs(self, X: Floats) -> Floats:
        """(n, k) minus the log probabilities, up to a constant in each row.

        Classes that were not seen come far last.
        """
        scores = np.empty((len(X), self.k))
        for rows in pieces(len(X), self.k + X.shape[1]):
            seen = self._seen_scores(X[rows])
            scores[rows] = seen.min(axis=1, keepdims=True) + np.log(_LEAST_SHARE)
            scores[rows, self._seen] = seen
        return np.negative(scores, out=scores)

    def _seen_scores(self, X: Floats) -> Floats:
        """(n, L) log probabilities of the classes that were seen."""
        return self._rule.scores(self._scaling.apply(X))

    def predict(self, X: Floats, constraints: Constraints | None = None) -> Ints:
        """The likeliest class of each row, under the ``constraints`` between these rows."""
        costs = self.costs(np.asarray(X))
        if constraints is None:
            return costs.argmin(axis=1)
        return MarkovField(constraints, self.k).decode(-costs.T)

    def label(self, problem: Problem, deadline: Deadline) -> Ints:
        """The likeliest labels of the weighted rows, without a whole table of costs."""
        X = problem.X
        field = MarkovField(problem.constraints, self.k, deadline)
        labels = np.empty(len(X), np.int64)
        free_rows = np.delete(np.arange(len(X)), field.rows)
        for part in pieces(len(free_rows), self.k + X.shape[1]):
            rows = free_rows[part]
            labels[rows] = self._seen[self._seen_scores(X[rows]).argmax(axis=1)]

        scores = -self.costs(X[field.rows])
        with until(Deadline()):  # The rest heeds the deadline itself, and is not to be abandoned.
            unweighted = field.sum_by_node(scores, np.ones(len(scores)))
            valid = field.valid_labels(unweighted)
            if deadline.expired and not problem.has_soft_links:  # Valid labels will have to do.
                likeliest = unweighted.argmax(axis=1)[field.node_of]
                is_linked = field.linked[field.node_of]
                labels[field.rows] = np.where(is_linked, valid[field.rows], likeliest)
            else:
                evidence = field.sum_by_node(scores, problem.sample_weight[field.rows])
                labels[field.rows] = field.decode_nodes(evidence, valid)
        return labels


class _Discriminant:
    """Linear discriminant analysis, with the shrunk covariance (W + d·I/2) / (m − L + d).

    W is the scatter of the m rows inside their L classes. The rest is as if there were d more rows,
    by which half of each standardised column's variance lies inside the classes.
    """

    def __init__(self, X: Floats, classes: Ints, weights: Floats) -> None:
        m, d = X.shape
        n_classes = int(classes.max()) + 1
        means = group_means(X, weights, classes, n_classes)
        residuals = X - means[classes]
        scatter = (residuals.T * weights) @ residuals
        covariance = (scatter + d / 2 * np.eye(d)) / (m - n_classes + d)
        # With one covariance, the log densities differ by linear functions of the row.
        self._slopes = np.linalg.solve(covariance, means.T).T
        log_priors = np.log(np.bincount(classes, weights) / m)
        self._intercepts = log_priors - (self._slopes * means).sum(axis=1) / 2

    def scores(self, X: Floats) -> Floats:
        return X @ self._slopes.T + self._intercepts


class _Forest:
    """Extremely randomised trees (Geurts et al. 2006)."""

    def __init__(
        self, X: Floats, classes: Ints, weights: Floats, n_trees: int, rng: np.random.Generator
    ) -> None:
        self._trees = ExtraTreesClassifier(
            min_samples_leaf=len(X) // _MOST_LEAVES + 1,
            random_state=draw_seed(rng),
            warm_start=True,
        )
        cells_per_tree = X.size + len(X) * int(classes.max())
        with warnings.catch_warnings():  # Few rows for each class are normal here.
            warnings.filterwarnings("ignore", "The number of unique classes")
            for part in pieces(n_trees, cells_per_tree):  # The same forest as all at once.
                self._trees.set_params(n_estimators=part.stop)
                self._trees.fit(X, classes, sample_weight=weights)

    def scores(self, X: Floats) -> Floats:
        return np.log(self._trees.predict_proba(X) + _LEAST_SHARE)

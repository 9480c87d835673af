"""Classifiers that learn from the labelled rows alone, so that cluster j is class j."""

import numpy as np

from linkmeans.algorithms.classifiers.models import LEAST_SHARE, Discriminant, Forest
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.runtime.pieces import pieces, until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.scaling import Scaling

CLASSIFIERS = ("discriminant", "forest")

_TREES = 100  # scikit-learn's default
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
        memberships = np.zeros((len(X), len(self._seen)))
        memberships[np.arange(len(X)), codes] = weights
        self._rule: Forest | Discriminant
        if method == "forest":
            self._rule = Forest(X, memberships, n_trees, rng)
        else:
            self._rule = Discriminant(X, memberships)

    def costs(self, X: Floats) -> Floats:
        """(n, k) minus the log probabilities, up to a constant in each row.

        Classes that were not seen come far last.
        """
        scores = np.empty((len(X), self.k))
        for rows in pieces(len(X), self.k + X.shape[1]):
            seen = self._seen_scores(X[rows])
            scores[rows] = seen.min(axis=1, keepdims=True) + np.log(LEAST_SHARE)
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

"""Classifiers of standardised rows, with one way to fit them and one to use them.

Each is made from the known rows X (m, d) and their ``memberships`` (m, k), which say how much of
each row belongs to each class. A line sums to the row's weight, which is about 1.
"""

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.tree import ExtraTreeRegressor

from linkmeans.algorithms.classifiers.softmax import fit_linear, linear_probabilities, softmax
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats

LEAST_SHARE = 1e-3  # of the trees; a class that none votes for is unlikely, not impossible
_TINY = 1e-300  # keeps logarithms and quotients finite
_MOST_LEAVES = 10_000  # of a tree, which bounds the forest's memory
_MOST_OUTPUTS = 32  # of a tree, whose time and memory grow with them


class Discriminant:
    """Linear discriminant analysis, with the shrunk covariance (W + d·I/2) / (m − k + d).

    W is the scatter of the m rows inside their k classes. The rest is as if there were d more rows,
    by which half of each standardised column's variance lies inside the classes.
    """

    def __init__(self, X: Floats, memberships: Floats) -> None:
        m, d = X.shape
        axes = None
        if m < d:  # The slopes lie in the span of the rows, so no d × d matrix is needed.
            axes, coordinates = np.linalg.qr(X.T)
            X = coordinates.T
        sizes = memberships.sum(axis=0) + _TINY
        means = memberships.T @ X / sizes[:, None]
        scatter = (X.T * memberships.sum(axis=1)) @ X - (means.T * sizes) @ means
        freedom = max(sizes.sum() - len(sizes), 0)
        covariance = (scatter + d / 2 * np.eye(len(scatter))) / (freedom + d)
        # With one covariance, the log densities differ by linear functions of the row.
        slopes = np.linalg.solve(covariance, means.T)
        self.intercepts = np.log(sizes / sizes.sum()) - (slopes.T * means).sum(axis=1) / 2
        self.slopes = slopes if axes is None else axes @ slopes

    def scores(self, X: Floats) -> Floats:
        """(n, k) log probabilities, up to a constant in each row."""
        return X @ self.slopes + self.intercepts

    def probabilities(self, X: Floats) -> Floats:
        return softmax(self.scores(X))


class Logistic:
    """Multinomial logistic regression with a ridge."""

    def __init__(self, X: Floats, memberships: Floats, ridge: float) -> None:
        weights = memberships.sum(axis=1, keepdims=True)

        def loss(probabilities: Floats) -> tuple[float, Floats]:
            value = -(memberships * np.log(probabilities + _TINY)).sum()
            return value, weights * probabilities - memberships

        start = np.zeros((X.shape[1] + 1, memberships.shape[1]))
        self.coefficients = fit_linear(X, loss, ridge, start)[0]

    def probabilities(self, X: Floats) -> Floats:
        return linear_probabilities(X, self.coefficients)


class Forest:
    """Extremely randomised trees (Geurts et al. 2006).

    With many classes, each tree is grown on a random projection of the memberships (Joly et al.
    2014). Its leaves vote for the classes of their rows all the same.
    """

    def __init__(
        self, X: Floats, memberships: Floats, n_trees: int, rng: np.random.Generator
    ) -> None:
        X = np.ascontiguousarray(X, np.float32)
        weights = memberships.sum(axis=1)
        sparse_memberships = sparse.csr_array(memberships)
        seeds = np.random.RandomState(draw_seed(rng))
        k = memberships.shape[1]
        self._trees: list[ExtraTreeRegressor] = []
        # On a few rows, scikit-learn's own forest spends nine tenths of its time on checks.
        with config_context(skip_parameter_validation=True):
            for _ in range(n_trees):
                checkpoint()
                tree = ExtraTreeRegressor(
                    max_features="sqrt",
                    min_samples_leaf=len(X) // _MOST_LEAVES + 1,
                    random_state=seeds,
                )
                outputs = memberships
                if k > _MOST_OUTPUTS:
                    outputs = sparse_memberships @ seeds.normal(size=(k, _MOST_OUTPUTS))
                tree.fit(X, outputs / weights[:, None], weights, check_input=False)
                self._trees.append(tree)
        # A leaf holds few classes, so its votes are sparse.
        rows_of_leaves = self._leaves(X).T.tocsr()
        scales = 1 / (n_trees * (rows_of_leaves @ weights) + _TINY)
        self._votes = rows_of_leaves @ sparse_memberships
        self._votes.data *= scales.repeat(np.diff(self._votes.indptr))

    def scores(self, X: Floats) -> Floats:
        """(n, k) log probabilities."""
        return np.log(self.probabilities(X) + LEAST_SHARE)

    def probabilities(self, X: Floats) -> Floats:
        parts = pieces(len(X), len(self._trees))
        return np.vstack([(self._leaves(X[rows]) @ self._votes).toarray() for rows in parts])

    def _leaves(self, X: np.ndarray) -> sparse.csr_array:
        """(n, nodes of all trees) a one for each leaf that a row reaches."""
        X = np.ascontiguousarray(X, np.float32)
        first_nodes = np.cumsum([0] + [tree.tree_.node_count for tree in self._trees])
        leaves = np.column_stack([tree.apply(X, check_input=False) for tree in self._trees])
        leaves += first_nodes[:-1]
        starts = np.arange(len(X) + 1) * len(self._trees)
        shape = len(X), first_nodes[-1]
        return sparse.csr_array((np.ones(leaves.size), leaves.ravel(), starts), shape)


class Kernel:
    """Kernel ridge regression, on distances that stress what tells the classes apart.

    Half of a squared distance is along the discriminant's slopes, and half along the columns, each
    weighed by the share of its variance that lies between the classes.
    """

    _RIDGE = 0.02
    _SHARPNESS = 6.0  # turns the regression's values, about 0 to 1, into log odds
    _LEAST_RELEVANCE = 0.1  # of the mean, as a column may matter only together with others
    _LEAST_VARIANCE = 0.1  # A column that is nearly constant in the known rows proves little.
    _MOST_ROWS = 1000  # since the time grows with their cube

    def __init__(self, X: Floats, memberships: Floats) -> None:
        self._map = self._stretching(X, memberships)
        stride = len(X) // self._MOST_ROWS + 1
        self._rows = X[::stride] @ self._map
        self._mean = memberships.mean(axis=0)
        gram = self._similarities(self._rows) + self._RIDGE * np.eye(len(self._rows))
        self._coefficients = np.linalg.solve(gram, memberships[::stride] - self._mean)

    def _stretching(self, X: Floats, memberships: Floats) -> Floats:
        sizes = memberships.sum(axis=0) + _TINY
        means = memberships.T @ X / sizes[:, None]
        between = sizes @ (means - X.mean(axis=0)) ** 2 / (X.var(axis=0) + self._LEAST_VARIANCE)
        relevance = between + self._LEAST_RELEVANCE * between.mean() + _TINY
        slopes = Discriminant(X, memberships).slopes
        slopes = slopes - slopes.mean(axis=1, keepdims=True)
        spread = (X @ slopes).var(axis=0).sum() + 1e-9
        return np.hstack([np.diag(np.sqrt(relevance / relevance.sum())), slopes / np.sqrt(spread)])

    def _similarities(self, rows: Floats) -> Floats:
        with config_context(skip_parameter_validation=True, assume_finite=True):
            return np.exp(euclidean_distances(rows, self._rows) / -2)

    def probabilities(self, X: Floats) -> Floats:
        values = self._similarities(X @ self._map) @ self._coefficients + self._mean
        return softmax(self._SHARPNESS * values)

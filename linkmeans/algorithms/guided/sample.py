"""The rows that are learned from and asked about, in the forms that the models need.

There are a few thousand at most, so that the wait for a question does not grow with the data.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import kneighbors_graph

from linkmeans.algorithms.classifiers.softmax import softmax
from linkmeans.algorithms.exemplars.selectors import nearest_rows
from linkmeans.algorithms.guided.answers import Pairs
from linkmeans.algorithms.guided.projection import projection_of
from linkmeans.algorithms.local.seeding import draw_distinct
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Bools, Floats, Ints, group_means, squared_norms
from linkmeans.data.problem import Problem
from linkmeans.data.scaling import Scaling

SAMPLE_ROWS = 4000
_MOST_GIVEN_LINKS = 1500  # whose rows are taken into a sample, which leaves room for other rows
_BLOCK_SIZES = 0.55, 0.45, 0.65, 0.3  # of the features, by trial; their squares sum to about 1
_BEND = 2 / 3  # standard deviations, beyond which a column is squared on a logarithmic scale
_NEIGHBOURS = 10  # enough to join up a cluster, and too few to bridge the gaps


class Sample:
    """Some ``rows`` of a problem, among them all that are ``needed``. Its own rows count from 0.

    Attributes
    ----------
    problem : the problem on these rows.
    points : the rows under the ``projection``; the columns' mean variance is 1.
    is_must_linked : which rows have a hard must-link.
    weights : the rows' weights, with a mean of 1.
    """

    def __init__(self, problem: Problem, needed: Ints, rng: np.random.Generator) -> None:
        links, weights = problem.constraints.by_position(), problem.sample_weight
        self.rows = np.arange(problem.n_rows)
        if problem.n_rows > max(SAMPLE_ROWS, 2 * problem.n_clusters):
            self.rows = _draw_rows(problem, needed, rng)
            links, weights = links[self.rows], weights[self.rows]
        self.problem = Problem(
            problem.points.X[self.rows],
            problem.n_clusters,
            constraints=links,
            sample_weight=weights,
        )
        self.weights = weights / weights.mean()
        self.projection = projection_of(self.problem, rng)
        self.points = self.projection.apply(self.problem.points.X)
        self.is_must_linked = np.bincount(links.closure_of)[links.closure_of] > 1
        self._all_rows = problem.points.X
        self._cuts: dict[int, Ints] = {}

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_wide(self) -> bool:
        return self.projection.axes is not None

    @cached_property
    def nearest(self) -> Ints:
        """For each of the problem's rows, the sample's row that is nearest to it."""
        X = self._all_rows
        if len(self) == X.shape[0]:
            return self.rows
        blocks = (
            self.projection.apply(X[part]) for part in pieces(X.shape[0], self.points.shape[1])
        )
        nearest = np.concatenate([nearest_rows(points, self.points)[0] for points in blocks])
        nearest[self.rows] = np.arange(len(self))
        return nearest

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        """The symmetric graph of nearest neighbours. Mutual neighbours count twice."""
        checkpoint()
        nearest = kneighbors_graph(self.points, min(_NEIGHBOURS, len(self) - 1))
        return nearest + nearest.T

    @cached_property
    def diffusion(self) -> sparse.csr_matrix:
        """The graph, normalised as by Zhou et al. (2004)."""
        scales = sparse.diags(np.asarray(self.graph.sum(axis=1)).ravel() ** -0.5)
        return (scales @ self.graph @ scales).tocsr()

    def averaged(self, values: Floats, times: int) -> Floats:
        """Each row's ``values`` replaced by the mean of its neighbours', so many times."""
        degrees = np.asarray(self.graph.sum(axis=1))
        for _ in range(times):
            values = self.graph @ values / degrees
        return values

    @cached_property
    def smoothed(self) -> Floats:
        """The points drawn towards the dense places, which sharpens clusters."""
        return self.averaged(self.points, 2)

    @cached_property
    def cluster_points(self) -> Floats:
        """What is clustered without supervision. Wide data is too noisy as it stands."""
        return self.smoothed if self.is_wide else self.points

    @cached_property
    def features(self) -> Floats:
        """What linear scores are taken of. A ridge favours the blocks by their sizes.

        Besides the points, these are their main directions of variance, the smoothed points, and
        how far out each column is, for classes that lie around others.
        """
        points = self.points
        if self.is_wide:
            return with_unit_variance(points + self.smoothed)
        outlying = np.arcsinh(points / _BEND) ** 2
        outlying = Scaling.standard(outlying).apply(outlying)
        blocks = map(with_unit_variance, (points, self.principal(1), self.smoothed, outlying))
        return np.hstack([size * block for size, block in zip(_BLOCK_SIZES, blocks, strict=True)])

    def principal(self, power: int) -> Floats:
        """The principal components, each stretched by this power of its deviation."""
        variances, axes = np.linalg.eigh(self.points.T @ self.points)
        return self.points @ axes * variances.clip(0) ** (power / 2)

    @cached_property
    def hierarchy(self) -> Floats:
        """Ward's tree of the rows."""
        checkpoint()
        return ward(pdist(self.cluster_points))

    def cells(self, count: int) -> Ints:
        """Each row's cluster, where the ``hierarchy`` is cut into at most ``count``."""
        if count not in self._cuts:
            self._cuts[count] = fcluster(self.hierarchy, count, "maxclust").astype(np.int64) - 1
        return self._cuts[count]

    def unexplored_cells(self, explored: Bools, count: int) -> list[Ints]:
        """Of ``count`` cells, those without an ``explored`` row, the heaviest first.

        Each is given as its rows, the central ones first.
        """
        cells = self.cells(count)
        weights = np.bincount(cells, self.weights)
        weights[cells[explored]] = 0.0
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        counted = self.weights > 0
        return [self._central_first(np.flatnonzero((cells == cell) & counted)) for cell in order]

    def _central_first(self, rows: Ints) -> Ints:
        points = self.cluster_points[rows]
        return rows[np.argsort(squared_norms(points - points.mean(axis=0)), kind="stable")]

    def by_distance(self, classes: Ints, count: int, rows: Ints | slice = slice(None)) -> Floats:
        """Rough probabilities of the ``rows``, from their distances to the means of the classes.

        ``classes`` is -1 for a row that has none.
        """
        points, known = self.cluster_points, classes >= 0
        means = group_means(points[known], np.ones(known.sum()), classes[known], count)
        squares = euclidean_distances(points[rows], means, squared=True)
        return softmax(-2 * squares / (squares.min(axis=1).mean() or 1.0))


def with_unit_variance(block: Floats) -> Floats:
    """Scaled so that the columns' variances sum to 1."""
    return block / (np.sqrt(block.var(axis=0).sum()) or 1.0)


def _draw_rows(problem: Problem, needed: Ints, rng: np.random.Generator) -> Ints:
    """The ``needed`` rows, those of many links, and others by lot."""
    links = Pairs.of(problem.constraints).rows
    linked = links[rng.permutation(len(links))[:_MOST_GIVEN_LINKS]]
    rows = np.union1d(needed, linked)
    odds = (problem.sample_weight > 0).astype(np.float64)
    odds[rows] = 0.0
    count = max(SAMPLE_ROWS - len(rows), SAMPLE_ROWS // 4, 2 * problem.n_clusters)
    return np.union1d(rows, draw_distinct(odds, rng, count))

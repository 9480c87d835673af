"""Step lengths (27) and the concavity cut (24) at a clustering of the closures.

On the feasible region, π(y − y⁰) of (24) equals Σ_l Σ_{i≠j(l)} y_li / θ_li. So a cut is the (m, k)
table of 1/θ, with zeros at the clustering itself, and asks for a score of at least 1.
"""

import numpy as np
from scipy.spatial.distance import cdist

from linkmeans.data.arrays import Bools, Floats, Ints, group_means
from linkmeans.data.closures import Closures

# Any shorter step is valid too. This keeps the moves of nearly weightless closures visible to
# solvers: they would otherwise add nothing to a score, and slip through the stop test.
LONGEST_STEP = 10_000
_BISECTIONS = 45


class Vertex:
    """A clustering Y⁰, and the SSE along each edge that moves closure l from cluster j to i."""

    def __init__(self, closures: Closures, labels: Ints) -> None:
        self.closures, self.labels = closures, labels
        k, self.own = closures.n_clusters, (np.arange(len(closures)), labels)
        centres = centroids(closures, labels)
        if closures.shared_metric:
            distances = cdist(closures.means[0], centres, "sqeuclidean")
        else:
            distances = np.hstack(
                [cdist(closures.means[i], centres[[i]], "sqeuclidean") for i in range(k)]
            )
        scatter = np.broadcast_to(closures.scatter.T, distances.shape)
        self.sse = float(closures.weights @ distances[self.own] + scatter[self.own].sum())

        # Weights add up to 1 and costs are shares of the total, so no product overflows.
        self.unit, weight = closures.total or 1.0, closures.weights.sum()
        self.r = closures.weights[:, None] / weight
        self.n_i = np.bincount(labels, self.r[:, 0], k).astype(np.float64)
        self.n_j = self.n_i[labels, None]
        self.a = distances / self.unit * weight  # ‖m_l − c_i‖² in M_i
        self.b = self.a[self.own][:, None]  # ‖m_l − c_j‖² in M_j
        self.w = (scatter - scatter[self.own][:, None]) / self.unit  # w_i − w_j

    def best_neighbour(self) -> tuple[Ints, float]:
        """The best clustering that one valid move, or none, leads to; and its SSE."""
        changes = _change(1.0, self.r, self.n_i, self.n_j, self.a, self.b, self.w)
        changes[blocked_moves(self.closures, self.labels)] = np.inf
        changes[self.own] = 0.0
        closure, cluster = np.unravel_index(changes.argmin(), changes.shape)
        if changes[closure, cluster] == 0:
            return self.labels, self.sse
        labels = self.labels.copy()
        labels[closure] = cluster
        return labels, Vertex(self.closures, labels).sse

    def step_lengths(self, gamma: float) -> Floats:
        """θ_li: the largest s from 1 to n_j/r at which the SSE is at least ``gamma``, or else 1.

        Under a shared metric the cubic of (27) is a quadratic. Otherwise the root is bisected.
        """
        slack = max(self.sse - gamma, 0.0) / self.unit
        r, n_i, n_j, a, b = self.r, self.n_i, self.n_j, self.a, self.b
        # In t = s·r, the SSE is at least γ while A·t² − B·t − C ≤ 0.
        A = slack + n_i * a + n_j * b
        B = slack * (n_j - n_i) + n_i * n_j * (a - b)
        C = slack * n_i * n_j
        root = np.sqrt(B * B + 4 * A * C)
        longest = max(LONGEST_STEP, len(self.closures))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            t = np.where(B >= 0, (B + root) / (2 * A), 2 * C / (root - B))
            caps = np.fmin(n_j / r, longest)
            steps = np.where((A > 0) & (r > 0), np.fmin(t / r, caps), caps).clip(min=1)
        if (cubic := self.w != 0).any():
            edges = [np.broadcast_to(x, a.shape)[cubic] for x in (caps, r, n_i, n_j, a, b, self.w)]
            steps[cubic] = _bisect(slack, *edges)
        steps[self.own] = np.inf
        return steps

    def cut(self, gamma: float) -> Floats:
        """The (m, k) coefficients of a cut that keeps every clustering better than ``gamma``."""
        return 1 / self.step_lengths(gamma)


def centroids(closures: Closures, labels: Ints) -> Floats:
    """(k, d): the centroids (2), each in the coordinates of its own metric."""
    k, g = closures.n_clusters, len(closures.means)
    by_metric = [group_means(means, closures.weights, labels, k) for means in closures.means]
    return np.array([by_metric[j % g][j] for j in range(k)])


def scores(cuts: Floats, labels: Ints) -> Floats:
    """The left side of each of the (c, m, k) ``cuts`` at a clustering."""
    return cuts[:, np.arange(len(labels)), labels].sum(axis=1)


def blocked_moves(closures: Closures, labels: Ints) -> Bools:
    """(m, k): the clusters outside F_l of (17), which hold a closure cannot-linked to l."""
    blocked = np.zeros((len(closures), closures.n_clusters), bool)
    blocked[closures.cannot_link, labels[closures.cannot_link[:, ::-1]]] = True
    return blocked


def _change(
    s: Floats | float, r: Floats, n_i: Floats, n_j: Floats, a: Floats, b: Floats, w: Floats
) -> Floats:
    """Corollary 1: what moving the fraction s of a closure adds to the SSE."""
    t = s * r
    joined, left = n_i + t, n_j - t
    gained = t * a * n_i / np.where(joined > 0, joined, np.inf)
    saved = t * b * n_j / np.where(left > 0, left, np.inf)
    return s * w + gained - saved


def _bisect(slack: float, caps: Floats, *edge: Floats) -> Floats:
    """The lower end of a narrow bracket of the step length, which is the safe one.

    The cap itself is never tried: unless b = 0, the SSE falls to −∞ on the way there.
    """
    low, high = np.ones(len(caps)), caps.clip(min=1)
    high[slack + _change(low, *edge) < 0] = 1
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        holds = (slack + _change(middle, *edge) >= 0) & (middle < caps * (1 - 1e-12))
        low, high = np.where(holds, middle, low), np.where(holds, high, middle)
    return low

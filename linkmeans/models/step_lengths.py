"""Step lengths (27) and the concavity cut (24) at a clustering of the closures.

On the feasible region, π(y − y⁰) of (24) equals Σ_l Σ_{i≠j(l)} y_li / θ_li. So a cut is the (m, k)
table of 1/θ, with zeros at the clustering itself, and asks for a score of at least 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.metric import squared_distances
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.models.contests import levelled

# Any shorter step is valid too. This keeps the moves of nearly weightless closures visible to
# solvers: they would otherwise add nothing to a score, and slip through the stop test.
LONGEST_STEP = 10_000
_BISECTIONS = 45  # of the logarithm of a step, which leave it accurate to about twelve digits
_BELOW_THE_CAP = 1 - 1e-12  # Any nearer to an emptied cluster, n_j − s·r is rounding noise.


class _Edges(NamedTuple):
    """The terms of Corollary 1 for moving closure l from cluster j to i. They broadcast to (m, k).

    Weights add up to 1 and costs are shares of the total, so no product overflows.
    """

    r: Floats  # the closure's weight
    n_i: Floats  # the weight of the cluster that it joins
    n_j: Floats  # and of the one that it leaves
    a: Floats  # ‖m_l − c_i‖² in M_i
    b: Floats  # ‖m_l − c_j‖² in M_j
    w: Floats  # w_li − w_lj, the change in the closure's own scatter

    def change(self, s: Floats | float) -> Floats:
        """Corollary 1: what moving the fraction s of the closure adds to the SSE."""
        t = s * self.r
        joined, left = self.n_i + t, self.n_j - t
        gained = t * self.a * self.n_i / np.where(joined > 0, joined, np.inf)
        saved = t * self.b * self.n_j / np.where(left > 0, left, np.inf)
        return s * self.w + gained - saved

    def only(self, chosen: Bools) -> "_Edges":
        """The edges that the (m, k) mask has ``chosen``, in flat arrays."""
        return _Edges(*(np.broadcast_to(term, chosen.shape)[chosen] for term in self))


class Vertex:
    """A clustering Y⁰, and the SSE along each edge that moves one closure to another cluster.

    A ``cut_rule`` of Tuy's method is given one at each cut.

    Parameters
    ----------
    closures : Closures
        The ``closures`` of a `Problem`.
    labels : ndarray of shape (n_closures,)
        Each closure's cluster.

    Attributes
    ----------
    sse : float
        At the clustering.

    Examples
    --------
    >>> import numpy as np
    >>> from linkmeans import Problem, models
    >>> closures = Problem([[0], [2], [2], [5]], 2).closures
    >>> vertex = models.Vertex(closures, np.array([0, 1, 1, 1]))
    >>> vertex.step_lengths(vertex.sse).round(3).tolist()
    [[inf, 1.0], [1.286, inf], [1.286, inf], [1.703, inf]]
    """

    def __init__(self, closures: Closures, labels: Ints) -> None:
        self.closures = closures
        self.labels = labels
        self.sse = closures.sse(labels)
        self._own = np.arange(len(closures)), labels  # the ones of Y⁰
        self._unit = closures.total or 1.0

        total_weight = closures.weights.sum()
        r = closures.weights / total_weight
        sizes = np.bincount(labels, r, closures.n_clusters).astype(np.float64)
        distances = squared_distances(closures.means, closures.centroids(labels))
        distances = distances / self._unit * total_weight
        scatter = np.broadcast_to(closures.scatter.T, distances.shape)
        self._edges = _Edges(
            r=r[:, None],
            n_i=sizes,
            n_j=sizes[labels, None],
            a=distances,
            b=distances[self._own][:, None],
            w=(scatter - scatter[self._own][:, None]) / self._unit,
        )

    def best_neighbour(self) -> tuple[Ints, float]:
        """The best clustering that one valid move, or none, leads to; and its SSE."""
        changes = self._edges.change(1.0)
        changes[blocked_moves(self.closures, self.labels)] = np.inf
        if (limits := self.closures.linear_constraints) is not None:
            changes[misses_after_moves(limits, self.labels, np.sign) > 0] = np.inf
        changes[self._own] = 0.0
        closure, cluster = np.unravel_index(changes.argmin(), changes.shape)
        if changes[closure, cluster] == 0:
            return self.labels, self.sse
        labels = self.labels.copy()
        labels[closure] = cluster
        if not self.closures.keeps_limits(labels):  # by a rounding error
            return self.labels, self.sse
        return labels, self.closures.sse(labels)

    def step_lengths(self, gamma: float) -> Floats:
        """θ_li: the largest s from 1 to n_j/r at which the SSE is at least ``gamma``, or else 1.

        Under a shared metric the cubic of (27) is a quadratic. Otherwise the root is bisected.

        Parameters
        ----------
        gamma : float
            The best SSE so far.
        """
        edges = self._edges
        slack = max(self.sse - gamma, 0.0) / self._unit
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            caps = np.fmin(edges.n_j / edges.r, max(LONGEST_STEP, len(self.closures)))
        steps = _quadratic_steps(edges, slack, caps)
        cubic = edges.w != 0
        if cubic.any():
            caps = np.broadcast_to(caps, cubic.shape)
            steps[cubic] = _bisected_steps(edges.only(cubic), slack, caps[cubic])
        steps[self._own] = np.inf
        return steps

    def cut(self, gamma: float) -> Floats:
        """The (m, k) coefficients of a cut that keeps every clustering better than ``gamma``.

        They are 1/θ. Where the cannot-links would make (25) slow to solve, some are raised.

        Parameters
        ----------
        gamma : float
            The best SSE so far.
        """
        return levelled(1 / self.step_lengths(gamma), self.closures)


# From a vertex and γ to the (m, k) coefficients of a cut, as ``Vertex.cut``.
CutRule = Callable[[Vertex, float], Floats]


def scores(cuts: Floats, labels: Ints) -> Floats:
    """The left side of each of the (c, m, k) ``cuts`` at a clustering."""
    return cuts[:, np.arange(len(labels)), labels].sum(axis=1)


def blocked_moves(closures: Closures, labels: Ints) -> Bools:
    """(m, k): the clusters outside F_l of (17), which hold a closure cannot-linked to l."""
    blocked = np.zeros((len(closures), closures.n_clusters), bool)
    p, q = closures.cannot_link.T
    blocked[p, labels[q]] = True
    blocked[q, labels[p]] = True
    return blocked


def misses_after_moves(
    limits: SideConstraints, labels: Ints, price: Callable[[Floats], Floats] = np.positive
) -> Floats:
    """(m, k): after each single move, the ``price`` of each constraint's miss, summed.

    A move takes out the closure's present terms, and then puts in those of its new cluster.
    """
    m, k = len(labels), limits.n_clusters
    lower, upper = limits.lower - limits.tolerance, limits.upper + limits.tolerance

    def misses(values: Floats, which: Ints | slice) -> Floats:
        return price(np.maximum(lower[which] - values, values - upper[which]).clip(min=0))

    values = limits.values(labels)
    before = misses(values, slice(None))
    entries = limits.matrix.tocoo()
    which, closure = entries.row, entries.col // k
    present = entries.col % k == labels[closure]
    # For each entry, the left side of its constraint without its closure's present term.
    pair = np.unique(which.astype(np.int64) * m + closure, return_inverse=True)[1]
    without = values[which] - np.bincount(pair, np.where(present, entries.data, 0.0))[pair]
    taken_out = misses(without, which)
    leaving = np.bincount(closure[present], (taken_out - before[which])[present], m)
    joining = np.bincount(entries.col, misses(without + entries.data, which) - taken_out, m * k)
    return before.sum() + leaving[:, None] + joining.reshape(m, k)


def _quadratic_steps(edges: _Edges, slack: float, caps: Floats) -> Floats:
    """The step lengths, from 1 to ``caps``, of the edges on which no scatter changes.

    ``slack`` is SSE − γ. In t = s·r, the SSE is at least γ while A·t² − B·t − C ≤ 0.
    """
    r, n_i, n_j, a, b, _ = edges
    A = slack + n_i * a + n_j * b
    B = slack * (n_j - n_i) + n_i * n_j * (a - b)
    C = slack * n_i * n_j
    root = np.sqrt(B * B + 4 * A * C)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # The larger solution, in whichever of its two forms loses no digits.
        t = np.where(B >= 0, (B + root) / (2 * A), 2 * C / (root - B))
        return np.where((A > 0) & (r > 0), np.fmin(t / r, caps), caps).clip(min=1)


def _bisected_steps(edges: _Edges, slack: float, caps: Floats) -> Floats:
    """The lower end of a narrow bracket of each step length, which is the safe one.

    The cap itself is never tried: unless b = 0, the SSE falls to −∞ on the way there.
    """
    low, high = np.ones(len(caps)), caps.clip(min=1)
    high[slack + edges.change(low) < 0] = 1
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        holds = (slack + edges.change(middle) >= 0) & (middle < caps * _BELOW_THE_CAP)
        low = np.where(holds, middle, low)
        high = np.where(holds, high, middle)
    return low

"""Whole choices of k centres, drawn from the fractional solution and the incumbent."""

import numpy as np
from scipy import sparse

from linkmeans.algorithms.exact.goal import Clustering, Goal
from linkmeans.algorithms.exact.partition.frame import Frame
from linkmeans.algorithms.exact.partition.gains import Items
from linkmeans.algorithms.exact.partition.state import Solution
from linkmeans.data.arrays import Bools, Floats, Ints, group_means, squared_norms
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_SAMPLE_PER_CLUSTER = 300  # closures, that suffice to tell how far clusters overlap
_ALIKE_POWER = 8  # Clusters that share nine tenths count nearly half for each other.
_FREE_POWER = 4  # A cluster of which a sixth is taken is half as welcome.
_NOISE = 0.5  # the spread of a score's random factor, as a logarithm
_PATCH_SIZES = 3, 20  # the fewest and the most neighbouring clusters that are replaced together
_MOST_PATCHES = 3
_RIVAL_DRAWS = 0.8  # for each cluster, in one turn
_RIVAL_PATIENCE = 0.5  # for each cluster: the draws that fail in a row before a fresh start
_NOISE_IN_SSE = 1e-9  # relative


class Rounding:
    """Takes in turn the centre that is most used, with its near twins, and least taken already.

    With many clusters a whole draw is right in some places and wrong in others. So it also redraws
    only patches of the incumbent, where its clusters gain less than they should at these prices.
    """

    def __init__(
        self,
        items: Items,
        prices: Floats,
        solution: Solution,
        kinds: Ints,
        rng: np.random.Generator,
    ) -> None:
        self.items, self.prices, self.kinds, self.rng = items, prices, kinds, rng
        self.pool = solution.pool
        stride = 1 + len(prices) // (_SAMPLE_PER_CLUSTER * len(kinds))
        self.sample = np.arange(0, len(prices), stride)
        shares = solution.shares[:, self.sample]
        self.held = shares @ sparse.diags_array(items.weights[self.sample])
        self.overlaps = sparse.csr_array(self.held @ shares.T)
        self.masses = self.overlaps.diagonal().clip(min=1e-300)
        pairs = self.overlaps.tocoo()
        alike = pairs.data / np.maximum(self.masses[pairs.row], self.masses[pairs.col])
        usage = alike**_ALIKE_POWER * self.pool.usage[pairs.col]
        self.support = np.bincount(pairs.row, usage, len(self.masses))

    def whole(self) -> Floats:
        """(k, d) centres, all from the fractional solution."""
        k = len(self.kinds)
        centres = np.empty((k, self.items.points.shape[1]))
        return self._fill(centres, np.ones(k, bool), np.ones(len(self.masses)))

    def patched(self, labels: Ints) -> Floats:
        """(k, d) the centres of ``labels``, with some patches redrawn."""
        items, rng, k = self.items, self.rng, len(self.kinds)
        centres = group_means(items.points, items.weights, labels, k)
        costs = items.weights * squared_norms(items.points - centres[labels])
        gains = np.bincount(labels, self.prices - costs, k)
        losses = gains.max() - gains + 1e-9
        vacant = np.zeros(k, bool)
        for seed in rng.choice(k, rng.integers(_MOST_PATCHES) + 1, p=losses / losses.sum()):
            nearest = np.argsort(squared_norms(centres - centres[seed]))
            vacant[nearest[: rng.integers(*_PATCH_SIZES, endpoint=True)]] = True
        return self._fill(centres, vacant, self.held @ vacant[labels[self.sample]] / self.masses)

    def _fill(self, centres: Floats, vacant: Bools, free: Floats) -> Floats:
        """Give each ``vacant`` cluster a centre. Of each candidate, a share is ``free``."""
        scores = self.support * self.rng.lognormal(0, _NOISE, len(free))
        while vacant.any():
            wanted = np.bincount(self.kinds, vacant)[self.pool.kinds] > 0
            centre = np.where(wanted, scores * free.clip(min=0) ** _FREE_POWER, -1.0).argmax()
            cluster = (vacant * (1 + (self.kinds == self.pool.kinds[centre]))).argmax()
            centres[cluster], vacant[cluster] = self.pool.centres[centre], False
            entries = slice(*self.overlaps.indptr[centre : centre + 2])
            others = self.overlaps.indices[entries]
            free[others] -= self.overlaps.data[entries] / self.masses[others]
        return centres


class Rival:
    """A clustering that is drawn whole and then patched, as patches alone get stuck."""

    def __init__(self, goal: Goal, frame: Frame) -> None:
        self.goal, self.frame = goal, frame
        self._best: Clustering | None = None
        self._failures = 0

    def improve(self, rounding: Rounding, closures: Closures, deadline: Deadline) -> None:
        """Take a turn at a node with these ``closures``. Every draw is offered to the goal."""
        k = len(self.frame.kinds)
        for _ in range(int(_RIVAL_DRAWS * k)):
            if deadline.expired:
                return
            best = self._best if self._failures < _RIVAL_PATIENCE * k else None
            if best is None:
                centres = rounding.whole()
            else:
                centres = rounding.patched(closures.contract(best.labels))
            found = self.goal.offer_centres(self.frame.unframed(centres))
            self._failures += 1
            if found is not None and (best is None or found.sse < best.sse * (1 - _NOISE_IN_SSE)):
                self._best, self._failures = found, 0

"""How the compiled moves see size limits and side constraints: as r bounded sums.

The first k are the clusters' loads. Each closure lists its terms in the others. The moves either
keep all bounds, or relax them by the method of multipliers (Rockafellar 1973), which charges

    φ(v) = ρ/2 · dist(v + λ/ρ, [lower, upper])²

for a sum v. The multiplier λ is a price for each unit of v, and ρ is the stiffness.

numba's cache does not notice a change to this file: delete ``__pycache__`` after editing it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from linkmeans.algorithms.runtime.compiled import inlined
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.closures import Closures

NONE_BROKEN = -1

_STIFFENING = 1.12  # of all constraints in each cold pass, so that they hold in the end
_ENOUGH_PROGRESS = 0.5  # An excess that keeps more than this share in a pass has stalled, ...
_BOOST = 1.5  # ... and its constraint gets this much stiffer. Otherwise it softens again.
_MOST_BOOST = 1e30  # keeps the stiffness of an impossible constraint finite


class LimitArrays(NamedTuple):
    """The constraints on m closures, whose side constraints have t terms in all."""

    loads: Floats  # (m,)
    first_term: Ints  # (m + 1,) the terms of l are first_term[l] to first_term[l + 1]
    cluster: NDArray[np.int32]  # (t,) in which the closure adds the term
    constraint: NDArray[np.int32]  # (t,) to which it adds it
    coefficient: Floats  # (t,)
    lower: Floats  # (r,)
    upper: Floats  # (r,)
    scale: Floats  # (r,) k over the sum of the squared coefficients, which gives ρ its unit

    @classmethod
    def of(cls, closures: Closures) -> "LimitArrays":
        """Bounds get half their tolerance, which leaves the rest to sums in another order."""
        m, k, side = len(closures), closures.n_clusters, closures.side_constraints
        loads, lower, upper = np.zeros(m), np.full(k, -np.inf), np.full(k, np.inf)
        if closures.sizes is not None:
            sizes = closures.sizes.tightened()
            loads = sizes.loads
            margin = 0.0 if sizes.step else sizes.tolerance / 2  # Whole loads add up exactly.
            lower, upper = sizes.lower - margin, sizes.upper + margin
        squares = np.full(k, loads @ loads)
        closure = cluster = constraint = np.empty(0, np.int64)
        coefficient = np.empty(0)
        if side is not None:
            terms = side.matrix.tocsc().tocoo()  # sorted by closure, and then by cluster
            closure, cluster = np.divmod(terms.col, k)
            constraint, coefficient = k + terms.row, terms.data
            lower = np.concatenate([lower, side.lower - side.tolerance / 2])
            upper = np.concatenate([upper, side.upper + side.tolerance / 2])
            squares = np.concatenate([squares, np.bincount(terms.row, terms.data**2, len(side))])
        return cls(
            loads=loads,
            first_term=closure.searchsorted(np.arange(m + 1)),
            cluster=cluster.astype(np.int32),
            constraint=constraint.astype(np.int32),
            coefficient=coefficient,
            lower=lower,
            upper=upper,
            scale=k / np.where(squares > 0, squares, 1.0),
        )

    def matrix(self, k: int) -> sparse.csr_array:
        """(r, m·k) all coefficients, with that of closure l in cluster j in column l·k + j."""
        m, r = len(self.loads), len(self.lower)
        closure = np.repeat(np.arange(m), np.diff(self.first_term))
        rows = np.append(np.tile(np.arange(k), m), self.constraint)
        columns = np.append(np.arange(m * k), closure * k + self.cluster)
        values = np.append(np.repeat(self.loads, k), self.coefficient)
        return sparse.csr_array((values, (rows, columns)), (r, m * k))


class Limits(NamedTuple):
    """The constraints, their sums at the present clustering, and their multipliers."""

    given: LimitArrays
    value: Floats  # (r,) v
    relaxed: Bools  # (1,) whether a move may break a bound
    still: Bools  # (1,) whether moves are rated as if the centres stood still
    frozen: Bools  # (1,) whether the passes leave λ and ρ as they are

    multiplier: Floats  # (r,) λ
    stiffness: Floats  # (r,) ρ = softest · boost · scale
    shift: Floats  # (r,) λ/ρ
    softest: Floats  # (1,) in units of cost
    boost: Floats  # (r,)
    last_excess: Floats  # (r,) over the upper bound or, if negative, under the lower one

    # (m,) the drift of the centres that does as much to a closure's lead as one unit of price.
    drift_per_price: Floats

    @classmethod
    def allocate(cls, given: LimitArrays) -> "Limits":
        r = len(given.lower)
        return cls(
            given=given,
            value=np.zeros(r),
            relaxed=np.zeros(1, bool),
            still=np.zeros(1, bool),
            frozen=np.zeros(1, bool),
            multiplier=np.zeros(r),
            stiffness=np.ones(r),
            shift=np.zeros(r),
            softest=np.ones(1),
            boost=np.ones(r),
            last_excess=np.zeros(r),
            drift_per_price=np.zeros(len(given.loads)),
        )

    def relax(self, softest: float) -> None:
        """Let moves break the bounds, at the present multipliers and a fresh stiffness."""
        self.relaxed[0], self.frozen[0] = True, False
        self.softest[0] = softest
        self.boost.fill(1.0)
        self.last_excess.fill(0.0)
        np.multiply(self.given.scale, softest, out=self.stiffness)
        np.divide(self.multiplier, self.stiffness, out=self.shift)

    def stiffen_broken(self, factor: float, least_penalty: float) -> None:
        """Freeze the multipliers, and make broken constraints dearer, as in the breakout method.

        Each ρ grows by the ``factor``, and until the excess costs the ``least_penalty``.
        """
        self.frozen[0] = True
        excess = self.value - self.value.clip(self.given.lower, self.given.upper)
        broken = np.flatnonzero(excess)
        enough = 2 * least_penalty / excess[broken] ** 2
        self.stiffness[broken] = np.maximum(factor * self.stiffness[broken], enough)
        np.divide(self.multiplier, self.stiffness, out=self.shift)


# The sums


@inlined
def terms(limits: Limits, closure: int) -> range:
    return range(limits.given.first_term[closure], limits.given.first_term[closure + 1])


@inlined
def terms_in(limits: Limits, closure: int, cluster: int) -> range:
    """The closure's terms in one cluster, by bisection."""
    clusters, last = limits.given.cluster, limits.given.first_term[closure + 1]
    start, end = limits.given.first_term[closure], last
    while start < end:
        middle = (start + end) // 2
        if clusters[middle] < cluster:
            start = middle + 1
        else:
            end = middle
    while end < last and clusters[end] == cluster:
        end += 1
    return range(start, end)


@inlined
def tally(limits: Limits, closure: int, cluster: int, sign: float) -> None:
    """Count a closure in a cluster or, with the ``sign`` −1, no longer."""
    given = limits.given
    limits.value[cluster] += sign * given.loads[closure]
    for term in terms_in(limits, closure, cluster):
        limits.value[given.constraint[term]] += sign * given.coefficient[term]


@inlined
def tally_move(limits: Limits, closure: int, here: int, there: int) -> None:
    tally(limits, closure, here, -1.0)
    tally(limits, closure, there, 1.0)


@inlined
def _beyond(limits: Limits, constraint: int, value: float) -> float:
    """How far a ``value`` is above the constraint's bounds or, if negative, below them."""
    above = value - limits.given.upper[constraint]
    below = value - limits.given.lower[constraint]
    return max(above, 0.0) + min(below, 0.0)


@inlined
def excess(limits: Limits, constraint: int) -> float:
    return _beyond(limits, constraint, limits.value[constraint])


@inlined
def broken_at(limits: Limits, closure: int, cluster: int) -> int:
    """A broken constraint in which the closure counts when in that cluster, or ``NONE_BROKEN``."""
    if excess(limits, cluster) != 0:
        return cluster
    for term in terms_in(limits, closure, cluster):
        constraint = limits.given.constraint[term]
        if excess(limits, constraint) != 0:
            return constraint
    return NONE_BROKEN


@inlined
def broken_by(limits: Limits, chain: Ints, labels: Ints, target: Ints) -> int:
    """A constraint that the tallied moves of ``chain`` break, looking at the last move first."""
    for place in range(len(chain) - 1, -1, -1):
        closure = chain[place]
        broken = broken_at(limits, closure, target[closure])
        if broken == NONE_BROKEN:
            broken = broken_at(limits, closure, labels[closure])
        if broken != NONE_BROKEN:
            return broken
    return NONE_BROKEN


@inlined
def keeps_limits(limits: Limits, chain: Ints, labels: Ints, target: Ints) -> bool:
    """Whether the closures of ``chain`` may go to their targets."""
    if limits.relaxed[0]:
        return True
    for place in range(len(chain)):
        tally_move(limits, chain[place], labels[chain[place]], target[chain[place]])
    broken = broken_by(limits, chain, labels, target)
    for place in range(len(chain)):
        tally_move(limits, chain[place], target[chain[place]], labels[chain[place]])
    return broken == NONE_BROKEN


# The method of multipliers


@inlined
def add_prices(limits: Limits, closure: int, cost: Floats) -> None:
    """Add what the closure pays in each cluster at the multipliers alone."""
    given = limits.given
    for j in range(len(cost)):
        cost[j] += given.loads[closure] * limits.multiplier[j]
    for term in terms(limits, closure):
        price = limits.multiplier[given.constraint[term]]
        cost[given.cluster[term]] += given.coefficient[term] * price


@inlined
def marginal_price(limits: Limits, constraint: int) -> float:
    """φ′, at the present sum."""
    shifted = limits.value[constraint] + limits.shift[constraint]
    return limits.stiffness[constraint] * _beyond(limits, constraint, shifted)


@inlined
def _rise(limits: Limits, constraint: int, added: float) -> float:
    """φ(v + added) − φ(v)."""
    shifted = limits.value[constraint] + limits.shift[constraint]
    before = _beyond(limits, constraint, shifted)
    after = _beyond(limits, constraint, shifted + added)
    return 0.5 * limits.stiffness[constraint] * (after - before) * (after + before)


@inlined
def add_penalties(limits: Limits, closure: int, own: int, cost: Floats) -> None:
    """Add what the closure adds to all φ in each cluster, against being in none."""
    given = limits.given
    load = given.loads[closure]
    tally(limits, closure, own, -1.0)
    for j in range(len(cost)):
        cost[j] += _rise(limits, j, load)
    for term in terms(limits, closure):
        cost[given.cluster[term]] += _rise(limits, given.constraint[term], given.coefficient[term])
    tally(limits, closure, own, 1.0)


@inlined
def tally_and_charge(limits: Limits, closure: int, here: int, there: int) -> tuple[float, float]:
    """``tally_move``. Returns what the move costs at the multipliers, and what it adds to all φ."""
    given = limits.given
    price = penalty = 0.0
    for joins in range(2):
        cluster, sign = (there, 1.0) if joins else (here, -1.0)
        price += sign * given.loads[closure] * limits.multiplier[cluster]
        penalty += _rise(limits, cluster, sign * given.loads[closure])
        for term in terms_in(limits, closure, cluster):
            constraint, added = given.constraint[term], sign * given.coefficient[term]
            price += added * limits.multiplier[constraint]
            penalty += _rise(limits, constraint, added)
        tally(limits, closure, cluster, sign)
    return price, penalty


@inlined
def update_multipliers(limits: Limits, cold: bool) -> int:
    """λ ← φ′ and a new ρ, after a pass. Returns the number of broken constraints."""
    if cold:
        limits.softest[0] *= _STIFFENING
    n_broken = 0
    for constraint in range(len(limits.value)):
        now, last = excess(limits, constraint), limits.last_excess[constraint]
        limits.last_excess[constraint] = now
        n_broken += now != 0
        if limits.frozen[0]:
            continue
        boost = limits.boost[constraint]
        if now * last > 0 and abs(now) > _ENOUGH_PROGRESS * abs(last):
            boost = min(boost * _BOOST, _MOST_BOOST)
        else:
            boost = max(boost / _BOOST, 1.0)
        limits.boost[constraint] = boost
        multiplier = marginal_price(limits, constraint)
        stiffness = limits.softest[0] * boost * limits.given.scale[constraint]
        limits.multiplier[constraint] = multiplier
        limits.stiffness[constraint] = stiffness
        limits.shift[constraint] = multiplier / stiffness
    return n_broken


@inlined
def is_stalled(limits: Limits) -> bool:
    """Whether an excess has stalled that is larger than chance would leave: √size for a size."""
    stalled = False
    for constraint in range(len(limits.boost)):
        large = limits.last_excess[constraint] ** 2 * limits.given.scale[constraint] > 1
        stalled |= large and limits.boost[constraint] > 1
    return stalled


@inlined
def duality_gap(limits: Limits) -> float:
    """What the room left within the bounds is worth at the multipliers. Infinite while relaxed."""
    if limits.relaxed[0]:
        return math.inf
    worth = 0.0
    for constraint in range(len(limits.value)):
        multiplier = limits.multiplier[constraint]
        if multiplier > 0:
            worth += multiplier * (limits.given.upper[constraint] - limits.value[constraint])
        elif multiplier < 0:
            worth += multiplier * (limits.given.lower[constraint] - limits.value[constraint])
    return worth

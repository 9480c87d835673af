"""The assignment step of Lloyd's method under size limits, as a transportation problem.

Each closure goes to the cluster of least cost plus price. Then load flows from overfull clusters to
underfull ones by successive shortest paths, on a graph of k + 1 nodes. The arc a → b costs the
cheapest move of a unit of load from a to b. The last node, the sink, takes up the slack between
the limits: each cluster sends it a *quota* that lies within them. The prices are the potentials.

This solves the linear relaxation exactly, so with equal loads and no links it is the best valid
assignment. Otherwise a few closures end split, and go to the cluster that has most of them.

numba's cache does not notice a change to ``moves.py``: delete ``__pycache__`` after editing it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkmeans.algorithms.local import moves
from linkmeans.algorithms.local.limits import Limits, add_prices
from linkmeans.algorithms.local.state import InstanceArrays, State
from linkmeans.algorithms.runtime.compiled import inlined, lean
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.deadline import Deadline

_NEGLIGIBLE = 1e-9  # of the total load: well above the tolerance that is part of the limits
_SOURCE = -1  # what comes before the first node of a path
_FIRST_STALE_STEPS = 2  # in which new centres find their places, so that old prices mislead
_STALE_SHARE = 0.1  # of the closures; if it takes more paths, the centres are still moving far
_MOST_PATHS_PER_CLOSURE = 10  # Only slivers of load, left by rounding errors, could need more.


class Network(NamedTuple):
    """A flow of the loads to the clusters, and the scratch space of Dijkstra's algorithm."""

    unit_cost: Floats  # (m, k) of each closure in each cluster, for a unit of its load
    member: NDArray[np.int32]  # (k, m) begins with the closures that have load in the cluster
    amount: Floats  # (k, m) how much each of them has there
    n_members: Ints  # (k,)
    arc_cost: Floats  # (k, k)
    arc_closure: Ints  # (k, k) whose move that is

    quota: Floats  # (k,)
    surplus: Floats  # (k + 1,) what flows into a node and not out
    potential: Floats  # (k + 1,)
    distance: Floats  # (k + 1,)
    previous: Ints  # (k + 1,)
    settled: Bools  # (k + 1,)

    @classmethod
    def allocate(cls, m: int, k: int) -> "Network":
        return cls(
            unit_cost=np.empty((m, k)),
            member=np.empty((k, m), np.int32),
            amount=np.empty((k, m)),
            n_members=np.empty(k, np.int64),
            arc_cost=np.empty((k, k)),
            arc_closure=np.empty((k, k), np.int64),
            quota=np.empty(k),
            surplus=np.empty(k + 1),
            potential=np.empty(k + 1),
            distance=np.empty(k + 1),
            previous=np.empty(k + 1, np.int64),
            settled=np.empty(k + 1, bool),
        )


class Transport:
    """Assignment steps for one run of Lloyd's method on a ``state``."""

    def __init__(self, data: InstanceArrays, state: State, limits: Limits) -> None:
        self.data, self.state, self.limits = data, state, limits
        self.m, k = len(state.labels), len(state.cost)
        self.net = Network.allocate(self.m, k)
        self.negligible = _NEGLIGIBLE * limits.given.loads.sum()
        self.paths_per_call = int(moves.WORK_PER_CALL / (k * k + self.m)) + 1
        self.stale_steps = _FIRST_STALE_STEPS

    def assign(self, deadline: Deadline) -> None:
        """New labels and prices for the present centres."""
        state, limits, net = self.state, self.limits, self.net
        if self.stale_steps > 0:
            _build(self.data, state, limits, net, True)
            _price_the_borders(limits, net)
        _build(self.data, state, limits, net, False)
        n_paths = 0
        while n_paths < _MOST_PATHS_PER_CLOSURE * self.m and not deadline.expired:
            new_paths = _flow(state, limits, net, self.negligible, self.paths_per_call)
            n_paths += new_paths
            if new_paths < self.paths_per_call:
                break
        self.stale_steps = max(self.stale_steps - 1, n_paths > _STALE_SHARE * self.m)


# The members of a cluster, and the arcs that they give it


@inlined
def _place_of(net: Network, cluster: int, closure: int) -> int:
    """The closure's place among the cluster's members, or else the first free place."""
    place = 0
    while place < net.n_members[cluster] and net.member[cluster, place] != closure:
        place += 1
    return place


@inlined
def _append(net: Network, cluster: int, closure: int, amount: float) -> None:
    place = net.n_members[cluster]
    net.member[cluster, place], net.amount[cluster, place] = closure, amount
    net.n_members[cluster] += 1
    costs, arcs, movers = net.unit_cost[closure], net.arc_cost[cluster], net.arc_closure[cluster]
    here = costs[cluster]
    for there in range(len(costs)):
        cheaper = costs[there] - here < arcs[there]
        movers[there] = closure if cheaper else movers[there]
        arcs[there] = costs[there] - here if cheaper else arcs[there]


@inlined
def _remove(net: Network, cluster: int, place: int) -> None:
    """Only the arcs that used the member need another look at the rest."""
    closure, last = net.member[cluster, place], net.n_members[cluster] - 1
    net.member[cluster, place] = net.member[cluster, last]
    net.amount[cluster, place] = net.amount[cluster, last]
    net.n_members[cluster] = last
    for there in range(len(net.quota)):
        if net.arc_closure[cluster, there] == closure and there != cluster:
            cheapest, mover = math.inf, closure
            for other in range(last):
                costs = net.unit_cost[net.member[cluster, other]]
                if costs[there] - costs[cluster] < cheapest:
                    cheapest, mover = costs[there] - costs[cluster], net.member[cluster, other]
            net.arc_cost[cluster, there], net.arc_closure[cluster, there] = cheapest, mover


@inlined
def _shift(net: Network, here: int, there: int, amount: float, negligible: float) -> None:
    """Move an ``amount`` of the load of the closure that gives the arc its cost."""
    closure = net.arc_closure[here, there]
    place = _place_of(net, there, closure)
    if place < net.n_members[there]:
        net.amount[there, place] += amount
    else:
        _append(net, there, closure, amount)
    place = _place_of(net, here, closure)
    net.amount[here, place] -= amount
    if net.amount[here, place] <= negligible:
        _remove(net, here, place)


# Successive shortest paths


@inlined
def _capacity(net: Network, limits: Limits, here: int, there: int) -> float:
    sink = len(net.quota)
    if there == sink:
        return limits.given.upper[here] - net.quota[here]
    if here == sink:
        return net.quota[there] - max(limits.given.lower[there], 0.0)
    return net.amount[here, _place_of(net, here, net.arc_closure[here, there])]


@inlined
def _reach(net: Network, here: int, there: int, cost: float) -> None:
    reduced = max(cost + net.potential[there] - net.potential[here], 0.0)
    shorter = net.distance[here] + reduced < net.distance[there]
    net.previous[there] = here if shorter else net.previous[there]
    net.distance[there] = net.distance[here] + reduced if shorter else net.distance[there]


@inlined
def _nearest_deficit(net: Network, limits: Limits, source: int, negligible: float) -> int:
    """Dijkstra's algorithm, and then new potentials. Returns the node, or ``_SOURCE`` for none."""
    sink = len(net.quota)
    for node in range(sink + 1):
        net.distance[node], net.settled[node] = math.inf, False
    net.distance[source], net.previous[source] = 0.0, _SOURCE
    here = source
    while net.surplus[here] >= -negligible:
        net.settled[here] = True
        if here == sink:
            for there in range(sink):
                if _capacity(net, limits, sink, there) > negligible:
                    _reach(net, sink, there, 0.0)
        else:
            for there in range(sink):
                _reach(net, here, there, net.arc_cost[here, there])
            if _capacity(net, limits, here, sink) > negligible:
                _reach(net, here, sink, 0.0)
        least = math.inf
        for node in range(sink + 1):
            if not net.settled[node] and net.distance[node] < least:
                here, least = node, net.distance[node]
        if least == math.inf:
            return _SOURCE
    for node in range(sink + 1):
        net.potential[node] += max(net.distance[here] - net.distance[node], 0.0)
    return here


@inlined
def _augment(net: Network, limits: Limits, source: int, end: int, negligible: float) -> None:
    """Send all that the path can carry. Going backwards, no move disturbs an arc still to come."""
    sink = len(net.quota)
    amount = min(net.surplus[source], -net.surplus[end])
    there = end
    while there != source:
        amount = min(amount, _capacity(net, limits, net.previous[there], there))
        there = net.previous[there]
    net.surplus[source] -= amount
    net.surplus[end] += amount
    there = end
    while there != source:
        here = net.previous[there]
        if there == sink:
            net.quota[here] += amount
        elif here == sink:
            net.quota[there] -= amount
        else:
            _shift(net, here, there, amount, negligible)
        there = here


@inlined
def _set_quotas(net: Network, limits: Limits, total: float) -> None:
    """A cluster with a positive price must be full, and one with a negative price at its least."""
    sink = len(net.quota)
    net.surplus[sink], net.potential[sink] = -total, 0.0
    for j in range(sink):
        lower, upper = max(limits.given.lower[j], 0.0), min(limits.given.upper[j], total)
        price = net.potential[j] = limits.multiplier[j]
        if price > 0:
            net.quota[j] = upper
        elif price < 0:
            net.quota[j] = lower
        else:
            net.quota[j] = min(max(net.surplus[j], lower), upper)
        net.surplus[j] -= net.quota[j]
        net.surplus[sink] += net.quota[j]


@lean
def _build(data: InstanceArrays, state: State, limits: Limits, net: Network, stay: bool) -> None:
    """Build the network. Each closure takes its cheapest cluster at the prices, or else ``stay``s.

    It pays for its links as they stand.
    """
    cost, k, total = state.cost, len(state.cost), 0.0
    for here in range(k):
        net.n_members[here], net.surplus[here] = 0, 0.0
        for there in range(k):
            net.arc_cost[here, there] = math.inf
    for closure in range(len(state.labels)):
        moves.fill_placement_costs(data, state, closure)
        add_prices(limits, closure, cost)
        if not stay:
            state.labels[closure] = max(moves.cheapest(cost, moves.NO_CLUSTER, moves.NO_CLUSTER), 0)
        own, load = state.labels[closure], limits.given.loads[closure]
        if load > 0:
            for j in range(k):
                net.unit_cost[closure, j] = cost[j] * (1 / load) - limits.multiplier[j]
            _append(net, own, closure, load)
            net.surplus[own] += load
            total += load
    _set_quotas(net, limits, total)


@lean
def _price_the_borders(limits: Limits, net: Network) -> None:
    """Prices at which the clusters of the network would roughly keep their members.

    Once centres have moved far, the old prices would put most closures into a few clusters. These
    put the border of two neighbours midway between their nearest members. Neighbours are the ends
    of an edge in a minimum spanning tree, which Prim's algorithm grows.
    """
    k, prices = len(net.quota), limits.multiplier
    for j in range(k):
        net.distance[j], net.settled[j] = math.inf, False
    for _ in range(k):
        here = _SOURCE
        for j in range(k):
            if not net.settled[j] and (here == _SOURCE or net.distance[j] < net.distance[here]):
                here = j
        net.settled[here] = True
        for there in range(k):
            out, back = net.arc_cost[here, there], net.arc_cost[there, here]
            if not net.settled[there] and out + back < net.distance[there]:
                net.distance[there] = out + back
                prices[there] = prices[here] + (back - out) / 2


@lean
def _flow(state: State, limits: Limits, net: Network, negligible: float, most_paths: int) -> int:
    """Send surplus along shortest paths, and set the labels and prices. Counts the paths."""
    sink, n_paths = len(net.quota), 0
    for source in range(sink + 1):
        while net.surplus[source] > negligible and n_paths < most_paths:
            end = _nearest_deficit(net, limits, source, negligible)
            if end == _SOURCE:
                break
            _augment(net, limits, source, end, negligible)
            n_paths += 1

    for j in range(sink):
        limits.multiplier[j] = net.potential[j] - net.potential[sink]
        for place in range(net.n_members[j]):
            closure = net.member[j, place]
            if 2 * net.amount[j, place] > limits.given.loads[closure]:
                state.labels[closure] = j
    return n_paths

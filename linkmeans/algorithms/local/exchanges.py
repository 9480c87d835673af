"""Exchanges: sets of moves that keep size limits and side constraints only when made together.

With exact sizes no single move is valid, but a swap or a cycle through several clusters is. The
search is a cyclic exchange (Thompson and Orlin 1989) for any linear constraints: make a move, and
while a constraint is broken, add a move that helps it.

A move's *reduced cost* is its change in SSE plus that in prices, at the multipliers. A valid set of
moves can pay only if their reduced costs add up to less than the duality gap. So only the few moves
of least reduced cost are candidates, and a set is given up when its sum reaches that gap.

numba's cache does not notice a change to ``moves.py``: delete ``__pycache__`` after editing it.
"""

import math
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.local import moves
from linkmeans.algorithms.local.limits import (
    NONE_BROKEN,
    Limits,
    add_prices,
    broken_by,
    excess,
    tally_move,
    terms,
    unused_worth,
)
from linkmeans.algorithms.local.state import STAYS, InstanceArrays, ScoredCuts, State
from linkmeans.algorithms.runtime.compiled import inlined, kernel, lean
from linkmeans.data.arrays import Floats, Ints

_CANDIDATES_PER_CLUSTER = 16  # At good multipliers, few more have a reduced cost near zero.
_LONGEST = 12  # moves in one exchange
_PATIENCE = 20  # moves that are tried after each first one; what pays is mostly found early


class Candidates(NamedTuple):
    """For each of the k clusters, the c moves out of it of least reduced cost, in that order.

    Move number j·c + i is the i-th out of cluster j. Unused places cost infinity.
    """

    reduced_cost: Floats  # (k·c,)
    closure: Ints  # (k·c,)
    target: Ints  # (k·c,)

    @classmethod
    def allocate(cls, count: int) -> "Candidates":
        return cls(np.empty(count), np.zeros(count, np.int64), np.zeros(count, np.int64))


class _Helpers(NamedTuple):
    """The moves that lower constraint i are list 2i, and those that raise it are list 2i + 1."""

    first: Ints  # (2r + 1,) of each list
    move: Ints  # in each list, by reduced cost


def exchange(
    data: InstanceArrays, state: State, limits: Limits, least_gain: float, cuts: ScoredCuts
) -> float:
    """One round of exchanges on a valid clustering. Returns by how much the objective fell."""
    found = Candidates.allocate(len(state.cost) * _CANDIDATES_PER_CLUSTER)
    _find_candidates(data, state, limits, found)
    order = found.reduced_cost.argsort()[: np.isfinite(found.reduced_cost).sum()]
    return _search(data, state, limits, found, order, least_gain, cuts)


@inlined
def _insert(found: Candidates, start: int, end: int, cost: float, closure: int, there: int) -> None:
    """Put a move into the sorted places from ``start`` to ``end``, in place of the last."""
    place = end - 1
    while place > start and found.reduced_cost[place - 1] > cost:
        found.reduced_cost[place] = found.reduced_cost[place - 1]
        found.closure[place] = found.closure[place - 1]
        found.target[place] = found.target[place - 1]
        place -= 1
    found.reduced_cost[place], found.closure[place], found.target[place] = cost, closure, there


@lean
def _find_candidates(data: InstanceArrays, state: State, limits: Limits, found: Candidates) -> None:
    """Fill ``found`` with moves that keep the hard links. Each closure's lead is noted too."""
    cost = state.cost
    per_cluster = len(found.closure) // len(cost)
    for move in range(len(found.closure)):
        found.reduced_cost[move] = math.inf
    for closure in range(len(state.labels)):
        own = state.labels[closure]
        moves.fill_costs(data, state, closure)
        add_prices(limits, closure, cost)
        for link in moves.links_of(data.first_link, closure):
            cost[state.labels[data.partner[link]]] += data.price[link]
        start, end = own * per_cluster, (own + 1) * per_cluster
        runner_up = moves.cheapest(cost, own, own)
        lead = math.inf if runner_up == moves.NO_CLUSTER else cost[runner_up] - cost[own]
        state.lead[closure], state.runner_up[closure] = lead, max(runner_up, 0)
        state.swept[closure] = True
        if lead < found.reduced_cost[end - 1]:
            for there in range(len(cost)):
                if there != own and cost[there] - cost[own] < found.reduced_cost[end - 1]:
                    _insert(found, start, end, cost[there] - cost[own], closure, there)


@inlined
def _enter(helpers: _Helpers, constraint: int, change: float, move: int, counting: bool) -> None:
    """Count a move in its list, or else write it there, from the list's end backwards."""
    if change != 0:
        number = 2 * constraint + (change > 0)
        if counting:
            helpers.first[number] += 1
        else:
            helpers.first[number] -= 1
            helpers.move[helpers.first[number]] = move


@inlined
def _enter_all(
    helpers: _Helpers, limits: Limits, found: Candidates, labels: Ints, order: Ints, counting: bool
) -> None:
    given = limits.given
    for place in range(len(order) - 1, -1, -1):
        move = order[place]
        closure = found.closure[move]
        here, there = labels[closure], found.target[move]
        _enter(helpers, here, -given.loads[closure], move, counting)
        _enter(helpers, there, given.loads[closure], move, counting)
        for term in terms(limits, closure):
            if given.cluster[term] == here:
                _enter(helpers, given.constraint[term], -given.coefficient[term], move, counting)
            elif given.cluster[term] == there:
                _enter(helpers, given.constraint[term], given.coefficient[term], move, counting)


@inlined
def _is_open(data: InstanceArrays, state: State, found: Candidates, move: int) -> bool:
    """Whether a move's closure is still in its place, and no cannot-link bars the target."""
    closure, there = found.closure[move], found.target[move]
    home = move // (len(found.closure) // len(state.cost))
    if state.labels[closure] != home or state.target[closure] != STAYS:
        return False
    for link in moves.links_of(data.first_link, closure):
        partner = data.partner[link]
        cluster = state.labels[partner] if state.target[partner] == STAYS else state.target[partner]
        if cluster == there and data.price[link] == math.inf:
            return False
    return True


@inlined
def _take_back(state: State, limits: Limits, closure: int) -> None:
    tally_move(limits, closure, state.target[closure], state.labels[closure])
    state.target[closure] = STAYS


@kernel
def _search(
    data: InstanceArrays,
    state: State,
    limits: Limits,
    found: Candidates,
    order: Ints,
    least_gain: float,
    cuts: ScoredCuts,
) -> float:
    """Search depth first from each move in ``order``, and make what pays. Returns the gain.

    ``order`` lists the candidates by reduced cost.
    """
    labels, target = state.labels, state.target
    first = np.zeros(2 * len(limits.value) + 1, np.int64)
    _enter_all(_Helpers(first, first), limits, found, labels, order, True)
    for number in range(1, len(first)):
        first[number] += first[number - 1]
    helpers = _Helpers(first, np.zeros(first[-1], np.int64))
    _enter_all(helpers, limits, found, labels, order, False)

    # For each depth: the sum of reduced costs before it, and the part of a list still to try.
    sums = np.zeros(_LONGEST + 1)
    cursor, end = np.zeros(_LONGEST + 1, np.int64), np.zeros(_LONGEST + 1, np.int64)
    # A move is tried again from the same root only if it is reached more cheaply.
    last_root, least_sum = np.zeros(len(found.closure), np.int64), np.zeros(len(found.closure))
    total_gain, gap = 0.0, unused_worth(limits)
    for root in range(len(order)):
        if found.reduced_cost[order[root]] >= gap:
            break
        depth, tries = 0, 0
        cursor[0], end[0] = root, root + 1
        while depth >= 0:
            if cursor[depth] == end[depth] or tries == _PATIENCE:
                depth -= 1
                if depth >= 0:
                    _take_back(state, limits, state.chain[depth])
                continue
            move = order[cursor[0]] if depth == 0 else helpers.move[cursor[depth]]
            cursor[depth] += 1
            reached = sums[depth] + found.reduced_cost[move]
            if reached >= gap:
                cursor[depth] = end[depth]
                continue
            if last_root[move] == root + 1 and least_sum[move] <= reached:
                continue
            if not _is_open(data, state, found, move):
                continue
            last_root[move], least_sum[move] = root + 1, reached
            tries += 1

            closure = found.closure[move]
            state.chain[depth], target[closure] = closure, found.target[move]
            tally_move(limits, closure, labels[closure], target[closure])
            depth += 1
            chain = state.chain[:depth]
            broken = broken_by(limits, chain, labels, target)
            sums[depth], cursor[depth], end[depth] = reached, 0, 0
            if broken == NONE_BROKEN:
                change = moves.objective_change(data, state, chain)
                if change < -least_gain and moves.keeps_cuts(cuts, chain, labels, target):
                    moves.move_chain(data, state, chain, cuts)
                    total_gain -= change
                    gap = unused_worth(limits)
                    state.moves_left[0] -= 1
                    if state.moves_left[0] == 0:
                        return total_gain
                    break
            elif depth < _LONGEST:
                number = 2 * broken + (excess(limits, broken) < 0)
                cursor[depth], end[depth] = helpers.first[number], helpers.first[number + 1]
    return total_gain

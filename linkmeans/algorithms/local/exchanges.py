"""Exchanges: sets of moves that keep size limits and side constraints only when made together.

With exact sizes no single move is valid, but a swap or a cycle through several clusters is. The
search is a cyclic exchange (Thompson and Orlin 1989) for any linear constraints: make a move, and
while a constraint is broken, add a move that helps it.

A move's *reduced cost* is its change in SSE plus that in prices, at the multipliers. A valid set of
moves can pay only if their reduced costs add up to less than the duality gap. So only the few moves
of least reduced cost are candidates, and a set is given up when its sum reaches that gap.

While the limits are relaxed, a set need not be valid. It must lower the SSE plus the penalties φ.

numba's cache does not notice a change to ``moves.py``: delete ``__pycache__`` after editing it.
"""

import math
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.local import moves
from linkmeans.algorithms.local.geometry.operations import record_drift
from linkmeans.algorithms.local.limits import (
    NONE_BROKEN,
    Limits,
    add_prices,
    broken_by,
    duality_gap,
    excess,
    tally_and_charge,
    tally_move,
    terms_in,
)
from linkmeans.algorithms.local.state import STAYS, InstanceArrays, ScoredCuts, State
from linkmeans.algorithms.runtime.compiled import inlined, kernel, lean
from linkmeans.data.arrays import Floats, Ints


class Reach(NamedTuple):
    """How far a round of exchanges looks."""

    n_candidates: int  # moves out of each cluster, about
    n_lists: int  # over which those are spread, so that one long border cannot supply them all
    longest: int  # moves in one exchange
    patience: int  # moves that are tried after each first one


# At good multipliers few moves have a reduced cost near zero, and what pays is found early.
NARROW = Reach(n_candidates=16, n_lists=1, longest=12, patience=20)
# Coarse loads must also match, which takes a choice at every border.
WIDE = Reach(n_candidates=24, n_lists=8, longest=12, patience=20)
PACKING = Reach(n_candidates=48, n_lists=8, longest=2, patience=40)


class _Candidates(NamedTuple):
    """The moves of least reduced cost, in sorted lists. Unused places cost infinity.

    Each cluster has b lists of c moves out of it. A move to cluster j competes in list j mod b.
    """

    reduced_cost: Floats  # (k·b·c,)
    closure: Ints  # (k·b·c,)
    target: Ints  # (k·b·c,)
    n_lists: int  # b
    length: int  # c

    @classmethod
    def allocate(cls, k: int, reach: Reach) -> "_Candidates":
        n_lists = min(reach.n_lists, k)
        length = reach.n_candidates // max(n_lists - 1, 1)  # One list is that of the own cluster.
        count = k * n_lists * length
        closure, target = np.zeros((2, count), np.int64)
        return cls(np.full(count, np.inf), closure, target, n_lists, length)


class _Remedies(NamedTuple):
    """The moves that lower constraint i are list 2i, and those that raise it are list 2i + 1."""

    first: Ints  # (2r + 1,) of each list
    move: Ints  # in each list, by reduced cost


def exchange(
    data: InstanceArrays,
    state: State,
    limits: Limits,
    reach: Reach,
    least_gain: float,
    cuts: ScoredCuts,
) -> None:
    """One round: find the candidates, and make the exchanges among them that pay."""
    found = _Candidates.allocate(len(state.cost), reach)
    _find_candidates(data, state, limits, found)
    order = found.reduced_cost.argsort(kind="stable")[: np.isfinite(found.reduced_cost).sum()]
    _search(data, state, limits, found, order, reach, least_gain, cuts)


# Candidates


@inlined
def _last_place(found: _Candidates, here: int, there: int) -> int:
    """The end of the list in which a move competes."""
    return (here * found.n_lists + there % found.n_lists + 1) * found.length - 1


@inlined
def _offer(found: _Candidates, cost: float, closure: int, here: int, there: int) -> None:
    """Put a move into its list, if it is cheaper than the last one there."""
    last = place = _last_place(found, here, there)
    if cost >= found.reduced_cost[last]:
        return
    while place > last + 1 - found.length and found.reduced_cost[place - 1] > cost:
        found.reduced_cost[place] = found.reduced_cost[place - 1]
        found.closure[place] = found.closure[place - 1]
        found.target[place] = found.target[place - 1]
        place -= 1
    found.reduced_cost[place], found.closure[place], found.target[place] = cost, closure, there


@inlined
def _dearest(found: _Candidates, here: int) -> float:
    """The reduced cost from which no move out of a cluster gets into a list."""
    dearest = -math.inf
    for there in range(found.n_lists):
        if there != here or found.n_lists == 1:
            dearest = max(dearest, found.reduced_cost[_last_place(found, here, there)])
    return dearest


@lean
def _find_candidates(
    data: InstanceArrays, state: State, limits: Limits, found: _Candidates
) -> None:
    """Fill ``found`` with moves that keep the hard links."""
    cost = state.cost
    for closure in range(len(state.labels)):
        if moves.within_bound(state, limits, closure):
            continue
        own = state.labels[closure]
        moves.fill_costs(data, state, limits, closure)
        add_prices(limits, closure, cost)
        for link in moves.links_of(data.first_link, closure):
            price = state.penalty[link] if limits.relaxed[0] else data.price[link]
            cost[state.labels[data.partner[link]]] += price
        runner_up = moves.cheapest(cost, own, own)
        lead = math.inf if runner_up == moves.NO_CLUSTER else cost[runner_up] - cost[own]
        dearest = _dearest(found, own)
        if lead < dearest:
            for there in range(len(cost)):
                if there != own and cost[there] - cost[own] < dearest:
                    _offer(found, cost[there] - cost[own], closure, own, there)

        # The closure is skipped until it could displace a candidate.
        margin = lead - dearest if lead > dearest else -math.inf
        moves.set_bound(state, limits, closure, data.weights[closure], max(runner_up, 0), margin)
        state.lead[closure] = lead


# The moves that help each constraint


@inlined
def _enter(remedies: _Remedies, constraint: int, change: float, move: int, counting: bool) -> None:
    """Count a move in its list, or else write it there, from the list's end backwards."""
    if change != 0:
        number = 2 * constraint + (change > 0)
        if counting:
            remedies.first[number] += 1
        else:
            remedies.first[number] -= 1
            remedies.move[remedies.first[number]] = move


@inlined
def _enter_all(
    remedies: _Remedies, limits: Limits, found: _Candidates, order: Ints, counting: bool
) -> None:
    given = limits.given
    for place in range(len(order) - 1, -1, -1):
        move = order[place]
        closure, here, there = found.closure[move], _origin(found, move), found.target[move]
        _enter(remedies, here, -given.loads[closure], move, counting)
        _enter(remedies, there, given.loads[closure], move, counting)
        for term in terms_in(limits, closure, here):
            _enter(remedies, given.constraint[term], -given.coefficient[term], move, counting)
        for term in terms_in(limits, closure, there):
            _enter(remedies, given.constraint[term], given.coefficient[term], move, counting)


# The search


@inlined
def _origin(found: _Candidates, move: int) -> int:
    return move // (found.n_lists * found.length)


@inlined
def _is_open(data: InstanceArrays, state: State, found: _Candidates, move: int) -> bool:
    """Whether a move's closure is still in its place, and no cannot-link bars the target."""
    closure, there = found.closure[move], found.target[move]
    if state.labels[closure] != _origin(found, move) or state.target[closure] != STAYS:
        return False
    for link in moves.links_of(data.first_link, closure):
        partner = data.partner[link]
        cluster = state.labels[partner] if state.target[partner] == STAYS else state.target[partner]
        if cluster == there and data.price[link] == math.inf:
            return False
    return True


@kernel
def _search(
    data: InstanceArrays,
    state: State,
    limits: Limits,
    found: _Candidates,
    order: Ints,
    reach: Reach,
    least_gain: float,
    cuts: ScoredCuts,
) -> None:
    """Search depth first from each candidate, in their ``order`` of reduced cost."""
    labels, target, relaxed = state.labels, state.target, limits.relaxed[0]
    first = np.zeros(2 * len(limits.value) + 1, np.int64)
    _enter_all(_Remedies(first, first), limits, found, order, True)
    for number in range(1, len(first)):
        first[number] += first[number - 1]
    remedies = _Remedies(first, np.zeros(first[-1], np.int64))
    _enter_all(remedies, limits, found, order, False)

    # For each depth: what the moves before it add up to, and the part of a list still to try.
    size = reach.longest + 1
    reduced_cost, prices, penalties = np.zeros(size), np.zeros(size), np.zeros(size)
    cursor, end = np.zeros(size, np.int64), np.zeros(size, np.int64)
    # A move is tried again from the same root only if it is reached more cheaply.
    last_root, least_cost = np.zeros(len(found.closure), np.int64), np.zeros(len(found.closure))
    gap = duality_gap(limits)
    for root in range(len(order)):
        depth, tries = 0, 0
        cursor[0], end[0] = root, root + 1
        while depth >= 0:
            if cursor[depth] == end[depth] or tries == reach.patience:
                depth -= 1
                if depth >= 0:
                    closure = state.chain[depth]
                    tally_move(limits, closure, target[closure], labels[closure])
                    target[closure] = STAYS
                continue

            # The next move of this depth's list.
            move = order[root] if depth == 0 else remedies.move[cursor[depth]]
            cursor[depth] += 1
            cost = reduced_cost[depth] + found.reduced_cost[move]
            if cost >= gap:
                cursor[depth] = end[depth]
                continue
            tried = last_root[move] == root + 1 and least_cost[move] <= cost
            if tried or not _is_open(data, state, found, move):
                continue
            last_root[move], least_cost[move] = root + 1, cost
            tries += 1

            closure = found.closure[move]
            state.chain[depth], target[closure] = closure, found.target[move]
            price, penalty = tally_and_charge(limits, closure, labels[closure], target[closure])
            depth += 1
            reduced_cost[depth], cursor[depth], end[depth] = cost, 0, 0
            prices[depth] = prices[depth - 1] + price
            penalties[depth] = penalties[depth - 1] + (penalty if relaxed else 0.0)

            # Make the exchange if it pays, and else go on with a constraint that it breaks.
            chain = state.chain[:depth]
            broken = broken_by(limits, chain, labels, target)
            estimate = cost - prices[depth] + penalties[depth]
            if estimate < 0 and (relaxed or broken == NONE_BROKEN):
                change = moves.objective_change(data, state, chain) + penalties[depth]
                if change < -least_gain and moves.keeps_cuts(cuts, chain, labels, target):
                    moves.move_chain(data, state, chain, cuts)
                    state.moves_left[0] -= 1
                    if state.moves_left[0] == 0:
                        return
                    gap = duality_gap(limits)
                    break
            if broken != NONE_BROKEN and depth < reach.longest:
                number = 2 * broken + (excess(limits, broken) < 0)
                cursor[depth], end[depth] = remedies.first[number], remedies.first[number + 1]
    record_drift(state.geometry, state.drift)

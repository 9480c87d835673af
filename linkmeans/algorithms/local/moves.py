"""The compiled moves of every local search.

There are four kernels, each below its own helpers:

- ``evaluate`` places new closures, recomputes the centres and returns the objective;
- ``sweep`` pivots single closures, greedily or at a temperature;
- ``sweep_chains`` moves Kempe chains and ejection chains;
- ``min_sum`` passes messages along the links.

Before them comes what they share: costs, Hamerly-style distance bounds, and the move itself.

They work in place on a ``State``, which ``Descent`` owns, and allocate nothing. They share one
file because numba renews a cached kernel only when its own file changes. Equation numbers are
those of Xia (2008).

They never see a coordinate: ``state.geometry`` measures for them, on dense, wide or sparse rows.
Without size limits and side constraints, ``limits`` is None, and numba compiles nothing for them.
"""

import math
from typing import Any

import numpy as np

from linkmeans.algorithms.local.geometry.operations import (
    add_pull,
    distance,
    fill_distances,
    record_drift,
    rounding_error,
    set_centroids,
    settle,
    shift_centre,
    take_pull,
)
from linkmeans.algorithms.local.limits import (
    Limits,
    add_penalties,
    add_prices,
    excess,
    is_stalled,
    keeps_limits,
    marginal_price,
    tally,
    tally_move,
    terms,
    update_multipliers,
)
from linkmeans.algorithms.local.state import (
    STAYS,
    UNPLACED,
    InstanceArrays,
    MinSumMessages,
    ScoredCuts,
    State,
)
from linkmeans.algorithms.runtime.compiled import inlined, lean
from linkmeans.data.arrays import Floats, Ints

CUT_SLACK = 1e-9  # a score this far below 1 still satisfies a cut

# Work is counted in the time that one coordinate of one distance takes.
DISTANCE_OVERHEAD = 8  # of a distance, besides its coordinates
LINK_WORK = 16  # of following a link, which jumps in memory
WORK_PER_CALL = 4e8  # about 0.1 s, after which Python gets to see Ctrl-C and the deadline
_KEMPE_DISTANCES = 8  # the work for each member of a Kempe chain, in distances

_TINY = 1e-300  # keeps a divisor from being zero
_HUGE = 1e300  # keeps a growing penalty finite
_EMPTY = 1e-12  # a mass that has shrunk to this share is a rounding error

_FROZEN = 8.0  # a move that costs this many temperatures has odds of 1 in 3,000: not worth a draw
_WARM_LEAD_SHARE = 0.3  # when warm, penalties rise gently, as chance also undoes clashes
_LONGEST_EJECTION = 3  # closures; each blocker costs k distances, and long chains seldom pay
_HUB_FACTOR = 4  # a hub has this many times the links of its partner, ...
_HUB_MARGIN = 8  # ... and this many more, so that sparse graphs have no hubs
_MESSAGE_TOLERANCE = 0.1  # a message that changes by a smaller share is not sent again

_KEMPE, _EJECTION = range(2)  # the kinds of chain
NO_CLUSTER: Any = np.int64(-1)  # for a Python int, numba would compile ``cheapest`` once more
_CLUSTER_BITS = 2**15 - 1  # the limit on rows × clusters keeps k below this
_ALL_BUT_SIGN = 2**63 - 1
_BARRED = int(np.float64(np.inf).view(np.int64))
_KNUTH_MULTIPLIER = np.uint64(6364136223846793005)


# Costs


@inlined
def _scatter(data: InstanceArrays, closure: int, cluster: int) -> float:
    """The SSE inside a closure, in a cluster's metric."""
    return data.scatter[cluster if len(data.scatter) > 1 else 0, closure]


@inlined
def links_of(first_link: Ints, closure: int) -> range:
    return range(first_link[closure], first_link[closure + 1])


@inlined
def _joining_weight(state: State, limits: Limits | None, r: float, cluster: int) -> float:
    """What (20) multiplies the squared distance by, for a closure that joins: r·n/(n + r).

    Where limits let closures only trade places, centres hardly move, and r is nearer.
    """
    if limits is not None and limits.still[0]:
        return r
    return r * (state.mass[cluster] / (state.mass[cluster] + r + _TINY))


@inlined
def fill_costs(data: InstanceArrays, state: State, limits: Limits | None, closure: int) -> None:
    """Fill ``state.cost`` with the SSE that the closure adds to each cluster: the sides of (20).

    In its own cluster that is r·n/(n − r) times the squared distance. The others may be estimates.
    """
    cost, distances, own = state.cost, state.distance, state.labels[closure]
    fill_distances(state.geometry, closure, distances)
    settle(state.geometry, closure, own, distances)
    r = data.weights[closure]
    for j in range(len(cost)):
        cost[j] = distances[j] * _joining_weight(state, limits, r, j)
    if limits is None or not limits.still[0]:
        others = state.mass[own] - r
        alone = others <= _EMPTY * r
        cost[own] = 0.0 if alone else distances[own] * r * (state.mass[own] / others)
    if len(data.scatter) > 1:  # Under a shared metric, the scatter is the same everywhere.
        for j in range(len(cost)):
            cost[j] += data.scatter[j, closure]


@inlined
def fill_placement_costs(data: InstanceArrays, state: State, closure: int) -> None:
    """Fill ``state.cost`` for centres that stay put, as in (18), with the links' penalties."""
    cost, r = state.cost, data.weights[closure]
    fill_distances(state.geometry, closure, state.distance)
    pull = r if r > 0 else 1.0  # A weightless closure, too, prefers the nearest centre.
    for j in range(len(cost)):
        cost[j] = pull * state.distance[j]
        if len(data.scatter) > 1:
            cost[j] += data.scatter[j, closure]
    for link in links_of(data.first_link, closure):
        taken = state.labels[data.partner[link]]
        if taken != UNPLACED:
            cost[taken] += state.penalty[link]


@inlined
def cheapest(cost: Floats, skip: int, skip_too: int) -> int:
    """The cheapest cluster but for two, or ``NO_CLUSTER`` if all others cost infinity.

    Floats order as their bits do when read as integers, once those of negative numbers are
    flipped. With the cluster written into the last bits, one vectorised minimum finds it.
    """
    lowest = _BARRED
    for j in range(len(cost)):
        bits = int(np.float64(cost[j]).view(np.int64))
        ordered = bits ^ (bits >> 63 & _ALL_BUT_SIGN)
        key = ordered & ~_CLUSTER_BITS | j
        skipped = (j == skip) | (j == skip_too)
        lowest = min(lowest, _BARRED if skipped else key)
    return lowest & _CLUSTER_BITS if lowest < _BARRED else NO_CLUSTER


# Hamerly-style distance bounds
#
# Unlike Hamerly's (2010), they watch only a closure's own centre and its runner-up. A third centre
# may come closer unseen, so a descent ends with a sweep in which every closure is woken.


@inlined
def _drift(state: State, limits: Limits | None, closure: int) -> float:
    """How far the closure's two centres have moved, and their prices as if they were centres."""
    own, runner_up = state.labels[closure], state.runner_up[closure]
    drift = state.drift[own] + state.drift[runner_up]
    if limits is not None:
        surcharge = marginal_price(limits, own) - marginal_price(limits, runner_up)
        drift += surcharge * limits.drift_per_price[closure]
    return drift


@inlined
def within_bound(state: State, limits: Limits | None, closure: int) -> bool:
    """Whether the centres have moved too little to change the closure's choice."""
    return _drift(state, limits, closure) < state.drift_limit[closure]


@inlined
def set_bound(
    state: State, limits: Limits | None, closure: int, weight: float, runner_up: int, lead: float
) -> None:
    """Skip the closure until the two centres have moved far enough to cancel its ``lead``.

    At distances a and b, the lead r·(b² − a²) is gone after a drift of b − a = lead / (r·(a + b)).
    """
    own = state.labels[closure]
    a_plus_b = math.sqrt(state.distance[own]) + math.sqrt(state.distance[runner_up])
    lead_per_drift = weight * a_plus_b + _TINY
    allowance = lead / lead_per_drift
    if limits is not None:
        limits.drift_per_price[closure] = 0.0
        if limits.relaxed[0]:
            if len(terms(limits, closure)) > 0 or lead_per_drift == _TINY:
                allowance = -math.inf  # Only the prices of the loads are watched.
            else:
                limits.drift_per_price[closure] = limits.given.loads[closure] / lead_per_drift
    state.runner_up[closure] = runner_up
    state.drift_limit[closure] = _drift(state, limits, closure) + allowance
    state.runner_up_cost[closure] = state.cost[runner_up]
    state.lead[closure] = lead
    state.swept[closure] = True


@inlined
def _wake_if_near(data: InstanceArrays, state: State, closure: int, cluster: int) -> None:
    """Wake a closure whose links to a cluster have changed, unless that is too far to matter."""
    if state.drift_limit[closure] > -math.inf:
        r = data.weights[closure]
        mass = state.mass[cluster]
        cost = r * distance(state.geometry, closure, cluster)
        near = cost * mass <= state.runner_up_cost[closure] * (mass + r)  # by (20)
        if cluster == state.labels[closure] or near:
            state.drift_limit[closure] = -math.inf


# Making a move


@inlined
def _update_centre(state: State, closure: int, cluster: int, weight: float) -> None:
    """Update a centre by (7) for a closure that joins it, or leaves it with negative weight."""
    mass = state.mass[cluster] + weight
    if mass <= _EMPTY * abs(weight):
        state.mass[cluster] = 0.0
        return
    state.mass[cluster] = mass
    shift_centre(state.geometry, closure, cluster, weight / mass)


@inlined
def _move(data: InstanceArrays, state: State, closure: int, there: int) -> None:
    """Put a closure into another cluster, and wake the partners whose choice that may change."""
    here = state.labels[closure]
    _update_centre(state, closure, here, -data.weights[closure])
    _update_centre(state, closure, there, data.weights[closure])
    state.labels[closure] = there
    state.drift_limit[closure] = -math.inf
    for link in links_of(data.first_link, closure):
        partner = data.partner[link]
        if state.labels[partner] == there or data.price[link] < 0:
            state.drift_limit[partner] = -math.inf
        _wake_if_near(data, state, partner, here)


@inlined
def move_chain(data: InstanceArrays, state: State, chain: Ints, cuts: ScoredCuts) -> None:
    """Send the closures of ``chain`` to their targets, and clear those."""
    for place in range(len(chain)):
        closure = chain[place]
        _rescore(cuts, closure, state.labels[closure], state.target[closure])
        _move(data, state, closure, state.target[closure])
        state.target[closure] = STAYS


@inlined
def _is_allowed(state: State, limits: Limits | None, cuts: ScoredCuts, chain: Ints) -> bool:
    """Whether the cuts, and any limits that are not relaxed, let ``chain`` go to its targets."""
    if limits is not None and not keeps_limits(limits, chain, state.labels, state.target):
        return False
    return keeps_cuts(cuts, chain, state.labels, state.target)


@inlined
def keeps_cuts(cuts: ScoredCuts, chain: Ints, labels: Ints, target: Ints) -> bool:
    """Whether no cut is violated if the closures of ``chain`` go to their targets."""
    for cut in range(len(cuts.scores)):
        change = 0.0
        for place in range(len(chain)):
            closure = chain[place]
            by_cluster = cuts.coefficients[cut, closure]
            change += by_cluster[target[closure]] - by_cluster[labels[closure]]
        if change < 0 and cuts.scores[cut] + change < 1 - CUT_SLACK:
            return False
    return True


@inlined
def _rescore(cuts: ScoredCuts, closure: int, here: int, there: int) -> None:
    for cut in range(len(cuts.scores)):
        by_cluster = cuts.coefficients[cut, closure]
        cuts.scores[cut] += by_cluster[there] - by_cluster[here]


# Evaluation


@lean
def evaluate(data: InstanceArrays, state: State, limits: Limits | None) -> float:
    """Place the closures that are ``UNPLACED``, and recompute the centres and the objective.

    That is the SSE plus the prices of the broken links, and infinite if a hard link or a limit is
    broken.
    """
    labels, cost, mass = state.labels, state.cost, state.mass
    for j in range(len(mass)):
        mass[j] = 0.0

    # Each goes to the cheapest centre, with the penalties of the partners placed before it.
    for closure in data.order:
        if labels[closure] == UNPLACED:
            fill_placement_costs(data, state, closure)
            if limits is not None:
                add_prices(limits, closure, cost)
            labels[closure] = max(cheapest(cost, NO_CLUSTER, NO_CLUSTER), 0)
        mass[labels[closure]] += data.weights[closure]
    set_centroids(state.geometry, labels, data.weights, mass)

    # The objective of (26), and half of a broken link's price at either end.
    objective = 0.0
    for closure in range(len(labels)):
        own = labels[closure]
        state.own_cost[closure] = data.weights[closure] * distance(state.geometry, closure, own)
        objective += state.own_cost[closure] + _scatter(data, closure, own)
        for link in links_of(data.first_link, closure):
            together = labels[data.partner[link]] == own
            if together == (data.price[link] > 0):
                objective += abs(data.price[link]) / 2

    if limits is not None:
        for constraint in range(len(limits.value)):
            limits.value[constraint] = 0.0
        for closure in range(len(labels)):
            tally(limits, closure, labels[closure], 1.0)
        for constraint in range(len(limits.value)):
            if excess(limits, constraint) != 0:
                return math.inf
    return objective


# Pivots


@inlined
def _best_pivot(
    state: State, limits: Limits | None, closure: int, r: float, cuts: ScoredCuts
) -> int:
    """The cheapest other cluster by ``state.cost``, but for improvements that are not allowed.

    Its cost is exact: estimates are settled in their order, until the least one is no estimate.
    """
    cost = state.cost
    own = state.labels[closure]
    state.chain[0] = closure
    while True:
        best = cheapest(cost, own, own)
        if best == NO_CLUSTER:
            return best
        correction = settle(state.geometry, closure, best, state.distance)
        if correction != 0:
            cost[best] += correction * _joining_weight(state, limits, r, best)
            if correction > 0:
                continue
        if cost[best] >= cost[own]:
            return best
        state.target[closure] = best
        allowed = _is_allowed(state, limits, cuts, state.chain[:1])
        state.target[closure] = STAYS
        if allowed:
            return best
        cost[best] = math.inf


@inlined
def _boltzmann_draw(cost: Floats, best: int, temperature: float, random: np.ndarray) -> int:
    """A cluster drawn with odds exp(−cost / temperature), by reservoir sampling."""
    choice = best
    lowest = cost[best]
    total = 0.0
    for j in range(len(cost)):
        if cost[j] - lowest < _FROZEN * temperature:
            odds = math.exp((lowest - cost[j]) / temperature)
            total += odds
            # A linear congruential generator, whose top 53 bits make a number in [0, 1).
            random[0] = random[0] * _KNUTH_MULTIPLIER + np.uint64(1)
            uniform = (random[0] >> np.uint64(11)) * 2.0**-53
            if uniform * total < odds:
                choice = j
    return choice


@inlined
def _raise_penalties(
    data: InstanceArrays, state: State, closure: int, growth: float, surcharge: float
) -> int:
    """Make the closure's broken hard links dearer, as in the breakout method. Counts them."""
    clashes = 0
    own = state.labels[closure]
    for link in links_of(data.first_link, closure):
        partner = data.partner[link]
        if state.labels[partner] == own and data.price[link] == math.inf:
            dearer = state.penalty[link] + growth * data.penalty_scale[link] + surcharge
            state.penalty[link] = state.penalty[data.reverse[link]] = min(dearer, _HUGE)
            state.drift_limit[closure] = state.drift_limit[partner] = -math.inf
            clashes += 1
    return clashes


@lean
def sweep(
    data: InstanceArrays,
    state: State,
    limits: Limits | None,
    temperatures: Floats,
    growth: float,
    least_gain: float,
    cuts: ScoredCuts,
) -> int:
    """One pass over the closures for each temperature. Returns the last one's moves and clashes.

    At temperature zero this is step 1 of Xia's routine: each closure pivots to the cluster that
    lowers the objective most, by more than ``least_gain``, without violating a cut. Above zero it
    is simulated annealing. A hard link whose ``state.penalty`` is finite may be broken. While it
    is, it grows dearer by ``growth`` and by what would make the closure leave. Relaxed limits get
    new multipliers after each pass, and grow stiffer in a cold one.
    """
    cost = state.cost
    events = 0
    for temperature in temperatures:
        events = 0
        reach = _FROZEN * temperature  # the largest rise in cost that may be drawn
        lead_share = _WARM_LEAD_SHARE if temperature > 0 else 1.0
        for closure in range(len(state.labels)):
            if within_bound(state, limits, closure):
                continue
            own = state.labels[closure]
            r = data.weights[closure]
            fill_costs(data, state, limits, closure)
            for link in links_of(data.first_link, closure):
                cost[state.labels[data.partner[link]]] += state.penalty[link]
            if limits is not None and limits.relaxed[0]:
                add_penalties(limits, closure, own, cost)

            other = _best_pivot(state, limits, closure, r, cuts)
            lead = math.inf if other == NO_CLUSTER else cost[other] - cost[own]
            choice = own
            if lead < -least_gain:
                error = rounding_error(state.geometry, closure, own, r, r * state.distance[own])
                if lead < -least_gain - error:
                    choice = other
            if temperature > 0 and lead < reach:
                choice = _boltzmann_draw(cost, choice, temperature, state.random)

            if choice == own:
                set_bound(state, limits, closure, r, max(other, 0), lead - reach)
            else:
                _rescore(cuts, closure, own, choice)
                _move(data, state, closure, choice)
                if limits is not None:
                    tally_move(limits, closure, own, choice)
                events += 1
                state.moves_left[0] -= 1
                if state.moves_left[0] == 0:
                    return 0
            events += _raise_penalties(data, state, closure, growth, max(lead, 0.0) * lead_share)
        record_drift(state.geometry, state.drift)
        if limits is not None and limits.relaxed[0]:
            n_broken = update_multipliers(limits, temperature == 0)
            # The cluster that could take up an excess may be no closure's runner-up.
            if events == 0 or is_stalled(limits):
                for closure in range(len(state.labels)):
                    state.drift_limit[closure] = -math.inf
            events += n_broken
        if events == 0 and temperature == 0:
            break
    return events


# Kempe chains and ejection chains


@inlined
def _is_hub(first_link: Ints, partner: int, closure: int) -> bool:
    """Whether the partner has so many more links that it will hardly move for this closure."""
    partner_degree = first_link[partner + 1] - first_link[partner]
    degree = first_link[closure + 1] - first_link[closure]
    return partner_degree > _HUB_FACTOR * degree + _HUB_MARGIN


@inlined
def _would_gain(
    r: float, own_distance: float, own_mass: float, new_distance: float, mass: float
) -> bool:
    """Whether a pivot would pay but for the links: (20), multiplied by both of its divisors."""
    return new_distance * mass * (own_mass - r) <= own_distance * own_mass * (mass + r)


@inlined
def _grow_kempe_chain(data: InstanceArrays, state: State, here: int, there: int) -> int:
    """Extend ``state.chain`` to the cannot-link closure T of section 3.4.2; return its size.

    Its members change sides between the two clusters. A soft partner comes along if that is
    cheaper for it than breaking the link.
    """
    size = 1
    done = 0
    while done < size:
        member = state.chain[done]
        done += 1
        for link in links_of(data.first_link, member):
            partner = data.partner[link]
            price = data.price[link]
            side = state.labels[partner]
            # A cannot-link breaks where the member goes, and a must-link where it comes from.
            breaking_side = state.target[member] if price > 0 else state.labels[member]
            if side != breaking_side:
                continue
            state.chained[link] = True
            if state.target[partner] != STAYS:
                continue
            across = here + there - side
            if price < math.inf:
                detour = distance(state.geometry, partner, across)
                detour -= distance(state.geometry, partner, side)
                if data.weights[partner] * detour > abs(price):
                    continue
            state.chain[size] = partner
            state.target[partner] = across
            size += 1
    return size


@inlined
def _grow_ejection_chain(data: InstanceArrays, state: State, there: int) -> tuple[int, bool]:
    """Send the closures that block the first of ``state.chain`` to their best free clusters.

    Returns the chain's size, and whether it is complete: it is not if the blockers are too many,
    too tied down, or have nowhere to go.
    """
    closure = state.chain[0]
    size = 1
    for link in links_of(data.first_link, closure):
        blocker = data.partner[link]
        if state.labels[blocker] == there and data.price[link] == math.inf:
            if _is_hub(data.first_link, blocker, closure):
                return size, False
            fill_costs(data, state, None, blocker)
            for other in links_of(data.first_link, blocker):
                if data.partner[other] != closure:
                    state.cost[state.labels[data.partner[other]]] += data.price[other]
            refuge = cheapest(state.cost, there, there)
            state.chain[size] = blocker
            state.target[blocker] = refuge
            size += 1
            if refuge == NO_CLUSTER or size > _LONGEST_EJECTION:
                return size, False
    return size, True


@inlined
def _cluster_change(data: InstanceArrays, state: State, chain: Ints, cluster: int) -> float:
    """The most that one cluster's SSE rises as closures of ``chain`` join it and leave it."""
    change = mass_change = 0.0
    # First with the centre held still.
    for place in range(len(chain)):
        closure = chain[place]
        joins = state.target[closure] == cluster
        if joins or state.labels[closure] == cluster:
            sign, r = 1.0 if joins else -1.0, data.weights[closure]
            cost = r * add_pull(state.geometry, closure, cluster, sign * r)
            change += sign * (cost + _scatter(data, closure, cluster))
            change += rounding_error(state.geometry, closure, cluster, r, cost)
            mass_change += sign * r

    # Then it moves to the new centroid, which saves ‖pull‖² / mass.
    squared_pull = take_pull(state.geometry, chain, cluster, mass_change)
    mass = state.mass[cluster] + mass_change
    if mass > _EMPTY * state.mass[cluster]:
        change -= squared_pull / mass
    return change


@inlined
def _sse_change(data: InstanceArrays, state: State, chain: Ints) -> float:
    """The most that the SSE rises if ``chain`` goes to its targets: (21) plus rounding errors."""
    change = 0.0
    for place in range(len(chain)):
        for joins in range(2):
            cluster = state.target[chain[place]] if joins else state.labels[chain[place]]
            if not state.counted[cluster]:
                state.counted[cluster] = True
                change += _cluster_change(data, state, chain, cluster)
    for place in range(len(chain)):
        state.counted[state.labels[chain[place]]] = False
        state.counted[state.target[chain[place]]] = False
    return change


@inlined
def _price_change(data: InstanceArrays, chain: Ints, labels: Ints, target: Ints) -> float:
    """How the price of the broken soft links changes if ``chain`` goes to its targets."""
    change = 0.0
    for place in range(len(chain)):
        closure = chain[place]
        link = data.first_link[closure + 1] - 1  # Soft links come last.
        while link >= data.first_link[closure] and data.price[link] < math.inf:
            partner = data.partner[link]
            stays = target[partner] == STAYS
            share = 1.0 if stays else 0.5  # A link inside the chain is met from both ends.
            together_before = labels[partner] == labels[closure]
            together_after = (labels[partner] if stays else target[partner]) == target[closure]
            if together_after != together_before:
                change += data.price[link] * (share if together_after else -share)
            link -= 1
    return change


@inlined
def objective_change(data: InstanceArrays, state: State, chain: Ints) -> float:
    """The most that the objective rises if ``chain`` goes to its targets."""
    return _sse_change(data, state, chain) + _price_change(data, chain, state.labels, state.target)


@lean
def sweep_chains(
    data: InstanceArrays,
    state: State,
    limits: Limits | None,
    first: int,
    work: float,
    distance_work: float,
    thorough: bool,
    least_gain: float,
    cuts: ScoredCuts,
) -> int:
    """Step 2 of Xia's routine: move the chains that pay, starting from closure ``first`` on.

    Once it has done this much ``work``, it returns the closure at which to resume the pass.

    The swaps of Lemma 8 are Kempe chains. A ``thorough`` pass tries them all, as the paper does.
    Otherwise it starts only from closures that were just swept and that links keep out of a nearer
    cluster, and where the Kempe chain does not pay it tries an ejection chain.
    """
    labels, target, mass = state.labels, state.target, state.mass
    last_kind = _KEMPE if thorough else _EJECTION
    for closure in range(first, len(labels)):
        if work <= 0:
            return closure
        links = links_of(data.first_link, closure)
        if len(links) == 0 or not (thorough or state.swept[closure]):
            continue
        state.swept[closure] = False
        r = data.weights[closure]
        own_distance = distance(state.geometry, closure, labels[closure])
        for link in links:
            # The closure aims for its partner's cluster, or leaves with a must-linked partner.
            here = labels[closure]
            there = labels[data.partner[link]]
            if data.price[link] < 0 and there == here:
                there = state.runner_up[closure]
            if there == here:
                continue
            if not thorough:
                if _is_hub(data.first_link, data.partner[link], closure):
                    continue
                new_distance = distance(state.geometry, closure, there)
                if not _would_gain(r, own_distance, mass[here], new_distance, mass[there]):
                    continue

            first_kind = _EJECTION if state.chained[link] else _KEMPE
            for kind in range(first_kind, last_kind + 1):
                state.chain[0] = closure
                target[closure] = there
                if kind == _KEMPE:
                    size = _grow_kempe_chain(data, state, here, there)
                    complete = True
                    member_work = _KEMPE_DISTANCES * distance_work
                else:
                    size, complete = _grow_ejection_chain(data, state, there)
                    member_work = len(mass) * distance_work
                chain = state.chain[:size]
                pays = complete and objective_change(data, state, chain) < -least_gain
                pays = pays and _is_allowed(state, limits, cuts, chain)

                # Whether or not the chain moves, its work is counted and its targets are cleared.
                for place in range(size):
                    member = chain[place]
                    work -= member_work + LINK_WORK * len(links_of(data.first_link, member))
                    if not pays:
                        target[member] = STAYS
                    elif limits is not None:
                        tally_move(limits, member, labels[member], target[member])
                if pays:
                    move_chain(data, state, chain, cuts)
                    state.moves_left[0] -= 1
                    if state.moves_left[0] == 0:
                        return len(labels)
                    own_distance = distance(state.geometry, closure, there)
                    break
    record_drift(state.geometry, state.drift)
    return len(labels)


# Min-sum messages


@inlined
def _preference(
    cost: Floats, best: int, second: int, third: int, cluster: int, value: float
) -> tuple[int, float]:
    """The cheapest cluster, and its lead over the next, once ``value`` is taken off ``cluster``.

    ``best``, ``second`` and ``third`` are the cheapest before that.
    """
    freed = cost[cluster] - value
    best_other = second if cluster == best else best
    if freed < cost[best_other]:
        return cluster, cost[best_other] - freed
    second_other = third if cluster in (best, second) else second
    next_cost = math.inf if second_other == NO_CLUSTER else cost[second_other]
    return best_other, min(next_cost, freed) - cost[best_other]


@lean
def min_sum(
    data: InstanceArrays,
    state: State,
    limits: Limits | None,
    messages: MinSumMessages,
    reinforcements: Floats,
    ceiling: float,
) -> int:
    """Reinforced min-sum, one pass for each reinforcement. Returns the last pass's changes.

    A closure tells each partner which cluster it would take without that partner, and what it
    would lose by giving it up. On a forest with fixed costs, plain min-sum is exact but for
    ``_MESSAGE_TOLERANCE``. With cycles, a growing discount on the present cluster, the
    reinforcement, makes the messages settle.
    """
    cost = state.cost
    changes = 0
    for reinforcement in reinforcements:
        changes = 0
        for closure in range(len(state.labels)):
            if within_bound(state, limits, closure):
                continue
            own = state.labels[closure]
            links = links_of(data.first_link, closure)

            # The belief is the closure's own costs plus all that it has heard.
            fill_costs(data, state, limits, closure)
            for link in links:
                cost[messages.cluster[link]] += messages.value[link]
            if limits is not None:
                add_penalties(limits, closure, own, cost)
            if len(links) > 1:  # A leaf is on no cycle.
                cost[own] -= reinforcement
            best = cheapest(cost, NO_CLUSTER, NO_CLUSTER)
            second = cheapest(cost, best, best)
            if cost[best] < cost[own]:
                _move(data, state, closure, best)
                if limits is not None:
                    tally_move(limits, closure, own, best)
                changes += 1
            lead = cost[second] - cost[best]
            set_bound(state, limits, closure, data.weights[closure], second, lead)
            if len(links) == 0:
                continue

            # Each partner is sent the belief without its own message.
            third = cheapest(cost, best, second)
            for link in links:
                wanted, loss = _preference(
                    cost, best, second, third, messages.cluster[link], messages.value[link]
                )
                price = data.price[link]
                value = math.copysign(min(loss, abs(price), ceiling), price)
                back = data.reverse[link]
                last_wanted = messages.cluster[back]
                revalued = abs(value - messages.value[back]) > _MESSAGE_TOLERANCE * abs(value)
                if wanted != last_wanted or revalued:
                    _wake_if_near(data, state, data.partner[link], wanted)
                    if wanted != last_wanted:
                        _wake_if_near(data, state, data.partner[link], last_wanted)
                    messages.cluster[back] = wanted
                    messages.value[back] = value
                    changes += 1
        record_drift(state.geometry, state.drift)
        if changes == 0:
            break
    return changes

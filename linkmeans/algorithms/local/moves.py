"""The compiled moves of every local search: pivots, swaps, annealing and messages.

They work in place on a ``State``, which ``Descent`` owns, and allocate nothing. They share one
file because numba renews a cached kernel only when its own file changes.
"""

import math

import numpy as np

from linkmeans.algorithms.local.state import Space, State
from linkmeans.algorithms.runtime.compiled import inlined, lean
from linkmeans.data.arrays import Floats

CUT_SLACK = 1e-9  # a score this far below 1 still satisfies a cut
FROZEN = 8.0  # a move that costs this many temperatures is not worth a draw
MOVES_LEFT, STAMP = range(2)  # the places in State.counters
_CLUSTER_BITS = 2**15 - 1  # the limit on rows × clusters keeps k below this
_NOT_SIGN = 2**63 - 1
_BARRED = int(np.float64(np.inf).view(np.int64))


@inlined
def _uniform(state: State) -> float:
    """The next number in [0, 1) of a 64-bit linear congruential generator."""
    state.random[0] = state.random[0] * np.uint64(6364136223846793005) + np.uint64(1)
    return (state.random[0] >> np.uint64(11)) * 2.0**-53


@inlined
def _metric(space: Space, cluster: int) -> int:
    return cluster if len(space.means) > 1 else 0


@inlined
def _links(space: Space, closure: int) -> range:
    return range(space.first_link[closure], space.first_link[closure + 1])


@inlined
def _distance(space: Space, state: State, closure: int, cluster: int) -> float:
    mean, centre = space.means[_metric(space, cluster), closure], state.centres[cluster]
    total = 0.0
    for axis in range(len(mean)):
        total += (mean[axis] - centre[axis]) ** 2
    return total


@inlined
def _by_columns(state: State) -> bool:
    """Whether vector instructions do better along the centres than along the coordinates."""
    return len(state.centres) >= max(16, len(state.columns))


@inlined
def _distances(space: Space, state: State, closure: int) -> None:
    """Fill ``state.distance``. This is where the time goes, so it is laid out for speed."""
    centres, mean, out = state.centres, space.means[0, closure], state.distance
    k, d = centres.shape
    done = 0
    if len(space.means) == 1 and _by_columns(state):
        for j in range(k):
            out[j] = 0.0
        for axis in range(d):
            x, column = mean[axis], state.columns[axis]
            for j in range(k):
                out[j] += (x - column[j]) ** 2
        done = k
    while len(space.means) == 1 and done + 4 <= k:
        c0, c1, c2, c3 = centres[done], centres[done + 1], centres[done + 2], centres[done + 3]
        d0 = d1 = d2 = d3 = 0.0
        for axis in range(d):
            d0 += (mean[axis] - c0[axis]) ** 2
            d1 += (mean[axis] - c1[axis]) ** 2
            d2 += (mean[axis] - c2[axis]) ** 2
            d3 += (mean[axis] - c3[axis]) ** 2
        out[done], out[done + 1], out[done + 2], out[done + 3] = d0, d1, d2, d3
        done += 4
    for j in range(done, k):
        out[j] = _distance(space, state, closure, j)


@inlined
def _costs(space: Space, state: State, closure: int) -> None:
    """Fill ``state.cost`` with the SSE that the closure adds to each cluster: the sides of (20)."""
    _distances(space, state, closure)
    r, own = space.weights[closure], state.labels[closure]
    for j in range(len(state.cost)):
        state.cost[j] = state.distance[j] * r * (state.mass[j] / (state.mass[j] + r + 1e-300))
    rest = state.mass[own] - r
    alone = rest <= 1e-12 * r
    state.cost[own] = 0.0 if alone else state.distance[own] * r * (state.mass[own] / rest)
    if len(space.means) > 1:
        for j in range(len(state.cost)):
            state.cost[j] += space.scatter[j, closure]


@inlined
def _blur(space: Space, closure: int, cluster: int, cost: float) -> float:
    """How far rounding may have moved a closure's cost: more, the farther from the origin."""
    size = 0.0
    for coordinate in space.means[_metric(space, cluster), closure]:
        size += coordinate**2
    error = 1e-14 * math.sqrt(space.weights[closure] * size)
    return 1e-14 * cost + error * (math.sqrt(cost) + error)


@inlined
def _cheapest(cost: Floats, besides: int, or_this: int) -> int:
    """The cheapest cluster but for two, or -1 if all others are barred."""
    # Floats order as these integers do. With the cluster in their last bits, one vectorised
    # minimum finds it.
    lowest = _BARRED
    for j in range(len(cost)):
        bits = int(np.float64(cost[j]).view(np.int64))
        key = (bits ^ (bits >> 63 & _NOT_SIGN)) & ~_CLUSTER_BITS | j
        lowest = min(lowest, _BARRED if (j == besides) | (j == or_this) else key)
    return lowest & _CLUSTER_BITS if lowest < _BARRED else -1


@inlined
def _shift_centre(space: Space, state: State, closure: int, cluster: int, weight: float) -> None:
    """Update a centre by (7) for a closure that joins it, or leaves it with negative weight."""
    mass = state.mass[cluster] + weight
    if mass <= 1e-12 * abs(weight):
        state.mass[cluster] = 0.0
        return
    state.mass[cluster] = mass
    mean, centre = space.means[_metric(space, cluster), closure], state.centres[cluster]
    share = weight / mass
    for axis in range(len(mean)):
        centre[axis] += share * (mean[axis] - centre[axis])
    if _by_columns(state):
        for axis in range(len(mean)):
            state.columns[axis, cluster] = centre[axis]


@inlined
def _alert(space: Space, state: State, closure: int, cluster: int) -> None:
    """Wake a closure whose links to a cluster have changed, unless that is too far to matter."""
    if state.due[closure] > -math.inf:
        r, mass = space.weights[closure], state.mass[cluster]
        cost = _distance(space, state, closure, cluster) * r * mass
        if cluster == state.labels[closure] or cost <= state.horizon[closure] * (mass + r):
            state.due[closure] = -math.inf


@inlined
def _move(space: Space, state: State, closure: int, cluster: int) -> None:
    left = state.labels[closure]
    _shift_centre(space, state, closure, left, -space.weights[closure])
    _shift_centre(space, state, closure, cluster, space.weights[closure])
    state.labels[closure] = cluster
    state.due[closure] = -math.inf
    for link in _links(space, closure):
        partner = space.partner[link]
        if state.labels[partner] == cluster or space.price[link] < 0:
            state.due[partner] = -math.inf
        _alert(space, state, partner, left)


@inlined
def _resting(state: State, closure: int) -> bool:
    own, rival = state.labels[closure], state.rival[closure]
    return state.travelled[own] + state.travelled[rival] < state.due[closure]


@inlined
def _rest(space: Space, state: State, closure: int, rival: int, lead: float) -> None:
    """Let the closure rest until the centres have moved far enough to cancel its ``lead``.

    A third centre may come closer unseen, so a descent ends with a sweep that wakes everything.
    """
    own = state.labels[closure]
    reach = math.sqrt(state.distance[own]) + math.sqrt(state.distance[rival])
    margin = lead / (space.weights[closure] * reach + 1e-300)
    state.rival[closure], state.lead[closure] = rival, lead
    state.horizon[closure], state.stirred[closure] = state.cost[rival], True
    state.due[closure] = state.travelled[own] + state.travelled[rival] + margin


@inlined
def _travel(state: State) -> None:
    for j in range(len(state.centres)):
        step = 0.0
        for axis in range(state.centres.shape[1]):
            step += (state.centres[j, axis] - state.anchors[j, axis]) ** 2
            state.anchors[j, axis] = state.centres[j, axis]
        state.travelled[j] += math.sqrt(step)


@lean
def settle(space: Space, state: State) -> float:
    """Place the closures labelled -1, recompute the centres, and evaluate.

    Each goes to the centre that is cheapest, with the penalties of the partners placed before it.
    Returns the SSE plus the prices of the broken links, infinite if one is hard.
    """
    k, d = state.centres.shape
    for j in range(k):
        state.influx[j] = 0.0
        for axis in range(d):
            state.shift[j, axis] = 0.0
            state.columns[axis, j] = state.centres[j, axis]
    for closure in space.order:
        r = space.weights[closure]
        if state.labels[closure] < 0:
            _distances(space, state, closure)
            for j in range(k):
                state.cost[j] = (r if r > 0 else 1.0) * state.distance[j]
                if len(space.means) > 1:
                    state.cost[j] += space.scatter[j, closure]
            for link in _links(space, closure):
                if state.labels[space.partner[link]] >= 0:
                    state.cost[state.labels[space.partner[link]]] += state.penalty[link]
            state.labels[closure] = max(_cheapest(state.cost, -1, -1), 0)
        own = state.labels[closure]
        state.influx[own] += r
        mean, total = space.means[_metric(space, own), closure], state.shift[own]
        for axis in range(d):
            total[axis] += r * mean[axis]
    for j in range(k):
        state.mass[j], state.influx[j] = state.influx[j], 0.0
        for axis in range(d):
            if state.mass[j] > 0:
                state.centres[j, axis] = state.shift[j, axis] / state.mass[j]
            state.anchors[j, axis] = state.centres[j, axis]
            state.shift[j, axis] = 0.0
            state.columns[axis, j] = state.centres[j, axis]

    objective = 0.0
    for closure in range(len(state.labels)):
        own = state.labels[closure]
        state.spent[closure] = space.weights[closure] * _distance(space, state, closure, own)
        objective += state.spent[closure] + space.scatter[_metric(space, own), closure]
        for link in _links(space, closure):
            if (state.labels[space.partner[link]] == own) == (space.price[link] > 0):
                objective += abs(space.price[link]) / 2
    return objective


@inlined
def _cuts_allow(state: State, size: int, cuts: Floats, scores: Floats, commit: bool) -> bool:
    """Whether the move in ``state.chain`` keeps every cut; ``commit`` updates their scores."""
    for cut in range(len(cuts)):
        change = 0.0
        for closure in state.chain[:size]:
            row = cuts[cut, closure]
            change += row[state.target[closure]] - row[state.labels[closure]]
        if commit:
            scores[cut] += change
        elif change < 0 and scores[cut] + change < 1 - CUT_SLACK:
            return False
    return True


@lean
def sweep(
    space: Space,
    state: State,
    temperatures: Floats,
    growth: float,
    noise: float,
    cuts: Floats,
    scores: Floats,
) -> int:
    """One pass over the closures for each temperature. Returns the last one's moves and clashes.

    At temperature zero this is step 1 of Xia's routine: each closure pivots to the cluster that
    lowers the objective most, by more than ``noise``, without violating a cut. Above zero it
    draws a cluster by Boltzmann's law. A hard link whose ``state.penalty`` is finite may be
    broken. While it is, it grows dearer by ``growth`` and by what would make the closure leave.
    """
    cost, events = state.cost, 0
    for temperature in temperatures:
        events = 0
        for closure in range(len(state.labels)):
            if _resting(state, closure):
                continue
            _costs(space, state, closure)
            own = state.labels[closure]
            links = _links(space, closure)
            for link in links:
                cost[state.labels[space.partner[link]]] += state.penalty[link]

            state.chain[0] = closure
            while True:
                rival = state.target[closure] = _cheapest(cost, own, own)
                if rival < 0 or cost[rival] >= cost[own]:
                    break
                if _cuts_allow(state, 1, cuts, scores, False):
                    break
                cost[rival] = math.inf
            lead = cost[rival] - cost[own] if rival >= 0 else math.inf
            spent = space.weights[closure] * state.distance[own]
            pays = lead < -noise and lead < -noise - _blur(space, closure, own, spent)
            choice = rival if pays else own
            if lead < FROZEN * temperature:
                lowest, total = cost[choice], 0.0
                for j in range(len(cost)):
                    if cost[j] - lowest < FROZEN * temperature:
                        odds = math.exp((lowest - cost[j]) / temperature)
                        total += odds
                        if _uniform(state) * total < odds:
                            choice = j
            if choice != own:
                _cuts_allow(state, 1, cuts, scores, True)
                _move(space, state, closure, choice)
                events += 1
                state.counters[MOVES_LEFT] -= 1
            else:
                _rest(space, state, closure, max(rival, 0), lead - FROZEN * temperature)
            state.target[closure] = -1
            if state.counters[MOVES_LEFT] == 0:
                return 0

            for link in links:
                partner = space.partner[link]
                if state.labels[partner] == choice and space.price[link] == math.inf:
                    dearer = state.penalty[link] + growth * space.strength[link]
                    dearer += max(lead, 0.0) * (0.3 if temperature > 0 else 1.0)
                    state.penalty[link] = state.penalty[space.reverse[link]] = min(dearer, 1e300)
                    state.due[closure] = state.due[partner] = -math.inf
                    events += 1
        _travel(state)
        if events == 0 and temperature == 0:
            break
    return events


@inlined
def _enlist(state: State, size: int, closure: int, cluster: int) -> int:
    state.chain[size], state.target[closure] = closure, cluster
    return size + 1


@inlined
def _outranks(space: Space, partner: int, closure: int) -> bool:
    """Whether the partner has so many more links that it will hardly move for this closure."""
    return len(_links(space, partner)) > 4 * len(_links(space, closure)) + 8


@inlined
def _grow_swap(space: Space, state: State, here: int, there: int) -> int:
    """Extend ``state.chain`` to the cannot-link closure T of section 3.4.2; return its size.

    A soft partner comes along if that is cheaper for it than breaking the link.
    """
    size, done = 1, 0
    while done < size:
        member = state.chain[done]
        done += 1
        for link in _links(space, member):
            partner, price = space.partner[link], space.price[link]
            side = state.labels[partner]
            if side != (state.target[member] if price > 0 else state.labels[member]):
                continue
            state.claim[link] = state.counters[STAMP]
            if state.target[partner] >= 0:
                continue
            across = here + there - side
            if price < math.inf:
                detour = _distance(space, state, partner, across)
                detour -= _distance(space, state, partner, side)
                if space.weights[partner] * detour > abs(price):
                    continue
            size = _enlist(state, size, partner, across)
    return size


@inlined
def _grow_ejection(space: Space, state: State, there: int) -> int:
    """Send the closures that block the first of ``state.chain`` to their best free clusters.

    Returns the chain's size, negated if they are too many, too tied down, or have nowhere to go.
    """
    closure, size = state.chain[0], 1
    for link in _links(space, closure):
        blocker = space.partner[link]
        if state.labels[blocker] == there and space.price[link] == math.inf:
            if _outranks(space, blocker, closure):
                return -size
            _costs(space, state, blocker)
            for other in _links(space, blocker):
                if space.partner[other] != closure:
                    state.cost[state.labels[space.partner[other]]] += space.price[other]
            size = _enlist(state, size, blocker, _cheapest(state.cost, there, there))
            if state.target[blocker] < 0 or size > 3:
                return -size
    return size


@inlined
def _gain(space: Space, state: State, size: int) -> float:
    """By how much the move in ``state.chain`` surely lowers the objective, by (21)."""
    change = 0.0
    for closure in state.chain[:size]:
        for side in range(2):
            cluster = state.target[closure] if side else state.labels[closure]
            sign, metric = 2 * side - 1, _metric(space, cluster)
            r = sign * space.weights[closure]
            mean, centre = space.means[metric, closure], state.centres[cluster]
            shift, distance = state.shift[cluster], 0.0
            for axis in range(len(mean)):
                shift[axis] += r * (mean[axis] - centre[axis])
                distance += (mean[axis] - centre[axis]) ** 2
            change += r * distance + sign * space.scatter[metric, closure]
            change += _blur(space, closure, cluster, abs(r) * distance)
            state.influx[cluster] += r
        link = space.first_link[closure + 1] - 1  # soft links come last
        while link >= space.first_link[closure] and space.price[link] < math.inf:
            partner = space.partner[link]
            moves = state.target[partner] >= 0
            after = state.target[partner] if moves else state.labels[partner]
            joined = int(after == state.target[closure])
            joined -= int(state.labels[partner] == state.labels[closure])
            change += joined * space.price[link] * (0.5 if moves else 1.0)
            link -= 1
    for place in range(2 * size):
        closure = state.chain[place // 2]
        cluster = state.target[closure] if place % 2 else state.labels[closure]
        shift, length = state.shift[cluster], 0.0
        for axis in range(len(shift)):
            length += shift[axis] ** 2
            shift[axis] = 0.0
        mass = state.mass[cluster] + state.influx[cluster]
        if mass > 1e-12 * state.mass[cluster]:
            change -= length / mass
        state.influx[cluster] = 0.0
    return -change


@lean
def swap(
    space: Space,
    state: State,
    first: int,
    work: float,
    thorough: bool,
    noise: float,
    cuts: Floats,
    scores: Floats,
) -> int:
    """Step 2 of Xia's routine: make the swaps of Lemma 8 that pay, from closure ``first`` on.

    Once it has done this much ``work``, it returns the closure at which to resume the pass.

    A ``thorough`` pass tries every swap, as the paper does. Otherwise it starts only from closures
    that were just swept and that links keep out of a nearer cluster, and also tries to eject what
    blocks them.
    """
    if first == 0:
        state.counters[STAMP] -= 1
    k, d = state.centres.shape
    for closure in range(first, len(state.labels)):
        if work <= 0:
            return closure
        if len(_links(space, closure)) == 0 or not (thorough or state.stirred[closure]):
            continue
        state.stirred[closure] = False
        own_distance = _distance(space, state, closure, state.labels[closure])
        for link in _links(space, closure):
            here = state.labels[closure]
            there = state.labels[space.partner[link]]
            if space.price[link] < 0 and there == here:
                there = state.rival[closure]
            if there == here:
                continue
            if not thorough:
                if _outranks(space, space.partner[link], closure):
                    continue
                r = space.weights[closure]
                joining = _distance(space, state, closure, there) * state.mass[there]
                leaving = own_distance * state.mass[here] * (state.mass[there] + r)
                if joining * (state.mass[here] - r) > leaving:
                    continue
            for ejecting in range(1 if thorough else 2):
                if not ejecting and state.claim[link] == state.counters[STAMP]:
                    continue
                _enlist(state, 0, closure, there)
                if ejecting:
                    size = _grow_ejection(space, state, there)
                else:
                    size = _grow_swap(space, state, here, there)
                pays = size > 0 and _gain(space, state, size) > noise
                pays = pays and _cuts_allow(state, size, cuts, scores, False)
                if pays:
                    _cuts_allow(state, size, cuts, scores, True)
                for member in state.chain[: abs(size)]:
                    work -= 16 * len(_links(space, member)) + (k if ejecting else 8) * (d + 8)
                    if pays:
                        _move(space, state, member, state.target[member])
                    state.target[member] = -1
                if pays:
                    state.counters[MOVES_LEFT] -= 1
                    if state.counters[MOVES_LEFT] == 0:
                        return len(state.labels)
                    own_distance = _distance(space, state, closure, there)
                    break
    _travel(state)
    return len(state.labels)


@lean
def negotiate(space: Space, state: State, loyalties: Floats, ceiling: float) -> int:
    """Min-sum message passing, one pass for each loyalty. Returns the last pass's changes.

    A closure tells each partner which cluster it would take without that partner, and what it
    would lose by giving it up. On a forest this finds the best assignment to the centres. With
    cycles, a growing loyalty to the present cluster makes the messages settle.
    """
    cost, changes = state.cost, 0
    for loyalty in loyalties:
        changes = 0
        for closure in range(len(state.labels)):
            if _resting(state, closure):
                continue
            _costs(space, state, closure)
            own = state.labels[closure]
            links = _links(space, closure)
            for link in links:
                cost[state.claim[link]] += state.penalty[link]
            if len(links) > 1:
                cost[own] -= loyalty
            best = _cheapest(cost, -1, -1)
            second = _cheapest(cost, best, best)
            if cost[best] < cost[own]:
                _move(space, state, closure, best)
                changes += 1
            _rest(space, state, closure, second, cost[second] - cost[best])
            if len(links) == 0:
                continue

            third = _cheapest(cost, best, second)
            for link in links:
                # The costs without this partner's own message: one entry differs.
                claimed = state.claim[link]
                freed = cost[claimed] - state.penalty[link]
                top = second if claimed == best else best
                next_best = third if claimed in (best, second) else second
                runner_up = cost[next_best] if next_best >= 0 else math.inf
                if freed < cost[top]:
                    wanted, loss = claimed, cost[top] - freed
                else:
                    wanted, loss = top, min(runner_up, freed) - cost[top]
                price, back = space.price[link], space.reverse[link]
                loss = math.copysign(min(loss, abs(price), ceiling), price)
                if wanted != state.claim[back] or abs(loss - state.penalty[back]) > 0.1 * abs(loss):
                    _alert(space, state, space.partner[link], wanted)
                    if wanted != state.claim[back]:
                        _alert(space, state, space.partner[link], state.claim[back])
                    changes += 1
                    state.claim[back], state.penalty[back] = wanted, loss
        _travel(state)
        if changes == 0:
            break
    return changes

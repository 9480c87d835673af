"""The kernels for a pool of fixed centres, each with a list of the closures that matter to it."""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.partition.centres import copy_links, hinge, measure, smoothed_gain
from linkmeans.algorithms.exact.partition.gains import Items, Scratch
from linkmeans.algorithms.exact.partition.triples import Triples, pay
from linkmeans.algorithms.runtime.compiled import lean
from linkmeans.data.arrays import Floats, Ints

_NEGLIGIBLE = 1e-9  # a centre's weight in the gradient


class Lists(NamedTuple):
    """For each centre of a pool, the closures that may come to gain there, and what ties them."""

    starts: Ints  # (centres + 1, 3) in the arrays of closures, of links and of triples
    closures: np.ndarray  # int32
    costs: Floats
    shares: Floats  # α, as last evaluated
    links: Ints  # places in the centre's own list
    triples: Ints  # three such places, and the triple's number
    paid: Floats  # the share of its s, as last evaluated

    @classmethod
    def allocate(cls, n_centres: int, size: int, n_links: int, n_triples: int) -> "Lists":
        return cls(
            starts=np.zeros((n_centres + 1, 3), np.int64),
            closures=np.empty(size, np.int32),
            costs=np.empty(size),
            shares=np.empty(size),
            links=np.empty((n_links, 2), np.int64),
            triples=np.empty((n_triples, 4), np.int64),
            paid=np.empty(n_triples),
        )


@lean
def fill_lists(
    items: Items,
    prices: Floats,
    triples: Triples,
    smoothing: float,
    reach: Floats,
    centres: Floats,
    kinds: Ints,
    load_prices: Floats,
    lists: Lists,
    room: Scratch,
) -> int:
    """List the closures that gain more than −``reach``. Returns for how many centres.

    That is fewer than all if there may be no room for the next.
    """
    gain, slot, m = room.gain, room.slot, len(prices)
    for c in range(len(centres)):
        start, link_end, triple_end = lists.starts[c, 0], lists.starts[c, 1], lists.starts[c, 2]
        if start + m > len(lists.costs) or link_end + len(items.links) > len(lists.links):
            return c
        if triple_end + len(triples.prices) > len(lists.paid):
            return c
        measure(items, prices, centres[c], gain)
        nu = load_prices[c]
        if items.max_load_price > 0:
            _, nu = smoothed_gain(
                items, kinds[c], gain, items.loads, items.links, smoothing, nu, room.high, room
            )
        load_prices[c] = nu
        for p in range(m):
            slot[p] = 0 if gain[p] - nu * items.loads[p] > -reach[p] else -1
        first_triple = triple_end
        for t in range(len(triples.prices)):
            p, q, r = triples.members[t, 0], triples.members[t, 1], triples.members[t, 2]
            if slot[p] + slot[q] + slot[r] >= -1:  # Two are listed, so the third has to be.
                slot[p] = slot[q] = slot[r] = 0
                lists.triples[triple_end, 3] = t
                triple_end += 1
        end = start
        for p in range(m):
            if slot[p] == 0:
                slot[p], lists.closures[end], lists.costs[end] = end - start, p, prices[p] - gain[p]
                end += 1
        link_end = copy_links(items.links, slot, lists.links, link_end)
        for i in range(first_triple, triple_end):
            for j in range(3):
                lists.triples[i, j] = slot[triples.members[lists.triples[i, 3], j]]
        lists.starts[c + 1, 0], lists.starts[c + 1, 1] = end, link_end
        lists.starts[c + 1, 2] = triple_end
    return len(centres)


@lean
def evaluate_pool(
    items: Items,
    prices: Floats,
    triple_prices: Floats,
    smoothing: float,
    kinds: Ints,
    load_prices: Floats,
    lists: Lists,
    gains: Floats,
    room: Scratch,
) -> None:
    """Set each centre's smoothed gain, its ν, the shares of its closures, and what it pays."""
    for c in range(len(kinds)):
        start, end = lists.starts[c, 0], lists.starts[c + 1, 0]
        closures, costs = lists.closures[start:end], lists.costs[start:end]
        gain, loads = room.gain[: end - start], room.loads[: end - start]
        for i in range(len(gain)):
            gain[i] = prices[np.uint32(closures[i])] - costs[i]
        if items.max_load_price > 0:
            for i in range(len(gain)):
                loads[i] = items.loads[np.uint32(closures[i])]
        links = lists.links[lists.starts[c, 1] : lists.starts[c + 1, 1]]
        shares, total = lists.shares[start:end], 0.0
        if items.max_load_price > 0 or len(links) > 0:
            total, load_prices[c] = smoothed_gain(
                items, kinds[c], gain, loads, links, smoothing, load_prices[c], shares, room
            )
        else:  # Nothing is charged. On a short list, finding that out would take most of the time.
            for i in range(len(gain)):
                value, shares[i] = hinge(gain[i], smoothing)
                total += value
        for i in range(lists.starts[c, 2], lists.starts[c + 1, 2]):
            p, q, r = lists.triples[i, 0], lists.triples[i, 1], lists.triples[i, 2]
            price = triple_prices[lists.triples[i, 3]]
            loss, lists.paid[i] = pay(p, q, r, price, gain, smoothing, shares)
            total -= loss
        gains[c] = total


@lean
def subtract_cover(lists: Lists, usage: Floats, uncovered: Floats, paid: Floats) -> None:
    """Take from each closure what the centres, so often used, hold of it. Add what they pay."""
    for c in range(len(usage)):
        if usage[c] > _NEGLIGIBLE:
            start, end = lists.starts[c, 0], lists.starts[c + 1, 0]
            closures, shares = lists.closures[start:end], lists.shares[start:end]
            for i in range(len(shares)):
                uncovered[np.uint32(closures[i])] -= usage[c] * shares[i]
            for i in range(lists.starts[c, 2], lists.starts[c + 1, 2]):
                paid[lists.triples[i, 3]] += usage[c] * lists.paid[i]

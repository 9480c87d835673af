"""Compiled searches for a colouring that know the graph alone: a random walk, and backtracking."""

import math

import numpy as np
from numpy.typing import NDArray

from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.data.arrays import Ints

COLOURED, UNCOLOURABLE, UNDECIDED = range(3)


@kernel
def walk(
    first_link: Ints,
    partner: NDArray[np.int32],
    colours: Ints,
    trouble: Ints,
    k: int,
    noise: float,
    steps: int,
    rng: np.random.Generator,
) -> bool:
    """Focused Metropolis search: recolour clashing nodes until none is left, or for ``steps``.

    A step that adds c clashes is taken with probability ``noise`` ** c. ``trouble`` counts how
    often each node was found clashing, which points to the part of the graph that resists.
    """
    n = len(colours)
    seen = np.zeros((n, k), np.int32)  # how many neighbours have each colour
    clashing, listed, count = np.empty(n, np.int64), np.zeros(n, np.bool_), 0
    for node in range(n):
        for link in range(first_link[node], first_link[node + 1]):
            seen[node, colours[partner[link]]] += 1
        if seen[node, colours[node]]:
            clashing[count], listed[node] = node, True
            count += 1
    for _ in range(steps):
        if count == 0:
            return True
        place = int(rng.random() * count)
        node = clashing[place]
        old = colours[node]
        if seen[node, old] == 0:
            count -= 1
            clashing[place], listed[node] = clashing[count], False
            continue
        trouble[node] += 1
        new = (old + 1 + int(rng.random() * (k - 1))) % k
        added = seen[node, new] - seen[node, old]
        if added <= 0 or rng.random() < math.pow(noise, added):
            colours[node] = new
            for link in range(first_link[node], first_link[node + 1]):
                other = partner[link]
                seen[other, old] -= 1
                seen[other, new] += 1
                if colours[other] == new and not listed[other]:
                    clashing[count], listed[other] = other, True
                    count += 1
    return False


@kernel
def backtrack(
    first_link: Ints, partner: NDArray[np.int32], colours: Ints, k: int, work: int
) -> int:
    """Decide exactly whether k colours do, unless that takes more than ``work`` operations.

    Brélaz's rule: colour next the node whose neighbours show the most colours. Unused colours are
    interchangeable, so only the first of them is tried.
    """
    n = len(colours)
    seen, shown = np.zeros((n, k), np.int32), np.zeros(n, np.int64)
    path, used = np.empty(n, np.int64), np.zeros(n + 1, np.int64)
    open_links = np.empty(n, np.int64)
    for node in range(n):
        colours[node], open_links[node] = -1, first_link[node + 1] - first_link[node]
    depth, advancing = 0, True
    while 0 <= depth < n:
        if work < 0:
            return UNDECIDED
        if advancing:
            urgency = -1
            for node in range(n):
                if colours[node] < 0 and shown[node] * n + open_links[node] > urgency:
                    path[depth], urgency = node, shown[node] * n + open_links[node]
            work -= n
        node = path[depth]
        old, new = colours[node], -1
        for colour in range(old + 1, min(used[depth] + 1, k)):
            if seen[node, colour] == 0:
                new = colour
                break
        for link in range(first_link[node], first_link[node + 1]):
            other = partner[link]
            if old >= 0:
                seen[other, old] -= 1
                shown[other] -= seen[other, old] == 0
                open_links[other] += 1
            if new >= 0:
                shown[other] += seen[other, new] == 0
                seen[other, new] += 1
                open_links[other] -= 1
            work -= 4
        colours[node], advancing = new, new >= 0
        used[depth + 1] = max(used[depth], new + 1)
        depth += 1 if advancing else -1
    return COLOURED if depth == n else UNCOLOURABLE

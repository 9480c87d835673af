"""Compiled searches for a colouring that know the graph alone: a random walk, and backtracking.

The graph has n nodes, and ``first_link`` and ``partner`` are as in ``Adjacency``.
"""

import math

import numpy as np
from numpy.typing import NDArray

from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.data.arrays import Ints

COLOURED, UNCOLOURABLE, UNDECIDED = range(3)

_NO_COLOUR = -1
_UPDATE_WORK = 4  # of telling a neighbour about a new colour, in looks at a node


@kernel
def walk(
    first_link: Ints,
    partner: NDArray[np.int32],
    colours: Ints,
    clash_counts: Ints,
    k: int,
    noise: float,
    steps: int,
    rng: np.random.Generator,
) -> bool:
    """Focused Metropolis search (Seitz, Alava and Orponen, 2005). Returns whether it succeeded.

    It recolours clashing nodes until none is left, or for ``steps``. A step that adds c clashes is
    taken with probability ``noise`` ** c. ``clash_counts`` gains one each time that a node is found
    clashing, which points to the part of the graph that resists.
    """
    n = len(colours)
    neighbours_with = np.zeros((n, k), np.int32)  # each colour
    # Every clashing node is among the first n_listed suspects, and so are some that clashed before.
    suspects = np.empty(n, np.int64)
    listed = np.zeros(n, np.bool_)
    n_listed = 0
    for node in range(n):
        for link in range(first_link[node], first_link[node + 1]):
            neighbours_with[node, colours[partner[link]]] += 1
        if neighbours_with[node, colours[node]] > 0:
            suspects[n_listed] = node
            listed[node] = True
            n_listed += 1

    for _ in range(steps):
        if n_listed == 0:
            return True
        place = int(rng.random() * n_listed)
        node = suspects[place]
        old = colours[node]
        if neighbours_with[node, old] == 0:
            n_listed -= 1
            suspects[place] = suspects[n_listed]
            listed[node] = False
            continue
        clash_counts[node] += 1
        new = (old + 1 + int(rng.random() * (k - 1))) % k  # any but the old one
        added = neighbours_with[node, new] - neighbours_with[node, old]
        if added <= 0 or rng.random() < math.pow(noise, added):
            colours[node] = new
            for link in range(first_link[node], first_link[node + 1]):
                other = partner[link]
                neighbours_with[other, old] -= 1
                neighbours_with[other, new] += 1
                if colours[other] == new and not listed[other]:
                    suspects[n_listed] = other
                    listed[other] = True
                    n_listed += 1
    return False


@kernel
def backtrack(
    first_link: Ints, partner: NDArray[np.int32], colours: Ints, k: int, work: int
) -> int:
    """Decide exactly whether k colours do, unless that takes more than ``work`` operations.

    This is DSATUR (Brélaz, 1979): colour next the node whose neighbours show the most colours, its
    saturation, and among those the one with most uncoloured neighbours. Unused colours are
    interchangeable, so only the first of them is tried.
    """
    n = len(colours)
    neighbours_with = np.zeros((n, k), np.int32)  # each colour
    saturation = np.zeros(n, np.int64)
    uncoloured_neighbours = np.empty(n, np.int64)
    path = np.empty(n, np.int64)  # the node at each depth
    colours_used = np.zeros(n + 1, np.int64)  # above each depth
    for node in range(n):
        colours[node] = _NO_COLOUR
        uncoloured_neighbours[node] = first_link[node + 1] - first_link[node]

    depth = 0
    advancing = True
    while 0 <= depth < n:
        if work < 0:
            return UNDECIDED
        if advancing:
            highest = -1
            for node in range(n):
                priority = saturation[node] * n + uncoloured_neighbours[node]
                if colours[node] == _NO_COLOUR and priority > highest:
                    path[depth] = node
                    highest = priority
            work -= n

        # The node gets its next free colour, or gives up the one that it has.
        node = path[depth]
        old = colours[node]
        new = _NO_COLOUR
        for colour in range(old + 1, min(colours_used[depth] + 1, k)):
            if neighbours_with[node, colour] == 0:
                new = colour
                break
        colours[node] = new
        for link in range(first_link[node], first_link[node + 1]):
            other = partner[link]
            if old != _NO_COLOUR:
                neighbours_with[other, old] -= 1
                if neighbours_with[other, old] == 0:
                    saturation[other] -= 1
                uncoloured_neighbours[other] += 1
            if new != _NO_COLOUR:
                if neighbours_with[other, new] == 0:
                    saturation[other] += 1
                neighbours_with[other, new] += 1
                uncoloured_neighbours[other] -= 1
            work -= _UPDATE_WORK

        colours_used[depth + 1] = max(colours_used[depth], new + 1)
        advancing = new != _NO_COLOUR
        depth += 1 if advancing else -1
    return COLOURED if depth == n else UNCOLOURABLE

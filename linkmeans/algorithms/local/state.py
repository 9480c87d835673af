"""The arrays that the compiled moves work on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkmeans.data.arrays import Bools, Floats, Ints


class Space(NamedTuple):
    """The fixed part: closures as in ``Closures``, and their links as adjacency lists."""

    means: Floats  # (g, m, d)
    weights: Floats  # (m,)
    scatter: Floats  # (g, m)
    first_link: Ints  # (m + 1,) the links of l are first_link[l] to first_link[l + 1]
    partner: NDArray[np.int32]  # (e,) the closure at the link's other end
    reverse: NDArray[np.int32]  # (e,) the same link, seen from there
    price: Floats  # (e,) of sharing a cluster: infinite if hard, negative for a soft must-link
    strength: Floats  # (e,) the lighter end's weight in rows, which scales penalties
    order: Ints  # (m,) closures, those that are hardest to place first


class State(NamedTuple):
    """A clustering, what the moves remember about it, and their scratch space."""

    labels: Ints  # (m,)
    centres: Floats  # (k, d), each in its own metric's coordinates
    columns: Floats  # (d, k) the centres again, for when there are many
    mass: Floats  # (k,) n_j
    spent: Floats  # (m,) each closure's weighted squared distance to its centre
    # A closure rests until its own centre and its rival have together travelled to `due`.
    rival: Ints  # (m,)
    lead: Floats  # (m,) how much more the rival cluster would cost
    horizon: Floats  # (m,) what the rival would cost
    due: Floats  # (m,)
    stirred: Bools  # (m,) swept since swaps last started from it
    travelled: Floats  # (k,)
    anchors: Floats  # (k, d) the centres when `travelled` was last brought up to date
    penalty: Floats  # (e,) the price for now; while links are relaxed, the value of a message
    claim: Ints  # (e,) the cluster that a message is about, or the pass that last saw the link
    distance: Floats  # (k,) scratch
    cost: Floats  # (k,) scratch
    shift: Floats  # (k, d) scratch
    influx: Floats  # (k,) scratch
    chain: Ints  # (m,) scratch: the closures of a compound move
    target: Ints  # (m,) where each of them goes, and -1 for the others
    counters: Ints
    random: NDArray[np.uint64]  # (1,)

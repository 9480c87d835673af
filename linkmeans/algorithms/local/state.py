"""The arrays that the compiled moves work on.

There are m closures, k clusters and g metrics (1 or k). Each linked pair is two
of the e links, one from either end.

numba's cache does not notice a change to this file: delete ``__pycache__`` after editing it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkmeans.algorithms.local.geometry import Geometry, new_geometry
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.means import Means

UNPLACED = -1  # the label of a closure that has no cluster yet
STAYS = -1  # the target of a closure that is not part of the move in hand
ANY_NUMBER = 2**62  # of moves: more than a run can make


class InstanceArrays(NamedTuple):
    """The part of ``InstanceData`` that kernels read: closures, and links as adjacency lists."""

    weights: Floats  # (m,) r_l
    scatter: Floats  # (g, m) w_lj
    first_link: Ints  # (m + 1,) the links of l are first_link[l] to first_link[l + 1], hard first
    partner: NDArray[np.int32]  # (e,) the closure at the link's other end
    reverse: NDArray[np.int32]  # (e,) the same link, seen from there
    price: Floats  # (e,) of sharing a cluster: infinite if hard, negative for a soft must-link
    penalty_scale: Floats  # (e,) the lighter end's weight, in typical rows
    order: Ints  # (m,) closures, those that are hardest to place first


class State(NamedTuple):
    """A clustering, what the moves remember about it, and their scratch space."""

    # The clustering.
    labels: Ints  # (m,)
    geometry: Geometry  # the closures' means, and the centres
    mass: Floats  # (k,) n_j
    own_cost: Floats  # (m,) weighted squared distance to the own centre, at the last evaluation
    penalty: Floats  # (e,) what a sweep charges for a link: its price, unless it is relaxed

    # Hamerly-style distance bounds. A sweep skips a closure until the drifts of its own centre and
    # of its runner-up's add up to its drift limit.
    runner_up: Ints  # (m,) the best cluster besides the closure's own
    runner_up_cost: Floats  # (m,)
    lead: Floats  # (m,) how much more the runner-up would cost
    drift_limit: Floats  # (m,) minus infinity if the next sweep must look at the closure
    drift: Floats  # (k,) the length of each centre's path so far

    # Where chains need not be sought again.
    swept: Bools  # (m,) whether a sweep has looked at the closure since chains started from it
    chained: Bools  # (e,) whether the link was part of a Kempe chain in this pass

    # Scratch space. Between moves, no cluster is counted and every target is STAYS.
    distance: Floats  # (k,) squared, from one closure to each centre
    cost: Floats  # (k,) of one closure in each cluster
    counted: Bools  # (k,) whether the cluster's part in the move's gain is
    chain: Ints  # (m,) begins with the closures of the move in hand
    target: Ints  # (m,) the cluster that each of them goes to

    moves_left: Ints  # (1,)
    random: NDArray[np.uint64]  # (1,) the state of the kernels' generator

    @classmethod
    def allocate(cls, arrays: InstanceArrays, means: Means, k: int) -> "State":
        m, e = len(arrays.weights), len(arrays.partner)
        return cls(
            labels=np.zeros(m, np.int64),
            geometry=new_geometry(means, k),
            mass=np.zeros(k),
            own_cost=np.zeros(m),
            penalty=np.zeros(e),
            runner_up=np.zeros(m, np.int64),
            runner_up_cost=np.zeros(m),
            lead=np.zeros(m),
            drift_limit=np.zeros(m),
            drift=np.zeros(k),
            swept=np.zeros(m, bool),
            chained=np.zeros(e, bool),
            distance=np.zeros(k),
            cost=np.zeros(k),
            counted=np.zeros(k, bool),
            chain=np.zeros(m, np.int64),
            target=np.full(m, STAYS, np.int64),
            moves_left=np.array([ANY_NUMBER], np.int64),
            random=np.zeros(1, np.uint64),
        )


class ScoredCuts(NamedTuple):
    """Tuy's cuts, which no move may violate. A clustering keeps a cut if it scores at least 1."""

    coefficients: Floats  # (c, m, k) what each closure adds to the score in each cluster
    scores: Floats  # (c,) of the present clustering


class MinSumMessages(NamedTuple):
    """What each closure has last heard over each of its links."""

    cluster: Ints  # (e,) the one that the partner would take without this link
    value: Floats  # (e,) what the closure adds to the partner's cost by taking that cluster

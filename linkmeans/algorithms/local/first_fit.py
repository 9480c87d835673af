"""One greedy pass that keeps the size limits: the quick way to a valid clustering, if a poor one.

numba's cache does not notice a change to ``moves.py``: delete ``__pycache__`` after editing it.
"""

import math

from linkmeans.algorithms.local import moves
from linkmeans.algorithms.local.limits import Limits, add_prices
from linkmeans.algorithms.local.state import InstanceArrays, State
from linkmeans.algorithms.runtime.compiled import lean
from linkmeans.data.arrays import Ints


@lean
def first_fit(
    data: InstanceArrays, state: State, limits: Limits, order: Ints, spare: float
) -> None:
    """Put each closure, in this ``order``, into the cheapest cluster that has room for it.

    ``spare`` is the load that the lower limits do not need. Once it is used up, only clusters
    below their lower limits have room. With equal loads and no links, that never fails.
    """
    cost, given, loads = state.cost, limits.given, limits.value
    for j in range(len(cost)):
        loads[j] = 0.0
    for closure in order:
        load = given.loads[closure]
        moves.fill_placement_costs(data, state, closure)
        add_prices(limits, closure, cost)
        for j in range(len(cost)):
            unneeded = min(load, loads[j] + load - given.lower[j])
            if loads[j] + load > given.upper[j] or unneeded > spare:
                cost[j] = math.inf
        own = max(moves.cheapest(cost, moves.NO_CLUSTER, moves.NO_CLUSTER), 0)
        state.labels[closure] = own
        loads[own] += load
        spare -= max(min(load, loads[own] - given.lower[own]), 0.0)

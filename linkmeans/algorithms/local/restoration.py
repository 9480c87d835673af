"""The ways to restore the hard constraints of a clustering that breaks some. None suits all graphs.

Each works on the clustering that a ``Descent`` has loaded, and returns whether it is now valid.
"""

import math

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.data.arrays import Floats
from linkmeans.data.deadline import Deadline

_LEAST_ANNEALING_PENALTY = 0.5  # in rows' costs, so that links count even in a cool run


def restore_by_penalties(descent: Descent, deadline: Deadline) -> bool:
    """Penalties start at a row's cost, and grow until the end that loses less gives way."""
    return descent.repair(deadline, descent.row_cost)


def restore_by_messages(descent: Descent, deadline: Deadline) -> bool:
    """Reinforced min-sum, which suits sparse links, and then penalties for what is left."""
    descent.pass_messages(deadline)
    return restore_by_penalties(descent, deadline)


def restore_by_bans(descent: Descent, deadline: Deadline) -> bool:
    """Min-conflicts: penalties outweigh all costs. After a greedy load, it suits dense links."""
    return descent.repair(deadline, descent.data.ceiling)


def restore_by_annealing(descent: Descent, deadline: Deadline, temperatures: Floats) -> bool:
    """Growing penalties under simulated annealing, which also leaves a local minimum."""
    penalty = max(temperatures[0], _LEAST_ANNEALING_PENALTY * descent.row_cost)
    return descent.repair(deadline, penalty, temperatures)


def anneal_within_links(descent: Descent, deadline: Deadline, temperatures: Floats) -> bool:
    """For links too tight to restore: anneal a valid clustering without ever breaking one."""
    return descent.repair(deadline, math.inf, temperatures)


def assign_to_centres(descent: Descent, deadline: Deadline, centres: Floats | None = None) -> bool:
    """Place every closure anew, near its cheapest centre. Returns whether the links are kept.

    Messages give the better clustering. Greedy placement is the last resort, and the quick one.
    """
    if not deadline.expired:
        if descent.load(UNPLACED, centres) < math.inf:
            return True
        if restore_by_messages(descent, deadline):
            return True
        if descent.limits is not None:
            centres = None  # The prices suit the centres that were reached.
    return descent.place_greedily(centres) or restore_by_bans(descent, deadline)

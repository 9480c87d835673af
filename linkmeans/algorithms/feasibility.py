"""The last resort for a clustering that keeps the size limits and side constraints: a solver.

The question is NP-hard, so it is given up after ``TIME_CAP`` seconds unless the user set a limit.
"""

from linkmeans.algorithms.colouring.decision import TIME_CAP
from linkmeans.algorithms.colouring.packing import Packing, TooLargeError
from linkmeans.algorithms.colouring.packing_witness import explain_packing
from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import NoClusteringFoundError
from linkmeans.data.problem import Problem
from linkmeans.models.solver import Backend

_SECONDS_PER_VARIABLE = 5e-7  # to sort the closures into kinds, which no deadline can cut short


def any_valid_labels(
    problem: Problem, deadline: Deadline, backend: Backend | None = None, near: Ints | None = None
) -> Ints:
    """Labels of the closures that keep every hard constraint, found without looking at the data.

    They differ little from the labels ``near``, which need not be valid. Raises
    ``InfeasibleConstraintsError`` if there are none, and ``NoClusteringFoundError`` if that stays
    undecided. This module loads Pyomo.
    """
    closures = problem.closures
    if backend is None or not backend.solves_integers:  # Tuy's loop may run on an LP solver.
        backend = Backend()
    m, k = len(closures), problem.n_clusters
    capped = Deadline(deadline.remaining_or(TIME_CAP))
    try:
        if m * k * _SECONDS_PER_VARIABLE > capped.remaining:
            raise TimeoutError
        packing = Packing(m, k, closures.cannot_link, closures.linear_constraints)
        labels = packing.solve(backend, capped, near)
    except TimeoutError:
        raise NoClusteringFoundError(
            f"No clustering that keeps every constraint was found in {deadline.seconds:.1f} s, nor "
            "a proof that there is none. Raise the time limit, or loosen the constraints."
        ) from None
    except TooLargeError:
        raise NoClusteringFoundError(
            "No clustering that keeps every constraint was found, and the problem is too large for "
            "a solver to decide whether there is one. Loosen the constraints, or use fewer rows."
        ) from None
    if labels is None:
        raise explain_packing(problem, backend, deadline)
    return labels

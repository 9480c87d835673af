"""One small problem through every exact route, to see whether they agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkmeans.algorithms.methods import METHODS
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.solve import solve
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError, NoClusteringFoundError
from linkmeans.data.limits import check_size
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.models.milp import check_milp_size
from linkmeans.models.solver import Backend
from linkmeans.validation.enumeration import can_enumerate, enumerate_optimum

DEFAULT_ROUTES = ("enumeration", "tuy", "milp", "exact")
ROUTES = (*DEFAULT_ROUTES, "triangle", "scip")
MAX_CLOSURES = 100
TOLERANCE = 1e-6  # relative: the gap to which routes are run, and by which they may differ
_METHOD_OF = {
    "tuy": "tuy",
    "milp": "milp",
    "exact": "semidefinite",
    "triangle": "triangle",
    "scip": "integer_program",
}
TIME_LIMIT = 30.0  # seconds for each route
# The routes whose work grows with the number of partitions, and the most that each is tried on in
# TIME_LIMIT. On samples of iris they get through about a hundredth of that.
_REACH = {"tuy": 1e6, "scip": 1e7}


@dataclass(frozen=True)
class Route:
    """How one route ended: "optimal", "feasible", "infeasible", "unfinished" or "skipped"."""

    name: str
    status: str
    note: str = ""
    seconds: float = 0.0
    result: Result | None = None
    clash: InfeasibleConstraintsError | None = None

    @property
    def objective(self) -> float | None:
        return None if self.result is None else self.result.objective

    @property
    def lower_bound(self) -> float | None:
        return None if self.result is None else self.result.lower_bound


@dataclass(frozen=True)
class CrossCheck:
    """The routes by name, and what they show together."""

    routes: dict[str, Route]

    @property
    def contradictions(self) -> list[str]:
        """Each claim of a route that another route's clustering disproves."""
        found = []
        for claim in self.routes.values():
            bound = np.inf if claim.clash else claim.lower_bound or 0.0
            says = "no clustering exists" if claim.clash else f"nothing is below {bound:.10g}"
            found += [
                f"{claim.name} says that {says}, but {other.name} found {other.objective:.10g}."
                for other in self.routes.values()
                if other.objective is not None and bound > other.objective * (1 + TOLERANCE)
            ]
        return found

    @property
    def agree(self) -> bool:
        """No route contradicts another. ``proved_by`` says how many reached a proof."""
        return not self.contradictions

    @property
    def proved_by(self) -> list[str]:
        proofs = ("optimal", "infeasible")
        return [name for name, route in self.routes.items() if route.status in proofs]

    @property
    def objective(self) -> float | None:
        """The best that any route found."""
        values = [route.objective for route in self.routes.values()]
        return min((value for value in values if value is not None), default=None)

    def __bool__(self) -> bool:
        return self.agree


def cross_check(
    problem: Problem,
    *,
    routes: Sequence[str] = DEFAULT_ROUTES,
    solver: str = "highs",
    solver_options: dict[str, Any] | None = None,
    time_limit: float | None = TIME_LIMIT,
    random_state: Any = 0,
    on_route: Callable[[str], None] | None = None,
) -> CrossCheck:
    """Solve a small problem by several exact routes, none of which sees another's answer.

    Every route's clustering keeps the size limits and side constraints. The bound of "exact" leaves
    them out, so that route gives a proof only where they cost nothing.

    Parameters
    ----------
    problem : Problem
        With at most 100 must-link closures.
    routes : sequence of str, default=("enumeration", "tuy", "milp", "exact")
        Also "triangle" for that LP bound, and "scip" for model (1). A route that does not apply,
        or has no chance on so large a problem, is skipped with its reason.
    solver : str, default="highs"
        The back end.
    solver_options : dict, optional
        Its own options.
    time_limit : float or None, default=30
        Seconds for each route but enumeration. A longer limit lets slow routes try larger problems.
    random_state : int, default=0
        The seed of each route.
    on_route : callable, optional
        Gets each route's name before it runs.

    Returns
    -------
    CrossCheck
        With ``agree``, ``contradictions``, ``proved_by``, ``objective`` and ``routes``.

    Examples
    --------
    >>> from linkmeans import Problem, validation
    >>> problem = Problem([[0], [1], [2], [10], [12]], 2, cannot_link=[(1, 2)])
    >>> outcome = validation.cross_check(problem)
    >>> outcome.agree, outcome.proved_by
    (True, ['enumeration', 'tuy', 'milp', 'exact'])
    """
    if not routes or set(routes) - set(ROUTES):
        raise ValueError(f"routes must be some of {', '.join(ROUTES)}; got {routes!r}.")
    check_number("time_limit", time_limit, 0, above=True, none=True)
    remedy = "A cross-check is for small problems. Use a sample of the rows, or method 'exact'."
    check_size("The number of must-link closures", len(problem.closures), MAX_CLOSURES, remedy)
    backend = Backend(solver, solver_options)
    backend.require(integer=True)
    if "scip" in routes:
        Backend("scip").require()

    done = {}
    for name in dict.fromkeys(routes):
        if reason := _why_not(name, problem, time_limit):
            done[name] = Route(name, "skipped", reason)
            continue
        if on_route is not None:
            on_route(name)
        clock, ending = Deadline(), dict[str, Any]()
        try:
            result = _solve(name, problem, backend, time_limit, random_state)
            ending.update(status=result.status, note=_why_unproved(result), result=result)
        except InfeasibleConstraintsError as clash:
            ending.update(status="infeasible", clash=clash)
        except NoClusteringFoundError:
            ending.update(status="unfinished", note="no valid clustering in time")
        done[name] = Route(name, seconds=clock.seconds, **ending)
    return CrossCheck(done)


def _why_not(route: str, problem: Problem, time_limit: float | None) -> str:
    """The reason to skip a route, if there is one."""
    if route != "enumeration" and not METHODS[_METHOD_OF[route]].honours(problem):
        unhonoured = problem.ingredients & ~METHODS[_METHOD_OF[route]].ingredients
        if route == "exact":
            return f"with {unhonoured.describe()}, exact is the MILP"
        return f"cannot take {unhonoured.describe()}"
    if route in ("enumeration", *_REACH) and not can_enumerate(problem):
        return "too many partitions"
    if route in _REACH and time_limit is not None:
        m, k = len(problem.closures), problem.n_clusters
        partitions = k**m // math.factorial(k)  # at least, links and limits aside
        if partitions > _REACH[route] * max(1, time_limit / TIME_LIMIT):
            return f"too many partitions for {time_limit:g} s"
    if route == "milp":
        try:
            check_milp_size(problem)
        except ValueError:
            return "the model would be too large"
    return ""


def _why_unproved(result: Result) -> str:
    if result.status == "optimal":
        return ""
    if result.bound_ignores:
        return f"its bound leaves out the {result.bound_ignores}"
    return result.stop_reason


def _solve(
    route: str, problem: Problem, backend: Backend, time_limit: float | None, random_state: Any
) -> Result:
    if route == "enumeration":
        return enumerate_optimum(problem)
    options: dict[str, Any] = {"time_limit": time_limit, "random_state": random_state}
    if route == "scip":
        options |= {"solver": "scip"}
    else:
        options |= {"solver": backend.name, "solver_options": backend.options}
    if route == "tuy":
        options |= {"max_cuts": None, "max_stalled_cuts": None}
    else:
        options |= {"gap_tolerance": TOLERANCE}
    return solve(problem, _METHOD_OF[route], **options)

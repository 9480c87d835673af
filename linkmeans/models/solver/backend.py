"""A solver by name: whether it is there, whether it suits, and opening a model on it."""

import shutil
import warnings
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from importlib.util import find_spec
from typing import Any

from linkmeans.data.deadline import Deadline
from linkmeans.models.solver.abilities import (
    INSTALL,
    INTEGER_SOLVERS,
    is_interface_name,
    solver_family,
)
from linkmeans.models.solver.guards import taking_turn
from linkmeans.models.solver.session import Session
from linkmeans.models.solver.settings import check_options
from linkmeans.models.solver.solution import SolverError
from linkmeans.models.solver.stopping import Answer, call_in_child, check_time_to_build
from linkmeans.models.solver.usage import Usage, record, recording

# Many of Pyomo's interfaces ignore a time limit or a gap, or fail at a limit. So whichever of its
# names a tested solver is given, it is reached in one way.
_CURRENT_INTERFACES = {
    "highs": "highs",
    "scip": "scip_direct",
    "gurobi": "gurobi_direct",
    "xpress": "xpress_direct",
}
_CLASSIC_INTERFACES = {"glpk": "glpk", "cbc": "cbc", "cplex": "cplex_direct"}
_LICENSED_PACKAGES = {"gurobi": "gurobipy", "cplex": "cplex", "xpress": "xpress"}
_LONG_SOLVE = 8000  # variables and constraints, from which one LP of a MILP can take a second
# A search that someone may want to interrupt: so many variables and constraints, and seconds.
_LONG_SEARCH_SIZE = 1000
_LONG_SEARCH_SECONDS = 10.0


class Backend:
    """A solver by name, with its options. Making one loads nothing.

    Parameters
    ----------
    name : str, default="highs"
        "highs", "glpk", "cbc", "scip", "gurobi", "cplex", "xpress", or any other name that Pyomo
        knows. All of its names for one of these seven mean the same.
    options : dict, optional
        The solver's own options. Those that could make an answer false are refused.

    Attributes
    ----------
    family : str
        The solver behind the name, such as "gurobi" for "appsi_gurobi".

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.exact_milp(Problem([[0], [1], [5], [6]], 2))
    >>> solution = models.Backend("highs", {"mip_rel_gap": 0.0}).open(model).solve()
    >>> solution.status, round(solution.value, 6)
    ('optimal', 1.0)
    """

    def __init__(self, name: str = "highs", options: Mapping[str, Any] | None = None) -> None:
        if not isinstance(name, str):
            raise SolverError(f"solver must be a name such as 'highs', not {name!r}.")
        if not isinstance(options, Mapping | None):
            raise SolverError(f"solver_options must be a dict, not {options!r}.")
        self.name = name.strip().lower()
        self.options = dict(options or {})
        self.family = solver_family(self.name)

    def __repr__(self) -> str:
        return f"Backend({self.name!r}, {self.options!r})"

    @cached_property
    def available(self) -> bool:
        """Whether the solver is installed."""
        return self._interface() is not None

    @property
    def version(self) -> str:
        """The solver's version, or "" if it does not tell."""
        return _version(self.name)

    @property
    def title(self) -> str:
        """The solver and its version, such as "highs 1.16.1"."""
        return f"{self.family} {self.version}".strip()

    @property
    def solves_integers(self) -> bool:
        """Whether the solver is known to keep integer variables whole."""
        return self.family in INTEGER_SOLVERS

    @property
    def gives_duals(self) -> bool:
        """Whether its sessions have the dual values of an LP."""
        return self.family in ("highs", "gurobi", "cplex", "xpress")

    def require(self, *, integer: bool = False, nonlinear: bool = False) -> Any:
        """Check that the solver is installed, suits the model and accepts the options.

        Parameters
        ----------
        integer : bool, default=False
            Whether the model has integer variables.
        nonlinear : bool, default=False
            Whether the model is nonlinear.

        Returns
        -------
        object
            A new Pyomo interface to the solver.

        Raises
        ------
        SolverError
            With the cause, and how to install a solver that is missing.

        Examples
        --------
        >>> from linkmeans import models
        >>> interface = models.Backend("highs").require(integer=True)
        """
        if self.family in INSTALL and not is_interface_name(self.name):
            raise SolverError(
                f"Through {self.name!r} the solver may ignore the time limit and the gap. Use the "
                f"name {self.family!r}."
            )
        if integer and not self.solves_integers:
            raise SolverError(
                f"The solver {self.name!r} cannot keep variables whole, as far as is known, and "
                f"the model needs that. Use one of {', '.join(INSTALL)}."
            )
        if nonlinear and self.family in ("highs", "glpk", "cbc", "cplex"):
            raise SolverError(
                f"The solver {self.name!r} cannot solve nonlinear models. "
                f"Use 'scip' ({INSTALL['scip']})."
            )
        interface = self._interface(nonlinear)
        if interface is None:
            raise SolverError(self._why_missing())
        check_options(self.family, self.options)
        return interface

    def open(self, model: Any, *, integer: bool = False, incremental: bool = False) -> Session:
        """Start a session, which solves a model repeatedly, each time as it then stands.

        Parameters
        ----------
        model : pyomo.environ.ConcreteModel
            Any model with one active objective.
        integer : bool, default=False
            Refuse a back end without integers now, and not only at the solve.
        incremental : bool, default=False
            A promise that between solves only finite Params change, and linear constraints on the
            same variables are added. HiGHS then keeps the model and its basis.

        Returns
        -------
        Session
            Call its ``solve``.

        Examples
        --------
        >>> from linkmeans import Problem, models
        >>> model = models.triangle_lp(Problem([[0], [1], [5], [6]], 2))
        >>> round(models.Backend().open(model).solve().bound, 6)
        1.0
        """
        if integer or not self.available:  # Else the first solve checks, which saves an interface.
            self.require(integer=integer)
        kind = _session_kind(self.family)
        return kind(self.name, self.options, self.require, model, incremental)

    def run(
        self, job: Callable[[Deadline], Answer], n_components: int, deadline: Deadline
    ) -> Answer:
        """Call a job that builds a model with integers and solves it on this back end.

        HiGHS and SCIP heed neither Ctrl-C nor the clock during some steps, which are long in large
        models. Xpress lets Ctrl-C end the whole process. So their large models get a process of
        their own.

        Parameters
        ----------
        job : callable
            It is given a deadline. It, its answer and its errors must pickle.
        n_components : int
            About how many variables and constraints the model has.
        deadline : Deadline
            When the answer is due.

        Returns
        -------
        object
            The job's answer.

        Raises
        ------
        TimeoutError
            If there is no time to build the model, or the job's process overruns.

        Examples
        --------
        >>> from linkmeans import models
        >>> from linkmeans.data.deadline import Deadline
        >>> models.Backend().run(lambda deadline: deadline.remaining, 10, Deadline())
        inf
        """
        check_time_to_build(n_components, deadline)
        if not self._needs_own_process(n_components, deadline):
            return job(deadline)
        answer, usage = call_in_child(partial(_with_usage, job), deadline)
        record(usage)
        return answer

    def _needs_own_process(self, n_components: int, deadline: Deadline) -> bool:
        if self.family == "xpress":
            return n_components > _LONG_SEARCH_SIZE and deadline.remaining > _LONG_SEARCH_SECONDS
        return self.family in ("highs", "scip") and n_components > _LONG_SOLVE

    def _interface(self, nonlinear: bool = False) -> Any:
        """A new interface, or None if the solver does not start."""
        import pyomo.environ as pyo
        from pyomo.contrib.solver.common.factory import SolverFactory

        if self.family in _CURRENT_INTERFACES:
            name = _CURRENT_INTERFACES[self.family]
            if nonlinear and self.family == "gurobi":
                name = "gurobi_direct_minlp"
            interface = SolverFactory(name)
            if self.family not in _LICENSED_PACKAGES:
                return interface if interface.available() else None
            with taking_turn(Deadline()), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Using the Community license")
                return interface if interface.available() else None
        name = _CLASSIC_INTERFACES.get(self.family, self.name)
        if name not in pyo.SolverFactory and not shutil.which(name):
            return None
        with taking_turn(Deadline()):
            interface = pyo.SolverFactory(name)
            return interface if interface.available(exception_flag=False) else None

    def _why_missing(self) -> str:
        package = _LICENSED_PACKAGES.get(self.family)
        if package is not None and find_spec(package) is not None:
            return f"The solver {self.name!r} is installed but does not start. Check its licence."
        if self.family in INSTALL:
            return f"The solver {self.name!r} is not installed. To get it: {INSTALL[self.family]}."
        return (
            f"Pyomo finds no solver {self.name!r}. Install it and its Python package or program, "
            f"or use one of {', '.join(INSTALL)}."
        )


def _session_kind(family: str) -> type[Session]:
    if family == "cplex":
        from linkmeans.models.solver.cplex_library import CplexSession

        return CplexSession
    from linkmeans.models.solver.classic import ClassicSession
    from linkmeans.models.solver.direct import (
        DirectSession,
        GurobiSession,
        HighsSession,
        XpressSession,
    )

    kinds: dict[str, type[Session]] = {
        "highs": HighsSession,
        "scip": DirectSession,
        "gurobi": GurobiSession,
        "xpress": XpressSession,
    }
    return kinds.get(family, ClassicSession)


@cache
def _version(name: str) -> str:
    backend = Backend(name)
    numbers = backend.require().version() or ()
    if backend.family == "xpress":  # Pyomo gives the number of its library, such as 47.1.
        import xpress

        return xpress.__version__
    if backend.family == "scip":  # Pyomo gives the version of PySCIPOpt.
        import pyscipopt

        scip = pyscipopt.Model()
        numbers = scip.getMajorVersion(), scip.getMinorVersion(), scip.getTechVersion()
    return ".".join(map(str, numbers[:3]))


def _with_usage(job: Callable[[Deadline], Answer], deadline: Deadline) -> tuple[Answer, Usage]:
    with recording() as usage:
        return job(deadline), usage


def installed_solvers() -> list[str]:
    """Name those of the tested back ends that are installed.

    Returns
    -------
    list of str
        Some of "highs", "glpk", "cbc", "scip", "gurobi", "cplex" and "xpress", in this order.

    Examples
    --------
    >>> from linkmeans import models
    >>> models.installed_solvers()[0]
    'highs'
    """
    return [name for name in INSTALL if Backend(name).available]

"""A solver by name: whether it is there, whether it suits, and opening a model on it."""

import shutil
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from linkmeans.data.deadline import Deadline
from linkmeans.models.solver.abilities import INTEGER_SOLVERS, solver_family
from linkmeans.models.solver.guards import taking_turn
from linkmeans.models.solver.session import Session
from linkmeans.models.solver.settings import check_options
from linkmeans.models.solver.solution import SolverError
from linkmeans.models.solver.stopping import Answer, call_in_child, check_time_to_build

INSTALL = {
    "highs": "pip install highspy",
    "glpk": "apt-get install glpk-utils, or conda install -c conda-forge glpk",
    "cbc": "apt-get install coinor-cbc, or conda install -c conda-forge coin-or-cbc",
    "scip": "pip install pyscipopt",
}
# All of Pyomo's names for the two solvers whose library we call, and the interface that we use.
_LIBRARIES = {
    "highs": "highs",
    "appsi_highs": "highs",
    "scip": "scip_direct",
    "scip_direct": "scip_direct",
    "scip_persistent": "scip_direct",
}
_LONG_SOLVE = 8000  # variables and constraints, from which one LP of a MILP can take a second


class Backend:
    """A solver by name, with its options. Making one loads nothing.

    Parameters
    ----------
    name : str, default="highs"
        "highs", "glpk", "cbc", "scip", or any other name that Pyomo knows.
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
        """The version that Pyomo reports, which for SCIP is that of PySCIPOpt."""
        return ".".join(map(str, (self.require().version() or ())[:3]))

    @property
    def solves_integers(self) -> bool:
        """Whether the solver is known to keep integer variables whole."""
        return self.family in INTEGER_SOLVERS

    @property
    def gives_duals(self) -> bool:
        """Whether its sessions have the dual values of an LP."""
        return _LIBRARIES.get(self.name) == "highs"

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
        if integer and not self.solves_integers:
            raise SolverError(
                f"The solver {self.name!r} cannot keep variables whole, as far as is known, and "
                f"the model needs that. Use one of {', '.join(INSTALL)}."
            )
        if nonlinear and self.family in ("highs", "glpk", "cbc"):
            raise SolverError(
                f"The solver {self.name!r} cannot solve nonlinear models. "
                f"Use 'scip' ({INSTALL['scip']})."
            )
        interface = self._interface()
        if interface is None and (self.name in INSTALL or self.name in _LIBRARIES):
            raise SolverError(
                f"The solver {self.name!r} is not installed. To get it: {INSTALL[self.family]}."
            )
        if interface is None:
            raise SolverError(
                f"Pyomo finds no solver {self.name!r}. Install it and its Python package or "
                f"program, or use one of {', '.join(INSTALL)}."
            )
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
        from linkmeans.models.solver.classic import ClassicSession
        from linkmeans.models.solver.direct import DirectSession, HighsSession

        if integer or not self.available:  # Else the first solve checks, which saves an interface.
            self.require(integer=integer)
        kind: type[Session]
        if self.name not in _LIBRARIES:
            kind = ClassicSession
        elif self.family == "highs":
            kind = HighsSession
        else:
            kind = DirectSession
        return kind(self.name, self.options, self.require, model, incremental)

    def run(
        self, job: Callable[[Deadline], Answer], n_components: int, deadline: Deadline
    ) -> Answer:
        """Call a job that builds a model with integers and solves it on this back end.

        HiGHS and SCIP heed neither Ctrl-C nor the clock during some steps, which are long in large
        models. Those get a process of their own.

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
        if n_components > _LONG_SOLVE and self.name in _LIBRARIES:
            return call_in_child(job, deadline)
        return job(deadline)

    def _interface(self) -> Any:
        import pyomo.environ as pyo
        from pyomo.contrib.solver.common.factory import SolverFactory

        if self.name in _LIBRARIES:
            interface = SolverFactory(_LIBRARIES[self.name])
            return interface if interface is not None and interface.available() else None
        if self.name not in pyo.SolverFactory and not shutil.which(self.name):
            return None
        with taking_turn(Deadline()):
            interface = pyo.SolverFactory(self.name)
            return interface if interface.available(exception_flag=False) else None


def installed_solvers() -> list[str]:
    """Name those of the four tested back ends that are installed.

    Returns
    -------
    list of str
        Some of "highs", "glpk", "cbc" and "scip", in this order.

    Examples
    --------
    >>> from linkmeans import models
    >>> models.installed_solvers()[0]
    'highs'
    """
    return [name for name in INSTALL if Backend(name).available]

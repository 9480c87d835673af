"""A solver by name: whether it is there, whether it suits, and opening a model on it."""

import math
import shutil
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from linkmeans.models.solver.abilities import INTEGER_SOLVERS, solver_family
from linkmeans.models.solver.guards import taking_turn
from linkmeans.models.solver.options import check_options
from linkmeans.models.solver.outcome import SolverError
from linkmeans.models.solver.session import Session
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
_LONG_SOLVE = 8000  # variables and rows, from which one LP inside a MILP can take a second


class Backend:
    """A solver by name: "highs", "glpk", "cbc", "scip" or any that Pyomo knows.

    ``options`` are the solver's own.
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
        return self._interface() is not None

    @property
    def version(self) -> str:
        """The version that Pyomo reports, which for SCIP is that of PySCIPOpt."""
        return ".".join(map(str, (self.require().version() or ())[:3]))

    @property
    def solves_integers(self) -> bool:
        return self.family in INTEGER_SOLVERS

    @property
    def gives_prices(self) -> bool:
        return _LIBRARIES.get(self.name) == "highs"

    def require(self, *, integer: bool = False, nonlinear: bool = False) -> Any:
        """A new Pyomo interface to the solver, or a ``SolverError`` that says what is wrong."""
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
        """A session for solving ``model`` repeatedly, each time as it then stands.

        ``incremental`` is a promise that between solves only finite Params change and linear rows
        on the same variables are added, which lets HiGHS keep the model and its basis.
        ``integer`` refuses a back end without integers now, and not only at the solve.
        """
        from linkmeans.models.solver.classic import ClassicSession
        from linkmeans.models.solver.direct import DirectSession, HighsSession

        if integer or not self.available:  # Else the first solve checks, which saves an interface.
            self.require(integer=integer)
        kind: type[Session] = ClassicSession
        if self.name in _LIBRARIES:
            kind = HighsSession if self.family == "highs" else DirectSession
        return kind(self.name, self.options, self.require, model, incremental)

    def run(self, job: Callable[[float], Answer], n_components: int, time_limit: float) -> Answer:
        """Call ``job(seconds)``, which builds a model with integers and solves it on this back end.

        HiGHS and SCIP heed neither Ctrl-C nor the clock during some steps, which are long in large
        models. Those get a process of their own.
        """
        check_time_to_build(n_components, time_limit)
        if n_components > _LONG_SOLVE and self.name in _LIBRARIES:
            return call_in_child(job, time_limit)
        return job(time_limit)

    def _interface(self) -> Any:
        import pyomo.environ as pyo
        from pyomo.contrib.solver.common.factory import SolverFactory

        if self.name in _LIBRARIES:
            interface = SolverFactory(_LIBRARIES[self.name])
            return interface if interface is not None and interface.available() else None
        if self.name not in pyo.SolverFactory and not shutil.which(self.name):
            return None
        with taking_turn(math.inf):
            interface = pyo.SolverFactory(self.name)
            return interface if interface.available(exception_flag=False) else None


def installed_solvers() -> list[str]:
    """Those of the four tested back ends that are installed."""
    return [name for name in INSTALL if Backend(name).available]

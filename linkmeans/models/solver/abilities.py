"""Which solver can prove what. One that is not listed is trusted only with LPs."""

import re
from pathlib import Path

# These search the whole region of a nonconvex model, or refuse the model.
GLOBAL_SOLVERS = frozenset({"baron", "couenne", "gurobi", "maingo", "scip"})
# Others, such as Ipopt, ignore integrality and call the result optimal.
INTEGER_SOLVERS = GLOBAL_SOLVERS | {
    "bonmin",
    "cbc",
    "copt",
    "cplex",
    "cuopt",
    "glpk",
    "highs",
    "knitro",
    "knitroampl",
    "mosek",
    "sas",
    "xpress",
}


def solver_family(name: str) -> str:
    """The solver behind the name of an interface or program: "gurobi" for "appsi_gurobi"."""
    words = re.split(r"[\W_]", Path(name).name)
    return next((word for word in words if word in INTEGER_SOLVERS), name)

"""Which solvers are tested, and which can prove what. Any other is trusted only with LPs."""

import re
from pathlib import Path

# The tested solvers, and how to get them.
INSTALL = {
    "highs": "pip install highspy",
    "glpk": "apt-get install glpk-utils, or conda install -c conda-forge glpk",
    "cbc": "apt-get install coinor-cbc, or conda install -c conda-forge coin-or-cbc",
    "scip": "pip install pyscipopt",
    "gurobi": "pip install gurobipy",
    "cplex": "pip install cplex",
    "xpress": "pip install xpress",
}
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
# Pyomo's names of solvers that are not tested. It also runs any program that reads NL files.
UNTESTED = (
    "appsi_maingo",
    "baron",
    "bonmin",
    "conopt",
    "couenne",
    "cuopt",
    "ipopt",
    "knitro_direct",
    "knitroampl",
    "mosek",
)


def solver_family(name: str) -> str:
    """The solver behind the name of an interface or program: "gurobi" for "appsi_gurobi"."""
    words = re.split(r"[\W_]", Path(name).name)
    return next((word for word in words if word in INTEGER_SOLVERS), name)


def is_interface_name(name: str) -> bool:
    """Whether this is a solver's name in Pyomo's manner, and not a path or another program."""
    family = re.escape(solver_family(name))
    pattern = f"(appsi_)?{family}(_direct|_persistent)?(_v2|_minlp)?"
    return re.fullmatch(pattern, name) is not None

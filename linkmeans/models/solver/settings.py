"""The user's solver options, which may neither falsify an answer nor outlast a time limit.

Names are matched by patterns, because solvers take them in any case, CBC also abbreviated, and
Gurobi with underscores anywhere.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from linkmeans.models.solver.solution import SolverError

_OUR_SETTINGS: dict[str, dict[str, Any]] = {
    "highs": {"output_flag": False},
    # SCIP keeps the GIL, so a long log would fill Pyomo's capturing pipe and block for good.
    "scip": {"display/verblevel": 0},
    # After presolving, GLPK reports an infeasible LP just as it reports a failure.
    "glpk": {"nopresol": ""},
    # The vendors' own tolerances on integers are looser than we accept.
    "gurobi": {"IntFeasTol": 1e-6},
    "cplex": {"mip_tolerances_integrality": 1e-6, "mip_tolerances_absmipgap": 0.0},
    # Xpress would drop the nodes that gain under 1e-4, and leave them out of its bound.
    "xpress": {"miptol": 1e-6, "miprelcutoff": 0.0, "mipaddcutoff": 0.0},
}
_TIME_LIMIT = {
    "highs": "time_limit",
    "scip": "limits/time",
    "glpk": "tmlim",
    "cbc": r"sec\w*",
    "gurobi": "timelimit",
    "cplex": "timelimit",
    "xpress": "timelimit",
}
# These stop the solver's clock, have it count CPU time, or have it wait for a first solution.
_CHANGES_THE_CLOCK = {
    "scip": "timing/(enabled|clocktype)",
    "cplex": "clocktype",
    "xpress": "maxtime|cputime",
}
# These cut off a part of the region, drop integrality or turn the objective round.
_CHANGES_THE_MODEL = {
    "highs": "objective_bound|solve_relaxation|infinite_cost|infinite_bound",
    "scip": "numerics/infinity",
    "glpk": "min|max|nomip|minisat|objbnd",
    "cbc": r"min|max|(cuto|inc|fix|tighten|fakeb|direction|reverse|minim|maxim)\w*",
    # A name with a wildcard could set any of them.
    "gurobi": r"cutoff|optimalitytarget|.*[*?].*",
    "cplex": r".*(cutoff|objdifference)",
    "xpress": r"mip(abs|add|rel)cutoff",
}
_TOLERANCE = {
    "highs": r"\w*_tolerance|small_matrix_value",
    "scip": r"numerics/\w*(tol|epsilon)",
    "cbc": r"(dualt|primalt|integert|pret|zerot)\w*",
    "gurobi": r"(feasibility|intfeas|optimality|barconv|pdhg\w+)tol",
    "cplex": r".*(_feasibility|_optimality|_integrality|convergetol)",
    "xpress": r"(feas|optimality|mip|matrix|input|barhgrel)tol|bar(gap|primal|dual)stop",
}
_GAP = {"glpk": "mipgap", "cbc": r"(ratio|allow)\w*"}
# The limits at which Pyomo reports no more than that the solver has ended.
_UNREPORTED_LIMIT = {
    "scip": "limits/(solutions|bestsol|memory|restarts)",
    "cbc": r"maxso\w*",
    "gurobi": "(solution|work|softmem)limit",
    "xpress": "maxstalltime|mipstopstage",
}
_LOOSEST_TOLERANCE = 1e-6  # the loosest default among these solvers


def check_options(family: str, options: Mapping[str, Any]) -> None:
    """Refuse the options under which the solver's "optimal" or "infeasible" would prove nothing."""
    for name, value in options.items():
        if _is_among(_CHANGES_THE_MODEL, family, name):
            raise SolverError(
                f"The solver option {name!r} changes which model is solved, so the answer could "
                "be false. Leave it out."
            )
        if _is_among(_CHANGES_THE_CLOCK, family, name):
            raise SolverError(
                f"The solver option {name!r} could outlast a time limit. Leave it out, and give "
                "the run a time limit instead."
            )
        if _is_among(_TOLERANCE, family, name) and _number(name, value) > _LOOSEST_TOLERANCE:
            raise SolverError(
                f"The solver option {name}={value!r} is so loose that the answer could be false. "
                f"Use at most {_LOOSEST_TOLERANCE:g}."
            )
    if family == "glpk" and "interior" in options:
        raise SolverError("Pyomo cannot read an answer of GLPK's option 'interior'. Leave it out.")
    if family == "highs":
        _check_highs_accepts(options)


def settings_and_time_limit(
    family: str, options: Mapping[str, Any]
) -> tuple[dict[str, Any], float]:
    """The options to pass on, and apart from them any time limit, which would override ours."""
    settings = dict(_OUR_SETTINGS.get(family, {}))
    time_limit = math.inf
    for name, value in options.items():
        if _is_among(_TIME_LIMIT, family, name):
            time_limit = min(time_limit, _number(name, value))
        else:
            settings[name] = value
    return settings, time_limit


def sets_a_gap(family: str, options: Mapping[str, Any]) -> bool:
    """Whether the options give GLPK or CBC a gap of their own."""
    return any(_is_among(_GAP, family, name) for name in options)


def sets_an_unreported_limit(family: str, options: Mapping[str, Any]) -> bool:
    """Whether the options explain an ending for which Pyomo gives no cause."""
    return any(_is_among(_UNREPORTED_LIMIT, family, name) for name in options)


def _is_among(patterns: dict[str, str], family: str, name: str) -> bool:
    if family not in patterns:
        return False
    name = str(name).lstrip("-")
    if family == "gurobi":
        name = name.replace("_", "")
    return re.fullmatch(patterns[family], name, re.IGNORECASE) is not None


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not number >= 0:
        raise SolverError(f"The solver option {name!r} must be a number from 0 up, not {value!r}.")
    return number


def _check_highs_accepts(options: Mapping[str, Any]) -> None:
    """Refuse what HiGHS rejects, since Pyomo would pass over that in silence."""
    import highspy

    for name, value in options.items():
        highs = highspy.Highs()
        highs.silent()
        try:
            accepted = highs.setOptionValue(name, value) == highspy.HighsStatus.kOk
        except TypeError:
            accepted = False
        if not accepted:
            raise SolverError(f"HiGHS does not accept the option {name}={value!r}.")

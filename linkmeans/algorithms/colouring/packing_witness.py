"""From limits that are proved impossible to an error that a user can act on."""

from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from linkmeans.algorithms.colouring.packing import UNDECIDED, Packing, reach
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import linear_constraints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError, listing
from linkmeans.data.problem import Problem
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.data.sizes import SizeLimits
from linkmeans.data.wording import counted
from linkmeans.models.solver import Backend

_SECONDS = 2.0  # for each of the witness and the nearest limits, as the verdict is known
_TRIAL_SHARE = 0.25  # of those, for one solve
_NEAR_ENOUGH = 1e-4  # of the mean load of a cluster, for limits on loads that are not whole
_DIGITS = 10  # of a limit that is offered
_NOISE = 1e-13  # relative; a load this near to a round number is that number


@dataclass(frozen=True)
class _Witness:
    """A part of the constraints, by their numbers."""

    cannot_links: Ints  # in ``Constraints.cannot_link``
    closures: Ints  # whose must-links are part of it
    limits: Ints  # in ``Problem.linear_constraints``


def explain_packing(
    problem: Problem, backend: Backend, deadline: Deadline
) -> InfeasibleConstraintsError:
    """The error for a ``problem`` whose hard constraints are proved impossible together."""
    links, limits = problem.constraints, problem.linear_constraints
    witness = _smallest_witness(problem, backend, _soon(deadline))
    must_link, cannot_link = _links_of(links, witness)
    names = [] if limits is None else [limits.names[number] for number in witness.limits]
    if not names:
        reason = f"no partition into {counted(problem.n_clusters, 'cluster')} keeps these links"
        return links.clash(reason, must_link.tolist(), cannot_link.tolist())

    if problem.sizes is not None and set(names) <= set(problem.sizes.names):
        reason = _packing_reason(problem, problem.sizes, witness)
        remedy = _nearest_limits(problem, backend, _soon(deadline)) or "Widen the size limits."
    else:
        reason = _side_reason(problem, witness)
        remedy = "Loosen or remove one of these constraints."
    if len(must_link) or len(cannot_link):
        remedy += " Or remove one of these links."
    return InfeasibleConstraintsError(
        reason,
        must_link.tolist(),
        cannot_link.tolist(),
        index=links.rows.index if links.rows.by_label else None,
        side_constraints=names,
        remedy=remedy,
    )


def _soon(deadline: Deadline, seconds: float = _SECONDS) -> Deadline:
    return Deadline(min(seconds, deadline.remaining))


def _smallest_witness(problem: Problem, backend: Backend, deadline: Deadline) -> _Witness:
    """Drop constraints, in ever smaller runs, for as long as the rest is proved impossible."""
    links, limits = problem.constraints, problem.linear_constraints
    witness = _Witness(
        cannot_links=np.arange(len(links.cannot_link)),
        closures=np.flatnonzero(np.bincount(links.closure_of) > 1),
        limits=np.arange(0 if limits is None else len(limits)),
    )
    if len(alone := _packing(problem, witness).out_of_reach()):
        witness = replace(witness, limits=alone[:1])

    longest = max(len(witness.cannot_links), len(witness.closures), len(witness.limits))
    for length in reversed([2**power for power in range(longest.bit_length() + 1)]):
        for kind in ("cannot_links", "closures", "limits"):
            numbers = getattr(witness, kind)
            if length > 1 and length >= 2 * len(numbers):  # A shorter run holds them all too.
                continue
            for start in range(0, len(numbers), length):
                if deadline.expired:
                    return witness
                rest = np.setdiff1d(getattr(witness, kind), numbers[start : start + length])
                smaller = replace(witness, **{kind: rest})
                if _is_impossible(_packing(problem, smaller), backend, deadline):
                    witness = smaller
    return witness


def _is_impossible(packing: Packing, backend: Backend, deadline: Deadline) -> bool:
    try:
        return packing.solve(backend, _soon(deadline, _TRIAL_SHARE * _SECONDS)) is None
    except UNDECIDED:
        return False


def _links_of(links: Constraints, witness: _Witness) -> tuple[Ints, Ints]:
    inside = np.isin(links.closure_of[links.must_link[:, 0]], witness.closures)
    return links.must_link[inside], links.cannot_link[witness.cannot_links]


def _packing(problem: Problem, witness: _Witness) -> Packing:
    """The problem with no constraints but those of the ``witness``."""
    must_link, cannot_link = _links_of(problem.constraints, witness)
    links = Constraints(problem.n_rows, must_link=must_link, cannot_link=cannot_link)
    limits: SideConstraints | None = None
    if problem.linear_constraints is not None and len(witness.limits):
        chosen = problem.linear_constraints.only(witness.limits)
        limits = chosen.contracted(links.closure_of, links.n_closures)
    return Packing(links.n_closures, problem.n_clusters, links.closure_links, limits)


def _side_reason(problem: Problem, witness: _Witness) -> str:
    packing = _packing(problem, witness)
    limits = packing.limits
    if limits is not None and len(limits) == 1 and len(packing.out_of_reach()):
        (least,), (most,) = reach(limits)
        (lower,), (upper,) = limits.lower, limits.upper
        if most < lower:
            return f"{limits.names[0]} misses its bound by {lower - most:.10g} at best"
        if least > upper:
            return f"{limits.names[0]} misses its bound by {least - upper:.10g} at best"
    with_links = len(witness.closures) or len(witness.cannot_links)
    these = "these constraints and links" if with_links else "these constraints"
    return f"no partition into {counted(problem.n_clusters, 'cluster')} keeps {these}"


def _packing_reason(problem: Problem, sizes: SizeLimits, witness: _Witness) -> str:
    what = "the rows"
    if len(witness.closures):
        loads = np.bincount(problem.constraints.closure_of, sizes.loads)[witness.closures]
        shown = listing([f"{load:,.10g}" for load in np.sort(loads)[::-1]])
        what += f", with must-link groups whose loads are {shown},"
    elif np.ptp(sizes.loads) > 0:
        shown = listing([f"{load:,.10g}" for load in np.sort(sizes.loads)[::-1]])
        what += f", whose loads are {shown},"
    clusters = counted(problem.n_clusters, "cluster")
    reason = f"{what} cannot be packed into {clusters} with {_as_arguments(sizes)}"
    if len(witness.cannot_links):
        reason += " under these cannot-links"
    return reason


def _nearest_limits(problem: Problem, backend: Backend, deadline: Deadline) -> str | None:
    """Limits that a clustering was found to keep, by bisecting how far all of them are widened."""
    closures = problem.closures
    sizes = closures.sizes
    if sizes is None:
        return None
    precision = sizes.step or _NEAR_ENOUGH * sizes.loads.sum() / problem.n_clusters
    too_little, enough, loads = 0.0, float(sizes.loads.sum()), None
    widening = enough
    while not deadline.expired:
        wider = replace(sizes, lower=sizes.lower - widening, upper=sizes.upper + widening)
        limits = linear_constraints(wider, closures.side_constraints)
        packing = Packing(len(closures), problem.n_clusters, closures.cannot_link, limits)
        try:
            labels = packing.solve(backend, _soon(deadline, _TRIAL_SHARE * _SECONDS))
        except UNDECIDED:
            labels = None
        if labels is None:
            too_little = widening
        else:
            loads = sizes.values(labels)
            enough = float(np.maximum(sizes.lower - loads, loads - sizes.upper).max())
        if enough - too_little < precision:
            break
        widening = (too_little + enough) / 2
    if loads is None:
        return None
    return f"{_as_arguments(_widened_to(sizes, loads))} would do."


def _widened_to(sizes: SizeLimits, loads: Floats) -> SizeLimits:
    """The limits that just admit these ``loads``. One limit for all clusters stays one."""
    lower = np.minimum(sizes.lower, _rounded(loads * (1 + _NOISE), ROUND_FLOOR))
    upper = np.maximum(sizes.upper, _rounded(loads * (1 - _NOISE), ROUND_CEILING))
    if (sizes.lower == sizes.lower[0]).all():
        lower[:] = lower.min()
    if (sizes.upper == sizes.upper[0]).all():
        upper[:] = upper.max()
    return replace(sizes, lower=lower, upper=upper)


def _rounded(values: Floats, direction: str) -> Floats:
    context = Context(_DIGITS, direction)
    return np.array([float(context.create_decimal(value)) for value in values.tolist()])


def _as_arguments(sizes: SizeLimits) -> str:
    """The limits as a user would write them."""
    arguments = []
    if sizes.lower.any():
        arguments.append(f"size_min={_as_argument(sizes.lower)}")
    if np.isfinite(sizes.upper).any():
        arguments.append(f"size_max={_as_argument(sizes.upper)}")
    return " and ".join(arguments) or "size_min=0"


def _as_argument(limits: Floats) -> str:
    numbers = [f"{limit:.{_DIGITS}g}" for limit in limits]
    return numbers[0] if len(set(numbers)) == 1 else f"[{', '.join(numbers)}]"

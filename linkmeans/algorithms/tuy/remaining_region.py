"""What Tuy's cuts leave of the feasible region, and how (25) is solved over it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse.csgraph import connected_components

from linkmeans.algorithms.tuy.sifted_limits import SiftedLimits
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import link_matrix
from linkmeans.data.problem import Problem
from linkmeans.models.components import assignment_size, read_values
from linkmeans.models.cut_model import add_cut, full_cut_lp, partial_cut_lp, set_objective
from linkmeans.models.linear_constraints import solve_within_limits
from linkmeans.models.refusals import check_model_size
from linkmeans.models.solver import Backend, Session, SolverError, check_time_to_build
from linkmeans.models.step_lengths import scores

TOLERANCE = 1e-7  # on a cut's score
_SURELY_BELOW_ONE = 1 - 1e-5  # for an LP's optimum, which a solver may miss by its tolerances
_SMALL = 1000  # variables, up to which a smaller model would save less than it costs to build
_REUSE = 4  # A kept model is solved about this many times faster than a new one.
_FIRST_BATCH = 200  # variables that sifting adds at least, so that few rounds are needed
_NEGLIGIBLE_GAIN = TOLERANCE / 100  # relative; what sifting may leave of the optimum
_DIGITS = 12  # of a share in an LP's point; the rest is the solver's noise


@dataclass(frozen=True)
class Farthest:
    """An optimum of (25). Both are None if the region is empty."""

    value: float | None = None
    point: Floats | None = None  # (m, k)


@dataclass
class Work:
    """How much of the LPs (25) reached the solver. Sifting may call it often for one, or never."""

    linear_programs: int = 0
    solved_by_sifting_alone: int = 0
    solver_calls: int = 0
    variables_in_all: int = 0  # summed over the whole LPs
    variables_given_to_solver: int = 0  # summed over the calls


@dataclass
class _Program:
    """(25) on the closures ``members``, with the ``constraints`` of some cuts, by their numbers."""

    session: Session
    members: Bools
    constraints: dict[int, object] = field(default_factory=dict)


class CutRegion:
    """D_i of Tuy's algorithm: the region of (26), less the ``cuts`` so far.

    With ``binary`` it is only the integer points, and only one numbering of alike clusters.
    """

    def __init__(
        self,
        problem: Problem,
        backend: Backend,
        deadline: Deadline,
        binary: bool,
        sifting: bool = True,
    ) -> None:
        self.problem = problem
        self.backend = backend
        self.deadline = deadline
        self.binary = binary
        # Limits need the duals from the start.
        self.sifting = sifting and (backend.gives_duals or not problem.closures.has_limits)
        self.links = problem.closures.cannot_link
        m, k = len(problem.closures), problem.n_clusters
        check_model_size("the cut LP", assignment_size(m, len(self.links), k))
        self.cuts: Floats = np.empty((0, m, k))
        self.solver_seconds = 0.0
        self.work = Work()
        graph = link_matrix(self.links, m)
        self._component = connected_components(graph, directed=False)[1]
        self._linked = self._with_partners(self.links[:, 0])
        self._kept: dict[str, _Program] = {}
        limits = problem.closures.linear_constraints
        self._limits = None if limits is None else SiftedLimits(limits)

    def excludes(self, labels: Ints) -> bool:
        """Whether any cut has removed this clustering of the closures."""
        return bool((scores(self.cuts, labels) < 1 - TOLERANCE).any())

    def cut_off(self, cut: Floats) -> Farthest:
        """Solve (25) for ``cut``, and add the cut. Raises ``TimeoutError`` at the deadline.

        The result has no point if that proves that nothing better than γ is left.
        """
        calls_before = self.work.solver_calls
        if self.binary or not self.sifting or cut.size <= _SMALL:
            farthest = self._solve(self._whole(self.binary), cut, range(len(self.cuts)))
        else:
            farthest = self._sift(cut)
        self.work.linear_programs += 1
        self.work.variables_in_all += cut.size
        if self.work.solver_calls == calls_before:
            self.work.solved_by_sifting_alone += 1
        self.cuts = np.concatenate([self.cuts, cut[None]])
        if farthest.value is None or farthest.value > 1 + TOLERANCE:
            return farthest
        if self.binary:  # A MILP's value may be short of its optimum by the solver's gap.
            return Farthest(farthest.value, self.integer_point())
        # Where the SSE falls steeply, a far better clustering may score only a hair above 1.
        return Farthest(farthest.value) if farthest.value < _SURELY_BELOW_ONE else farthest

    def integer_point(self) -> Floats | None:
        """An integer point that no cut excludes, or None if there is provably none."""
        program = self._whole(binary=True)
        return self._solve(program, self.cuts[-1], range(len(self.cuts))).point

    def _sift(self, cut: Floats) -> Farthest:
        """Solve (25) exactly by sifting: the solver gets only the closures and cuts that matter.

        Every other closure stays at its largest coefficient. That is optimal once the point
        satisfies every cut, and no such closure has a move with a positive reduced cost. Under
        limits the coefficients are those of a guessed Lagrangian, and the solver gets all limits.
        """
        limits = self._limits
        guess = cut if limits is None else limits.guess_lagrangian(cut, self.deadline)
        labels = guess.argmax(axis=1)
        losses = TOLERANCE - _changes(guess, labels)
        p, q = self.links.T
        members = self._with_partners(p[labels[p] == labels[q]])  # those whose links are broken
        if limits is not None:
            members = self._enlarged(members, -np.sort(losses, axis=1)[:, 1])  # the least decided
        active = np.zeros(len(self.cuts), bool)
        violated = np.zeros(len(self.cuts), bool)
        while True:
            stated = np.flatnonzero(active).tolist()
            coupled = bool(stated) or limits is not None
            program = self._program_for(members, labels, coupled)
            if program is not None:
                members = program.members
            farthest = self._solve(program, cut, stated, labels)
            if farthest.point is None and members.all():
                return farthest
            if farthest.point is not None:
                violated = np.tensordot(self.cuts, farthest.point) < 1 - TOLERANCE

            if farthest.point is None or (violated & ~active).any():
                # Not feasible yet: prefer the moves that help the cuts most for what they lose.
                active |= violated
                gains = _changes(self.cuts[active].sum(axis=0), labels)
                if limits is not None:  # Any move may help them.
                    gains += np.arange(cut.shape[1]) != labels[:, None]
                appeal = (gains / losses).max(axis=1)
            elif program is None or members.all() or not coupled:
                return farthest
            else:
                # Feasible: prefer the moves with the largest reduced costs.
                appeal = _changes(self._lagrangian(program, cut, stated), labels).max(axis=1)
                if appeal[~members].sum() <= _NEGLIGIBLE_GAIN * np.vdot(cut, farthest.point):
                    return farthest
            members = self._enlarged(members, appeal)

    def _lagrangian(self, program: _Program, cut: Floats, stated: list[int]) -> Floats:
        """(m, k) ``cut``, plus the ``stated`` cuts and the limits, each times its dual value."""
        session, model = program.session, program.session.model
        lagrangian = cut.copy()
        if stated:
            duals = session.dual_values([program.constraints[i] for i in stated])
            lagrangian += np.tensordot(duals, self.cuts[stated], 1)
        if self._limits is not None and len(model.limit):
            duals = session.dual_values(list(model.limit.values()))
            scales = model.limit_scale.items()
            unscaled = {
                name: scale * dual for (name, scale), dual in zip(scales, duals, strict=True)
            }
            lagrangian += self._limits.weighted_terms(unscaled)
        return lagrangian

    def _enlarged(self, members: Bools, appeal: Floats) -> Bools:
        """At least twice the ``members``, by adding the closures of most ``appeal``."""
        ranked = np.argsort(-np.where(members, -np.inf, appeal), kind="stable")
        count = max(members.sum(), _FIRST_BATCH // self.problem.n_clusters, 1)
        return members | self._with_partners(ranked[:count])

    def _solve(
        self,
        program: _Program | None,
        objective: Floats,
        cuts: Iterable[int],
        labels: Ints | None = None,
    ) -> Farthest:
        """Maximise under ``cuts``, with the closures outside ``program`` held at ``labels``."""
        point = np.zeros_like(objective)
        if labels is not None:
            point[np.arange(len(labels)), labels] = 1
        if program is None:
            return Farthest(float(np.vdot(objective, point)), point)
        session, members = program.session, program.members
        model = session.model
        point[members] = 0
        for index in sorted(set(cuts) - set(program.constraints)):
            cut = self.cuts[index]
            score_outside = float(np.vdot(cut, point))
            program.constraints[index] = add_cut(model, cut[members], 1 - score_outside)
        set_objective(model, objective[members])
        if program is self._kept.get("binary"):
            limits = self.problem.closures.linear_constraints
            solution, _ = solve_within_limits(session, limits, self.deadline)
        else:
            solution = session.solve(self.deadline.remaining)
        self.solver_seconds += solution.seconds
        self.work.solver_calls += 1
        self.work.variables_given_to_solver += len(model.y)
        if solution.status == "time_limit":
            raise TimeoutError
        # Without cuts, only the closures that are held can make the limits impossible.
        if solution.status == "infeasible" and (program.constraints or not members.all()):
            return Farthest()
        if solution.value is None:
            raise SolverError(f"The solver {self.backend.name!r} found no point of the cut LP.")
        point[members] = read_values(model.y).round(0 if session.integer else _DIGITS)
        return Farthest(float(np.vdot(objective, point)), point)

    def _program_for(self, members: Bools, labels: Ints, coupled: bool) -> _Program | None:
        """A kept program that covers ``members`` if that is as quick, and else a new one.

        Cuts and limits make it ``coupled`` to the ``labels`` of the other closures.
        """
        # The most closures that a kept program may have, to be as quick as a new one.
        reach = _REUSE * members.sum() + _SMALL / self.problem.n_clusters
        if reach >= len(members) or (coupled and not self.backend.gives_duals):
            return self._whole(binary=False)
        if not coupled and reach >= self._linked.sum() > 0:
            if "linked" not in self._kept:
                self._kept["linked"] = self._part(self._linked, labels)
            return self._kept["linked"]
        return self._part(members, labels) if members.any() else None

    def _whole(self, binary: bool) -> _Program:
        """The kept program on all closures."""
        name = "binary" if binary else "whole"
        _, m, k = self.cuts.shape
        if name not in self._kept:
            check_time_to_build(assignment_size(m, len(self.links), k), self.deadline)
            model = full_cut_lp(self.problem, binary=binary, symmetry=self.binary)
            session = self.backend.open(model, integer=binary, incremental=True)
            self._kept[name] = _Program(session, np.ones(m, bool))
        return self._kept[name]

    def _part(self, members: Bools, labels: Ints) -> _Program:
        """A new program on ``members``, which hold both ends of a cannot-link or neither."""
        place = members.cumsum() - 1
        links = place[self.links[members[self.links[:, 0]]]]
        m, k = int(members.sum()), self.problem.n_clusters
        check_time_to_build(assignment_size(m, len(links), k), self.deadline)
        limits = None if self._limits is None else self._limits.left_for(members, labels)
        session = self.backend.open(partial_cut_lp(m, k, links, limits), incremental=True)
        return _Program(session, members)

    def _with_partners(self, closures: Ints) -> Bools:
        """These closures, and all that a chain of cannot-links joins to them."""
        return np.isin(self._component, self._component[closures])


def _changes(table: Floats, labels: Ints) -> Floats:
    """What each single move away from ``labels`` adds to the score of ``table``."""
    return table - table[np.arange(len(labels)), labels, None]

"""What Tuy's cuts leave of the feasible region, and how (25) is solved over it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from linkmeans.algorithms.tuy.sifted_limits import SiftedLimits
from linkmeans.algorithms.tuy.timings import Timings
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.models.components import assignment_size, candidates_size, read_values
from linkmeans.models.contests import (
    candidate_clusters,
    link_components,
    shared_variables,
    two_best,
)
from linkmeans.models.cut_model import (
    add_cut,
    full_cut_lp,
    partial_cut_lp,
    proves_in_binaries,
    set_objective,
)
from linkmeans.models.linear_constraints import solve_within_limits
from linkmeans.models.refusals import check_model_size
from linkmeans.models.solver import Backend, Session, SolverError, check_time_to_build
from linkmeans.models.step_lengths import scores

TOLERANCE = 1e-7  # on a cut's score
_SURELY_BELOW_ONE = 1 - 1e-5  # for an LP's optimum, which a solver may miss by its tolerances
_SMALL = 1000  # variables, and constraints (1d), up to which the solver keeps the whole model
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
    variables: Ints  # (members, k) the number of the model's variable that holds each share
    constraints: dict[int, object] = field(default_factory=dict)


class CutRegion:
    """D_i of Tuy's algorithm: the region of (26), less the ``cuts`` so far.

    For the ``proof`` of a small problem it is ``binary``: only the integer points, and only one
    numbering of alike clusters.
    """

    def __init__(
        self,
        problem: Problem,
        backend: Backend,
        deadline: Deadline,
        proof: bool,
        sifting: bool = True,
    ) -> None:
        self.problem = problem
        self.backend = backend
        self.deadline = deadline
        self.binary = proof and proves_in_binaries(problem)
        # Limits need the duals from the start.
        self.sifting = sifting and (backend.gives_duals or not problem.closures.has_limits)
        self.links = problem.closures.cannot_link
        m, k = len(problem.closures), problem.n_clusters
        self._whole_size = assignment_size(m, len(self.links), k)
        if self.sifting and not (proof or problem.closures.has_limits):
            check_model_size("the cut LP", assignment_size(m, 0, k))  # Few links reach a model.
        else:
            check_model_size("the cut LP", self._whole_size)
        self.cuts: Floats = np.empty((0, m, k))
        self.timings = Timings()
        self.work = Work()
        self._component = link_components(self.links, m)
        self._linked = np.unique(self.links)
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
        if self.binary or not self.sifting:
            farthest = self._solve(self._whole(self.binary), cut, range(len(self.cuts)))
        elif max(cut.size, len(self.links) * self.problem.n_clusters) <= _SMALL:
            farthest = self._solve_adding_cuts(cut)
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

    def _violated(self, point: Floats) -> Bools:
        """(c,): the cuts that exclude the (m, k) ``point``."""
        return np.tensordot(self.cuts, point) < 1 - TOLERANCE

    def _solve_adding_cuts(self, cut: Floats) -> Farthest:
        """Solve (25) on all closures. An earlier cut joins the model once it is violated."""
        program = self._whole(binary=False)
        violated = self._violated(_shares(cut.argmax(axis=1), cut.shape[1]))
        while True:
            farthest = self._solve(program, cut, np.flatnonzero(violated).tolist())
            if farthest.point is None:
                return farthest
            violated = self._violated(farthest.point)
            if set(np.flatnonzero(violated)) <= set(program.constraints):
                return farthest

    def _solve_for_links(self, cut: Floats) -> Farthest:
        """Solve (25), which has no limits, with no promise to keep its earlier cuts.

        Where all closures of a component have two best clusters, they take half of each. Of the
        others, the solver gets those whose best cluster is contested, with their candidates.
        """
        point = _shares(cut.argmax(axis=1), cut.shape[1])
        linked = self._linked
        best, second = two_best(cut[linked])
        with_untied = self._with_partners(linked[cut[linked, best] > cut[linked, second]])
        halved = ~with_untied[linked]
        point[linked[halved], best[halved]] = point[linked[halved], second[halved]] = 0.5

        candidates = candidate_clusters(cut, self.links[with_untied[self.links[:, 0]]])
        members = candidates.sum(axis=1) > 1
        if members.any():
            links = self._links_among(members)
            size = candidates_size(candidates[members], links)
            if self._is_whole_as_quick(size):
                return self._solve_adding_cuts(cut)
            check_time_to_build(size, self.deadline)
            with self.timings.of("pyomo"):
                model = partial_cut_lp(cut[members], links, candidates=candidates[members])
                point[members] = self._optimum(self.backend.open(model), surely_feasible=True)
        return Farthest(float(np.vdot(cut, point)), point)

    def _sift(self, cut: Floats) -> Farthest:
        """Solve (25) exactly by sifting: the solver gets only the closures and cuts that matter.

        Every other closure stays at its largest coefficient. That is optimal once the point
        satisfies every cut, and no such closure has a move with a positive reduced cost. Under
        limits the coefficients are those of a guessed Lagrangian, and the solver gets all limits.
        """
        limits = self._limits
        active = np.zeros(len(self.cuts), bool)
        if limits is None:
            relaxed = self._solve_for_links(cut)
            if relaxed.point is None:
                return relaxed
            active = self._violated(relaxed.point)
            if not active.any():
                return relaxed

        guess = cut if limits is None else limits.guess_lagrangian(cut, self.deadline)
        labels = guess.argmax(axis=1)
        losses = TOLERANCE - _changes(guess, labels)
        p, q = self.links.T
        members = self._with_partners(p[labels[p] == labels[q]])  # those whose links are broken
        if limits is None:
            appeal = self._help_per_loss(active, labels, losses)
        else:
            appeal = -np.sort(losses, axis=1)[:, 1]  # the least decided
        while True:
            program = self._program_for(self._enlarged(members, appeal), cut, labels)
            members = program.members
            stated = np.flatnonzero(active).tolist()
            farthest = self._solve(program, cut, stated, labels)
            if farthest.point is None:
                if members.all():
                    return farthest
                appeal = self._help_per_loss(active, labels, losses)
            elif (violated := self._violated(farthest.point) & ~active).any():
                active |= violated
                appeal = self._help_per_loss(active, labels, losses)
            elif members.all():
                return farthest
            else:
                # Feasible: prefer the moves with the largest reduced costs.
                appeal = _changes(self._lagrangian(program, cut, stated), labels).max(axis=1)
                if appeal[~members].sum() <= _NEGLIGIBLE_GAIN * np.vdot(cut, farthest.point):
                    return farthest

    def _help_per_loss(self, active: Bools, labels: Ints, losses: Floats) -> Floats:
        """(m,): the most that a closure's move adds to the ``active`` cuts, for what it loses."""
        gains = _changes(self.cuts[active].sum(axis=0), labels)
        if self._limits is not None:  # Any move may help them.
            gains += np.arange(self.problem.n_clusters) != labels[:, None]
        return (gains / losses).max(axis=1)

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
        self, program: _Program, objective: Floats, cuts: Iterable[int], labels: Ints | None = None
    ) -> Farthest:
        """Maximise under ``cuts``, with the closures outside ``program`` held at ``labels``."""
        session, members, variables = program.session, program.members, program.variables
        point = np.zeros_like(objective) if labels is None else _shares(labels, objective.shape[1])
        point[members] = 0
        with self.timings.of("pyomo"):
            for index in sorted(set(cuts) - set(program.constraints)):
                cut = self.cuts[index]
                least = 1 - float(np.vdot(cut, point))  # The held closures score the rest.
                program.constraints[index] = add_cut(
                    session.model, _summed(cut[members], variables), least
                )
            if session.incremental:  # A program on a part is built with its one objective.
                set_objective(session.model, objective)
            # Without cuts, only the closures that are held can make the limits impossible.
            surely_feasible = bool(members.all()) and not program.constraints
            shares = self._optimum(session, surely_feasible)
        if shares is None:
            return Farthest()
        point[members] = shares.ravel()[variables]
        return Farthest(float(np.vdot(objective, point)), point)

    def _optimum(self, session: Session, surely_feasible: bool) -> Floats | None:
        """Call the solver, for the shares of the model's members; None if there are none."""
        if "binary" in self._kept and session is self._kept["binary"].session:
            limits = self.problem.closures.linear_constraints
            solution, _ = solve_within_limits(session, limits, self.deadline)
        else:
            solution = session.solve(self.deadline.remaining)
        self.timings.seconds["solver"] += solution.seconds
        self.work.solver_calls += 1
        self.work.variables_given_to_solver += len(session.model.y)
        if solution.status == "time_limit":
            raise TimeoutError
        if solution.status == "infeasible" and not surely_feasible:
            return None
        if solution.value is None:
            raise SolverError(f"The solver {self.backend.name!r} found no point of the cut LP.")
        return read_values(session.model.y).round(0 if session.integer else _DIGITS)

    def _program_for(self, members: Bools, cut: Floats, labels: Ints) -> _Program:
        """The kept program if that is as quick, and else a new one on the ``members``.

        They hold both ends of a cannot-link or neither. The others are held at their ``labels``.
        """
        m, k = int(members.sum()), self.problem.n_clusters
        links = self._links_among(members)
        variables = np.arange(m * k).reshape(m, k)
        if k == 2:
            variables, links = shared_variables(links, m), links[:0]
        objective = _summed(cut[members], variables)
        size = assignment_size(len(objective), len(links), k)
        if self._is_whole_as_quick(size) or not self.backend.gives_duals:
            return self._whole(binary=False)
        check_time_to_build(size, self.deadline)
        limits = None if self._limits is None else self._limits.left_for(members, variables, labels)
        with self.timings.of("pyomo"):
            model = partial_cut_lp(objective, links, limits=limits)
            return _Program(self.backend.open(model), members, variables)

    def _is_whole_as_quick(self, size: int) -> bool:
        """Whether the kept program is as quick as a new one of this ``assignment_size``."""
        return _REUSE * size + _SMALL >= self._whole_size

    def _whole(self, binary: bool) -> _Program:
        """The kept program on all closures."""
        name = "binary" if binary else "whole"
        if name not in self._kept:
            check_time_to_build(self._whole_size, self.deadline)
            with self.timings.of("pyomo"):
                model = full_cut_lp(self.problem, binary=binary, symmetry=self.binary)
                session = self.backend.open(model, integer=binary, incremental=True)
            _, m, k = self.cuts.shape
            self._kept[name] = _Program(session, np.ones(m, bool), np.arange(m * k).reshape(m, k))
        return self._kept[name]

    def _links_among(self, members: Bools) -> Ints:
        """The cannot-links between two ``members``, which are numbered anew from 0."""
        place = members.cumsum() - 1
        return place[self.links[members[self.links].all(axis=1)]]

    def _with_partners(self, closures: Ints) -> Bools:
        """These closures, and all that a chain of cannot-links joins to them."""
        return np.isin(self._component, self._component[closures])


def _shares(labels: Ints, n_clusters: int) -> Floats:
    """(m, k): the point of a clustering."""
    return (labels[:, None] == np.arange(n_clusters)).astype(np.float64)


def _summed(table: Floats, variables: Ints) -> Floats:
    """The coefficients of the ``variables`` that hold the shares of a ``table``."""
    sums = np.bincount(variables.ravel(), table.ravel()).astype(np.float64)
    return sums.reshape(-1, table.shape[1])


def _changes(table: Floats, labels: Ints) -> Floats:
    """What each single move away from ``labels`` adds to the score of ``table``."""
    return table - table[np.arange(len(labels)), labels, None]

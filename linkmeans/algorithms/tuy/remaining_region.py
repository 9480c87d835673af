"""What Tuy's cuts leave of the feasible region, and how (25) is solved over it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.models.components import assignment_size, check_model_size, read_values
from linkmeans.models.cut_model import add_cut, full_cut_lp, partial_cut_lp, set_objective
from linkmeans.models.solver import Backend, Session, SolverError, check_time_to_build
from linkmeans.models.step_lengths import scores

TOLERANCE = 1e-7  # on a cut's score
_SURELY_BELOW_ONE = 1 - 1e-5  # for an LP's optimum, which a solver may miss by its tolerances
_SMALL = 1000  # variables, up to which a smaller model would save less than it costs to build
_REUSE = 4  # A kept model is solved about this many times faster than a new one.
_FIRST_BATCH = 200  # variables


@dataclass(frozen=True)
class Farthest:
    """An optimum of (25). Both are None if the region is empty."""

    value: float | None = None
    point: Floats | None = None  # (m, k)


@dataclass
class _Program:
    """(25) on the closures ``members``, with the ``rows`` of some of the cuts."""

    session: Session
    members: Bools
    rows: dict[int, object] = field(default_factory=dict)


class CutRegion:
    """D_i of Tuy's algorithm: the region of (26), less the ``cuts`` so far.

    With ``binary`` it is only the integer points, and only one numbering of alike clusters.
    """

    def __init__(self, problem: Problem, backend: Backend, monitor: Monitor, binary: bool) -> None:
        self.problem, self.backend, self.monitor, self.binary = problem, backend, monitor, binary
        self.links, m, k = problem.closures.cannot_link, len(problem.closures), problem.n_clusters
        check_model_size("the cut LP", assignment_size(m, len(self.links), k))
        self.cuts: Floats = np.empty((0, m, k))
        self.solver_seconds = 0.0
        graph = sparse.coo_array((np.ones(len(self.links)), self.links.T), (m, m))
        self._component = connected_components(graph, directed=False)[1]
        self._linked = self._with_partners(self.links[:, 0])
        self._kept: dict[str, _Program] = {}

    def excludes(self, labels: Ints) -> bool:
        return bool((scores(self.cuts, labels) < 1 - TOLERANCE).any())

    def cut_off(self, cut: Floats) -> Farthest:
        """Solve (25) for ``cut``, and add the cut. Raises ``TimeoutError`` at the deadline.

        The result has no point if that proves that nothing better than γ is left.
        """
        if self.binary or cut.size <= _SMALL:
            farthest = self._solve(self._whole(self.binary), cut, range(len(self.cuts)))
        else:
            farthest = self._sift(cut)
        self.cuts = np.concatenate([self.cuts, cut[None]])
        if farthest.value is None or farthest.value > 1 + TOLERANCE:
            return farthest
        if self.binary:  # A MILP's value may be short of its optimum by the solver's gap.
            return Farthest(farthest.value, self.integer_point())
        # Where the SSE falls steeply, a far better clustering may score only a hair above 1.
        return Farthest(farthest.value) if farthest.value < _SURELY_BELOW_ONE else farthest

    def integer_point(self) -> Floats | None:
        """An integer point that no cut excludes, or None if there is provably none."""
        return self._solve(self._whole(True), self.cuts[-1], range(len(self.cuts))).point

    def _sift(self, cut: Floats) -> Farthest:
        """Solve (25) exactly, while giving the solver only the closures and cuts that matter.

        Every other closure stays at its largest coefficient. That is optimal once the point
        satisfies every cut, and no such closure would rather move at the cuts' dual prices.
        """
        labels = cut.argmax(axis=1)
        members = self._with_partners(self.links[np.equal(*labels[self.links.T]), 0])
        active = np.zeros(len(self.cuts), bool)
        while True:
            asked = np.flatnonzero(active).tolist()
            program = self._program_for(members, bool(asked))
            farthest = self._solve(program, cut, asked, labels)
            members = members if program is None else program.members
            if farthest.point is None and members.all():
                return farthest
            if farthest.point is not None:
                violated = np.tensordot(self.cuts, farthest.point) < 1 - TOLERANCE
            if farthest.point is None or (violated & ~active).any():
                active |= violated
                gains = _changes(self.cuts[active].sum(axis=0), labels)
                appeal = (gains / (TOLERANCE - _changes(cut, labels))).max(axis=1)
            elif program is None or members.all() or not asked:
                return farthest
            else:
                prices = program.session.prices([program.rows[i] for i in asked])
                profits = cut + np.tensordot(prices, self.cuts[active], 1)
                appeal = _changes(profits, labels).max(axis=1)
                if appeal[~members].sum() <= TOLERANCE / 100 * np.vdot(cut, farthest.point):
                    return farthest
            ranked = np.argsort(-np.where(members, -np.inf, appeal), kind="stable")
            batch = max(members.sum(), _FIRST_BATCH // cut.shape[1], 1)
            members = members | self._with_partners(ranked[:batch])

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
        session, model, members = program.session, program.session.model, program.members
        point[members] = 0
        for index in sorted(set(cuts) - set(program.rows)):
            cut = self.cuts[index]
            program.rows[index] = add_cut(model, cut[members], 1 - float(np.vdot(cut, point)))
        set_objective(model, objective[members])
        solution = session.solve(self.monitor.remaining)
        self.solver_seconds += solution.seconds
        if solution.status == "time_limit":
            raise TimeoutError
        if solution.status == "infeasible" and program.rows:
            return Farthest()
        if solution.value is None:
            raise SolverError(f"The solver {self.backend.name!r} found no point of the cut LP.")
        point[members] = read_values(model.y).round(0 if session.integer else 12)
        return Farthest(float(np.vdot(objective, point)), point)

    def _program_for(self, members: Bools, with_cuts: bool) -> _Program | None:
        """A kept program that covers ``members`` if that is as quick, and else a new one."""
        reach = _REUSE * members.sum() + _SMALL / self.problem.n_clusters
        if reach >= len(members) or (with_cuts and not self.backend.gives_prices):
            return self._whole(False)
        if not with_cuts and reach >= self._linked.sum() > 0:
            self._kept["linked"] = self._kept.get("linked") or self._part(self._linked)
            return self._kept["linked"]
        return self._part(members) if members.any() else None

    def _whole(self, binary: bool) -> _Program:
        name, (_, m, k) = "binary" if binary else "whole", self.cuts.shape
        if name not in self._kept:
            check_time_to_build(assignment_size(m, len(self.links), k), self.monitor.remaining)
            model = full_cut_lp(self.problem, binary=binary, symmetry=self.binary)
            session = self.backend.open(model, integer=binary, incremental=True)
            self._kept[name] = _Program(session, np.ones(m, bool))
        return self._kept[name]

    def _part(self, members: Bools) -> _Program:
        links = (members.cumsum() - 1)[self.links[members[self.links[:, 0]]]]
        m, k = int(members.sum()), self.problem.n_clusters
        check_time_to_build(assignment_size(m, len(links), k), self.monitor.remaining)
        return _Program(self.backend.open(partial_cut_lp(m, k, links), incremental=True), members)

    def _with_partners(self, closures: Ints) -> Bools:
        """These closures, and all that a chain of cannot-links joins to them."""
        return np.isin(self._component, self._component[closures])


def _changes(table: Floats, labels: Ints) -> Floats:
    """What each single move away from ``labels`` adds to the score of ``table``."""
    return table - table[np.arange(len(labels)), labels, None]

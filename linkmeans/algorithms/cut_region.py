"""What Tuy's cuts leave of the feasible region, and how (25) is solved over it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.models.cuts import scores
from linkmeans.models.cutting import add_cut, full_cut_lp, linked_cut_lp, set_objective
from linkmeans.models.rows import assignment_size, check_model_size, read_values
from linkmeans.models.solver import Backend, SolverError, time_to_build

TOLERANCE = 1e-7  # on a cut's score
_SMALL = 1000  # variables, up to which a shortcut saves less than a second solve would cost


@dataclass(frozen=True)
class Farthest:
    """The optimum of (25). Both are None if the region is empty."""

    value: float | None
    point: Floats | None  # (m, k); None also if the value proves that nothing better is left


class CutRegion:
    """D_i of Tuy's algorithm: the region of (26), less the ``cuts`` so far.

    With ``proof`` it is only the integer points, and only one numbering of alike clusters.
    """

    def __init__(self, problem: Problem, backend: Backend, monitor: Monitor, proof: bool) -> None:
        self.problem, self.backend, self.monitor, self.proof = problem, backend, monitor, proof
        closures = problem.closures
        self.size = assignment_size(len(closures), len(closures.cannot_link), problem.n_clusters)
        check_model_size("the cut LP", self.size)
        self.cuts: Floats = np.empty((0, len(closures), problem.n_clusters))
        self.linked, places = np.unique(closures.cannot_link, return_inverse=True)
        self._pairs = places.reshape(-1, 2)
        self.counts: Counter[str] = Counter()
        self.solver_seconds = 0.0

    def excludes(self, labels: Ints) -> bool:
        return bool((scores(self.cuts, labels) < 1 - TOLERANCE).any())

    def cut_off(self, cut: Floats) -> Farthest:
        """Solve (25) for ``cut``, and add the cut. Raises ``TimeoutError`` at the deadline."""
        value, point = self._maximise_whole(cut) if self.proof else self._maximise(cut)
        self.cuts = np.concatenate([self.cuts, cut[None]])
        if value is None or value > 1 + TOLERANCE:
            return Farthest(value, point)
        # A MILP's value is short of its optimum by the solver's gap, so it proves nothing.
        return Farthest(value, self.whole_point() if self.proof else None)

    def whole_point(self) -> Floats | None:
        """An integer point that no cut excludes, or None if there is provably none."""
        return self._maximise_whole(self.cuts[-1])[1]

    def _maximise(self, cut: Floats) -> tuple[float | None, Floats | None]:
        """Solve relaxations of (25) until the optimum of one satisfies every cut.

        Without the cuts, a closure that has no cannot-link simply takes its largest coefficient.
        So the first relaxation has only the linked closures, and it is usually the last.
        """
        if cut.size <= _SMALL:
            return self._solve(self._full, cut, np.arange(len(self.cuts)))
        point = np.zeros_like(cut)
        point[np.arange(len(cut)), cut.argmax(axis=1)] = 1
        if len(self.linked):
            point[self.linked] = self._solve(self._linked, cut[self.linked], [])[1]
        value: float | None = float(np.vdot(cut, point))
        asked = np.zeros(len(self.cuts), bool)
        while (violated := ~asked & (np.tensordot(self.cuts, point) < 1 - TOLERANCE)).any():
            asked |= violated
            value, found = self._solve(self._full, cut, np.flatnonzero(violated))
            if found is None:
                return None, None
            point = found
        return value, point

    def _maximise_whole(self, cut: Floats) -> tuple[float | None, Floats | None]:
        return self._solve(self._binary, cut, np.arange(len(self.cuts)))

    def _solve(
        self, program: "_Program", objective: Floats, cuts: Any
    ) -> tuple[float | None, Floats | None]:
        """Maximise over ``program``, which is first given those of the ``cuts`` that it lacks."""
        session, model = program.session, program.session.model
        for index in sorted(set(cuts) - program.cuts):
            session.new_rows.append(add_cut(model, self.cuts[index]))
            program.cuts.add(index)
        set_objective(model, objective)
        solution = session.solve(self.monitor.remaining)
        self.solver_seconds += solution.seconds
        if solution.status == "time_limit":
            raise TimeoutError
        if solution.status == "infeasible" and len(model.cuts):
            return None, None
        if solution.value is None:
            raise SolverError(f"The solver {self.backend.name!r} found no point of the cut LP.")
        point = read_values(model.y)
        point = point.round() if session.integer else point
        return float(np.vdot(objective, point)), point

    @cached_property
    def _linked(self) -> "_Program":
        shape = len(self.linked), self.problem.n_clusters
        self._check_time(assignment_size(shape[0], len(self._pairs), shape[1]))
        return _Program(self.backend.open(linked_cut_lp(*shape, self._pairs)), set())

    @cached_property
    def _full(self) -> "_Program":
        return self._open(binary=False)

    @cached_property
    def _binary(self) -> "_Program":
        return self._open(binary=True)

    def _open(self, binary: bool) -> "_Program":
        self._check_time(self.size)
        model = full_cut_lp(self.problem, binary=binary, symmetry=self.proof)
        return _Program(self.backend.open(model, integer=binary), set())

    def _check_time(self, size: int) -> None:
        if time_to_build(size) >= self.monitor.remaining:
            raise TimeoutError


@dataclass(frozen=True)
class _Program:
    session: Any
    cuts: set[int]  # those that its model has as rows

"""Tuy's cutting algorithm, as Xia adapts it to clustering in section 4."""

import warnings
from dataclasses import asdict
from typing import Any

import numpy as np

from linkmeans.algorithms.local.limited_descent import new_descent
from linkmeans.algorithms.local.starts import first_clustering
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.tuy.remaining_region import CutRegion
from linkmeans.algorithms.tuy.uncut_point import Rounding
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason, relative_gap
from linkmeans.models.contests import levelled
from linkmeans.models.reliability import MAX_WEIGHT_RATIO, less_rounding, weight_ratio
from linkmeans.models.solver import Backend
from linkmeans.models.step_lengths import CutRule, Vertex

_NOISE = 1e-12  # relative; a smaller gain is the same partition, summed in another order
_NEGLIGIBLE_GAP = 1e-9  # relative; rounding errors up to this count as none
_WIDEST_GAP = 1e-4  # that rounding may leave in a proof: the exact method's default tolerance
_FEW_CLOSURES = 30  # up to which a failed rounding falls back on (25) with binary variables
_NO_DEEPER = 1 - 1e-9  # A user's coefficient may be our own, computed in another order.


def tuy(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    init: Any = "k-means++",
    backend: Backend | None = None,
    max_cuts: int | None = 21,
    max_stalled_cuts: int | None = 8,
    sifting: bool = True,
    cut_rule: CutRule | None = None,
) -> Result:
    """Descend, cut off the local minimum, and descend again from beyond the cut.

    The default limits are the paper's. With both None, the run goes on to a proof. Without
    ``sifting`` the solver gets every LP whole. A ``cut_rule`` takes the place of ``Vertex.cut``.
    """
    if not isinstance(sifting, bool | np.bool_):
        raise ValueError(f"sifting must be True or False, not {sifting!r}.")
    if cut_rule is not None and not callable(cut_rule):
        raise ValueError(f"cut_rule must be a function of (vertex, gamma), not {cut_rule!r}.")
    proof = max_cuts is None and max_stalled_cuts is None
    backend = backend or Backend()
    backend.require(integer=proof)
    loop = _CuttingLoop(problem, monitor, rng, backend, proof, sifting, cut_rule)
    with loop.timings.of("search"):
        start = first_clustering(problem, init, rng, monitor, backend)
    loop.best = start
    try:
        reason = loop.cut_and_descend(start, max_cuts, max_stalled_cuts)
    except TimeoutError:
        reason = "time_limit"
    except KeyboardInterrupt:
        reason = "interrupted"
    return loop.result(reason)


class _CuttingLoop:
    """The state of one run: the region that is left, and the incumbent with its SSE γ."""

    best: Ints

    def __init__(
        self,
        problem: Problem,
        monitor: Monitor,
        rng: np.random.Generator,
        backend: Backend,
        proof: bool,
        sifting: bool,
        cut_rule: CutRule | None,
    ) -> None:
        self.problem = problem
        self.closures = problem.closures
        self.monitor = monitor
        self.cut_rule = cut_rule
        self.n_deeper_cuts = 0  # of that rule, which may have removed a better clustering
        self.region = CutRegion(problem, backend, monitor, proof, sifting)
        # Whether (25) is solved with binary variables when rounding finds no uncut clustering.
        self.falls_back = proof or (len(self.closures) <= _FEW_CLOSURES and backend.solves_integers)
        self.descent = new_descent(self.closures)
        self.rounding = Rounding(problem, rng, monitor, backend)
        self.gamma = np.inf
        self.cuts: list[tuple[Ints, float]] = []
        self.timings = self.region.timings

    def cut_and_descend(
        self, start: Ints, max_cuts: int | None, max_stalled_cuts: int | None
    ) -> StopReason:
        """The loop of section 4, from the closures' labels ``start``. Returns why it ended."""
        minimum = self.descend(start)
        self.monitor.record("descent", self.gamma, sse=self.gamma)
        stalled = 0
        while self.gamma > 0 and self.problem.n_clusters > 1:
            if self.monitor.expired:
                return "time_limit"
            if len(self.cuts) == max_cuts:
                return "max_cuts"
            if stalled == max_stalled_cuts:
                return "max_stalled_cuts"
            before = self.gamma
            with self.timings.of("cuts"):
                vertex = Vertex(self.closures, minimum)
                # A better neighbour would score exactly 1, and so escape the stop test.
                self.offer(*vertex.best_neighbour())
                gamma = self.gamma
                inverse_steps = 1 / vertex.step_lengths(gamma)
                cut = self.cut_at(vertex, gamma, inverse_steps)
                farthest = self.region.cut_off(cut)
            try:
                beyond = self.uncut_clustering(farthest.point, inverse_steps, minimum)
                if isinstance(beyond, str):
                    return beyond
                minimum = self.descend(beyond)
            finally:
                self.cuts.append((vertex.labels, gamma))
                self.monitor.record("cut", self.gamma, sse=vertex.sse, lp_value=farthest.value)
            stalled = stalled + 1 if self.gamma == before else 0
        return "proved"

    def cut_at(self, vertex: Vertex, gamma: float, inverse_steps: Floats) -> Floats:
        """The (m, k) coefficients of the next cut. Any that are no lower than 1/θ are valid."""
        if self.cut_rule is None:
            return levelled(inverse_steps, self.closures)
        cut = np.array(self.cut_rule(vertex, gamma), np.float64)
        if cut.shape != inverse_steps.shape or not np.isfinite(cut).all():
            raise ValueError(
                f"cut_rule must return finite coefficients of the shape {inverse_steps.shape}, one "
                "for each closure and cluster. For a step of zero, 1 will do."
            )
        if cut[np.arange(len(cut)), vertex.labels].any():
            raise ValueError("cut_rule must give 0 to each closure's own cluster at the vertex.")
        if (cut < _NO_DEEPER * inverse_steps).any():
            self.n_deeper_cuts += 1
        return cut

    def descend(self, start: Ints) -> Ints:
        """Find a local minimum over the region, and return the vertex at which to cut next."""
        with self.timings.of("search"):
            labels, sse = self.descent.run(start, self.monitor, self.region.cuts)
        self.offer(labels, sse)
        if self.region.binary:
            labels = self.closures.renumbered(labels)
        # Cutting at a point that is gone already would make no progress.
        return start if self.region.excludes(labels) else labels

    def uncut_clustering(
        self, point: Floats | None, inverse_steps: Floats, valid: Ints
    ) -> Ints | StopReason:
        """A clustering near the optimum ``point`` of (25) that no cut excludes, or why not."""
        if point is not None and not self.region.binary:
            with self.timings.of("search"):
                labels = self.rounding.uncut(
                    point, inverse_steps, self.region.cuts, valid, by_solver=not self.falls_back
                )
            if labels is not None:
                return labels
            if self.monitor.expired:
                return "time_limit"
            if not self.falls_back:
                return "no_uncut_point"
            point = self.region.integer_point()
        return "proved" if point is None else point.argmax(axis=1)

    def offer(self, labels: Ints, sse: float) -> None:
        """Make ``labels`` the incumbent if their ``sse`` is below γ."""
        if sse < _NOISE**2 * self.closures.total:  # Only the raw rows can show that it is zero.
            sse = self.problem.sse(self.closures.expand(labels))
        if sse < self.gamma * (1 - _NOISE):
            self.best, self.gamma = labels, sse

    def result(self, reason: StopReason) -> Result:
        labels = self.closures.expand(self.best)
        fields: dict[str, Any] = {"cuts": self.cuts, "timings": self.timings.seconds}
        fields["figures"] = asdict(self.region.work)
        if self.cut_rule is not None:
            fields["figures"]["deeper_cuts"] = self.n_deeper_cuts
        if reason == "proved" and self.n_deeper_cuts and self.gamma > 0:
            reason = "no_uncut_point"
        if reason == "proved":
            bound = self.proved_bound(self.problem.sse(labels))
            if bound is None:
                reason = "no_uncut_point"
                warnings.warn(
                    "No bound is claimed: the cuts left nothing, but the weights or the rows are "
                    "too far apart for them to be accurate.",
                    stacklevel=2,
                )
            else:
                fields |= {"status": "optimal", "lower_bound": bound, "bound_source": "solver"}
        return self.monitor.result("tuy", self.problem, labels, reason, **fields)

    def proved_bound(self, sse: float) -> float | None:
        """The bound, once nothing is left beside the incumbent; None if the cuts are unreliable."""
        if sse == 0 or self.problem.n_clusters == 1:
            return sse
        bound = less_rounding(self.problem, sse)
        gap = relative_gap(sse, bound)
        if gap > _WIDEST_GAP or weight_ratio(self.problem) > MAX_WEIGHT_RATIO:
            return None
        return sse if gap <= _NEGLIGIBLE_GAP else bound

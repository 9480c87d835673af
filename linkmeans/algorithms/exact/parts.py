"""The bound of a large problem, as the sum of the bounds of its parts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

import joblib
import numpy as np

from linkmeans.algorithms.exact.anticlustering import SLACK, deal
from linkmeans.algorithms.exact.branching import Goal
from linkmeans.algorithms.exact.relaxation import Iterate, Relaxation, Scale, seconds_to_finish
from linkmeans.algorithms.exact.spectral import one_thread
from linkmeans.algorithms.exact.subproblems import sse, take
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.certificate import MAX_BYTES, MAX_LEAVES, MAX_PART_SIZE, Part
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

LARGEST = int(MAX_PART_SIZE / SLACK)
_FIRST_SIZE = 100
_BATCH = 5_000  # closures that are dealt anew together, so that little is lost at the deadline
_PATIENCE, _PACE = 2, 0.05
_DOUBLING = 3  # how much longer a pass takes with parts of twice the size
_WORKERS_START = 5.0  # seconds that must be left for worker processes to pay
_PROOF_BYTES = MAX_BYTES // 2


@dataclass
class _Batch:
    members: Ints
    shares: Floats
    # What the parts prove beyond the scatter inside their closures, and those parts.
    proved: tuple[float, list[Part]] = field(default_factory=lambda: (0.0, []))


class Split:
    """Batches of the closures of positive weight, each with the best division found for it."""

    def __init__(
        self, closures: Closures, labels: Ints, goal: Goal, scale: Scale, rng: np.random.Generator
    ) -> None:
        self.closures, self.labels, self.scale, self.rng = closures, labels, scale, rng
        self.goal, self.scatter = goal, float(closures.scatter.sum())
        self.batches: list[_Batch] = []
        self.reserve = 0.0  # the seconds that the largest part so far needs to finish

    @property
    def bound(self) -> float:
        return self.scatter + sum(batch.proved[0] for batch in self.batches)

    @property
    def parts(self) -> list[Part]:
        return [part for batch in self.batches for part in batch.proved[1]]

    def improve(self, largest: int, monitor: Monitor, n_jobs: int | None) -> None:
        """A quick pass over small parts, then thorough passes over ever larger ones."""
        weighed = np.flatnonzero(self.closures.weights)
        whole = take(self.closures, weighed)
        dealt = deal(whole, self.labels[weighed], _BATCH, self.rng, monitor)
        batches = self.batches = [_Batch(weighed[members], shares) for members, shares in dealt]
        sizes = _sizes(len(weighed), whole.n_clusters, largest)
        self._run_pass(batches, sizes[0], 1, monitor, n_jobs if len(batches) > 10 else 1)
        if len(sizes) > 1 and len(batches) > 2:
            # One batch shows whether the smallest parts will do, and if there is time for more.
            began = monitor.seconds
            self._run_pass(batches[:1], sizes[0], None, monitor, 1)
            pass_seconds = (
                (monitor.seconds - began) * len(batches) / joblib.effective_n_jobs(n_jobs)
            )
            if not self._is_enough(batches[0]) and _DOUBLING * pass_seconds < monitor.remaining:
                sizes = sizes[1:]
        for size in sizes:
            self._run_pass(batches, size, None, monitor, n_jobs)

    def _is_over(self, monitor: Monitor) -> bool:
        return monitor.remaining <= self.reserve or self.bound >= self.goal.target

    def _is_enough(self, batch: _Batch) -> bool:
        closures = take(self.closures, batch.members, batch.shares)
        bound = batch.proved[0] + closures.scatter.sum()
        return bound >= sse(closures, self.labels[batch.members]) * (1 - self.goal.tolerance)

    def _run_pass(
        self,
        batches: list[_Batch],
        size: int,
        rounds: int | None,
        monitor: Monitor,
        n_jobs: int | None,
    ) -> None:
        """Deal each batch anew, and keep the new parts once they prove more than the old."""
        if self._is_over(monitor):
            return
        workers = n_jobs if monitor.remaining > _WORKERS_START else 1
        tasks = self._tasks(batches, size, rounds, monitor)
        results = _in_parallel(tasks, workers, _BATCH // size + 1)
        for number, group in groupby(results, key=lambda result: result[0]):
            gain = 0.0
            parts: list[Part] = []
            for _, more, part in group:
                if more > 0:
                    gain, parts = gain + more, [*parts, part]
                if gain > batches[number].proved[0] and self._fits(parts):
                    batches[number].proved = gain, parts
            self.goal.report(self.bound)

    def _tasks(
        self, batches: list[_Batch], size: int, rounds: int | None, monitor: Monitor
    ) -> Iterator[tuple]:
        k = self.closures.n_clusters
        for number, batch in enumerate(batches):
            closures = take(self.closures, batch.members, batch.shares)
            labels = self.labels[batch.members]
            for members, shares in deal(closures, labels, size, self.rng, monitor):
                self.reserve = max(self.reserve, seconds_to_finish(len(members), k))
                if self._is_over(monitor):
                    return
                piece = take(closures, members, shares)
                part = Part(
                    batch.members[members], batch.shares[members] * shares, piece.cannot_link, []
                )
                options = self.goal.tolerance, rounds, self.scale, self.rng.integers(2**63)
                deadline = Deadline(monitor.remaining - self.reserve)
                yield joblib.delayed(_bound_part)(
                    number, part, piece, labels[members], *options, deadline
                )
            if monitor.expired:
                return

    def _fits(self, parts: list[Part]) -> bool:
        """Whether the certificate would keep its limits if every batch took as much room."""
        size = sum(part.leaves[0].nbytes + part.apart.nbytes for part in parts)
        count = len(self.batches)
        return size * count <= _PROOF_BYTES and len(parts) * count <= MAX_LEAVES


def _in_parallel(tasks: Iterator[tuple], n_jobs: int | None, tasks_each: int) -> Iterator[tuple]:
    """The results in order, a few at a time: not every joblib back end can stream them."""
    workers = joblib.effective_n_jobs(n_jobs)
    at_once = 1 if workers == 1 else workers * tasks_each
    with joblib.Parallel(workers) as parallel:
        while results := parallel(islice(tasks, at_once)):
            yield from results


def _sizes(m: int, k: int, largest: int) -> list[int]:
    """The sizes of the parts, doubling from one pass to the next."""
    affordable = min(_PROOF_BYTES // (4 * m), LARGEST)  # prices take 2·size bytes a closure
    sizes = [max(min(max(_FIRST_SIZE, 12 * k), affordable), 16)]
    while sizes[-1] < (size := min(2 * sizes[-1], affordable)) <= largest:
        sizes.append(size)
    return sizes


def _bound_part(
    batch: int,
    part: Part,
    closures: Closures,
    labels: Ints,
    tolerance: float,
    rounds: int | None,
    scale: Scale,
    seed: int,
    deadline: Deadline,
) -> tuple[int, float, Part]:
    """The batch, what the part proves beyond its scatter, and the part with that proof."""
    scatter, target = closures.scatter.sum(), sse(closures, labels) * (1 - tolerance / 4)
    if deadline.expired or len(closures) <= closures.n_clusters or scatter >= target:
        return batch, 0.0, part
    with one_thread():
        start = Iterate.at(closures, labels, scale.unit)
        relaxation = Relaxation(closures, start, scale, np.random.default_rng(seed))
        for estimate in islice(
            relaxation.climb(deadline, lambda: target, _PATIENCE, _PACE), rounds
        ):
            if estimate >= target:
                break
        bound, leaf = relaxation.certify()
    return batch, bound - scatter, replace(part, leaves=[leaf])

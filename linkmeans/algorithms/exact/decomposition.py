"""The anticlustering decomposition: a large problem's bound is the sum of its parts' bounds.

The closures are divided once into batches, and each pass divides every batch into parts. Larger
parts prove more and take longer, so their size doubles from one pass to the next.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import NamedTuple

import joblib
import numpy as np

from linkmeans.algorithms.exact.anticlustering import SLACK, anticluster
from linkmeans.algorithms.exact.goal import Goal
from linkmeans.algorithms.exact.relaxation import (
    AdmmState,
    Numerics,
    Relaxation,
    StallRule,
    seconds_to_finish,
)
from linkmeans.algorithms.exact.subproblems import take
from linkmeans.algorithms.runtime.workers import one_blas_thread
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.certificate import MAX_BYTES, MAX_LEAVES, MAX_PART_SIZE, Part
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

LARGEST_SIZE = int(MAX_PART_SIZE / SLACK)  # to ask of a part, so that a certificate can hold it
_FIRST_SIZE = 100  # closures in a part of the first pass
_FIRST_SIZE_PER_CLUSTER = 12  # With fewer, a part's own centres fit it far too well.
_SMALLEST_SIZE = 16  # however little room the certificate has
_BATCH_SIZE = 5_000  # closures that are divided anew together, so little is lost at the deadline

_STALL = StallRule(rounds=2, share=0.05)  # more patient than at a node, as parts do not branch
_PART_TOLERANCE = 1 / 4  # the share of the gap tolerance that a part may leave open
_DOUBLING = 3  # how much longer a pass takes with parts of twice the size
_FEWEST_TO_TRY = 3  # batches, from which one is a cheap sample of a pass

_WORKERS_START = 5.0  # seconds that must be left for worker processes to pay
_QUICK_BATCHES = 10  # up to which the quick pass is over before they would have started

_PROOF_BYTES = MAX_BYTES // 2
# A triangle of float32 takes 2·size bytes for each member. As much again is left for the stars.
_BYTES_PER_SIZE = 4


class _Division(NamedTuple):
    """Parts with their proofs, and what these prove beyond the scatter inside the closures."""

    gain: float
    parts: list[Part]


@dataclass
class _Batch:
    members: Ints
    shares: Floats
    best: _Division  # one value, so that Ctrl-C cannot come between a bound and its proof


@dataclass(frozen=True)
class _Task:
    """All that a worker needs to bound one part."""

    batch: int
    part: Part  # as yet without a proof
    closures: Closures  # the part as a problem of its own
    labels: Ints  # the incumbent's
    tolerance: float
    max_rounds: int | None
    numerics: Numerics
    seed: int
    deadline: Deadline


class _PartBound(NamedTuple):
    batch: int
    gain: float  # beyond the scatter inside the closures
    part: Part


class Decomposition:
    """Batches of the closures of positive weight, each with the best division found for it."""

    def __init__(
        self,
        closures: Closures,
        labels: Ints,
        goal: Goal,
        numerics: Numerics,
        rng: np.random.Generator,
    ) -> None:
        self.closures = closures
        self.labels = labels
        self.goal = goal
        self.numerics = numerics
        self.rng = rng
        self.scatter = float(closures.scatter.sum())  # a bound that needs no parts
        self.batches: list[_Batch] = []
        self.reserve = 0.0  # the seconds that the largest part so far needs to finish

    @property
    def bound(self) -> float:
        return self.scatter + sum(batch.best.gain for batch in self.batches)

    @property
    def parts(self) -> list[Part]:
        return [part for batch in self.batches for part in batch.best.parts]

    def improve(self, largest: int, deadline: Deadline, n_jobs: int | None) -> None:
        """A quick pass over small parts, then thorough passes over ones up to ``largest``."""
        weighted = np.flatnonzero(self.closures.weights)
        whole = take(self.closures, weighted)
        batches = anticluster(whole, self.labels[weighted], _BATCH_SIZE, self.rng, deadline)
        self.batches = [
            _Batch(weighted[members], shares, _Division(0.0, [])) for members, shares in batches
        ]
        sizes = _part_sizes(len(weighted), whole.n_clusters, largest)

        quick_jobs = n_jobs if len(batches) > _QUICK_BATCHES else 1
        self._run_pass(self.batches, sizes[0], deadline, quick_jobs, max_rounds=1)
        can_skip = len(sizes) > 1 and len(batches) >= _FEWEST_TO_TRY
        if can_skip and self._calls_for_larger_parts(sizes[0], deadline, n_jobs):
            sizes = sizes[1:]
        for size in sizes:
            self._run_pass(self.batches, size, deadline, n_jobs)

    def _calls_for_larger_parts(self, size: int, deadline: Deadline, n_jobs: int | None) -> bool:
        """Whether parts of this ``size`` fall short on one batch, with time for larger ones."""
        batch = self.batches[0]
        began = deadline.seconds
        self._run_pass([batch], size, deadline, n_jobs=1)
        batches_each = len(self.batches) / joblib.effective_n_jobs(n_jobs)
        pass_seconds = (deadline.seconds - began) * batches_each

        closures = take(self.closures, batch.members, batch.shares)
        bound = batch.best.gain + closures.scatter.sum()
        needed = closures.sse(self.labels[batch.members]) * (1 - self.goal.tolerance)
        return bound < needed and _DOUBLING * pass_seconds < deadline.remaining

    def _is_over(self, deadline: Deadline) -> bool:
        return deadline.remaining <= self.reserve or self.bound >= self.goal.target

    def _run_pass(
        self,
        batches: list[_Batch],
        size: int,
        deadline: Deadline,
        n_jobs: int | None,
        max_rounds: int | None = None,
    ) -> None:
        """Divide each batch anew, and keep the new parts once they prove more than the old."""
        if self._is_over(deadline):
            return
        if deadline.remaining <= _WORKERS_START:
            n_jobs = 1
        tasks = self._tasks(batches, size, deadline, max_rounds)
        bounds = _in_parallel(tasks, n_jobs, tasks_each=_BATCH_SIZE // size + 1)
        for number, of_batch in groupby(bounds, key=lambda bound: bound.batch):
            batch = batches[number]
            division = _Division(0.0, [])
            for _, gain, part in of_batch:
                if gain > 0:
                    division = _Division(division.gain + gain, [*division.parts, part])
                if division.gain > batch.best.gain and self._fits(division.parts):
                    batch.best = division
            self.goal.report(self.bound)

    def _tasks(
        self, batches: list[_Batch], size: int, deadline: Deadline, max_rounds: int | None
    ) -> Iterator[_Task]:
        """One for each part. They are made as they are needed, so a pass can end at any."""
        k = self.closures.n_clusters
        for number, batch in enumerate(batches):
            closures = take(self.closures, batch.members, batch.shares)
            labels = self.labels[batch.members]
            for members, shares in anticluster(closures, labels, size, self.rng, deadline):
                self.reserve = max(self.reserve, seconds_to_finish(len(members), k))
                if self._is_over(deadline):
                    return
                subproblem = take(closures, members, shares)
                part = Part(
                    members=batch.members[members],
                    shares=batch.shares[members] * shares,
                    apart=subproblem.cannot_link,
                    leaves=[],
                )
                yield _Task(
                    batch=number,
                    part=part,
                    closures=subproblem,
                    labels=labels[members],
                    tolerance=self.goal.tolerance * _PART_TOLERANCE,
                    max_rounds=max_rounds,
                    numerics=self.numerics,
                    seed=int(self.rng.integers(2**63)),
                    deadline=deadline.less(self.reserve),
                )
            if deadline.expired:
                return

    def _fits(self, parts: list[Part]) -> bool:
        """Whether the certificate would keep its limits if every batch took as much room."""
        n_bytes = sum(part.leaves[0].nbytes + part.apart.nbytes for part in parts)
        n_batches = len(self.batches)
        return n_bytes * n_batches <= _PROOF_BYTES and len(parts) * n_batches <= MAX_LEAVES


def _part_sizes(m: int, k: int, largest: int) -> list[int]:
    """The size of the parts in each pass: a first one, and its doubles up to ``largest``."""
    affordable = min(_PROOF_BYTES // (_BYTES_PER_SIZE * m), LARGEST_SIZE)
    wanted = max(_FIRST_SIZE, _FIRST_SIZE_PER_CLUSTER * k)
    sizes = [max(min(wanted, affordable), _SMALLEST_SIZE)]
    while True:
        doubled = min(2 * sizes[-1], affordable)
        if doubled <= sizes[-1] or doubled > largest:
            return sizes
        sizes.append(doubled)


def _in_parallel(
    tasks: Iterator[_Task], n_jobs: int | None, tasks_each: int
) -> Iterator[_PartBound]:
    """The bounds in order, a few at a time: not every joblib back end can stream them."""
    workers = joblib.effective_n_jobs(n_jobs)
    at_once = 1 if workers == 1 else workers * tasks_each
    calls = map(joblib.delayed(_bound_part), tasks)
    with joblib.Parallel(workers) as parallel:
        while bounds := parallel(islice(calls, at_once)):
            yield from bounds


def _bound_part(task: _Task) -> _PartBound:
    """Solve the relaxation of one part, without branching."""
    closures = task.closures
    scatter = closures.scatter.sum()
    target = closures.sse(task.labels) * (1 - task.tolerance)
    if task.deadline.expired or len(closures) <= closures.n_clusters or scatter >= target:
        return _PartBound(task.batch, 0.0, task.part)
    with one_blas_thread:
        start = AdmmState.at(closures, task.labels, task.numerics.unit)
        relaxation = Relaxation(closures, start, task.numerics, np.random.default_rng(task.seed))
        estimates = relaxation.estimates(task.deadline, lambda: target, _STALL)
        for estimate in islice(estimates, task.max_rounds):
            if estimate >= target:
                break
        bound, leaf = relaxation.certify()
    return _PartBound(task.batch, bound - scatter, replace(task.part, leaves=[leaf]))

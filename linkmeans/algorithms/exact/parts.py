"""The bound of a large problem, as the sum of the bounds of its parts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

import joblib
import numpy as np

from linkmeans.algorithms.exact.branching import Goal
from linkmeans.algorithms.exact.dealing import SLACK, deal
from linkmeans.algorithms.exact.relaxation import Iterate, Relaxation, Scale
from linkmeans.algorithms.exact.spectral import one_thread
from linkmeans.algorithms.exact.subproblems import sse, take
from linkmeans.algorithms.monitor import Monitor
from linkmeans.algorithms.workers import Deadline
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.certificate import MAX_BYTES, MAX_LEAVES, MAX_PART_SIZE, Part
from linkmeans.data.closures import Closures

LARGEST = int(MAX_PART_SIZE / SLACK)
_FIRST_SIZE = 100
_BATCH = 5_000  # closures that are dealt anew together, so that little is lost at the deadline
_PATIENCE, _PACE = 2, 0.05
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
        self, closures: Closures, labels: Ints, scale: Scale, rng: np.random.Generator
    ) -> None:
        self.closures, self.labels, self.scale, self.rng = closures, labels, scale, rng
        self.scatter = float(closures.scatter.sum())
        self.batches: list[_Batch] = []

    @property
    def bound(self) -> float:
        return self.scatter + sum(batch.proved[0] for batch in self.batches)

    @property
    def parts(self) -> list[Part]:
        return [part for batch in self.batches for part in batch.proved[1]]

    def improve(
        self, largest: int, goal: Goal, tolerance: float, monitor: Monitor, n_jobs: int | None
    ) -> None:
        """A quick pass over small parts, then thorough passes over ever larger ones."""
        weighed = np.flatnonzero(self.closures.weights)
        whole = take(self.closures, weighed)
        dealt = deal(whole, self.labels[weighed], _BATCH, self.rng, monitor)
        self.batches = [_Batch(weighed[members], shares) for members, shares in dealt]
        for size, rounds in _passes(len(weighed), whole.n_clusters, largest):
            if self.bound >= goal.target or monitor.expired:
                return
            worth_workers = monitor.remaining > _WORKERS_START and (not rounds or len(dealt) > 10)
            self._run_pass(size, rounds, goal, tolerance, monitor, n_jobs if worth_workers else 1)

    def _run_pass(
        self,
        size: int,
        rounds: int | None,
        goal: Goal,
        tolerance: float,
        monitor: Monitor,
        n_jobs: int | None,
    ) -> None:
        enough = False

        def tasks() -> Iterator[tuple]:
            for number, batch in enumerate(self.batches):
                if enough or monitor.expired:
                    return
                closures = take(self.closures, batch.members, batch.shares)
                labels = self.labels[batch.members]
                for members, shares in deal(closures, labels, size, self.rng, monitor):
                    if enough or monitor.expired:
                        return
                    piece = take(closures, members, shares)
                    shares = shares * batch.shares[members]
                    part = Part(batch.members[members], shares, piece.cannot_link, [])
                    options = tolerance, rounds, self.scale, self.rng.integers(2**63)
                    yield joblib.delayed(_bound_part)(
                        number, part, piece, labels[members], *options, Deadline(monitor.remaining)
                    )

        results = joblib.Parallel(n_jobs, return_as="generator")(tasks())
        for number, group in groupby(results, key=lambda result: result[0]):
            batch = self.batches[number]
            gain = 0.0
            parts: list[Part] = []
            for _, more, part in group:
                if more > 0:
                    gain, parts = gain + more, [*parts, part]
                if gain > batch.proved[0] and self._fits(parts):
                    batch.proved = gain, parts
            goal.report(self.bound)
            enough = self.bound >= goal.target

    def _fits(self, parts: list[Part]) -> bool:
        """Whether the certificate would keep its limits if every batch took as much room."""
        size = sum(part.leaves[0].nbytes + part.apart.nbytes for part in parts)
        count = len(self.batches)
        return size * count <= _PROOF_BYTES and len(parts) * count <= MAX_LEAVES


def _passes(m: int, k: int, largest: int) -> Iterator[tuple[int, int | None]]:
    """The size of the parts in each pass, and the most rounds for each part."""
    affordable = _PROOF_BYTES // (4 * m)  # a part stores up to 4 bytes for each pair
    size = max(min(max(_FIRST_SIZE, 12 * k), affordable, LARGEST), 16)
    yield size, 1
    while True:
        yield size, None
        if size >= LARGEST or (size := min(2 * size, LARGEST)) > min(largest, affordable):
            return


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

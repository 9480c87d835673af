"""The fits from which k is chosen, and how they share one time limit."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from linkmeans.algorithms.degeneracy import FewClustersWarning
from linkmeans.algorithms.diagnostics.coreset import Coreset
from linkmeans.algorithms.diagnostics.held_out_links import Agreement, folds, without_rows
from linkmeans.algorithms.diagnostics.k_rule import best_of, fall, judged
from linkmeans.algorithms.diagnostics.silhouette import silhouette
from linkmeans.algorithms.metric_learning.applying import with_metric
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.solve import solve
from linkmeans.data.arrays import Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError, Interrupted, NoClusteringFoundError
from linkmeans.data.k_choice import KEvidence
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step

_ALL_LINKS_SHARE = 0.6  # of the time, where links are to be held out afterwards
_MOST_ROWS_IN_FULL = 1000  # With more, it takes many seconds to search every candidate in full.
_BRIEF_EFFORT = 0.2  # of the search's effort: the falls of the SSE are far above its last fraction
_BRIEF_SHARE = 0.7  # of the time, where the best k is then to be searched in full
_HELD_OUT_EFFORT = 0.2  # of a trial's effort: the last fraction of the SSE moves few rows
_LEAST_SECONDS = 0.01  # for one fit


class Fitter:
    """``solve`` with one method, its options and one seed."""

    def __init__(
        self,
        method: str,
        options: dict[str, Any],
        seed: int,
        on_step: Callable[[Step], None] | None,
    ) -> None:
        self.method = method
        self.options = options
        self.seed = seed
        self.on_step = on_step
        self.cut_short = False  # whether a fit ran out of its time

    def __call__(self, problem: Problem, seconds: float, remark: str = "", **more: Any) -> Result:
        """A fit whose steps are called after its k and the ``remark``."""

        def report(step: Step) -> None:
            if self.on_step is not None:
                self.on_step(replace(step, stage=f"k = {problem.n_clusters} {remark}".strip()))

        with warnings.catch_warnings():  # Only the clustering that is chosen deserves a warning.
            warnings.simplefilter("ignore", FewClustersWarning)
            result = solve(
                problem,
                self.method,
                time_limit=None if seconds == math.inf else max(seconds, _LEAST_SECONDS),
                random_state=self.seed,
                verbose=report,
                **(self.options | more),
            )
        self.cut_short |= result.stop_reason == "time_limit"
        return result


class Trials:
    """What is known of each candidate. Its ``evidence`` can be asked for at any moment.

    ``metric`` is that of a k-means method: None, a matrix, or a learner that is still to be fitted.
    """

    def __init__(self, problem: Problem, candidates: list[int], metric: Any, fit: Fitter) -> None:
        self.given = problem
        self.problem = problem  # in the ``metric``, once that is learned
        self.candidates = candidates
        self.metric = metric
        self.fit = fit
        self.entries = {k: KEvidence(k, "not_tried", note="not tried") for k in candidates}
        self.results: dict[int, Result] = {}  # of the candidates that were clustered
        self.falls: dict[int, float] = {}  # of the objective, on reaching k
        self.folds: list[dict[int, Agreement]] = []  # only those that every k has finished
        self.clash: InfeasibleConstraintsError | None = None  # of the largest impossible k
        self.cut_short = False
        self.are_brief = fit.method == "search" and problem.n_rows > _MOST_ROWS_IN_FULL
        self.coreset: Coreset | None = None

    def run(self, monitor: Monitor) -> None:
        """Compare the candidates. If brief searches do that, the best then gets a full one."""
        if self.are_brief:
            with monitor.stage(_BRIEF_SHARE) as stage:
                self._compare(stage)
            self._search_the_best(monitor)
        else:
            self._compare(monitor)
        self.cut_short |= self.fit.cut_short

    def evidence(self) -> list[KEvidence]:
        """One entry for each candidate."""
        agreements = {}
        if self.folds:
            for k in self.results:
                agreements[k] = Agreement.pooled([fold[k] for fold in self.folds])
        return judged([self.entries[k] for k in self.candidates], self.falls, agreements)

    def _compare(self, monitor: Monitor) -> None:
        """Cluster with all links for each k, and then again without the links of each fold."""
        held_out = folds(self.given.constraints, np.random.default_rng(self.fit.seed))
        with monitor.stage(_ALL_LINKS_SHARE if held_out else 1.0) as stage:
            self.problem = with_metric(self.given, self.metric, stage)
            if self.are_brief:
                self.coreset = Coreset.draw(self.problem, self.candidates[-1] + 1, self.fit.seed)
            self._trace_curve(stage, monitor)
        if not self.results:
            raise self._failure()
        for done, rows in enumerate(held_out):
            self._hold_out(rows, Monitor(monitor.remaining / (len(held_out) - done)), monitor)

    def _search_the_best(self, deadline: Deadline) -> None:
        """Without a time limit it gets the clustering that it gets alone, and with one no worse."""
        searched = set()
        while (k := best_of(self.evidence()).k) not in searched:  # Its silhouette may change.
            searched.add(k)
            start = {} if deadline.remaining == math.inf else {"init": self.results[k].labels}
            problem = self.problem.replace(n_clusters=k)
            self._record(k, self.fit(problem, deadline.remaining, "in full", **start))

    def _trial(
        self, problem: Problem, seconds: float, remark: str = "", share: float = 1
    ) -> Result:
        """A clustering of all rows, from a fit to the coreset if there is one.

        The search gets this ``share`` of a trial's effort.
        """
        more = {}
        if self.fit.method == "search":
            effort = self.fit.options.get("effort", 1.0)
            if self.are_brief and effort > _BRIEF_EFFORT:  # A lower one is brief already.
                effort = _BRIEF_EFFORT * max(effort, 1.0)
            more["effort"] = share * effort
        if self.coreset is not None:
            # The clash would count the coreset's rows. The fit to all rows raises it again.
            with suppress(InfeasibleConstraintsError):
                try:
                    result = self.fit(self.coreset.part_of(problem), seconds, remark, **more)
                except Interrupted as stop:
                    raise Interrupted(self.coreset.extended(stop.result, problem)) from None
                return self.coreset.extended(result, problem)
        return self.fit(problem, seconds, remark, **more)

    def _trace_curve(self, stage: Deadline, deadline: Deadline) -> None:
        """The objective at each candidate, and just beyond both ends, which their elbows need."""
        # With fewer than two rows to a cluster, the objective plunges whatever the data.
        last_telling = np.count_nonzero(self.problem.sample_weight) // 2 + 1
        ks = list(self.candidates)
        if ks[-1] < last_telling:
            ks.append(ks[-1] + 1)
        previous: Result | None = None  # the best clustering with fewer clusters
        for done, k in enumerate(ks):
            if deadline.expired and self.results:
                self.cut_short = True
                return
            result = self._try(k, stage.remaining / (len(ks) - done))
            if result is None:
                continue
            if previous is not None and k <= last_telling:
                added = k - len(previous.centers)
                self.falls[k] = fall(previous.objective, result.objective, added)
            elif 1 < k <= last_telling and not deadline.expired:
                self.falls[k] = self._first_fall(result, stage.remaining / (len(ks) - done + 1))
            if previous is None or result.objective < previous.objective:
                previous = result

    def _first_fall(self, result: Result, seconds: float) -> float:
        """The fall from one cluster fewer. Constraints that allow no fewer are set aside."""
        k = len(result.centers)
        try:
            before = self._trial(self.problem.replace(n_clusters=k - 1), seconds)
        except (InfeasibleConstraintsError, NoClusteringFoundError):
            free = self.problem.without_limits()
            free = free.replace(constraints=Constraints(free.n_rows))
            before = self._trial(free.replace(n_clusters=k - 1), seconds / 2, "unconstrained")
            result = self._trial(free.replace(n_clusters=k), seconds / 2, "unconstrained")
        return fall(before.objective, result.objective, 1)

    def _try(self, k: int, seconds: float) -> Result | None:
        """Cluster with all links, and record the outcome."""
        n_closures = self.problem.constraints.n_closures
        if k > n_closures:
            things = "rows" if n_closures == self.problem.n_rows else "must-linked groups of rows"
            note = f"impossible: there are only {n_closures} {things}"
            self.entries[k] = KEvidence(k, "impossible", note=note)
            return None
        try:
            result = self._trial(self.problem.replace(n_clusters=k), seconds)
        except InfeasibleConstraintsError as clash:
            if k in self.candidates:
                self.clash = clash
            causes = "links" if self.problem.sizes is None else "constraints"
            self.entries[k] = KEvidence(k, "impossible", note=f"impossible with these {causes}")
            return None
        except NoClusteringFoundError:
            note = "no valid clustering was found; one may exist"
            self.entries[k] = KEvidence(k, "not_found", note=note)
            return None
        except Interrupted as stop:
            self._record(k, stop.result)
            raise
        self._record(k, result)
        return result

    def _record(self, k: int, result: Result) -> None:
        if k in self.candidates:
            width = silhouette(self.problem, result.labels, self.fit.seed)
            self.results[k] = result
            self.entries[k] = KEvidence(k, "clustered", result.sse, width)

    def _hold_out(self, rows: Ints, stage: Monitor, deadline: Deadline) -> None:
        """Score each k on the links of these ``rows``, which neither fit nor metric has seen."""
        if deadline.expired:
            self.cut_short = True
            return
        links = self.given.constraints
        blind = self.given.replace(constraints=without_rows(links, rows))
        try:
            blind = with_metric(blind, self.metric, stage)
        except ValueError:  # Too few links are left to learn a metric from.
            return
        fold = {}
        for done, k in enumerate(self.results):
            if deadline.expired:
                self.cut_short = True
                return
            seconds = stage.remaining / (len(self.results) - done)
            try:
                result = self._trial(
                    blind.replace(n_clusters=k), seconds, "with links held out", _HELD_OUT_EFFORT
                )
            except NoClusteringFoundError:
                return
            fold[k] = Agreement.of(links, rows, result.labels)
        self.folds.append(fold)

    def _failure(self) -> Exception:
        """Why no candidate was clustered."""
        entries = [self.entries[k] for k in self.candidates]
        if any(entry.outcome == "not_found" for entry in entries):
            return NoClusteringFoundError(
                "No valid clustering was found for any k, though one may exist. Allow more time, "
                "or more clusters."
            )
        return self.clash or ValueError(f"Even k = {entries[0].k} is {entries[0].note}.")

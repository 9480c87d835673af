"""The number of clusters: the best silhouette among those that held-out links do not contradict.

The silhouette knows only the rows' geometry, and the links know what the user means by a cluster.
A few links are weak evidence, so they do not choose. They exclude each k that agrees with them
clearly less than another does, and the more links there are, the more they exclude.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from linkmeans.algorithms.diagnostics.held_out_links import Agreement, folds, without_rows
from linkmeans.algorithms.diagnostics.silhouette import silhouette
from linkmeans.algorithms.methods import METHODS, check_ingredients, methods_of
from linkmeans.algorithms.metric_learning.applying import with_metric
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_choice, check_number, make_rng
from linkmeans.algorithms.runtime.progress import progress
from linkmeans.algorithms.solve import solve
from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError, Interrupted, NoClusteringFoundError
from linkmeans.data.k_choice import ChoiceInterrupted, KChoice, KEvidence
from linkmeans.data.limits import MAX_CANDIDATES, check_size
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step

_COSTLY_METHODS = ("exact", "tuy")  # The search, which has their objective, compares for them.
_COMPARING_SHARE = 0.5  # of the time limit, where a costly method is still to run
_ALL_LINKS_SHARE = 0.6  # of the time for comparing, where links are to be held out afterwards
_HELD_OUT_EFFORT = 0.2  # of the search's effort: the last fraction of the SSE moves few rows
_LEAST_SECONDS = 0.01  # for one fit
_STANDARD_ERRORS = 1.0  # by which agreement falls clearly short; the rule of Breiman et al. (1984)
_WEAK_SILHOUETTE = 0.25  # "no substantial structure" in Kaufman and Rousseeuw (1990)


def choose_k(
    problem: Problem,
    candidates: Iterable[int] = range(2, 13),
    method: str = "search",
    *,
    time_limit: float | None = None,
    random_state: Any = None,
    verbose: bool | Callable[[Step], None] = False,
    **options: Any,
) -> KChoice:
    """Cluster a problem with each of several numbers of clusters, and choose the best.

    The best has the highest silhouette, among those that held-out links do not contradict.

    Parameters
    ----------
    problem : Problem
        Its own number of clusters plays no part. Give it any that its links allow, such as the
        largest candidate.
    candidates : iterable of int, default=range(2, 13)
        The numbers of clusters to try. 1 has no silhouette, and is chosen only if no other can be.
    method : str, default="search"
        As in `solve`. For "exact" and "tuy" the search compares the candidates, and the method
        starts from the clustering that was chosen.
    time_limit : float, optional
        Wall seconds for all the fits together.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : bool or callable, default=False
        Show progress on stderr, or pass each `Step` to this function. Its stage names the k.
    **options
        As in `solve`, except those that hold for one k only, such as starting labels.

    Returns
    -------
    KChoice
        With ``k``, its ``problem`` and ``result``, the ``reason``, and the evidence as ``table()``.

    Raises
    ------
    InfeasibleConstraintsError
        If the hard constraints are proved impossible for every candidate.
    NoClusteringFoundError
        If no candidate was clustered, though some may be possible.
    Interrupted
        On Ctrl-C. Its ``choice`` is the best of the candidates that were tried.

    Examples
    --------
    >>> from linkmeans import Problem, choose_k
    >>> X = [[0], [1], [10], [11], [20], [21]]
    >>> choice = choose_k(Problem(X, 5, cannot_link=[(0, 2, 4)]), range(2, 6), random_state=0)
    >>> choice.k, choice.result.labels.tolist()
    (3, [0, 0, 1, 1, 2, 2])
    >>> choice.table()["outcome"].tolist()
    ['impossible', 'clustered', 'clustered', 'clustered']
    """
    ks = _checked_candidates(candidates)
    _check_request(problem, method, options)
    check_number("time_limit", time_limit, 0, above=True, none=True)
    display: Any = nullcontext(verbose or None)
    if verbose and not callable(verbose):
        display = progress(method)

    with display as on_step:
        monitor = Monitor(time_limit)
        trials = _Trials(problem, ks, method, options, _seed(random_state), on_step)
        try:
            with monitor.stage(_COMPARING_SHARE if method in _COSTLY_METHODS else 1.0) as stage:
                trials.run(stage)
            if method in _COSTLY_METHODS:
                trials.finish(monitor)
        except KeyboardInterrupt:
            if not trials.results:
                raise
            raise ChoiceInterrupted(trials.choice(monitor.seconds, interrupted=True)) from None
        return trials.choice(monitor.seconds)


def _checked_candidates(candidates: Any) -> list[int]:
    if not isinstance(candidates, Iterable):
        raise ValueError(f"candidates must be numbers such as range(2, 13), not {candidates!r}.")
    ks = set()
    for k in candidates:
        check_number("Each number of clusters", k, 1, whole=True)
        ks.add(int(k))
        check_size("The count of values of k", len(ks), MAX_CANDIDATES, "Try a narrower range.")
    if not ks:
        raise ValueError("candidates holds no number of clusters.")
    return sorted(ks)


def _check_request(problem: Problem, method: str, options: dict[str, Any]) -> None:
    """Refuse, before any work, what cannot be done for several k."""
    if not isinstance(problem, Problem):
        raise ValueError(f"choose_k takes a linkmeans.Problem, not a {type(problem).__name__}.")
    if method == "exemplar":
        raise ValueError("The exemplar method has one cluster for each label, so k is not chosen.")
    check_choice("method", method, METHODS)
    check_ingredients(method, problem)
    if not isinstance(options.get("init", ""), str):
        raise ValueError("Starting labels or centres hold for one k only, so k cannot be chosen.")
    metric = options.get("metric")
    if not problem.shared_metric or (np.ndim(metric) == 3 and len(metric) > 1):  # type: ignore[arg-type]
        raise ValueError("A metric for each cluster holds for one k only, so k cannot be chosen.")


def _seed(random_state: Any) -> int:
    """One seed for all fits. A given one is kept, so a k gets the clustering that it gets alone."""
    rng = make_rng(random_state)
    return int(random_state if isinstance(random_state, int | np.integer) else rng.integers(2**31))


class _Trials:
    """The fits of all candidates. A choice can be made from them at any moment."""

    def __init__(
        self,
        problem: Problem,
        ks: list[int],
        method: str,
        options: dict[str, Any],
        seed: int,
        on_step: Callable[[Step], None] | None,
    ) -> None:
        self.given = problem
        self.problem = problem  # in the metric of the options, once that is learned
        self.method = method
        self.options = dict(options)
        # The metric of the k-means methods is part of the problem, and is learned once for all k.
        is_kmeans = method in methods_of("ConstrainedKMeans")
        self.metric = self.options.pop("metric", None) if is_kmeans else None
        self.seed = seed
        self.on_step = on_step
        self.evidence = {k: KEvidence(k, "not_tried", note="not tried") for k in ks}
        self.results: dict[int, Result] = {}
        self.folds: list[dict[int, Agreement]] = []  # only those that every k has finished
        self.clash: InfeasibleConstraintsError | None = None  # of the largest impossible k
        self.final: Result | None = None  # of a costly method
        self.cut_short = False

    def run(self, monitor: Monitor) -> None:
        """Cluster with all links for each k, and then again without the links of each fold."""
        held_out = folds(self.given.constraints, np.random.default_rng(self.seed))
        with monitor.stage(_ALL_LINKS_SHARE if held_out else 1.0) as stage:
            self.problem = with_metric(self.given, self.metric, stage)
            for done, k in enumerate(self.evidence):
                if monitor.expired and self.results:
                    self.cut_short = True
                    return
                self._try(k, stage.remaining / (len(self.evidence) - done))
        if not self.results:
            raise self._failure()
        for done, rows in enumerate(held_out):
            self._hold_out(rows, Monitor(monitor.remaining / (len(held_out) - done)), monitor)

    def _try(self, k: int, seconds: float) -> None:
        closures = self.problem.constraints.n_closures
        if k > closures:
            things = "rows" if closures == self.problem.n_rows else "must-linked groups of rows"
            note = f"impossible: there are only {closures} {things}"
            self.evidence[k] = KEvidence(k, "impossible", note=note)
            return
        try:
            self._record(k, self._compare(self.problem.replace(n_clusters=k), seconds))
        except InfeasibleConstraintsError as clash:
            self.clash = clash
            self.evidence[k] = KEvidence(k, "impossible", note="impossible with these links")
        except NoClusteringFoundError:
            note = "no valid clustering was found; one may exist"
            self.evidence[k] = KEvidence(k, "not_found", note=note)
        except Interrupted as stop:
            self._record(k, stop.result)
            raise

    def _record(self, k: int, result: Result) -> None:
        width = silhouette(self.problem, result.labels, self.seed)
        self.evidence[k] = KEvidence(k, "clustered", result.sse, width)
        self.results[k] = result

    def _hold_out(self, rows: Ints, stage: Monitor, deadline: Deadline) -> None:
        """Score each k on the links of these ``rows``, which neither fit nor metric has seen."""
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
                result = self._compare(blind.replace(n_clusters=k), seconds, held_out=True)
            except NoClusteringFoundError:
                return
            fold[k] = Agreement.of(links, rows, result.labels)
        self.folds.append(fold)

    def _compare(self, problem: Problem, seconds: float, held_out: bool = False) -> Result:
        """A fit by the method that compares the candidates."""
        method, options = self.method, dict(self.options)
        if method in _COSTLY_METHODS:
            method = "search"
            options = {name: options[name] for name in METHODS[method].options if name in options}
        stage = f"k = {problem.n_clusters}"
        if held_out:
            stage += " with links held out"
            if method == "search":
                options["effort"] = options.get("effort", 1.0) * _HELD_OUT_EFFORT
        result = self._solve(problem, method, options, seconds, stage)
        self.cut_short |= result.stop_reason == "time_limit"
        return result

    def _solve(
        self, problem: Problem, method: str, options: dict[str, Any], seconds: float, stage: str
    ) -> Result:
        def report(step: Step) -> None:
            if self.on_step is not None:
                self.on_step(replace(step, stage=stage))

        time_limit = None if seconds == math.inf else max(seconds, _LEAST_SECONDS)
        return solve(
            problem,
            method,
            time_limit=time_limit,
            random_state=self.seed,
            verbose=report,
            **options,
        )

    def _failure(self) -> Exception:
        """Why no candidate was clustered."""
        if any(entry.outcome == "not_found" for entry in self.evidence.values()):
            return NoClusteringFoundError(
                "No valid clustering was found for any k, though one may exist. Allow more time, "
                "or more clusters."
            )
        first = next(iter(self.evidence.values()))
        return self.clash or ValueError(f"Even k = {first.k} is {first.note}.")

    def finish(self, deadline: Deadline) -> None:
        """Run the costly method, from the clustering that was chosen."""
        k = _best(self._judged()).k
        options = self.options | {"init": self.results[k].labels}
        problem = self.problem.replace(n_clusters=k)
        try:
            self.final = self._solve(problem, self.method, options, deadline.remaining, f"k = {k}")
        except Interrupted as stop:
            self.final = stop.result
            raise

    def _judged(self) -> list[KEvidence]:
        """The evidence, with what the held-out links say."""
        evidence = dict(self.evidence)
        if not self.folds:
            return list(evidence.values())
        pooled = {k: Agreement.pooled([fold[k] for fold in self.folds]) for k in self.results}
        top = max(pooled.values(), key=lambda agreement: agreement.score)
        for k, own in pooled.items():
            evidence[k] = replace(evidence[k], agreement=own.score)
            if top.score - own.score > _STANDARD_ERRORS * top.standard_error(own):
                note = "held-out links speak against it"
                evidence[k] = replace(evidence[k], contradicted=True, note=note)
        return list(evidence.values())

    def choice(self, seconds: float, interrupted: bool = False) -> KChoice:
        """The best candidate so far."""
        evidence = self._judged()
        best = _best(evidence)
        result = replace(self.final or self.results[best.k], seconds=seconds)
        sentences = [_grounds(best, evidence), *_doubts(best, evidence)]
        if interrupted:
            result = replace(result, stop_reason="interrupted")
        if interrupted and self.final is None:
            sentences.append("The comparison was interrupted.")
        elif self.cut_short:
            sentences.append("The time limit cut the comparison short.")
        problem = self.problem.replace(n_clusters=best.k)
        return KChoice(problem, result, evidence, " ".join(sentences))


def _best(evidence: list[KEvidence]) -> KEvidence:
    """The highest silhouette that is not contradicted; of equals, the smallest k."""
    running = [e for e in evidence if e.outcome == "clustered" and not e.contradicted]
    return max(running, key=lambda e: -math.inf if e.silhouette is None else e.silhouette)


def _grounds(best: KEvidence, evidence: list[KEvidence]) -> str:
    rivals = [e for e in evidence if e.outcome == "clustered" and e is not best]
    if not rivals:
        return f"k = {best.k} is the only one that was clustered."
    if all(rival.contradicted for rival in rivals):
        return f"k = {best.k} agrees clearly best with held-out links."
    if any(rival.contradicted for rival in rivals):
        return f"k = {best.k} has the best silhouette of those that held-out links allow."
    if best.agreement is not None:
        return f"k = {best.k} has the best silhouette; held-out links show no clear difference."
    return f"k = {best.k} has the best silhouette."


def _doubts(best: KEvidence, evidence: list[KEvidence]) -> list[str]:
    doubts = []
    if best.silhouette is not None and best.silhouette <= _WEAK_SILHOUETTE:
        doubts.append(
            f"A silhouette of {best.silhouette:.2f} means that the clusters overlap much."
        )
    if len(evidence) > 1 and best is evidence[-1]:
        doubts.append("It is the largest that was tried, so a larger k may be better still.")
    return doubts

"""Choosing the number of clusters: ``k_trials`` makes the fits, and ``k_rule`` judges them."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from linkmeans.algorithms.degeneracy import warn_of_few_clusters
from linkmeans.algorithms.diagnostics.k_rule import best_of, doubts, grounds
from linkmeans.algorithms.diagnostics.k_trials import Fitter, Trials
from linkmeans.algorithms.methods import METHODS, check_ingredients, methods_of
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_choice, check_number, draw_seed, make_rng
from linkmeans.algorithms.runtime.progress import progress
from linkmeans.algorithms.solve import checked_options
from linkmeans.data.errors import Interrupted
from linkmeans.data.k_choice import ChoiceInterrupted, KChoice
from linkmeans.data.limits import MAX_CANDIDATES, check_size
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step

_COSTLY_METHODS = ("exact", "tuy")  # The search, which has their objective, compares for them.
_COMPARING_SHARE = 0.5  # of the time limit, where a costly method is still to run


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

    The best has the sharpest elbow in the SSE, among those that held-out links do not contradict.

    Parameters
    ----------
    problem : Problem
        Its own number of clusters plays no part. Give it any that its links and size limits allow.
        A ``balance`` sets the limits anew for each k.
    candidates : iterable of int, default=range(2, 13)
        The numbers of clusters to try. 1 has no elbow, and is chosen only if no other can be.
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

    # The metric of the k-means methods is part of the problem, and is learned once for all k.
    metric = options.pop("metric", None) if method in methods_of("ConstrainedKMeans") else None
    seed = _seed(random_state)

    with display as on_step:
        monitor = Monitor(time_limit)
        fit = Fitter(method, options, seed, on_step)
        if method in _COSTLY_METHODS:
            shared = {name: options[name] for name in METHODS["search"].options if name in options}
            trials = Trials(problem, ks, metric, Fitter("search", shared, seed, on_step))
            _compare(trials, monitor, _COMPARING_SHARE)
            choice = _solved_again(_choice(trials, monitor), fit, monitor)
        else:
            trials = Trials(problem, ks, metric, fit)
            _compare(trials, monitor, 1.0)
            choice = _choice(trials, monitor)
    warn_of_few_clusters(choice.problem, choice.result)
    return choice


def _compare(trials: Trials, monitor: Monitor, share: float) -> None:
    """Run the trials in this ``share`` of the time. Ctrl-C raises the best choice so far."""
    try:
        with monitor.stage(share) as stage:
            trials.run(stage)
    except KeyboardInterrupt:
        if not trials.results:
            raise KeyboardInterrupt from None  # Any result that it carries is of no candidate.
        choice = _choice(trials, monitor)
        choice = replace(choice, reason=f"{choice.reason} The comparison was interrupted.")
        raise _interrupted(choice, choice.result, monitor) from None


def _choice(trials: Trials, monitor: Monitor) -> KChoice:
    evidence = trials.evidence()
    best = best_of(evidence)
    sentences = [grounds(best, evidence), *doubts(best, evidence)]
    if trials.problem.sizes is not None and best.elbow is not None:
        sentences.append("The size limits shape the SSE too, so the elbow may be theirs.")
    if trials.coreset is not None:
        sentences.append(f"Each k was tried on a sample of {len(trials.coreset.rows):,} rows.")
    if trials.cut_short:
        sentences.append("The time limit cut the comparison short.")
    problem = trials.problem.replace(n_clusters=best.k)
    result = replace(trials.results[best.k], seconds=monitor.seconds)
    return KChoice(problem, result, evidence, " ".join(sentences))


def _solved_again(choice: KChoice, fit: Fitter, monitor: Monitor) -> KChoice:
    """The ``choice`` with the result of a costly method, which starts from its clustering."""
    try:
        result = fit(choice.problem, monitor.remaining, init=choice.result.labels)
    except KeyboardInterrupt as stop:
        so_far = stop.result if isinstance(stop, Interrupted) else choice.result
        raise _interrupted(choice, so_far, monitor) from None
    return replace(choice, result=replace(result, seconds=monitor.seconds))


def _interrupted(choice: KChoice, result: Result, monitor: Monitor) -> ChoiceInterrupted:
    result = replace(result, stop_reason="interrupted", seconds=monitor.seconds)
    return ChoiceInterrupted(replace(choice, result=result))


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
    checked_options(method, options)
    check_ingredients(method, problem)
    if not isinstance(options.get("init", ""), str):
        raise ValueError("Starting labels or centres hold for one k only, so k cannot be chosen.")
    if problem.side_constraints is not None:
        raise ValueError("Side constraints are written for one k only, so k cannot be chosen.")
    if (sizes := problem.sizes) and len(set(zip(sizes.lower, sizes.upper, strict=True))) > 1:
        raise ValueError("Size limits for each cluster hold for one k only, so k cannot be chosen.")
    shape = np.shape(options.get("metric", ()))
    if not problem.shared_metric or (len(shape) == 3 and shape[0] > 1):
        raise ValueError("A metric for each cluster holds for one k only, so k cannot be chosen.")


def _seed(random_state: Any) -> int:
    """One seed for all fits. A given one is kept, so a k gets the clustering that it gets alone."""
    rng = make_rng(random_state)
    return int(random_state) if isinstance(random_state, int | np.integer) else draw_seed(rng)

"""The end of a session: labels for all rows, a rule for new ones, and what was learned."""

from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.classifiers.softmax import softmax
from linkmeans.algorithms.guided.answers import Answer, contradicted, with_answers
from linkmeans.algorithms.guided.beliefs import Beliefs, HeldOut, evidence, likeliest_labels
from linkmeans.algorithms.guided.imitation import imitate
from linkmeans.algorithms.guided.knowledge import Knowledge
from linkmeans.algorithms.guided.network import Network
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.search.driver import search
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import Interrupted
from linkmeans.data.prediction import Centres
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason


@dataclass(frozen=True)
class GuidedModel:
    """``Result.model`` of the method "guided". The last three are empty if nothing was learned."""

    rule: Network | Centres  # for new rows
    answers: list[Answer]
    doubted_answers: list[Answer]  # that the labels contradict
    model_weights: dict[str, float]
    held_out: HeldOut | None
    column_importances: Floats | None  # (d,) they sum to 1


def learned_result(
    problem: Problem,
    answers: list[Answer],
    knowledge: Knowledge,
    beliefs: Beliefs,
    stop_reason: StopReason,
    monitor: Monitor,
    rng: np.random.Generator,
) -> Result:
    """The sample is labelled by the ``beliefs``, and other rows by a network that imitates it.

    After Ctrl-C this is done once more, in haste.
    """
    try:
        labels, network = _label(problem, answers, knowledge, beliefs, monitor, rng)
    except KeyboardInterrupt:
        stop_reason = "interrupted"
        monitor.stop()
        labels, network = _label(problem, answers, knowledge, beliefs, monitor, rng)
    model = GuidedModel(
        network,
        answers,
        contradicted(answers, labels),
        beliefs.model_weights,
        beliefs.held_out,
        network.importances(knowledge.sample.problem.points.X),
    )
    return _result(problem, labels, model, stop_reason, monitor)


def _label(
    problem: Problem,
    answers: list[Answer],
    knowledge: Knowledge,
    beliefs: Beliefs,
    deadline: Deadline,
    rng: np.random.Generator,
) -> tuple[Ints, Network]:
    sample = knowledge.sample
    scores = evidence(beliefs.probabilities)
    labels = likeliest_labels(knowledge.links, scores, deadline)
    network = imitate(sample, labels, problem.n_clusters, deadline, rng)
    if len(sample) < problem.n_rows:
        of_sample = scores
        scores = np.empty((problem.n_rows, problem.n_clusters))
        X = problem.points.X
        for part in network.parts(X):
            scores[part] = evidence(softmax(-network.costs(X[part])))
        scores[sample.rows] = of_sample
        links = with_answers(problem.constraints, answers, knowledge.error_rate)
        labels = likeliest_labels(links, scores, deadline)
    return labels, network


def searched_result(
    problem: Problem,
    answers: list[Answer],
    error_rate: float,
    stop_reason: StopReason,
    monitor: Monitor,
    rng: np.random.Generator,
) -> Result:
    """The search's clustering, for when there is nothing to learn from, or no time to learn."""
    links = with_answers(problem.constraints, answers, error_rate)
    try:
        found = search(problem.replace(constraints=links), monitor, rng)
    except Interrupted as stop:
        found = stop.result
    if stop_reason != "interrupted" and found.stop_reason != "converged":
        stop_reason = found.stop_reason
    doubted = contradicted(answers, found.labels)
    model = GuidedModel(Centres.of(found), answers, doubted, {}, None, None)
    return _result(problem, found.labels, model, stop_reason, monitor)


def _result(
    problem: Problem, labels: Ints, model: GuidedModel, stop_reason: StopReason, monitor: Monitor
) -> Result:
    if monitor.expired and stop_reason == "converged":
        stop_reason = "time_limit"
    figures: dict[str, float] = {}
    if model.answers:
        figures |= {"answers": len(model.answers), "doubted_answers": len(model.doubted_answers)}
    if model.held_out is not None:
        figures["held_out_accuracy"] = model.held_out.accuracy
        figures["held_out_baseline"] = model.held_out.baseline
    monitor.record("guided", problem.sse(labels) + problem.penalty(labels))
    return monitor.result("guided", problem, labels, stop_reason, model=model, figures=figures)

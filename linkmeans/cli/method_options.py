"""The methods of ``linkmeans cluster``, and how its options become those of ``solve``."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import linkmeans
from linkmeans.algorithms.methods import METHODS, methods_of
from linkmeans.data.io.source import METRIC_NAMES

if TYPE_CHECKING:
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.problem import Problem

OFFERED = [name for name, method in METHODS.items() if method.estimator]
LEARNERS = {"rca": "RCA", "mmc": "MMC"}
METRIC_WORDS = (*METRIC_NAMES, *LEARNERS)
STARTS = ("k-means++", "random", "k-means")

# These come from the files or from -k, or need Python or ``linkmeans ask``.
_NOT_SETTABLE = {
    *("oracle", "partial_labels", "conflicting_cannot_link"),
    *("answers", "max_questions", "error_rate", "find_k"),
}


def parse_settings(context: click.Context, option: click.Parameter, given: Any) -> dict[str, Any]:
    """``NAME=VALUE`` entries, where a value is a Python literal or else text."""
    settings = {}
    for entry in given:
        name, equals, value = entry.partition("=")
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, not {entry!r}.")
        try:
            constant = value.lower() in ("none", "true", "false")
            settings[name] = ast.literal_eval(value.capitalize() if constant else value)
        except (ValueError, SyntaxError, TypeError):
            settings[name] = value
    return settings


def files_in(parameters: dict[str, Any]) -> list[Path]:
    """The files that ``--init`` and ``--metric`` name."""
    files = []
    for name, words in (("init", STARTS), ("metric", METRIC_WORDS)):
        if (value := parameters.get(name)) is not None and value not in words:
            if not Path(value).is_file():
                raise ValueError(f"--{name} takes {', '.join(words)} or a file, not {value!r}.")
            files.append(Path(value))
    return files


def load_files(parameters: dict[str, Any], inputs: "Inputs") -> dict[str, Any]:
    """The ``parameters``, with ``--init`` and ``--metric`` as ``solve`` takes them."""
    from linkmeans.data.io.labels_file import read_labels
    from linkmeans.data.io.matrix_file import read_matrices

    loaded, init, metric = dict(parameters), parameters.get("init"), parameters.get("metric")
    if init is not None and init not in STARTS:
        loaded["init"] = read_labels(Path(init), inputs)
    if metric in METRIC_NAMES:  # It is part of ``inputs.problem``.
        del loaded["metric"]
    elif metric in LEARNERS:
        loaded["metric"] = getattr(linkmeans, LEARNERS[metric])()
    elif metric is not None:
        loaded["metric"] = read_matrices(Path(metric), inputs.X.shape[1])
    return loaded


def metric_matrix(metric: str | None, inputs: "Inputs") -> Any:
    """The matrix that ``--metric`` stands for, read or learned as a fit does it.

    A named metric has none: ``inputs.problem`` applies it.
    """
    from linkmeans.algorithms.metric_learning.applying import learn_metric

    loaded = load_files({"metric": metric}, inputs).get("metric")
    if metric in LEARNERS:
        return learn_metric(loaded, inputs.X, inputs.constraints, inputs.sample_weight)
    return loaded


def options_for(method: str, parameters: dict[str, Any], inputs: "Inputs") -> dict[str, Any]:
    """The options of ``solve``. A parameter that the method's estimator lacks is refused."""
    known = {"time_limit", "random_state"}
    for sibling in methods_of(METHODS[method].estimator or ""):
        known.update(METHODS[sibling].options)
    known -= _NOT_SETTABLE
    options = dict(parameters)
    if "inner_method" in known and "method" in options:  # as ExemplarClustering calls it
        options["inner_method"] = options.pop("method")
    if unknown := sorted(options.keys() - known):
        raise ValueError(
            f"--method {method} has no parameter {unknown[0]}. It has {', '.join(sorted(known))}."
        )
    if "partial_labels" in METHODS[method].options:
        if not inputs.classes:
            raise ValueError(
                f"--method {method} learns from a partly filled column, named with --labels. "
                "'linkmeans suggest' finds the rows that are most worth labelling."
            )
        options["partial_labels"] = inputs.partial_labels
    return options


def problem_with_open_k(inputs: "Inputs") -> "Problem":
    """The problem from whose k the guided method's ``find_k`` counts up."""
    from linkmeans.algorithms.guided.cluster_count import least_count

    return inputs.problem(least_count(inputs.constraints))

"""The methods of ``linkmeans cluster``, and how its options become an estimator's parameters."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import linkmeans

if TYPE_CHECKING:
    from linkmeans.data.io.inputs import Inputs

ESTIMATORS = {
    **dict.fromkeys(("search", "exact", "tuy", "cop"), "ConstrainedKMeans"),
    "mixture": "ConstrainedGaussianMixture",
    "fuzzy": "ConstrainedFuzzyCMeans",
    "mpck": "MPCKMeans",
    "exemplar": "ExemplarClustering",
}
LEARNERS = {"rca": "RCA", "mmc": "MMC"}
STARTS = ("k-means++", "random", "k-means")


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
    for name, words in (("init", STARTS), ("metric", tuple(LEARNERS))):
        if (value := parameters.get(name)) is not None and value not in words:
            if not Path(value).is_file():
                raise ValueError(f"--{name} takes {', '.join(words)} or a file, not {value!r}.")
            files.append(Path(value))
    return files


def load_files(parameters: dict[str, Any], inputs: "Inputs") -> dict[str, Any]:
    """The ``parameters``, with ``--init`` and ``--metric`` as an estimator takes them."""
    from linkmeans.data.io.labels_file import read_labels
    from linkmeans.data.io.matrix_file import read_matrices

    loaded, init, metric = dict(parameters), parameters.get("init"), parameters.get("metric")
    if init is not None and init not in STARTS:
        loaded["init"] = read_labels(Path(init), inputs)
    if metric in LEARNERS:
        loaded["metric"] = getattr(linkmeans, LEARNERS[metric])()
    elif metric is not None:
        loaded["metric"] = read_matrices(Path(metric), inputs.X.shape[1])
    return loaded


def metric_matrix(metric: str | None, inputs: "Inputs") -> Any:
    """The matrix that ``--metric`` stands for, read or learned as a fit does it."""
    loaded = load_files({"metric": metric}, inputs)["metric"]
    if metric in LEARNERS:
        return loaded.fit(inputs.X, constraints=inputs.constraints).metric_
    return loaded


def make_estimator(method: str, k: int, parameters: dict[str, Any]) -> Any:
    """The estimator for ``method``. A parameter that it lacks is refused."""
    estimator = getattr(linkmeans, ESTIMATORS[method])(k)
    known = estimator.get_params().keys() - {"n_clusters", "n_components", "verbose"}
    if ESTIMATORS[method] == "ConstrainedKMeans":
        estimator.method = method
        known.remove("method")
    for name in parameters.keys() - known:
        raise ValueError(
            f"--method {method} has no parameter {name}. It has {', '.join(sorted(known))}."
        )
    return estimator.set_params(**parameters)


def fit(estimator: Any, method: str, inputs: "Inputs") -> None:
    """Fit to the ``inputs``. After Ctrl-C the estimator holds its best answer, if it had one."""
    knowledge: dict[str, Any] = {"constraints": inputs.constraints}
    if method == "exemplar":
        if not inputs.classes:
            raise ValueError(
                "--method exemplar learns from a partly filled column, named with --labels. "
                "'linkmeans suggest' finds the rows that are most worth labelling."
            )
        knowledge["partial_labels"] = inputs.partial_labels
    try:
        estimator.fit(inputs.X, sample_weight=inputs.sample_weight, **knowledge)
    except KeyboardInterrupt:
        if not hasattr(estimator, "result_"):
            raise


def metric_of(estimator: Any, method: str) -> Any:
    """The metric in which the estimator's SSE is measured."""
    return estimator.metric_ if ESTIMATORS[method] == "ConstrainedKMeans" else None


def extras(estimator: Any) -> dict[str, Any]:
    """What a method knows beyond its ``Result``."""
    if hasattr(estimator, "log_likelihoods_"):
        likelihood = float(estimator.log_likelihoods_[-1])
        return {"log_likelihood": likelihood, "exact_inference": bool(estimator.exact_inference_)}
    if hasattr(estimator, "validation_scores_"):
        accuracy = (estimator.validation_scores_ or {}).get(estimator.method_)
        return {"chosen_method": estimator.method_, "held_out_accuracy": accuracy}
    return {}

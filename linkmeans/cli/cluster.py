"""``linkmeans cluster``: a table goes in, and clusters come out."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import TYPE_CHECKING, Any

import click

from linkmeans.algorithms.methods import METHODS, can_certify
from linkmeans.cli import INTERRUPTED, method_options
from linkmeans.cli.cluster_counts import ClusterCounts
from linkmeans.cli.options import (
    OUTPUT_FILE,
    input_options,
    json_option,
    load,
    metric_option,
    seed_option,
    solver_option,
    time_limit_option,
)
from linkmeans.cli.outputs import Outputs
from linkmeans.cli.report_file import report_on_files
from linkmeans.data.files import check_outputs
from linkmeans.data.io.source import Source

if TYPE_CHECKING:
    from linkmeans.algorithms.diagnostics.limit_cost import LimitCost
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.k_choice import KChoice
    from linkmeans.data.problem import Problem
    from linkmeans.data.result import Result

_LINKS_TO_LEARN_FROM = 25  # fewer random pairs teach little
_FIT_SHARE = 0.9  # of the time limit, where the rest goes to estimating what the limits cost


def _limit(text: str) -> int | None:
    if text.lower() != "none" and not text.isdecimal():
        raise click.BadParameter(f"write a whole number or none, not {text!r}.")
    return int(text) if text.isdecimal() else None


@click.command()
@click.option(
    "-k",
    "--clusters",
    "k",
    type=ClusterCounts(several=True),
    metavar="K|2-12",
    help="Number of clusters, or a range to choose from [that of an 'n d k' file, or of the "
    "different --labels].",
)
@input_options()
@click.option("--out", type=OUTPUT_FILE, help="Write your rows with a cluster column.")
@click.option("--report", type=OUTPUT_FILE, help="Write an HTML page of plots and costly links.")
@click.option("--certificate", type=OUTPUT_FILE, help="Write the proof of --method exact.")
@click.option("--save-model", type=OUTPUT_FILE, help="Write a model for 'linkmeans predict'.")
@json_option
@click.option(
    "--method",
    type=click.Choice(method_options.OFFERED, case_sensitive=False),
    default="search",
    help="search is the default; exact adds a proof; guided learns from the links.",
)
@metric_option
@click.option("--init", metavar="k-means++|random|FILE", help="The start, or a file of labels.")
@click.option("--effort", type=float, help="Multiplies the search's time [1].")
@click.option("--gap-tolerance", type=float, help="The gap at which exact has its proof [1e-4].")
@click.option("--max-cuts", type=_limit, metavar="N|none", help="Tuy's limit on cuts [21].")
@click.option("--max-stalled-cuts", type=_limit, metavar="N|none", help="... without gain [8].")
@solver_option
@click.option(
    "--solver-option",
    "solver_options",
    metavar="NAME=VALUE",
    multiple=True,
    callback=method_options.parse_settings,
    help="Passed to the solver.",
)
@time_limit_option
@seed_option
@click.option("--jobs", "n_jobs", type=int, metavar="N", help="Parallel workers; -1 for all cores.")
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=method_options.parse_settings,
    help="Any other parameter of the method's estimator, such as covariance_type=diag.",
)
def cluster(
    source: Source,
    k: int | list[int] | None,
    out: Path | None,
    report: Path | None,
    certificate: Path | None,
    save_model: Path | None,
    as_json: bool,
    method: str,
    seed: int,
    settings: dict[str, Any],
    **tuning: Any,
) -> None:
    """Cluster the rows of DATA, keeping what you know about them.

    DATA is a table: CSV or other delimited text, .xlsx, Parquet, ARFF or .npy. Its columns of
    numbers are clustered. For example:

    \b
      linkmeans cluster stock.csv -k 4 --id name --constraints pairs.csv \\
          --standardize --out clustered.csv --report report.html
    """
    origin = click.get_current_context().get_parameter_source
    default = click.core.ParameterSource.DEFAULT
    parameters = {name: value for name, value in tuning.items() if origin(name) != default}
    outputs = Outputs(out, report, certificate, save_model)
    check_outputs(outputs.paths, [*source.paths, *method_options.files_in(parameters)])
    outputs.check_method(method)
    inputs = load(source, quiet=not as_json)

    from linkmeans.reporting import answer
    from linkmeans.reporting.k_evidence import evidence_fields, print_evidence
    from linkmeans.reporting.learning import learning_fields
    from linkmeans.reporting.limits import limit_fields
    from linkmeans.reporting.terminal import print_json, say, warn

    if not as_json:
        say("\n".join([*inputs.account(), ""]))
    outputs.check_table(inputs)
    parameters = {"random_state": seed} | method_options.load_files(parameters, inputs) | settings
    options = method_options.options_for(method, parameters, inputs)
    if isinstance(k, list):
        problem = _problem_for_some(k, inputs)
    elif method == "guided" and k is None and inputs.usual_k is None:
        problem = method_options.problem_with_open_k(inputs)
        options["find_k"] = True
    else:
        problem = inputs.problem(k)
    if certificate:
        _require_certifiable(problem, options.get("metric"))
        if hasattr(options.get("metric"), "fit"):
            # verify learns the metric again, so the time limit must not cut the learning short.
            options["metric"] = method_options.metric_matrix(tuning["metric"], inputs)
    time_limit = options.get("time_limit")
    if problem.has_limits and isinstance(time_limit, int | float):
        options["time_limit"] = _FIT_SHARE * time_limit
    result, choice = _fit(problem, k, method, options)

    with _finishing() as presses:
        problem = problem.replace(
            n_clusters=len(result.centers), metric=result.metric, constraints=result.constraints
        )
        remarks = outputs.save(inputs, result, tuning["metric"])
        costs = None
        limits_cost = _limits_cost(problem, result, time_limit) if problem.has_limits else None
        if report:
            init = options.get("init")
            costs = report_on_files(report, inputs, problem, result, init, choice, limits_cost)
            remarks.append(f"Wrote {report}.")
        if as_json:
            fields = answer.as_fields(inputs, result, costs) | result.figures
            fields |= limit_fields(problem, result, limits_cost) | learning_fields(inputs, result)
            print_json({"k": problem.n_clusters} | evidence_fields(choice) | fields)
        else:
            if choice is not None:
                print_evidence(choice)
            answer.print_summary(inputs, problem, result, costs, limits_cost)
            if not out:
                remarks.append("Add --out FILE to save your rows with their clusters.")
            if inputs.classes and method == "search" and METHODS["exemplar"].honours(problem):
                remarks.append("With labels, --method exemplar is often more accurate.")
            elif method == "search" and _could_learn(inputs, problem):
                remarks.append("--method guided also learns from your links which rows are alike.")
    for remark in remarks:
        warn(remark)
    if presses or result.stop_reason == "interrupted":
        raise SystemExit(INTERRUPTED)


def _could_learn(inputs: "Inputs", problem: "Problem") -> bool:
    n_links = 0 if inputs.links is None else len(inputs.links.pairs)
    return n_links >= _LINKS_TO_LEARN_FROM and METHODS["guided"].honours(problem)


def _problem_for_some(candidates: list[int], inputs: "Inputs") -> "Problem":
    """The problem with the largest k that is not plainly impossible."""
    from linkmeans.data.errors import InfeasibleConstraintsError
    from linkmeans.data.io.size_options import list_of_limits

    if listed := list_of_limits(inputs.source):
        raise ValueError(
            f"{listed} gives a limit for each cluster, so k cannot be chosen. Give one k, or one "
            "limit, written without a comma."
        )
    *larger, smallest = sorted({min(k, len(inputs.X)) for k in candidates}, reverse=True)
    if inputs.source.size_min is None and inputs.source.balance is None:
        return inputs.problem(max([*larger, smallest]))  # All else gains from more clusters.
    for k in larger:
        with suppress(InfeasibleConstraintsError):
            return inputs.problem(k)
    return inputs.problem(smallest)


def _fit(
    problem: "Problem", k: int | list[int] | None, method: str, options: dict[str, Any]
) -> tuple["Result", "KChoice | None"]:
    """The clustering, and the choice if there are several k. Ctrl-C gives the best so far."""
    from linkmeans.algorithms.solve import solve
    from linkmeans.data.errors import Interrupted
    from linkmeans.data.k_choice import ChoiceInterrupted

    try:
        if not isinstance(k, list):
            return solve(problem, method, verbose=True, **options), None
        from linkmeans.algorithms.diagnostics.choosing_k import choose_k

        choice = choose_k(problem, k, method, verbose=True, **options)
        return choice.result, choice
    except ChoiceInterrupted as stop:
        return stop.result, stop.choice
    except Interrupted as stop:
        return stop.result, None


def _limits_cost(problem: "Problem", result: "Result", time_limit: float | None) -> "LimitCost":
    """The estimate, in the time that the fit has left."""
    from linkmeans.algorithms.diagnostics.limit_cost import limit_cost

    if result.stop_reason == "interrupted":
        return limit_cost(problem, result, time_limit=0)
    left = None if time_limit is None else time_limit - result.seconds
    return limit_cost(problem, result, time_limit=left)


@contextmanager
def _finishing() -> Iterator[list[int]]:
    """Hold back one Ctrl-C, which would lose a finished fit. A second one acts at once."""
    presses: list[int] = []
    usual = signal.getsignal(signal.SIGINT)
    if usual is not signal.default_int_handler or current_thread() is not main_thread():
        yield presses
        return

    def hold(number: int, frame: Any) -> None:
        presses.append(number)
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, hold)
    try:
        yield presses
    finally:
        signal.signal(signal.SIGINT, usual)


def _require_certifiable(problem: "Problem", metric: Any) -> None:
    if metric is not None and not hasattr(
        metric, "fit"
    ):  # A learner gives one metric for all clusters.
        problem = problem.replace(metric=metric)
    if not can_certify(problem):
        uncovered = problem.ingredients & ~METHODS["semidefinite"].ingredients
        raise ValueError(
            f"With {uncovered.describe()}, the bound rests on the solver's word and has no "
            "certificate. Leave out --certificate."
        )

"""The default search beside KMeans and the peers on PyPI: quality, time and memory.

python -m benchmarks.search [SUITE ...] [--plot FILE]

Peers take part if they are installed: pip install clumppy active-semi-supervised-clustering
"""

import argparse
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.common import peak_megabytes, timed
from benchmarks.instances import SUITES
from linkmeans import ConstrainedKMeans, Problem
from linkmeans.reporting.terminal import print_table, warn

LONG_EFFORT = 50
REACHED = 1e-6  # a gap this small is the rounding of the published figures
# The peers get the smaller instances only, and the pure-Python one every fifth, to save hours.
PEER_ROWS = {"active-semi COPKMeans": 500, "clumppy": 5_500}
PEER_STRIDE = {"active-semi COPKMeans": 5}


def ours(case, **options):
    model = ConstrainedKMeans(case.k, **{"random_state": 0} | options)
    return model.fit(case.X, must_link=case.must_link, cannot_link=case.cannot_link).labels_


def kmeans(case):
    return KMeans(case.k, n_init=10, random_state=0).fit(case.X).labels_


def as_tuples(links):
    return [tuple(pair) for pair in links.tolist()]


def clumppy_cop(case):
    import clumppy

    must, cannot = as_tuples(case.must_link), as_tuples(case.cannot_link)
    with suppress(ValueError, RuntimeError):  # how it gives up
        return clumppy.cop_kmeans(case.X, case.k, must_link=must, cannot_link=cannot, seed=0)


def active_cop(case):
    from active_semi_clustering import COPKMeans, exceptions

    must, cannot = as_tuples(case.must_link), as_tuples(case.cannot_link)
    np.random.seed(0)  # noqa: NPY002 (its only source of randomness)
    with suppress(exceptions.ClusteringNotFoundException, exceptions.EmptyClustersException):
        return COPKMeans(case.k).fit(case.X, ml=must, cl=cannot).labels_


def contenders(variants):
    methods = {"KMeans": kmeans, "linkmeans": ours}
    if variants:
        methods |= {
            "linkmeans, effort 0.1": lambda case: ours(case, effort=0.1),
            "linkmeans, effort 0.3": lambda case: ours(case, effort=0.3),
            "linkmeans, cop": lambda case: ours(case, method="cop"),
            "linkmeans, tuy": lambda case: ours(case, method="tuy"),
        }
    if find_spec("clumppy"):
        methods["clumppy"] = clumppy_cop
    if find_spec("active_semi_clustering"):
        methods["active-semi COPKMeans"] = active_cop
    return methods


def takes_part(name, number, case):
    small_enough = len(case.X) <= PEER_ROWS.get(name, np.inf)
    return small_enough and number % PEER_STRIDE.get(name, 1) == 0


def gap(problem, labels, reference):
    """The share by which the SSE exceeds the ``reference``, and NaN without valid labels."""
    if labels is None:
        return np.nan
    labels = np.asarray(labels)
    broken_must, broken_cannot = problem.constraints.broken(labels)
    if len(broken_must) or len(broken_cannot):
        return np.nan
    return problem.sse(labels) / reference - 1


def trials(suite, methods):
    """One row for each method on each instance. A long run stands in for a missing reference."""
    for number, case in enumerate(SUITES[suite]()):
        problem = Problem(case.X, case.k, must_link=case.must_link, cannot_link=case.cannot_link)
        runs = {
            name: timed(method, case)
            for name, method in methods.items()
            if takes_part(name, number, case)
        }
        reference = case.reference
        if reference is None:
            long_labels, long_seconds = timed(ours, case, effort=LONG_EFFORT, random_state=1)
            runs[f"linkmeans, effort {LONG_EFFORT}"] = long_labels, long_seconds
            reference = problem.sse(long_labels)
            labels, seconds = runs["linkmeans"]
            excess = gap(problem, labels, reference)
            warn(f"{case.name}: {excess:.4%} above a run {long_seconds / seconds:.0f}× as long")
        _, kmeans_seconds = runs["KMeans"]
        for name, (labels, seconds) in runs.items():
            yield {
                "method": name,
                "gap": gap(problem, labels, reference),
                "seconds": seconds,
                "kmeans": kmeans_seconds,
            }


def summarise(table):
    groups = table.groupby("method", sort=False)
    return pd.DataFrame(
        {
            "runs": groups.size(),
            "valid": groups.gap.count(),
            "reached": groups.gap.agg(lambda gaps: int((gaps <= REACHED).sum())),
            "mean": groups.gap.mean(),
            "worst": groups.gap.max(),
            "seconds": groups.seconds.sum(),
            "ratio": groups.seconds.sum() / groups.kmeans.sum(),
        }
    )


def percent(share):
    return "-" if np.isnan(share) else f"{share:.4%}"


def plot(summary, path):
    from matplotlib.figure import Figure

    figure = Figure((8, 4.6), layout="constrained")
    axes = figure.subplots()
    for row in summary.drop("KMeans").dropna().itertuples():
        point = row.ratio, 100 * max(row.mean, 0)
        axes.scatter(*point, color="C0" if row.Index.startswith("linkmeans") else "C1")
        label = row.Index
        if row.valid < row.runs:
            label += f"\n{row.valid} of {row.runs} valid"
        axes.annotate(label, point, (6, 1), textcoords="offset points", fontsize=8)
    axes.axvline(1, color="grey", linestyle=":", label="KMeans(n_init=10), which ignores the links")
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=1e-3)
    axes.set(
        xlabel="CPU time ÷ KMeans (left is faster)",
        ylabel="Mean SSE above the optimum, % (lower is better)",
        title="Time against quality on the PC-SOS-SDP instances",
        ylim=(-2e-4, 100),
    )
    axes.margins(x=0.35)
    axes.legend(loc="lower right", fontsize=8)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=", ".join(SUITES))
    parser.add_argument("--plot", help="where to draw the pc-sos-sdp results")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        methods = contenders(variants=suite == "pc-sos-sdp")
        for method in methods.values():  # Compile and import before anything is timed.
            method(next(SUITES["pc-sos-sdp"]()))
        summary = summarise(pd.DataFrame(trials(suite, methods)))
        rows = [
            [
                row.Index,
                row.runs,
                row.valid,
                row.reached,
                percent(row.mean),
                percent(row.worst),
                f"{row.seconds:.2f}",
                f"{row.ratio:.2f}",
            ]
            for row in summary.itertuples()
        ]
        headers = ["Method", "Runs", "Valid", "To 1e-6", "Mean gap", "Worst", "CPU s", "÷ KMeans"]
        print_table(headers, rows, title=f"{suite} (process peak {peak_megabytes():.0f} MB)")
        if arguments.plot and suite == "pc-sos-sdp":
            plot(summary, arguments.plot)


if __name__ == "__main__":
    main()

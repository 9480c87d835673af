"""Wang's Tables 2, 3, 5 and 6 and Figures 2 to 4, against our repetitions."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.data.datasets import Dataset
from linkmeans.validation.indices import friedman_aligned_ranks
from linkmeans.validation.published import published_table
from linkmeans.validation.reproduction import wang_figures as figures
from linkmeans.validation.reproduction.outcome import Reproduction, gather_data, prepare_folder
from linkmeans.validation.reproduction.trials import Record, Trial, run_trials
from linkmeans.validation.reproduction.verdicts import (
    FOUR_DECIMALS,
    NOT_DECIDED,
    ONE_POINT,
    TIME_NOTE,
    judge,
)
from linkmeans.validation.reproduction.wang_claims import wang_claims
from linkmeans.validation.reproduction.wang_trials import (
    ANCHOR_STARTS,
    COMPARED_METHODS,
    RADII,
    SCORES,
    SHARE,
    SHARES,
    measure_anchor,
    measure_pairs,
    measure_share,
)

# The cells of Table 5 that need no constraints and that the data determine: sets, and tolerance.
ANCHORS = {
    "kmeans": (
        "iris wdbc ionosphere heart waveform seeds vertebral magic bank".split(),  # noqa: SIM905
        FOUR_DECIMALS,
    ),
    "em": (
        "haberman iris wdbc ionosphere bupa waveform seeds plrx magic wilt".split(),  # noqa: SIM905
        ONE_POINT,
    ),
}
_MISPRINT, _CORRECTED = ("magic", "cop_kmeans"), 0.6451
_UNSTATED_CODING = ("labor", "bank")
_PRINTED_T, _CORRECT_T = 25.425, 46.72
_PRINTED_PEAK, _PRINTED_RATIO = 0.2, 1.4509

_PAPER_REPETITIONS = 10
_SMALL = 1_000  # rows
_SMALL_SWEEPS, _LARGE_SWEEPS = 3, 2  # repetitions of the figures, which take most of the time

_CELL = ["dataset", "method"]
_RECOMPUTED: Record = {"recomputed": True, "must_match": True}


def reproduce_wang(
    datasets: list[str] | str | None = None,
    *,
    data_dir: str | Path | None = None,
    out: str | Path | None = None,
    full: bool = False,
    repetitions: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    on_progress: Callable[[str], None] | None = None,
) -> Reproduction:
    """Rerun the experiments of Wang et al. (2017), and set each published value beside ours.

    Parameters
    ----------
    datasets : list of str, optional
        By default all that can be had.
    data_dir : path, optional
        Holds ``NAME.csv`` for each data set. With it, nothing is downloaded.
    out : path, optional
        A folder for the outcome. Finished trials are kept there, so that the call resumes after an
        interruption.
    full : bool, default=False
        Give the figures the paper's ten repetitions, as the tables have.
    repetitions : int, optional
        Of tables and figures alike.
    seed : int, default=0
        Of all draws.
    n_jobs : int, optional
        Parallel workers, as in joblib.
    on_progress : callable, optional
        Gets a line of text after each trial.

    Returns
    -------
    Reproduction
        With ``comparison``, ``claims``, ``failures``, ``tables`` and ``save(folder)``.

    Examples
    --------
    >>> from linkmeans.validation import reproduce_wang
    >>> reproduce_wang("iris", repetitions=1).failures.empty
    True
    """
    check_number("repetitions", repetitions, 1, whole=True, none=True)
    if full and repetitions is not None:
        raise ValueError(f"Give either full, which means {_PAPER_REPETITIONS}, or repetitions.")
    known = list(published_table("wang_table5")["dataset"].unique())
    found, account = gather_data(known, datasets, data_dir)
    repetitions = _PAPER_REPETITIONS if full else repetitions
    trials = [trial for data in found.values() for trial in _plan(data, seed, repetitions)]
    runs, resumed = run_trials(trials, prepare_folder(out), n_jobs, on_progress)
    outcome = Reproduction("wang", _protocol(seed), assess_wang(runs, account), resumed)
    if out is not None:
        outcome.save(out)
    return outcome


def assess_wang(runs: pd.DataFrame, account: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Judge the paper by ``runs``, which has a row for each fit."""
    anchors, pairs, labels, radii = (
        runs[runs["experiment"] == name] for name in ("anchor", "pairs", "labels", "radius")
    )
    table5 = labels[labels["share"] == SHARE]
    scores = table5.groupby(_CELL, sort=False)[list(SCORES)].mean().reset_index()
    curves = figures.accuracy_by_share(labels)
    tables = {
        "scores": scores.merge(account[["dataset", "majority_share"]]),
        "ranks": _average_ranks(scores),
        "figure2": curves,
        "figure3": figures.accuracy_by_radius(radii, table5),
        "figure4": figures.labels_needed(curves),
    }
    names = list(account["dataset"])
    comparison = [
        *_compare_pairs(pairs, names),
        *_compare_table5(table5, anchors, names),
        *compare_table6(),
        *_compare_figures(tables["figure3"], tables["figure4"]),
    ]
    counts = {
        "repetitions": table5.groupby("dataset")["repetition"].nunique(),
        "figure_repetitions": radii.groupby("dataset")["repetition"].nunique(),
    }
    return {
        "comparison": pd.DataFrame(comparison).drop(columns="setting"),
        "claims": pd.DataFrame(wang_claims(pairs, table5, tables)),
        **tables,
        "datasets": account.join(pd.DataFrame(counts, dtype="Int64"), on="dataset"),
        "runs": runs,
    }


def compare_table6() -> Iterator[Record]:
    """Table 6 and the statistic (21), recomputed from the published Table 5. It needs no data."""
    means = _corrected_table5()
    test = friedman_aligned_ranks(means)
    for cell in published_table("wang_table6").to_dict("records"):
        dataset, method = cell["dataset"], cell["method"]
        place = means.index.get_loc(dataset), means.columns.get_loc(method)
        # Both tables are rounded, so an aligned value can be off by one in its last digit.
        for measure, ours, slack in (("aligned", test.aligned, 1e-4), ("rank", test.ranks, 0)):
            rule: Record = {"measure": measure, "tolerance": slack, **_RECOMPUTED}
            yield judge("wang_table6", dataset, method, cell[measure], [ours[place]], **rule)
    note = f"(21) divides by 5 where 6 belongs, which gives {_CORRECT_T}; p = {test.p_value:.1e}."
    rule = {"measure": "statistic", "tolerance": 0.005, "note": note, **_RECOMPUTED}
    yield judge("wang_table6", "all", "T", _PRINTED_T, [test.statistic], erratum=_CORRECT_T, **rule)


def _plan(data: Dataset, seed: int, repetitions: int | None) -> Iterator[Trial]:
    sweeps = repetitions or (_SMALL_SWEEPS if len(data.X) <= _SMALL else _LARGE_SWEEPS)
    counts = published_table("wang_table2").groupby("dataset")["n_constraints"].first()
    yield Trial(measure_anchor, data, seed, {})
    for repetition in range(repetitions or _PAPER_REPETITIONS):
        if data.name in counts:
            settings = {"repetition": repetition, "n_pairs": int(counts[data.name])}
            yield Trial(measure_pairs, data, seed, settings)
        sweep = repetition < sweeps
        for share in SHARES if sweep else [SHARE]:
            radii = RADII if sweep and share == SHARE else ()
            place = {"repetition": repetition, "share": share, "radii": radii}
            yield Trial(measure_share, data, seed, place)


def _cells(
    table: str, runs: pd.DataFrame, names: list[str], own_method: str
) -> Iterator[tuple[str, str, pd.Series, pd.DataFrame]]:
    """Each printed cell of the sets ``names`` with our runs, and after each row our own method."""
    ours = dict(iter(runs.groupby(_CELL)))
    for dataset, block in published_table(table).groupby("dataset", sort=False):
        if dataset in names:
            cells = block.set_index("method").reindex([*block["method"], own_method])
            for method, cell in cells.iterrows():
                yield dataset, method, cell, ours.get((dataset, method), runs[:0])


def _compare_pairs(pairs: pd.DataFrame, names: list[str]) -> Iterator[Record]:
    for dataset, method, cell, ours in _cells("wang_table2", pairs, names, "search"):
        rule: Record = {"measure": "accuracy", "tolerance": ONE_POINT}
        yield judge("wang_table2", dataset, method, cell["mean"], ours["greedy"], **rule)
    for dataset, method, cell, ours in _cells("wang_table3", pairs, names, "search"):
        rule = {"measure": "time_s", "tolerance": 0, "ours": ours["cpu_s"].median()}
        rule["note"] = TIME_NOTE
        yield judge("wang_table3", dataset, method, cell["time_s"], ours["cpu_s"], **rule)


def _compare_table5(
    runs: pd.DataFrame, anchors: pd.DataFrame, names: list[str]
) -> Iterator[Record]:
    from_best = anchors.set_index(_CELL)["greedy"]
    for dataset, method, cell, ours in _cells("wang_table5", runs, names, "default"):
        rule: Record = {"measure": "accuracy", "tolerance": ONE_POINT}
        if dataset in _UNSTATED_CODING:
            rule["note"] = "The paper does not say how it codes the categories."
        anchored, tolerance = ANCHORS.get(method, ([], 0.0))
        if dataset in anchored and len(ours):
            note = (
                f"From the best of {ANCHOR_STARTS} k-means starts. The spread is that of single "
                f"starts, which average {ours['greedy'].mean():.4f}."
            )
            rule |= {"ours": from_best[dataset, method], "tolerance": tolerance}
            rule |= {"must_match": True, "note": note}
        if (dataset, method) == _MISPRINT:
            note = f"Two digits are transposed: Table 6 and the average follow from {_CORRECTED}."
            rule |= {"erratum": _CORRECTED, "note": note}
        yield judge("wang_table5", dataset, method, cell["mean"], ours["greedy"], **rule)


def _compare_figures(by_radius: pd.DataFrame, needed: pd.DataFrame) -> Iterator[Record]:
    """The one number that the text gives for each of Figures 3 and 4, which is over all sets."""
    n_sets = published_table("wang_table5")["dataset"].nunique()
    note = f"Ours is one value, without a spread, over {len(needed)} of the paper's {n_sets} sets."
    peak, ratio = figures.mean_by_radius(by_radius).idxmax(), figures.label_ratio(needed)
    for table, measure, published, ours, tolerance in (
        ("wang_figure3", "best_radius", _PRINTED_PEAK, peak, 0),
        ("wang_figure4", "label_ratio", _PRINTED_RATIO, ratio, ONE_POINT * _PRINTED_RATIO),
    ):
        rule: Record = {"measure": measure, "tolerance": tolerance, "note": note}
        cell = judge(table, "all", "ecs_em", published, [ours], **rule)
        yield cell if len(needed) == n_sets else cell | {"verdict": NOT_DECIDED}


def _corrected_table5() -> pd.DataFrame:
    means = published_table("wang_table5").pivot(index="dataset", columns="method", values="mean")
    means.loc[_MISPRINT] = _CORRECTED
    return means[list(COMPARED_METHODS)]


def _average_ranks(scores: pd.DataFrame) -> pd.DataFrame:
    """The last line of Table 6, from the paper's accuracies and ours on the sets that were run."""
    ours = scores.pivot(index="dataset", columns="method", values="greedy")[list(COMPARED_METHODS)]
    sources = {"published": _corrected_table5().loc[ours.index], "ours": ours}
    ranks = {name: friedman_aligned_ranks(means).ranks for name, means in sources.items()}
    return pd.DataFrame(
        {"method": COMPARED_METHODS} | {name: np.mean(r, 0) for name, r in ranks.items()}
    )


def _protocol(seed: int) -> list[str]:
    return [
        "Features are raw, with categories coded alphabetically and means for missing values. Each "
        "repetition runs k-means from random rows. COP-kmeans starts from the same rows, and every "
        "EM from that partition, with full covariances.",
        "Accuracy pairs clusters with classes one to one, largest overlap first. The published "
        "values fit that, and not the paper's equation (18).",
        f"Table 2 uses its own numbers of random pairs. Table 5 labels {SHARE:.0%} of the rows: at "
        "random, or as k-centroid exemplars for ecs_em. search is linkmeans's default k-means, and "
        "default is its ExemplarClustering with the same number of labels.",
        "The anchor cells of Table 5 must match: k-means to four decimals on nine sets and EM "
        f"within {ONE_POINT} on ten, both from the best of {ANCHOR_STARTS} starts. So must Table 6 "
        "when it is recomputed from the published Table 5.",
        f"Other accuracies have a tolerance of {ONE_POINT}. Times are medians, and have none. The "
        f"seed is {seed}.",
    ]

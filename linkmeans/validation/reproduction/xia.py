"""Xia's two tables and conclusions, against our distribution over draws of the constraints."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.data.datasets import Dataset
from linkmeans.models.solver import Backend
from linkmeans.validation.published import UNREADABLE_COUNTS, published_table
from linkmeans.validation.reproduction.outcome import (
    Claim,
    Reproduction,
    about_all,
    everywhere,
    gather_data,
    prepare_folder,
)
from linkmeans.validation.reproduction.trials import Record, Trial, run_trials
from linkmeans.validation.reproduction.verdicts import ONE_POINT, TIME_NOTE, judge
from linkmeans.validation.reproduction.xia_trials import INDICES, NAMES_BY_METRIC, measure_draw

_STARTS, _PAPER_STARTS, _STARTS_PER_TRIAL = 2, 100, 20
_ALWAYS_PROVE, _PROVE_ONCE = 200, 700  # the most rows for a proof of every draw, or of the first
_PROOF_SECONDS, _FULL_PROOF_SECONDS = 4.0, 60.0
_TIE = 1e-9  # relative; closer SSEs belong to one partition
_NOT_PUBLIC = "protein"  # Nobody can run it, so the claims are put for the other sets.

_DRAW = ["dataset", "setting", "draw"]
_CELL = ["dataset", "setting", "method"]
_SEARCHES = [names.search for names in NAMES_BY_METRIC.values()]
_DOUBTS = {
    **dict.fromkeys(UNREADABLE_COUNTS, "A count of linked rows is unreadable, and was estimated."),
    ("letter_0.05", 1): "The printed 500 cannot-linked rows, used here, may be a misprint of 50.",
}
_EM_FAILED = {
    ("balance", 2),
    ("page_blocks", 1),
    *product(("ionosphere", "letter_0.05", "protein", "yeast"), (1, 2)),
}


def reproduce_xia(
    datasets: list[str] | str | None = None,
    *,
    data_dir: str | Path | None = None,
    out: str | Path | None = None,
    full: bool = False,
    draws: int = 10,
    starts: int | None = None,
    proof_seconds: float | None = None,
    solver: str = "highs",
    seed: int = 0,
    n_jobs: int | None = None,
    on_progress: Callable[[str], None] | None = None,
) -> Reproduction:
    """Rerun section 5 of Xia (2008), and set each published value beside ours.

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
        Use the paper's 100 starts for each draw.
    draws : int, default=10
        Of the constraints.
    starts : int, default=2
        Random starts for each draw.
    proof_seconds : float, optional
        The limit of each attempt at a proof: 4, or 60 with ``full``. 0 skips them.
    solver : str, default="highs"
        The back end of the cuts.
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
    >>> from linkmeans.validation import reproduce_xia
    >>> reproduce_xia("iris", draws=1, starts=1, proof_seconds=0).failures.empty
    True
    """
    check_number("draws", draws, 1, whole=True)
    check_number("starts", starts, 1, whole=True, none=True)
    check_number("proof_seconds", proof_seconds, 0, none=True)
    if full and starts is not None:
        raise ValueError(f"Give either full, which means {_PAPER_STARTS} starts, or starts.")
    Backend(solver).require()
    known = list(published_table("xia_objective")["dataset"].unique())
    found, account = gather_data(known, datasets, data_dir)
    if proof_seconds is None:
        proof_seconds = _FULL_PROOF_SECONDS if full else _PROOF_SECONDS
    starts = _PAPER_STARTS if full else starts or _STARTS
    trials = [
        Trial(measure_draw, data, seed, settings | {"solver": solver})
        for data in found.values()
        for settings in _plan(data, draws, starts, proof_seconds)
    ]
    runs, resumed = run_trials(trials, prepare_folder(out), n_jobs, on_progress)
    outcome = Reproduction("xia", _protocol(seed), assess_xia(runs, account), resumed)
    if out is not None:
        outcome.save(out)
    return outcome


def assess_xia(runs: pd.DataFrame, account: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Judge the paper by ``runs``, which has a row for each fit."""
    # The search has no start of its own, and is measured against those of the other methods.
    inverse = (1 / runs["initial_sse"]).groupby([runs[key] for key in [*_DRAW, "metric"]])
    ratio = runs["sse"] / runs["initial_sse"]
    runs = runs.assign(obj_ratio=ratio.fillna(runs["sse"] * inverse.transform("mean")))

    per_draw = [*_DRAW, "method"]
    draws = runs.sort_values("sse", kind="stable").groupby(per_draw)[list(INDICES)].first()
    draws = draws.join(runs.groupby(per_draw).agg({"obj_ratio": "mean", "cpu_s": "median"}))
    draws = draws.reset_index()
    public = set(published_table("xia_objective")["dataset"]) - {_NOT_PUBLIC}
    n_draws = draws.groupby("dataset")["draw"].nunique()
    claims = [about_all(found, public, n_draws) for found in _claims(draws)]
    return {
        "comparison": pd.DataFrame(_compare(draws, account)),
        "claims": pd.DataFrame(claims),
        "gaps": _gaps(runs),
        "datasets": account.join(_counts(runs), on="dataset"),
        "runs": runs,
    }


def _plan(data: Dataset, draws: int, starts: int, proof_seconds: float) -> Iterator[Record]:
    for setting, draw, first in product((1, 2), range(draws), range(0, starts, _STARTS_PER_TRIAL)):
        prove = len(data.X) <= (_ALWAYS_PROVE if draw else _PROVE_ONCE)
        yield {
            "setting": setting,
            "draw": draw,
            "starts": range(starts)[first : first + _STARTS_PER_TRIAL],
            "proof_seconds": proof_seconds if prove else 0,
        }


def _counts(runs: pd.DataFrame) -> pd.DataFrame:
    counts = runs.groupby("dataset").agg(draws=("draw", "nunique"), starts=("start", "nunique"))
    return counts.astype("Int64")


def _compare(draws: pd.DataFrame, account: pd.DataFrame) -> Iterator[Record]:
    ours = dict(iter(draws.groupby(_CELL)))
    notes = account.set_index("dataset")["note"]
    for table, measures in (("xia_objective", ["obj_ratio", "cpu_s"]), ("xia_indices", INDICES)):
        printed = published_table(table)
        for (dataset, setting), block in printed.groupby(["dataset", "setting"], sort=False):
            if dataset not in notes:
                continue
            cells = block.set_index("method").reindex([*block["method"], *_SEARCHES])
            for method, cell in cells.iterrows():
                values = ours.get((dataset, setting, method), draws[:0])
                remarks = [notes[dataset], _DOUBTS.get((dataset, setting), "")]
                if method == "em_rca" and (dataset, setting) in _EM_FAILED:
                    remarks.append("The paper reports that its start for EM RCA did not work.")
                for measure in measures:
                    published, timed = cell[measure], measure == "cpu_s"
                    # The tolerance is relative for a ratio, absolute for an index, none for a time.
                    scale = {"obj_ratio": published, "cpu_s": 0}.get(measure, 1)
                    notes_here = [*remarks, TIME_NOTE] if timed else remarks
                    yield judge(
                        table,
                        dataset,
                        method,
                        published,
                        values[measure],
                        measure=measure,
                        setting=setting,
                        ours=values[measure].median() if timed else None,
                        tolerance=ONE_POINT * scale,
                        note=" ".join(filter(None, notes_here)),
                    )


def _gaps(runs: pd.DataFrame) -> pd.DataFrame:
    """How far each method ends above the best SSE of its draw, and above the proved bound."""
    fits = runs.dropna(subset="sse").astype({"lower_bound": float})
    fits["proved"] = fits["status"] == "optimal"
    problems = fits.groupby([*_DRAW, "metric"])
    best, bound = problems["sse"].transform("min"), problems["lower_bound"].transform("max")
    proved = problems["proved"].transform("any")
    gap = (1 - bound / fits["sse"]).clip(lower=0)
    fits = fits.assign(
        gap_to_best=1 - best / fits["sse"],
        at_best=fits["sse"] <= best * (1 + _TIE),
        proved_gap=gap.where(proved),
        unfinished_gap=gap.mask(proved),
    )
    fits = fits[~fits["method"].isin([names.exact for names in NAMES_BY_METRIC.values()])]
    measures = ["gap_to_best", "at_best", "proved_gap", "unfinished_gap"]
    keys = ["dataset", "setting", "metric", "method"]
    return fits.groupby(keys, sort=False)[measures].mean().reset_index()


def _claims(draws: pd.DataFrame) -> Iterator[Claim]:
    means = draws.groupby(_CELL)[["obj_ratio", "ari"]].mean().unstack("method")
    means.index = [f"{dataset} {setting}" for dataset, setting in means.index]
    ratios, ari = means["obj_ratio"], means["ari"]
    for metric, title in (("euclidean", "Euclidean"), ("xnjr", "XNJR"), ("rca", "RCA")):
        cop, cut = ratios[NAMES_BY_METRIC[metric].cop], ratios[NAMES_BY_METRIC[metric].cuts]
        yield everywhere(
            f"Under the {title} metric, the cuts reach a lower SSE than COP-kmeans on every public "
            "set.",
            cut < cop * (1 - _TIE),
            "settings",
            f", by a median of {np.median(1 - cut / cop):.2%}; the cuts are worse in "
            f"{(cut > cop * (1 + _TIE)).sum()}",
        )
    cuts = ari[[names.cuts for names in NAMES_BY_METRIC.values()]].max(axis=1)
    yield everywhere(
        "On every public set, the cuts under one of the three metrics agree best with the classes.",
        cuts >= ari[["em_rca", "wekaut"]].max(axis=1),
        "settings",
        ", by mean adjusted Rand index against EM RCA and MPCK-means",
    )


def _protocol(seed: int) -> list[str]:
    return [
        "The paper's constraints are not published. Each draw here takes the paper's numbers of "
        "must-linked and cannot-linked rows as disjoint random pairs from the classes. A published "
        "value is one such draw, so no cell must match.",
        "COP-kmeans and the cuts start from the same random partitions of the raw features. An "
        "objective ratio is the mean over starts of final SSE / initial SSE, and the indices are "
        "those of the start that ends lowest. Spreads are over draws.",
        "XNJR is MMC, RCA is all but unshrunk, wekaut is MPCK-means with soft links, and em_rca is "
        "constrained EM from a partition in the RCA metric. search is linkmeans's default method.",
        f"Tolerances: {ONE_POINT:.0%} of an objective ratio, and {ONE_POINT} of an index. Times "
        f"are medians, and have no tolerance. The seed is {seed}.",
    ]

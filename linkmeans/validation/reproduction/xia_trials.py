"""The measurements of Xia (2008), section 5."""

from typing import Any, NamedTuple

import numpy as np

from linkmeans.algorithms.local.starts import first_clustering
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.datasets import Dataset
from linkmeans.data.problem import Problem
from linkmeans.estimators.kmeans import ConstrainedKMeans
from linkmeans.estimators.metrics import MMC, RCA
from linkmeans.estimators.mixture import ConstrainedGaussianMixture
from linkmeans.estimators.mpckmeans import MPCKMeans
from linkmeans.validation.indices import adjusted_rand, hubert, mirkin, rand
from linkmeans.validation.published import xia_counts
from linkmeans.validation.reproduction.trials import Record, derive_seed, timed_fit
from linkmeans.validation.samplers import sample_items

INDICES = {"ari": adjusted_rand, "ri": rand, "mi": mirkin, "hi": hubert}


class MethodNames(NamedTuple):
    """The paper's names for COP-kmeans and the cuts, then ours for the search and the proof."""

    cop: str
    cuts: str
    search: str
    exact: str


NAMES_BY_METRIC = {
    "euclidean": MethodNames("cop_kmeans", "cut", "search", "exact"),
    "xnjr": MethodNames("cop_xnjr", "cut_xnjr", "search_xnjr", "exact_xnjr"),
    "rca": MethodNames("cop_rca", "cut_rca", "search_rca", "exact_rca"),
}
PLAIN_RCA = 1e-6  # just enough shrinkage to invert a singular covariance
# Where the paper stops after 11 cuts, or 5 without improvement, instead of 21 and 8.
SHORT_RULE = {("magic", 1), ("optdigits", 1), ("landsat", 2)}


def measure_draw(
    data: Dataset,
    seed: int,
    setting: int,
    draw: int,
    starts: range,
    proof_seconds: float,
    solver: str,
) -> list[Record]:
    """COP-kmeans and the cuts from shared random ``starts``, under one draw of the constraints.

    The methods that run once for each draw go with the start numbered 0.
    """
    X, k, seed = data.X, data.n_classes, derive_seed(seed, setting, draw)
    links = sample_items(data.y, *xia_counts()[data.name, setting], seed)._asdict()
    cuts: Record = {"method": "tuy", "solver": solver}
    if (data.name, setting) in SHORT_RULE:
        cuts |= {"max_cuts": 11, "max_stalled_cuts": 5}
    metrics = {
        "euclidean": None,
        "xnjr": MMC(standardize=True, blend=0).fit(X, **links).metric_,
        "rca": RCA(PLAIN_RCA, standardize=True).fit(X, **links).metric_,
    }

    def record(method: str, model: Any, links: dict[str, Any] = links, **more: Any) -> Record:
        model, seconds = timed_fit(model, X, **links)
        scores = {name: index(data.y, model.labels_) for name, index in INDICES.items()}
        where = {"setting": setting, "draw": draw, "method": method}
        if isinstance(model, ConstrainedKMeans):
            more |= {"sse": model.inertia_, "lower_bound": model.lower_bound_}
            more |= {"status": model.status_, "cuts": len(model.result_.cuts)}
        return where | more | scores | {"cpu_s": seconds, "stop_reason": model.stop_reason_}

    plain = Problem(X, k, **links)
    partitions = {start: _random_partition(plain, derive_seed(seed, start)) for start in starts}
    rows = []
    for name, metric in metrics.items():
        cop, cut, search, exact = NAMES_BY_METRIC[name]
        problem = plain.replace(metric=metric)
        shared: Record = {"n_clusters": k, "metric": metric, "random_state": seed}
        for start, partition in partitions.items():
            origin: Record = {"metric": name, "start": start, "initial_sse": problem.sse(partition)}
            rows += [
                record(cop, ConstrainedKMeans(method="cop", init=partition, **shared), **origin),
                record(cut, ConstrainedKMeans(init=partition, **shared, **cuts), **origin),
            ]
        if 0 in starts:
            rows.append(record(search, ConstrainedKMeans(**shared), metric=name))
            if proof_seconds:
                prover = ConstrainedKMeans(method="exact", time_limit=proof_seconds, **shared)
                rows.append(record(exact, prover, metric=name))
    if 0 in starts:
        em = ConstrainedGaussianMixture(k, metric=metrics["rca"], random_state=seed)
        # wekaUT may break any link, at a price of 1.
        soft = {f"soft_{kind}": np.insert(pairs, 2, 1, axis=1) for kind, pairs in links.items()}
        rows += [record("em_rca", em), record("wekaut", MPCKMeans(k, random_state=seed), soft)]
    return rows


def _random_partition(problem: Problem, seed: int) -> np.ndarray:
    labels = first_clustering(problem, "random", np.random.default_rng(seed), Monitor())
    return problem.closures.expand(labels)

"""The measurements of Wang et al. (2017), sections 2.1 and 4."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from linkmeans.algorithms.exemplars.finding import find_exemplars
from linkmeans.algorithms.exemplars.propagation import propagate
from linkmeans.algorithms.exemplars.selectors import ambiguousness
from linkmeans.data.arrays import Ints
from linkmeans.data.datasets import Dataset
from linkmeans.estimators.exemplar import ExemplarClustering
from linkmeans.estimators.kmeans import ConstrainedKMeans
from linkmeans.estimators.mixture import ConstrainedGaussianMixture
from linkmeans.validation.indices import adjusted_rand, greedy_accuracy, matched_accuracy, purity
from linkmeans.validation.reproduction.trials import Record, derive_seed, timed_fit
from linkmeans.validation.samplers import sample_labels, sample_pairs

COMPARED_METHODS = ("kmeans", "cop_kmeans", "em", "constrained_em", "ecs_em")
SCORES = {
    "greedy": greedy_accuracy,
    "matched": matched_accuracy,
    "purity": purity,
    "ari": adjusted_rand,
}
SHARE = 0.05  # of the rows are labelled in Table 5
# Our copy of the paper lacks the figures' axes. Its text names 1% to 10%, and a peak at 0.2.
SHARES = (0.01, 0.025, SHARE, 0.075, 0.1)
RADII = (0.05, 0.1, 0.2, 0.3, 0.5, 0.8)
ANCHOR_STARTS = 20


def measure_anchor(data: Dataset, seed: int) -> list[Record]:
    """The k-means partition of least SSE among many starts, and EM from it."""
    return _Start(data, seed, ANCHOR_STARTS).unsupervised(experiment="anchor")


def measure_pairs(data: Dataset, seed: int, repetition: int, n_pairs: int) -> list[Record]:
    """Tables 2 and 3: the baselines under ``n_pairs`` random pairs, with our search."""
    start = _Start(data, derive_seed(seed, repetition))
    links = sample_pairs(data.y, n_pairs, derive_seed(start.seed, "pairs"))._asdict()
    where = {"experiment": "pairs", "repetition": repetition, "n_pairs": n_pairs}
    search = ConstrainedKMeans(data.n_classes, random_state=start.seed)
    return [
        *start.unsupervised(**where),
        start.record("cop_kmeans", start.cop(), links, **where),
        start.record("constrained_em", start.em(), links, **where),
        start.record("search", search, links, **where),
    ]


def measure_share(
    data: Dataset, seed: int, repetition: int, share: float, radii: tuple[float, ...]
) -> list[Record]:
    """Table 5 and Figures 2 to 4: ``share`` of the rows labelled, at random or as exemplars."""
    start = _Start(data, derive_seed(seed, repetition))
    at_random = sample_labels(data.y, share, derive_seed(start.seed, "labels"))
    labelled = np.flatnonzero(at_random >= 0)
    exemplars = find_exemplars(data.X, len(labelled), random_state=start.seed)
    of_exemplars = np.full(len(data.y), -1)
    of_exemplars[exemplars] = data.y[exemplars]
    doubt = ambiguousness(data.X, start.kmeans.cluster_centers_)
    where = {"experiment": "labels", "repetition": repetition, "share": share}
    where["n_labelled"] = len(labelled)

    def em_record(method: str, labels: Ints) -> Record:
        vague = float(doubt[labels >= 0].mean())
        links = {"partial_labels": labels}
        return start.record(method, start.em(), links, ambiguousness=vague, **where)

    default = ExemplarClustering(data.n_classes, len(labelled), random_state=start.seed)
    rows = [
        em_record("constrained_em", at_random),
        em_record("ecs_em", of_exemplars),
        start.record("default", default, {"oracle": data.y.take}, **where),
    ]
    if share == SHARE:
        rows += start.unsupervised(**where)
        rows.append(start.record("cop_kmeans", start.cop(), {"partial_labels": at_random}, **where))
    for radius in radii:
        followers = propagate(data.X, exemplars, radius, data.n_classes)
        links = {"partial_labels": of_exemplars, "soft_must_link": followers}
        place = where | {"experiment": "radius", "radius": radius}
        rows.append(start.record("ecs_em", start.em(), links, **place))
    return rows


class _Start:
    """k-means from random rows. COP-kmeans starts from the same rows, and EM from its partition."""

    def __init__(self, data: Dataset, seed: int, tries: int = 1) -> None:
        self.data, self.seed, k = data, seed, data.n_classes
        rng = np.random.default_rng(seed)
        starts = [data.X[rng.choice(len(data.X), k, replace=False)] for _ in range(tries)]
        fits = [timed_fit(KMeans(k, init=rows, tol=0, max_iter=1000), data.X) for rows in starts]
        self.kmeans, self.seconds = min(fits, key=lambda fit: fit[0].inertia_)

    def cop(self) -> ConstrainedKMeans:
        k, rows = self.data.n_classes, self.kmeans.init
        return ConstrainedKMeans(k, method="cop", init=rows, random_state=self.seed)

    def em(self) -> ConstrainedGaussianMixture:
        rule: Record = {"tol": 1e-5, "reg_covar": 1e-6, "max_iter": 500}
        k, partition = self.data.n_classes, self.kmeans.labels_
        return ConstrainedGaussianMixture(k, init=partition, random_state=self.seed, **rule)

    def unsupervised(self, **where: Any) -> list[Record]:
        kmeans = where | self._scores("kmeans", self.kmeans, self.seconds)
        return [kmeans, self.record("em", self.em(), {}, **where)]

    def record(self, method: str, model: Any, links: dict[str, Any], **where: Any) -> Record:
        return where | self._scores(method, *timed_fit(model, self.data.X, **links))

    def _scores(self, method: str, model: Any, seconds: float) -> Record:
        scores = {name: score(self.data.y, model.labels_) for name, score in SCORES.items()}
        return {"method": method, **scores, "cpu_s": seconds}

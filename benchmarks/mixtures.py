"""Mixtures against scikit-learn's, and the learned metrics on every data set.

python -m benchmarks.mixtures iterations|links|shapes|metrics
"""

import sys
import warnings

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from benchmarks.common import SHARED, timed
from benchmarks.shapes import blobs, in_own_process
from linkmeans import MMC, RCA, ConstrainedFuzzyCMeans, ConstrainedGaussianMixture, MPCKMeans
from linkmeans.algorithms.mixtures.gaussians import COVARIANCE_TYPES
from linkmeans.data.datasets import load_dataset
from linkmeans.validation import matched_accuracy, sample_labels, sample_pairs

ITERATIONS = 20
# On 5,000 rows: clusters, columns, the centres' spread, cannot-links, and what those keep apart.
MANY_LINKS = [
    (3, 2, 8, 45_000, "classes"),
    (3, 3, 20, 90_000, "classes"),
    (3, 16, 2, 90_000, "colours"),
    (5, 8, 10, 45_000, "colours"),
    (5, 8, 2, 45_000, "classes"),
    (5, 64, 6, 90_000, "classes"),
    (10, 2, 8, 45_000, "classes"),
    (10, 16, 12, 45_000, "classes"),
    (10, 16, 2, 90_000, "classes"),
    (10, 8, 2, 45_000, "colours"),
    (10, 16, 12, 45_000, "colours"),
    (20, 8, 10, 90_000, "colours"),
    (50, 4, 3, 45_000, "colours"),
    (50, 16, 12, 90_000, "classes"),
]
# Rows, columns, clusters and covariances.
SHAPES = [
    (2_000, 768, 10, "diag"),
    (2_000, 384, 20, "tied"),
    (5_000, 16, 1_000, "diag"),
    (200_000, 16, 20, "full"),
]


def five_percent(y):
    """Two ways to constrain 5% of the rows."""
    return {
        "labels": {"partial_labels": sample_labels(y, 0.05, 0)},
        "pairs": sample_pairs(y, len(y) // 40, 0)._asdict(),
    }


def milliseconds_per_iteration(model, X, **links):
    """The difference of a long fit and a short one, each the fastest of three."""

    def fastest_fit(max_iter):
        fits = [timed(clone(model).set_params(max_iter=max_iter).fit, X, **links) for _ in range(3)]
        return min(fits, key=lambda fit: fit[1])

    short, before = fastest_fit(1)
    long, after = fastest_fit(1 + ITERATIONS)
    return 1000 * (after - before) / (long.n_iter_ - short.n_iter_)


def iterations():
    print("| Data | Covariance | scikit-learn, ms | Ratio with labels | Ratio with pairs |")
    print("|---|---|---|---|---|")
    for name in ("magic", "bank"):
        data = load_dataset(name, SHARED / "datasets")
        for covariance_type in COVARIANCE_TYPES:
            options = {"covariance_type": covariance_type, "tol": 0, "random_state": 0}
            peer = milliseconds_per_iteration(GaussianMixture(2, **options), data.X)
            ours = ConstrainedGaussianMixture(2, **options)
            ratios = [
                f"{milliseconds_per_iteration(ours, data.X, **links) / peer:.2f}"
                for links in five_percent(data.y).values()
            ]
            print(f"| {name} | {covariance_type} | {peer:.1f} | {' | '.join(ratios)} |", flush=True)


def under_many_links(k, d, spread, n_links, kept_apart):
    X, y = blobs(5000, d, k, spread)
    rng = np.random.default_rng(1)
    groups = y if kept_apart == "classes" else rng.integers(k, size=len(y))
    pairs = rng.integers(len(y), size=(3 * n_links, 2))
    pairs = pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]][:n_links]

    peer = timed(GaussianMixture(k, n_init=10, random_state=0).fit, X)[1]
    mixture = ConstrainedGaussianMixture(k, random_state=0)
    others = ConstrainedFuzzyCMeans(k, random_state=0), MPCKMeans(k, random_state=0)
    calls = mixture.fit, mixture.predict, *(model.fit for model in others)
    ratios = " | ".join(f"{timed(call, X, cannot_link=pairs)[1] / peer:.2f}" for call in calls)
    kept = all(
        (fit.labels_[pairs[:, 0]] != fit.labels_[pairs[:, 1]]).all() for fit in (mixture, *others)
    )
    accuracy = matched_accuracy(y, mixture.labels_)
    return (
        f"| {k} | {d} | {spread} | {n_links:,} | {kept_apart} | {peer:.2f} | {ratios} | {kept} "
        f"| {mixture.score(X):.3f} | {accuracy:.3f} |"
    )


def links():
    print(
        "| k | d | Spread | Links | Between | Ten starts of scikit-learn, s | Mixture "
        "| Its predict | Fuzzy | MPCK | All kept | Score | Accuracy | Peak MB |\n"
        + "|---" * 14
        + "|"
    )
    for d in (2, 64):  # This loads the kernels for narrow and for wide rows.
        under_many_links(4, d, 8, 6000, "classes")
    for case in MANY_LINKS:
        line, megabytes = in_own_process(under_many_links, *case)
        print(f"{line} {megabytes:.0f} |", flush=True)


def fit_seconds(model, n, d, k):
    X, y = blobs(n, d, k, 12)
    if isinstance(model, GaussianMixture):
        return timed(model.fit, X)[1]
    return timed(model.fit, X, **five_percent(y)["labels"])[1]


def shapes():
    print(
        "| Rows | d | k | Covariance | One start of scikit-learn, s | Its peak MB "
        "| Mixture | MB | Fuzzy | MB | MPCK | MB |\n" + "|---" * 12 + "|"
    )
    for d in (2, 100):
        fit_seconds(ConstrainedGaussianMixture(20), 3000, d, 20)  # This loads the kernels.
    for n, d, k, covariance_type in SHAPES:
        options = {"covariance_type": covariance_type, "random_state": 0}
        peer, megabytes = in_own_process(fit_seconds, GaussianMixture(k, **options), n, d, k)
        line = f"| {n:,} | {d} | {k:,} | {covariance_type} | {peer:.2f} | {megabytes:.0f} |"
        others = ConstrainedFuzzyCMeans(k, random_state=0), MPCKMeans(k, random_state=0)
        for model in ConstrainedGaussianMixture(k, **options), *others:
            seconds, megabytes = in_own_process(fit_seconds, model, n, d, k)
            line += f" {seconds / peer:.2f} | {megabytes:.0f} |"
        print(line, flush=True)


def metrics():
    print("| Data | All finite | Longest RCA, s | Longest MMC, s | Largest gap of MMC |")
    print("|---|---|---|---|---|")
    for path in sorted((SHARED / "datasets").glob("*.csv*")):
        data = load_dataset(path.name.partition(".")[0], path.parent)
        knowledge = [*five_percent(data.y).values(), sample_pairs(data.y, len(data.y), 0)._asdict()]
        rca = [
            timed(RCA(shrinkage).fit, data.X, **links)
            for links in knowledge
            for shrinkage in (None, 1e-6)
        ]
        mmc = [timed(MMC().fit, data.X, **links) for links in knowledge]
        finite = all(np.isfinite(fit.transform(data.X)).all() for fit, _ in rca + mmc)
        seconds = " | ".join(f"{max(seconds for _, seconds in fits):.2f}" for fits in (rca, mmc))
        gap = max(fit.gap_ for fit, _ in mmc)
        print(f"| {path.name} | {finite} | {seconds} | {gap:.1e} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    tasks = {"iterations": iterations, "links": links, "shapes": shapes, "metrics": metrics}
    tasks[sys.argv[1]]()

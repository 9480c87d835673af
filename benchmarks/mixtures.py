"""The cost of an EM iteration against scikit-learn's, and the learned metrics on every data set.

python -m benchmarks.mixtures iterations|metrics
"""

import sys
import warnings

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from benchmarks.common import SHARED, timed
from linkmeans import MMC, RCA, ConstrainedGaussianMixture
from linkmeans.algorithms.mixtures.gaussians import COVARIANCE_TYPES
from linkmeans.data.datasets import load_dataset
from linkmeans.validation import sample_labels, sample_pairs

ITERATIONS = 20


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
    {"iterations": iterations, "metrics": metrics}[sys.argv[1]]()

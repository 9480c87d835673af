"""Whether soft links still help when a tenth of them are wrong.

python -m benchmarks.soft_links
"""

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import scale

from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError
from linkmeans.reporting.terminal import print_table
from linkmeans.validation import matched_accuracy, sample_pairs

SEEDS, FLIPPED, WEIGHTS = 10, 0.1, (0.03, 0.1, 0.3, 1)


def noisy_pairs(y, seed):
    """One random pair a row, as must-links and cannot-links, with some given the wrong kind."""
    pairs = np.vstack(sample_pairs(y, len(y), seed))
    together = y[pairs[:, 0]] == y[pairs[:, 1]]
    together[np.random.default_rng(seed).permutation(len(y))[: round(FLIPPED * len(y))]] ^= True
    return pairs[together], pairs[~together]


def accuracies(X, y, seed):
    must, cannot = noisy_pairs(y, seed)
    model = ConstrainedKMeans(y.max() + 1, random_state=seed)
    choices = [{}, {"must_link": must, "cannot_link": cannot}] + [
        {
            "soft_must_link": np.insert(must.astype(float), 2, weight, axis=1),
            "soft_cannot_link": np.insert(cannot.astype(float), 2, weight, axis=1),
        }
        for weight in WEIGHTS
    ]
    for links in choices:
        try:
            yield matched_accuracy(y, model.fit(X, **links).labels_)
        except InfeasibleConstraintsError:
            yield np.nan


def main():
    rows = []
    for name, load in (("iris", load_iris), ("wine", load_wine), ("digits", load_digits)):
        X, y = load(return_X_y=True)
        X = scale(X) if name == "wine" else X  # only wine's columns have different units
        table = np.ma.masked_invalid([list(accuracies(X, y, seed)) for seed in range(SEEDS)])
        means = [f"{mean:.3f}" for mean in table.mean(axis=0).filled(np.nan)]
        rows.append([name, *means[:2], SEEDS - table[:, 1].count(), *means[2:]])
    weights = [f"Weight {weight}" for weight in WEIGHTS]
    print_table(["Data", "Pairs ignored", "Hard", "Impossible", *weights], rows)


if __name__ == "__main__":
    main()

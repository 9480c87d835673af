"""Adjusted Rand index of k-means under the learned metrics, in the papers' forms and by default.

python -m benchmarks.metrics [SEEDS]

scikit-learn's k-means runs on the transformed rows, so that the links act through the metric alone.
"""

import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.common import SHARED
from linkmeans import MMC, RCA, load_dataset
from linkmeans.validation import adjusted_rand, sample_items

LEARNERS = {
    "RCA, standardised": RCA(standardize=True),
    "RCA": RCA(),
    "MMC, paper": MMC(standardize=True, blend=0),
    "MMC": MMC(),
}
LINKED_SHARES = {"none": 0, "few": 0.02, "many": 0.3}  # of the rows, for each kind of link


def data_sets():
    for name in ("banking20", "banking77"):
        stored = np.load(SHARED / "datasets" / "text" / f"{name}.npz")
        embeddings, y = stored["X"].astype(float), stored["y"]
        words = TfidfVectorizer(min_df=2).fit_transform(stored["text"]).toarray()
        yield f"{name}, TF-IDF", words, y
        yield f"{name}, embeddings", embeddings, y
        if name == "banking20":
            yield f"{name}, 50 components", PCA(50, random_state=0).fit_transform(embeddings), y
    for name in ("optdigits", "synthetic_control", "wine"):
        data = load_dataset(name, SHARED / "datasets")
        yield name, data.X, data.y


def scores(X, y, share, seed):
    n_linked = 2 * round(share * len(y) / 2)
    links = sample_items(y, n_linked, n_linked, seed)._asdict()
    spaces = [X, *(learner.fit_transform(X, **links) for learner in LEARNERS.values())]
    kmeans = KMeans(len(set(y)), n_init=2, random_state=seed)
    return [adjusted_rand(y, kmeans.fit_predict(rows.astype(np.float32))) for rows in spaces]


def main(seeds="3"):
    print(f"| Data | Columns | Links | k-means | {' | '.join(LEARNERS)} |")
    print("|---|--:|---|" + "--:|" * (1 + len(LEARNERS)))
    for name, X, y in data_sets():
        for amount, share in LINKED_SHARES.items():
            means = np.mean([scores(X, y, share, seed) for seed in range(int(seeds))], axis=0)
            cells = " | ".join(f"{mean:.2f}" for mean in means)
            print(f"| {name} | {X.shape[1]} | {amount} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

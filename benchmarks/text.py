"""The search on embeddings and TF-IDF beside KMeans: python -m benchmarks.text [embeddings|tfidf]

Each fit has a process of its own. Times are CPU seconds on one thread, with warm kernels. Memory
is the process's peak, with its libraries and the data. KMeans and faiss know of no links, and both
get ten starts; faiss is left out unless `faiss-cpu` is installed.
"""

import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks import text_data
from benchmarks.common import timed
from benchmarks.processes import measure

# The data, and the number of clusters.
SUITES = {
    "embeddings": {
        "3,080 embeddings, k = 77": (text_data.embeddings, 77),
        "20,000 blends, k = 60": (lambda: text_data.blended_embeddings(20_000), 60),
        "20,000 blends, k = 250": (lambda: text_data.blended_embeddings(20_000), 250),
    },
    "tfidf": {
        "banking20, k = 20": (lambda: text_data.tfidf("banking20"), 20),
        "banking77, k = 77": (lambda: text_data.tfidf("banking77"), 77),
        "130,000 × 17,000, k = 25": (lambda: text_data.drawn_tfidf(130_000, 17_000, 3e-4, 25), 25),
        "40,000 × 6 categories, k = 30": (lambda: text_data.categories(40_000, 6, 60), 30),
    },
}
ROWS_PER_LINK = 10  # of the embeddings
WARMING_ROWS = 600


def ours(X, y, k):
    from linkmeans import ConstrainedKMeans
    from linkmeans.validation import sample_pairs

    links = sample_pairs(y, len(y) // ROWS_PER_LINK, 0)._asdict() if y is not None else {}
    return ConstrainedKMeans(k, random_state=0).fit(X, **links).inertia_


def kmeans(X, _y, k):
    return KMeans(k, n_init=10, random_state=0).fit(X).inertia_


def faiss(X, _y, k):
    import faiss

    model = faiss.Kmeans(X.shape[1], k, nredo=10, min_points_per_centroid=1)
    model.train(X)
    return model.assign(X)[0].sum(dtype=np.float64)


def fit_once(suite, case, fitter, path):
    make, k = SUITES[suite][case]
    X, y = make()
    fit, linked = globals()[fitter], suite == "embeddings"
    fit(X[:WARMING_ROWS], y[:WARMING_ROWS] if linked else None, 5)
    sse, seconds = timed(fit, X, y if linked else None, k)
    Path(path).write_text(json.dumps([float(sse), seconds]))


def in_own_process(suite, case, fitter):
    """The SSE, the seconds and the megabytes."""
    script = "import sys; from benchmarks.text import fit_once; fit_once(*sys.argv[1:])"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "figures.json")
        megabytes = measure("-c", script, suite, case, fitter, path)[1]
        return *json.loads(path.read_text()), megabytes


def main(*suites):
    print("| Data | Method | SSE | Against KMeans | Seconds | × KMeans | MB | × KMeans |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for suite in suites or SUITES:
        with_faiss = suite == "embeddings" and find_spec("faiss") is not None
        for case in SUITES[suite]:
            fitters = ["kmeans", "ours", "faiss"] if with_faiss else ["kmeans", "ours"]
            figures = {fitter: in_own_process(suite, case, fitter) for fitter in fitters}
            peer_sse, peer_seconds, peer_megabytes = figures["kmeans"]
            for fitter, (sse, seconds, megabytes) in figures.items():
                print(
                    f"| {case} | {fitter} | {sse:.1f} | {sse / peer_sse - 1:+.2%} | {seconds:.1f} "
                    f"| {seconds / peer_seconds:.2f} | {megabytes:.0f} "
                    f"| {megabytes / peer_megabytes:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])

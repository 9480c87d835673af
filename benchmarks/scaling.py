"""Every estimator and command beside its peer, on a table and on a tenth of its rows.

python -m benchmarks.scaling [WORD ...]     only the tasks whose names hold one of the words

An estimator's time is its fit with warm kernels, its memory what the fit adds to the process, and
its peer `KMeans(n_init=10)`. A command's time and memory are those of its whole process. Its peer
is a process that reads the same file with pandas or numpy, and fits that `KMeans`.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

from sklearn.cluster import KMeans

import linkmeans
from benchmarks.common import peak_megabytes, timed
from benchmarks.processes import measure
from benchmarks.shapes import in_own_process
from benchmarks.tables import Sample, Shape, write_files
from linkmeans.reporting.terminal import print_table, warn

USUAL = Shape(50_000)
WIDE = Shape(10_000, columns=384, k=20)
MANY_CLUSTERS = Shape(20_000, k=200)
MANY_LINKS = Shape(50_000, pairs=5)
MANY_LABELS = Shape(20_000, k=100, labelled=0.5)
PLACES = Shape(50_000, columns=2, k=20)


def fit(estimator, **parameters):
    """The task of fitting an estimator with k clusters to a sample and its pairs."""

    def task(sample, **knowledge):
        model = getattr(linkmeans, estimator)(sample.k, random_state=0, **parameters)
        return model.fit(sample.X, **(knowledge or sample.links))

    return task


def search(**parameters):
    return fit("ConstrainedKMeans", **parameters)


guided = fit("GuidedClustering")


def with_soft_links(sample):
    soft = {f"soft_{kind}": [(*pair, 1.0) for pair in sample.links[kind]] for kind in sample.links}
    search()(sample, **soft)


def with_fair_shares(sample):
    """Every other row is of a group, which has at least 45% of each cluster."""
    rows = range(len(sample.X))

    def fair(x):
        for j in range(sample.k):
            yield sum(x[i, j] for i in rows[::2]) >= 0.45 * sum(x[i, j] for i in rows)

    search()(sample, side_constraints=fair)


def with_size_limit(sample):
    search(size_max=len(sample.X) * 1.02 / sample.k)(sample)


def choosing_k(sample):
    linkmeans.choose_k(linkmeans.Problem(sample.X, sample.k, **sample.links), random_state=0)


def with_oracle(sample):
    guided(sample, oracle=lambda i, j: bool(sample.y[i] == sample.y[j]))


ESTIMATORS = {
    "search": (USUAL, search()),
    "search, soft links": (USUAL, with_soft_links),
    "search, 5 pairs a row": (MANY_LINKS, search()),
    "search, half labelled": (MANY_LABELS, lambda s: search()(s, partial_labels=s.labels)),
    "search, many clusters": (MANY_CLUSTERS, search()),
    "size limit": (USUAL, with_size_limit),
    "balance": (USUAL, search(balance=0)),
    "loads": (USUAL, lambda s: search(balance=1)(s, sample_load=s.loads, **s.links)),
    "side constraints": (Shape(20_000), with_fair_shares),
    "geographic": (PLACES, lambda s: search(metric="geographic")(s, must_link=[])),
    "cosine": (WIDE, search(metric="cosine")),
    "choose_k, 2 to 12": (USUAL, choosing_k),
    "guided, pairs": (USUAL, guided),
    "guided, pairs, wide": (WIDE, guided),
    "guided, half labelled": (MANY_LABELS, lambda s: guided(s, partial_labels=s.labels)),
    "guided, 100 questions": (USUAL, with_oracle),
    "RCA": (WIDE, lambda s: linkmeans.RCA().fit(s.X, **s.links)),
    "MMC": (WIDE, lambda s: linkmeans.MMC().fit(s.X, **s.links)),
    "cop": (USUAL, search(method="cop")),
    "tuy": (USUAL, search(method="tuy")),
    "exact to 1%": (USUAL, search(method="exact", gap_tolerance=0.01)),
    "mixture": (USUAL, fit("ConstrainedGaussianMixture")),
    "fuzzy": (USUAL, fit("ConstrainedFuzzyCMeans")),
    "MPCK-means": (USUAL, fit("MPCKMeans")),
    "exemplars": (USUAL, lambda s: fit("ExemplarClustering")(s, oracle=s.y.take)),
}

CSV = "data.csv --id name --constraints links.csv"
NPY = "data.npy --constraints pairs.csv"
# Each is a shape and a command, after any commands that make its inputs.
COMMANDS = {
    "cluster --out": (USUAL, f"cluster {CSV} -k K --out out.csv"),
    "cluster --out xlsx": (USUAL, f"cluster {CSV} -k K --out out.xlsx"),
    "cluster --report": (USUAL, f"cluster {CSV} --labels known --report out.html"),
    "cluster --report, 5 pairs a row": (MANY_LINKS, f"cluster {CSV} -k K --report out.html"),
    "cluster --report, many clusters": (MANY_CLUSTERS, f"cluster {CSV} -k K --report out.html"),
    "cluster --report, half labelled": (
        MANY_LABELS,
        f"cluster {CSV} --labels known --report out.html",
    ),
    "cluster --balance": (USUAL, f"cluster {CSV} -k K --balance 0"),
    "cluster -k 2-12": (USUAL, f"cluster {CSV} -k 2-12"),
    "cluster --out, wide CSV": (WIDE, f"cluster {CSV} -k K --out out.csv"),
    "cluster --out, wide .npy": (WIDE, f"cluster {NPY} -k K --out out.csv"),
    "cluster --report, wide .npy": (WIDE, f"cluster {NPY} -k K --metric cosine --report out.html"),
    "predict": (
        USUAL,
        f"cluster {CSV} -k K --save-model model.json",
        "predict data.csv --model model.json --out out.csv",
    ),
    "predict, wide .npy": (
        WIDE,
        f"cluster {NPY} -k K --save-model model.json",
        "predict data.npy --model model.json --json",
    ),
    "suggest": (USUAL, f"suggest {CSV} --out todo.csv"),
    "suggest, wide .npy": (WIDE, f"suggest {NPY} -n 100"),
    "verify": (
        USUAL,
        f"cluster {CSV} -k K --method exact --gap-tolerance 0.01 --certificate proof",
        f"verify {CSV} --certificate proof",
    ),
    "check --grade": (
        USUAL,
        f"cluster {CSV} -k K --out graded.csv",
        f"check {CSV} --grade graded.csv --time-limit 5",
    ),
    "model --out": (Shape(20_000), f"model reduced {CSV} -k K --out model.nl"),
    "solvers": (Shape(2_000), f"solvers {CSV} -k K --solver highs"),
}
PEER = """
import sys, numpy as np, pandas as pd
from sklearn.cluster import KMeans
file, k = sys.argv[1:]
X = np.load(file) if file.endswith(".npy") else pd.read_csv(file).filter(regex="^x")
KMeans(int(k), n_init=10, random_state=0).fit(X)
"""
WARM_UP_ROWS = 1_000


def kmeans(sample):
    KMeans(sample.k, n_init=10, random_state=0).fit(sample.X)


def fit_cost(name, shape):
    """CPU seconds and added megabytes. Without a ``name``, they are the peer's."""
    task = ESTIMATORS[name][1] if name else kmeans
    task(Sample(shape._replace(rows=WARM_UP_ROWS, k=3)))
    sample = Sample(shape)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from what is held now.
    before = peak_megabytes()
    return timed(task, sample)[1], peak_megabytes() - before


@cache
def forked_fit_cost(name, shape):
    return in_own_process(fit_cost, name, shape)[0]


@cache
def folder_of(shape, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    write_files(folder, shape)
    return folder


@cache
def peer_cost(file, k):
    return measure("-c", PEER, file, k)


def costs(name, shape, scratch):
    """Our seconds and megabytes, and the peer's."""
    if name in ESTIMATORS:
        return forked_fit_cost(name, shape), forked_fit_cost(None, shape)
    folder = folder_of(shape, scratch)
    for command in COMMANDS[name][1:]:
        words = command.replace("-k K", f"-k {shape.k}").split()
        ours = measure("-m", "linkmeans", *words, folder=folder)
    return ours, peer_cost(folder / ("data.npy" if "data.npy" in words else "data.csv"), shape.k)


def line(name, shape, scratch):
    small, small_peer = costs(name, shape._replace(rows=shape.rows // 10), scratch)
    large, peer = costs(name, shape, scratch)
    ratios = large[0] / peer[0], small[0] / small_peer[0], large[0] / small[0]
    cells = f"{large[0]:.2f}", *(f"{ratio:.1f}" for ratio in ratios)
    return [name, str(shape), *cells, round(large[1]), round(peer[1])]


def main(*words):
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, (shape, *_) in (ESTIMATORS | COMMANDS).items():
            if not words or any(word in name for word in words):
                rows.append(line(name, shape, scratch))
                warn(" | ".join(map(str, rows[-1])))
    print_table(["Task", "Table", "CPU s", "× peer", "At a tenth", "Growth", "MB", "Peer MB"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])

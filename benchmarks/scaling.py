"""Every estimator and command at a usual size and at ten times that, each in a fresh process.

python -m benchmarks.scaling [WORD ...]     only the tasks whose names hold one of the words

An estimator's time is its fit with warm kernels. A command's is its whole process.
"""

import sys
import tempfile
from pathlib import Path

import linkmeans
from benchmarks.common import timed
from benchmarks.processes import blobs, measure, write_table
from linkmeans.reporting.terminal import print_table, warn
from linkmeans.validation import sample_labels, sample_pairs

K = 5
ESTIMATORS = {
    "search": lambda: linkmeans.ConstrainedKMeans(K, random_state=0),
    "search, soft links": lambda: linkmeans.ConstrainedKMeans(K, random_state=0),
    "tuy": lambda: linkmeans.ConstrainedKMeans(K, method="tuy", random_state=0),
    "cop": lambda: linkmeans.ConstrainedKMeans(K, method="cop", random_state=0),
    "exact to 1%": lambda: linkmeans.ConstrainedKMeans(
        K, method="exact", gap_tolerance=0.01, random_state=0
    ),
    "mixture": lambda: linkmeans.ConstrainedGaussianMixture(K, random_state=0),
    "fuzzy": lambda: linkmeans.ConstrainedFuzzyCMeans(K, random_state=0),
    "MPCK-means": lambda: linkmeans.MPCKMeans(K, random_state=0),
    "RCA": lambda: linkmeans.RCA(),
    "MMC": lambda: linkmeans.MMC(),
    "exemplars": lambda: linkmeans.ExemplarClustering(K, random_state=0),
}
FILES = "{0}/data.csv --id name --constraints {0}/links.csv"
LINKED = f"{FILES} -k {K}"
COMMANDS = {
    "cluster --out": f"cluster {LINKED} --out {{0}}/out.csv",
    "cluster --out xlsx": f"cluster {LINKED} --out {{0}}/out.xlsx",
    "cluster --labels --report": f"cluster {LINKED} --labels known --report {{0}}/out.html",
    "cluster --certificate": (
        f"cluster {LINKED} --method exact --gap-tolerance 0.01 --certificate {{0}}/proof"
    ),
    "verify": f"verify {FILES} --certificate {{0}}/proof",
    "check --grade": f"check {LINKED} --grade {{0}}/out.csv --time-limit 10",
    "model --out": f"model reduced {LINKED} --out {{0}}/model.nl",
    "solvers": f"solvers {LINKED} --solver highs",
    "suggest": f"suggest {FILES} --out {{0}}/todo.csv",
}
NEEDS = {"verify": "cluster --certificate", "check --grade": "cluster --out"}
USUAL_ROWS = 5_000
FEWER_ROWS = {"solvers": 500}  # an audit of back ends, made for small problems


def fit_seconds(name, n_rows):
    X, y = blobs(n_rows, K)
    links = sample_pairs(y, n_rows // 20, 0)._asdict()
    if name == "exemplars":
        links = {"oracle": y.take}
    elif "soft" in name:
        links = {f"soft_{kind}": [(a, b, 1.0) for a, b in links[kind]] for kind in links}
        links["partial_labels"] = sample_labels(y, 0.01, 0)
    return timed(ESTIMATORS[name]().fit, X, **links)[1]


def run(name, n_rows, folder):
    """CPU seconds and peak megabytes."""
    if not folder.exists():
        folder.mkdir()
        write_table(folder, n_rows, n_rows // 20, K)
    if name in COMMANDS:
        return measure("-m", "linkmeans", *COMMANDS[name].format(folder).split())
    script = (
        "import sys; from benchmarks.scaling import fit_seconds as f; f(sys.argv[1], 200);"
        "open(sys.argv[3], 'w').write(str(f(sys.argv[1], int(sys.argv[2]))))"
    )
    megabytes = measure("-c", script, name, n_rows, folder / "seconds")[1]
    return float((folder / "seconds").read_text()), megabytes


def main(*words):
    tasks = [*ESTIMATORS, *COMMANDS]
    chosen = {name for name in tasks if not words or any(word in name for word in words)}
    chosen |= {NEEDS[name] for name in chosen & set(NEEDS)}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(chosen.__contains__, tasks):
            n_rows = FEWER_ROWS.get(name, USUAL_ROWS)
            small, small_mb = run(name, n_rows, Path(scratch, str(n_rows)))
            large, large_mb = run(name, 10 * n_rows, Path(scratch, str(10 * n_rows)))
            seconds = f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"
            rows.append([name, n_rows, *seconds, round(small_mb), round(large_mb)])
            warn(" ".join(map(str, rows[-1])))
    print_table(["Task", "Rows", "CPU s", "At 10×", "Growth", "MB", "At 10×"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])

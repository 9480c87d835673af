"""What the command line adds: its start-up, and its reading and writing of a million rows.

python -m benchmarks.command_line [ROWS]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.processes import measure
from benchmarks.tables import Shape, write_files
from linkmeans.reporting.terminal import print_table

BY_HAND = """
import sys, pandas as pd
from linkmeans import ConstrainedKMeans
table = pd.read_csv(sys.argv[1] + "/data.csv")
links = pd.read_csv(sys.argv[1] + "/links.csv")
rows = links[["a", "b"]].apply(pd.Index(table.name).get_indexer).to_numpy()
must = (links.kind == "must").to_numpy()
model = ConstrainedKMeans(5, random_state=0)
model.fit(table.filter(like="x"), must_link=rows[must], cannot_link=rows[~must])
table.assign(cluster=model.labels_).to_csv(sys.argv[1] + "/yardstick.csv", index=False)
"""
READ_AND_WRITE = """
import sys, pandas as pd
table = pd.read_csv(sys.argv[1] + "/data.csv")
table.assign(cluster=0).to_csv(sys.argv[1] + "/yardstick.csv", index=False)
"""
MODELS = {
    "k = 5": "-k 5",
    "k = 1000": "-k 1000 --time-limit 1",
    "mixture of 5": "-k 5 --method mixture",
}


def cluster(folder):
    command = ["-m", "linkmeans", "cluster", f"{folder}/data.csv", "-k", "5", "--id", "name"]
    return [*command, "--constraints", f"{folder}/links.csv", "--out", f"{folder}/out.csv"]


def predict(folder, model):
    command = ["-m", "linkmeans", "predict", f"{folder}/data.csv", "--id", "name"]
    return [*command, "--model", f"{folder}/{model}.json", "--out", f"{folder}/out.csv"]


def save_models(folder):
    write_files(Path(folder), Shape(5000))
    command = ["-m", "linkmeans", "cluster", f"{folder}/data.csv", "--standardize"]
    for model, options in MODELS.items():
        measure(*command, *options.split(), "--save-model", f"{folder}/{model}.json")


def compare(task, command, yardstick, repeats=3):
    """The best of several alternating runs, as a single one can be a third off."""
    runs = [(measure(*command), measure(*yardstick)) for _ in range(repeats)]
    ours, theirs = map(min, zip(*runs, strict=True))
    seconds = [f"{value:.2f}" for value in (ours[0], theirs[0], ours[0] / theirs[0])]
    return [task, *seconds, round(ours[1]), round(theirs[1])]


def main(n_rows=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        save_models(folder)
        write_files(Path(folder), Shape(150, pairs=0.2))
        imports = ["-c", "import sklearn.cluster, pandas"]
        rows = [compare("150 rows : importing sklearn and pandas", cluster(folder), imports, 5)]
        write_files(Path(folder), Shape(n_rows, pairs=0.001))
        task = f"{n_rows:,} rows : read_csv, fit, to_csv"
        rows.append(compare(task, cluster(folder), ["-c", BY_HAND, folder]))
        for model in MODELS:
            task = f"predict, {model} : read_csv, to_csv"
            rows.append(compare(task, predict(folder, model), ["-c", READ_AND_WRITE, folder]))
    print_table(["Ours : yardstick", "CPU s", "Yardstick s", "Ratio", "MB", "Yardstick MB"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

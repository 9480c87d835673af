"""`GuidedClustering` beside the search and COBRAS, and its waits between questions.

python -m benchmarks.guided [design|others|text|tfidf|waits|all] [SEEDS]

Scores are adjusted Rand indices over all rows, and answers come from the true classes. Tables are
standardised, and cut to 2,000 random rows. The search gets the same links as we do. COBRAS is not
told k; it runs if it is installed (pip install --no-deps cobras-ts).
"""

import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import product
from multiprocessing import get_context
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.common import SHARED, peak_megabytes, timed
from linkmeans import ConstrainedKMeans, GuidedClustering, load_dataset
from linkmeans.algorithms.guided.answers import log_odds
from linkmeans.validation import adjusted_rand, sample_labels, sample_pairs

DESIGN = (
    *("iris", "wine", "seeds", "wdbc", "ionosphere", "balance", "user_knowledge", "vertebral"),
    *("heart", "synthetic_control", "optdigits", "landsat", "yeast", "waveform", "magic"),
    "page_blocks",
)
OTHERS = (
    *("bank", "bupa", "climate", "haberman", "labor", "letter", "plrx", "soybean_small", "wilt"),
)
TEXT = {"banking20": 300, "banking77": 1000}  # The first was designed on.
TOO_SLOW_FOR_COBRAS = ("letter",)  # It takes minutes there, and its mean leaves these out.
MOST_ROWS = 2000
PAIRS = 100, 400
QUESTIONS = 25, 50, 100, 200
WRONG = 0.1
LABELLED = 0.1  # the share of the texts
SEARCH_EFFORT = 0.1  # More changes its SSE a little, and its agreement with the classes hardly.
HARM = 0.03
WAITS = (10_000, 20, 10), (10_000, 384, 20), (100_000, 384, 20)  # rows, columns, clusters


def table(name, seed):
    data = load_dataset(name, SHARED / "datasets")
    rows = np.random.default_rng(seed).permutation(len(data.y))[:MOST_ROWS]
    return scale(data.X[rows]), np.unique(data.y[rows], return_inverse=True)[1]


def oracle_of(classes, seed=0, wrong=0.0):
    """An oracle that errs on this share of the pairs, and repeats its errors if it is asked to."""

    def oracle(i, j):
        errs = np.random.default_rng([seed, min(i, j), max(i, j)]).random() < wrong
        return bool(classes[i] == classes[j]) != errs

    return oracle


def searched(X, k, seed, **links):
    return ConstrainedKMeans(k, effort=SEARCH_EFFORT, random_state=seed).fit_predict(X, **links)


def links_of(answers, wrong=0.0):
    """Right answers are hard links, and others soft."""
    must, cannot = ([one[:2] for one in answers if one.same == kind] for kind in (True, False))
    if wrong == 0:
        return {"must_link": must, "cannot_link": cannot}
    must, cannot = ([(*pair, log_odds(wrong)) for pair in pairs] for pairs in (must, cannot))
    return {"soft_must_link": must, "soft_cannot_link": cannot}


def cobras(X, oracle, budgets, seed, wanted=True):
    """Its labels after each number of questions; the last it had, if it ends early."""
    if not wanted or find_spec("cobras_ts") is None:
        return [None] * len(budgets)
    from cobras_ts.cobras_kmeans import COBRAS_kmeans

    querier = SimpleNamespace(
        query_points=oracle, update_clustering=lambda _: None, continue_cluster_process=lambda: True
    )
    np.random.seed(seed)  # noqa: NPY002, as it has no seed of its own
    with patch.object(np, "int", int, create=True):
        steps = COBRAS_kmeans(X, querier, max(budgets)).cluster()[1]
    return [np.array(steps[min(budget, len(steps)) - 1]) for budget in budgets]


def with_questions(X, classes, budgets, seed, with_cobras=True):
    """Lines (work, ours, search, COBRAS). The questions do not depend on the budget."""
    k, oracle = classes.max() + 1, oracle_of(classes)
    asked = GuidedClustering(k, max(budgets), random_state=seed).fit(X, oracle=oracle)
    peers = cobras(X, oracle, budgets, seed, with_cobras)
    for budget, peer in zip(budgets, peers, strict=True):
        answers, labels = asked.answers_[:budget], asked.labels_
        if len(answers) < len(asked.answers_):
            labels = GuidedClustering(k, random_state=seed).fit_predict(X, answers=answers)
        yield f"{budget} questions", labels, searched(X, k, seed, **links_of(answers)), peer


def on_table(X, classes, seed, with_cobras):
    k = classes.max() + 1
    for count in PAIRS:
        links = sample_pairs(classes, count, seed)._asdict()
        labels = GuidedClustering(k, random_state=seed).fit_predict(X, **links)
        yield f"{count} pairs", labels, searched(X, k, seed, **links), None
    yield from with_questions(X, classes, QUESTIONS, seed, with_cobras)
    labels = GuidedClustering(random_state=seed).fit_predict(X, oracle=oracle_of(classes))
    yield "100, no k", labels, None, None
    oracle = oracle_of(classes, seed, WRONG)
    model = GuidedClustering(k, error_rate=WRONG, random_state=seed).fit(X, oracle=oracle)
    search = searched(X, k, seed, **links_of(model.answers_, WRONG))
    (peer,) = cobras(X, oracle, [100], seed, with_cobras)
    yield "100, a tenth wrong", model.labels_, search, peer


def scores(names, seeds):
    """Prints ours for each data set, then the means of all three, and any harm."""
    lines = []
    for name in names:
        for seed in range(seeds):
            if name in TEXT:
                data = np.load(SHARED / "datasets" / "text" / f"{name}.npz")
                X, classes = data["X"].astype(np.float64), data["y"].astype(np.int64)
                runs = with_questions(X, classes, [TEXT[name]], seed)
            else:
                X, classes = table(name, seed)
                runs = on_table(X, classes, seed, name not in TOO_SLOW_FOR_COBRAS)
            for work, *found in runs:
                indices = [np.nan if one is None else adjusted_rand(classes, one) for one in found]
                lines.append([name, work, *indices])
        print(name, f"{time.process_time():.0f} CPU s", file=sys.stderr, flush=True)
    frame = pd.DataFrame(lines, columns=["data", "work", "guided", "search", "COBRAS"])
    means = frame.groupby(["data", "work"], sort=False).mean()
    by_data = frame.pivot_table("guided", "data", "work", sort=False)
    harmed = means[means.guided < means.search - HARM]
    for part in by_data, means.groupby("work", sort=False).mean().T:
        print(part.round(3).to_string(na_rep=""), end="\n\n")
    print(f"More than {HARM} below the search:", "none" if harmed.empty else f"\n{harmed.round(3)}")
    print(flush=True)


def waits(n_rows, n_columns, k, n_questions=300):
    """CPU seconds on overlapping blobs, and the memory that the fit adds to the data's."""
    rng = np.random.default_rng(0)
    classes = rng.integers(k, size=n_rows)
    centres = rng.normal(0, 4 / np.sqrt(n_columns), (k, n_columns))
    X = rng.normal(size=(n_rows, n_columns))
    for cluster, centre in enumerate(centres):
        X[classes == cluster] += centre
    GuidedClustering(2, 20).fit(X[:50], oracle=oracle_of(classes % 2))  # loads the kernels
    before, times = peak_megabytes(), [time.process_time()]

    def oracle(i, j):
        times.append(time.process_time())
        return classes[i] == classes[j]

    with threadpool_limits(1):
        GuidedClustering(k, n_questions, random_state=0).fit(X, oracle=oracle)
    first, *others, last = np.diff([*times, time.process_time()])
    data, added = X.nbytes / 2**20, peak_megabytes() - before
    return (
        f"| {n_rows:,} × {n_columns}, k = {k} | {first:.2f} | {np.median(others):.3f} | "
        f"{max(others):.2f} | {last:.1f} | {data:.0f} | {added:.0f} |"
    )


def on_tfidf(seeds):
    """Sparse TF-IDF of words, and of words and word pairs. The search gets the same links."""
    print("| Texts | Columns | Work | Guided | Search | CPU s |")
    for (name, n_questions), longest in product(TEXT.items(), (1, 2)):
        data = np.load(SHARED / "datasets" / "text" / f"{name}.npz")
        X = TfidfVectorizer(ngram_range=(1, longest)).fit_transform(data["text"])
        classes = data["y"].astype(np.int64)
        k, lines = classes.max() + 1, []
        for seed in range(seeds):
            labelled = {"partial_labels": sample_labels(classes, LABELLED, seed)}
            asked = {"oracle": oracle_of(classes)}
            for work, given in {f"{n_questions} questions": asked, "labels": labelled}.items():
                model = GuidedClustering(k, n_questions, random_state=seed)
                seconds = timed(model.fit, X, **given)[1]
                links = links_of(model.answers_) if given is asked else given
                found = model.labels_, searched(X, k, seed, **links)
                lines.append([work, *(adjusted_rand(classes, one) for one in found), seconds])
        for work, *means in pd.DataFrame(lines).groupby(0, sort=False).mean().itertuples():
            figures = "{:.3f} | {:.3f} | {:.1f}".format(*means)
            print(f"| {name} | {X.shape[1]:,} | {work} | {figures} |", flush=True)


def main(task="all", seeds="5"):
    warnings.simplefilter("ignore", ConvergenceWarning)
    for part, names in {"design": DESIGN, "others": OTHERS, "text": TEXT}.items():
        if task in (part, "all"):
            with threadpool_limits(1):
                scores(names, int(seeds))
    if task in ("tfidf", "all"):
        on_tfidf(int(seeds))
    if task in ("waits", "all"):
        print("| Data | First wait, s | Median | Longest | Labelling | Data, MB | Added MB |")
        for size in WAITS:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
                print(fresh_process.submit(waits, *size).result(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

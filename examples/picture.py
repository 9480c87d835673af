"""Draw the README's picture, docs/results.png: three kinds of result on generated points."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_blobs, make_circles

from linkmeans import ConstrainedKMeans, GuidedClustering, reporting


def draw(ax, model, X, title, caption):
    reporting.plot_clusters(model, X, ax=ax)
    dots, *links = ax.collections
    dots.set_sizes([16])
    pyplot.setp(links, linewidth=1.3, alpha=1)
    pyplot.setp(ax.texts, visible=False)  # the clusters' numbers
    ax.set(xticks=[], yticks=[], xlabel=caption, ylabel="")
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_title(title, fontweight="bold")
    ax.spines[:].set_visible(False)


def nearest_rows(X, pairs_of_places):
    distances = np.linalg.norm(X - np.array(pairs_of_places)[:, :, None], axis=-1)
    return distances.argmin(axis=-1)


def draw_links(ax):
    centres = [[0, 0], [5, 0.5], [2.3, 4.4]]
    X, _ = make_blobs(150, centers=centres, cluster_std=0.85, random_state=3)
    together = nearest_rows(X, [[(0.5, 1.2), (1.2, 3.2)], [(5.5, 1.8), (3.6, 3.6)]])
    apart = nearest_rows(X, [[(-0.5, -0.6), (1.9, 0.5)], [(2.6, 5.6), (4.2, 4.2)]])
    model = ConstrainedKMeans(3, method="exact", random_state=0)
    model.fit(X, must_link=together, cannot_link=apart)
    draw(ax, model, X, "Links and a proof", f"All links kept; proved {model.status_}")
    dots = ax.collections[0]
    is_linked = np.isin(np.arange(len(X)), [together, apart])
    ax.scatter(
        *X[is_linked].T,
        s=48,
        c=dots.get_facecolor()[is_linked],
        alpha=1,
        edgecolors="black",
        zorder=3,
    )
    ax.legend(loc="upper left", frameon=False, fontsize=9, handlelength=1.6, borderpad=0)


def draw_sizes(ax):
    towns = [[0, 0], [4.5, 1], [1, 4.5], [5, 5]]
    X, _ = make_blobs(
        [230, 60, 45, 25], centers=towns, cluster_std=[1.2, 0.9, 0.8, 0.7], random_state=0
    )
    model = ConstrainedKMeans(6, balance=0, random_state=0).fit(X)
    (size,) = set(np.bincount(model.labels_))
    draw(ax, model, X, "Equal sizes", f"{size} rows in each cluster")


def draw_classes(ax):
    X, ring = make_circles((240, 120), noise=0.06, factor=0.45, random_state=0)
    model = GuidedClustering(max_questions=20, random_state=0)
    model.fit(X, oracle=lambda i, j: ring[i] == ring[j])
    draw(ax, model, X, "Your own classes", f"Learned from {len(model.answers_)} yes-or-no answers")


figure, (left, middle, right) = pyplot.subplots(1, 3, figsize=(9, 2.8), layout="constrained")
draw_links(left)
draw_sizes(middle)
draw_classes(right)
figure.savefig(Path(__file__).parents[1] / "docs" / "results.png", dpi=130)

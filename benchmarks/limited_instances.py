"""Drawn problems with size limits or fair shares, and Lloyd's method with MILP steps for them."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus
from sklearn.datasets import make_blobs

MUST_SHARE = 0.25  # of the links
LOAD_MARGIN = 0.05
SHARE_MARGIN = 0.03
STEP_SECONDS = 10  # for one MILP, which then gives its best assignment so far

# Rows, columns, clusters and links a row. A MILP step for 2,000 rows in teams of five would have
# 800,000 binary variables, so the teams are fewer.
SHAPES = [(100, 2, 4, 2), (250, 8, 3, 1), (500, 2, 10, 0.5), (1000, 5, 5, 2), (2000, 10, 6, 0.05)]
TEAM_SHAPES = [(100, 2, 20, 2), (100, 6, 20, 0.5), (150, 3, 30, 1), (200, 4, 40, 0.05)]


def uneven_blobs(n_rows, n_columns, n_blobs, rng, spread=3.0):
    """Overlapping blobs, of which the largest may be many times the smallest, and their classes."""
    counts = rng.multinomial(n_rows, rng.dirichlet(np.full(n_blobs, 3.0)))
    seed = int(rng.integers(2**31))
    return make_blobs(counts.tolist(), n_columns, cluster_std=spread, random_state=seed)


def hidden_clustering(X, loads, room, rng):
    """A fair clustering within the limits, from which links are drawn so that all can be kept."""
    room = room.astype(float)
    costs = cdist(X, X[rng.choice(len(X), len(room), replace=False)], "sqeuclidean")
    labels = np.empty(len(X), int)
    for row in np.lexsort((rng.random(len(X)), -loads)):
        fits = room >= loads[row]
        labels[row] = np.where(fits, costs[row], np.inf).argmin() if fits.any() else room.argmax()
        room[labels[row]] -= loads[row]
    return labels


def links_from(labels, count, rng):
    rows = rng.integers(len(labels), size=count)
    together = rng.random(count) < MUST_SHARE
    partners = [
        rng.choice(np.flatnonzero((labels == labels[row]) == same))
        for row, same in zip(rows, together, strict=True)
    ]
    pairs = np.column_stack([rows, partners])
    must = pairs[together & (pairs[:, 0] != pairs[:, 1])]
    return {"must_link": must, "cannot_link": pairs[~together]}


def with_limits(kind, shape, rng):
    """The arguments of a `Problem`."""
    n, d, k, links_per_row = shape
    X, _ = uneven_blobs(n, d, min(k, 8), rng)
    loads = np.ones(n)
    if kind == "heavy loads":
        loads = np.minimum(rng.pareto(1.5, n) + 1, n / k)
        room = np.full(k, loads.sum() / k)
        lower, upper = room * (1 - LOAD_MARGIN), room * (1 + LOAD_MARGIN)
    elif kind == "given sizes":
        lower = upper = room = 1 + rng.multinomial(n - k, rng.dirichlet(np.full(k, 3.0)))
    else:
        lower, upper = n // k, -(-n // k)
        room = np.bincount(np.arange(n) % k)
    links = links_from(hidden_clustering(X, loads, room, rng), round(links_per_row * n), rng)
    limits = {"size_min": lower, "size_max": upper, "sample_load": loads}
    return {"X": X, "n_clusters": k, **limits, **links}


def drawn(seed):
    """Problems of four kinds, each with its name."""
    rng = np.random.default_rng(seed)
    for kind in ("equal sizes", "teams of five", "given sizes", "heavy loads"):
        for shape in TEAM_SHAPES if kind == "teams of five" else SHAPES:
            name = "{}: {} × {}, k = {}, {} links a row".format(kind, *shape)
            yield name, with_limits(kind, shape, rng)


def fair_shares(n_rows, seed, k=5):
    """A group that is rare in some blobs and common in others, to be spread evenly."""
    rng = np.random.default_rng(seed)
    X, blob = uneven_blobs(n_rows, 6, k, rng)
    in_group = rng.random(n_rows) < np.linspace(0.15, 0.65, k)[blob]
    group, share = np.flatnonzero(in_group).tolist(), in_group.mean()

    def fair(x):
        for j in range(k):
            members, everyone = sum(x[i, j] for i in group), sum(x[i, j] for i in range(n_rows))
            yield members >= (share - SHARE_MARGIN) * everyone
            yield members <= (share + SHARE_MARGIN) * everyone

    return {"X": X, "n_clusters": k, "side_constraints": fair}


def lloyd_with_milp_steps(problem, n_starts=10):
    """The least SSE of several starts, with each assignment solved by HiGHS."""
    closures, k = problem.closures, problem.n_clusters
    m, limits = len(closures), closures.linear_constraints
    ends = np.repeat(np.arange(len(closures.cannot_link)), 2), closures.cannot_link.ravel()
    links = sparse.csr_array((np.ones(len(ends[0])), ends), (len(closures.cannot_link), m))
    constraints = [
        LinearConstraint(sparse.kron(sparse.eye_array(m), np.ones((1, k))), 1, 1),
        LinearConstraint(sparse.kron(links, sparse.eye_array(k)), 0, 1),
        LinearConstraint(limits.matrix, limits.lower, limits.upper),
    ]
    best = np.inf
    for seed in range(n_starts):
        centres, _ = kmeans_plusplus(problem.X - problem.origin, k, random_state=seed)
        sse = np.inf
        while True:
            step = milp(
                closures.costs(centres, slice(None)).ravel(),
                integrality=1,
                bounds=Bounds(0, 1),
                constraints=constraints,
                options={"time_limit": STEP_SECONDS},
            )
            if step.x is None:
                break
            labels = step.x.reshape(m, k).argmax(axis=1)
            if not closures.sse(labels) < sse * (1 - 1e-9):
                break
            sse, centres = closures.sse(labels), closures.centroids(labels)
        best = min(best, sse)
    return best

"""The certificate checker. It uses numpy alone, and trusts nothing that the solver computed.

The numbers in brackets are the steps of the proof in docs/bounds.md. A certificate is any object
with the fields of ``linkmeans.data.certificate.Certificate``.
"""

from typing import Any

import numpy as np
from numpy import ndarray

EPSILON = 2.0**-53
SLACK = 1e-7  # of the SSE: how far the claims may be from what is recomputed here

# What the allowance for rounding assumes; see "Rounding errors" in docs/bounds.md.
MAX_WEIGHT_RATIO = 1e100
MIN_SHARE = 1e-30
MIN_SSE = 1e-290
MAX_STEPS = 10**11  # roundings that one term goes through, up to a factor of 4
MAX_PRICE = 1e140  # in units of the SSE; sums of their squares still fit a float
UNDERFLOW = 1e-100  # of the SSE: more than underflow can add to a leaf's bound


class InvalidCertificateError(ValueError):
    """The certificate does not prove its claim for these data and constraints.

    Examples
    --------
    >>> from linkmeans import Problem, solve, validation
    >>> problem = Problem([[0], [1], [2], [10]], 2)
    >>> certificate = solve(problem, "exact").certificate
    >>> try:
    ...     validation.verify_certificate(problem.replace(n_clusters=3), certificate)
    ... except validation.InvalidCertificateError as error:
    ...     print(error)
    The certificate is not valid here: it is for 2 clusters, not 3.
    """


def require(condition: Any, reason: str) -> None:
    if not np.all(condition):
        raise InvalidCertificateError(f"The certificate is not valid here: {reason}.")


def require_indices(indices: ndarray, size: int) -> None:
    require(indices.dtype.kind in "iu", "it names a row or cluster by no whole number")
    require((indices >= 0) & (indices < size), "it names a row or cluster that does not exist")


def check(
    X: ndarray,
    weights: ndarray,
    factor: ndarray | None,
    must_link: ndarray,
    cannot_link: ndarray,
    k: int,
    certificate: Any,
) -> tuple[float, float]:
    """The SSE of the certificate's labels, and a lower bound on that of any valid clustering.

    Links are (count, 2) rows. The distance of rows x and y is ‖(x − y)·factor‖.
    """
    require_in_range(X, weights, factor)
    n, labels, groups = len(X), certificate.labels, certificate.groups
    require(labels.shape == groups.shape == (n,), f"it is for {len(labels)} rows, not {n}")
    require_indices(labels, k)
    require_indices(groups, n)
    require_indices(must_link, n)
    require_indices(cannot_link, n)
    require(np.equal(*labels[must_link.T]), "its labels break a must-link")
    require(np.not_equal(*labels[cannot_link.T]), "its labels break a cannot-link")
    require_implied_links(must_link, cannot_link, k, certificate)

    with np.errstate(all="ignore"):  # Whatever is not finite is refused where it could count.
        sse, bound, drift = sse_and_bound(X, weights, factor, k, certificate)
    close = abs(sse**0.5 - abs(certificate.sse) ** 0.5) <= SLACK * sse**0.5 + drift
    require(close, f"its labels have the SSE {sse:.10g} on this data, not {certificate.sse:.10g}")
    require(bound <= sse * (1 + SLACK), f"its bound {bound:.10g} is above its own labels' SSE")
    claim = certificate.lower_bound
    enough = bound >= claim - SLACK * sse
    require(enough, f"it proves the bound {bound:.10g}, but claims {claim:.10g}")
    return float(sse), float(min(bound, sse))


def require_in_range(X: ndarray, weights: ndarray, factor: ndarray | None) -> None:
    """What the analysis of rounding errors assumes of the problem."""
    for array in (X, weights) if factor is None else (X, weights, factor):
        require(array.dtype == np.float64, "the problem is not given in double precision")
        require(np.isfinite(array), "the data, weights or metric hold NaN or infinity")
    require(weights.min() >= 0 and weights.max() > 0, "the weights are negative or all zero")
    lightest = weights[weights > 0].min()
    require(lightest >= weights.max() / MAX_WEIGHT_RATIO, "the weights are too far apart")


def require_implied_links(must_link: ndarray, cannot_link: ndarray, k: int, proof: Any) -> None:
    """The groups and cannot-links that the proof assumes must follow from the constraints."""
    groups, n = proof.groups, len(proof.groups)
    forced = forced_together(n, must_link, cannot_link, k)
    home = np.zeros(groups.max() + 1, np.int64)
    home[groups] = forced
    require(home[groups] == forced, "it assumes a must-link that the constraints lack")
    require(np.bincount(groups), "one of its groups is empty")
    known_apart = np.append(np.sort(np.sort(forced[cannot_link], axis=1) @ [n, 1]), n * n)
    for part in proof.parts:
        require_indices(part.members, len(home))
        require_indices(part.apart, len(part.members))
        keys = np.sort(home[part.members[part.apart]], axis=1) @ [n, 1]
        found = known_apart[np.searchsorted(known_apart, keys)] == keys
        require(found, "it assumes a cannot-link that the constraints lack")


def sse_and_bound(
    X: ndarray, weights: ndarray, factor: ndarray | None, k: int, certificate: Any
) -> tuple[float, float, float]:
    """The labels' SSE, the bound, and how far rounding the data can move √SSE."""
    labels, groups, heaviest = certificate.labels, certificate.groups, weights.max()
    weights = weights / heaviest
    by_weight = np.argsort(weights)
    anchors = np.zeros(k, np.int64)  # each cluster's heaviest row
    anchors[labels[by_weight]] = by_weight
    offsets = X - X[anchors[labels]]
    offsets[weights == 0] = 0
    measured = slice(None) if factor is None else (factor != 0).any(axis=1)
    if not offsets[:, measured].any():  # Each cluster's rows are equal, so nothing can cost less.
        return 0.0, 0.0, 0.0
    unit = summarise(offsets if factor is None else offsets @ factor, weights, labels)[2].sum()
    sse = unit * heaviest
    require(np.isfinite(sse), "the SSE of its labels overflows")
    require(min(unit, sse) >= MIN_SSE, "the SSE of its labels underflows")

    # [1] From here on the SSE is 1, so that nothing of account can underflow.
    origin = X[by_weight[-1]]
    points = X - (origin + weights @ (X - origin) / weights.sum())
    points[weights == 0] = 0
    sizes = abs(points) if factor is None else abs(points) @ abs(factor)
    steps = int(np.bincount(groups).max()) + X.shape[1] + 8
    drift = 8 * steps * EPSILON * (weights @ (sizes**2).sum(axis=1)) ** 0.5 / unit**0.5
    require(np.isfinite(drift), "the data overflows")
    if drift >= 1:  # Rounding errors may be as large as the SSE, so only the bound 0 is certain.
        return sse, 0.0, drift * sse**0.5
    points = (points if factor is None else points @ factor) / unit**0.5
    scale = certificate.unit / sse
    mass, means, scatter = summarise(points, weights, groups)
    bound = parts_bound(mass, means, scatter, certificate.parts, k, scale, steps)
    return sse, max(bound**0.5 - drift, 0) ** 2 * sse, drift * sse**0.5


def parts_bound(
    mass: ndarray, means: ndarray, scatter: ndarray, parts: Any, k: int, scale: float, steps: int
) -> float:
    """[2] The sum of the parts' bounds, and of the scatter in the weight that no part holds."""
    used = np.zeros(len(mass))
    for part in parts:
        require(part.shares.shape == part.members.shape, "a part lacks its shares")
        require((part.shares > MIN_SHARE) & (part.shares < 2), "a part has an impossible share")
        np.add.at(used, part.members, part.shares)
    steps_of_sum = steps + len(mass) + sum(len(part.members) for part in parts)
    require(steps_of_sum <= MAX_STEPS, "it is too large")
    bound = np.maximum(1 - used, 0) @ scatter
    for part in parts:
        members, shares = part.members, part.shares / np.maximum(used[part.members], 1)
        require_cover([leaf.decisions for leaf in part.leaves])  # [3]
        data = mass[members] * shares, means[members], scatter[members] * shares
        bound += min(leaf_bound(*data, part.apart, leaf, k, scale, steps) for leaf in part.leaves)
    require(np.isfinite(bound), "its bound is not finite")
    return bound * (1 - 8 * steps_of_sum * EPSILON)


def forced_together(n: int, must_link: ndarray, cannot_link: ndarray, k: int) -> ndarray:
    """For each of n items, the first one that is in its cluster in every valid clustering."""
    if k == 1:
        return np.zeros(n, np.int64)
    pairs = must_link.astype(np.int64)
    if k == 2:  # Item i + n stands for the cluster that i is not in.
        apart = cannot_link.astype(np.int64)
        pairs = np.vstack([pairs, pairs + n, apart + np.array([0, n]), apart + np.array([n, 0])])
    first = np.arange(2 * n)
    while np.not_equal(*first[pairs.T]).any():
        np.minimum.at(first, first[pairs].max(axis=1), first[pairs].min(axis=1))
        while (first[first] != first).any():
            first = first[first]
    return first[:n]


def summarise(points: ndarray, weights: ndarray, groups: ndarray) -> tuple[ndarray, ...]:
    """Each group's weight, mean, and SSE around that mean."""
    mass = np.bincount(groups, weights)
    shares = weights / np.where(mass > 0, mass, 1)[groups]
    means = np.column_stack([np.bincount(groups, shares * column) for column in points.T])
    return mass, means, np.bincount(groups, weights * ((points - means[groups]) ** 2).sum(axis=1))


def squares(matrix: ndarray) -> float:
    """Summed in two stages, so that each term goes through few roundings."""
    return (matrix**2).sum(axis=0).sum()


def require_cover(paths: list[ndarray]) -> None:
    """Every clustering must reach a leaf: each decision's opposite must be taken as well."""
    tree: dict[tuple[int, int, int, bool], int] = {}
    for path in paths:
        require(len(path) < len(paths) and len(tree) < 2 * len(paths), "a branch is missing")
        node = 0
        for p, q, together in path.tolist():
            node = tree.setdefault((node, p, q, together != 0), len(tree) + 1)
    complete = all((node, p, q, not together) in tree for node, p, q, together in tree)
    require(len(paths) > 0 and complete, "a branch is missing")


def leaf_bound(
    mass: ndarray,
    means: ndarray,
    scatter: ndarray,
    apart: ndarray,
    leaf: Any,
    k: int,
    scale: float,
    steps: int,
) -> float:
    """A bound on those clusterings of a part's members that follow the leaf's decisions."""
    pairs, together = leaf.decisions[:, :2], leaf.decisions[:, 2] != 0
    require_indices(np.append(pairs, leaf.clique), len(mass))
    apart = np.vstack([apart, pairs[~together]])
    first = forced_together(len(mass), pairs[together], apart, k)
    merged = np.unique(first, return_inverse=True)[1]
    barred = np.zeros((merged.max(initial=0) + 1,) * 2, bool)
    barred[merged[apart[:, 0]], merged[apart[:, 1]]] = True
    barred |= barred.T
    if len(leaf.clique):
        require(len(leaf.clique) == k + 1 <= len(mass), "a clique has the wrong size")
        links = barred[np.ix_(merged[leaf.clique], merged[leaf.clique])]
        require(links | np.eye(k + 1, dtype=bool), "a clique lacks a cannot-link")
        return np.inf

    # [4] The SSE is ⟨C, Y⟩. All terms of C are positive, so its relative error is small.
    weighed = mass > 0
    require(weighed.any(), "a part has no weight")
    mass, means, variances = mass[weighed], means[weighed], scatter[weighed] / mass[weighed]
    kept, merged = np.unique(merged[weighed], return_inverse=True)
    m, roots = len(kept), np.bincount(merged, mass) ** 0.5
    distances = np.array([((means - mean) ** 2).sum(axis=1) for mean in means])
    distances += variances[:, None] + variances
    terms = np.outer(mass / roots[merged], mass / roots[merged]) * distances / 2
    C = np.bincount((merged[:, None] * m + merged).ravel(), terms.ravel()).reshape(m, m)
    require(np.isfinite(C), "a cost overflows")
    steps += m + int(np.bincount(merged).max()) ** 2
    require(steps + len(leaf.stars) <= MAX_STEPS, "it is too large")
    if not len(leaf.prices):
        return max(float(np.trace(C)) * (1 - 8 * steps * EPSILON) - UNDERFLOW, 0.0)

    # [5] Prices below the costs, and stars with positive multipliers, can only lower ⟨C, Y⟩.
    require(len(leaf.prices) == m * (m + 1) // 2, "its prices do not fit the constraints")
    prices = np.zeros((m, m))
    prices[np.tri(m, dtype=bool)] = leaf.prices
    prices = (prices + np.tril(prices, -1).T) * scale
    M = np.where(barred[np.ix_(kept, kept)], prices, np.minimum(prices, C))
    stars, multipliers = leaf.stars.astype(np.int64), leaf.multipliers.astype(np.float64) * scale
    require(len(stars) == len(multipliers) and (multipliers >= 0).all(), "a multiplier is negative")
    require(stars.shape[1] <= 5, "a star has more than four rays")
    require_indices(np.append(stars[:, 0], stars[stars != -1]), m)
    magnitudes = abs(M)
    for a, b in zip(*np.triu_indices(stars.shape[1]), strict=True):
        if a < b or a == 0:
            present = (stars[:, a] >= 0) & (stars[:, b] >= 0)
            centre, p, q = stars[present, 0], stars[present, a], stars[present, b]
            values = multipliers[present] * roots[centre] ** 2 / (roots[p] * roots[q]) / 2
            A = np.bincount(p * m + q, values, m * m).reshape(m, m)
            M = M + (A + A.T) * (1 if a == 0 < b else -1)
            magnitudes = magnitudes + A + A.T
    require(np.isfinite(magnitudes), "a price or multiplier is not finite")
    require(magnitudes <= MAX_PRICE, "a price or multiplier is too large")

    # [6] Any θ ≥ 0, y, F and L give a bound, so the eigensolver need not be trusted.
    u = roots / np.linalg.norm(roots)
    y = M @ u - (u @ M @ u) / 2 * u
    values, vectors = np.linalg.eigh(M - np.outer(y, u) - np.outer(u, y))
    theta = max(-values[k - 1], 0) if m >= k else 0
    y += theta / 2 * u
    vectors -= np.outer(u, u @ vectors)
    roots_of_values = abs(values + theta) ** 0.5
    F, L = (vectors[:, side] * roots_of_values[side] for side in (values < -theta, values > -theta))
    E = M - np.outer(y, u) - np.outer(u, y) + theta * np.eye(m) + F @ F.T - L @ L.T
    below, above, error = squares(F), squares(L), squares(E) ** 0.5
    # [7] The allowance for rounding.
    size = np.linalg.norm(magnitudes) + 2 * np.linalg.norm(y) + m * theta + below + above + error
    allowance = 10 * (steps + len(stars) + 16) * EPSILON * size + UNDERFLOW
    proved = 2 * y @ u - k * theta - below - k**0.5 * (error + allowance)
    require(np.isfinite(proved), "a price or multiplier is too large")
    return max(float(proved), 0.0)

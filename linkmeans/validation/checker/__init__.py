"""The certificate checker. It uses numpy alone, and trusts nothing that the solver computed.

This file checks the labels and adds up the parts. ``branches`` checks each part's tree, and then
``semidefinite``, or ``partition`` with ``boxes``, bounds its leaves. Neither bound uses the other.

The numbers in brackets are the steps of the proof in docs/bounds.md. A certificate is any object
with the fields of ``linkmeans.data.certificate.Certificate``.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from linkmeans.validation.checker import partition, semidefinite
from linkmeans.validation.checker.basics import (
    EPSILON,
    MAX_STEPS,
    Limits,
    Members,
    Setting,
    are_among,
    require,
    require_indices,
    summarise,
)
from linkmeans.validation.checker.basics import InvalidCertificateError as InvalidCertificateError
from linkmeans.validation.checker.branches import (
    follow_pairs,
    forced_together,
    has_no_clustering,
    implied_limits,
    require_cover,
    restricted,
)

SLACK = 1e-7  # of the SSE: how far the claims may be from what is recomputed here

# What the allowance for rounding assumes; see "Rounding errors" in docs/bounds.md.
MAX_WEIGHT_RATIO = 1e100
MIN_SHARE = 1e-30
MIN_SSE = 1e-290


def check(
    X: ndarray,
    weights: ndarray,
    factor: ndarray | None,
    must_link: ndarray,
    cannot_link: ndarray,
    k: int,
    certificate: Any,
    sizes: tuple[ndarray, ndarray, ndarray, float] | None = None,
) -> tuple[float, float]:
    """The SSE of the certificate's labels, and a lower bound on that of any valid clustering.

    Links are (count, 2) rows. The distance of rows x and y is ‖(x − y)·factor‖. ``sizes`` are
    the rows' loads, the clusters' lower and upper limits, and by how much a load may miss them.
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
    limits = None
    if sizes is not None:
        loads, lower, upper, tolerance = sizes
        held = np.bincount(labels, loads, k)
        broken = (held < lower - tolerance) | (held > upper + tolerance)
        require(~broken, f"its labels break size[{broken.argmax()}]")
        if certificate.uses_sizes:
            limits = implied_limits(*sizes)
    else:
        require(not certificate.uses_sizes, "it assumes size limits that the problem lacks")

    with np.errstate(all="ignore"):  # Whatever is not finite is refused where it could count.
        sse, bound, drift = sse_and_bound(X, weights, factor, limits, k, certificate)
    require(certificate.sse >= 0, "its SSE is negative or no number")
    close = abs(sse**0.5 - certificate.sse**0.5) <= SLACK * sse**0.5 + drift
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
    assumed = [np.empty((0, 2), np.int64)]
    for part in proof.parts:
        require_indices(part.members, len(home))
        require(len(part.members) <= len(home), "a part holds a group twice")
        require_indices(part.apart, len(part.members))
        assumed.append(home[part.members[part.apart]])
    found = are_among(np.vstack(assumed), forced[cannot_link], n)
    require(found, "it assumes a cannot-link that the constraints lack")


def sse_and_bound(
    X: ndarray,
    weights: ndarray,
    factor: ndarray | None,
    limits: Limits | None,
    k: int,
    certificate: Any,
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
    setting = Setting(k, certificate.unit / sse, 1 / unit**0.5, steps)
    if limits is not None:
        limits = limits._replace(loads=np.bincount(groups, limits.loads))
    whole = Members(*summarise(points, weights, groups))
    bound = parts_bound(whole, limits, certificate.parts, setting)
    return sse, max(bound**0.5 - drift, 0) ** 2 * sse, drift * sse**0.5


def parts_bound(whole: Members, limits: Limits | None, parts: Any, setting: Setting) -> float:
    """[2] The sum of the parts' bounds, and of the scatter in the weight that no part holds."""
    mass, means, scatter = whole
    used = np.zeros(len(mass))
    for part in parts:
        require(part.shares.shape == part.members.shape, "a part lacks its shares")
        require((part.shares > MIN_SHARE) & (part.shares < 2), "a part has an impossible share")
        np.add.at(used, part.members, part.shares)
    steps_of_sum = setting.steps + len(mass) + sum(len(part.members) for part in parts)
    require(steps_of_sum <= MAX_STEPS, "it is too large")
    bound = np.maximum(1 - used, 0) @ scatter
    for part in parts:
        members, shares = part.members, part.shares / np.maximum(used[part.members], 1)
        held = Members(mass[members] * shares, means[members], scatter[members] * shares)
        own_limits = None
        if limits is not None:
            setting.spend(10 * len(mass))
            own_limits = restricted(limits, members)
        bound += part_bound(held, own_limits, part, setting)
    require(np.isfinite(bound), "its bound is not finite")
    return bound * (1 - 8 * steps_of_sum * EPSILON)


def part_bound(members: Members, limits: Limits | None, part: Any, setting: Setting) -> float:
    """[3] The least bound of the part's leaves."""
    require_cover([leaf.decisions for leaf in part.leaves])
    require(len(part.members) > 0, "a part has no weight")
    frame = partition.frame_of(members, part, setting) if len(part.box) else None
    bounds = [np.inf]
    for leaf in part.leaves:
        setting.spend(100 * (len(part.members) + len(part.apart)) + setting.k**2)
        node = follow_pairs(len(part.members), part.apart, limits, leaf, setting.k)
        if has_no_clustering(node, leaf.clique, setting.k):
            continue
        if frame is None:  # Leaving out any decisions on regions only relaxes the leaf.
            bounds.append(semidefinite.leaf_bound(members, node, leaf, setting))
        else:
            bounds.append(partition.leaf_bound(members, frame, node, part, leaf, setting))
    return float(np.min(bounds))

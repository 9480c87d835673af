"""Conflicts among links, and their removal: steps 3 and 4 of Framework 1 in Wang et al. 2017."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.utils import check_array

from linkmeans.algorithms.colouring.decision import colour
from linkmeans.algorithms.local.starts import plainly_possible
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.search.driver import search
from linkmeans.data.arrays import Bools, Floats, Ints, distinct_pairs, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import InfeasibleConstraintsError, Interrupted, NoClusteringFoundError
from linkmeans.data.links import label_codes
from linkmeans.data.problem import Problem

Link = tuple[int, int, str]  # (row, row, "must" or "cannot")

_LINK_WEIGHT = 2.0  # outweighs the distances of an ordinary row, yet lets the data break ties
_SECONDS_TO_FIT = 0.2


@dataclass(frozen=True)
class CoherentLinks:
    """What ``remove_conflicts`` leaves. A coherence is the pair of coh(M) and coh(C)."""

    must_link: Ints  # (a, 2) free of conflicts
    cannot_link: Ints  # (b, 2) free of conflicts
    dropped: list[Link]  # weakest first
    tolerated: list[Link]  # conflicts that a threshold below 1 lets stay
    coherence_before: tuple[float, float]
    coherence: tuple[float, float]


def remove_conflicts(
    X: Any,
    n_clusters: int,
    *,
    must_link: Any = None,
    cannot_link: Any = None,
    partial_labels: Any = None,
    threshold: float = 1.0,
    true_labels: Any = None,
    time_limit: float | None = None,
) -> CoherentLinks:
    """Drop conflicting links, weakest first, until each kind's coherence reaches ``threshold``.

    Coherence is the share of links that are not conflicts. With ``true_labels``, a conflict is a
    link that they break, as in the paper. Without, the conflicts are links that a clustering
    has to break, and that do not fit back among the rest. Long must-links and short
    cannot-links are weak, and links that come from ``partial_labels`` are the strongest.
    """
    if not 0 <= threshold <= 1:
        raise ValueError(f"The coherence threshold must be from 0 to 1, not {threshold}.")
    X = check_array(X, dtype=np.float64)
    n = len(X)
    labelled = Constraints(n, partial_labels=partial_labels)
    must, sure_must = _merge(Constraints(n, must_link=must_link).must_link, labelled.must_link, n)
    given = Constraints(n, cannot_link=cannot_link).cannot_link
    cannot, sure_cannot = _merge(given, labelled.cannot_link, n)
    pairs = np.vstack([must, cannot])
    together = np.arange(len(pairs)) < len(must)

    lengths = rankdata(squared_norms(X[pairs[:, 0]] - X[pairs[:, 1]])) / (len(pairs) + 1)
    strengths = np.where(together, 1 - lengths, lengths)
    # Labels give way only if there are more classes than clusters, and then classes merge.
    crowded = any(group.shape[1] > n_clusters for group in labelled.cannot_groups)
    strengths[np.concatenate([sure_must, sure_cannot & (not crowded)])] = np.inf
    if true_labels is None:
        weights = _LINK_WEIGHT * (1 + strengths)
        conflicts = _conflicts(X, pairs, together, weights, n_clusters, Monitor(time_limit))
    else:
        truth = label_codes(true_labels, n)[pairs]
        conflicts = ((truth[:, 0] == truth[:, 1]) != together) & (truth >= 0).all(axis=1)

    kept = np.ones(len(pairs), bool)
    dropped: list[Link] = []
    tolerated: list[Link] = []

    def coherence(kind: Bools) -> float:
        return float(np.mean(~conflicts[kept & kind])) if (kept & kind).any() else 1.0

    before = coherence(together), coherence(~together)
    for link in sorted(np.flatnonzero(conflicts), key=strengths.__getitem__):
        kept[link] = coherence(together == together[link]) >= threshold
        first, second = pairs[link].tolist()
        entry = (first, second, "must" if together[link] else "cannot")
        (tolerated if kept[link] else dropped).append(entry)
    sound = pairs[~conflicts & together], pairs[~conflicts & ~together]
    return CoherentLinks(
        *sound, dropped, tolerated, before, (coherence(together), coherence(~together))
    )


def _merge(given: Ints, from_labels: Ints, n_rows: int) -> tuple[Ints, Bools]:
    """The distinct pairs, and which of them come from labels."""
    pairs, places = distinct_pairs(np.vstack([given, from_labels]), n_rows)
    return pairs, np.bincount(places[len(given) :], minlength=len(pairs)) > 0


def _conflicts(
    X: Floats, pairs: Ints, together: Bools, weights: Floats, k: int, monitor: Monitor
) -> Bools:
    """Cluster with soft links of these ``weights``, then put back the broken ones that fit.

    A link of infinite weight stays hard. Deciding what fits is graph colouring, so each attempt
    gets a moment only, and a link that is not shown to fit counts as a conflict.
    """
    rows, ends = np.unique(pairs.ravel(), return_inverse=True)
    ends, rng = ends.reshape(-1, 2), np.random.default_rng(0)

    def possible(kept: Bools) -> bool:
        must, cannot = ends[kept & together], ends[kept & ~together]
        try:
            links = Constraints(len(rows), must_link=must, cannot_link=cannot)
            if not plainly_possible(links, k):
                colour(links, k, rng, Monitor(_SECONDS_TO_FIT))
        except (InfeasibleConstraintsError, NoClusteringFoundError):
            return False
        return True

    if not len(rows) or possible(np.ones(len(pairs), bool)):
        return np.zeros(len(pairs), bool)
    hard, soft = np.isinf(weights), np.column_stack([ends, weights])
    problem = Problem(
        X[rows],
        min(k, len(rows)),
        must_link=ends[hard & together],
        cannot_link=ends[hard & ~together],
        soft_must_link=soft[~hard & together],
        soft_cannot_link=soft[~hard & ~together],
    )
    try:
        found = search(problem, monitor, rng, share=0.5)
    except Interrupted:  # Its clustering is of the linked rows only, and no answer for the caller.
        raise KeyboardInterrupt from None
    kept = (found.labels[ends[:, 0]] == found.labels[ends[:, 1]]) == together

    batches = [np.flatnonzero(~kept)[np.argsort(-weights[~kept], kind="stable")]]
    while batches and not monitor.expired:
        batch = batches.pop()
        kept[batch] = True
        if not possible(kept):
            kept[batch] = False
            batches += np.array_split(batch, 2)[::-1] if len(batch) > 1 else []
    return ~kept

"""Conflicts among links, and their removal: steps 3 and 4 of Framework 1 in Wang et al. 2017."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.utils import check_array

from linkmeans.algorithms.colouring import colour
from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Bools, Floats, Ints, distinct_pairs, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.links import label_codes

Link = tuple[int, int, str]  # (row, row, "must" or "cannot")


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
    link that they break, as in the paper. Without, the conflicts are a minimal set of weak links
    whose removal makes the rest possible in ``n_clusters``. Long must-links and short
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
    # Only too many classes can set labels against each other, and then two classes should merge.
    strengths += np.concatenate([2 * sure_must, sure_cannot])
    if true_labels is None:
        conflicts = _conflicts(pairs, together, strengths, n_clusters, Monitor(time_limit))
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


def _conflicts(pairs: Ints, together: Bools, strengths: Floats, k: int, monitor: Monitor) -> Bools:
    """Take the weakest link out of each clash, then put back those that turn out to fit."""
    rows, ends = np.unique(pairs.ravel(), return_inverse=True)
    ends = ends.reshape(-1, 2)
    place = {key: link for link, key in enumerate(zip(*ends.T.tolist(), together, strict=True))}
    kept = np.ones(len(pairs), bool)

    def clash() -> list[int]:
        must, cannot = ends[kept & together], ends[kept & ~together]
        try:
            if len(cannot):
                links = Constraints(len(rows), must_link=must, cannot_link=cannot)
                colour(links, k, np.random.default_rng(0), monitor)
        except InfeasibleConstraintsError as error:
            return [
                place[low, high, kind]
                for kind, groups in ((True, error.must_link), (False, error.cannot_link))
                for group in groups
                for low, high in combinations(sorted(group), 2)
            ]
        return []

    while witness := clash():
        kept[min(witness, key=strengths.__getitem__)] = False
    for link in sorted(np.flatnonzero(~kept), key=strengths.__getitem__, reverse=True):
        kept[link] = True
        kept[link] = not clash()
    return ~kept

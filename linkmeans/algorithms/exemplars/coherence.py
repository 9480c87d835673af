"""Conflicts among links, and their removal: steps 3 and 4 of Framework 1 in Wang et al. 2017."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.utils import check_array

from linkmeans.algorithms.colouring.decision import colour
from linkmeans.algorithms.local.assignment import with_grace
from linkmeans.algorithms.local.starts import plainly_possible
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.search.driver import search
from linkmeans.data.arrays import Bools, Floats, Ints, distinct_pairs, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError, Interrupted, NoClusteringFoundError
from linkmeans.data.links import label_codes
from linkmeans.data.problem import Problem
from linkmeans.data.row_names import RowNames

Link = tuple[int, int, str]  # (row, row, "must" or "cannot")

_LINK_WEIGHT = 2.0  # outweighs the distances of an ordinary row, yet lets the data break ties
_SEARCH_SHARE = 0.5  # of the time; the rest is for putting broken links back
_SECONDS_TO_PUT_BACK = 0.2  # for each attempt, as there may be one for each broken link


@dataclass(frozen=True)
class CoherentLinks:
    """What `remove_conflicts` leaves. Rows are positions.

    Attributes
    ----------
    must_link, cannot_link : ndarray of shape (n_links, 2)
        The links that are free of conflicts, with those that come from labels.
    dropped : list of (row, row, "must" or "cannot")
        The conflicts that were removed, weakest first.
    tolerated : list of (row, row, "must" or "cannot")
        The conflicts that a threshold below 1 lets stay.
    coherence_before, coherence : (float, float)
        The paper's coh(M) and coh(C), before the removal and after it.
    """

    must_link: Ints
    cannot_link: Ints
    dropped: list[Link]
    tolerated: list[Link]
    coherence_before: tuple[float, float]
    coherence: tuple[float, float]


def remove_conflicts(
    X: Any,
    n_clusters: int,
    *,
    must_link: Any = None,
    cannot_link: Any = None,
    partial_labels: Any = None,
    constraints: Constraints | None = None,
    threshold: float = 1.0,
    true_labels: Any = None,
    time_limit: float | None = None,
) -> CoherentLinks:
    """Drop conflicting links, weakest first, until each kind's coherence reaches ``threshold``.

    Coherence is the share of links that are not conflicts. Conflicts are links that a clustering
    has to break, and that do not fit back among the rest. Long must-links and short cannot-links
    are weak.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The data. With a data frame, a Series of labels is aligned by its index.
    n_clusters : int
        The number of clusters in which the links are to be possible.
    must_link, cannot_link : list of tuples, optional
        Pairs or groups of rows, which may contradict each other. Rows are positions, or else are
        named as in ``constraints``.
    partial_labels : array-like of shape (n_rows,), optional
        Known classes. The links that come from them are the strongest.
    constraints : Constraints, optional
        More hard links, and the way in which rows are named: ``Constraints(frame.index)`` for
        index labels, or ``Constraints(len(frame))`` for positions. Soft links are never conflicts.
    threshold : float, default=1
        The paper's ω, from 0 to 1.
    true_labels : array-like of shape (n_rows,), optional
        If they are given, a conflict is a link that they break, as in the paper.
    time_limit : float, optional
        Wall seconds. A link that there is no time to put back counts as a conflict.

    Returns
    -------
    CoherentLinks
        Its ``must_link`` and ``cannot_link`` are possible together, and ``dropped`` lists what was
        removed. Its rows are always positions.

    Examples
    --------
    >>> from linkmeans import remove_conflicts
    >>> X = [[0], [1], [10]]
    >>> kept = remove_conflicts(X, 2, must_link=[(0, 1), (1, 2)], cannot_link=[(0, 2)])
    >>> kept.dropped, kept.must_link.tolist()
    ([(1, 2, 'must')], [[0, 1]])
    """
    monitor = Monitor(time_limit)
    if not 0 <= threshold <= 1:
        raise ValueError(f"The coherence threshold must be from 0 to 1, not {threshold}.")
    data = check_array(X, dtype=np.float64)
    names = RowNames.of(X, len(data))
    given = Constraints.gather(names, constraints)
    # Each kind is read by itself, as together they may be impossible.
    must = np.vstack([given.must_link, Constraints(given.rows, must_link=must_link).must_link])
    cannot = np.vstack(
        [given.cannot_link, Constraints(given.rows, cannot_link=cannot_link).cannot_link]
    )
    labelled = Constraints(names, partial_labels=partial_labels)
    links = _ranked_links(data, must, cannot, labelled, n_clusters)
    if true_labels is None:
        conflicts = _conflicts(data, links, n_clusters, monitor)
    else:
        truth = label_codes(names.align(true_labels, "true_labels", partial=True), len(data))
        both_known = (truth[links.pairs] >= 0).all(axis=1)
        conflicts = both_known & ~links.kept_by(truth)
    return _drop_weakest(links, conflicts, threshold)


@dataclass(frozen=True)
class _RankedLinks:
    pairs: Ints  # (e, 2) rows
    together: Bools  # (e,) true for a must-link
    strengths: Floats  # (e,) from 0 to 1, and infinite for a link that never gives way

    def kept_by(self, labels: Ints) -> Bools:
        return (labels[self.pairs[:, 0]] == labels[self.pairs[:, 1]]) == self.together


def _ranked_links(
    X: Floats, must: Ints, cannot: Ints, labelled: Constraints, k: int
) -> _RankedLinks:
    """The given links and those of the labels, each with a strength by the rank of its length."""
    must, must_from_labels = _merge(must, labelled.must_link, len(X))
    cannot, cannot_from_labels = _merge(cannot, labelled.cannot_link, len(X))
    pairs = np.vstack([must, cannot])
    together = np.arange(len(pairs)) < len(must)
    ranks = rankdata(squared_norms(X[pairs[:, 0]] - X[pairs[:, 1]])) / (len(pairs) + 1)
    strengths = np.where(together, 1 - ranks, ranks)
    # Labels give way only if there are more classes than clusters, and then classes merge.
    from_labels = np.concatenate([must_from_labels, cannot_from_labels])
    too_many_classes = any(group.shape[1] > k for group in labelled.cannot_groups)
    firm = from_labels & together if too_many_classes else from_labels
    strengths[firm] = np.inf
    return _RankedLinks(pairs, together, strengths)


def _merge(given: Ints, from_labels: Ints, n_rows: int) -> tuple[Ints, Bools]:
    """The distinct pairs, and which of them come from labels."""
    pairs, places = distinct_pairs(np.vstack([given, from_labels]), n_rows)
    return pairs, np.bincount(places[len(given) :], minlength=len(pairs)) > 0


def _drop_weakest(links: _RankedLinks, conflicts: Bools, threshold: float) -> CoherentLinks:
    """Step 4. A conflict is dropped while the coherence of its kind is below the threshold."""
    of_kind = {"must": links.together, "cannot": ~links.together}
    n_left = {kind: int(np.sum(which)) for kind, which in of_kind.items()}
    n_sound = {kind: int(np.sum(which & ~conflicts)) for kind, which in of_kind.items()}

    def coherence(kind: str) -> float:
        return n_sound[kind] / n_left[kind] if n_left[kind] > 0 else 1.0

    before = coherence("must"), coherence("cannot")
    dropped: list[Link] = []
    tolerated: list[Link] = []
    for link in sorted(np.flatnonzero(conflicts), key=links.strengths.__getitem__):
        first, second = links.pairs[link].tolist()
        kind = "must" if links.together[link] else "cannot"
        if coherence(kind) < threshold:
            dropped.append((first, second, kind))
            n_left[kind] -= 1
        else:
            tolerated.append((first, second, kind))
    return CoherentLinks(
        must_link=links.pairs[of_kind["must"] & ~conflicts],
        cannot_link=links.pairs[of_kind["cannot"] & ~conflicts],
        dropped=dropped,
        tolerated=tolerated,
        coherence_before=before,
        coherence=(coherence("must"), coherence("cannot")),
    )


def _conflicts(X: Floats, links: _RankedLinks, k: int, monitor: Monitor) -> Bools:
    """Step 3. Cluster the linked rows with soft links, then put back the broken ones that fit.

    Deciding what fits is graph colouring. Whether all links do gets the colouring's own time cap.
    Later attempts get a moment only, and a link that is not shown to fit counts as a conflict.
    """
    rows, ends = np.unique(links.pairs.ravel(), return_inverse=True)
    links = _RankedLinks(ends.reshape(-1, 2), links.together, links.strengths)
    rng = np.random.default_rng(0)

    def possible(chosen: Bools, deadline: Deadline) -> bool:
        must = links.pairs[chosen & links.together]
        cannot = links.pairs[chosen & ~links.together]
        try:
            constraints = Constraints(len(rows), must_link=must, cannot_link=cannot)
            if not plainly_possible(constraints, k):
                colour(constraints, k, rng, deadline)
        except (InfeasibleConstraintsError, NoClusteringFoundError):
            return False
        return True

    every_link = np.ones(len(links.pairs), bool)
    if len(rows) == 0 or possible(every_link, with_grace(monitor)):
        return ~every_link

    kept = links.kept_by(_cluster_softly(X[rows], links, k, monitor, rng))
    broken = np.flatnonzero(~kept)
    # A batch that does not fit as a whole is halved, and its stronger half is tried first.
    batches = [broken[np.argsort(-links.strengths[broken], kind="stable")]]
    while batches and not monitor.expired:
        batch = batches.pop()
        kept[batch] = True
        if not possible(kept, Deadline(_SECONDS_TO_PUT_BACK)):
            kept[batch] = False
            if len(batch) > 1:
                stronger, weaker = np.array_split(batch, 2)
                batches += [weaker, stronger]
    return ~kept


def _cluster_softly(
    X: Floats, links: _RankedLinks, k: int, monitor: Monitor, rng: np.random.Generator
) -> Ints:
    """Labels under the links made soft, but for those that never give way."""
    hard = np.isinf(links.strengths)
    weighted = np.column_stack([links.pairs, _LINK_WEIGHT * (1 + links.strengths)])
    problem = Problem(
        X,
        min(k, len(X)),
        must_link=links.pairs[hard & links.together],
        cannot_link=links.pairs[hard & ~links.together],
        soft_must_link=weighted[~hard & links.together],
        soft_cannot_link=weighted[~hard & ~links.together],
    )
    try:
        return search(problem, monitor, rng, share=_SEARCH_SHARE).labels
    except Interrupted:  # Its clustering is of the linked rows only, and no answer for the caller.
        raise KeyboardInterrupt from None

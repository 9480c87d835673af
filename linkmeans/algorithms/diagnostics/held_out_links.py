"""Cross-validation of links: how well a clustering keeps those that it was not shown.

Rows are held out, not links. A link that is merely left out is often implied by the rest, through
a chain of must-links or a shared label, and is then kept whatever the clustering is worth. A
held-out row stays in the data and loses all its links, so nothing is implied about it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.graphs import link_matrix

_FOLDS = 3
_ENOUGH_ROWS = 1000  # once so many are held out, a further fold is not worth its fits


def folds(links: Constraints, rng: np.random.Generator) -> list[Ints]:
    """Disjoint sets of linked rows, to be held out in turn. There are none without links."""
    soft = links.soft_pairs[links.soft_weights > 0]
    linked = np.unique(np.concatenate([links.must_link, links.cannot_link, soft]))
    # Dealing out each closure's rows in turn leaves a part of every class to learn from.
    linked = rng.permutation(linked)
    linked = linked[np.argsort(links.closure_of[linked], kind="stable")]
    chosen: list[Ints] = []
    for fold in range(min(_FOLDS, len(linked))):
        if sum(map(len, chosen)) < _ENOUGH_ROWS:
            chosen.append(linked[fold::_FOLDS])
    return chosen


def without_rows(links: Constraints, held_out: Ints) -> Constraints:
    """All that the ``links`` say of the other rows."""
    others = np.delete(np.arange(links.n_rows), held_out)
    kept = links[others]
    soft = np.column_stack([others[kept.soft_pairs], kept.soft_weights])
    return Constraints(
        links.n_rows,
        must_link=others[kept.must_link],
        cannot_link=others[kept.cannot_link],
        soft_must_link=soft[kept.soft_together],
        soft_cannot_link=soft[~kept.soft_together],
    )


@dataclass(frozen=True)
class Agreement:
    """For each held-out row, the share of its links that were kept, less the share due to chance.

    Rows without links of a kind are left out of that kind.
    """

    must: Floats
    cannot: Floats

    @classmethod
    def of(cls, links: Constraints, held_out: Ints, labels: Ints) -> "Agreement":
        """How well ``labels`` keep the stated and the implied links of the ``held_out`` rows."""
        shares = np.bincount(labels) / len(labels)
        together_by_chance = shares @ shares
        must, cannot = _shares_in_own_cluster(links, held_out, labels)
        return cls(must - together_by_chance, together_by_chance - cannot)

    @classmethod
    def pooled(cls, parts: list["Agreement"]) -> "Agreement":
        must = np.concatenate([part.must for part in parts])
        cannot = np.concatenate([part.cannot for part in parts])
        return cls(must, cannot)

    @property
    def score(self) -> float:
        """Youden's J: 0 for clusters that are unrelated to the links, and 1 if all are kept.

        Many clusters keep cannot-links and few keep must-links, by chance alone. With that taken
        off, links of only one kind favour neither, though they cannot score 1.
        """
        return float(sum(kind.mean() for kind in (self.must, self.cannot) if len(kind)))

    def standard_error(self, other: "Agreement") -> float:
        """Of the difference between the scores of two clusterings, on the same held-out rows."""
        variance = 0.0
        for differences in (self.must - other.must, self.cannot - other.cannot):
            if len(differences):
                count = len(differences) / 2  # A link is seen from both its ends.
                # A few links may all agree by luck, so one more that differs is allowed for.
                variance += (differences.var() + 1 / count) / count
        return float(np.sqrt(variance))


def _shares_in_own_cluster(links: Constraints, rows: Ints, labels: Ints) -> tuple[Floats, Floats]:
    """For each row, the share of its must-linked and of its cannot-linked rows in its cluster."""
    n, m = links.n_rows, links.n_closures
    in_cluster = sparse.csr_matrix((np.ones(n), (np.arange(n), labels)))  # (n, k)
    by_closure = sparse.csr_matrix((np.ones(n), (links.closure_of, labels)))  # (m, k)
    closures = links.closure_of[rows]

    # Each row's partners, counted by cluster.
    must = by_closure[closures] - in_cluster[rows]
    cannot = (_both_ways(links.closure_links, m) @ by_closure)[closures]
    stated = links.soft_weights > 0
    must += _both_ways(links.soft_pairs[stated & links.soft_together], n)[rows] @ in_cluster
    cannot += _both_ways(links.soft_pairs[stated & ~links.soft_together], n)[rows] @ in_cluster

    def shares(partners: sparse.csr_matrix) -> Floats:
        in_all = np.ravel(partners.sum(axis=1))
        in_own = np.ravel(partners.multiply(in_cluster[rows]).sum(axis=1))
        return in_own[in_all > 0] / in_all[in_all > 0]

    return shares(must), shares(cannot)


def _both_ways(pairs: Ints, size: int) -> sparse.csr_matrix:
    one_way = link_matrix(pairs, size)
    return one_way + one_way.T

"""What the user knows about the rows: hard links, groups, partial labels and soft links."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from linkmeans.data.arrays import Bools, Floats, Ints, distinct_pairs
from linkmeans.data.errors import InfeasibleConstraintsError, Pair
from linkmeans.data.limits import MAX_CANNOT_LINKS, check_size
from linkmeans.data.links import label_array, parse_labels, parse_links, parse_soft_links, stars
from linkmeans.data.row_names import RowNames

_PARSERS: dict[str, Callable[[Any, RowNames, str], Any]] = {
    "must_link": parse_links,
    "cannot_link": parse_links,
    "partial_labels": parse_labels,
    "soft_must_link": parse_soft_links,
    "soft_cannot_link": parse_soft_links,
}
LINK_KEYWORDS = tuple(_PARSERS)
_MERGING_PASSES = 2  # leave so few links of any usual graph that networkx is quick on them


class Constraints:
    """Links between rows, as one object that stays right when rows are subset or reordered.

    It is indexed like the data: ``constraints[positions]`` renumbers its links and keeps what
    absent rows imply, as cross-validation needs.

    Parameters
    ----------
    rows : int or pandas.Index
        The number of rows, to name them by position; or a data frame's index, to name them by
        label.
    must_link, cannot_link : list of tuples, optional
        Rows that share a cluster, and rows of which no two do. An entry is a pair or a
        longer group.
    partial_labels : array-like of shape (n_rows,), optional
        Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
        unknown.
    soft_must_link, soft_cannot_link : list of (row, row, weight), optional
        Links that may be broken, at a price. A weight of 1 costs as much as an average row would
        with no clustering at all.

    Attributes
    ----------
    must_link : ndarray of shape (a, 2)
        Positions, as in all attributes. A group is held as pairs with its first row.
    cannot_groups : list of ndarray of shape (count, size)
        The rows of a line are mutually cannot-linked.
    soft_pairs : ndarray of shape (s, 2)
        The soft links.
    soft_weights, soft_together : ndarray of shape (s,)
        Their weights, and which of them are must-links.
    closure_of : ndarray of shape (n_rows,)
        Each row's must-link closure, numbered in order of appearance.
    first_rows : ndarray of shape (n_closures,)
        Each closure's first row.
    partial_labels : ndarray of shape (n_rows,) or None
        The labels as they were given, in the order of the rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from linkmeans import Constraints
    >>> known = Constraints(pd.Index(["ash", "elm", "oak"]), must_link=[("ash", "oak")])
    >>> known.closure_of.tolist(), known[[2, 0]].closure_of.tolist()
    ([0, 1, 0], [0, 0])
    """

    def __init__(
        self,
        rows: "int | pd.Index | RowNames",
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        soft_must_link: Any = None,
        soft_cannot_link: Any = None,
    ) -> None:
        self.rows = RowNames.given_as(rows)
        self.n_rows = self.rows.count
        given = {
            "must_link": must_link,
            "cannot_link": cannot_link,
            "partial_labels": partial_labels,
            "soft_must_link": soft_must_link,
            "soft_cannot_link": soft_cannot_link,
        }
        self._combine(self._parse(given))
        self.partial_labels = self._aligned(partial_labels)

    def _aligned(self, partial_labels: Any) -> np.ndarray | None:
        if partial_labels is None:
            return None
        return label_array(self.rows.align(partial_labels, "partial_labels", partial=True))

    def _labels_of(self, rows: Ints) -> np.ndarray | None:
        return None if self.partial_labels is None else self.partial_labels[rows]

    def _parse(self, links: dict[str, Any]) -> dict[str, Any]:
        return {kind: _PARSERS[kind](given, self.rows, kind) for kind, given in links.items()}

    def _combine(self, by_kind: dict[str, Any]) -> None:
        """Set the attributes from each kind's links, which are kept for ``replace``."""
        self._by_kind = by_kind
        same_label, one_per_label = by_kind["partial_labels"]
        self.must_link = stars([*by_kind["must_link"], same_label])
        self.cannot_groups: list[Ints] = list(by_kind["cannot_link"])
        if len(one_per_label) > 1:
            self.cannot_groups.append(one_per_label[None])

        together, apart = by_kind["soft_must_link"], by_kind["soft_cannot_link"]
        self.soft_pairs: Ints = np.concatenate([together[0], apart[0]])
        self.soft_weights: Floats = np.concatenate([together[1], apart[1]])
        self.soft_together: Bools = np.arange(len(self.soft_pairs)) < len(together[0])

        self.first_rows, self.closure_of = _closures(self.must_link, self.n_rows)
        self._refuse_contradiction()

    @classmethod
    def gather(
        cls, rows: RowNames, constraints: "Constraints | None" = None, **links: Any
    ) -> "Constraints":
        """The ready-made ``constraints`` on these ``rows``, or else those of the ``links``."""
        if constraints is None:
            return cls(rows, **links)
        if not isinstance(constraints, cls):
            raise ValueError("constraints must be a linkmeans.Constraints object.")
        if given := [name for name, value in links.items() if value is not None]:
            raise ValueError(f"Pass {given[0]} inside constraints, not beside it.")
        if len(constraints) != rows.count:
            raise ValueError(f"constraints is for {len(constraints)} rows, but X has {rows.count}.")
        own = constraints.rows
        if not own.by_label or rows.index is None or rows.index.equals(own.index):
            return constraints
        order = own.positions(rows.index.to_numpy(), "X")
        if not rows.index.is_unique:
            raise ValueError("X repeats index labels, so it has other rows than constraints.")
        return constraints._reordered(order)

    def _reordered(self, order: Ints) -> "Constraints":
        """All the rows in another ``order``. Unlike in a subset, each link keeps its kind."""
        place = np.argsort(order)
        by_kind: dict[str, Any] = {}
        for kind, parsed in self._by_kind.items():
            if _PARSERS[kind] is parse_soft_links:
                pairs, weights = parsed
                by_kind[kind] = np.sort(place[pairs], axis=1), weights
            else:
                by_kind[kind] = [place[positions] for positions in parsed]
        reordered = Constraints(self.rows.take(order))
        reordered._combine(by_kind)
        reordered.partial_labels = self._labels_of(order)
        return reordered

    def replace(self, **links: Any) -> "Constraints":
        """The same constraints with other links of some kinds, given as to the constructor."""
        if not links:
            return self
        changed = Constraints(self.rows)
        changed._combine(self._by_kind | self._parse(links))
        changed.partial_labels = self._aligned(links.get("partial_labels", self.partial_labels))
        return changed

    def by_position(self) -> "Constraints":
        """The same links, without the names of rows and classes, so that a model may keep them."""
        nameless = self.named_by(RowNames(self.n_rows))
        nameless.partial_labels = None
        return nameless

    def named_by(self, rows: RowNames) -> "Constraints":
        """The same links, on ``rows`` that say how further ones are to be read."""
        renamed = copy(self)
        renamed.rows = rows
        return renamed

    @property
    def n_closures(self) -> int:
        return len(self.first_rows)

    @cached_property
    def cannot_link(self) -> Ints:
        """(b, 2) cannot-linked rows. Labels give one pair for two classes, not for two rows."""
        count = sum(group.size * (group.shape[1] - 1) // 2 for group in self.cannot_groups)
        check_size("The number of cannot-links", count, MAX_CANNOT_LINKS, "Use fewer groups.")
        pairs = [
            group[:, np.transpose(np.triu_indices(group.shape[1], 1))].reshape(-1, 2)
            for group in self.cannot_groups
        ]
        return np.concatenate([np.empty((0, 2), np.int64), *pairs])

    @cached_property
    def closure_links(self) -> Ints:
        """(e, 2) the distinct pairs p < q of cannot-linked closures."""
        return distinct_pairs(self.closure_of[self.cannot_link], self.n_closures)[0]

    def broken(self, labels: Ints) -> tuple[Ints, Ints]:
        """The must-links and the cannot-links that ``labels`` break."""
        return (
            self.must_link[~_together(labels, self.must_link)],
            self.cannot_link[_together(labels, self.cannot_link)],
        )

    def broken_soft(self, labels: Ints) -> Bools:
        """Which of the soft links ``labels`` break."""
        return _together(labels, self.soft_pairs) != self.soft_together

    def witness(self, closure_links: Iterable[Pair]) -> tuple[list[Pair], list[Pair]]:
        """The must-links and cannot-links between rows that give rise to ``closure_links``."""
        links, places = distinct_pairs(self.closure_of[self.cannot_link], self.n_closures)
        source = np.empty_like(links)
        source[places] = self.cannot_link
        wanted = np.sort(np.array(list(closure_links)), axis=1)
        key = np.array([self.n_closures, 1])  # turns a pair into one number, in the same order
        cannot = source[np.searchsorted(links @ key, wanted @ key)]
        return self._chains(cannot.ravel()), cannot.tolist()

    def clash(
        self,
        reason: str,
        must_link: Iterable[Pair] = (),
        cannot_link: Iterable[Sequence[int]] = (),
        enough_clusters: int | None = None,
    ) -> InfeasibleConstraintsError:
        """The error for links that are proved impossible, which names rows as the user did."""
        index = self.rows.index if self.rows.by_label else None
        return InfeasibleConstraintsError(reason, must_link, cannot_link, enough_clusters, index)

    def _chains(self, rows: Ints) -> list[Pair]:
        """Shortest must-link chains that join those of ``rows`` that share a closure."""
        relevant = np.isin(self.closure_of[self.must_link[:, 0]], self.closure_of[rows])
        graph = nx.Graph(self.must_link[relevant].tolist())
        anchors: dict[int, int] = {}
        chains: dict[frozenset[int], Pair] = {}
        for row in rows.tolist():
            anchor = anchors.setdefault(self.closure_of[row], row)
            if anchor != row:
                path = nx.shortest_path(graph, anchor, row)
                chains |= {frozenset(link): link for link in pairwise(path)}
        return list(chains.values())

    def refuse_groups_above(self, n_clusters: int) -> None:
        """Raise for a cannot-link group that is too large, before it is spelled out as pairs."""
        only_group = sum(map(len, self.cannot_groups)) == 1
        for group in self.cannot_groups:
            if group.shape[1] > n_clusters:
                raise self.clash(
                    f"{group.shape[1]} rows must all be in different clusters, through a "
                    f"cannot-link or different labels, but the number of clusters is {n_clusters}",
                    cannot_link=[group[0, : n_clusters + 1].tolist()],
                    enough_clusters=group.shape[1] if only_group else None,
                )

    def _refuse_contradiction(self) -> None:
        for group in self.cannot_groups:
            closures = np.sort(self.closure_of[group], axis=1)
            repeated = closures[:, 1:] == closures[:, :-1]
            if not repeated.any():
                continue
            line, place = np.argwhere(repeated)[0]
            rows = group[line][self.closure_of[group[line]] == closures[line, place]][:2]
            reason = "a chain of must-links joins two rows that are cannot-linked"
            if rows[0] == rows[1]:
                reason = "a row is cannot-linked to itself"
            raise self.clash(reason, self._chains(rows), [rows.tolist()])

    @property
    def shape(self) -> tuple[int]:
        return (self.n_rows,)

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, key: Any) -> "Constraints":
        """The constraints on a subset of the rows, with those implied through absent rows."""
        rows = np.atleast_1d(np.arange(self.n_rows)[key])
        positions = np.arange(len(rows))
        # An absent row hands its links on to a present row of its closure, if there is one.
        stand_in = np.full(self.n_closures, -1)
        stand_in[self.closure_of[rows]] = positions
        renumbered = stand_in[self.closure_of]
        renumbered[rows] = positions

        must = np.column_stack([stand_in[self.closure_of[rows]], positions])
        cannot = renumbered[self.cannot_link]
        soft = np.column_stack([renumbered[self.soft_pairs], self.soft_weights])
        present = (soft >= 0).all(axis=1)
        subset = Constraints(
            len(rows),
            must_link=must,
            cannot_link=cannot[(cannot >= 0).all(axis=1)],
            soft_must_link=soft[present & self.soft_together],
            soft_cannot_link=soft[present & ~self.soft_together],
        )
        subset.rows = self.rows.take(rows)
        subset.partial_labels = self._labels_of(rows)
        return subset

    def __repr__(self) -> str:
        return f"<Constraints on {self.n_rows} rows in {self.n_closures} closures>"


def _together(labels: Ints, pairs: Ints) -> Bools:
    return labels[pairs[:, 0]] == labels[pairs[:, 1]]


def _closures(must_link: Ints, n_rows: int) -> tuple[Ints, Ints]:
    """Connected components of the must-links: each one's first row, and each row's component."""
    rows = np.arange(n_rows)
    first, links = rows.copy(), must_link
    # Merging rows into their lowest partner first keeps large groups and dense links out of the
    # graph, where each link costs microseconds.
    for _ in range(_MERGING_PASSES):
        np.minimum.at(first, np.maximum(*links.T), np.minimum(*links.T))
        while (first != first[first]).any():
            first = first[first]
        links = first[links]
        links = links[links[:, 0] != links[:, 1]]
    graph = nx.Graph()
    graph.add_edges_from(distinct_pairs(links, n_rows)[0].tolist())
    for component in nx.connected_components(graph):
        first[list(component)] = min(component)
    first = first[first]
    return rows[first == rows], (np.cumsum(first == rows) - 1)[first]

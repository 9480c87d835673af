"""From the master's prices to a leaf of the certificate, by a search of the boxes."""

import numpy as np

from linkmeans.algorithms.exact.bounding import UNIT_ROUNDOFF
from linkmeans.algorithms.exact.partition.boxes import Boxes, search_boxes
from linkmeans.algorithms.exact.partition.master import Master
from linkmeans.algorithms.exact.partition.reach import Reach
from linkmeans.data.certificate import Leaf
from linkmeans.data.deadline import Deadline

_MAX_BOXES = 4_000_000  # at one node
_MAX_CORNERS = 90_000_000  # boxes × axes, below the checker's cap
_ALLOWANCE = 64  # The checker's [10] has 32. Ours lies above, so it confirms our claim.


class Confirmation:
    """The searches at one node."""

    def __init__(self, master: Master, reach: Reach, roundings: float) -> None:
        """``roundings`` is K of [10], but for the node's links and decisions."""
        self.master, self.frame, self.reach, self.roundings = master, master.frame, reach, roundings
        self.searched_at = 0  # the master's work at the last search
        self._work = 0  # of that search

    def search(self, margin: float, deadline: Deadline) -> list[Boxes] | None:
        """A tree of boxes for each kind of cluster, unless time or the bound's reach ends."""
        master, reach, trees = self.master, self.reach, list[Boxes]()
        for_each = margin * self.frame.cost / master.k
        max_boxes = min(_MAX_BOXES, _MAX_CORNERS // self.frame.n_axes)
        work = n_boxes = 0
        for kind, gain in enumerate(master.best_gains):
            room = max_boxes - n_boxes, reach.allowed_work(margin) - work
            tree = search_boxes(master, kind, gain, for_each, self._rounding, *room, deadline)
            if tree is None:
                reach.exceeded = not deadline.expired
                return None
            trees.append(tree)
            work, n_boxes = work + tree.work, n_boxes + len(tree.axes)
        reach.record(margin, work, replaced_work=self._work)
        self._work, self.searched_at = work, master.work
        return trees

    @property
    def _rounding(self) -> float:
        """The allowance of [10], for each unit of Λ."""
        items = self.master.items
        terms = self.roundings + len(items.links) + len(self.master.counts)
        return _ALLOWANCE * UNIT_ROUNDOFF * terms

    def leaf(self, trees: list[Boxes]) -> tuple[float, Leaf]:
        """The bound (P) less the allowance for rounding, and the record for the checker."""
        master, frame = self.master, self.frame
        magnitude = abs(master.variables).sum()
        maxima = np.array([tree.maximum for tree in trees]) + 2 * self._rounding * magnitude
        between = master.bound(maxima)
        axes = np.concatenate([tree.axes for tree in trees])
        cuts = np.concatenate([tree.cuts for tree in trees])
        # A certificate counts costs in the whole SSE, and loads in their total.
        m = frame.cost
        return between, Leaf(
            group_prices=master.prices / m,
            region_prices=master.region_prices / m,
            links=master.items.links.astype(np.int32),
            triples=master.triples.members.astype(np.int32),
            triple_prices=master.triples.prices / m,
            axes=axes,
            cuts=np.where(axes < 0, cuts, cuts * frame.length_unit),
        )

"""Links between new rows. Only the rows that they touch need a table of costs."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import connected_components

from linkmeans.algorithms.colouring.decision import colour
from linkmeans.data.arrays import Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.graphs import link_matrix

_CELLS_PER_BATCH = 2**22  # of the table of costs, unless a single component has more


def relabel_linked_rows(
    labels: Ints, links: Constraints, k: int, decode: Callable[[Ints, Constraints], Ints]
) -> None:
    """Make the ``labels`` keep the ``links``. ``decode`` labels some rows under their own links."""
    try:
        for rows in _batches(links, _CELLS_PER_BATCH // k + 1):
            labels[rows] = decode(rows, links[rows])
    except InfeasibleConstraintsError:
        # That clash counts the rows of a batch. This raises it in the user's terms.
        colour(links, k, np.random.default_rng(0), Deadline(), None)
        raise


def _batches(links: Constraints, size: int) -> list[Ints]:
    """The linked rows, about ``size`` at a time. No link leaves its batch."""
    pairs = np.concatenate([links.must_link, links.cannot_link, links.soft_pairs])
    component = connected_components(link_matrix(pairs, links.n_rows), directed=False)[1]
    rows = np.unique(pairs)
    counts = np.bincount(component[rows])
    batch_of_row = ((np.cumsum(counts) - counts) // size)[component[rows]]
    return [rows[batch_of_row == batch] for batch in np.unique(batch_of_row)]

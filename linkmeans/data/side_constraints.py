"""Linear constraints on the assignment x[row, cluster], as plain arrays."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints

# Of the sum of a constraint's coefficients. A bound may be missed by rounding errors this large, so
# that 0.1 · 30 rows count as 3.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class SideConstraints:
    """r named constraints ``lower`` ≤ ``matrix`` · x ≤ ``upper``, on rows or on their closures.

    The coefficient of x[i, j] is in column i·k + j. A missing bound is infinite.
    """

    n_clusters: int
    names: tuple[str, ...]
    matrix: sparse.csr_array  # (r, n·k)
    lower: Floats  # (r,)
    upper: Floats  # (r,)
    tolerance: Floats  # (r,) by which a constraint that is kept may miss its bounds

    def __len__(self) -> int:
        return len(self.names)

    @property
    def n_rows(self) -> int:
        return self.matrix.shape[1] // self.n_clusters

    @classmethod
    def stacked(cls, parts: list["SideConstraints"]) -> "SideConstraints":
        """All constraints of the ``parts``, in their order."""
        return cls(
            n_clusters=parts[0].n_clusters,
            names=tuple(name for part in parts for name in part.names),
            matrix=sparse.vstack([part.matrix for part in parts], format="csr"),
            lower=np.concatenate([part.lower for part in parts]),
            upper=np.concatenate([part.upper for part in parts]),
            tolerance=np.concatenate([part.tolerance for part in parts]),
        )

    def only(self, chosen: Ints | list[int]) -> "SideConstraints":
        """The constraints with these numbers."""
        return SideConstraints(
            n_clusters=self.n_clusters,
            names=tuple(self.names[number] for number in chosen),
            matrix=self.matrix[chosen],
            lower=self.lower[chosen],
            upper=self.upper[chosen],
            tolerance=self.tolerance[chosen],
        )

    def contracted(self, closure_of: Ints, n_closures: int) -> "SideConstraints":
        """The same constraints on y[closure, cluster]: a closure sums its rows' coefficients."""
        k, entries = self.n_clusters, self.matrix.tocoo()
        row, cluster = np.divmod(entries.col, k)
        places = entries.row, closure_of[row] * k + cluster
        matrix = sparse.csr_array((entries.data, places), (len(self), n_closures * k))
        matrix.eliminate_zeros()
        return replace(self, matrix=matrix)

    def values(self, labels: Ints) -> Floats:
        """(r,) the left sides at a clustering."""
        x = np.zeros((len(labels), self.n_clusters))
        x[np.arange(len(labels)), labels] = 1
        return self.matrix @ x.ravel()

    def broken(self, labels: Ints) -> Ints:
        """The numbers of the constraints that a clustering breaks."""
        return outside(self.values(labels), self.lower, self.upper, self.tolerance)

    def cluster_hashes(self) -> list[int]:
        """A number for each cluster. Two whose numbers differ cannot trade places."""
        entries = self.matrix.tocoo()
        row, cluster = np.divmod(entries.col.astype(np.int64), self.n_clusters)
        terms = pd.DataFrame({"row": row, "coefficient": entries.data})
        hashes = np.zeros(self.n_clusters, np.uint64)
        np.add.at(hashes, cluster, pd.util.hash_pandas_object(terms, index=False).to_numpy())
        return hashes.tolist()

    @cached_property
    def _mentions(self) -> sparse.csr_array:
        """(k, r) not zero where a constraint has a term in a cluster."""
        entries = self.matrix.tocoo()
        places = entries.col % self.n_clusters, entries.row
        return sparse.csr_array((np.ones(entries.nnz), places), (self.n_clusters, len(self)))

    def allow_swap(self, one: int, other: int) -> bool:
        """Whether these are the same constraints after two clusters have traded their numbers."""
        k = self.n_clusters
        affected = self.only(np.unique(self._mentions[[one, other]].indices))
        numbers = np.arange(k)
        numbers[[one, other]] = other, one
        return affected._contents(numbers) == affected._contents(np.arange(k))

    def _contents(self, numbers: Ints) -> Counter:
        """The constraints without their names or order, once cluster j is called numbers[j]."""
        row, cluster = np.divmod(self.matrix.indices, self.n_clusters)
        columns = row * self.n_clusters + numbers[cluster]
        contents: Counter = Counter()
        for number in range(len(self)):
            entries = np.arange(*self.matrix.indptr[number : number + 2])
            entries = entries[columns[entries].argsort()]
            terms = columns[entries].tobytes(), self.matrix.data[entries].tobytes()
            contents[(*terms, self.lower[number], self.upper[number])] += 1
        return contents


def rounding_tolerance(coefficients: Floats) -> float:
    """By how much rounding alone can make a sum of some of the ``coefficients`` miss a bound."""
    return float(_ROUNDING * np.abs(coefficients).sum())


def outside(values: Floats, lower: Floats, upper: Floats, tolerance: Floats | float) -> Ints:
    """The positions of the ``values`` that miss their bounds."""
    return np.flatnonzero((values < lower - tolerance) | (values > upper + tolerance))

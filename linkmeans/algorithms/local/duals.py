"""Near-optimal multipliers for an assignment under linear constraints, without a solver."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from linkmeans.data.arrays import Floats
from linkmeans.data.deadline import Deadline

_STEPS_PER_WIDTH = 30


class SmoothedDual:
    """The Lagrangian dual of min costs · y, for (m, k) memberships with lower ≤ A·y ≤ upper."""

    def __init__(self, matrix: sparse.csr_array, lower: Floats, upper: Floats) -> None:
        # One variable of 0 or more for each finite bound, of the constraints G·y ≤ h.
        identity = sparse.eye_array(len(lower), format="csr")
        bounded = np.flatnonzero(np.isfinite(np.append(upper, lower)))
        self._signs = sparse.vstack([identity, -identity], format="csr")[bounded]
        self._G = self._signs @ matrix
        self._transposed = self._G.T.tocsr()
        self._h = np.append(upper, -lower)[bounded]

    def multipliers(self, costs: Floats, widths: Iterable[float], deadline: Deadline) -> Floats:
        """λ, positive at an upper bound, that maximises Σ_l min_j (costs + Aᵀλ)_lj − λ · bounds.

        The minimum is smoothed over each of the ``widths`` in turn, or until the ``deadline``.
        """
        duals = np.zeros(len(self._h))

        def stop_if_late(_duals: Floats) -> None:
            if deadline.expired:
                raise StopIteration

        for width in widths:
            if len(duals) == 0 or deadline.expired:
                break
            duals = minimize(
                self._negated,
                duals,
                args=(costs, width),
                method="L-BFGS-B",
                jac=True,
                bounds=Bounds(0, np.inf),
                callback=stop_if_late,
                options={"maxiter": _STEPS_PER_WIDTH},
            ).x
        return self._signs.T @ duals

    def _negated(self, duals: Floats, costs: Floats, width: float) -> tuple[float, Floats]:
        """Minus the smoothed dual, and its gradient."""
        table = np.ascontiguousarray((costs + (self._transposed @ duals).reshape(costs.shape)).T)
        least = table.min(axis=0)
        odds = np.exp((least - table) / width)
        totals = odds.sum(axis=0)
        value = least.sum() - width * np.log(totals).sum() - self._h @ duals
        return -value, self._h - self._G @ (odds / totals).T.ravel()

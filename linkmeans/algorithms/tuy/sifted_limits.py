"""Size limits and side constraints in an LP (25) of which the solver gets only some closures."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from linkmeans.algorithms.local.duals import SmoothedDual
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.models.linear_constraints import coarsened, normalised, on_members

# The widths of the smoothing, as shares of a cut's mean coefficient. Each run starts the next.
_WIDTHS = (1e-1, 1e-2, 1e-3, 1e-4)
_CANCELLED = 1e-10  # A smaller sum of normalised coefficients is a rounding error.


class SiftedLimits:
    """The limits of the cut LP as G·y ≥ h, so that, like the cuts, they have no negative duals."""

    def __init__(self, limits: SideConstraints) -> None:
        limits = normalised(coarsened(limits))
        negated = replace(limits, matrix=-limits.matrix, lower=-limits.upper)
        sides = [
            replace(
                side,
                names=tuple(f"{name} from {direction}" for name in side.names),
                upper=np.full(len(side), np.inf),
            )
            for side, direction in ((limits, "below"), (negated, "above"))
        ]
        both = SideConstraints.stacked(sides)
        self.system = both.only(np.flatnonzero(np.isfinite(both.lower)))
        self._dual = SmoothedDual(self.system.matrix, self.system.lower, self.system.upper)
        self._numbers = {name: number for number, name in enumerate(self.system.names)}

    def guess_lagrangian(self, cut: Floats, deadline: Deadline) -> Floats:
        """(m, k) ``cut`` + Gᵀλ, for duals λ near the LP's own. A poor guess only costs time.

        Raises ``TimeoutError`` at the deadline.
        """
        if not cut.any():
            return cut
        widths = np.abs(cut).mean() * np.array(_WIDTHS)
        multipliers = self._dual.multipliers(-cut, widths, deadline)
        if deadline.expired:
            raise TimeoutError
        return cut - (self.system.matrix.T @ multipliers).reshape(cut.shape)

    def left_for(self, members: Bools, variables: Ints, labels: Ints) -> SideConstraints:
        """What the ``members`` must keep, with all other closures held at their ``labels``.

        The columns are the ``variables`` that hold the members' shares.
        """
        outside = np.flatnonzero(~members)
        held = on_members(self.system, outside).values(labels[outside])
        part = on_members(self.system, np.flatnonzero(members))
        shares = np.arange(variables.size)
        matrix = part.matrix @ sparse.csr_array((np.ones(len(shares)), (shares, variables.ravel())))
        matrix.data[np.abs(matrix.data) < _CANCELLED] = 0.0
        matrix.eliminate_zeros()
        part = replace(part, matrix=matrix, lower=part.lower - held)
        has_terms = np.diff(part.matrix.indptr) > 0
        return part.only(np.flatnonzero(has_terms | (part.lower > part.tolerance)))

    def weighted_terms(self, duals: dict[str, float]) -> Floats:
        """(m, k) Gᵀλ, for the ``duals`` of some constraints, by name."""
        chosen = self.system.matrix[[self._numbers[name] for name in duals]]
        return (chosen.T @ np.array(list(duals.values()))).reshape(-1, self.system.n_clusters)

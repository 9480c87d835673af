"""ADMM's step towards the polyhedron X ≥ 0, ⟨A, X⟩ ≥ 0, by Hildreth's dual coordinate ascent."""

import numpy as np

from linkmeans.algorithms.runtime.compiled import kernel

_OVER_RELAXATION = 1.7  # in ADMM's customary range of 1.5 to 1.8
_SWEEPS = 3  # The multipliers are carried along, so no single projection has to be exact.
_DAMPING = 0.45  # Full Hildreth steps make the overlapping stars oscillate.


@kernel
def project_on_polyhedron(
    X: np.ndarray,
    Y: np.ndarray,
    H: np.ndarray,
    duals: np.ndarray,
    costs: np.ndarray,
    diagonal: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    multipliers: np.ndarray,
) -> None:
    """Move X past Y and back towards the polyhedron, updating ``duals`` and ``multipliers``.

    All matrices are m×m, and only their lower triangles count. ``cells``, ``values`` and ``starts``
    are those of ``StarMatrices``. H = X − duals + Σ multiplier·A is kept up to date: the
    projection changes X by just what it changes the other two terms, so H moves by twice that.
    ``diagonal`` holds the least and the most that size limits allow on the diagonal of X.
    """
    # Unsigned indices spare numba its test for negative ones.
    m = np.uint64(len(X))
    one = np.uint64(1)
    n_stars = len(multipliers)
    flat = X.ravel()

    for p in range(m):
        for q in range(p + one):
            relaxed = X[p, q] + np.float32(_OVER_RELAXATION) * (Y[p, q] - X[p, q])
            H[p, q] -= X[p, q] + relaxed
            X[p, q] = relaxed

    for sweep in range(_SWEEPS if n_stars else 1):
        # Each star in turn, forwards and backwards in alternate sweeps.
        for place in range(n_stars):
            star = np.uint64(n_stars - 1 - place if sweep % 2 else place)
            first, end = np.uint64(starts[star]), np.uint64(starts[star + one])
            below = np.float32(0)  # the part of ⟨A, X⟩ below the diagonal
            for entry in range(first + one, end):
                below += values[entry] * flat[cells[entry]]
            slack = np.float32(_DAMPING) * (below + below + values[first] * flat[cells[first]])
            step = -slack if slack < multipliers[star] else -multipliers[star]  # keeps λ ≥ 0
            if step != 0:
                multipliers[star] += step
                for entry in range(first, end):
                    flat[cells[entry]] += step * values[entry]
        # Then X ≥ 0, whose multipliers are costs − duals. An infinite cost forces X to 0.
        for p in range(m):
            for q in range(p + one):
                total = X[p, q] + duals[p, q]
                dual = total if total < costs[p, q] else costs[p, q]
                X[p, q] = total - dual
                duals[p, q] = dual
            within = min(max(X[p, p], diagonal[0, p]), diagonal[1, p])
            duals[p, p] += X[p, p] - within
            X[p, p] = within

    for p in range(m):
        for q in range(p + one):
            H[p, q] += X[p, q] + X[p, q]

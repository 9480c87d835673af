"""Rechecking a certificate against a problem."""

import os
from dataclasses import dataclass, replace

import numpy as np

from linkmeans.algorithms.methods import METHODS
from linkmeans.data.arrays import Floats
from linkmeans.data.certificate import Certificate as Certificate  # public from here
from linkmeans.data.errors import listing
from linkmeans.data.problem import Problem
from linkmeans.data.result import relative_gap
from linkmeans.validation.checker import check, require


@dataclass(frozen=True)
class Verification:
    """What the checker found itself: the labels' SSE, and a bound on every valid clustering."""

    sse: float
    lower_bound: float
    gap: float
    bound_ignores: str | None = None  # as in ``Result``


def verify_certificate(
    problem: Problem, certificate: Certificate | str | os.PathLike[str]
) -> Verification:
    """Recheck a proof from the raw data and constraints.

    Parameters
    ----------
    problem : Problem
        The problem as you state it. Nothing of it is taken from the certificate.
    certificate : Certificate or path
        The ``certificate_`` of an exact fit, or its file.

    Returns
    -------
    Verification
        The checker's own ``sse``, ``lower_bound`` and ``gap``. The labels keep any size limits
        and side constraints, and ``bound_ignores`` names those that the bound does not use.

    Raises
    ------
    InvalidCertificateError
        Unless the certificate proves what it claims.

    Examples
    --------
    >>> from linkmeans import Problem, solve, validation
    >>> problem = Problem([[0], [1], [2], [10], [12]], 2, cannot_link=[(1, 2)])
    >>> validation.verify_certificate(problem, solve(problem, "exact").certificate).gap < 1e-4
    True
    """
    if isinstance(certificate, str | os.PathLike):
        certificate = Certificate.load(certificate)
    if not isinstance(problem, Problem) or not isinstance(certificate, Certificate):
        raise ValueError(
            "verify_certificate takes a Problem, and the certificate_ of an exact fit or its file. "
            "There is no certificate for soft links or per-cluster metrics."
        )
    links, sizes = problem.constraints, problem.sizes
    factor = None if problem.factors is None else problem.factors[0]
    with np.errstate(all="ignore"):  # The certificate may record any numbers.
        _require_same_problem(problem, certificate)
        if factor is not None:
            certificate = _turned_to(factor, certificate)
    sse, bound = check(
        problem.X,
        problem.sample_weight,
        factor,
        links.must_link,
        links.cannot_link,
        problem.n_clusters,
        certificate,
        None if sizes is None else (sizes.loads, sizes.lower, sizes.upper, sizes.tolerance),
    )
    # The bound holds without the side constraints, and so with them.
    broken = [constraint.kind for constraint in problem.broken(certificate.labels)]
    require(not broken, f"its labels break {listing(broken)}")
    ignored = certificate.ignores(problem.ingredients)
    return Verification(sse, bound, relative_gap(sse, bound), ignored)


def _require_same_problem(problem: Problem, certificate: Certificate) -> None:
    """But for the ingredients, the proof does not rest on these tests: they name the cause."""
    k, X = certificate.n_clusters, problem.X
    require(k == problem.n_clusters, f"it is for {k} clusters, not {problem.n_clusters}")
    uncovered = problem.ingredients & ~METHODS["semidefinite"].ingredients
    require(not uncovered, f"it cannot cover {uncovered.describe()}")
    n, d = len(certificate.labels), len(certificate.column_means)
    require(X.shape == (n, d), f"it is for {n} rows and {d} columns, not {len(X)} and {X.shape[1]}")
    shift = abs(X.mean(axis=0) - certificate.column_means)
    require(shift <= 1e-9 * np.maximum(X.max(axis=0), -X.min(axis=0)), "it is for other data")
    weights = np.ones(n) if certificate.sample_weight is None else certificate.sample_weight
    require(_alike(weights, problem.sample_weight), "it is for other sample weights")
    metric = None if problem.metric is None else problem.metric[0]
    if metric is not None or certificate.metric is not None:
        metrics = (np.eye(d) if given is None else given for given in (metric, certificate.metric))
        require(_alike(*metrics), "it is for another metric")


def _turned_to(factor: Floats, certificate: Certificate) -> Certificate:
    """The same proof, with its axes in the coordinates of our ``factor`` of the metric.

    Factors differ by a rotation, which the last bit of the metric or another LAPACK can change.
    The checker tests the axes that it is given, so the proof does not rest on this.
    """
    theirs = certificate.factor
    if theirs is None or np.array_equal(theirs, factor):
        return certificate
    scales = np.linalg.norm(factor, axis=1, keepdims=True)
    scales[scales == 0] = 1
    solution = np.linalg.pinv(factor / scales) @ (theirs / scales)
    require(np.isfinite(solution), "it is for another metric")
    left, _, right = np.linalg.svd(solution)  # The nearest rotation also covers a null space.
    turn, d = left @ right, len(factor)
    parts = []
    for part in certificate.parts:
        require(len(part.rotation) % d == 0, "its axes do not fit the data")
        parts.append(replace(part, rotation=(turn @ part.rotation.reshape(d, -1)).ravel()))
    return replace(certificate, parts=parts)


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 0, 1e-9 * abs(first).max())

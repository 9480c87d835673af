"""What all steps of the check share: its assumptions, its refusal, and sums by group."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

EPSILON = 2.0**-53

# What the allowances for rounding assume; see "Rounding errors" in docs/bounds.md.
MAX_STEPS = 10**11  # roundings that one term goes through, up to a factor of 4
MAX_PRICE = 1e140  # in units of the SSE; sums of their squares still fit a float
UNDERFLOW = 1e-100  # of the SSE: more than underflow can add to a leaf's bound

MAX_WORK = 10**12  # operations on the cells of arrays, of one to three nanoseconds each


class InvalidCertificateError(ValueError):
    """The certificate does not prove its claim for these data and constraints.

    Examples
    --------
    >>> from linkmeans import Problem, solve, validation
    >>> problem = Problem([[0], [1], [2], [10]], 2)
    >>> certificate = solve(problem, "exact").certificate
    >>> try:
    ...     validation.verify_certificate(problem.replace(n_clusters=3), certificate)
    ... except validation.InvalidCertificateError as error:
    ...     print(error)
    The certificate is not valid here: it is for 2 clusters, not 3.
    """


@dataclass
class Setting:
    """What holds for the whole proof. The largest weight and the labels' SSE are 1."""

    k: int
    scale: float  # from the certificate's prices to ours
    length: float  # from the certificate's coordinates to ours
    steps: int  # K₀
    work: float = 0

    def spend(self, work: float) -> None:
        """Called before each piece of work, so that no certificate can make it endless."""
        self.work += work
        require(self.work <= MAX_WORK, "checking it takes more work than is allowed")


class Limits(NamedTuple):
    """Each cluster's load lies between its ``lower`` and ``upper`` limit."""

    loads: ndarray
    lower: ndarray
    upper: ndarray
    total: float  # of all rows, which is the unit of load for the certificate's multipliers


class Members(NamedTuple):
    """A part's share of some groups."""

    mass: ndarray
    means: ndarray
    scatter: ndarray


class Node(NamedTuple):
    """A part after a leaf's decisions on pairs."""

    merged: ndarray  # each member's group, numbered in order of their first members
    apart: ndarray  # (e, 2) cannot-links between these groups
    limits: Limits | None  # with the loads of these groups


def require(condition: Any, reason: str) -> None:
    if not np.all(condition):
        raise InvalidCertificateError(f"The certificate is not valid here: {reason}.")


def require_indices(indices: ndarray, size: int) -> None:
    require(indices.dtype.kind in "iu", "it names a row or cluster by no whole number")
    require((indices >= 0) & (indices < size), "it names a row or cluster that does not exist")


def are_among(pairs: ndarray, known: ndarray, size: int) -> ndarray:
    """For each unordered pair of numbers below ``size``, whether it is a ``known`` one."""
    keys, known_keys = (np.sort(given.astype(np.int64)) @ [size, 1] for given in (pairs, known))
    known_keys = np.append(np.sort(known_keys), size * size)
    return known_keys[np.searchsorted(known_keys, keys)] == keys


def summarise(points: ndarray, weights: ndarray, groups: ndarray) -> tuple[ndarray, ...]:
    """Each group's weight, mean, and SSE around that mean."""
    mass = np.bincount(groups, weights)
    shares = weights / np.where(mass > 0, mass, 1)[groups]
    means = np.column_stack([np.bincount(groups, shares * column) for column in points.T])
    return mass, means, np.bincount(groups, weights * ((points - means[groups]) ** 2).sum(axis=1))

"""What a kernel may ask of a geometry. Each call compiles to the method of that name."""

from typing import Any

from linkmeans.algorithms.runtime.compiled import dispatched
from linkmeans.data.arrays import Floats, Ints


@dispatched
def locate(geometry: Any, closure: int, cluster: int) -> tuple[int, int]:
    """Where dense ``means`` have a closure in a cluster's metric, until the next call."""
    raise NotImplementedError


@dispatched
def distance(geometry: Any, closure: int, cluster: int) -> float:
    """The squared distance from a closure's mean to a centre."""
    raise NotImplementedError


@dispatched
def fill_distances(geometry: Any, closure: int, out: Floats) -> None:
    """The ``distance`` to every centre, or an estimate of it. This is where the time goes."""
    raise NotImplementedError


@dispatched
def settle(geometry: Any, closure: int, cluster: int, distances: Floats) -> float:
    """Make one of the ``distances`` that were just filled exact. Returns how much it grew."""
    raise NotImplementedError


@dispatched
def rounding_error(geometry: Any, closure: int, cluster: int, weight: float, cost: float) -> float:
    """How far rounding may have moved a closure's cost: more, the farther from the origin."""
    raise NotImplementedError


@dispatched
def shift_centre(geometry: Any, closure: int, cluster: int, share: float) -> None:
    """Move a centre this ``share`` of the way to a closure's mean, as in (7)."""
    raise NotImplementedError


@dispatched
def set_centroids(geometry: Any, labels: Ints, weights: Floats, mass: Floats) -> None:
    """The centroids (2), afresh. An empty cluster keeps its centre."""
    raise NotImplementedError


@dispatched
def record_drift(geometry: Any, drift: Floats) -> None:
    """Add how far each centre has moved since the last call."""
    raise NotImplementedError


@dispatched
def add_pull(geometry: Any, closure: int, cluster: int, weight: float) -> float:
    """Add ``weight`` × (mean − centre) to the *pull* on a centre. Returns their ``distance``."""
    raise NotImplementedError


@dispatched
def take_pull(geometry: Any, chain: Ints, cluster: int, weight: float) -> float:
    """The pull's squared length, once closures of ``chain`` have added ``weight``. Clears it."""
    raise NotImplementedError

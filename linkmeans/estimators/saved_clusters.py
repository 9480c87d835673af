"""Fitted clusters as the lists and numbers of a model file, and back."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from linkmeans.algorithms.guided.network import Network
from linkmeans.data.arrays import Floats
from linkmeans.data.metric import check_metric, metric_factors
from linkmeans.data.named_metrics import as_points, metric_name
from linkmeans.data.prediction import Centres

if TYPE_CHECKING:
    from linkmeans.algorithms.mixtures.em import Mixture

Clusters: TypeAlias = "Centres | Network | Mixture"


def clusters_to_json(clusters: Clusters) -> dict[str, Any]:
    if isinstance(clusters, Centres):
        metric = clusters.metric
        return {
            "kind": "centres",
            "centres": clusters.points.tolist(),
            "empty": clusters.empty.tolist(),
            "metric": metric.tolist() if isinstance(metric, np.ndarray) else metric,
        }
    if isinstance(clusters, Network):
        arrays = {name: part for name, part in vars(clusters).items() if name != "columns"}
        return {"kind": "network"} | {name: part.tolist() for name, part in arrays.items()}
    return {
        "kind": "mixture",
        "covariance_type": clusters.gaussians.covariance_type,
        "log_weights": clusters.log_weights.tolist(),
        "means": clusters.gaussians.means.tolist(),
        "covariances": clusters.gaussians.covariances.tolist(),
    }


def clusters_from_json(stored: Any, k: int, d: int) -> Clusters:
    """The inverse, for k clusters in d columns. Raises ValueError for anything else."""
    match stored:
        case {"kind": "centres"}:
            return _centres(stored, k, d)
        case {"kind": "mixture"}:
            return _mixture(stored, k, d)
        case {"kind": "network"}:
            return _network(stored, k, d)
    raise ValueError("its 'clusters' must be of the kind 'centres', 'mixture' or 'network'")


def _centres(stored: dict[str, Any], k: int, d: int) -> Centres:
    name = metric_name(stored.get("metric"))
    width = as_points(np.ones((1, d)), name).shape[1]
    points = _array(stored, "centres", (k, width))
    empty = _array(stored, "empty", (k,)).astype(bool)
    if empty.all():
        raise ValueError("all its clusters are empty")
    if name is not None:
        return Centres(points, empty, name)
    metric = check_metric(stored.get("metric"), k, d)
    if metric is None:
        return Centres(points, empty)
    return Centres(points, empty, metric[0] if len(metric) == 1 else metric, metric_factors(metric))


def _mixture(stored: dict[str, Any], k: int, d: int) -> "Mixture":
    from linkmeans.algorithms.mixtures.em import Mixture
    from linkmeans.algorithms.mixtures.gaussians import Gaussians

    shapes = {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}
    covariance_type = str(stored.get("covariance_type"))
    if covariance_type not in shapes:
        raise ValueError(f"its 'covariance_type' must be one of {', '.join(shapes)}")
    means = _array(stored, "means", (k, d))
    covariances = _array(stored, "covariances", shapes[covariance_type])
    gaussians = Gaussians(covariance_type, means, covariances)
    try:
        gaussians.log_densities(means[:1].T)
    except ValueError:
        raise ValueError("its 'covariances' must be positive definite") from None
    return Mixture(_array(stored, "log_weights", (k,)), gaussians)


def _network(stored: dict[str, Any], k: int, d: int) -> Network:
    thresholds = stored.get("thresholds")
    units = len(thresholds) if isinstance(thresholds, list) else 1
    return Network(
        _array(stored, "origin", (d,)),
        _array(stored, "inner", (d, units)),
        _array(stored, "thresholds", (units,)),
        _array(stored, "outer", (units, k)),
        _array(stored, "intercepts", (k,)),
    )


def _array(stored: dict[str, Any], name: str, shape: tuple[int, ...]) -> Floats:
    try:
        values = np.array(stored.get(name), dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.empty(0)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"its {name!r} must be {' × '.join(map(str, shape))} finite numbers")
    return values

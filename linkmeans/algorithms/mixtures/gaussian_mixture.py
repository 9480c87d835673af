"""The method "mixture": its options, its first mixture, and what is kept of the last."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linkmeans.algorithms.metric_learning.applying import with_metric
from linkmeans.algorithms.mixtures.alternation import (
    Iteration,
    Trajectory,
    alternate,
    check_counts,
    starting_partitions,
)
from linkmeans.algorithms.mixtures.em import Mixture, Sample, em_steps
from linkmeans.algorithms.mixtures.gaussians import (
    COVARIANCE_TYPES,
    MATRIX_TYPES,
    check_matrices,
)
from linkmeans.algorithms.mixtures.inference.field import MarkovField, best_clusters
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_choice, check_number
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.named_metrics import metric_name
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.scaling import Scaling

_USUAL_RIDGE = 1e-6  # scikit-learn's reg_covar
_LARGEST_RIDGE_SHARE = 1e-3  # of the largest column variance, so that a tiny unit is not drowned


@dataclass(frozen=True)
class MixtureModel:
    """``Result.model`` of the method "mixture"."""

    mixture: Mixture
    responsibilities: Floats | None  # (n, k); None if no iteration ended in time
    log_likelihoods: list[float]  # after each iteration
    exact_inference: bool


def gaussian_mixture(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    covariance_type: str = "full",
    tol: float = 1e-3,
    reg_covar: float | None = None,
    max_iter: int = 100,
    n_init: int = 1,
    init: Any = "k-means",
    metric: Any = None,
    weights_init: Any = None,
    means_init: Any = None,
    precisions_init: Any = None,
) -> Result:
    """Shental's constrained EM. The options are those of ``ConstrainedGaussianMixture``."""
    k, d = problem.n_clusters, problem.n_features
    check_counts(n_init, max_iter)
    check_choice("covariance_type", covariance_type, COVARIANCE_TYPES)
    check_number("tol", tol, 0)
    check_number("reg_covar", reg_covar, 0, none=True)
    if covariance_type in MATRIX_TYPES:
        check_matrices(k, d, 'Use covariance_type="diag", or fewer columns.')
    if means_init is not None:
        if not isinstance(init, str):
            raise ValueError("Give the start either as init or as means_init, not as both.")
        init = _checked("means_init", means_init, (k, d))

    field = MarkovField(problem.constraints, k, monitor)
    sample = Sample(problem.X, problem.sample_weight, field)
    scaling = Scaling.standard(problem.X, problem.sample_weight)
    ridge = _default_ridge(scaling) if reg_covar is None else reg_covar
    if name := metric_name(metric):
        raise ValueError(
            f'The Gaussian mixture cannot take metric="{name}". ConstrainedKMeans can.'
        )
    to_partition = with_metric(problem, metric, monitor)
    # Only spherical components depend on the columns' units, so for the others the start must not.
    if metric is None and isinstance(init, str) and covariance_type != "spherical":
        to_partition = problem.replace(X=scaling.apply(problem.X))

    def steps(labels: Ints) -> Iterator[Iteration]:
        mixture = sample.estimate(labels, covariance_type, ridge)
        mixture = _with_given_parts(mixture, weights_init, means_init, precisions_init)
        return em_steps(sample, mixture, labels, ridge, tol)

    starts = starting_partitions(to_partition, init, n_init, rng, monitor)
    return _result(problem, field, alternate("mixture", steps, starts, max_iter, monitor), monitor)


def _result(problem: Problem, field: MarkovField, best: Trajectory, monitor: Monitor) -> Result:
    """The jointly likeliest labels under the last mixture, or else those of the start."""
    mixture, posterior = best.last.model
    log_likelihoods = [-objective for objective in best.objectives]
    labels = best.last.labels
    responsibilities = None
    figures = {}
    if posterior is not None:
        responsibilities = posterior.responsibilities.T
        labels = best_clusters(posterior.responsibilities)
        labels[field.rows] = field.decode_nodes(
            posterior.evidence, best.last.labels, earlier=posterior.propagation
        )
        figures = {
            "log_likelihood": -float(best.last.objective),
            "exact_inference": bool(best.last.exact),
        }
    model = MixtureModel(mixture, responsibilities, log_likelihoods, best.last.exact)
    return monitor.result(
        "mixture", problem, labels, best.stop_reason, model=model, figures=figures
    )


def _default_ridge(standardising: Scaling) -> float:
    factors = standardising.factors[standardising.factors > 0]
    if len(factors) == 0:  # Every column is constant.
        return _USUAL_RIDGE
    largest_variance = (1 / factors.min()) ** 2
    return min(_USUAL_RIDGE, _LARGEST_RIDGE_SHARE * largest_variance)


def _with_given_parts(mixture: Mixture, weights: Any, means: Any, precisions: Any) -> Mixture:
    """The ``mixture``, with those parts replaced that the user gave."""
    log_weights, gaussians = mixture.log_weights, mixture.gaussians
    if weights is not None:
        weights = _checked("weights_init", weights, log_weights.shape)
        if weights.min() <= 0 or not np.isclose(weights.sum(), 1):
            raise ValueError("weights_init must be positive and sum to 1.")
        log_weights = np.log(weights / weights.sum())
    if means is not None:
        gaussians = replace(gaussians, means=_checked("means_init", means, gaussians.means.shape))
    if precisions is not None:
        precisions = _checked("precisions_init", precisions, gaussians.covariances.shape)
        are_matrices = gaussians.covariance_type in MATRIX_TYPES
        eigenvalues = np.linalg.eigvalsh(precisions) if are_matrices else precisions
        if eigenvalues.min() <= 0:
            raise ValueError("precisions_init must be positive definite.")
        covariances: np.ndarray = np.linalg.inv(precisions) if are_matrices else 1 / precisions
        gaussians = replace(gaussians, covariances=covariances)
    return Mixture(log_weights, gaussians)


def _checked(name: str, given: Any, shape: tuple[int, ...]) -> Floats:
    values = np.array(given, dtype=np.float64)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(
            f"{name} must be finite and of shape {shape}; its shape is {values.shape}."
        )
    return values

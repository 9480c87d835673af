"""The two clusterers that start from the labelled classes, and which of them a problem allows."""

import numpy as np

from linkmeans.algorithms.mixtures.alternation import starting_partitions
from linkmeans.algorithms.mixtures.gaussian_mixture import gaussian_mixture
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

EM_ITERATIONS = 500  # so many that the user, who cannot set them here, need not

_MOST_EM_CLUSTERS = 100  # EM holds tables of rows × clusters.
_MOST_EM_COVARIANCES = 100_000  # k × d²: each row costs that much in each iteration


def ecs_em(problem: Problem, monitor: Monitor, rng: np.random.Generator) -> Result:
    """The paper's constrained EM, with full covariances."""
    return gaussian_mixture(problem, monitor, rng, max_iter=EM_ITERATIONS)


def seeded_k_means(problem: Problem, monitor: Monitor, rng: np.random.Generator) -> Result:
    """Constrained k-means from the labelled classes (Basu et al. 2002), which is EM's start."""
    labels = next(starting_partitions(problem, "k-means", 1, rng, monitor))
    return monitor.result("search", problem, labels, "converged")


SEEDED_CLUSTERERS = {"em": ecs_em, "k-means": seeded_k_means}


def affordable_clusterer(problem: Problem) -> str:
    """The one that "auto" considers: EM, unless its covariances are too many or too large."""
    k, d = problem.n_clusters, problem.n_features
    return "em" if k <= _MOST_EM_CLUSTERS and k * d**2 <= _MOST_EM_COVARIANCES else "k-means"

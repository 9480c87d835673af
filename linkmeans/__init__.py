"""Clustering under must-link and cannot-link constraints, with answers that can be proved."""

from linkmeans._lazy import lazy_names

__version__ = "0.2.0"

_HOMES = {
    "ConstrainedKMeans": "estimators.kmeans",
    "ConstrainedGaussianMixture": "estimators.mixture",
    "ConstrainedFuzzyCMeans": "estimators.fuzzy",
    "ExemplarClustering": "estimators.exemplar",
    "MPCKMeans": "estimators.mpckmeans",
    "MMC": "estimators.metrics",
    "RCA": "estimators.metrics",
    "find_exemplars": "algorithms.exemplars",
    "ambiguousness": "algorithms.exemplars",
    "remove_conflicts": "algorithms.coherence",
    "propagate": "algorithms.propagation",
    "Constraints": "data.constraints",
    "load_dataset": "data.datasets",
    "Problem": "data.problem",
    "read_files": "data.io.inputs",
    "Result": "data.result",
    "InfeasibleConstraintsError": "data.errors",
    "NoClusteringFoundError": "data.errors",
    "models": "models",
    "reporting": "reporting",
    "validation": "validation",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)

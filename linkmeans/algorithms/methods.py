"""The one table of methods: what each honours, and where it is written.

A method refuses every ingredient and option that is not listed for it, so a new kind of constraint
is never ignored. This module loads nothing heavy, as the command line's help reads it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from linkmeans.data.ingredients import Ingredient

if TYPE_CHECKING:
    from linkmeans.data.problem import Problem


@dataclass(frozen=True)
class Method:
    """A way to solve a ``Problem``."""

    title: str
    function: str  # below linkmeans.algorithms; it takes (problem, monitor, rng, **options)
    ingredients: Ingredient  # that it honours
    options: tuple[str, ...]  # besides time_limit, random_state and verbose
    estimator: str | None = None  # None for the routes that only serve to check the others
    keeps_rows_sparse: bool = False

    def honours(self, problem: "Problem") -> bool:
        return problem.ingredients in self.ingredients


_PLAIN = Ingredient.HARD_LINKS | Ingredient.WEIGHTS
_SOFT = _PLAIN | Ingredient.SOFT_LINKS
_ONE_METRIC = _PLAIN | Ingredient.SHARED_METRIC
_ANY_METRICS = _ONE_METRIC | Ingredient.METRIC_PER_CLUSTER
_LIMITS = Ingredient.SIZE_LIMITS | Ingredient.SIDE_CONSTRAINTS

_SOLVER = ("solver", "solver_options")
_SEARCH = ("init", "effort", "n_jobs", *_SOLVER)
_ALTERNATION = ("init", "n_init", "max_iter")

METHODS = {
    "search": Method(
        "The search",
        "search.driver.search",
        _ANY_METRICS | _SOFT | _LIMITS,
        ("metric", *_SEARCH),
        "ConstrainedKMeans",
        keeps_rows_sparse=True,
    ),
    "exact": Method(
        "The exact method",
        "exact.routes.exact",
        _ANY_METRICS | _SOFT | _LIMITS,
        ("metric", "gap_tolerance", *_SEARCH),
        "ConstrainedKMeans",
    ),
    "tuy": Method(
        "Tuy's method",
        "tuy.cutting_loop.tuy",
        _ANY_METRICS | _LIMITS,
        ("metric", "init", "max_cuts", "max_stalled_cuts", "sifting", "cut_rule", *_SOLVER),
        "ConstrainedKMeans",
    ),
    "cop": Method(
        "COP-kmeans",
        "local.cop.cop_kmeans",
        _ANY_METRICS,
        ("metric", "init"),
        "ConstrainedKMeans",
    ),
    "mixture": Method(
        "The Gaussian mixture",
        "mixtures.gaussian_mixture.gaussian_mixture",
        _SOFT,
        (
            *("covariance_type", "tol", "reg_covar", "metric", *_ALTERNATION),
            *("weights_init", "means_init", "precisions_init"),
        ),
        "ConstrainedGaussianMixture",
    ),
    "fuzzy": Method(
        "Fuzzy c-means",
        "mixtures.fuzzy.fuzzy_c_means",
        _SOFT,
        ("fuzzifier", "tol", *_ALTERNATION),
        "ConstrainedFuzzyCMeans",
    ),
    "mpck": Method(
        "MPCK-means",
        "mixtures.mpck.mpck_means",
        _SOFT,
        ("metric_type", "per_cluster", *_ALTERNATION),
        "MPCKMeans",
    ),
    "exemplar": Method(
        "Exemplar clustering",
        "exemplars.framework.exemplar_clustering",
        _SOFT,
        (
            *("oracle", "partial_labels", "conflicting_cannot_link", "budget", "selector"),
            *("inner_method", "rounds", "radius", "neighbours", "coherence", "standardize"),
        ),
        "ExemplarClustering",
    ),
    "guided": Method(
        "Guided clustering",
        "guided.method.guided_clustering",
        _SOFT,
        ("oracle", "answers", "max_questions", "error_rate", "find_k"),
        "GuidedClustering",
        keeps_rows_sparse=True,
    ),
    "semidefinite": Method(
        "The certified bound",
        "exact.routes.semidefinite",
        _ONE_METRIC | _LIMITS,  # Its clustering keeps side constraints; its bound does not.
        ("gap_tolerance", *_SEARCH),
    ),
    "milp": Method(
        "The exact MILP",
        "exact.routes.milp",
        _ANY_METRICS | _SOFT | _LIMITS,
        ("init", "gap_tolerance", *_SOLVER),
    ),
    "triangle": Method(
        "The triangle LP",
        "exact.routes.triangle",
        _ONE_METRIC,
        ("init", "gap_tolerance", *_SOLVER),
    ),
    "integer_program": Method(
        "Model (1)",
        "exact.routes.integer_program",
        _ANY_METRICS | _SOFT | _LIMITS,
        ("init", "gap_tolerance", *_SOLVER),
    ),
}


def methods_of(estimator: str) -> list[str]:
    """The methods that an estimator offers."""
    return [name for name, method in METHODS.items() if method.estimator == estimator]


def can_certify(problem: "Problem") -> bool:
    """Whether the exact method gives a certificate, and not only a solver's word."""
    return METHODS["semidefinite"].honours(problem)


def check_ingredients(name: str, problem: "Problem") -> None:
    """Refuse a ``problem`` with an ingredient that the method cannot honour."""
    method = METHODS[name]
    if method.honours(problem):
        return
    message = (
        f"{method.title} cannot take {(problem.ingredients & ~method.ingredients).describe()}."
    )
    able = [key for key, other in METHODS.items() if other.estimator and other.honours(problem)]
    if able:
        message += f" These methods can: {', '.join(able)}."
    raise ValueError(message)

"""What a model builder refuses: ingredients that its model does not state, and excessive sizes."""

from linkmeans.data.ingredients import Ingredient
from linkmeans.data.limits import check_size
from linkmeans.data.problem import Problem

MAX_MODEL_SIZE = 4_000_000  # variables, constraints and nonlinear terms

# These change how the SSE is measured, and rule out no clustering.
WEIGHTS_AND_METRICS = Ingredient.WEIGHTS | Ingredient.SHARED_METRIC | Ingredient.METRIC_PER_CLUSTER
LIMITS = Ingredient.SIZE_LIMITS | Ingredient.SIDE_CONSTRAINTS


def refuse_unstated(problem: Problem, stated: Ingredient, title: str, remedy: str = "") -> None:
    """Refuse a problem with any ingredient besides those ``stated`` by the model ``title``.

    Every builder lists its own, so a new kind of constraint is refused until a model states it.
    """
    unstated = problem.ingredients & ~stated
    if unstated:
        raise ValueError(f"{title} cannot take {unstated.describe()}. {remedy}".rstrip())


def check_model_size(name: str, size: int) -> None:
    check_size(f"The size of {name}", size, MAX_MODEL_SIZE, "Use a sample of the rows.")

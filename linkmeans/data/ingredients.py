"""The kinds of thing that a problem may hold besides its rows, and that a method may honour."""

from enum import Flag, auto


class Ingredient(Flag):
    """``Problem.ingredients`` is a union of these. A new kind of constraint gets a member here."""

    HARD_LINKS = auto()
    SOFT_LINKS = auto()
    WEIGHTS = auto()
    SHARED_METRIC = auto()
    METRIC_PER_CLUSTER = auto()
    SIZE_LIMITS = auto()
    SIDE_CONSTRAINTS = auto()

    def describe(self) -> str:
        """The members of this union, in the user's words."""
        return " or ".join(words for kind, words in _WORDS.items() if kind in self)


_WORDS = {
    Ingredient.HARD_LINKS: "hard links",
    Ingredient.SOFT_LINKS: "soft links",
    Ingredient.WEIGHTS: "row weights",
    Ingredient.SHARED_METRIC: "a metric",
    Ingredient.METRIC_PER_CLUSTER: "a metric for each cluster",
    Ingredient.SIZE_LIMITS: "size limits",
    Ingredient.SIDE_CONSTRAINTS: "side constraints",
}

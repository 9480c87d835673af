"""Parameters as users give them: numbers, choices and seeds."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator from None, a seed, a ``RandomState`` or a ``Generator``."""
    if isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state.integers(2**63, size=4))
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))


def draw_seed(rng: np.random.Generator) -> int:
    """A ``random_state`` for scikit-learn, which takes no generator."""
    return int(rng.integers(2**31))


def check_number(
    name: str,
    value: Any,
    least: float,
    *,
    whole: bool = False,
    above: bool = False,
    none: bool = False,
) -> None:
    """Refuse a parameter that is not a number of at least, or ``above``, ``least``."""
    if value is None and none:
        return
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and (value > least if above else value >= least):
        return
    wanted = "a whole number" if whole else "a number"
    wanted += f" above {least}" if above else f" of {least} or more"
    if none:
        wanted += ", or None"
    raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a parameter that is not one of the ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")

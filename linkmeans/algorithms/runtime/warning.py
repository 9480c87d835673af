"""Warnings that point at the user's own line, whether that calls ``solve`` or an estimator."""

import inspect
import warnings


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn from the nearest frame outside the package."""
    frame = inspect.currentframe()
    stacklevel = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("linkmeans."):
        frame = frame.f_back
        stacklevel += 1
    warnings.warn(message, category, stacklevel=stacklevel)

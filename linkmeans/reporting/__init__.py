"""Plots, the HTML report and terminal output, drawn from plain results."""

from linkmeans._lazy import lazy_names

_HOMES: dict[str, str] = {}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)

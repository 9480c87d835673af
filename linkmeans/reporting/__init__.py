"""Plots, the HTML report and terminal output, drawn from plain results."""

from linkmeans._lazy import lazy_names

_HOMES = {
    "link_costs": "report",
    "plot_clusters": "plots",
    "plot_convergence": "plots",
    "plot_link_costs": "plots",
    "plot_profiles": "plots",
    "write_report": "report",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)

"""Plots, the HTML report and terminal output, drawn from plain results."""

import lazy_loader

# The public names are listed in __init__.pyi. Tools read them there, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Clustering under must-link and cannot-link constraints, with answers that can be proved."""

import lazy_loader

__version__ = "0.4.0"

# The public names are listed in __init__.pyi. Tools read them there, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

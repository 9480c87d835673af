"""The selectors' names. This module loads nothing, as the command line's help reads it."""

SELECTOR_NAMES = ("k-centroid", "affinity", "density-peaks")

"""Clustering from the labels of a few typical rows (Wang et al. 2017)."""

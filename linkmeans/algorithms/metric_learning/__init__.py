"""Metrics that are learned from the links."""

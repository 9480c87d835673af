"""Searches, cuts, bounds, mixtures and metrics: functions from a problem to plain results."""

"""Reruns of both papers' experiments: ``*_trials`` measure, and the other modules judge."""

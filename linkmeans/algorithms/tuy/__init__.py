"""Tuy's concavity cuts, as Xia (2008) adapts them to clustering."""

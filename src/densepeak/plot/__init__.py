"""Plots of a fitted estimator. Each draws on `ax`, or on a new figure, and returns it."""

from densepeak.plot.figures import clusters, decision_graph, explore, prominence

__all__ = ["clusters", "decision_graph", "explore", "prominence"]

"""Clustering by reverse nearest neighbours: one graph, a few steps on it, and four rules."""

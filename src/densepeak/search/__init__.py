"""Exact neighbour queries on distinct weighted rows, behind one interface."""

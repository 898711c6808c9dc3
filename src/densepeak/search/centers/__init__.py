"""The nearest of a few moving centres to each of many fixed points, with the clusters' sums."""

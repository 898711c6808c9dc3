"""The back ends for given distances: a matrix, a neighbour graph, any metric, bits, sparse rows."""

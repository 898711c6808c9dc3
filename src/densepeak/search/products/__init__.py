"""The back end for many dimensions: products of blocks shortlist, and the one distance decides."""

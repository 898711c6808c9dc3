"""The clustering methods, as functions on arrays."""

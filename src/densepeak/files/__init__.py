"""Reading tables, choosing their columns, and writing results and models."""

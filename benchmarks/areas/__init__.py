"""One module for each area. Its `cases()` yields the rows of that area's table."""

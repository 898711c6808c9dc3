"""What the parts of a fitted estimator are called in a saved file.

The names on the left are the file format and never change. Those on the right follow the code.
Public attributes, such as `labels_`, are stored under their own names and need no entry.
"""

FORMAT = "densepeak model"
VERSION = 1

PRIVATE_ATTRIBUTES = {
    "metric": "_metric",
    "rows": "_rows",
    "point_labels": "_labels",
    "weightless_rows": "_stand_ins",
    "peak_tree": "_tree",
    "landscape": "_landscape",
    "retained_points": "_kept",
    "retained_rows": "_retained",
    "screened_hosts": "_hosts",
    "projected_rows": "_projected",
    "nearest_rows": "_near",
    "growth_limits": "_growth_limits",
}

# Named tuples: where the class is, and the stored names of its fields in their order.
# A field that is added later goes last, and needs a default for the files that lack it.
RECORDS = {
    "metric": (
        "search.metric.Metric",
        ("name", "box", "scale", "params", "sparse", "columns", "origin", "axes"),
    ),
    "rows": ("search.rows.Rows", ("points", "weights", "first", "inverse")),
    "neighbors": ("search.index.Neighbors", ("ids", "reduced")),
    "nearest_rows": ("methods.neighbor_peaks.NearestRows", ("ids", "distances")),
    "peak_tree": ("methods.peaks.PeakTree", ("density", "delta", "parent")),
    "landscape": (
        "methods.prominence.landscape.Landscape",
        ("links", "smooth", "noise", "reach", "peaks", "summits"),
    ),
    "summits": (
        "methods.prominence.summits.Summits",
        ("into", "prominence", "turn", "mass", "automatic", "noise_height"),
    ),
}

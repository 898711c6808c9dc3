"""Metrics, and the reduced distances that the back ends work in.

A reduced distance rises with the true one and is cheaper. The fast metrics embed each row in a
space where it is the squared Euclidean distance: float64 differences, squared and added axis by
axis. For any other metric it is the distance itself. "Nearer" always compares reduced distances.
"""

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import shifted
from densepeak.search.space import Space

EARTH_RADIUS = 6371.0088  # the mean radius, in km
EMBEDDED = ("euclidean", "cosine", "haversine")
POWERS = {"manhattan": 1.0, "chebyshev": math.inf}  # as Minkowski distances
BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
ROUNDING = 1e-6  # A distance such as 1 - cos may be this far below 0, and is then 0.
_INFINITY_BITS = 0x7FF << 52


class Metric(NamedTuple):
    """How far apart two rows are."""

    name: Any = "euclidean"  # or the caller's function
    box: Floats | None = None  # the period of each axis, in the rows' own units
    scale: float = 1.0  # a power of two that keeps Euclidean squares within float64's range
    params: tuple[tuple[str, Any], ...] = ()  # the arguments of a scikit-learn metric or function
    sparse: bool = False  # whether rows of features are held as a CSR array
    columns: Ints | None = None  # of precomputed distances: those that lead to points, if not all

    @property
    def has_coordinates(self) -> bool:
        """Whether the points are a dense array that `embed` can place in space."""
        return self.name in (*EMBEDDED, *POWERS) and not self.sparse and not self.params

    @property
    def space(self) -> Space:
        """The space of the embedded rows."""
        return POWERS.get(self.name) if self.box is None else self.box * self.scale

    @property
    def merges_rows(self) -> bool:
        """Whether different rows can be at distance 0, as two on one ray are by cosine."""
        return self.name in ("cosine", "haversine")

    def standardize(self, X: Points) -> Points:
        """The rows with one spelling for each place; an error for a row that has none."""
        if self.name == "precomputed":
            return X if self.columns is None else _take_columns(X, self.columns)
        if self.sparse == isinstance(X, np.ndarray):
            from scipy.sparse import csr_array

            X = csr_array(X) if self.sparse else X.toarray()
        if self.name in BOOLEAN:
            return (X != 0).astype(np.float64)
        if self.box is not None:
            wrapped = np.mod(X, self.box)
            return np.where(wrapped < self.box, wrapped, 0.0)
        if self.name == "cosine":
            filled = (X != 0).sum(axis=1) if self.sparse else X.any(axis=1)
            if not filled.all():
                row = filled.argmin()
                raise ValueError(f"row {row} is all zeros, so it has no cosine distance")
        if self.name == "haversine":
            _check_degrees(X)
        return X

    def embed(self, X: Points) -> Points:
        """Standardized rows, placed so that their squared distances are the reduced ones."""
        if self.name == "cosine":
            if not isinstance(X, np.ndarray):
                unit = _unit_rows(X.data, X.indptr.astype(np.int64))
                return type(X)((unit, X.indices, X.indptr), X.shape)
            return _unit_rows(X.ravel(), np.arange(len(X) + 1) * X.shape[1]).reshape(X.shape)
        if self.name == "haversine":
            return _on_sphere(X)
        return X if self.scale == 1.0 else X * self.scale

    def distance(self, reduced: Any) -> Any:
        """The true distances of reduced ones."""
        if self.name not in EMBEDDED:
            return reduced
        if self.name == "cosine":
            return reduced / 2
        root = np.sqrt(reduced)
        if self.name == "haversine":
            arc = 2 * EARTH_RADIUS * np.arcsin(np.minimum(root / 2, 1.0))
            return np.where(root < np.inf, arc, root)
        return root if self.scale == 1.0 else root / self.scale

    def limit(self, radius: float, *, closed: bool = False) -> float:
        """The least reduced distance that is not within a radius.

        `reduced < limit` exactly when `distance < radius`, or `<=` if closed. The square of the
        radius is not that: the root is rounded.
        """
        low, high = 0, _INFINITY_BITS
        with np.errstate(over="ignore"):
            while low < high:
                middle = (low + high) // 2
                distance = self.distance(_from_bits(middle))
                within = distance <= radius if closed else distance < radius
                low, high = (middle + 1, high) if within else (low, middle)
        return _from_bits(low)


def safe_scale(largest: float) -> float:
    """The `scale` for rows whose coordinates go up to this magnitude: 1 for ordinary data."""
    exponent = math.frexp(largest)[1]
    if exponent > 480:
        return 2.0 ** (480 - exponent)
    return 2.0 ** min(-exponent, 1000) if exponent < -200 else 1.0


def _from_bits(bits: int) -> float:
    return float(struct.unpack("d", struct.pack("q", bits))[0])


def _take_columns(X: Points, columns: Ints) -> Points:
    return X.take(columns, axis=1) if isinstance(X, np.ndarray) else X[:, columns]


def _check_degrees(X: Floats) -> None:
    if X.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs two columns, latitude and longitude; got {X.shape[1]}"
        )
    if (beyond := np.abs(X[:, 0]) > 90).any():
        row = beyond.argmax()
        raise ValueError(
            f"row {row} has latitude {X[row, 0]:g}, outside -90 to 90 degrees. "
            "Are the columns swapped? metric='haversine' takes latitude first, then longitude"
        )


@kernel
def _unit_rows(values: Floats, starts: Ints) -> Floats:
    """Rows that lie end to end, each scaled to length 1. Zeros may be left out of them."""
    units = np.empty(len(values))
    for row in range(len(starts) - 1):
        given, unit = shifted(values, starts[row]), shifted(units, starts[row])
        size, peak, squares = starts[row + 1] - starts[row], 0.0, 0.0
        for i in range(size):
            peak = max(peak, abs(given[i]))
        # Dividing by the peak gives every exact multiple of a row the same bits.
        for i in range(size):
            unit[i] = given[i] / peak
        for i in range(size):
            squares += unit[i] * unit[i]
        norm = math.sqrt(squares)
        for i in range(size):
            unit[i] /= norm
    return units


def _on_sphere(X: Floats) -> Floats:
    latitude = np.radians(X[:, 0])
    longitude = np.radians(X[:, 1] - 360 * np.floor(X[:, 1] / 360 + 0.5))
    ring = np.where(np.abs(X[:, 0]) == 90, 0.0, np.cos(latitude))
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])

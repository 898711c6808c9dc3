"""Metrics, and the reduced distances that the back ends work in.

A reduced distance rises with the true one and is cheaper. The EMBEDDED metrics put each row in a
space where it is the squared Euclidean distance: float64 differences, squared and added axis by
axis. For any other metric it is the distance itself. "Nearer" always compares reduced distances.
"""

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.search.embedding import along_axes, centered_unit_rows, on_sphere, unit_rows
from densepeak.search.space import FORMULAS, Formula, Space

EARTH_RADIUS = 6371.0088  # the mean radius, in km
EMBEDDED = ("euclidean", "sqeuclidean", "cosine", "correlation", "haversine")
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
    origin: Floats | None = None  # Rows are taken from here,
    axes: Floats | None = None  # and multiplied by this matrix, or by a factor for each column.

    @property
    def has_coordinates(self) -> bool:
        """Whether the points are a dense array that `embed` can place in space."""
        placed = self.name in (*EMBEDDED, *POWERS, *FORMULAS)
        return placed and not self.sparse and all(key == "p" for key, _ in self.params)

    @property
    def squared(self) -> bool:
        """Whether reduced distances are the squared distances of the embedded rows."""
        return self.name in EMBEDDED and not self.params

    @property
    def is_plain(self) -> bool:
        """Whether it is the Euclidean distance of the rows as they stand."""
        return self.name == "euclidean" and self.box is None and self.axes is None

    @property
    def space(self) -> Space:
        """The space of the embedded rows."""
        if self.name in FORMULAS:
            return Formula(FORMULAS.index(self.name), float(dict(self.params).get("p", 1)))
        return POWERS.get(self.name) if self.box is None else self.box * self.scale

    @property
    def merges_rows(self) -> bool:
        """Whether different rows can be at distance 0, as two on one ray are by cosine."""
        return self.name in ("cosine", "correlation", "haversine") or self.axes is not None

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
        if self.name == "correlation" and (flat := X.min(axis=1) / 2 == X.max(axis=1) / 2).any():
            raise ValueError(f"row {flat.argmax()} is constant, so it has no correlation distance")
        if self.name == "jensenshannon" and (bad := (X < 0).any(axis=1) | ~X.any(axis=1)).any():
            raise ValueError(
                f"row {bad.argmax()} is negative or all zeros, so it is no distribution"
            )
        if self.name == "haversine":
            _check_degrees(X)
        return X

    def embed(self, X: Points) -> Points:
        """Standardized rows, placed so that their distances in `space` are the reduced ones."""
        if self.name == "cosine":
            return unit_rows(X)
        if self.name == "correlation":
            return centered_unit_rows(X)
        if self.name == "haversine":
            return on_sphere(X)
        if self.axes is not None:
            X = along_axes(X - self.origin, self.axes)
        return X if self.scale == 1.0 else X * self.scale

    def distance(self, reduced: Any) -> Any:
        """The true distances of reduced ones."""
        if not self.squared or self.name == "sqeuclidean":
            return reduced
        if self.name in ("cosine", "correlation"):
            return reduced / 2
        root = np.sqrt(reduced)
        if self.name == "haversine":
            arc = 2 * EARTH_RADIUS * np.arcsin(np.minimum(root / 2, 1.0))
            return np.where(root < np.inf, arc, root)
        if self.scale == 1.0:
            return root
        with np.errstate(over="ignore"):
            return root / self.scale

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

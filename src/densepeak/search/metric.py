"""Metrics, and the reduced distances that the back ends work in.

A reduced distance rises with the true one and is cheaper. The fast metrics embed each row in a
space where it is the squared Euclidean distance: float64 differences, squared and added axis by
axis. "Nearer" always compares reduced distances.
"""

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Points
from densepeak.runtime.compiler import kernel

EARTH_RADIUS = 6371.0088  # the mean radius, in km
_INFINITY_BITS = 0x7FF << 52


class Metric(NamedTuple):
    """How far apart two rows are."""

    name: str = "euclidean"
    box: Floats | None = None  # the period of each axis, in the rows' own units
    scale: float = 1.0  # a power of two that keeps Euclidean squares within float64's range

    @property
    def period(self) -> Floats | None:
        """The period of each axis of the embedded rows."""
        return None if self.box is None else self.box * self.scale

    @property
    def merges_rows(self) -> bool:
        """Whether different rows can be at distance 0, as two on one ray are by cosine."""
        return self.name in ("cosine", "haversine")

    def standardize(self, X: Points) -> Points:
        """The rows with one spelling for each place; an error for a row that has none."""
        if self.box is not None:
            wrapped = np.mod(X, self.box)
            return np.where(wrapped < self.box, wrapped, 0.0)
        if self.name == "cosine" and not (filled := X.any(axis=1)).all():
            raise ValueError(f"row {filled.argmin()} is all zeros, so it has no cosine distance")
        if self.name == "haversine":
            _check_degrees(X)
        return X

    def embed(self, X: Floats) -> Floats:
        """Standardized rows, placed so that their squared distances are the reduced ones."""
        if self.name == "cosine":
            return _unit_rows(X)
        if self.name == "haversine":
            return _on_sphere(X)
        return X if self.scale == 1.0 else X * self.scale

    def distance(self, reduced: Any) -> Any:
        """The true distances of reduced ones."""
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
def _unit_rows(X: Floats) -> Floats:
    unit = np.empty(X.shape)
    for row in range(X.shape[0]):
        peak = squares = 0.0
        for axis in range(X.shape[1]):
            peak = max(peak, abs(X[row, axis]))
        # Dividing by the peak gives every exact multiple of a row the same bits.
        for axis in range(X.shape[1]):
            unit[row, axis] = X[row, axis] / peak
            squares += unit[row, axis] * unit[row, axis]
        norm = math.sqrt(squares)
        for axis in range(X.shape[1]):
            unit[row, axis] /= norm
    return unit


def _on_sphere(X: Floats) -> Floats:
    latitude = np.radians(X[:, 0])
    longitude = np.radians(X[:, 1] - 360 * np.floor(X[:, 1] / 360 + 0.5))
    ring = np.where(np.abs(X[:, 0]) == 90, 0.0, np.cos(latitude))
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])

"""The spaces that boxes of coordinates can be searched in.

Kernels are compiled for the type of their `space`, so the Euclidean ones pay nothing for the rest.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload

from densepeak.runtime.arrays import Floats

FORMULAS = ("minkowski", "hamming", "canberra", "braycurtis")
MINKOWSKI, HAMMING, CANBERRA, BRAY_CURTIS = range(len(FORMULAS))


class Formula(NamedTuple):
    """A distance that `search.formulas` works out."""

    kind: int  # its place in FORMULAS
    power: float  # Minkowski's p


# None is Euclidean; an array, the sides of a periodic Euclidean box; a number, the power of a
# Minkowski distance, which is 1 or infinity.
Space: TypeAlias = Floats | float | Formula | None

_INLINE = {"_nrt": False, "forceinline": True}


def period_of(space: Space, axis: int) -> float | None:
    """The length after which an axis repeats, if it does."""
    return float(space[axis]) if isinstance(space, np.ndarray) else None


def power_of(space: Space) -> float | None:
    """None where squares are added."""
    return space if isinstance(space, float) else None


def formula_of(space: Space) -> Formula | None:
    return space if isinstance(space, Formula) else None


@overload(period_of, jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
def _typed_period(space: Any, axis: Any) -> Any:
    if isinstance(space, types.Array):
        return lambda space, axis: space[axis]
    return lambda space, axis: None


@overload(power_of, jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
def _typed_power(space: Any) -> Any:
    return (lambda space: space) if isinstance(space, types.Float) else (lambda space: None)


@overload(formula_of, jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
def _typed_formula(space: Any) -> Any:
    is_formula = isinstance(space, types.BaseNamedTuple)
    return (lambda space: space) if is_formula else (lambda space: None)

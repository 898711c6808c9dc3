"""values[ids] for 32-bit ids, which NumPy would first copy to 64 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat


def look_up(values: NDArray[Any], ids: Ints, absent: float) -> NDArray[Any]:
    """The value of each id, and `absent` for -1."""
    found = np.empty(len(ids), values.dtype)
    # Only bits are copied, so one kernel serves every type of a size.
    bits = f"i{values.itemsize}"
    filler = values.dtype.type(absent).view(bits)
    _look_up(np.ascontiguousarray(values).view(bits), ids, filler, found.view(bits))
    return found


@kernel
def _look_up(values: Ints, ids: Ints, absent: int, found: Ints) -> None:
    for i in range(len(ids)):
        number = flat(ids)[i]
        flat(found)[i] = flat(values)[number] if number >= 0 else absent

"""The colour of each cluster, in every picture."""

import colorsys

import numpy as np

from densepeak.runtime.arrays import Floats, Ints

INK = "#22272e"
MUTED = "#66707c"
GREY = "#aab0b8"  # noise, and rows that are not centres
# Earlier colours stand farther apart, for readers with a colour deficiency too.
_FIRST = (
    "2f6fb7 ee8a1d 1f9e7a d1403f 8a63c4 55b7e6 d874b4 8c5a3c a9b520 1b3f7a "
    "f0c53a 0d6b62 f29a8e 8e1f5e 7fcf8a b5a1ea b85c00 16b5b8 5c7a1e c9a36f"
)


def _palette(size: int) -> Floats:
    first = [np.array(list(bytes.fromhex(code))) / 255 for code in _FIRST.split()]
    golden = (5**0.5 - 1) / 2
    rest = [
        colorsys.hls_to_rgb(i * golden % 1, (0.36, 0.5, 0.64)[i % 3], 0.6)
        for i in range(size - len(first))
    ]
    return np.vstack([first, rest])


PALETTE = _palette(128)


def colors(labels: Ints) -> Floats:
    """Red, green and blue from 0 to 1 for each label. Noise is grey."""
    table = np.vstack([PALETTE, np.array(list(bytes.fromhex(GREY[1:]))) / 255])
    return table.take(np.where(labels < 0, -1, labels % len(PALETTE)), axis=0)

"""Principal axes by power iteration. Unlike BLAS, it adds in one order on any number of threads."""

import math

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, shifted
from densepeak.search.centers.vectors import add_multiple, dot

_ROUNDS = 6


@kernel
def leading_axes(residuals: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Unit vectors along which centred points spread most, and the weighted squares along each.

    The residuals are overwritten. An axis is zero where no spread is left.
    """
    n, d = residuals.shape
    axes, squares, pull = np.zeros((count, d)), np.zeros(count), np.empty(d)
    for number in range(count):
        axis, longest = axes[number], 0.0
        for i in range(n):
            row = shifted(residuals, i * d)
            if weights[i] * dot(row, row, d) > longest:
                longest = weights[i] * dot(row, row, d)
                for column in range(d):
                    pull[column] = row[column]
        if not longest:
            break
        for turn in range(_ROUNDS + 1):
            peak = 0.0
            for column in range(d):
                peak = max(peak, abs(pull[column]))
            if not peak:
                break
            for column in range(d):
                axis[column] = pull[column] / peak
            length = math.sqrt(dot(flat(axis), flat(axis), d))
            for column in range(d):
                axis[column], pull[column] = axis[column] / length, 0.0
            squares[number] = 0.0
            for i in range(n):
                row = shifted(residuals, i * d)
                along = dot(row, flat(axis), d)
                squares[number] += weights[i] * along * along
                if turn < _ROUNDS:
                    add_multiple(flat(pull), row, weights[i] * along, d)
                else:
                    add_multiple(row, flat(axis), -along, d)
    return axes, squares


@kernel
def project(
    start: int, stop: int, points: Floats, middle: Floats, axes: Floats, to: Floats
) -> None:
    """Fill in the points' coordinates along the axes."""
    d, row = len(middle), np.empty(len(middle))
    for i in range(start, stop):
        for column in range(d):
            flat(row)[column] = flat(points)[i * d + column] - flat(middle)[column]
        for axis in range(len(axes)):
            to[i, axis] = dot(flat(row), shifted(axes, axis * d), d)

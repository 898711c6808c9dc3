"""Lanes raised to a power, to about 13 digits, with the same bits on every CPU."""

import math
from typing import Any

from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import I64, instruction
from densepeak.runtime.lanes import (
    INTEGERS,
    LANES,
    TO_WHOLE,
    Lanes,
    add_exponent,
    broadcast,
    maximum,
    minimum,
    splat,
    where,
)

_LEAST = 2.0**-1022
_LN2 = math.log(2)


@instruction(LANES)
def _exponent(builder: Any, values: Any) -> Any:
    """floor(log2(values)), for normal positive values."""
    biased = builder.lshr(builder.bitcast(values, INTEGERS), splat(builder, I64(52)))
    return builder.sitofp(builder.sub(biased, splat(builder, I64(1023))), values.type)


@inline
def power(values: Lanes, exponent: float) -> Lanes:
    """values**exponent, for a positive exponent. 0, 1 and NaN stay; the rest is kept in range."""
    if exponent <= 64 and exponent == math.floor(exponent):
        product, bits = broadcast(1.0), int(exponent)
        while bits:
            if bits & 1:
                product = product * values
            values, bits = values * values, bits >> 1
        return product
    normal = maximum(_LEAST, values)
    whole = _exponent(normal * math.sqrt(2))
    mantissa = add_exponent(normal, TO_WHOLE - whole)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square, series = ratio * ratio, broadcast(0.0)
    for term in range(19, 0, -2):  # of the inverse hyperbolic tangent
        series = series * square + 2 / _LN2 / term
    twos = minimum(1023.0, maximum(-1021.0, (whole + ratio * series) * exponent))
    carrier = twos + TO_WHOLE
    rest, series = (twos - (carrier - TO_WHOLE)) * _LN2, broadcast(1.0)
    for term in range(13, 0, -1):  # of the exponential
        series = series * (rest * (1 / term)) + 1.0
    return where(values > 0.0, add_exponent(series, carrier), values)

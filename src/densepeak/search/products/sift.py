"""The kernel that multiplies the sketches of a tile, and keeps the pairs within bounds."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import (
    I64,
    call,
    flat,
    instruction,
    lowest_bit,
    scratch,
    shifted,
)
from densepeak.runtime.lanes import WIDTH, as_mask, splat, store, vector_address
from densepeak.search.products.multiply import ROWS, multiply
from densepeak.search.products.sketch import LANES, Sketch
from densepeak.search.scan.candidates import Candidates, nominate
from densepeak.search.scan.tiles import MIRRORED, Pairs, Tile, counts, put

CACHED_BYTES = 2**18  # of points, which stay in the second-level cache while the queries go by

_SINGLES = ir.VectorType(ir.FloatType(), WIDTH)
_PRODUCTS = ROWS * WIDTH
_WAITING = 32  # rows of estimates with a hit in them, before they are looked at
_ROOM = _WAITING + ROWS
_ESTIMATES = _ROOM * WIDTH
_NOMINEES = 2 * _ESTIMATES + 1


@instruction(types.int64)
def _screen(builder: Any, products: Any, query: Any, points: Any, out: Any) -> Any:
    """Write the estimates from a query to WIDTH points, and return those within either's bound.

    `query` is its scale, square and bound, and `points` the addresses of theirs.
    """

    def vector(address: Any) -> Any:
        return builder.load(vector_address(builder, address, I64(0)), align=4)

    scale, square, bound = (builder.extract_value(query, i) for i in range(3))
    scales, squares, bounds = (vector(builder.extract_value(points, i)) for i in range(3))
    scaled = builder.fmul(builder.sitofp(vector(products), _SINGLES), scales)
    factor = splat(builder, builder.fmul(scale, scale.type(-2)))
    estimates = call(builder, f"llvm.fmuladd.v{WIDTH}f32", _SINGLES, scaled, factor, squares)
    estimates = builder.fadd(estimates, splat(builder, square))
    builder.store(estimates, vector_address(builder, out, I64(0)), align=4)
    # Rounding is monotone, so a float32 that is within a bound is within the rounded bound.
    bound = splat(builder, builder.fptrunc(bound, scale.type))
    bounds = builder.fptrunc(bounds, _SINGLES)
    either = builder.select(builder.fcmp_ordered(">", bounds, bound), bounds, bound)
    return as_mask(builder, builder.fcmp_ordered("<=", estimates, either))


@kernel
def sift(
    tile: Tile,
    queries: Sketch,
    points: Sketch,
    bounds: Floats,
    candidates: Candidates | None,
    pairs: Pairs | None,
) -> int:
    """Nominate the hits, if these are the candidates' bounds; or put them in `pairs` and count."""
    products, estimates = scratch(_PRODUCTS, np.int32), scratch(_ESTIMATES, np.float32)
    masks, places = scratch(_ROOM, np.int64), scratch(_ROOM, np.int64)
    nominees = Pairs(
        scratch(_NOMINEES, np.int32), scratch(_NOMINEES, np.int32), scratch(_NOMINEES, np.float64)
    )
    no_bounds = scratch(WIDTH, np.float64)
    store(no_bounds, 0, -np.inf)
    steps, mirrored, count = points.panels.shape[1], tile.pairing == MIRRORED, 0
    span = max(CACHED_BYTES // (4 * steps) & -WIDTH, WIDTH)
    for left in range(tile.left, tile.right, span):
        right = min(left + span, tile.right)
        for top in range(tile.top, tile.bottom, ROWS):
            panel = shifted(queries.panels, (top & -LANES) * steps + (top & (LANES - 1)))
            column = max(left, top & -WIDTH) if mirrored else left
            while column < right:
                waiting = 0
                while column < right and waiting < _WAITING:
                    multiply(panel, shifted(points.panels, column * steps), steps, products, WIDTH)
                    theirs = shifted(bounds, column) if mirrored else no_bounds
                    others = shifted(points.scales, column), shifted(points.squares, column), theirs
                    for row in range(ROWS):
                        i = top + row
                        query = flat(queries.scales)[i], flat(queries.squares)[i], flat(bounds)[i]
                        out = shifted(estimates, waiting * WIDTH)
                        mask = _screen(shifted(products, row * WIDTH), query, others, out)
                        masks[waiting], places[waiting] = mask, column + row
                        waiting += mask != 0
                    column += WIDTH
                # Each hit is written, and then counted or not: a branch here would be a guess.
                found = 0
                for slot in range(waiting):
                    mask, i = masks[slot], top + (places[slot] & (ROWS - 1))
                    while mask:
                        lane, mask = lowest_bit(mask), mask & (mask - 1)
                        j = (places[slot] & -WIDTH) + lane
                        estimate = abs(max(np.float64(estimates[slot * WIDTH + lane]), 0.0))
                        if pairs is not None:
                            put(pairs, count, i, j, estimate)
                            count += counts(tile.pairing, i, j)
                        if candidates is not None:
                            put(nominees, found, i, j, estimate)
                            found += counts(tile.pairing, i, j) & (estimate <= flat(bounds)[i])
                            put(nominees, found, j, i, estimate)
                            found += mirrored and (j > i) & (estimate <= flat(bounds)[j])
                if candidates is not None:
                    nominate(candidates, nominees, found)
    return count

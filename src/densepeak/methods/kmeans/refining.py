"""Which points breathing works on, and for how long.

A summary of the points shows where the centres belong, at a small share of the cost. The points
themselves then choose among its best answers, and get more breaths the more the summary blurs.
"""

import math

from densepeak.methods.kmeans.breathing import Search
from densepeak.methods.kmeans.cells import summarize
from densepeak.methods.kmeans.seeding import QUICK, grid_seeds
from densepeak.methods.kmeans.source import LocalSource
from densepeak.methods.kmeans.survey import Survey
from densepeak.runtime.arrays import Floats
from densepeak.search.centers.direct import pass_cost
from densepeak.search.centers.sums import Frame, frame_for

_CELLS, _FEWEST_CELLS = 32, 256  # in a summary: for each centre, and in all
_SMALL = 2**18  # A pass that costs less needs no summary.
_SPARE = 2**26  # Breathing may spend this much beyond its passes, which takes about 1 ms.
_BLURRED = 0.25  # A summary that hides this share of the inertia earns the points their full turn.


def refine(
    sample: LocalSource, frame: Frame, k: int, start: Floats | None, max_iter: int, n: int
) -> Survey:
    """The best centres found for a sample of n points. They fit it no worse than a given start."""
    (size, d), count = sample.points.shape, max(_CELLS * k, _FEWEST_CELLS)
    # The passes over all the points that each level may spend. Those over wide rows cost more.
    passes = 32 * math.sqrt(min(k, 200)) * min((64 / d) ** 0.25, 1)
    spare = _SPARE / pass_cost(k, d)
    starts = [] if start is None else [start]
    if size >= 3 * count and size * pass_cost(k, d) > _SMALL:
        summary, hidden = summarize(sample, frame.scaled(sample.weights), count)
        if len(summary.points) >= k:
            own = frame_for(summary.extent())
            seeds = starts or [grid_seeds(summary, k, QUICK)]
            rough = Search(summary, own, k, max_iter, (passes * n + spare) / count, seeds)
            rough.split()
            rough.leap()
            blur = hidden and hidden / (hidden + rough.best.inertia / own.weight_scale)
            passes *= math.sqrt(min(blur / _BLURRED, 1))
            starts += [survey.centers for survey in rough.finalists]
            search = Search(sample, frame, k, max_iter, passes, starts)
            search.leap()
            return search.best
    seeds = starts or [grid_seeds(sample, k, QUICK)]
    search = Search(sample, frame, k, max_iter, 2 * passes + spare / size, seeds)
    search.split()
    search.leap()
    return search.best

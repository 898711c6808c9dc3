"""Everything that the picker shows, as JSON of a bounded size."""

import base64
import copy
import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from densepeak.estimators.inspection import find_basins
from densepeak.methods.basins import Basins
from densepeak.plot.drawing import DELTA, DENSITY
from densepeak.plot.palette import GREY, PALETTE
from densepeak.plot.picker.profiles import choose_profiles
from densepeak.plot.projection import Plane, sample
from densepeak.plot.reading import center_points
from densepeak.runtime.arrays import Floats, Ints, Points

MOST_CENTERS = 5000
_FLOOR_STEPS = 256
_SHOWN = 100_000  # rows in the cluster plot
_CLOUD = 20_000  # rows behind the candidates in the decision graph
_STORED_CUTS = 30
_STORED_LABELS = 1_500_000
_STORED_BYTES = 1_200_000


class Scene:
    """A fitted model as the browser gets it.

    `values` and `names` are the columns to profile, if any, and `rows` the number that each row
    has for the reader.
    """

    def __init__(
        self, model: Any, plane: Plane, values: Points | None, names: Sequence[str], rows: Ints
    ) -> None:
        self._model, self._plane, self._rows = model, plane, rows
        pickable = hasattr(model, "recut") and model.n_clusters_ <= MOST_CENTERS
        self.basins = find_basins(model) if pickable else None
        self._shown = sample(len(rows), _SHOWN)
        parts = len(self.basins.basin) if self.basins else 0
        self._profiles = choose_profiles(values, names, model.labels_, parts)

    def describe(self, *, other_cuts: bool) -> dict[str, Any]:
        """The whole scene. `other_cuts` adds true labels where the page could only preview."""
        model, plane, basins = self._model, self._plane, self.basins
        cuts = [self.cut(model)]
        if other_cuts and basins and not basins.exact:
            cuts += self._nearby_cuts(basins)
        centers = plane.xy[basins.rows] if basins else center_points(model, plane)
        if centers is None or len(centers) > 2 * MOST_CENTERS:
            centers = np.empty((0, 2))
        return {
            "total": len(self._rows),
            "rows": pack(self._rows[self._shown]),
            "names": plane.names,
            "equal": plane.equal,
            "points": _pack_points(plane.xy[self._shown]),
            "centers": [pack(column) for column in centers.T],
            "palette": np.rint(255 * PALETTE).astype(int).tolist(),
            "grey": list(bytes.fromhex(GREY[1:])),
            "columns": self._profiles.describe(),
            "cuts": cuts,
            "peaks": self._peaks(basins) if basins else None,
        }

    def cut(self, model: Any) -> dict[str, Any]:
        """The model's own labels. Part 0 is the noise, and part i + 1 is cluster i."""
        count = max(model.n_clusters_, model.labels_.max() + 1)
        centers = _positions(self.basins, model.center_indices_) if self.basins else []
        return {"centers": centers, **self._parts(model.labels_ + 1, count + 1)}

    def _parts(self, part: Ints, count: int) -> dict[str, Any]:
        sizes = np.bincount(part, minlength=count)
        scores = self._profiles.scores(part, sizes).astype(np.float32)
        return {"part": pack(part[self._shown]), "size": pack(sizes), "scores": pack(scores)}

    def _nearby_cuts(self, basins: Basins) -> Iterator[dict[str, Any]]:
        """The cuts by the counts nearest to the fitted one, while time and room last."""
        twin, fitted, room = copy.copy(self._model), self._model.n_clusters_, _STORED_BYTES
        counts = sorted(range(1, basins.ranked + 1), key=lambda count: abs(count - fitted))
        for count in counts[: np.clip(_STORED_LABELS // len(self._rows), 3, _STORED_CUTS)]:
            cut = self.cut(twin.recut(count))
            room -= len(json.dumps(cut))
            if room < 0:
                return
            yield cut

    def _peaks(self, basins: Basins) -> dict[str, Any]:
        model = self._model
        others = np.zeros(len(self._rows), bool)
        others[basins.eligible] = True
        others[basins.rows] = False
        density = model.density_[others]

        def graph(option: str, name: str, heights: Floats) -> dict[str, Any]:
            rest = heights[others]
            drawn = np.flatnonzero((rest > 0) & (rest < np.inf))
            cloud = drawn[sample(len(drawn), _CLOUD)]
            if option == "min_prominence":  # It must pass no row that is not a peak.
                floor = np.array([np.inf]), rest.max(initial=0.0, keepdims=True)
            else:
                floor = _floor_of(density, rest)
            return {
                "option": option,
                "name": name,
                "height": pack(heights[basins.rows]),
                "cloud": _pack_points(np.column_stack([density[cloud], rest[cloud]])),
                "floor": [pack(side) for side in floor],
            }

        graphs = [graph("min_delta", DELTA, model.delta_)]
        if hasattr(model, "prominence_"):
            graphs.insert(0, graph("min_prominence", "Prominence", model.prominence_))
        return {
            "name": DENSITY,
            "rows": pack(self._rows[basins.rows]),
            "density": pack(model.density_[basins.rows]),
            "graphs": graphs,
            "above": pack(basins.above),
            "bar": pack(basins.bar),
            "basin": pack(basins.basin),
            "level": pack(basins.level),
            "borders": [pack(column) for column in basins.borders],
            "ranked": basins.ranked,
            "counts": {str(count): each.tolist() for count, each in basins.counts.items()},
            "automatic": _positions(basins, basins.automatic),
            "exact": basins.exact,
            **self._parts(basins.part, len(basins.basin)),
        }


def _floor_of(density: Floats, height: Floats) -> tuple[Floats, Floats]:
    """Steps that lie on or above these points: where each ends, and the most height from its start.

    Thresholds above the steps pass none of the points.
    """
    if not len(density):
        return np.empty(0), np.empty(0)
    ends = np.linspace(density.min(), density.max(), _FLOOR_STEPS + 1)[1:]
    highest = np.full(_FLOOR_STEPS, -np.inf)
    np.maximum.at(highest, np.searchsorted(ends, density), height)
    return ends, np.maximum.accumulate(highest[::-1])[::-1]


def _positions(basins: Basins, rows: Ints) -> list[int] | None:
    """Where these rows stand among the candidates, if they all do."""
    found = np.flatnonzero(np.isin(basins.rows, rows))
    return found.tolist() if len(found) == len(rows) else None


def pack(array: Any) -> dict[str, str]:
    """An array as the name of a JavaScript typed array, and its deflated bytes."""
    if array.dtype.kind in "iu":
        array = array.astype(np.min_scalar_type(-1 - int(np.abs(array).max(initial=0))))
    data = zlib.compress(array.astype(array.dtype.newbyteorder("<")).tobytes(), 3)
    return {"array": f"{array.dtype.name.title()}Array", "bytes": base64.b64encode(data).decode()}


def _pack_points(xy: Floats) -> list[dict[str, Any]]:
    """Each column as float32 shares of its span, which keeps the detail of large values."""
    packed = []
    for column in xy.T:
        low, span = (column.min(), np.ptp(column) or 1.0) if len(column) else (0.0, 1.0)
        shares = pack(((column - low) / span).astype(np.float32))
        packed.append({"low": float(low), "span": float(span), "shares": shares})
    return packed

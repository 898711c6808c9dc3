"""Partitions that are pandas frames or NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from densepeak.distributed.engines.base import Frame, Work
from densepeak.runtime.arrays import Floats


class PandasFrame(Frame):
    """An array's columns are named x0, x1 and so on."""

    def __init__(self, rows: Any) -> None:
        if isinstance(rows, np.ndarray):
            rows = pd.DataFrame(rows, columns=[f"x{i}" for i in range(rows.shape[1])], copy=False)
        self.rows = rows

    def __sizeof__(self) -> int:
        """Dask goes by this when it moves data to disk."""
        return int(self.rows.memory_usage(deep=True).sum())

    def kinds(self) -> dict[Any, str | None]:
        """For each column, None if it holds numbers, or else the name of its type."""
        if not self.rows.columns.is_unique:
            repeated = self.rows.columns[self.rows.columns.duplicated()][0]
            raise ValueError(f"more than one column is named {repeated!r}")
        return {
            name: None if _holds_numbers(dtype) else str(dtype)
            for name, dtype in self.rows.dtypes.items()
        }

    def numbers(self, columns: Sequence[Any]) -> Floats:
        table = np.empty((len(self.rows), len(columns)))
        for axis, name in enumerate(columns):
            table[:, axis] = self.rows[name].to_numpy(np.float64, na_value=np.nan)
        return table

    def extended(
        self, added: dict[str, type], work: Work, number: int, inputs: Sequence[Sequence[Any]]
    ) -> pd.DataFrame:
        """The rows with the columns that `work` reports for them."""
        if not len(self.rows):
            return self.rows.assign(**{name: np.empty(0, kind) for name, kind in added.items()})
        receipt, _ = work(number, [[self], *inputs])
        if receipt.refusal:
            raise ValueError(receipt.refusal)
        return self.rows.assign(**dict(zip(added, receipt.report, strict=True)))


def _holds_numbers(dtype: Any) -> bool:
    return dtype.kind in "biuf" or str(dtype).startswith("decimal")

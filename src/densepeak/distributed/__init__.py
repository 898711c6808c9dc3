"""The estimators on Spark and Dask, with the results that they give on one machine."""

from densepeak.distributed.fitting import fit
from densepeak.distributed.result import Result, Stats

__all__ = ["Result", "Stats", "fit"]

"""Fast, deterministic density-based clustering.

Names are imported on first use, so that importing the package loads neither Numba nor
scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "load": "files.models",
    "kneighbors": "estimators.neighbors",
    "read_table": "files.reading",
    "save": "files.models",
    "DensityPeaks": "estimators.density_peaks",
    "DPC": "estimators.dpc",
    "SDPC": "estimators.sdpc",
    "DPCKNN": "estimators.neighbor_peaks",
    "FKNNDPC": "estimators.neighbor_peaks",
    "KRDBSCAN": "estimators.reverse",
    "RNNDBSCAN": "estimators.reverse",
    "ISDBSCAN": "estimators.reverse",
    "RECORD": "estimators.reverse",
    "NDKMeans": "estimators.kmeans",
    "ndk_init": "estimators.kmeans",
}
_SUBMODULES = ("distributed", "metrics", "plot")

__all__ = [*_HOMES]

if TYPE_CHECKING:
    from densepeak.estimators.density_peaks import DensityPeaks as DensityPeaks
    from densepeak.estimators.dpc import DPC as DPC
    from densepeak.estimators.kmeans import NDKMeans as NDKMeans
    from densepeak.estimators.kmeans import ndk_init as ndk_init
    from densepeak.estimators.neighbor_peaks import DPCKNN as DPCKNN
    from densepeak.estimators.neighbor_peaks import FKNNDPC as FKNNDPC
    from densepeak.estimators.neighbors import kneighbors as kneighbors
    from densepeak.estimators.reverse import ISDBSCAN as ISDBSCAN
    from densepeak.estimators.reverse import KRDBSCAN as KRDBSCAN
    from densepeak.estimators.reverse import RECORD as RECORD
    from densepeak.estimators.reverse import RNNDBSCAN as RNNDBSCAN
    from densepeak.estimators.sdpc import SDPC as SDPC
    from densepeak.files.models import load as load
    from densepeak.files.models import save as save
    from densepeak.files.reading import read_table as read_table


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])

"""Lu, Duan and Liu (2018): DP-z gives exactly DPC's result, with less copying than EDDPC."""

import numpy as np

from benchmarks import spreading
from benchmarks.data import public
from benchmarks.harness import print_table
from densepeak import DPC, distributed


def agreement():
    for name in ("papers/birch1", "large/geonames_cities", "large/skin"):
        X = public(name)
        model = DPC(20, kernel="cutoff").fit(X)
        with distributed.fit(DPC(20, kernel="cutoff"), [X], partitions=64) as result:
            labels = result.labelled["cluster"]
        yield name, len(X), np.count_nonzero(labels != model.labels_)


def report():
    print_table("DP-z: 64 groups", ["Set", "Rows", "Labels unlike one machine's"], agreement())
    print("\n### DP-z: copies per point\n")
    spreading.copies.callback()

"""Writes stations.csv: invented positions in four groups of different shapes, and a few strays."""

from pathlib import Path

import numpy as np
import pandas as pd

random = np.random.default_rng(7)
angle = random.normal(np.pi, 0.45, 200)
arc = np.column_stack([np.cos(angle), np.sin(angle)])
groups = {
    "harbour": random.normal((2.0, 2.0), 0.45, (160, 2)),
    "ridge": random.multivariate_normal((7.5, 8.5), [[0.7, 0.4], [0.4, 0.35]], 140),
    "coast": (10.0, 2.5) + 2.5 * arc + random.normal(0, 0.15, (200, 2)),
    "valley": random.normal((2.0, 7.5), 0.3, (88, 2)),
    "stray": random.uniform((-1, -1), (11, 11), (12, 2)),
}
frames = [pd.DataFrame(xy, columns=["x", "y"]).assign(region=name) for name, xy in groups.items()]
table = pd.concat(frames).round(3).iloc[random.permutation(600)]
table.insert(0, "id", [f"{number:03}" for number in range(1, len(table) + 1)])
table.to_csv(Path(__file__).with_name("stations.csv"), index=False, lineterminator="\n")

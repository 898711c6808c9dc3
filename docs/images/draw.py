"""Draw the pictures of the README and the docs: python docs/images/draw.py"""

import io
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from sklearn.datasets import make_moons

from densepeak import DensityPeaks, plot


def shapes():
    """Moons, a ring round a blob, and blobs of other sizes and densities, on a background."""
    random = np.random.default_rng(0)
    angle = random.uniform(0, 2 * np.pi, 1500)
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) * random.normal(2.4, 0.13, (1500, 1))
    parts = [
        make_moons(2400, noise=0.06, random_state=0)[0] * 2.6 + [3.6, 6.8],
        ring + np.array([13, 7.2]),
        random.normal([13, 7.2], 0.4, (500, 2)),
        random.normal([3.4, 2.3], [0.9, 0.6], (1000, 2)),
        random.normal([7.4, 2.8], 0.22, (300, 2)),
        random.multivariate_normal([12, 2.2], [[1.6, 0.4], [0.4, 0.17]], 900),
        random.uniform(0, [16.5, 10.5], (450, 2)),
    ]
    return np.vstack(parts)


def main():
    model = DensityPeaks().fit(shapes())
    figure, (left, right) = plt.subplots(
        1, 2, figsize=(10, 3.9), width_ratios=[3, 2], layout="constrained"
    )
    plot.clusters(model, ax=left).set(xlabel="", ylabel="")
    plot.prominence(model, ax=right)
    figure.savefig(image := io.BytesIO(), dpi=140)
    small = Image.open(image).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    small.save(Path(__file__).with_name("clusters.png"), optimize=True)


if __name__ == "__main__":
    main()

"""Fits a Gaussian process to noisy samples of a curve, and predicts the curve with error bars.

The same code runs on NumPy and on the device.
"""

import argparse
import time

import numpy as np
import scipy.linalg
from matplotlib.figure import Figure

import clblas_py as clb

LENGTH, NOISE = 0.5, 0.3  # The kernel has this length scale, and the samples this deviation.


def kernel(xp, a, b):
    return xp.exp(-((a[:, None] - b) ** 2) / (2 * LENGTH**2))


def predict(xp, solve_triangular, points, values, queries):
    """The curve's mean and variance at the queries."""
    noise = NOISE**2 * xp.eye(len(points), dtype=points.dtype)
    factor = xp.linalg.cholesky(kernel(xp, points, points) + noise)
    cross = solve_triangular(factor, kernel(xp, points, queries), lower=True)
    weights = solve_triangular(factor, values, lower=True)
    return weights @ cross, 1 - xp.sum(cross**2, axis=0)


def curve(x):
    return np.sin(x) + np.sin(2.3 * x) / 2


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--points", type=int, default=2000, help="how many samples to fit")
parser.add_argument("--output", default="gaussian_process.png")
options = parser.parse_args()
if options.points < 1:
    parser.error("--points must be at least 1")

rng = np.random.default_rng(0)
points = 8 * rng.random(options.points, "float32")
points += 2 * (points > 5)  # The variance will grow in this gap.
values = curve(points) + NOISE * rng.standard_normal(options.points, "float32")
queries = np.linspace(-1, 11, 500, dtype="float32")
for xp, linalg in ((np, scipy.linalg), (clb, clb.linalg)):
    operands = [xp.asarray(x) for x in (points, values, queries)]
    for _ in range(2):  # The first call builds the kernels.
        start = time.perf_counter()
        mean, variance = map(np.asarray, predict(xp, linalg.solve_triangular, *operands))
        seconds = time.perf_counter() - start
    error = np.median(abs(mean - curve(queries))) / NOISE
    print(f"{xp.__name__}: the median error is {100 * error:.1f}% of the noise, in {seconds:.3f} s")

band = 2 * np.sqrt(np.maximum(variance, 0))
figure = Figure(figsize=(10, 4), layout="constrained")
axes = figure.subplots()
axes.plot(points, values, ".", color="C7", markersize=2, alpha=0.4, label="samples")
axes.fill_between(queries, mean - band, mean + band, alpha=0.25, label="two standard deviations")
axes.plot(queries, mean, label="predicted mean")
axes.plot(queries, curve(queries), "k--", linewidth=1, label="true curve")
axes.set(title=f"A Gaussian process on {options.points:,} points", xlim=(-1, 11))
axes.legend(loc="lower center", ncols=4)
figure.savefig(options.output, dpi=100)
print(f"Saved {options.output}")

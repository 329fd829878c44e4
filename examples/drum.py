"""Finds the lowest tones of an L-shaped drum, and draws how it vibrates in each."""

import argparse

from matplotlib.figure import Figure

import clblas_py as np
from clblas_py import sparse

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=60, help="grid steps along half of a side")
parser.add_argument("--output", default="drum.png")
options = parser.parse_args()
if options.size < 3:
    parser.error("--size must be at least 3")

# The skin is the square from -1 to 1 without one quarter, and is fixed at its rim.
side = 2 * options.size - 1
line = sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(side, side)) * options.size**2
is_short = np.arange(side) < options.size - 1
is_inside = (is_short[:, None] | is_short).ravel()
laplacian = sparse.kronsum(line, line)[is_inside][:, is_inside]

values, vectors = sparse.linalg.eigsh(laplacian, k=6, which="SA", ncv=40, tol=1e-6)
print(f"{laplacian.shape[0]:,} unknowns. The lowest eigenvalue is {values[0]:.2f}.")

shapes = np.full((side * side, 6), np.nan)
shapes[is_inside] = vectors / abs(vectors).max(axis=0)
figure = Figure(figsize=(7.5, 5.4), layout="constrained")
for axes, value, shape in zip(figure.subplots(2, 3).flat, values, shapes.T, strict=True):
    axes.imshow(shape.reshape(side, side), cmap="RdBu", vmin=-1, vmax=1)
    axes.set_title(f"{(value / values[0]) ** 0.5:.3f} times the lowest pitch", fontsize=10)
    axes.set_axis_off()
figure.savefig(options.output, dpi=80)
print(f"Saved {options.output}")

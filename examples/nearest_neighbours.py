"""Fills the holes in a photograph from the patches that are most like their surroundings.

The same code runs on NumPy and on the device.
"""

import time

import numpy as np
from matplotlib import cbook
from PIL import Image

import clblas_py as clb

SIDE, NEIGHBOURS, HOLES = 7, 8, 1000


def predict(xp, patches, holes):
    """Each hole's centre, as the mean centre of its nearest patches."""
    is_known = xp.arange(SIDE * SIDE) != SIDE * SIDE // 2
    known, queries = patches[:, is_known], holes[:, is_known]
    distances = xp.sum(known**2, axis=1) - 2 * queries @ known.T
    nearest = xp.argpartition(distances, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
    return patches[nearest, SIDE * SIDE // 2].mean(axis=1)


def run(xp, photograph, places):
    windows = np.lib.stride_tricks.sliding_window_view(xp.asarray(photograph), (SIDE, SIDE))
    middle = len(windows) // 2  # The holes come from the half that isn't searched.
    patches = windows[: middle - SIDE : 2, ::2].reshape(-1, SIDE * SIDE)
    holes = windows[middle:].reshape(-1, SIDE * SIDE)[xp.asarray(places)]
    errors = predict(xp, patches, holes) - holes[:, SIDE * SIDE // 2]
    return float(xp.median(abs(errors)))


with Image.open(cbook.get_sample_data("grace_hopper.jpg")) as image:
    photograph = np.asarray(image.convert("L"), "float32")
places = np.random.default_rng(0).integers(photograph.size // 3, size=HOLES)
for xp in (np, clb):
    run(xp, photograph, places)  # The first call builds the kernels.
    start = time.perf_counter()
    error = run(xp, photograph, places)
    seconds = time.perf_counter() - start
    print(f"{xp.__name__}: the median error is {error:.1f} gray levels, in {seconds:.3f} s")

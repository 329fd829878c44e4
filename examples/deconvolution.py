"""Sharpens a blurred photograph by Richardson and Lucy's iteration.

The same code runs on NumPy and on the device.
"""

import time

import numpy as np
from matplotlib import cbook
from PIL import Image

import clblas_py as clb

WIDTH, TURNS = 2.5, 50  # The blur is a Gaussian of this many pixels.


def restore(xp, photograph):
    """The blurred photograph, and what the iteration makes of it."""
    rows, columns = (xp.arange(n, dtype="float32") - n // 2 for n in photograph.shape)
    spread = xp.exp(-(rows[:, None] ** 2 + columns**2) / (2 * WIDTH**2))
    transfer = xp.fft.rfft2(xp.fft.ifftshift(spread / spread.sum()))

    def blur(x):
        return xp.fft.irfft2(xp.fft.rfft2(x) * transfer, x.shape)

    estimate = observed = xp.round(blur(photograph))
    for _ in range(TURNS):
        estimate = estimate * blur(observed / xp.maximum(blur(estimate), 1e-3))
    return xp.clip(xp.stack([observed, estimate]), 0, 255)


with Image.open(cbook.get_sample_data("grace_hopper.jpg")) as image:
    gray = np.asarray(image.convert("L"), "float32")
for xp in (np, clb):
    photograph = xp.asarray(gray)
    restore(xp, photograph)  # The first call builds the kernels.
    start = time.perf_counter()
    results = restore(xp, photograph)
    before, after = xp.std(results - photograph, axis=(1, 2)).tolist()
    seconds = time.perf_counter() - start
    print(f"{xp.__name__}: the error fell from {before:.1f} to {after:.1f}, in {seconds:.3f} s")
Image.fromarray(clb.hstack(results).astype("uint8").get()).save("deconvolution.png")
print("Saved deconvolution.png")

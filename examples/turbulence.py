"""Decaying turbulence in two dimensions, by a spectral method whose whole step is compiled."""

import argparse
import time

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import clblas_py as clb
from clblas_py import fft

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=256, help="points along each side")
parser.add_argument("--steps", type=int, default=1500)
parser.add_argument("--output", default="turbulence.png")
options = parser.parse_args()
n = options.size
if n < 32 or options.steps < 1:
    parser.error("--size must be at least 32, and --steps at least 1")

waves = np.fft.fftfreq(n, 1 / n).astype("float32")
kx, ky = clb.asarray(waves[:, None]), clb.asarray(abs(waves[: n // 2 + 1]))
k2 = kx**2 + ky**2
inverse = 1 / np.maximum(k2, 1)
is_kept = k2 < (n / 3) ** 2  # Orszag's rule: products of the other waves would alias.
viscosity = 20 / n**2


def on_grid(spectrum):
    return fft.irfft2(spectrum, (n, n))


def rate(w):
    """How fast the vorticity's spectrum changes."""
    stream = w * inverse
    u, v = on_grid(1j * ky * stream), on_grid(-1j * kx * stream)
    advection = fft.rfft2(u * on_grid(1j * kx * w) + v * on_grid(1j * ky * w))
    return -advection * is_kept - viscosity * k2 * w


@clb.compile
def step(w, dt):
    a = rate(w)
    b = rate(w + dt / 2 * a)
    c = rate(w + dt / 2 * b)
    d = rate(w + dt * c)
    return w + dt / 6 * (a + 2 * b + 2 * c + d)


def energy(w):
    return float((on_grid(w * inverse) * on_grid(w)).mean()) / 2


noise = clb.asarray(np.random.default_rng(0).standard_normal((n, n), "float32"))
w = fft.rfft2(noise) * k2 * np.exp(-k2 / 64) * is_kept
w /= (2 * energy(w)) ** 0.5  # Speeds are now near 1, which sets the stable step.
first, start = on_grid(w).get(), time.perf_counter()
for _ in trange(options.steps, unit="step", disable=None):
    w = step(w, 1.5 / n)
last = on_grid(w).get()
print(f"{options.steps} steps took {time.perf_counter() - start:.1f} s on {w.device.name}.")
print(f"{2 * energy(w):.0%} of the energy is left.")

figure = Figure(figsize=(10, 5.2), layout="constrained")
for axes, field, title in zip(figure.subplots(1, 2), (first, last), ("start", "end"), strict=True):
    limit = 3 * field.std()
    axes.imshow(field, cmap="RdBu_r", vmin=-limit, vmax=limit)
    axes.set(title=f"Vorticity at the {title}", xticks=[], yticks=[])
figure.savefig(options.output, dpi=100)
print(f"Saved {options.output}")

"""The demagnetizing field of a uniformly magnetized box, by FFT convolution.

Each cubic cell of a grid is uniformly magnetized. The field at the cells' centres is H = -N * M,
the convolution of the magnetization with the demagnetizing tensor of one cell. At the centre of a
cube H is exactly -M / 3, and so is its mean over the cube.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.fft
from matplotlib.figure import Figure

import clblas_py as clb
from clblas_py import blas, fft

DIRECTION = np.array([0.6, 0.0, 0.8])  # of the magnetization, whose strength is 1


def cell_tensor(size: int) -> np.ndarray:
    """N[i, j] at every offset from -(size - 1) to size - 1 cells.

    It is the field of the magnetic charges on a cell's faces. Their integral is a function of the
    position relative to a corner, summed over the eight corners with alternating signs.
    """
    corners = np.arange(2 * size) - size + 0.5
    x = np.meshgrid(corners, corners, corners, indexing="ij", sparse=True)
    distance = np.sqrt(x[0] ** 2 + x[1] ** 2 + x[2] ** 2)
    tensor = np.empty((3, 3, *[2 * size - 1] * 3))
    for i, j in itertools.product(range(3), repeat=2):
        if i == j:
            integral = np.arctan(x[i - 1] * x[i - 2] / (x[i] * distance))
        else:
            integral = -np.arcsinh(x[3 - i - j] / np.hypot(x[i], x[j]))
        tensor[i, j] = np.diff(np.diff(np.diff(integral, axis=0), axis=1), axis=2) / (4 * np.pi)
    return tensor


def solve(tensor: clb.Array, magnetization: clb.Array) -> clb.Array:
    """The field, from nine convolutions that never leave the device."""
    field = clb.zeros(magnetization.shape, magnetization.dtype)
    for i, j in itertools.product(range(3), repeat=2):
        blas.axpy(-1, fft.convolve(tensor[i, j], magnetization[j], "valid"), field[i])
    clb.synchronize()
    return field


def solve_with_scipy(tensor: np.ndarray, magnetization: np.ndarray) -> np.ndarray:
    """The same on `scipy.fft`, padded alike: `fftconvolve` would pad by half as much again."""
    size = magnetization.shape[-1]
    padded = [scipy.fft.next_fast_len(2 * size - 1, real=True)] * 3
    valid = slice(size - 1, 2 * size - 1)
    field = np.zeros_like(magnetization)
    with scipy.fft.set_workers(-1):
        for i, j in itertools.product(range(3), repeat=2):
            product = scipy.fft.rfftn(tensor[i, j], padded)
            product *= scipy.fft.rfftn(magnetization[j], padded)
            field[i] -= scipy.fft.irfftn(product, padded)[valid, valid, valid]
    return field


def timed(solver: Callable, *operands: object) -> tuple[np.ndarray, float]:
    """The result, and the best of three times, which leaves out compiling."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = solver(*operands)
        seconds.append(time.perf_counter() - start)
    return np.asarray(result), min(seconds)


def draw(field: np.ndarray, inside: slice, path: Path) -> None:
    size = field.shape[-1]
    plane = field[:, :, size // 2, :].transpose(0, 2, 1)  # z upwards
    figure = Figure(figsize=(6.4, 5.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "x in cells", "ylabel": "z in cells"})
    axes.set_title("Demagnetizing field through the middle of a cube")
    image = axes.imshow(np.linalg.norm(plane, axis=0), origin="lower")
    figure.colorbar(image, label="|H| / |M|")
    axes.streamplot(np.arange(size), np.arange(size), plane[0], plane[2], color="w", linewidth=0.6)
    low, high = inside.start - 0.5, inside.stop - 0.5
    axes.plot([low, high, high, low, low], [low, low, high, high, low], color="r")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=64, help="cells along the grid's edge")
    parser.add_argument("--output", type=Path, default=Path("magnetostatics.png"))
    arguments = parser.parse_args()
    if (size := arguments.size) < 4:
        parser.error("--size must be at least 4")

    inside = slice(size // 4, size - size // 4)  # a cube, with empty space around it
    magnetization = np.zeros((3, size, size, size))
    magnetization[:, inside, inside, inside] = DIRECTION.reshape(3, 1, 1, 1)
    tensor, device = cell_tensor(size), clb.current_device()
    print(f"{size} x {size} x {size} cells on {device.name}")
    for dtype in filter(device.supports, map(np.dtype, ("float32", "float64"))):
        operands = tensor.astype(dtype), magnetization.astype(dtype)
        field, seconds = timed(solve, *map(clb.asarray, operands))
        reference, scipy_seconds = timed(solve_with_scipy, *operands)
        factor = -field[:, inside, inside, inside].mean(axis=(1, 2, 3), dtype=float) @ DIRECTION
        error = np.linalg.norm(field - reference) / np.linalg.norm(reference)
        print(
            f"{dtype}: demagnetizing factor {factor:.{np.finfo(dtype).precision}f}, "
            f"field {error:.1e} from SciPy's; {seconds * 1e3:.1f} ms, "
            f"SciPy {scipy_seconds * 1e3:.1f} ms"
        )
        tolerance = np.finfo(dtype).eps * np.log2(tensor.size)
        if not (error <= tolerance and abs(3 * factor - 1) <= tolerance):
            sys.exit(f"That is further from SciPy or 1/3 than rounding explains ({tolerance:.1e}).")
    draw(field, inside, arguments.output)
    print(f"Saved {arguments.output}")


if __name__ == "__main__":
    try:
        main()
    except MemoryError as error:
        sys.exit(f"{error}\nA smaller --size takes less memory.")
    except (OSError, clb.DeviceError) as error:
        sys.exit(str(error))

"""The principal components and the mean power spectrum of a photograph's patches.

The components of natural images look like the basis of a cosine transform, and their power falls
about as 1 / frequency^2.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.linalg
from matplotlib import cbook
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

import clblas_py as clb
from clblas_py import blas, fft

SIDE = 32


def read_patches(path: Path | str, stride: int) -> np.ndarray:
    """One row of brightness for each patch."""
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
        colour = upright.mode not in ("F", "I", "I;16", "I;16B")
        gray = np.asarray(upright.convert("RGB").convert("F") if colour else upright, np.float32)
    if min(gray.shape) < SIDE:
        raise ValueError(f"{path} is smaller than one patch of {SIDE} x {SIDE} pixels")
    return sliding_window_view(gray, (SIDE, SIDE))[::stride, ::stride].reshape(-1, SIDE * SIDE)


def analyse(host_patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The covariance and the mean power spectrum of the centred patches."""
    patches = clb.asarray(host_patches)
    count = len(patches)
    mean = clb.mean(patches, axis=0, keepdims=True)
    blas.gemm(-1, clb.ones((count, 1), "float32"), mean, 1, patches)
    covariance = blas.gemm(1 / count, patches, patches, trans_a=True)

    spectra = fft.fft(patches.reshape(count, SIDE, SIDE), axis=2)
    fft.fft(spectra, axis=1, out=spectra)
    norms = [blas.nrm2(frequency) for frequency in spectra.reshape(count, -1).T]
    power = np.square([float(norm) for norm in norms]) / count
    return covariance.get(), power.reshape(SIDE, SIDE)


def analyse_with_scipy(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same in float64, a block at a time to spare memory."""
    mean = patches.mean(axis=0, dtype=np.float64)
    covariance, power = np.zeros((SIDE * SIDE, SIDE * SIDE)), np.zeros((SIDE, SIDE))
    for start in range(0, len(patches), 8192):
        block = patches[start : start + 8192] - mean
        covariance += scipy.linalg.blas.dgemm(1, block.T, block.T, trans_b=True)
        power += np.sum(abs(scipy.fft.fft2(block.reshape(-1, SIDE, SIDE), workers=-1)) ** 2, axis=0)
    return covariance / len(patches), power / len(patches)


def draw(covariance: np.ndarray, power: np.ndarray, path: Path) -> None:
    last = len(covariance) - 1
    _, components = scipy.linalg.eigh(covariance, subset_by_index=(last - 35, last))
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    left, right = figure.subfigures(1, 2)
    left.suptitle("Leading components")
    for axes, component in zip(left.subplots(6, 6).flat, components.T[::-1], strict=True):
        axes.imshow(component.reshape(SIDE, SIDE), cmap="gray")
        axes.set_axis_off()
    right.suptitle("Mean power spectrum")
    edges = (-SIDE / 2 - 0.5, SIDE / 2 - 0.5, SIDE / 2 - 0.5, -SIDE / 2 - 0.5)
    axes = right.subplots(subplot_kw={"xlabel": "cycles a patch"})
    right.colorbar(axes.imshow(np.fft.fftshift(power), norm="log", extent=edges), shrink=0.7)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", help="default: matplotlib's portrait of Grace Hopper")
    parser.add_argument("--stride", type=int, default=1, help="pixels between patches")
    parser.add_argument("--output", type=Path, default=Path("patch_pca.png"))
    arguments = parser.parse_args()
    if arguments.stride < 1:
        parser.error("--stride must be at least 1")

    image = arguments.image or cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    patches = read_patches(image, arguments.stride)
    if not np.ptp(patches, axis=0).any():
        raise ValueError("all patches are alike, so they have no components")
    print(f"{len(patches):,} patches on {clb.current_device().name}")
    start = time.perf_counter()
    results = analyse(patches)
    print(f"{time.perf_counter() - start:.2f} s, with copies and any compiling")

    tolerance = np.finfo(np.float32).eps * np.sqrt(len(patches) + SIDE * SIDE)
    references = analyse_with_scipy(patches)
    for name, result, reference in zip(("covariance", "power"), results, references, strict=True):
        error = np.linalg.norm(result - reference) / np.linalg.norm(reference)
        print(f"{name}: {error:.1e} from SciPy's in float64")
        if not error <= tolerance:
            sys.exit(f"That is more than rounding explains ({tolerance:.1e}).")
    draw(*results, arguments.output)
    print(f"Saved {arguments.output}")


if __name__ == "__main__":
    try:
        main()
    except MemoryError as error:
        sys.exit(f"{error}\nA larger --stride takes fewer patches.")
    except (OSError, ValueError, clb.DeviceError) as error:
        sys.exit(str(error))

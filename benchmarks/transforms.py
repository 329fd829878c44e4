"""The cases of FFTs and cosine transforms."""

import importlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.fft

from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

TOTAL = 1 << 26
_VKFFT_LENGTHS = (1000, 1024, 4099, 1 << 16)
# The kernels were not tuned on these lengths. Keep it so.
_UNTUNED_LENGTHS = (56, 105, 720, 1575, 5120, 24000, 84375, 3 << 17)


def _size(n: int) -> str:
    return f"2^{n.bit_length() - 1}" if n.bit_count() == 1 and n >= 64 else str(n)


def transform(
    on_gpu: bool, name: str, shape: tuple[int, ...], target: float | None, dtype: Any = np.complex64
) -> Case:
    """`name` is "fft" or "rfft" for a batch of rows, else "fftn" or "rfftn"."""
    dtype, is_batch = np.dtype(np.float32 if name[0] == "r" else dtype), name.endswith("fft")
    calls: dict[str, Any] = {OURS: lambda clb, x: getattr(clb.fft, name)(x)}
    if on_gpu:
        calls["cuFFT"] = lambda torch, x: getattr(torch.fft, name)(x)
    else:
        calls["SciPy"] = lambda scipy, x: getattr(scipy.fft, name)(x, workers=-1)
    if name == "fft" and shape[-1] in _VKFFT_LENGTHS and dtype == np.complex64:
        calls["VkFFT"] = lambda vkfft, x: vkfft.fftn(x, ndim=1, norm=0)

    def exact(x: np.ndarray) -> np.ndarray:
        """The last row; or the first plane, which is the transform of the planes' sum."""
        part = wide(x[-1]) if is_batch else wide(x).sum(0)
        return getattr(scipy.fft, name)(part)

    points = shape[-1] if is_batch else math.prod(shape)
    sizes = f"{shape[0]} x {_size(shape[1])}" if is_batch else f"{shape[0]}^{len(shape)}"
    return Case(
        family="FFT" if on_gpu else "FFT shapes",
        name=f"{name} {sizes}{', complex128' if dtype == np.complex128 else ''}",
        target=target,
        work=2 * dtype.itemsize * math.prod(shape) / 1e9,
        unit="GB/s",
        inputs=lambda: (random(shape, dtype),),
        exact=exact,
        tolerance=float(np.finfo(dtype).eps) * math.sqrt(math.log2(points)),
        calls=calls,
        sample=shape[0] - 1 if is_batch else 0,
    )


def cosine(on_gpu: bool, name: str, size: int, target: float) -> Case:
    """`name` is "dct" for the rows of a square, or "dctn" for both axes."""
    calls: dict[str, Any] = {OURS: lambda clb, x: getattr(clb.fft, name)(x)}
    if on_gpu:
        calls["CuPy"] = lambda _, x: getattr(importlib.import_module("cupyx.scipy.fft"), name)(x)
    else:
        calls["SciPy"] = lambda scipy, x: getattr(scipy.fft, name)(x, workers=-1)
    is_batch = name == "dct"
    return Case(
        family="FFT" if on_gpu else "FFT shapes",
        name=f"dct {size} x {_size(size)}" if is_batch else f"dctn {size}^2",
        target=target,
        work=8 * size**2 / 1e9,
        unit="GB/s",
        inputs=lambda: (random((size, size)),),
        # The first row of `dctn` is the transform of twice the rows' sum.
        exact=lambda x: scipy.fft.dct(wide(x[0]) if is_batch else 2 * wide(x).sum(0)),
        tolerance=EPSILON * math.sqrt(math.log2(size if is_batch else size**2)),
        calls=calls,
        sample=0,
    )


def convolution(rows: int, length: int, taps: int) -> Case:
    full = length + taps - 1

    def cufft(torch: Any, x: Any, h: Any) -> Any:
        # The rows come padded and the result is left unscaled, so cuFFT does nothing extra.
        if not hasattr(x, "padded"):
            x.padded = torch.nn.functional.pad(x, (0, taps - 1))
        spectra = torch.fft.fft(x.padded)
        spectra *= torch.fft.fft(h, full, norm="forward")
        return torch.fft.ifft(spectra, norm="forward")

    return Case(
        family="FFT",
        name=f"convolve {rows} x {length} with {taps}",
        target=2.0,
        work=8 * rows * (length + full) / 1e9,
        unit="GB/s",
        inputs=lambda: (random((rows, length), np.complex64), random((1, taps), np.complex64, 1)),
        exact=lambda x, h: np.convolve(wide(x[-1]), h[0]),
        tolerance=EPSILON * math.sqrt(3 * math.log2(full)),
        calls={OURS: lambda clb, x, h: clb.fft.convolve(x, h, axes=1), "cuFFT": cufft},
        sample=rows - 1,
    )


def gpu_cases() -> Iterator[Case]:
    for bits in range(6, 25):
        target = 0.97 if bits <= 14 else 0.95 if 16 <= bits <= 20 else 0.7
        yield transform(True, "fft", (TOTAL >> bits, 1 << bits), target)
    for bits in (6, 8, 10, 11, 12, 13):
        yield transform(True, "fft", (TOTAL >> bits, 1 << bits), 0.97, np.complex128)
    yield transform(True, "fft", (1, 1 << 24), 0.9)
    for name in ("fftn", "rfftn"):
        yield from (transform(True, name, shape, 0.9) for shape in ((4096,) * 2, (256,) * 3))
    for length in (1 << 6, 1 << 12, 1 << 16, 1 << 20, 2187):
        yield transform(True, "rfft", (TOTAL // length, length), 0.9)
    for length in _UNTUNED_LENGTHS:
        case = transform(True, "rfft", (TOTAL // length, length), 0.9)
        yield replace(case, family="rfft shapes")
    yield from (cosine(True, name, 8192, 2.5) for name in ("dct", "dctn"))
    for length in (1000, 1080, 2187, 6000, 1009, 4099):
        yield transform(
            True, "fft", (TOTAL // length, length), 1.3 if length in (1009, 4099) else 0.9
        )
    yield convolution(16384, 3841, 256)


def cpu_cases() -> Iterator[Case]:
    yield transform(False, "fft", (4096, 1024), 1.0)
    for shape in ((4096, 1000), (512, 4099), (1, 1 << 22)):
        yield transform(False, "fft", shape, 0.6)
    yield transform(False, "rfftn", (2048, 2048), 0.6)
    yield cosine(False, "dctn", 2048, 1.2)

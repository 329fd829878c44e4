"""The frequency of each element of a spectrum, and spectra in order of frequency."""

import itertools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.selection import find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.pool import HostArray
from clblas_py.runtime.memory.view import View


def fftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequencies of `fft`'s outputs, for `n` samples `d` apart.

    The result is NumPy's, unless `xp` names another array library, such as `clblas_py`, or
    `device` is one of its devices.
    """
    cycles = np.arange(_count("fftfreq", n))
    cycles[(n + 1) // 2 :] -= n
    return _deliver(cycles * (1.0 / (n * d)), xp, device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequencies of `rfft`'s outputs, with the arguments of `fftfreq`."""
    cycles = np.arange(_count("rfftfreq", n) // 2 + 1)
    return _deliver(cycles * (1.0 / (n * d)), xp, device)


def _deliver(frequencies: HostArray, xp: Any, device: Any) -> Any:
    is_ours = xp.__name__ == "clblas_py" if xp else device not in (None, "cpu")
    if not is_ours:
        return (xp or np).asarray(frequencies, device=device)
    target = find_device(device)
    return Array(pool.upload(target, frequencies, target.default_float))


def _count(routine: str, n: Any) -> int:
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"{routine}: n should be an integer of at least 1, got {n!r}")
    return int(n)


def fftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Any:
    """A copy with the zero frequency in the middle of the axes, by default of all."""
    return _shift("fftshift", x, axes, 1)


def ifftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Any:
    """The inverse of `fftshift`, which differs from it at odd lengths."""
    return _shift("ifftshift", x, axes, -1)


def _shift(routine: str, x: ArrayLike, axes: ShapeLike | None, sign: int) -> Any:
    array = x if isinstance(x, Array) else np.asarray(x)
    every = range(array.ndim)
    given = every if axes is None else as_integers(routine, "axes", axes)
    chosen = normalize_axis_tuple(given, array.ndim, routine, allow_duplicate=True)
    shifts = [sign * (array.shape[axis] // 2) * chosen.count(axis) for axis in every]
    if isinstance(array, Array):
        return Array(_rolled(array._view, shifts))
    # Elements only move, which isn't worth a trip to the device.
    return np.roll(array, shifts, tuple(every)) if shifts else array.copy()


def _rolled(source: View, shifts: list[int]) -> View:
    """Each shifted axis has two parts that change places, so there is a copy for each corner."""
    target = pool.empty(source.device, source.shape, source.dtype)
    parts = []  # for each axis: where a part starts, where it goes, and its extent
    for extent, shift in zip(source.shape, shifts, strict=True):
        shift %= max(extent, 1)
        both = [(0, shift, extent - shift), (extent - shift, 0, shift)]
        parts.append(both if shift else both[:1])
    for corner in itertools.product(*parts):
        old, new = source, target
        for axis, (start, place, extent) in enumerate(corner):
            old = old.sliced(axis, start, start + extent)
            new = new.sliced(axis, place, place + extent)
        elementwise.copy(old, new)
    return target

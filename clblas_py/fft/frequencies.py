"""The frequency of each element of a spectrum, and spectra in order of frequency.

Shared parameters
-----------------
n : int
    The length of the transform, at least 1.
d : float
    The distance between samples. Frequencies are in cycles for each unit of it.
xp : module, optional
    The array library of the result, such as `clblas_py`. By default NumPy.
dtype : dtype, optional
    That of the result, by default float64, or float32 on a device without it.
device : optional
    The device of the result. Without `xp`, any but "cpu" gives an Array there.
x : array_like
    A spectrum, or its frequencies.
axes : int or sequence of ints, optional
    The axes to shift, by default all.

Returns
-------
Array or ndarray
    A new array of the kind of `x`. An Array stays on its device.
"""

from typing import Any, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.selection import find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.creation import asarray
from clblas_py.functions.manipulation import roll
from clblas_py.runtime.memory.view import HostArray


@overload
def fftfreq(n: int, d: float = 1.0) -> HostArray: ...
@overload
def fftfreq(
    n: int, d: float = 1.0, *, xp: Any = None, dtype: Any = None, device: Any = None
) -> Any: ...
@documented
def fftfreq(
    n: int, d: float = 1.0, *, xp: Any = None, dtype: Any = None, device: Any = None
) -> Any:
    """The frequencies of `fft`'s outputs.

    Returns
    -------
    (n,) ndarray or Array
        Zero, the positive frequencies, and then the negative ones, each in rising order.

    Examples
    --------
    >>> fft.fftfreq(4, d=0.5).tolist()
    [0.0, 0.5, -1.0, -0.5]
    """
    cycles = np.arange(_count("fftfreq", n))
    cycles[(n + 1) // 2 :] -= n
    return _deliver(cycles * (1.0 / (n * d)), xp, dtype, device)


@overload
def rfftfreq(n: int, d: float = 1.0) -> HostArray: ...
@overload
def rfftfreq(
    n: int, d: float = 1.0, *, xp: Any = None, dtype: Any = None, device: Any = None
) -> Any: ...
@documented
def rfftfreq(
    n: int, d: float = 1.0, *, xp: Any = None, dtype: Any = None, device: Any = None
) -> Any:
    """The frequencies of `rfft`'s outputs.

    Returns
    -------
    (n // 2 + 1,) ndarray or Array
        The multiples of 1 / (n * d), from zero.
    """
    cycles = np.arange(_count("rfftfreq", n) // 2 + 1)
    return _deliver(cycles * (1.0 / (n * d)), xp, dtype, device)


def _deliver(frequencies: HostArray, xp: Any, dtype: Any, device: Any) -> Any:
    is_ours = xp.__name__ == "clblas_py" if xp else device not in (None, "cpu")
    if not is_ours:
        return (xp or np).asarray(frequencies, dtype=dtype, device=device)
    target = find_device(device)
    return asarray(frequencies, target.default_float if dtype is None else dtype, target)


def _count(routine: str, n: Any) -> int:
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"{routine}: n should be an integer of at least 1, got {n!r}")
    return int(n)


@routine
def fftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """A copy with the zero frequency moved to the middle of each axis."""
    return _shift("fftshift", x, axes, 1)


@routine
def ifftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """The inverse of `fftshift`, which differs from it at odd lengths."""
    return _shift("ifftshift", x, axes, -1)


def _shift(routine: str, x: ArrayLike, axes: ShapeLike | None, sign: int) -> Array:
    array = x if isinstance(x, Array) else np.asarray(x)
    every = range(array.ndim)
    given = every if axes is None else as_integers(routine, "axes", axes)
    chosen = normalize_axis_tuple(given, array.ndim, routine, allow_duplicate=True)
    shifts = [sign * (array.shape[axis] // 2) * chosen.count(axis) for axis in every]
    if isinstance(array, Array):
        return roll(array, tuple(shifts), tuple(every)) if shifts else array.copy()
    # Elements only move, which isn't worth a trip to the device.
    return np.roll(array, shifts, tuple(every)) if shifts else array.copy()  # type: ignore[return-value]

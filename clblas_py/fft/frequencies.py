"""The frequency of each element of a spectrum, and spectra in order of frequency.

Shared parameters
-----------------
n : int
    The length of the transform, at least 1.
d : float
    The distance between samples. Frequencies are in cycles for each unit of it.
xp : module, optional
    The array library of the result, such as `numpy`. By default the result is an Array.
dtype : dtype, optional
    That of the result, by default float64, or float32 on a device without it.
device : optional
    The device of the result, by default that of `d` or the current one. Without `xp`, "cpu" gives
    NumPy's array.
x : array_like
    A spectrum, or its frequencies.
axes : int or sequence of ints, optional
    The axes to shift, by default all.

Returns
-------
Array or ndarray
    A new array, which is NumPy's if `x` is. An Array stays on its device.
"""

from typing import Any, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from clblas_py.core.array import Array, first_array
from clblas_py.core.host import is_python_data
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.selection import find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.creation import arange, asarray
from clblas_py.functions.manipulation import roll
from clblas_py.functions.searching import where


@overload
def fftfreq(n: int, d: float | Array = 1.0) -> Array: ...
@overload
def fftfreq(
    n: int, d: float | Array = 1.0, device: Any = None, *, xp: Any = None, dtype: Any = None
) -> Any: ...
@documented
def fftfreq(
    n: int, d: float | Array = 1.0, device: Any = None, *, xp: Any = None, dtype: Any = None
) -> Any:
    """The frequencies of `fft`'s outputs.

    Returns
    -------
    (n,) Array or ndarray
        Zero, the positive frequencies, and then the negative ones, each in rising order.

    Examples
    --------
    >>> fft.fftfreq(4, d=0.5).tolist()
    [0.0, 0.5, -1.0, -0.5]
    """
    return _frequencies("fftfreq", n, d, device, xp, dtype)


@overload
def rfftfreq(n: int, d: float | Array = 1.0) -> Array: ...
@overload
def rfftfreq(
    n: int, d: float | Array = 1.0, device: Any = None, *, xp: Any = None, dtype: Any = None
) -> Any: ...
@documented
def rfftfreq(
    n: int, d: float | Array = 1.0, device: Any = None, *, xp: Any = None, dtype: Any = None
) -> Any:
    """The frequencies of `rfft`'s outputs.

    Returns
    -------
    (n // 2 + 1,) Array or ndarray
        The multiples of 1 / (n * d), from zero.
    """
    return _frequencies("rfftfreq", n, d, device, xp, dtype)


def _frequencies(routine: str, n: Any, d: Any, device: Any, xp: Any, dtype: Any) -> Any:
    if isinstance(n, Array) and not n.ndim:
        n = n.item()
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"{routine}: n should be an integer of at least 1, got {n!r}")
    n = int(n)
    if not (xp.__name__ == "clblas_py" if xp else device != "cpu"):
        on_host = getattr(np.fft, routine)(n, d.get() if isinstance(d, Array) else d)
        return (xp or np).asarray(on_host, dtype=dtype, device=device)
    target = d.device if device is None and isinstance(d, Array) else find_device(device)
    cycles = arange(n if routine == "fftfreq" else n // 2 + 1, device=target)
    if routine == "fftfreq":
        cycles = where(cycles < (n + 1) // 2, cycles, cycles - n)
    step = 1.0 / (n * d)
    frequencies = cycles * (step.item() if isinstance(step, np.generic) else step)
    return frequencies if dtype is None else frequencies.astype(dtype, copy=False)


@routine
def fftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """A copy with the zero frequency moved to the middle of each axis."""
    return _shift("fftshift", x, axes, 1)


@routine
def ifftshift(x: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """The inverse of `fftshift`, which differs from it at odd lengths."""
    return _shift("ifftshift", x, axes, -1)


def _shift(routine: str, x: ArrayLike, axes: ShapeLike | None, sign: int) -> Array:
    array = asarray(x) if first_array(x) is not None or is_python_data(x) else np.asarray(x)
    every = range(array.ndim)
    given = every if axes is None else as_integers(routine, "axes", axes)
    chosen = normalize_axis_tuple(given, array.ndim, routine, allow_duplicate=True)
    shifts = [sign * (array.shape[axis] // 2) * chosen.count(axis) for axis in every]
    if isinstance(array, Array):
        return roll(array, tuple(shifts), tuple(every)) if shifts else array.copy()
    # Elements only move, which isn't worth a trip to the device.
    return np.roll(array, shifts, tuple(every)) if shifts else array.copy()  # type: ignore[return-value]

"""NumPy's functions of single elements that are not ufuncs.

Returns
-------
Array or ndarray
    An Array if any operand is one, else NumPy's. A passed `out` is returned itself.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import mapping, promotion
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import ArrayScalar
from clblas_py.core.call import Call, Output
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_integer
from clblas_py.core.shortcuts import shortcut
from clblas_py.core.uploads import Streamed
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import asarray
from clblas_py.functions.searching import where
from clblas_py.ops import ufuncs
from clblas_py.runtime.dtypes import BOOL, INT64, real_of, working

__all__ = ["angle", "clip", "isclose", "nan_to_num", "round"]


@shortcut()
@routine
def clip(
    call: Call,
    x: ArrayLike,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Output | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
) -> Any:
    """`x` held between two bounds, either of which may be None, as `numpy.clip`.

    Parameters
    ----------
    min, max : <bound>
    a_min, a_max : array_like, optional
        NumPy's other names for the two.
    """
    min, max = a_min if min is None else min, a_max if max is None else max
    source = call.input("x", x)
    if source.dtype.kind in "iu":  # A bound that the dtype can't reach is no bound.
        limits = np.iinfo(source.dtype)
        min = None if min.__class__ is int and min < limits.min else min
        max = None if max.__class__ is int and max > limits.max else max
    given = {name: bound for name, bound in (("min", min), ("max", max)) if bound is not None}
    inputs = [source, *(call.input_or_number(*named) for named in given.items())]
    target = None if out is None else call.output("out", out, is_read=False)
    dtype = promotion.numpy(call, inputs)
    if target:
        promotion.require_same_kind(call, dtype, target)
    name = "minimum" if min is None else "maximum" if max is None else "clip"
    inputs = inputs if given else [source, source]
    return mapping.apply(call, ufuncs.function(name, (dtype,) * (len(inputs) + 1)), inputs, target)


@routine
def angle(z: Streamed, deg: bool = False) -> Any:
    """The argument of complex numbers, in radians or degrees, as `numpy.angle`.

    Parameters
    ----------
    z : array_like
        Complex or real numbers.
    deg : bool
        Whether the result is in degrees, from -180 to 180, or in radians.
    """
    radians = xp.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return xp.degrees(radians) if deg else radians


@routine
def isclose(
    call: Call,
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Any:
    """Where `|a - b| <= atol + rtol * |b|`, as `numpy.isclose`."""
    given = {"a": a, "b": b, "rtol": rtol, "atol": atol, "equal_nan": bool(equal_nan)}
    inputs = [call.input_or_number(*named) for named in given.items()]
    dtype = promotion.numpy(call, [*inputs[:2], 1.0])
    real = working(real_of(dtype))
    if not call.device.specs.fp64 and (common := promotion.numpy(call, inputs[:2])).kind in "iu":
        dtype = common if common == np.uint64 else INT64  # float32 would round them.
    function = ufuncs.function("isclose", (dtype, dtype, real, real, BOOL, BOOL))
    return mapping.apply(call, function, inputs)


@routine
def round(a: Streamed, /, decimals: int = 0, out: Output | None = None) -> Array:
    """The elements rounded to a number of decimal places. A half goes to the even neighbour.

    Parameters
    ----------
    a : <x>
    decimals : int
        The places to keep after the point. -1 rounds to tens, -2 to hundreds, and so on.
    """
    places, is_integer = as_integer("round", "decimals", decimals), a.dtype.kind in "iu"
    if places == 0 or (is_integer and places > 0):
        return cast("Array", (xp.positive if is_integer else xp.rint)(a, out=out))
    if abs(places) > 308:
        raise ValueError(f"round: decimals must be from -308 to 308, got {places}")
    if is_integer:
        return xp.positive(_to_multiple(a, 10**-places), out=out)
    there, back = (xp.multiply, xp.divide) if places > 0 else (xp.divide, xp.multiply)
    scale = 10.0 ** abs(places)
    return cast("Array", back(xp.rint(there(a, scale)), scale, out=out))


def _to_multiple(a: Streamed, step: int) -> Array:
    """Integers rounded exactly to a multiple of an even step. One that doesn't fit wraps around."""
    wide = np.uint64 if a.dtype.kind == "u" else np.int64
    if step > np.iinfo(wide).max:
        return cast("Array", xp.multiply(a, 0))
    count, rest = xp.floor_divide(a, wide(step)), xp.remainder(a, wide(step))
    goes_up = xp.greater(xp.add(rest, xp.remainder(count, 2)), step // 2)
    return cast("Array", xp.positive(xp.multiply(xp.add(count, goes_up), step), dtype=a.dtype))


@routine
def nan_to_num(
    x: ArrayLike,
    /,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Any:
    """With numbers in the place of NaN and the infinities, in each part of a complex number.

    Parameters
    ----------
    copy : bool
        If False, an Array or a NumPy array is changed itself.
    nan : float
        What NaN becomes.
    posinf, neginf : float, optional
        What the infinities become, by default the greatest and the least finite number.
    """
    if copy or not isinstance(x, np.ndarray):
        return _nan_to_num(x, copy, nan, posinf, neginf)
    if x.dtype.kind in "fc":
        x[...] = _nan_to_num(x, False, nan, posinf, neginf)
    return x[()] if not x.ndim else x


@routine
def _nan_to_num(
    x: Streamed, copy: bool, nan: float, posinf: float | None, neginf: float | None
) -> Any:
    result = x
    if copy or type(x) is ArrayScalar:
        result = x.copy("K") if isinstance(x, np.ndarray) else asarray(x, copy=True)
    if x.dtype.kind in "fc":
        largest = np.finfo(x.dtype).max
        high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
        for reals in (result.real, result.imag) if x.dtype.kind == "c" else (result,):
            finite = where(xp.equal(reals, np.inf), high, reals)
            finite = where(xp.equal(reals, -np.inf), low, finite)
            reals[...] = where(xp.isnan(reals), nan, finite)
    return result if result.ndim else result[()]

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
from clblas_py.core.array_scalar import ArrayScalar, scalar_if_0d
from clblas_py.core.call import Call, Output
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_integer
from clblas_py.core.shortcuts import shortcut
from clblas_py.core.uploads import Streamed
from clblas_py.functions import emath
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import asarray
from clblas_py.functions.masking import masked_result
from clblas_py.functions.searching import where
from clblas_py.functions.ufuncs import result_order
from clblas_py.ops import ufuncs
from clblas_py.runtime.dtypes import BOOL, INT64, real_of, working

__all__ = [
    "angle",
    "clip",
    "emath",
    "fix",
    "i0",
    "isclose",
    "nan_to_num",
    "real_if_close",
    "round",
    "sinc",
]


@shortcut()
@routine
def clip(
    call: Call,
    /,
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    out: Output | None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    **kwargs: object,
) -> Any:
    """`a` held between two bounds, either of which may be None, as `numpy.clip`.

    Parameters
    ----------
    a_min, a_max : <bound>
    min, max : array_like, optional
        Other names for the two.
    kwargs : keywords
        A ufunc's `where`, `casting`, `order`, `dtype` and `subok`.

    Examples
    --------
    >>> print(clb.clip(clb.arange(5), 1, 3))
    [1 1 2 3 3]
    """
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("clip: a bound was passed under both of its names")
    low, high = a_min if min is None else min, a_max if max is None else max
    options: dict[str, Any] = kwargs  # An Any in the signature would hide the result's static type.
    where, casting = options.pop("where", True), options.pop("casting", "same_kind")
    if where is not True:
        whole = clip(a, low, high, casting=casting, **options)
        return masked_result("clip", whole, out, where, casting)
    if unknown := options.keys() - {"order", "dtype", "subok"}:
        raise TypeError(f"clip: got an unexpected keyword argument {unknown.pop()!r}")
    source = call.input("a", a)
    if source.dtype.kind in "iu":  # A bound that the dtype can't reach is no bound.
        limits = np.iinfo(source.dtype)
        low = None if low.__class__ is int and low < limits.min else low
        high = None if high.__class__ is int and high > limits.max else high
    given = {name: bound for name, bound in (("min", low), ("max", high)) if bound is not None}
    inputs = [source, *(call.input_or_number(*named) for named in given.items())]
    target = None if out is None else call.output("out", out, is_read=False)
    dtype = promotion.numpy_cast(call, inputs, options.get("dtype"), casting, target)
    name = "minimum" if low is None else "maximum" if high is None else "clip"
    inputs = inputs if given else [source, source]
    shape = mapping.common_shape(call)
    output = target or call.new_output(
        shape, dtype, result_order(call, shape, options.get("order"))
    )
    mapping.computed(call, ufuncs.function(name, (dtype,) * (len(inputs) + 1)), inputs, output)
    return call.result(output) if target else call.scalar_result(output)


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
    """Where `|a - b| <= atol + rtol * |b|`, as `numpy.isclose`.

    Examples
    --------
    >>> print(clb.isclose(clb.asarray([1.0, 1.1]), 1 + 1e-6))
    [ True False]
    """
    given = {"a": a, "b": b, "rtol": rtol, "atol": atol, "equal_nan": bool(equal_nan)}
    inputs = [call.input_or_number(*named) for named in given.items()]
    dtype = promotion.numpy(call, [*inputs[:2], 1.0])
    real = working(real_of(dtype))
    if not call.device.specs.fp64 and (common := promotion.numpy(call, inputs[:2])).kind in "iu":
        dtype = common if common == np.uint64 else INT64  # float32 would round them.
    function = ufuncs.function("isclose", (dtype, dtype, real, real, BOOL, BOOL))
    return mapping.apply(call, function, inputs)


@routine
def round(a: Streamed, decimals: int = 0, out: Output | None = None) -> Array:
    """The elements rounded to a number of decimal places. A half goes to the even neighbour.

    Parameters
    ----------
    a : <x>
    decimals : int
        The places to keep after the point. -1 rounds to tens, -2 to hundreds, and so on.

    Examples
    --------
    >>> print(clb.round(clb.asarray([0.5, 1.5, 2.25])))
    [0. 2. 2.]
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

    Examples
    --------
    >>> print(clb.nan_to_num(clb.asarray([np.nan, np.inf, 2]), posinf=9))
    [0. 9. 2.]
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


@routine
def fix(x: Streamed, out: Output | None = None) -> Any:
    """The elements rounded towards zero, as `numpy.fix`."""
    return xp.trunc(x, out)


@routine
def sinc(x: Array) -> Any:
    """`sin(pi x) / (pi x)`, which is 1 at 0, as `numpy.sinc`.

    Examples
    --------
    >>> print(clb.sinc(clb.asarray([0, 0.5])).round(2))
    [1.   0.64]
    """
    radians = np.pi * x
    ratio = where(radians == 0, 1, xp.sin(radians) / radians)
    return scalar_if_0d(ratio)


@routine
def i0(call: Call, x: ArrayLike) -> Any:
    """The modified Bessel function of the first kind and order 0, for real numbers."""
    source = call.input("x", x)
    dtype = promotion.inexact(promotion.numpy(call, [source]), call.device)
    if dtype.kind == "c":
        raise TypeError(f"i0: x must be real, got {dtype}")
    return call.result(mapping.computed(call, ufuncs.function("i0", (dtype, dtype)), [source]))


@routine
def real_if_close(a: Array, tol: float = 100) -> Array:
    """The real parts if all imaginary ones are tiny, else `a`. For complex numbers the call waits.

    Parameters
    ----------
    tol : float
        The bound on the imaginary parts. One above 1 counts in machine epsilons.
    """
    if a.dtype.kind != "c":
        return a
    bound = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if (abs(a.imag) < bound).all() else a

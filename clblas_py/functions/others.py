"""NumPy's functions of single elements that are not ufuncs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import mapping
from clblas_py.core.array import COUNTERPARTS, Array
from clblas_py.core.shapes import as_integer
from clblas_py.functions import statistical
from clblas_py.functions.creation import asarray
from clblas_py.functions.elementwise import apply
from clblas_py.ops import ufuncs
from clblas_py.runtime.dtypes import BOOL, real_of, working


def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> Any:
    """`x` where the condition holds and `y` elsewhere, as `numpy.where`."""
    values = (condition, x, y)
    device = mapping.common_device("where", values)
    inputs = [mapping.as_input("where", value, device) for value in values]
    dtype = mapping.promoted(inputs[1:], device)
    device.require_dtype(dtype, "where")
    function = ufuncs.function("where", (BOOL, dtype, dtype, dtype))
    return mapping.delivered(mapping.run("where", function, inputs, device), values)


def clip(
    x: ArrayLike,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Array | None = None,
) -> Any:
    """`x` held between two bounds, either of which may be None, as `numpy.clip`."""
    given = (x, min, max, mapping.as_output("clip", out))
    device = mapping.common_device("clip", given)
    array = asarray(x, device=device)
    if array.dtype.kind in "iu":  # a bound that the dtype can't reach is none
        limits = np.iinfo(array.dtype)
        min = None if type(min) is int and min < limits.min else min
        max = None if type(max) is int and max > limits.max else max
    if min is None or max is None:
        bound = next((each for each in (min, max) if each is not None), array)
        result = apply(np.minimum if min is None else np.maximum, array, bound, out=out)
    else:
        inputs = [mapping.as_input("clip", value, device) for value in (array, min, max)]
        dtype = mapping.promoted(inputs, device)
        device.require_dtype(dtype, "clip")
        mapping.require_cast("clip", dtype, dtype if out is None else out.dtype)
        result = mapping.run("clip", ufuncs.function("clip", (dtype,) * 4), inputs, device, out)
    return mapping.delivered(result, given)


def angle(z: ArrayLike, deg: bool = False) -> Any:
    """The argument of complex numbers, in radians or degrees, as `numpy.angle`."""
    array = asarray(z)
    result = apply(np.arctan2, array.imag if array.dtype.kind == "c" else 0, array.real)
    return mapping.delivered(apply(np.degrees, result, out=result) if deg else result, [z])


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere, as `numpy.allclose`."""
    result = statistical.all(_isclose(a, b, rtol, atol, equal_nan))
    return result if any(isinstance(x, Array) for x in (a, b, rtol, atol)) else bool(result)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    values = (a, b, rtol, atol, bool(equal_nan))
    device = mapping.common_device("isclose", values)
    inputs = [mapping.as_input("isclose", value, device) for value in values]
    dtype = mapping.promoted([*inputs[:2], 1.0], device)
    device.require_dtype(dtype, "isclose")
    real = working(real_of(dtype))
    function = ufuncs.function("isclose", (dtype, dtype, real, real, BOOL, BOOL))
    return mapping.run("isclose", function, inputs, device)


def _round(a: Any, decimals: int = 0, out: Array | None = None) -> Array:
    """Like NumPy's, it scales by a power of ten, rounds half to even and scales back."""
    array = asarray(a, device=mapping.common_device("round", (a, out)))
    places = as_integer("round", "decimals", decimals)
    if array.dtype.kind in "iu" and places >= 0:
        return apply(np.positive, array, out=out)
    if places == 0:
        return apply(np.rint, array, out=out)
    there, back = (np.multiply, np.divide) if places > 0 else (np.divide, np.multiply)
    scale = 10.0 ** abs(places)
    whole = apply(np.rint, apply(there, array, scale))
    if array.dtype.kind in "iu":
        return apply(np.positive, apply(back, whole, scale).astype(array.dtype), out=out)
    return apply(back, whole, scale, out=out)


def _numpy_clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **named: Any) -> Any:
    """NumPy has two names for each bound."""
    return clip(a, **{"min": a_min, "max": a_max, **named}, out=out)


COUNTERPARTS.update(
    {
        np.where: where,
        np.clip: _numpy_clip,
        np.angle: angle,
        np.allclose: allclose,
        np.isclose: _isclose,
        np.round: _round,
        np.around: _round,
    }
)

"""Eight bits to a byte, and back.

Shared parameters
-----------------
axis : int, optional
    The axis to work along. By default the elements are taken as one vector, in C order.
bitorder : {"big", "little"}
    Whether the first of eight bits is a byte's highest or its lowest.
"""

from typing import Literal

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_integer
from clblas_py.functions.composing import flat_or_along, part
from clblas_py.functions.creation import arange, zeros
from clblas_py.functions.views import expand_dims

__all__ = ["packbits", "unpackbits"]

_BitOrder = Literal["big", "little"]


def _shifts(routine: str, bitorder: _BitOrder, x: Array, axis: int) -> Array:
    """The place in a byte of each of eight bits, which run along a new axis after `axis`."""
    if not isinstance(bitorder, str):
        raise TypeError(f"{routine}: bitorder must be a string, got {bitorder!r}")
    if bitorder not in ("big", "little"):
        raise ValueError(f"{routine}: bitorder must be 'big' or 'little', got {bitorder!r}")
    places = (7, -1, -1) if bitorder == "big" else (0, 8, 1)
    return arange(*places, np.uint8, x.device).reshape((8, *[1] * (x.ndim - 1 - axis)))


def _with_length(x: Array, axis: int, length: int) -> Array:
    """Cut short along an axis, or lengthened by zeros."""
    if length <= x.shape[axis]:
        return part(x, axis, slice(length))
    result = zeros((*x.shape[:axis], length, *x.shape[axis + 1 :]), x.dtype, device=x.device)
    part(result, axis, slice(x.shape[axis]))[...] = x
    return result


@routine
def packbits(a: Array, /, axis: int | None = None, bitorder: _BitOrder = "big") -> Array:
    """Bools or integers as the bits of uint8, which are set where they are nonzero."""
    if a.dtype.kind not in "biu":
        raise TypeError(f"packbits: a must hold bools or integers, got {a.dtype}")
    a, axis = flat_or_along("packbits", a if a.ndim else a[None], axis)
    count = -(-a.shape[axis] // 8)
    bits = _with_length(a.astype(bool, copy=False), axis, 8 * count)
    eights = bits.reshape((*a.shape[:axis], count, 8, *a.shape[axis + 1 :]))
    return (eights << _shifts("packbits", bitorder, a, axis)).sum(axis + 1, np.uint8)


@routine
def unpackbits(
    a: Array, /, axis: int | None = None, count: int | None = None, bitorder: _BitOrder = "big"
) -> Array:
    """The bits of uint8, each as a uint8.

    Parameters
    ----------
    count : int, optional
        The number of bits along the axis, with zeros after the last. A negative one drops so many.
    """
    if a.dtype != np.uint8:
        raise TypeError(f"unpackbits: a must hold uint8, got {a.dtype}")
    a, axis = flat_or_along("unpackbits", a if a.ndim else a[None], axis)
    total = 8 * a.shape[axis]
    length = total if count is None else as_integer("unpackbits", "count", count)
    if length < -total:
        raise ValueError(f"unpackbits: count is {length}, but there are only {total} bits")
    eights = (expand_dims(a, axis + 1) >> _shifts("unpackbits", bitorder, a, axis)) & 1
    bits = eights.reshape((*a.shape[:axis], total, *a.shape[axis + 1 :]))
    return _with_length(bits, axis, length + total * (length < 0))

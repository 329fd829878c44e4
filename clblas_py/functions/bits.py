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
from clblas_py.functions.composing import flat_or_along
from clblas_py.functions.creation import empty
from clblas_py.functions.views import moveaxis
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import BOOL, DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.layout import Shape

__all__ = ["packbits", "unpackbits"]

_BitOrder = Literal["big", "little"]


# Eight bytes are one little-endian word. A product with a constant that has one bit in each byte
# is the sum of eight shifted copies, which moves all eight bits at once.
_LOWEST = 0x0101010101010101
_NINE_APART, _SEVEN_APART = 0x8040201008040201, 0x0102040810204080


def _is_big(routine: str, bitorder: _BitOrder) -> bool:
    if not isinstance(bitorder, str):
        raise TypeError(f"{routine}: bitorder must be a string, got {bitorder!r}")
    if bitorder not in ("big", "little"):
        raise ValueError(f"{routine}: bitorder must be 'big' or 'little', got {bitorder!r}")
    return bitorder == "big"


def _words(shape: Shape, byte: DType, device: Device) -> tuple[Array, Array]:
    """A new Array of words, and a view of its bytes along the last axis."""
    words, longer = empty(shape, np.uint64, device=device), (*shape[:-1], 8 * shape[-1])
    return words, Array(pool.empty(device, longer, byte, storage=words._view.storage))


def _copy_with_zeros(source: Array, target: Array) -> Array:
    """The target is at least as long along the last axis."""
    target[..., : source.shape[-1]] = source
    target[..., source.shape[-1] :] = 0
    return target


@routine
def packbits(a: Array, /, axis: int | None = None, bitorder: _BitOrder = "big") -> Array:
    """Bools or integers as the bits of uint8, which are set where they are nonzero."""
    if a.dtype.kind not in "biu":
        raise TypeError(f"packbits: a must hold bools or integers, got {a.dtype}")
    factor = _NINE_APART if _is_big("packbits", bitorder) else _SEVEN_APART
    a, axis = flat_or_along("packbits", a if a.ndim else a[None], axis)
    rows = moveaxis(a, axis, -1)
    words, bits = _words((*rows.shape[:-1], -(-rows.shape[-1] // 8)), BOOL, a.device)
    _copy_with_zeros(rows, bits)
    return moveaxis((words * factor >> 56).astype(np.uint8), -1, axis)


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
    rows = moveaxis(a, axis, -1).astype(np.uint64)
    if _is_big("unpackbits", bitorder):
        in_highest = rows * _NINE_APART
    else:  # Each byte keeps its own bit, and the sum carries that to the top.
        in_highest = (rows * _LOWEST & _NINE_APART) + 0x7F * _LOWEST
    words, bits = _words(rows.shape, a.dtype, a.device)
    words[...] = in_highest >> 7 & _LOWEST
    if length > total:
        bits = _copy_with_zeros(bits, empty((*rows.shape[:-1], length), a.dtype, device=a.device))
    return moveaxis(bits[..., :length], -1, axis)

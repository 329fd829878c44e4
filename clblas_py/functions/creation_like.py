"""Making Arrays after the model of another.

Shared parameters
-----------------
any_order : {"K", "A", "C", "F"}, optional
    The order in memory. "K" keeps that of the input, and "A" is "F" if the input has only that.
subok : bool
    It has no effect.
a, prototype : array_like
    The model. If it is on the host, the result is on the current device.
dtype_of_x : dtype, optional
    Replaces the dtype of the input.
shape_of_x : int or tuple of ints, optional
    Replaces the shape of the input.
device_of_x : Device, str, int or pyopencl.CommandQueue, optional
    Replaces the device of the input.

Returns
-------
Array
    A new Array.
"""

from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike
from clblas_py.functions.composing import Order, as_order, is_fortran
from clblas_py.functions.creation import allocate, filled
from clblas_py.runtime.memory.layout import dense_strides

__all__ = ["empty_like", "full_like", "ones_like", "zeros_like"]


@documented
def empty_like(
    prototype: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of arbitrary values, with the shape, dtype, memory order and device of another.

    Parameters
    ----------
    dtype : <dtype_of_x>
    order : <any_order>
    shape : <shape_of_x>
    device : <device_of_x>
    """
    call = Call("empty_like", converts=True)
    model = call.input("prototype", prototype)
    target = call.device if device is None else find_device(device)
    if dtype is None:
        dtype = promotion.of_data(prototype, model.dtype, target)
    extents = model.shape if shape is None else shape
    letter = as_order("empty_like", order, "KACF", "K")
    if letter == "A":
        letter = "CF"[is_fortran(Array(model.view)) if model.host is None else model.host.flags.fnc]
    if letter != "K":
        return allocate("empty_like", extents, dtype, letter, target)
    view = allocate("empty_like", extents, dtype, "C", target)._view
    if len(view.shape) == len(model.shape):
        view = view.restrided(view.shape, dense_strides(view.shape, model.memory_order))
    return Array(view)


@documented
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of one value, with the shape, dtype, memory order and device of another.

    Parameters
    ----------
    fill_value : array_like
        The value of each element. An array is broadcast.
    dtype : <dtype_of_x>
    order : <any_order>
    shape : <shape_of_x>
    device : <device_of_x>
    """
    return filled(empty_like(a, dtype, order, subok, shape, device=device), fill_value)


@documented
def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of zeros, with the shape, dtype, memory order and device of another.

    Parameters
    ----------
    dtype : <dtype_of_x>
    order : <any_order>
    shape : <shape_of_x>
    device : <device_of_x>

    Examples
    --------
    >>> print(clb.zeros_like(clb.arange(3)))
    [0 0 0]
    """
    return full_like(a, 0, dtype, order, subok, shape, device=device)


@documented
def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of ones, with the shape, dtype, memory order and device of another.

    Parameters
    ----------
    dtype : <dtype_of_x>
    order : <any_order>
    shape : <shape_of_x>
    device : <device_of_x>
    """
    return full_like(a, 1, dtype, order, subok, shape, device=device)

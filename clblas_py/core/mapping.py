"""The way of operands into a function of single elements, by NumPy's rules."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import as_host_array
from clblas_py.core.selection import current_device
from clblas_py.functions.creation import asarray
from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, available, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import Shape, View, broadcast_shapes, memory_order

# Python's numbers are weak: they take the precision of the other operands.
Input = View | np.generic | int | float | complex
WEAK_TYPES = (int, float, complex)


def common_device(routine: str, values: Sequence[Any]) -> Device:
    """That of the Arrays, else the current one."""
    device = None
    for value in values:
        if isinstance(value, Array):
            if device is not None and value._view.device is not device:
                raise ValueError(
                    f"{routine}: the operands are on both {device!r} and {value.device!r}; "
                    "move one with asarray(x, device=...)"
                )
            device = value._view.device
    return device or current_device()


def as_input(routine: str, value: Any, device: Device) -> Input:
    """Arrays from the host are uploaded, and numbers stay there."""
    if isinstance(value, Array):
        return value._view
    if type(value) in WEAK_TYPES:
        return value  # type: ignore[no-any-return]
    host = as_host_array(routine, "an operand", value)
    return asarray(value, device=device)._view if host.shape else cast("np.generic", host[()])


def promoted(inputs: Sequence[Input], device: Device) -> DType:
    kinds = (each.dtype if isinstance(each, View) else each for each in inputs)
    return available(np.result_type(*kinds), device.specs.fp64)


def as_output(routine: str, out: Any) -> Array | None:
    if out is None:
        return None
    if isinstance(out, Array):
        out._view.require_writable(routine, "out")
        return out
    raise TypeError(
        f"{routine}: the result is on the device, so it can't be written to "
        f"{type(out).__name__}; use an Array there, or get() the operands first"
    )


def require_cast(routine: str, source: DType, target: DType) -> None:
    if not np.can_cast(source, target, "same_kind"):
        raise TypeError(f"{routine}: can't cast {source} to {target} by the rule 'same_kind'")


def run(
    routine: str,
    function: elementwise.Function,
    inputs: Sequence[Input],
    device: Device,
    out: Array | None = None,
) -> Array:
    """Apply a function with one output. A new one has the memory order of the inputs."""
    views: list[View] = []
    arguments: list[elementwise.Scalar] = []
    for operand, dtype in zip(inputs, function.dtypes, strict=False):
        if isinstance(operand, View):
            views.append(operand)
            arguments.append(operand)
        else:
            arguments.append(working(dtype).type(dtype.type(operand)))  # rounded as `dtype` is
    if out is None:
        shape, order = _broadcast(routine, views), None
        if len(shape) > 1:
            order = next((memory_order(v.strides) for v in views if v.shape == shape), None)
        out = Array(pool.empty(device, shape, function.dtypes[-1], order))
    elif (shape := _broadcast(routine, [*views, out._view])) != out.shape:
        raise ValueError(f"{routine}: out must have shape {shape}, got {out.shape}")
    elementwise.run(function, arguments, (out._view,))
    return out


def delivered(result: Array, operands: Sequence[Any]) -> Any:
    """On the host, if that is where all operands were."""
    if any(isinstance(operand, Array) for operand in operands):
        return result
    return result.get() if result.shape else result.get()[()]


def _broadcast(routine: str, views: list[View]) -> Shape:
    shapes = {view.shape for view in views if view.shape}
    if len(shapes) < 2:
        return shapes.pop() if shapes else ()
    if (shape := broadcast_shapes(*shapes)) is None:
        listed = " and ".join(str(view.shape) for view in views)
        raise ValueError(f"{routine}: the operands must broadcast, got shapes {listed}")
    return shape

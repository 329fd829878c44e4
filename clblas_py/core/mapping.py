"""A function of single elements, applied to a call's operands with NumPy's broadcasting."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clblas_py.core.call import Call
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.pipeline import blocks
from clblas_py.ops import elementwise
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.memory.layout import Shape, broadcast_shapes, common_order
from clblas_py.runtime.programs.variables import derive


def common_shape(call: Call) -> Shape:
    """That to which all operands broadcast. Each output must have it."""
    shapes = [operand.shape for operand in call.operands]
    if (shape := broadcast_shapes(*shapes)) is None:
        listed = " and ".join(map(str, shapes))
        raise ValueError(f"{call.name}: the operands must broadcast, got shapes {listed}")
    for operand in call.operands:
        if operand.is_output:
            call.require_shape(operand, shape)
    return shape


def run(call: Call, function: elementwise.Function, operands: Sequence[Any]) -> None:
    """There is an Operand or a kernel's scalar for each parameter, with the outputs last."""
    pairs = zip(operands, function.dtypes, strict=True)
    dtypes = {x: dtype for x, dtype in pairs if isinstance(x, Operand)}
    outputs = [operand for operand in dtypes if operand.is_output]
    for _ in blocks(call, dtypes):
        inputs = [x.view if isinstance(x, Operand) else x for x in operands[: -len(outputs)]]
        elementwise.run(function, inputs, [output.view for output in outputs])


def apply(
    call: Call, function: elementwise.Function, inputs: Sequence[Any], out: Operand | None = None
) -> Any:
    """The one result of a function of operands and numbers, as a ufunc returns it."""
    output = computed(call, function, inputs, out)
    return call.result(output) if out else call.scalar_result(output)


def computed(
    call: Call, function: elementwise.Function, inputs: Sequence[Any], out: Operand | None = None
) -> Operand:
    """The output, once it is filled. A new one has the memory order of the operands."""
    shape, output = common_shape(call), out
    if output is None:
        order = common_order([x.memory_order for x in call.operands if x.shape == shape])
        output = call.new_output(shape, function.dtypes[-1], order)
    pairs = zip(inputs, function.dtypes, strict=False)
    values = [x if isinstance(x, Operand) else rounded(x, dtype) for x, dtype in pairs]
    run(call, function, [*values, output])
    return output


def rounded(number: Any, dtype: DType) -> np.generic:
    """A number in `dtype`, as a kernel takes it."""
    for each in dict.fromkeys([dtype, working(dtype)]):
        number = derive(each.type, number)
    return number  # type: ignore[no-any-return]

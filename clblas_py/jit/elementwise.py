"""`@elementwise`: a Python function of numbers as one fused kernel over arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core.call import Call, Operand
from clblas_py.core.host import has_own_dtype
from clblas_py.jit.specialized import Specialization, Specializer, as_number, precision_of
from clblas_py.jit.translate.statements import define
from clblas_py.jit.translate.unit import kind_of, weak
from clblas_py.jit.translate.values import MIXED_SIGNED, Number, TupleType, Type
from clblas_py.ops import elementwise as maps
from clblas_py.runtime.dtypes import DType, complex_of
from clblas_py.runtime.errors import DeviceError, KernelError
from clblas_py.runtime.memory.view import broadcast_shapes


class Elementwise(Specializer):
    """Call it like a ufunc: arrays broadcast, and `out=` takes an array, or one for each result."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.python_function = function

    def __call__(self, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        call = self._new_call()
        try:
            return self._run(call, self._bind(args, kwargs), out)
        finally:
            call.close()

    def source(self, *args: Any, **kwargs: Any) -> str:
        """The OpenCL C of the function, for such arguments."""
        return str(self._declare(self._new_call(), self._bind(args, kwargs), [])[0].product.source)

    def _new_call(self) -> Call:
        name = self._definition.name
        return Call(name, None, f"{name}{self._definition.signature}")

    def _declare(
        self, call: Call, arguments: dict[str, Any], outs: list[Any]
    ) -> tuple[Specialization, list[Any], list[Operand]]:
        inputs = [x if kind_of(x) else call.input(name, x) for name, x in arguments.items()]
        outputs = [call.output("out", out, is_read=False) for out in outs]
        arrays = [x for x in inputs if isinstance(x, Operand) and has_own_dtype(x.given)]
        arrays = [x for x in arrays if x.shape] or arrays  # beside others, a 0-d array is a scalar
        asked = [x.dtype for x in outputs if x.dtype.kind in "fc" and has_own_dtype(x.given)]
        precision = precision_of(asked or (x.dtype for x in arrays), call.device)

        def type_of(x: Any) -> Type:
            if not isinstance(x, Operand) or x not in arrays:
                return weak(kind_of(x) or x.dtype.kind, precision)
            dtype = x.dtype
            if asked and dtype.kind in "fc":  # an output is a request for its precision
                dtype = complex_of(precision) if dtype.kind == "c" else precision
            call.device.require_dtype(dtype, call.name)
            return Number(dtype)

        found = self._specialize(
            [*map(type_of, inputs)], precision, has_fp64=call.device.specs.fp64
        )
        return found, inputs, outputs

    def _product_of(self, found: Specialization) -> maps.Function:
        unit, results = found.unit, _result_types(found)
        if not all(isinstance(each, Number) for each in results):
            raise self._definition.error(self._definition.node, "it must return numbers")
        numbers: list[Any] = [*found.types, *(each.type for each in unit.passed), *results]
        define(unit, found.entry)
        source = unit.render(
            "jit/elementwise", entry=found.entry, types=found.types, results=results
        )
        return maps.Function("py_entry", source, tuple(number.dtype for number in numbers))

    def _run(self, call: Call, arguments: dict[str, Any], out: Any) -> Any:
        outs = [] if out is None else list(out) if isinstance(out, tuple) else [out]
        found, inputs, outputs = self._declare(call, arguments, outs)
        function = found.product
        results = function.dtypes[len(inputs) + len(found.unit.passed) :]
        if outs and len(outs) != len(results):
            raise ValueError(f"{call.name}: out must be {len(results)} arrays, got {len(outs)}")
        shapes = [x.shape for x in (*inputs, *outputs) if isinstance(x, Operand)]
        if (shape := broadcast_shapes(*shapes)) is None:
            raise ValueError(f"{call.name}: the shapes {shapes} don't broadcast")
        for output, dtype, type in zip(outputs, results, _result_types(found), strict=False):
            call.require_shape(output, shape)
            if type == MIXED_SIGNED and output.dtype.kind == "u":  # it may be a uint64's value
                continue
            if has_own_dtype(output.given) and not np.can_cast(dtype, output.dtype, "same_kind"):
                raise TypeError(
                    f"{call.name}: a result of {dtype} can't go into out of {output.dtype}"
                )
        outputs = outputs or [call.new_output(shape, dtype) for dtype in results]
        dtypes: dict[Operand, DType] = {
            x: dtype
            for x, dtype in zip(inputs, function.dtypes, strict=False)
            if isinstance(x, Operand)
        }
        call.place_each(dtypes | dict(zip(outputs, results, strict=True)))

        values = [
            x.view if isinstance(x, Operand) else as_number(call.name, x, number)  # type: ignore[arg-type]
            for x, number in zip(inputs, found.types, strict=True)
        ]
        try:
            maps.run(
                function, (*values, *found.captured(call.name)), tuple(x.view for x in outputs)
            )
        except DeviceError as error:
            raise KernelError(
                str(self._definition.error(self._definition.node, str(error)))
            ) from None
        given = [call.result(output) for output in outputs]
        call.close()
        given = [x[()] if not (outs or shape) and isinstance(x, np.ndarray) else x for x in given]
        return tuple(given) if isinstance(found.entry.result, TupleType) else given[0]


def _result_types(found: Specialization) -> tuple[Type | None, ...]:
    result = found.entry.result
    return result.items if isinstance(result, TupleType) else (result,)


def elementwise(function: Callable[..., Any]) -> Elementwise:
    """Turn a function of numbers into one kernel over arrays, built for each dtype on first use."""
    return Elementwise(function)

"""`@elementwise`: a Python function of numbers as one fused kernel over arrays."""

from collections.abc import Callable
from typing import Any

from clblas_py.core import mapping, promotion
from clblas_py.core.call import Call
from clblas_py.core.manual import documented
from clblas_py.core.operand import Operand
from clblas_py.jit.specialized import Specialization, Specializer, as_number
from clblas_py.jit.translate.statements import define
from clblas_py.jit.translate.unit import extensions_for, kind_of, weak
from clblas_py.jit.translate.values import MIXED_SIGNED, Number, TupleType, Type
from clblas_py.ops import linker
from clblas_py.runtime.dtypes import complex_of
from clblas_py.runtime.errors import DeviceError, KernelError
from clblas_py.runtime.programs.templates import render


@documented
class Elementwise(Specializer):
    """A function of numbers that runs as one kernel over arrays. `elementwise` makes one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.python_function = function

    def __call__(self, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        """Apply the function to each element.

        Parameters
        ----------
        args, kwargs : array_like or number
            The function's arguments. Arrays broadcast, and may have any strides. A new value of a
            number causes no build.
        out : Array or ndarray, or a tuple of them, optional
            Receives the result, or each result. A float `out` sets the precision of the work.

        Returns
        -------
        Array or ndarray, or a tuple of them
            `out` if it is passed. Else Arrays if any argument is one, and otherwise NumPy's.
        """
        with self._new_call() as call:
            return self._run(call, self._bind(args, kwargs), out)

    def source(self, *args: Any, **kwargs: Any) -> str:
        """The OpenCL C of the function. Nothing is built or run.

        Parameters
        ----------
        args, kwargs : array_like or number
            Arguments as for a call. The source depends on their dtypes.

        Returns
        -------
        str
            The function and its helpers, without the loop over the elements.
        """
        return str(self._declare(self._new_call(), self._bind(args, kwargs), [])[0].product.source)

    def _declare(
        self, call: Call, arguments: dict[str, Any], outs: list[Any]
    ) -> tuple[Specialization, list[Any], list[Operand]]:
        inputs = [x if kind_of(x) else call.input(name, x) for name, x in arguments.items()]
        outputs = [call.output("out", out, is_read=False) for out in outs]
        arrays = promotion.typed_arrays(x for x in inputs if isinstance(x, Operand))
        asked = [x for x in outputs if x.dtype.kind in "fc" and x.has_own_dtype]
        precision = promotion.python_float(call, asked or arrays)

        def type_of(x: Any) -> Type:
            if not isinstance(x, Operand) or x not in arrays:
                return weak(kind_of(x) or x.dtype.kind, call.device.default_float)
            dtype = x.dtype
            if asked and dtype.kind in "fc":  # an output is a request for its precision
                dtype = complex_of(precision) if dtype.kind == "c" else precision
            call.device.require_dtype(dtype, call.name)
            return Number(dtype)

        found = self._specialize(
            [*map(type_of, inputs)], precision, has_fp64=call.device.specs.fp64
        )
        return found, inputs, outputs

    def _product_of(self, found: Specialization) -> linker.Function:
        unit, results = found.unit, _result_types(found)
        if not all(isinstance(each, Number) for each in results):
            raise self._definition.error(self._definition.node, "it must return numbers")
        numbers: list[Any] = [*found.types, *(each.type for each in unit.passed), *results]
        define(unit, found.entry)
        source = render(
            "jit/elementwise", unit=unit, entry=found.entry, types=found.types, results=results
        )
        library, names = unit.library(), ["py_entry", *unit.own_names]
        needs = [*extensions_for(source, *library), *library]
        dtypes = tuple(number.dtype for number in numbers)
        return linker.define(self._definition.name, source, names, dtypes, needs, len(results))

    def _run(self, call: Call, arguments: dict[str, Any], out: Any) -> Any:
        outs = [] if out is None else list(out) if isinstance(out, tuple) else [out]
        found, inputs, outputs = self._declare(call, arguments, outs)
        function = found.product
        results = function.dtypes[len(inputs) + len(found.unit.passed) :]
        if outs and len(outs) != len(results):
            raise ValueError(f"{call.name}: out must be {len(results)} arrays, got {len(outs)}")
        shape = mapping.common_shape(call)
        for output, dtype, type in zip(outputs, results, _result_types(found), strict=False):
            if not (type == MIXED_SIGNED and output.dtype.kind == "u"):  # It may hold a uint64.
                promotion.require_same_kind(call, dtype, output)
        outputs = outputs or [call.new_output(shape, dtype) for dtype in results]
        values = [
            x if isinstance(x, Operand) else as_number(call.name, x, number)  # type: ignore[arg-type]
            for x, number in zip(inputs, found.types, strict=True)
        ]
        try:
            mapping.run(call, function, [*values, *found.captured(call.name), *outputs])
        except DeviceError as error:
            raise KernelError(
                str(self._definition.error(self._definition.node, str(error)))
            ) from None
        given = [*map(call.result if outs or shape else call.scalar_result, outputs)]
        return tuple(given) if isinstance(found.entry.result, TupleType) else given[0]


def _result_types(found: Specialization) -> tuple[Type | None, ...]:
    result = found.entry.result
    return result.items if isinstance(result, TupleType) else (result,)


@documented
def elementwise(function: Callable[..., Any]) -> Elementwise:
    """Turn a function of numbers into one kernel over arrays, built for each dtype on first use.

    Parameters
    ----------
    function : function
        A `def` or a lambda in a file or a notebook, which returns a number or a tuple of them. It
        may use arithmetic, `if`, loops, `math`, `cmath`, NumPy's ufuncs and your own functions.

    Returns
    -------
    Elementwise
        Call it like a ufunc: arrays broadcast, and `out=` takes an array, or one for each result.

    Raises
    ------
    KernelError
        If the source can't be read or, at a call, can't be translated. It names the line.

    Examples
    --------
    >>> @clb.elementwise
    ... def leaky(x, slope):
    ...     return x if x > 0 else slope * x
    >>> print(leaky(np.array([-2, 3], "float32"), slope=0.5))
    [-1.  3.]
    """
    return Elementwise(function)

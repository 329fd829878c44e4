"""The short way from a function of single elements, such as an operator, to the tape.

Its loop depends on the operands' dtypes, and not on their shapes. So it is recorded once for
those, and a new shape costs only the arithmetic of broadcasting.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import ARRAY_TYPES
from clblas_py.core.host import NUMBERS
from clblas_py.core.replay import RECORDING_ERRORS, dry_call
from clblas_py.core.routine import Function
from clblas_py.graph.forms import Form, Operand, views_of
from clblas_py.graph.tape import Demand, Tape, tape_of
from clblas_py.ops import elementwise
from clblas_py.runtime import dry_run
from clblas_py.runtime.dry_run import Operation, Placeholder
from clblas_py.runtime.memory.layout import broadcast_shapes, dense_strides, memory_order
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.variables import GuardFailed, Trace

_MOST_MAPS = 1 << 14


class _Loop(NamedTuple):
    form: Form  # for stand-ins of at most two elements
    trace: Trace
    result_type: type[Array]


class _Map(NamedTuple):
    form: Form
    trace: Trace
    result_type: type[Array]
    tape: Tape
    demand: Demand


_loops: dict[tuple[object, ...], _Loop | None] = {}
_maps: dict[tuple[object, ...], _Map | None] = {}
forget_with_plans(_maps.clear)


def with_shortcut(routine: Function) -> Function:
    """For a routine whose positional arguments broadcast, and which may take an `out`."""

    @functools.wraps(routine)
    def call(*inputs: Any, **options: Any) -> Any:
        out = options.get("out") if options else None
        if len(options) != (type(out) is Array) or dry_run.current.get() is not None:
            return routine(*inputs, **options)
        key: tuple[object, ...] = (routine, len(inputs))
        storages, starts, numbers = [], [], []
        for value in inputs if out is None else (*inputs, out):
            kind = type(value)
            if kind in ARRAY_TYPES and not (view := value._view).storage.is_visible:
                key += (kind, view.device, view.dtype, view.shape, view.strides)
                storages.append(view.storage)
                starts.append(view.offset * view.dtype.itemsize)
            elif kind in NUMBERS:
                key += (kind,)
                numbers.append(value)
            else:
                return routine(*inputs, **options)
        try:
            found = _maps[key]
        except KeyError:
            found = _find(key, routine, inputs, options) if storages else None
        if found is None or (out is not None and not _can_write(out._view, inputs)):
            return routine(*inputs, **options)

        form, trace, result_type, tape, demand = found
        if numbers or trace.steps:
            try:
                trace.evaluate(numbers)
            except GuardFailed:
                return routine(*inputs, **options)
        if out is None:
            storages.append(Storage(demand[0]))
            starts.append(0)
            dtype, shape, strides = form.operands[-1]  # type: ignore[misc]
            is_writable = result_type is Array
            out = result_type(
                View(form.device, storages[-1], dtype, 0, shape, strides, is_writable)
            )
        else:
            storages[-1].writes += 1
        if not tape.add(((form, storages, starts, numbers),), demand):
            return routine(*inputs, **options)
        return out

    return cast("Function", call)


def _can_write(out: View, inputs: Sequence[Any]) -> bool:
    """Whether each input is in other memory than the output, or coincides with it."""
    for value in inputs:
        is_beside = type(value) in ARRAY_TYPES and value._view.storage is out.storage
        if is_beside and not value._view.coincides(out):
            return False
    return out.is_writable


def _find(
    key: tuple[object, ...],
    routine: Callable[..., Any],
    inputs: Sequence[Any],
    options: dict[str, Any],
) -> _Map | None:
    """The result is None if the call is wrong, or is anything but one map of its operands."""
    values = (*inputs, *options.values())
    views = [value._view for value in values if type(value) in ARRAY_TYPES]
    shape = broadcast_shapes(*[view.shape for view in views])
    if shape is None or 0 in shape or (options and views[-1].shape != shape):
        return None
    # A routine may choose its loop by whether an operand has a single element, or no axis.
    kinds = [
        (x.device, x.dtype, (min(x.size, 2),) * bool(x.shape), type(x))
        if isinstance(x, Array)
        else type(x)
        for x in values
    ]
    if (loop_key := (routine, len(inputs), *kinds)) not in _loops:
        try:
            _loops[loop_key] = _record(routine, values, kinds, bool(options))
        except RECORDING_ERRORS:
            return None
    if (loop := _loops[loop_key]) is None:
        return None

    model, size = loop.form, math.prod(shape)
    layouts = [
        (x.dtype, shape, (x if x.shape == shape else x.broadcast(shape)).strides) for x in views
    ]
    if not options:
        order = next((memory_order(x.strides) for x in views if x.shape == shape), None)
        layouts.append((model.operands[-1][0], shape, dense_strides(shape, order)))  # type: ignore[index]
    new_bytes = 0 if options else size * layouts[-1][0].itemsize
    if new_bytes > model.device.specs.max_allocation_bytes:
        return None
    demand = Demand(new_bytes, size * sum([x[0].itemsize for x in layouts]), bool(options))
    unused = iter(layouts)
    operands: list[Operand] = [next(unused) if type(x) is tuple else x for x in model.operands]
    form = Form(model.device, model.run, model.options, operands)
    form.plan([0] * len(layouts), loop.trace.samples)
    if len(_maps) >= _MOST_MAPS:
        _maps.clear()
    _maps[key] = found = _Map(form, loop.trace, loop.result_type, tape_of(form.device), demand)
    return found


def _record(
    routine: Callable[..., Any], values: Sequence[Any], kinds: Sequence[Any], has_out: bool
) -> _Loop | None:
    small = [
        kind[3](View(kind[0], Placeholder(0), kind[1], 0, kind[2], (1,) * len(kind[2])))
        if isinstance(kind, tuple)
        else value
        for value, kind in zip(values, kinds, strict=True)
    ]
    positions = [i for i, kind in enumerate(kinds) if not isinstance(kind, tuple)]
    options = {"out": small.pop()} if has_out else {}
    steps, trace, arrays, result = dry_call(routine, small, options, positions)
    if [type(step) for step in steps] != [Operation] or steps[0].run is not elementwise.launch:
        return None
    passed = [array._view for array in (arrays if has_out else [*arrays, result])]
    used = [(view.storage, view.dtype) for view in views_of(steps[0])]
    if used != [(x.storage, x.dtype) for x in passed] or steps[0].reads_outputs:
        return None
    return _Loop(Form.of(steps[0]), trace, type(result))

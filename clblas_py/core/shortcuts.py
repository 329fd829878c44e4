"""The short way to the tape, for calls that are one map or one reduction of their operands.

Such a call's loop depends on the operands' dtypes, and not on their extents. So it is recorded once
for those, and a new shape costs only the arithmetic of a `Rule`.
"""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import ARRAY_TYPES
from clblas_py.core.host import NUMBERS
from clblas_py.core.replay import RECORDING_ERRORS, dry_call
from clblas_py.core.routine import Function
from clblas_py.core.shape_rules import Rule, broadcasting
from clblas_py.graph import tiers
from clblas_py.graph.forms import Form, views_of
from clblas_py.graph.tape import Demand, tape_of
from clblas_py.ops.interpreter.programs import Program
from clblas_py.runtime import dry_run
from clblas_py.runtime.dry_run import Operation, Placeholder
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.variables import GuardFailed, Trace

_MOST_SHAPED = 1 << 15
_is_setting = frozenset({int, bool, type(None)}).issuperset


class _Loop(NamedTuple):
    form: Form  # for stand-ins whose extents are at most 2
    program: Program | None
    trace: Trace
    result_type: type[Array]
    result_rank: int
    add: Callable[..., bool]  # to the tape


_loops: dict[tuple[object, ...], _Loop | None] = {}
_shaped: dict[tuple[object, ...], Any] = {}  # the loop, form, demand and layout of the result
forget_with_plans(_loops.clear)
forget_with_plans(_shaped.clear)


def shortcut(rule: Rule = broadcasting, count: int = sys.maxsize) -> Callable[[Function], Function]:
    """For a routine whose first `count` arguments are operands. Only a map takes `out` this way."""

    def decorate(routine: Any) -> Any:
        @functools.wraps(routine)
        def call(*args: Any, **options: Any) -> Any:
            out, values = None, args
            key: tuple[object, ...] = (routine, len(args))
            if options or len(args) > count:
                if rule is broadcasting and len(options) == 1 and type(options.get("out")) is Array:
                    values += (out := options["out"],)
                elif rule is not broadcasting and _is_setting(
                    map(type, (*args[count:], *options.values()))
                ):
                    values, key = args[:count], (*key, args[count:], *options.items())
                else:
                    return routine(*args, **options)
            settings, storages, starts, numbers = key, [], [], []
            for value in values:
                kind = type(value)
                if kind in ARRAY_TYPES and not (view := value._view).storage.is_visible:
                    key += (kind, view.device, view.dtype, view.shape, view.strides)
                    storages.append(view.storage)
                    starts.append(view.offset * view.dtype.itemsize)
                elif kind in NUMBERS:
                    key += (kind,)
                    numbers.append(value)
                else:
                    return routine(*args, **options)
            if dry_run.current.get() is not None:
                return routine(*args, **options)
            if (found := _shaped.get(key)) is None:
                found = _find(settings, rule, values, args, options)
                if len(_shaped) >= _MOST_SHAPED:
                    _shaped.clear()
                _shaped[key] = found
            if not found or (out is not None and not _can_write(out._view, args)):
                return routine(*args, **options)

            (_, _, trace, result_type, _, add), form, demand, (dtype, shape, strides) = found
            if numbers:
                try:
                    trace.evaluate(numbers)
                except GuardFailed:
                    return routine(*args, **options)
            if out is None:
                storages.append(storage := Storage(demand[0]))
                starts.append(0)
                view = View(form.device, storage, dtype, 0, shape, strides, result_type is Array)
                out = result_type(view)
            else:
                storages[-1].writes += 1
            is_added = add(((form, storages, starts, numbers),), demand)
            return out if is_added else routine(*args, **options)

        return call

    return cast("Callable[[Function], Function]", decorate)


def _can_write(out: View, inputs: Sequence[Any]) -> bool:
    """Whether each input is in other memory than the output, or coincides with it."""
    for value in inputs:
        is_beside = type(value) in ARRAY_TYPES and value._view.storage is out.storage
        if is_beside and not value._view.coincides(out):
            return False
    return out.is_writable


def _find(
    settings: tuple[Any, ...],
    rule: Rule,
    values: Sequence[Any],
    args: Sequence[Any],
    options: dict[str, Any],
) -> Any:
    """The result is empty if the call is anything but one operation, and None if it is wrong."""
    views, loop_key = [], settings
    for value in values:
        loop_key += (type(value),)
        if type(value) in ARRAY_TYPES:
            views.append(view := value._view)
            if 0 in view.shape:
                return ()
            loop_key += (view.device, view.dtype, *map((1).__lt__, view.shape))
    if (loop := _loops.get(loop_key)) is None and views and loop_key not in _loops:
        try:
            loop = _loops[loop_key] = _record(
                settings[0], len(values) > len(args), args, options, values
            )
        except RECORDING_ERRORS:
            return None
    has_out = len(values) > len(args)
    if loop is None or (shaped := rule(loop.form, views, has_out, loop.result_rank)) is None:
        return ()

    (own_options, layouts, result), model = shaped, loop.form
    new_bytes = 0 if has_out else math.prod(result[1]) * result[0].itemsize
    if new_bytes > model.device.specs.max_allocation_bytes:
        return ()
    operands: Sequence[Any] = layouts
    if len(layouts) < len(model.operands):
        unused = iter(layouts)
        operands = [next(unused) if type(x) is tuple else x for x in model.operands]
    form = Form(model.device, model.run, own_options, operands, pack_numbers=model.pack_numbers)
    tiers.prepare(form, loop.program, [0] * len(layouts), loop.trace.samples)
    moved_bytes = math.prod(layouts[0][1]) * result[0].itemsize * len(layouts)
    return loop, form, Demand(new_bytes, moved_bytes, has_out), result


def _record(
    routine: Any, has_out: bool, args: Sequence[Any], options: dict[str, Any], values: Sequence[Any]
) -> _Loop | None:
    def small(value: Any) -> Any:
        if type(value) not in ARRAY_TYPES:
            return value
        shape = tuple(min(extent, 2) for extent in value.shape)
        view = View(value.device, Placeholder(0), value.dtype, 0, shape, dense_strides(shape))
        return type(value)(view)

    positions = [i for i, value in enumerate(values) if type(value) in NUMBERS]
    named = {name: small(value) for name, value in options.items()}
    steps, trace, arrays, result = dry_call(routine, [*map(small, args)], named, positions)
    if [type(step) for step in steps] != [Operation] or steps[0].reads_outputs:
        return None
    if not has_out and type(result) not in ARRAY_TYPES:
        return None
    passed = [array._view for array in (arrays if has_out else [*arrays, result])]
    used, given = ([(x.storage, x.dtype) for x in each] for each in (views_of(steps[0]), passed))
    # A product may take its two factors in either order.
    if used not in (given, given[1::-1] + given[2:]) or (
        used != given and len(steps[0].options) < 2
    ):
        return None
    form = Form.of(steps[0])
    if used != given:
        form.operands = [*form.operands[1::-1], *form.operands[2:]]
    program, rank = tiers.program_for(form, trace.samples), len(passed[-1].shape)
    return _Loop(form, program, trace, type(result), rank, tape_of(form.device).add)

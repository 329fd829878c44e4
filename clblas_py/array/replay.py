"""Repeated calls on Arrays skip their checks and planning, which outlast a small kernel.

What a routine launches depends only on its arguments' layouts and scalar values. When those recur,
the launches are recorded, and from then on they are repeated with the new call's buffers.
"""

import functools
from collections.abc import Callable
from typing import Any

from clblas_py.array.core import Array
from clblas_py.runtime import memory, trace
from clblas_py.runtime.program import forget_with_plans
from clblas_py.runtime.view import Buffer, View

_MOST_LAUNCHES = 4  # a replay holds all of its scratch memory at once
_MOST_CALLS = 256
_PLAIN_TYPES = frozenset({bool, int, float, complex, str, type(None)})


class _Script:
    """The launches of a call. Buffers are numbered: the operands', and then the new ones."""

    def __init__(self, recorded: trace.Trace, arrays: list[Array], result: Array) -> None:
        buffers = [array._view.buffer for array in arrays]
        buffers += [buffer for buffer, _ in recorded.allocations]
        numbers = {id(buffer): number for number, buffer in enumerate(buffers)}
        self._device = result.device
        self._sizes = [nbytes for _, nbytes in recorded.allocations]
        self._launches = [
            (
                kernel,
                groups,
                [None if id(value) in numbers else value for value in arguments],
                [
                    (i, numbers[id(value)])
                    for i, value in enumerate(arguments)
                    if id(value) in numbers
                ],
            )
            for kernel, groups, arguments in recorded.launches
        ]
        view = result._view
        self._passed = next((i for i, array in enumerate(arrays) if array is result), None)
        self._result = numbers[id(view.buffer)], (view.dtype, view.offset, view.shape, view.strides)

    def __call__(self, arrays: list[Array], buffers: list[Buffer]) -> Array:
        for nbytes in self._sizes:
            buffers.append(memory.allocate(self._device, nbytes))
        for kernel, groups, blank, places in self._launches:
            arguments = blank.copy()
            for place, number in places:
                arguments[place] = buffers[number]
            kernel(groups, *arguments)
        if self._passed is not None:
            return arrays[self._passed]
        number, layout = self._result
        return Array(View(self._device, buffers[number], *layout))


def replayed(public: Callable[..., Any]) -> Callable[..., Any]:
    scripts: dict[object, _Script | None] = {}  # None for a call that has been seen
    forget_with_plans(scripts.clear)

    @functools.wraps(public)
    def call(*args: Any, **kwargs: Any) -> Any:
        arrays: list[Array] = []
        buffers: list[Buffer] = []
        parts: list[object] = [*kwargs]
        for value in (*args, *kwargs.values()):
            if type(value) is Array:
                view = value._view
                for earlier in arrays:  # operands that share memory must do so again
                    parts.append((earlier._view.buffer is view.buffer) + (earlier is value))
                parts += (view.device, view.dtype, view.offset, view.shape, view.strides)
                arrays.append(value)
                buffers.append(view.buffer)
            elif type(value) in _PLAIN_TYPES:
                parts += (type(value), value)
            else:
                return public(*args, **kwargs)

        key = tuple(parts)
        if script := scripts.get(key):
            return script(arrays, buffers)
        if key not in scripts or not arrays or trace.active.get():
            if len(scripts) >= _MOST_CALLS:
                scripts.clear()
            scripts[key] = None
            return public(*args, **kwargs)
        with trace.tracing() as recorded:
            result = public(*args, **kwargs)
        is_short = len(recorded.launches) <= _MOST_LAUNCHES
        if is_short and type(result) is Array and not recorded.has_transfers:
            scripts[key] = _Script(recorded, arrays, result)
        return result

    return call

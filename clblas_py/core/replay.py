"""Repeated calls on Arrays skip their checks and planning, which outlast a small kernel.

What a routine launches depends only on its arguments' layouts and scalar values. When those recur,
the launches are recorded, and from then on they are repeated with the new call's buffers.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import Buffer, View
from clblas_py.runtime.programs import record
from clblas_py.runtime.programs.program import forget_with_plans

_MOST_LAUNCHES = 1024
_MOST_HELD_BYTES = 1 << 19  # of tables, which must not outlive their own caches for long
_MOST_CALLS = 256
_PLAIN_TYPES = frozenset({bool, int, float})


class _Script:
    """The launches of a call. A new buffer lives from the first launch that has it to the last."""

    def __init__(self, recorded: record.Trace, arrays: list[Array], result: Array) -> None:
        view = result._view
        self._device = view.device
        self._passed = next((i for i, array in enumerate(arrays) if array is result), None)
        self._result = recorded.number_of(view.buffer)
        self._layout = (view.dtype, view.offset, view.shape, view.strides)
        self._sizes = recorded.sizes
        uses = enumerate(recorded.launches)
        last_use = {number: turn for turn, launch in uses for _, number in launch.places}
        self._steps: list[tuple[record.Launch, list[int]]] = [
            (each, []) for each in recorded.launches
        ]
        for number, turn in last_use.items():
            if number != self._result:
                self._steps[turn][1].append(number)

    def __call__(self, arrays: list[Array], given: list[Buffer]) -> Array:
        buffers: dict[int | None, Buffer] = dict(enumerate(given))
        for launch, spent in self._steps:
            arguments = launch.arguments.copy()
            for place, number in launch.places:
                if number not in buffers:
                    buffers[number] = pool.allocate(self._device, self._sizes[number])
                arguments[place] = buffers[number]
            launch.kernel.repeat(launch, arguments)
            for number in spent:
                del buffers[number]
        if self._passed is not None:
            return arrays[self._passed]
        return Array(View(self._device, buffers[self._result], *self._layout))


def replayed(public: Callable[..., Any]) -> Callable[..., Any]:
    scripts: dict[object, _Script | bool] = {}  # or whether a call that was seen is worth recording
    forget_with_plans(scripts.clear)
    pool.give_way(scripts.clear)

    @functools.wraps(public)
    def call(*args: Any, **kwargs: Any) -> Any:
        arrays: list[Array] = []
        buffers: list[Buffer] = []
        parts: list[object] = [len(args), *kwargs]
        for value in (*args, *kwargs.values()):
            if value is None or type(value) is str:
                parts.append(value)
            elif type(value) is Array:
                view = value._view
                for earlier in arrays:  # operands that share memory must do so again
                    parts.append((earlier._view.buffer is view.buffer) + (earlier is value))
                parts += (view.device, view.dtype, view.offset, view.shape, view.strides)
                parts.append(view.is_writable)
                arrays.append(value)
                buffers.append(view.buffer)
            elif type(value) in _PLAIN_TYPES:
                parts += (type(value), value or repr(value))  # 0.0 equals -0.0
            elif type(value) is tuple and all(type(item) is int for item in value):
                parts += (tuple, value)
            elif isinstance(value, complex | np.number):
                parts += (type(value), np.asarray(value).tobytes())
            else:
                return public(*args, **kwargs)

        key = tuple(parts)
        script = scripts.get(key)
        if record.active.get():
            return public(*args, **kwargs)
        if type(script) is _Script:
            return script(arrays, buffers)
        if not script:
            if len(scripts) >= _MOST_CALLS:
                scripts.clear()
            scripts.setdefault(key, bool(arrays))
            return public(*args, **kwargs)
        with record.tracing(buffers) as recorded:
            result = public(*args, **kwargs)
        repeats = 0 < len(recorded.launches) <= _MOST_LAUNCHES and not recorded.has_transfers
        repeats &= sum(recorded.held.values()) <= _MOST_HELD_BYTES
        scripts[key] = repeats and result.size > 0 and _Script(recorded, arrays, result)
        return result

    return call

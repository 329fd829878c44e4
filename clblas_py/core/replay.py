"""A repeated call on Arrays skips its checks and planning, which outlast a small kernel.

What a routine launches depends only on its operands' layouts and on its options. The second time
that those occur, a dry run makes a `Recording`. From then on, that is replayed on each call's own
storages, offsets and numbers, which puts it on the device's tape if it can wait.
"""

import functools
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import ARRAY_TYPES, ArrayScalar
from clblas_py.core.host import NUMBERS
from clblas_py.core.results import Deliver, deliverer
from clblas_py.core.trees import mapped, parts
from clblas_py.graph.recording import Recording, add_layout, stand_ins
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory import host_addresses, pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.variables import GuardFailed, Trace

_MOST_LAUNCHES = 8192
_MOST_HELD_BYTES = 1 << 19  # of tables, which must not outlive their own caches for long
_MOST_RECORDINGS = 4  # for one key; they differ in their guards, such as whether beta is zero
_OPTION_TYPES = {type(None), bool, int, str, type, *(type(np.dtype(x)) for x in NUMBERS)}
_VARIABLE_TYPES = NUMBERS - {bool, int, np.bool_}


@dataclass
class _History:
    recordings: list[tuple[Recording, Deliver]] = field(default_factory=list)
    misses: int = 0


@functools.lru_cache(maxsize=1024)
def _history(*key: object) -> _History:
    return _History()


forget_with_plans(_history.cache_clear)
pool.give_way(_history.cache_clear)


def replayed(routine: Callable[..., Any], operands: Container[int]) -> Callable[..., Any]:
    """An `int` is a run-time number at the positions in `operands`, and elsewhere an option."""

    @functools.wraps(routine)
    def call(*args: Any, **kwargs: Any) -> Any:
        arrays: list[Array] = []
        storages: list[Storage] = []
        starts: list[int] = []
        numbers: list[Any] = []
        positions: list[int] = []  # of the numbers
        key: list[object] = [routine, *kwargs]
        for position, value in enumerate((*args, *kwargs.values()) if kwargs else args):
            kind = type(value)
            if kind is Array or kind is ArrayScalar:
                key.append(kind)
                add_layout(key, value._view, storages, starts)
                arrays.append(value)
            elif kind in _VARIABLE_TYPES or (
                kind is int and position in operands and position < len(args)
            ):
                key.append(kind)
                numbers.append(value)
                positions.append(position)
            elif kind in _OPTION_TYPES or (kind is tuple and {*map(type, value)} <= {int}):
                key.append((kind, value))
            elif kind in (list, tuple) and {*map(type, value)} <= ARRAY_TYPES:
                key.append((kind, *map(type, value)))
                for array in value:
                    add_layout(key, array._view, storages, starts)
                arrays += value
            else:
                return routine(*args, **kwargs)
        if not arrays or dry_run.current.get() is not None:
            return routine(*args, **kwargs)
        if host_addresses.shared and host_addresses.are_any_aliased(storages):
            return routine(*args, **kwargs)  # Placeholders can't overlap as these storages do.

        history = _history(*key)
        for recording, deliver in history.recordings:
            try:
                return deliver(arrays, recording.replay(storages, starts, numbers))
            except GuardFailed:
                continue
            except MemoryError:  # The routine may have a way that needs less.
                break
        else:
            history.misses += 1
            is_due = 1 < history.misses <= 1 + _MOST_RECORDINGS
            if is_due and (found := _record(routine, args, kwargs, positions)):
                history.recordings.append(found)
                return call(*args, **kwargs)
            history.misses += is_due * _MOST_RECORDINGS  # It would fail again.
        return routine(*args, **kwargs)

    return call


def _record(
    routine: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    positions: list[int],
) -> tuple[Recording, Deliver] | None:
    """The result is None if the call needs data on the host, raises, or is too large to keep."""
    values = [*args, *kwargs.values()]
    trace = Trace([values[position] for position in positions])
    for position, variable in zip(positions, trace.inputs, strict=True):
        values[position] = variable
    given = [x for x in parts(values) if isinstance(x, Array)]
    views = stand_ins([array._view for array in given])
    arrays = [type(array)(view) for array, view in zip(given, views, strict=True)]
    unused = iter(arrays)
    values = [
        mapped(lambda x: next(unused) if isinstance(x, Array) else x, each) for each in values
    ]
    outputs: list[Any] = []
    try:
        with dry_run.inside(run := dry_run.DryRun(defers=True)):
            keywords = dict(zip(kwargs, values[len(args) :], strict=True))
            deliver = deliverer(routine(*values[: len(args)], **keywords), arrays, outputs)
        if len(run.steps) > _MOST_LAUNCHES or dry_run.Check in map(type, run.steps):
            return None
        recording = Recording(run.steps, trace, views, outputs)
    except (ArithmeticError, LookupError, MemoryError, TypeError, ValueError):
        return None  # If the call is at fault, the real run raises this again.
    is_small = sum(storage.size for storage in recording.script.held) <= _MOST_HELD_BYTES
    return (recording, deliver) if is_small else None

"""Dropping repeated work and dead work from a recording."""

import itertools
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from typing import Any

from clblas_py.graph.steps import Map, Step, fills_storage, read_by, storage_of, written_by
from clblas_py.ops import expressions
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View


def without_repeats(steps: Sequence[Step], is_scratch: Callable[[Any], bool]) -> list[Step]:
    """Local value numbering. Each read goes to the first storage that still has the same contents.

    The steps that made the other storages are then dead, unless those are results.
    """
    numbering = _Numbering(is_scratch)
    return [numbering.take(step) for step in steps]


class _Numbering:
    def __init__(self, is_scratch: Callable[[Any], bool]) -> None:
        self._is_scratch = is_scratch
        self._count = itertools.count()
        self._contents: dict[Storage, int] = {}  # the number of what each holds
        self._numbers: dict[Hashable, int] = {}  # by the way that the contents were made
        self._holders: dict[int, Storage] = {}  # the first storage with each number

    def _number_of(self, storage: Storage) -> int:
        return self._contents.setdefault(storage, next(self._count))

    def _key(self, operand: Any, is_read: bool = True) -> Hashable:
        if not isinstance(operand, View):
            return expressions.number_key(operand)
        contents = self._number_of(operand.storage) if is_read else None
        return contents, operand.dtype, operand.offset, operand.shape, operand.strides

    def _redirected(self, operand: Any, written: list[Any]) -> Any:
        if not isinstance(operand, View):
            return operand
        number = self._number_of(operand.storage)
        holder = self._holders.get(number, operand.storage)
        is_written = any(storage is holder or storage is operand.storage for storage in written)
        is_valid = self._number_of(holder) == number and not is_written
        return replace(operand, storage=holder) if is_valid else operand

    def take(self, step: Step) -> Step:
        written = [storage_of(region) for region in written_by(step)]
        if not isinstance(step, Operation):
            self._contents |= {storage: next(self._count) for storage in written}
            return step
        step = step._replace(inputs=tuple(self._redirected(x, written) for x in step.inputs))
        outputs = [self._key(x, step.reads_outputs or not fills_storage(x)) for x in step.outputs]
        recipe = (step.run, step.options, *map(self._key, step.inputs), *outputs)
        for place, storage in enumerate(written):
            number = self._numbers.setdefault((recipe, place), next(self._count))
            self._contents[storage] = number
            # An argument can't stand in for scratch memory: next time, it may be at an offset.
            holder = self._holders.get(number)
            if self._is_scratch(storage) and (holder is None or self._number_of(holder) != number):
                self._holders[number] = storage
        return step


def without_dead_work(
    steps: Sequence[Step], is_scratch: Callable[[Any], bool], results: Collection[View]
) -> list[Step]:
    """Keep what writes to memory that is read later, or that outlives the call."""
    live = {view.storage for view in results}

    def is_live(region: Any) -> bool:
        return storage_of(region) in live or not is_scratch(storage_of(region))

    kept: list[Step] = []
    for step in reversed(steps):
        if not any(map(is_live, written_by(step))):
            continue
        if isinstance(step, Map):
            stores = [(value, view) for value, view in step.stores if is_live(view)]
            step = step if len(stores) == len(step.outputs) else Map.storing(stores)
        live -= {storage_of(region) for region in written_by(step) if fills_storage(region)}
        live |= {storage_of(region) for region in read_by(step)}
        kept.append(step)
    return kept[::-1]

"""Fusing the elementwise steps of a recording, with each other and into other operations.

First a temporary's expression is inlined into the steps that read it. That crosses broadcasts and
shifted views. Then the maps that remain are merged into kernels with several outputs.
"""

import collections
import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from clblas_py.graph.reindex import reindexed
from clblas_py.graph.steps import (
    Map,
    Step,
    fills_storage,
    overlap,
    read_by,
    storage_of,
    with_inputs,
    written_by,
)
from clblas_py.ops import expressions, reduce
from clblas_py.ops.expressions import Expression
from clblas_py.ops.fft import execute as fft
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.memory.layout import memory_order
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View

_MOST_CHEAP_FUNCTIONS = 6
_MOST_CHEAP_ARRAYS = 2
_FEW_ELEMENTS = 1 << 12  # Any function of so few takes less time than a launch.
_FARTHEST_MERGE = 64  # in steps; it bounds the search, and how much longer memory is held


def _takes_expressions(step: Step) -> bool:
    if isinstance(step, Operation) and step.run is fft.run:
        # Across the memory's order, each array that a pass reads wastes part of every sector.
        return step.outputs[0].strides[-1] == 1 and fft.takes_callbacks(
            *step.options, *step.outputs
        )
    return step.run is reduce.launch if isinstance(step, Operation) else isinstance(step, Map)


def inlined(
    steps: Sequence[Step], is_scratch: Callable[[Any], bool], results: Collection[View]
) -> list[Step]:
    """A map whose readers have all inlined it is left dead."""
    readers = _readers(steps, results)
    known: dict[Storage, tuple[Expression, View, int]] = {}  # value, view, its readers
    fused = []
    for turn, step in enumerate(steps):
        if isinstance(step, Map | Operation) and _takes_expressions(step):
            for view in expressions.views(step.inputs):
                if view.storage in known:
                    step = _inline(step, view, *known[view.storage])
        written = written_by(step)
        for region in written:
            known.pop(storage_of(region), None)
        for value, view in step.stores if isinstance(step, Map) else ():
            users = readers[turn, view.storage]
            if is_scratch(view.storage) and fills_storage(view) and all(users):
                known[view.storage] = value, view, len(users)
        known = {key: entry for key, entry in known.items() if not _changes(written, entry[0])}
        known = dict(itertools.islice(known.items(), max(len(known) - _FARTHEST_MERGE, 0), None))
        fused.append(step)
    return fused


def _readers(
    steps: Sequence[Step], results: Collection[View]
) -> dict[tuple[int, Storage], list[bool]]:
    """For each step and storage that it fills: whether each later reader could inline it."""
    readers = collections.defaultdict(list)
    fillers: dict[Storage, int] = {}
    for turn, step in enumerate(steps):
        for storage in {storage_of(region) for region in read_by(step)} & fillers.keys():
            readers[fillers[storage], storage].append(_takes_expressions(step))
        for region in written_by(step):
            storage = storage_of(region)
            if fills_storage(region):
                fillers[storage] = turn
            elif storage in fillers:  # The rest of the storage is kept.
                readers[fillers[storage], storage].append(False)
    for storage in {view.storage for view in results} & fillers.keys():
        readers[fillers[storage], storage].append(False)
    return readers


def _changes(written: list[Any], value: Expression) -> bool:
    return any(overlap(a, b) for a in written for b in expressions.views([value]))


def _inline(
    step: Map | Operation, view: View, value: Expression, stored: View, readers: int
) -> Map | Operation:
    """The step with `value` in the place of a view of `stored`, if that is right and pays."""
    is_repeated = readers > 1 or view.size > max(stored.size, _FEW_ELEMENTS)
    if (is_repeated and not _is_cheap(value)) or (part := reindexed(value, stored, view)) is None:
        return step
    for load, store in itertools.product(expressions.views([part]), step.outputs):
        if load.may_overlap(store) and not (isinstance(step, Map) and load.coincides(store)):
            return step
    inputs = expressions.substituted(step.inputs, lambda x: part if x.coincides(view) else x)
    fits = expressions.fit_one_kernel(inputs, len(step.outputs))
    if isinstance(step, Operation) and step.run is fft.run:
        fits = expressions.can_inline(inputs[0])
    has_shape = isinstance(step, Map) or expressions.views(inputs)
    return with_inputs(step, inputs) if fits and has_shape else step


def _is_cheap(value: Expression) -> bool:
    """Whether computing it for each reader costs no more than storing and loading it."""
    functions = expressions.functions([value])
    large = [view for view in expressions.views([value]) if view.size > 1 and not _repeats(view)]
    return (
        len(functions) <= _MOST_CHEAP_FUNCTIONS
        and all(function.is_cheap for function in functions)
        and len({view.storage for view in large}) <= _MOST_CHEAP_ARRAYS
    )


def _repeats(view: View) -> bool:
    return any(n > 1 and not stride for n, stride in zip(view.shape, view.strides, strict=True))


def merged(steps: Sequence[Step]) -> list[Step]:
    """Each map joins the nearest earlier one that it can, past steps that it doesn't depend on."""
    fused: list[Step] = []
    for step in steps:
        if not (isinstance(step, Map) and _joins_one_of(fused, step)):
            fused.append(step)
    return fused


def _joins_one_of(steps: list[Step], later: Map) -> bool:
    for turn in range(len(steps))[::-1][:_FARTHEST_MERGE]:
        if isinstance(earlier := steps[turn], Map) and (both := _merge(earlier, later)):
            steps[turn] = both
            return True
        if any(overlap(a, b) for a, b in hazards(earlier, later)):
            break
    return False


def hazards(earlier: Step, later: Step) -> list[tuple[Any, Any]]:
    """The pairs of regions whose order matters if they overlap."""
    first, second = written_by(earlier), written_by(later)
    return [
        *itertools.product(first, read_by(later) + second),
        *itertools.product(read_by(earlier), second),
    ]


def _merge(earlier: Map, later: Map) -> Map | None:
    """One work-item does both for an element, so they may share only that element."""
    if _layout(earlier.outputs[0]) != _layout(later.outputs[0]):
        return None
    if any(a.may_overlap(b) and not a.coincides(b) for a, b in hazards(earlier, later)):
        return None
    stores = {view.key: (value, view) for value, view in earlier.stores}
    values = expressions.substituted(later.inputs, lambda view: stores.get(view.key, [view])[0])
    stores |= {view.key: (value, view) for value, view in zip(values, later.outputs, strict=True)}
    both = Map.storing(stores.values())
    return both if expressions.fit_one_kernel(both.inputs, len(both.outputs)) else None


def _layout(view: View) -> tuple[Any, ...]:
    order = [axis for axis in memory_order(view.strides) if view.shape[axis] > 1]
    return view.device, view.shape, order

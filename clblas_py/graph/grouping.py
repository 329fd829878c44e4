"""Joining a run of small maps and reductions into one kernel, which saves their launches."""

import collections
import itertools
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

from clblas_py.graph.steps import Group, Map, Step, as_stage, read_by, storage_of, written_by
from clblas_py.ops import expressions, one_group, reduce
from clblas_py.ops.expressions import Apply
from clblas_py.runtime.dry_run import Operation, Placeholder
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View

_MOST_PARAMETERS = 56  # Each takes up to 16 bytes, and OpenCL promises 1024.
_MOST_STEPS = 32  # More would make the build slow.


def grouped(
    steps: Sequence[Step], is_scratch: Callable[[Any], bool], results: Collection[View]
) -> list[Step]:
    users = collections.Counter(storage for step in steps for storage in _storages(step))
    users.update(view.storage for view in results)

    def joined(run: list[Any]) -> Step:
        inside = collections.Counter(storage for step in run for storage in _storages(step))
        own = (x for x, count in inside.items() if count == users[x] and is_scratch(x))
        temporaries = frozenset(x for x in own if isinstance(x, Placeholder) and not x.contents)
        return Group(tuple(run), temporaries) if len(run) > 1 else run[0]

    fewer: list[Step] = []
    for device, neighbours in itertools.groupby(steps, _device_if_small):
        run = [*neighbours]
        fewer += map(joined, _within_limits(run)) if device else run
    return fewer


def _device_if_small(step: Step) -> object:
    if isinstance(step, Map) or (isinstance(step, Operation) and step.run is reduce.launch):
        return one_group.is_small(as_stage(step)) and step.outputs[0].device
    return False


def _storages(step: Step) -> set[Storage]:
    return {storage_of(region) for region in read_by(step) + written_by(step)}


def _within_limits(steps: list[Any]) -> list[list[Any]]:
    runs: list[list[Any]] = [[]]
    parameters: set[Hashable] = set()
    for step in steps:
        numbers = (x for x in expressions.nodes(step.inputs) if not isinstance(x, Apply | View))
        own = {*_storages(step), *map(expressions.number_key, numbers)}
        if runs[-1] and (len(parameters | own) > _MOST_PARAMETERS or len(runs[-1]) == _MOST_STEPS):
            runs.append([])
            parameters = set()
        runs[-1].append(step)
        parameters |= own
    return runs

"""The work of one call, noted in a dry run, to be done again on operands of the same layouts."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from clblas_py.graph import passes, tiers
from clblas_py.graph.forms import Form, views_of
from clblas_py.graph.steps import Step, read_by, storage_of, written_by
from clblas_py.graph.tape import Demand, tape_of
from clblas_py.ops import elementwise
from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.discovery import flush
from clblas_py.runtime.dry_run import Check, DryRun, Operation, Placeholder
from clblas_py.runtime.interrupts import isolated
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import ALIGNMENT, View
from clblas_py.runtime.programs.script import Script, is_placeholder, picker
from clblas_py.runtime.programs.variables import Trace, Variable

# It makes a view or a number from the storages, their starts and the numbers of a replay.
_Maker = Callable[[list[Storage], list[int], list[Any]], Any]


def add_layout(key: list[object], view: View, storages: list[Storage], starts: list[int]) -> None:
    """Extend a key by all that a plan may depend on, and a replay's operands by the view."""
    storage, start, place = view.storage, view.offset * view.dtype.itemsize, view.offset % ALIGNMENT
    if storage in storages:  # They must lie the same distance apart.
        first = storages.index(storage)
        key.append((first, start - starts[first]))
    key += (view.device, view.dtype, view.shape, view.strides, place, view.is_writable)
    storages.append(storage)
    starts.append(start)


def stand_ins(views: Sequence[View]) -> list[View]:
    """Views of the same layouts on placeholders, which share memory as the given ones do."""
    storages = {view.storage: Placeholder(view.storage.size) for view in views}
    return [replace(view, storage=storages[view.storage]) for view in views]


def real_storages(steps: Sequence[Step], outputs: Sequence[Any]) -> set[Storage]:
    """Those that a dry run has used besides its placeholders: tables, and captured Arrays."""
    regions: list[Any] = [x for x in outputs if isinstance(x, View)]
    regions += (x for step in steps for x in read_by(step) + written_by(step))
    return {x for x in map(storage_of, regions) if not isinstance(x, Placeholder)}


class Recording:
    """The steps of a dry run on `inputs` and on a trace's numbers, which gave the `outputs`.

    With `fuses`, the steps are fused now. Otherwise a replay adds them to the device's tape if it
    can, which takes only operations on placeholders.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        trace: Trace,
        inputs: Sequence[View],
        outputs: Sequence[View | Variable],
        *,
        fuses: bool = False,
    ) -> None:
        views = [each for each in outputs if isinstance(each, View)]
        steps = [*_copies_of_constants(steps, views), *steps]
        given = {view.storage for view in inputs}
        if captured := real_storages(steps, views):
            flush()  # The script takes their buffers, for which they may be waiting.
        if fuses:
            fence = (*given, *captured)
            steps = [x._replace(fence=fence) if isinstance(x, Check) else x for x in steps]
            steps = passes.fused(
                steps, lambda x: isinstance(x, Placeholder) and x not in given, views
            )
        changed = {storage_of(region) for step in steps for region in written_by(step)}
        self.written = [i for i, view in enumerate(inputs) if view.storage in changed]
        self._written_captures = tuple(changed & captured)

        operations = [step for step in steps if isinstance(step, Operation)]
        used = [view for each in operations for view in views_of(each)]
        may_wait = not fuses and len(operations) == len(steps)
        may_wait &= len({x.device for x in used}) == 1 and all(
            is_placeholder(x.storage) for x in used
        )
        new = {
            x.storage: replace(x, offset=0)
            for x in (*views, *used * may_wait)
            if is_placeholder(x.storage) and x.storage not in given
        }
        # Work that is done gives a result its buffer. Nothing would give one to any other.
        self._new = [(x.size, None if x in changed else view.device) for x, view in new.items()]
        self._operands = [*inputs, *new.values()]
        self._outputs = [*map(self._maker, outputs)]
        self.launches = [(x, step) for step in steps * (not may_wait) for x in passes.lowered(step)]
        self._trace, trace.is_open = trace, False
        self.script = Script([x for x, _ in self.launches], len(trace), self._operands)

        self._forms = [*map(self._planned, operations * may_wait)]
        scripts = [self.script, *(form.script for form, _, _ in self._forms if form.script)]
        self.held = {storage for script in scripts for storage in script.held}
        if may_wait:
            new_bytes = sum(x.size for x in new) + sum(x.scratch_bytes for x in scripts)
            has_maps = len(operations) > 1 and any(x.run is elementwise.launch for x in operations)
            moved_bytes = sum(x.nbytes for x in used)
            self._demand: Demand = (new_bytes, moved_bytes, bool(self.written), has_maps)
            self._tape = tape_of(used[0].device)

    def _place_of(self, view: View) -> tuple[int, int]:
        """The operand with which a view moves, and its distance from that in bytes."""
        place = [each.storage for each in self._operands].index(view.storage)
        return place, view.byte_offset - self._operands[place].byte_offset

    def _planned(self, operation: Operation) -> tuple[Form, Callable[..., Any], Sequence[int]]:
        """The form, the picker of its operands, and their distances if any is not 0."""
        form, views = Form.of(operation), views_of(operation)
        starts, numbers = [view.byte_offset for view in views], self._trace.samples
        tiers.prepare(form, tiers.program_for(form, numbers), starts, numbers)
        places, distances = zip(*map(self._place_of, views), strict=True)
        return form, picker(places), distances * any(distances)

    def _maker(self, output: View | Variable) -> _Maker:
        if not isinstance(output, View):
            return lambda storages, starts, numbers: numbers[output.index]
        if not is_placeholder(output.storage):
            return lambda *_: replace(output)
        (place, distance), device, dtype = self._place_of(output), output.device, output.dtype
        shape, strides, is_writable = output.shape, output.strides, output.is_writable

        def make(storages: list[Storage], starts: list[int], numbers: list[Any]) -> View:
            offset = (starts[place] + distance) // dtype.itemsize
            return View(device, storages[place], dtype, offset, shape, strides, is_writable)

        return make

    def replay(self, storages: list[Storage], starts: list[int], numbers: list[Any]) -> list[Any]:
        """The new outputs. `GuardFailed` and `MemoryError` come before any work is done.

        The inputs start that many bytes into their storages.
        """
        if self._trace.steps:
            numbers = self._trace.evaluate(numbers.copy())
        may_wait = True
        for storage in storages:
            if storage.is_visible:
                may_wait = False
        for size, device in self._new:
            storages = [*storages, Storage(size, pool.take(device, size) if device else None)]
            starts = [*starts, 0]
        entries, outputs = [], []
        for form, pick, distances in self._forms:
            moved = [*map(operator.add, pick(starts), distances)] if distances else pick(starts)
            own = form.trace.evaluate(numbers.copy()) if form.trace else numbers
            entries.append((form, pick(storages), moved, own))
        for make in self._outputs:
            outputs.append(make(storages, starts, numbers))
        written = self._written_captures
        for index in self.written:
            written += (storages[index],)
        for storage in written:  # Ctrl-C may cut the second count short.
            storage.writes += 1
        try:
            if not entries:
                self.script.run(storages, starts, numbers)
            elif not (may_wait and self._tape.add(entries, self._demand)):
                self._tape.run(entries)
        finally:
            for storage in written:  # Another thread may have read it since the first count.
                storage.writes += 1
        return outputs


@isolated
def _copies_of_constants(steps: Sequence[Step], results: list[View]) -> list[Step]:
    """An upload that the call changes or returns is copied at the start of each replay."""
    regions = [*results, *(region for step in steps for region in written_by(step))]
    with dry_run.inside(copies := DryRun(defers=True)):
        for storage in map(storage_of, regions):
            if isinstance(storage, Placeholder) and storage.contents is not None:
                elementwise.copy(storage.contents, replace(storage.contents, storage=storage))
                storage.contents = None
    return copies.steps

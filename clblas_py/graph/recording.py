"""The work of one call, noted in a dry run, to be done again on operands of the same layouts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from clblas_py.graph import passes
from clblas_py.graph.steps import Step, read_by, storage_of, written_by
from clblas_py.graph.tape import tape_of
from clblas_py.ops import elementwise
from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.discovery import flush
from clblas_py.runtime.dry_run import Check, DryRun, Operation, Placeholder
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.launch import Launch
from clblas_py.runtime.programs.script import Script, is_placeholder
from clblas_py.runtime.programs.variables import Trace, Variable

# It makes a view or a number from the storages, their starts and the numbers of a replay.
_Maker = Callable[[list[Storage], list[int], list[Any]], Any]


def add_layout(key: list[object], view: View, storages: list[Storage], starts: list[int]) -> None:
    """Extend a key by all that a plan may depend on, and a replay's operands by the view."""
    storage, start = view.storage, view.offset * view.dtype.itemsize
    if storage in storages:  # They must lie the same distance apart.
        first = storages.index(storage)
        key.append((first, start - starts[first]))
    key.append(view.layout or view.find_layout())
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

    With `fuses`, the steps are fused now. Otherwise a replay leaves that to the device's tape.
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
        places = {x.storage: i for i, x in enumerate(inputs)}
        if captured := real_storages(steps, views):
            flush()  # The script takes their buffers, for which they may be waiting.
        if fuses:
            fence = (*places, *captured)
            steps = [x._replace(fence=fence) if isinstance(x, Check) else x for x in steps]
            steps = passes.fused(
                steps, lambda x: isinstance(x, Placeholder) and x not in places, views
            )
        results = {
            x.storage: x for x in views if is_placeholder(x.storage) and x.storage not in places
        }
        places |= {storage: i for i, storage in enumerate(results, len(inputs))}

        self.steps, self.inputs, self.results = steps, inputs, [*results.values()]
        self.launches = [(launch, step) for step in steps for launch in passes.lowered(step)]
        self._trace, trace.is_open = trace, False
        self.script = Script([x for x, _ in self.launches], len(trace), inputs, self.results)
        self._sizes = [storage.size for storage in results]
        self._outputs = [self._maker(each, places) for each in outputs]

        changed = {storage_of(region) for step in steps for region in written_by(step)}
        self.written = [i for i, view in enumerate(inputs) if view.storage in changed]
        self._written_captures = changed & captured
        self.new_bytes = sum(self._sizes) + self.script.scratch_bytes
        regions = [region for step in steps for region in read_by(step) + written_by(step)]
        self.moved_bytes = sum(x.nbytes for x in regions if isinstance(x, View))
        devices = {view.device for view in (*inputs, *views)}
        may_wait = not fuses and len(devices) == 1 and {*map(type, steps)} == {Operation}
        self._tape = tape_of(*devices) if may_wait else None

    def _maker(self, output: View | Variable, places: dict[Storage, int]) -> _Maker:
        if not isinstance(output, View):
            return lambda storages, starts, numbers: numbers[output.index]
        if not is_placeholder(output.storage):
            return lambda *_: replace(output)
        place, device, dtype = places[output.storage], output.device, output.dtype
        shape, strides, is_writable = output.shape, output.strides, output.is_writable
        # A view of an input moves with that input, whose dtype may differ.
        base = self.inputs[place].byte_offset if place < len(self.inputs) else 0
        distance, itemsize = output.byte_offset - base, dtype.itemsize
        layout = output.find_layout() if place >= len(self.inputs) else None

        def make(storages: list[Storage], starts: list[int], numbers: list[Any]) -> View:
            offset = (starts[place] + distance) // itemsize
            view = View(device, storages[place], dtype, offset, shape, strides, is_writable)
            view.layout = layout
            return view

        return make

    def replay(self, storages: list[Storage], starts: list[int], numbers: list[Any]) -> list[Any]:
        """The new outputs. `GuardFailed` and `MemoryError` come before any work is done.

        The inputs start that many bytes into their storages.
        """
        if self._trace.steps:
            numbers = self._trace.evaluate(numbers.copy())
        tape = self._tape
        for storage in storages:
            if storage.is_visible:
                tape = None
        for size in self._sizes:
            storages, starts = [*storages, Storage(size)], [*starts, 0]
        outputs = []
        for make in self._outputs:
            outputs.append(make(storages, starts, numbers))
        for index in self.written:
            storages[index].writes += 1
        for storage in self._written_captures:
            storage.writes += 1
        if tape is None or not tape.append((self, storages, starts, numbers)):
            self.script.run(storages, starts, numbers)
        return outputs

    def describe(self) -> list[str]:
        """A line for each launch."""
        return [
            launch.kernel.name + passes.summary(step)
            if isinstance(launch, Launch)
            else "a wait for a check"
            for launch, step in self.launches
        ]


def _copies_of_constants(steps: Sequence[Step], results: list[View]) -> list[Step]:
    """An upload that the call changes or returns is copied at the start of each replay."""
    regions = [*results, *(region for step in steps for region in written_by(step))]
    with dry_run.inside(copies := DryRun(defers=True)):
        for storage in map(storage_of, regions):
            if isinstance(storage, Placeholder) and storage.contents is not None:
                elementwise.copy(storage.contents, replace(storage.contents, storage=storage))
                storage.contents = None
    return copies.steps

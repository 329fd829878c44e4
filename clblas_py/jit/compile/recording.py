"""One recording of a function: a dry run, the passes over its steps, and the script."""

import operator
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.recording import deliverer, stand_ins
from clblas_py.jit.compile import epilogues, fusion, simplify
from clblas_py.jit.compile.signature import Arguments, leaves
from clblas_py.jit.compile.steps import Map, Step, buffer_of, read_by, written_by
from clblas_py.jit.compile.watch import Watch
from clblas_py.ops import elementwise, expressions
from clblas_py.runtime import dry_run
from clblas_py.runtime.dry_run import DryRun, Operation, Placeholder
from clblas_py.runtime.memory import host_addresses, transfers
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.launch import Launch
from clblas_py.runtime.programs.script import Script
from clblas_py.runtime.programs.variables import Tape, Variable

_LIBRARY_FOLDERS = (str(Path(__file__).parents[2]), str(Path(np.__file__).parent))


class Recording:
    """`views` are those of the call's arrays. With `on_host`, new results are NumPy's."""

    def __init__(
        self,
        function: Callable[..., Any],
        tree: Any,
        arguments: Arguments,
        views: list[View],
        on_host: bool,
    ) -> None:
        self.watch = Watch(function, arguments.objects)
        self._objects = arguments.objects  # The key has their ids, which must not be used again.
        self._bound: dict[int, View] = {}  # the arguments whose memory the function also captures
        while True:
            run, tape = DryRun(defers=True), Tape(arguments.numbers)
            inputs = [self._bound.get(i, view) for i, view in enumerate(stand_ins(views, run))]
            arrays = []
            for view, given in zip(inputs, arguments.arrays, strict=True):
                arrays.append(type(given)(view) if isinstance(given, Array) else Array(view))
                if not isinstance(given, Array) and isinstance(view.buffer, Placeholder):
                    view.buffer.is_host = True
            result = self._trace(function, arguments.rebuilt(tree, arrays, iter(tape.inputs)), run)
            outputs: list[Any] = [view for view, _ in run.checks]
            self._deliver = deliverer(result, arrays, outputs, on_host)
            results = [each for each in outputs if isinstance(each, View)]
            self._captured = _real_buffers(run, results)
            shared = {i: x for i, x in enumerate(views) if id(x.buffer) in self._captured}
            if shared.keys() <= self._bound.keys():
                break
            self._bound |= shared
            self.watch.undo(lambda value: True)

        steps = _optimized(run, inputs, results)
        changed = {id(buffer_of(region)) for step in steps for region in written_by(step)}
        self.written = [i for i, view in enumerate(inputs) if id(view.buffer) in changed]
        self.description = _lower(steps, run)
        self._script = Script(run.steps, tape, inputs, outputs)
        self._checks = [examine for _, examine in run.checks]
        self.held_bytes = self._script.held_bytes

    def _trace(self, function: Callable[..., Any], tree: Any, run: DryRun) -> Any:
        before = [*leaves(tree)]
        try:
            with dry_run.inside(run):
                result = function(*tree[0], **tree[1])
        except dry_run.NeedsView:
            raise
        except dry_run.NeedsData as error:
            raise TypeError(
                f"{_users_line(error)}A compiled function can't read a value on the device from "
                "the host, as `if`, float, get and shapes that depend on data do. Choose with "
                "clb.where, or return the value and read it outside the function."
            ) from error
        finally:
            kept = self.watch.undo(_holds_stand_in)
        after = [*leaves(tree)]
        if kept or len(before) != len(after) or not all(map(operator.is_, before, after)):
            name = repr(kept) if kept else "an item of a list or dict that it was passed"
            raise TypeError(
                f"A compiled function can't rebind {name}, since its body runs only once. Return "
                "the new value, or write into the Array with `x[...] = value`."
            )
        return result

    def suits(self, views: list[View]) -> bool:
        """Whether the arguments share memory with captured Arrays as they did."""
        for index, view in enumerate(views if self._captured else ()):
            bound = self._bound.get(index)
            if not view.coincides(bound) if bound else id(view.buffer) in self._captured:
                return False
        return True

    def misses_overlap(self, arrays: list[Any], views: list[View]) -> bool:
        """Whether operands share memory in a way that the recording took no account of.

        A captured NumPy array was uploaded, and each buffer was taken to have memory of its own.
        """
        if not host_addresses.shared and not self.watch.host_arrays:
            return False
        written = [arrays[i] for i in self.written if not isinstance(arrays[i], Array)]
        if any(np.may_share_memory(a, b) for a in written for b in self.watch.host_arrays):
            return True
        buffers = [*(view.buffer for view in views), *self._captured.values()]
        if self.watch.host_arrays and host_addresses.is_any_shared(buffers):
            return True
        return host_addresses.are_any_aliased(buffers)

    def launch(self, views: list[View], numbers: list[Any]) -> list[Any]:
        return self._script.run(views, numbers)

    def finish(self, arrays: list[Any], made: list[Any]) -> Any:
        for view, examine in zip(made, self._checks, strict=False):
            examine(transfers.download(view))
        return self._deliver(arrays, made)


def _holds_stand_in(value: Any) -> bool:
    return any(
        type(x) is Variable or (isinstance(x, Array) and isinstance(x._view.buffer, Placeholder))
        for x in leaves(value)
    )


def _users_line(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    for frame in reversed(frames):
        if not frame.filename.startswith(_LIBRARY_FOLDERS):
            return f"{frame.filename}:{frame.lineno}: {frame.line}\n"
    return ""


def _buffers(steps: Sequence[Step], views: Sequence[View]) -> dict[int, Any]:
    regions = [*views, *(x for step in steps for x in read_by(step) + written_by(step))]
    return {id(buffer): buffer for buffer in map(buffer_of, regions)}


def _real_buffers(run: DryRun, results: list[View]) -> dict[int, Any]:
    """Those of captured Arrays, and tables. A placeholder of another recording is refused."""
    buffers = _buffers(run.steps, results)
    for buffer in buffers.values():
        if isinstance(buffer, Placeholder):
            buffer.require_from(run)
    return {key: each for key, each in buffers.items() if not isinstance(each, Placeholder)}


def _optimized(run: DryRun, inputs: list[View], results: list[View]) -> list[Step]:
    passed = {id(view.buffer) for view in inputs}

    def is_scratch(buffer: Any) -> bool:
        return isinstance(buffer, Placeholder) and id(buffer) not in passed

    recorded = _copies_of_constants(run, results) + run.steps
    steps: list[Step] = [
        Map.of(step) if isinstance(step, Operation) and step.run is elementwise.launch else step
        for step in simplify.without_repeats(recorded, is_scratch)
    ]
    steps = simplify.without_dead_work(steps, is_scratch, results)
    steps = fusion.inlined(steps, is_scratch, results)
    steps = simplify.without_dead_work(steps, is_scratch, results)
    steps = simplify.without_dead_work(fusion.merged(steps), is_scratch, results)
    return epilogues.with_epilogues(steps, is_scratch, results)


def _copies_of_constants(run: DryRun, results: list[View]) -> list[Step]:
    """An upload that the function changes or returns is copied at the start of each call."""
    changed = _buffers([], [*results, *(x for step in run.steps for x in written_by(step))])
    copies = DryRun(defers=True)
    for buffer in changed.values():
        if isinstance(buffer, Placeholder) and buffer.contents is not None:
            whole = replace(buffer.contents, buffer=buffer)
            with dry_run.inside(copies):
                elementwise.copy(buffer.contents, whole)
            buffer.contents = None
    return copies.steps


def _lower(steps: Sequence[Step], run: DryRun) -> list[str]:
    """Plan the steps, which leaves their launches in the run. Returns a line for each launch."""
    run.steps, run.defers, lines = [], False, []
    for step in steps:
        first = len(run.steps)
        with dry_run.inside(run):
            if isinstance(step, Launch):
                run.steps.append(step)
            else:
                step()
        lines += [launch.kernel.name + _summary(step) for launch in run.steps[first:]]
    return lines


def _summary(step: Step) -> str:
    if isinstance(step, Launch):
        return ""
    names = [function.name.removeprefix("py_") for function in expressions.functions(step.inputs)]
    if isinstance(step, Operation):
        names += [option for option in step.options[:1] if isinstance(option, str)]
    arrays = len(expressions.views(step.inputs))
    outputs = ", ".join(f"{view.dtype}{list(view.shape)}" for view in step.outputs)
    return f": {' '.join(names)}{'; ' * bool(names)}{arrays} in, {outputs} out"

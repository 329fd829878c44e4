"""What a run of recorded calls has in common with its repeats, and the fused script for them."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from clblas_py.graph import passes
from clblas_py.runtime.dry_run import Operation, Placeholder
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.script import Ready, Script, is_placeholder
from clblas_py.runtime.programs.variables import Trace, Variable

if TYPE_CHECKING:
    from clblas_py.graph.recording import Recording

# A call that waits. Its storages are those of its inputs, which have offsets, and of its results.
Entry = tuple["Recording", list[Storage], list[int], list[Any]]


class Structure(NamedTuple):
    """Storages are numbered as they first occur, and those numbers are called slots."""

    recordings: tuple["Recording", ...]
    slots: tuple[int, ...]  # of each storage of each call
    distances: tuple[int, ...]  # of each input in bytes, from the first view of its storage
    is_held: tuple[bool, ...]  # for each slot, whether anything but these calls refers to it


class Operands(NamedTuple):
    """What may differ between two runs of one structure."""

    storages: list[Storage]  # by slot
    offsets: list[int]  # by slot, of the first view
    numbers: list[Any]


def structure_of(entries: Sequence[Entry]) -> tuple[Structure, Operands]:
    """Reference counts tell what is held. A weak reference would die before a finalizer has run."""
    # Only this function refers to the first storage, so its count is that of no other holder.
    places: dict[Storage, int] = {Storage(0): -1}
    slots, distances, firsts, uses, numbers = [], [], [], list[int](), []
    for recording, storages, offsets, values in entries:
        numbers += values
        for index, storage in enumerate(storages):
            slot = places.setdefault(storage, len(uses))
            offset = offsets[index] if index < len(offsets) else 0
            start = offset and offset * recording.inputs[index].dtype.itemsize
            if slot == len(uses):
                uses.append(0)
                firsts.append((offset, start))
            uses[slot] += 1
            slots.append(slot)
            distances.append(start - firsts[slot][1])
    del storage
    unheld, *counts = map(sys.getrefcount, places)
    is_held = tuple(count - used > unheld for count, used in zip(counts, uses, strict=True))
    structure = Structure(tuple(x[0] for x in entries), tuple(slots), tuple(distances), is_held)
    return structure, Operands([*places][1:], [offset for offset, _ in firsts], numbers)


class FusedScript:
    """The work of a structure. A result that nothing holds is scratch, and may never be stored."""

    def __init__(self, structure: Structure, numbers: Sequence[list[Any]]) -> None:
        self._trace = Trace([number for each in numbers for number in each])
        uses, variables = (
            zip(structure.slots, structure.distances, strict=True),
            iter(self._trace.inputs),
        )
        firsts: dict[int, View] = {}
        self._inputs, self._results, steps = list[int](), list[int](), list[Operation]()
        for recording, values in zip(structure.recordings, numbers, strict=True):
            moves: dict[Storage, tuple[Storage, int]] = {}
            for index, view in enumerate([*recording.inputs, *recording.results]):
                (slot, distance), is_new = next(uses), index >= len(recording.inputs)
                if slot not in firsts:
                    # An input may be part of a larger storage next time, so no view fills it.
                    storage = Placeholder(view.storage.size if is_new else -1)
                    firsts[slot] = replace(
                        view, storage=storage, offset=0 if is_new else view.offset
                    )
                    if not is_new or structure.is_held[slot]:
                        (self._results if is_new else self._inputs).append(slot)
                shift = 0 if is_new else firsts[slot].byte_offset + distance - view.byte_offset
                moves[view.storage] = (firsts[slot].storage, shift)
            own = [next(variables) for _ in values]
            steps += [_moved(step, moves, own) for step in recording.steps]

        inputs, results = ([firsts[slot] for slot in x] for x in (self._inputs, self._results))
        passed = {view.storage for view in inputs}
        fused = passes.fused(
            steps, lambda x: isinstance(x, Placeholder) and x not in passed, results
        )
        launches = [launch for step in fused for launch in passes.lowered(step)]
        self._script = Script(launches, len(self._trace), inputs, results)
        self._slots = self._inputs + self._results

    def bind(self, operands: Operands) -> list[Ready]:
        storages, offsets, numbers = operands
        return self._script.bind(
            [storages[slot] for slot in self._slots],
            [offsets[slot] for slot in self._inputs],
            self._trace.evaluate(numbers),
        )


def _moved(
    step: Any, moves: dict[Storage, tuple[Storage, int]], numbers: list[Variable]
) -> Operation:
    """A recording's operation on the storages and numbers of the whole structure.

    `moves` gains a new placeholder for each of the call's own temporaries.
    """

    def moved(operand: Any) -> Any:
        if type(operand) is Variable:
            return numbers[operand.index]
        if not isinstance(operand, View) or not is_placeholder(operand.storage):
            return operand
        storage, shift = moves.setdefault(operand.storage, (Placeholder(operand.storage.size), 0))
        return replace(
            operand, storage=storage, offset=operand.offset + shift // operand.dtype.itemsize
        )

    inputs, outputs = (tuple(map(moved, each)) for each in (step.inputs, step.outputs))
    return Operation(step.run, step.options, inputs, outputs, step.reads_outputs)

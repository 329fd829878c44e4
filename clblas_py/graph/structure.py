"""What a run of recorded calls has in common with its repeats, and the fused script for them."""

import collections
import itertools
import operator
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

# A call that waits has storages and starts for its inputs and then for its results, and numbers.
Entry = tuple["Recording", list[Storage], list[int], list[Any]]


class Structure(NamedTuple):
    """The calls' storages are counted in a row. A storage's slot is where it first occurs."""

    recordings: tuple["Recording", ...]
    slots: tuple[int, ...]
    distances: tuple[int, ...]  # in bytes, from the start in the slot
    held: tuple[int, ...]  # the slots of those that anything but these calls refers to


class Operands(NamedTuple):
    """What may differ between two runs of one structure, for all its calls in a row."""

    storages: list[Storage]
    starts: list[int]
    numbers: list[Any]


def structure_of(entries: Sequence[Entry]) -> tuple[Structure, Operands]:
    """Reference counts tell what is held. A weak reference would die before a finalizer has run."""
    recordings, *columns = zip(*entries, strict=True)
    # Only this function refers to the first storage, so its count shows what the others' include.
    uses = collections.Counter(itertools.chain([Storage(0)], *columns[0]))
    unheld, *counts = map(operator.sub, map(sys.getrefcount, uses), uses.values())

    storages, starts, numbers = ([*itertools.chain(*column)] for column in columns)
    firsts: dict[Storage, int] = {}
    slots = tuple(map(firsts.setdefault, storages, itertools.count()))
    distances = tuple(map(operator.sub, starts, map(starts.__getitem__, slots)))
    held = tuple(itertools.compress(firsts.values(), map((unheld + 1).__lt__, counts)))
    return Structure(recordings, slots, distances, held), Operands(storages, starts, numbers)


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
                    if not is_new or slot in structure.held:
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
        storages, starts, numbers = operands
        return self._script.bind(
            [storages[slot] for slot in self._slots],
            [starts[slot] for slot in self._inputs],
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

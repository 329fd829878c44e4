"""What a run of operations has in common with its repeats, and the fused script for them."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from clblas_py.graph import passes
from clblas_py.graph.forms import ANY_SIZE, Entry, Form, unheld, views_of
from clblas_py.ops.interpreter.programs import RUNS
from clblas_py.runtime.dry_run import Placeholder
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import ALIGNMENT
from clblas_py.runtime.programs.script import Ready, Script, picker
from clblas_py.runtime.programs.variables import Trace

_AT_ANY_ALIGNMENT = frozenset(RUNS)
_RUN = operator.attrgetter("run")
_ALIGNMENT_BYTES = 16 * ALIGNMENT  # for the widest dtype


class Structure(NamedTuple):
    """The operations' views are counted in a row. A storage's slot is where it first occurs."""

    forms: tuple[Form, ...]
    slots: tuple[int, ...]
    distances: tuple[int, ...]  # in bytes, from the start in the slot
    new: tuple[tuple[int, int, bool], ...]  # each waiting storage's slot and size, and if it's held
    alignments: tuple[int, ...]  # of the starts, if any plan depends on them


def structure_of(
    entries: Sequence[Entry],
) -> tuple[tuple[Any, ...], list[Storage], list[int], list[Any]]:
    """The fields of the `Structure`, and the storages, starts and numbers of all in a row."""
    temporaries = unheld(entries)
    forms = []
    storages: list[Storage] = []
    starts: list[int] = []
    numbers: list[Any] = []
    for entry in entries:
        forms.append(entry[0])
        storages += entry[1]
        starts += entry[2]
        numbers += entry[3]
    firsts: dict[Storage, int] = {}
    slots = tuple(map(firsts.setdefault, storages, itertools.count()))
    distances = tuple(map(operator.sub, starts, map(starts.__getitem__, slots)))
    new = [(slot, x.size, x not in temporaries) for x, slot in firsts.items() if x.is_waiting]
    is_free = _AT_ANY_ALIGNMENT.issuperset(map(_RUN, forms))
    alignments = () if is_free else tuple([start % _ALIGNMENT_BYTES for start in starts])
    return (tuple(forms), slots, distances, tuple(new), alignments), storages, starts, numbers


class FusedScript:
    """The work of a structure. A result that nothing holds is scratch, and may never be stored."""

    def __init__(
        self, structure: Structure, starts: Sequence[int], numbers: Sequence[list[Any]]
    ) -> None:
        self._trace = Trace([*itertools.chain(*numbers)])
        sizes = {slot: size for slot, size, _ in structure.new}
        storages = {slot: Placeholder(sizes.get(slot, ANY_SIZE)) for slot in structure.slots}
        places = zip(map(storages.__getitem__, structure.slots), starts, strict=True)
        variables = iter(self._trace.inputs)
        steps = [
            form.on(places, [next(variables) for _ in values])
            for form, values in zip(structure.forms, numbers, strict=True)
        ]
        views = [view for step in steps for view in views_of(step)]
        held = [slot for slot, _, is_held in structure.new if is_held]
        given = [slot for slot in storages if slot not in sizes] + held

        old = {storages[slot] for slot in storages if slot not in sizes}
        results = [views[slot] for slot in held]
        fused = passes.fused(steps, lambda x: isinstance(x, Placeholder) and x not in old, results)
        launches = [launch for step in fused for launch in passes.lowered(step)]
        self._script = Script(launches, len(self._trace), [views[slot] for slot in given])
        self._pick = picker(given)

    def bind(self, storages: list[Storage], starts: list[int], numbers: list[Any]) -> list[Ready]:
        numbers = self._trace.evaluate(numbers) if self._trace.steps else numbers
        return self._script.bind(self._pick(storages), self._pick(starts), numbers)

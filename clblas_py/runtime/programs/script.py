"""The launches of a dry run, ready to be queued on other operands of the same layouts."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dry_run import Placeholder
from clblas_py.runtime.memory import host_addresses, pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Access, lowered
from clblas_py.runtime.programs.launch import Enqueue, Launch
from clblas_py.runtime.programs.variables import NUMBER_ERRORS, GuardFailed, Tape, Variable

_Maker = Callable[[list[Any]], Any]  # It makes a view or a number from the values of a replay.
_Step = tuple[Enqueue, _Maker, list[int], _Maker]  # The makers give the arguments of the first.


class Script:
    """A replay fills one list of values, from which each launch picks its arguments.

    The list starts with the tape's numbers. The buffers, offsets and constants follow.
    """

    def __init__(
        self,
        launches: Sequence[Launch],
        tape: Tape,
        inputs: Sequence[View],
        outputs: Sequence[View | Variable],
    ) -> None:
        """Inputs that share a placeholder must keep their distance."""
        self._tape, self._first, tape.is_open = tape.steps, len(tape), False
        self._values: list[Any] = []
        self._buffers: list[tuple[int, int]] = []  # a place, and the input whose buffer fills it
        self._offsets: list[tuple[int, int, int, int, int]] = []
        self._scratch: dict[int, tuple[Device, int]] = {}  # the bytes to allocate for a place
        self._pointers: list[tuple[int, Callable[[View], Any], _Maker]] = []
        self.held_bytes = 0  # of real buffers, such as tables, which the script keeps alive

        self._inputs: dict[object, tuple[int, View]] = {
            view.buffer: (index, view)
            for index, view in enumerate(inputs)
            if isinstance(view.buffer, Placeholder)
        }
        self._places: dict[object, int] = {}  # of each buffer
        for buffer, (index, _) in self._inputs.items():
            self._places[buffer] = self._add(None)
            self._buffers.append((self._places[buffer], index))
        self._plan_scratch(launches, [each for each in outputs if isinstance(each, View)])
        self._steps = [*map(self._step, launches)]
        self._cpus = {each.kernel.device for each in launches if each.kernel.device.specs.is_cpu}
        self._outputs = [
            self._maker(each) if isinstance(each, View) else operator.itemgetter(each.index)
            for each in outputs
        ]
        del self._inputs, self._places

    def _add(self, value: object) -> int:
        self._values.append(value)
        return self._first + len(self._values) - 1

    def _plan_scratch(self, launches: Sequence[Launch], outputs: Sequence[View]) -> None:
        """Placeholders that are not in use at the same time share a buffer, outputs aside."""
        for view in outputs:
            if isinstance(view.buffer, Placeholder) and view.buffer not in self._places:
                self._places[view.buffer] = place = self._add(None)
                self._scratch[place] = (view.device, view.buffer.size)
        used = [[x for x in _placeholders(each) if x not in self._places] for each in launches]
        last_use = {buffer: turn for turn, buffers in enumerate(used) for buffer in buffers}
        free: list[int] = []
        for turn, (launch, buffers) in enumerate(zip(launches, used, strict=True)):
            for buffer in buffers:
                if buffer not in self._places:
                    self._places[buffer] = self._take(free, launch.kernel.device, buffer.size)
            free += (self._places[buffer] for buffer in buffers if last_use[buffer] == turn)

    def _take(self, free: list[int], device: Device, nbytes: int) -> int:
        """The free place whose size is nearest, grown if need be, or else a new one."""
        sizes = {x: self._scratch[x][1] for x in free if self._scratch[x][0] is device}
        if sizes:
            free.remove(place := min(sizes, key=lambda x: abs(sizes[x] - nbytes)))
        else:
            place = self._add(None)
        self._scratch[place] = (device, max(nbytes, sizes.get(place, 0)))
        return place

    def _step(self, launch: Launch) -> _Step:
        places: list[int] = []
        pointers: list[int] = []
        for argument in launch.arguments:
            pointers += [len(places)] * (argument is None or isinstance(argument, Access))
            places += self._bind(argument)
        # Equality can't tell -0.0 from 0.0, so run-time numbers are set at every launch.
        has_variables = Variable in map(type, launch.arguments)
        numbers = _picker([place for i, place in enumerate(places) if i not in pointers])
        enqueue = launch.kernel.over(launch.size, launch.group)
        return enqueue, _picker(places), pointers, (lambda _: None) if has_variables else numbers

    def _bind(self, argument: Any) -> Sequence[int]:
        """The places of the values that the argument is lowered to."""
        if type(argument) is Variable:
            return [argument.index]
        if not isinstance(argument, Access):
            (value,) = lowered([argument])
            return [self._add(value.tobytes() if isinstance(value, np.generic) else value)]
        if not isinstance(argument.memory, View):
            return [self._bind_buffer(argument.memory)]
        if argument.as_pointer is None:
            return self._bind_view(argument.memory)
        maker, place = self._maker(argument.memory), self._add(None)
        self._pointers.append((place, argument.as_pointer, maker))
        return [place]

    def _maker(self, view: View) -> _Maker:
        (buffer, offset), device, dtype = self._bind_view(view), view.device, view.dtype
        layout = (view.shape, view.strides, view.is_writable)
        return lambda values: View(device, values[buffer], dtype, values[offset], *layout)

    def _bind_buffer(self, buffer: Any) -> int:
        if getattr(buffer, "contents", None):
            buffer = buffer.contents.buffer
        key = buffer if isinstance(buffer, Placeholder) else id(buffer)
        if key not in self._places:
            self._places[key] = self._add(buffer)
            self.held_bytes += buffer.size
        return self._places[key]

    def _bind_view(self, view: View) -> tuple[int, int]:
        offset = self._add(view.offset)
        if isinstance(view.buffer, Placeholder) and view.buffer in self._inputs:
            # The view moves with its input, whose dtype may be another.
            index, base = self._inputs[view.buffer]
            itemsize, base_itemsize = view.dtype.itemsize, base.dtype.itemsize
            distance = view.offset * itemsize - base.offset * base_itemsize
            self._offsets.append((offset, index, base_itemsize, distance, itemsize))
        return self._bind_buffer(view.buffer), offset

    def run(self, inputs: Sequence[View], numbers: list[Any]) -> list[Any]:
        """Queue the launches. `GuardFailed` and `MemoryError` come before the first."""
        values = numbers.copy()
        try:
            for step in self._tape:
                values.append(step(values))
        except NUMBER_ERRORS as error:  # The function itself may catch it.
            raise GuardFailed from error
        values += self._values
        for place, index in self._buffers:
            values[place] = inputs[index].buffer
        for place, index, base_itemsize, distance, itemsize in self._offsets:
            values[place] = (inputs[index].offset * base_itemsize + distance) // itemsize
        for place, (device, nbytes) in self._scratch.items():
            values[place] = pool.allocate(device, nbytes)
        for place, as_pointer, make in self._pointers:
            values[place] = as_pointer(make(values))
        try:
            for enqueue, pick, pointers, pick_numbers in self._steps:
                enqueue(pick(values), pointers, pick_numbers(values))
        finally:
            if host_addresses.shared and host_addresses.is_any_shared(values):
                for device in self._cpus:
                    host_addresses.finish(device.connect())
        return [make(values) for make in self._outputs]


def _placeholders(launch: Launch) -> list[Placeholder]:
    buffers: list[object] = [each.buffer for each in launch.arguments if isinstance(each, Access)]
    return list(dict.fromkeys(x for x in buffers if isinstance(x, Placeholder) and not x.contents))


def _picker(places: list[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return lambda values: [values[place] for place in places]

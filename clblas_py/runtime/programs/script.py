"""The launches of a dry run, ready to be queued on other operands of the same layouts."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dry_run import Check, Placeholder
from clblas_py.runtime.memory import host_addresses, pool, transfers
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Access, lowered
from clblas_py.runtime.programs.launch import Enqueue, Launch
from clblas_py.runtime.programs.variables import Variable

_Maker = Callable[[list[Any]], Any]  # It picks from a replay's values, or makes a view of them.
_Step = tuple[Enqueue, _Maker, list[int], _Maker]  # The makers give the arguments of the first.
Ready = tuple[Enqueue, Sequence[Any], list[int], object]  # a launch with its arguments


class Script:
    """A replay fills one list of values, from which each launch picks its arguments.

    The list starts with the `numbers` of a trace. The buffers, offsets and constants follow. The
    caller gives a storage and a start in bytes for each of the `operands`. Those that share a
    placeholder must keep their distance. A storage that is waiting gets its buffer here.
    """

    def __init__(
        self,
        launches: Sequence[Launch | Check],
        numbers: int,
        operands: Sequence[View],
    ) -> None:
        self._first = numbers
        self._values: list[Any] = []
        self._offsets: list[tuple[int, int, int, int]] = []
        self._scratch: dict[int, tuple[Device, int]] = {}  # the bytes to allocate for a place
        self._pointers: list[tuple[int, Callable[[View], Any], _Maker]] = []
        self.held: list[Storage] = []  # real ones, such as tables, which the script keeps alive

        self._operands = {
            x.storage: (i, x) for i, x in enumerate(operands) if is_placeholder(x.storage)
        }
        self._places = {storage: self._add(None) for storage in self._operands}
        used = {storage for launch in launches for storage in _placeholders(launch)}
        self._given = [
            (self._places[storage], index, view.device)
            for storage, (index, view) in self._operands.items()
            if storage in used
        ]
        self._plan_scratch(launches)
        self._steps = [self._check(x) if isinstance(x, Check) else self._step(x) for x in launches]
        self._devices = {*map(_device_of, launches)}
        self.scratch_bytes = sum(nbytes for _, nbytes in self._scratch.values())
        del self._operands, self._places

    def __len__(self) -> int:
        return len(self._steps)

    def _add(self, value: object) -> int:
        self._values.append(value)
        return self._first + len(self._values) - 1

    def _plan_scratch(self, launches: Sequence[Launch | Check]) -> None:
        """Placeholders that are not in use at the same time share a buffer."""
        used = [[x for x in _placeholders(each) if x not in self._places] for each in launches]
        last_use = {storage: turn for turn, storages in enumerate(used) for storage in storages}
        free: list[int] = []
        for turn, (launch, storages) in enumerate(zip(launches, used, strict=True)):
            for storage in storages:
                if storage not in self._places:
                    self._places[storage] = self._take(free, _device_of(launch), storage.size)
            free += (self._places[storage] for storage in storages if last_use[storage] == turn)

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
        changing: list[int] = []
        has_integers = False
        argument: Any
        for argument in launch.arguments:
            if argument is None or isinstance(argument, Access):
                changing.append(len(places))
            elif type(argument) is Variable:  # Equality couldn't tell -0.0 from 0.0.
                changing.append(~len(places))
                has_integers |= not isinstance(argument.value, np.generic | bytes)
            places += self._bind(argument)
        others = [x for i, x in enumerate(places) if i not in changing and ~i not in changing]
        enqueue = launch.kernel.over(launch.size, launch.group)
        return (
            enqueue,
            picker(places),
            changing,
            (lambda _: None) if has_integers else picker(others),
        )

    def _check(self, check: Check) -> _Step:
        examine = check.examine
        return lambda view, *_: transfers.check(view, examine), self._maker(check.view), [], id

    def _bind(self, argument: Any) -> Sequence[int]:
        """The places of the values that the argument is lowered to."""
        if type(argument) is Variable:
            return [argument.index]
        if not isinstance(argument, Access):
            (value,) = lowered([argument])
            return [self._add(value.tobytes() if isinstance(value, np.generic) else value)]
        if not isinstance(argument.memory, View):
            return [self._bind_storage(argument.memory)]
        if argument.as_pointer is None:
            return self._bind_view(argument.memory)
        maker, place = self._maker(argument.memory), self._add(None)
        self._pointers.append((place, argument.as_pointer, maker))
        return [place]

    def _maker(self, view: View) -> _Maker:
        (buffer, offset), device, dtype = self._bind_view(view), view.device, view.dtype
        size, layout = view.storage.size, (view.shape, view.strides)
        return lambda x: View(device, Storage(size, x[buffer]), dtype, x[offset], *layout)

    def _bind_storage(self, storage: Storage) -> int:
        if contents := getattr(storage, "contents", None):
            storage = contents.storage
        if storage not in self._places:
            self._places[storage] = self._add(storage.buffer)
            self.held.append(storage)
        return self._places[storage]

    def _bind_view(self, view: View) -> tuple[int, int]:
        offset = self._add(view.offset)
        if view.storage in self._operands:  # It moves with that operand, whose dtype may differ.
            index, base = self._operands[view.storage]
            distance = view.byte_offset - base.byte_offset
            self._offsets.append((offset, index, distance, view.dtype.itemsize))
        return self._bind_storage(view.storage), offset

    def bind(
        self, storages: Sequence[Storage], starts: Sequence[int], numbers: list[Any]
    ) -> list[Ready]:
        """Allocate the results and the scratch memory, and give each launch its arguments."""
        values = numbers + self._values
        for place, index, device in self._given:
            storage = storages[index]
            values[place] = (
                pool.buffer_of(device, storage) if storage.is_waiting else storage.buffer
            )
        for place, index, distance, itemsize in self._offsets:
            values[place] = (starts[index] + distance) // itemsize
        for place, (device, nbytes) in self._scratch.items():
            values[place] = pool.take(device, nbytes)
        for place, as_pointer, make in self._pointers:
            values[place] = as_pointer(make(values))
        launches = []
        for enqueue, pick, pointers, pick_numbers in self._steps:
            launches.append((enqueue, pick(values), pointers, pick_numbers(values)))
        return launches

    def run(self, storages: Sequence[Storage], starts: Sequence[int], numbers: list[Any]) -> None:
        """Queue the launches now. A `MemoryError` comes before the first."""
        for device in self._devices:
            device.flush()
        queue(self.bind(storages, starts, numbers), self._devices, (*storages, *self.held))


def queue(launches: list[Ready], devices: Iterable[Device], storages: Iterable[Storage]) -> None:
    """If other code can use any of the storages at any time, this waits for the launches."""
    try:
        for enqueue, values, pointers, numbers in launches:
            enqueue(values, pointers, numbers, None)
    finally:
        if host_addresses.shared and host_addresses.is_any_shared(storages):
            for device in devices:
                host_addresses.finish(device.connect())


def is_placeholder(storage: Storage) -> bool:
    return isinstance(storage, Placeholder) and not storage.contents


def _device_of(step: Launch | Check) -> Device:
    return step.kernel.device if isinstance(step, Launch) else step.view.device


def _placeholders(step: Launch | Check) -> list[Storage]:
    if isinstance(step, Check):
        return [*filter(is_placeholder, [step.view.storage])]
    storages = [each.storage for each in step.arguments if isinstance(each, Access)]
    return [*dict.fromkeys(filter(is_placeholder, storages))]


def picker(places: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return lambda values: [values[place] for place in places]

"""Host operands that pass through a device in blocks: because they don't fit, or so that copies
overlap the kernels."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from clblas_py.array.call import Call, Operand
from clblas_py.array.division import Division, Steps
from clblas_py.array.host import has_own_dtype, may_overlap
from clblas_py.ops import elementwise
from clblas_py.runtime import memory
from clblas_py.runtime.background import submit
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import HostArray
from clblas_py.runtime.view import View, memory_order

_USABLE = 0.92  # of the free memory: allocations are rounded up, and kernels keep tables
_CPU_BLOCK_BYTES = 1 << 30  # a CPU's blocks are copies in the same memory
_OVERLAPPED_BYTES = 16 << 20  # of a block of the output; a smaller one doesn't repay its own call
_OVERLAPPED_BLOCKS = 8

shows_progress = False


class Block(NamedTuple):
    """The blocks that add to the same part of the output follow each other, first to last."""

    starts: dict[Hashable, int]
    is_first: bool = True
    is_last: bool = True


_WHOLE = (Block({}),)


def blocks(call: Call, dtype: DType, division: Division | None = None) -> Iterable[Block]:
    """Stands in for `Call.place`. During each block, the operands' views are of that block.

    By default all operands have one shape, and the work may be divided along any axis.
    """
    if call.has_host_operands:
        call.check(dtype)
        stream = _Stream(call, dtype, division or _by_element(call))
        if steps := stream.plan():
            return stream.run(steps)
    call.place(dtype)
    return _WHOLE


def slowest_first(operand: Operand) -> tuple[int, ...]:
    return memory_order(operand.view.strides if operand.host is None else operand.host.strides)


def _by_element(call: Call) -> Division:
    labels = {operand: range(len(operand.shape)) for operand in call.operands}
    return Division(labels, in_order=slowest_first(call.operands[-1]))


class _Stream:
    _has_room_for_two = True  # blocks. If not, the first is the peak, so a failure writes nothing

    def __init__(self, call: Call, dtype: DType, division: Division) -> None:
        self._call, self._dtype, self._division = call, dtype, division
        self._hosts = {x: x.host for x in call.operands if x.host is not None}
        self._outputs = [operand for operand in call.operands if operand.is_output]
        self._extents = division.extents()
        self._kept = [
            label for label in self._extents if label in division.labels[self._outputs[0]]
        ]

    def _bytes(self, operand: Operand, steps: Steps) -> int:
        itemsize = operand.dtype.itemsize if operand.is_output else self._dtype.itemsize
        return math.prod(self._division.block_shape(operand, steps)) * itemsize

    def _need(self, steps: Steps) -> float:
        """A divided operand has two blocks on the device: one in use, and one in transit."""
        division, total = self._division, 0.0
        for operand in division.labels:
            copies = (operand in self._hosts) * (
                1 + (division.block_shape(operand, steps) != operand.shape)
            )
            scratch = division.output_scratch if operand.is_output else division.input_scratch
            total += self._bytes(operand, steps) * (copies + scratch)
        return total

    def plan(self) -> Steps | None:
        """The size of the blocks, or None if the operands are best placed whole."""
        device, steps = self._call.device, self._extents
        limit, room = device.specs.max_allocation_bytes, _USABLE * memory.available(device)
        whole = {operand: self._bytes(operand, steps) for operand in self._hosts}
        is_borrowed = (
            device.specs.is_cpu and not memory.has_limit() and max(whole.values()) <= limit
        )
        is_small = sum(whole.values()) < min(_OVERLAPPED_BYTES, room / 64, limit)
        if is_borrowed or is_small or not self._can_stream():
            return None
        if device.specs.is_cpu:
            room = min(room, _CPU_BLOCK_BYTES)
        while self._need(steps) > room or any(self._bytes(x, steps) > limit for x in self._hosts):
            if not (finer := self._division.halved(steps, [*steps])):
                self._require_room(steps)
                self._has_room_for_two = False
                break
            steps = finer
        output = self._outputs[0]
        if steps == self._extents and output in whole and not device.specs.is_cpu:
            wanted = max(whole[output] // _OVERLAPPED_BLOCKS, _OVERLAPPED_BYTES)
            while self._bytes(output, steps) > wanted and self._need(steps) < room / 2:
                if not (finer := self._division.halved(steps, self._kept[:1])):
                    break
                steps = finer
        return None if steps == self._extents else steps

    def _can_stream(self) -> bool:
        if any(
            0 in x.shape or (x.is_output and not has_own_dtype(x.given))
            for x in self._call.operands
        ):
            return False
        written = [host for operand, host in self._hosts.items() if operand.is_output]
        return len(written) < 2 or not may_overlap(written[0], written[1])

    def _require_room(self, steps: Steps) -> None:
        """Raise, unless the finest blocks may yet fit: the kernels' scratch is only a guess."""
        device = self._call.device
        sizes = [self._bytes(operand, steps) for operand in self._hosts]
        if sum(sizes) > memory.available(device) or max(sizes) > device.specs.max_allocation_bytes:
            raise MemoryError(
                f"{self._call.name}: the smallest part of this work takes {sum(sizes):,} bytes, "
                f"but {device.name} has {max(memory.available(device), 0):,} to spare, and one "
                f"allocation is at most {device.specs.max_allocation_bytes:,}."
            )

    def _set_inputs_apart(self) -> None:
        """Writing one block must not change what a later one reads."""
        for scalar in self._call.device_scalars:
            scalar.buffer, scalar.offset = elementwise.duplicate(scalar).buffer, 0
        labels = self._division.labels
        for output, operand in itertools.product(self._outputs, self._call.operands):
            if operand.is_output or (operand.host is None) != (output.host is None):
                continue
            if operand.host is None:
                operand.view = elementwise.apart_from(output.view, operand.view)
            elif may_overlap(operand.host, self._hosts[output]):
                layouts = [
                    (x.ctypes.data, x.shape, x.strides, x.itemsize)
                    for x in (operand.host, self._hosts[output])
                ]
                if layouts[0] != layouts[1] or [*labels[operand]] != [*labels[output]]:
                    self._hosts[operand] = operand.host.copy("K")

    def run(self, steps: Steps) -> Iterator[Block]:
        call, device = self._call, self._call.device
        stored = {operand: call.stored_dtype(operand, self._dtype) for operand in self._hosts}
        self._set_inputs_apart()
        arrays = {x: x.view for x in call.operands if x.host is None}
        inputs = [operand for operand in self._hosts if not operand.is_output]
        outputs = [operand for operand in self._hosts if operand.is_output]

        def part(operand: Operand, block: Block) -> tuple[Any, ...]:
            return tuple(
                slice(0, n)
                if label is None
                else slice(block.starts[label], min(block.starts[label] + steps[label], n))
                for label, n in zip(self._division.labels[operand], operand.shape, strict=True)
            )

        def host(operand: Operand, block: Block) -> HostArray:
            return self._hosts[operand][(*part(operand, block), ...)]

        def reserve(block: Block, earlier: Block | None) -> dict[Operand, Callable[[], View]]:
            changed = (x for x in inputs if not earlier or part(x, block) != part(x, earlier))
            return {x: x.stage(device, host(x, block), stored[x]) for x in changed}

        count, turns = self._turns(steps)
        block = next(turns, None)
        arriving = reserve(block, None) if block else {}
        with _progress(call.name, count) as advance:
            while block:
                self._bring_in(arriving)
                for operand in outputs if block.is_first else ():
                    operand.view = operand.stage(device, host(operand, block), stored[operand])()
                for operand, view in arrays.items():
                    for axis, span in enumerate(part(operand, block)):
                        view = view.sliced(axis, span.start, span.stop)
                    operand.view = view
                # The next inputs get their memory now, so as not to wait for these kernels.
                following = next(turns, None)
                arriving = reserve(following, block) if following and self._has_room_for_two else {}
                yield block
                if block.is_last:
                    self._send_back([(x.view, host(x, block)) for x in outputs])
                if following and not self._has_room_for_two:
                    self._send_back([])
                    for operand in [*inputs, *outputs] if block.is_last else inputs:
                        del operand.view
                    arriving = reserve(following, None)
                block = following
                advance()
        self._send_back([])

    def _turns(self, steps: Steps) -> tuple[int, Iterator[Block]]:
        summed = [label for label in self._extents if label not in self._kept]
        labels = self._kept + summed
        ranges = {label: range(0, self._extents[label], steps[label]) for label in labels}

        def block(*starts: int) -> Block:
            at = dict(zip(labels, starts, strict=True))
            is_first, is_last = (all(at[x] == ranges[x][end] for x in summed) for end in (0, -1))
            return Block(at, is_first, is_last)

        count = math.prod(map(len, ranges.values()))
        return count, itertools.starmap(block, itertools.product(*ranges.values()))

    def _bring_in(self, arriving: dict[Operand, Callable[[], View]]) -> None:
        """All at once, which keeps the staging threads busier."""

        def upload(operand: Operand) -> None:
            operand.view = arriving.pop(operand)()

        earlier = self._call.transfers
        for operand in [*arriving]:
            self._call.transfers += (submit(_courier(), upload, operand),)
        for transfer in self._call.transfers[len(earlier) :]:
            transfer.result()
        self._call.transfers = earlier

    def _send_back(self, parts: list[tuple[View, HostArray]]) -> None:
        """Start to copy these in the background, once the last ones have arrived."""

        def download() -> None:
            while parts:
                memory.download(*parts.pop())

        for transfer in self._call.transfers:
            transfer.result()
        self._call.transfers = (submit(_courier(), download),) if parts else ()


@functools.cache
def _courier() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="clblas_py streaming")


@contextlib.contextmanager
def _progress(name: str, count: int) -> Iterator[Callable[[], object]]:
    if not shows_progress:
        yield lambda: None
        return
    from tqdm import tqdm  # slow to import

    with tqdm(desc=name, total=count, unit="block") as bar:
        yield bar.update

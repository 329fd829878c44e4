"""Host operands that pass through a device in blocks: because they don't fit, or so that copies
overlap the kernels."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from clblas_py.core.call import Call, Dtypes
from clblas_py.core.host import distinct
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.tiling import Steps, Tiling, broadcast_labels
from clblas_py.ops import elementwise
from clblas_py.runtime import dry_run, interrupts
from clblas_py.runtime.background import submit
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import HostArray, View, may_overlap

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


def blocks(call: Call, dtypes: Dtypes, tiling: Tiling | None = None) -> Iterable[Block]:
    """Stands in for `Call.place`. During each block, the operands' views are of that block.

    By default the operands broadcast, and the work may be divided along any axis.
    """
    if call.has_host_operands and not dry_run.is_active():
        dtypes, tiling = call.checked(dtypes), tiling or _by_element(call)
        if schedule := _Planner(call, dtypes, tiling).schedule():
            call.stream = _Pipeline(call, dtypes, tiling, *schedule).run()
            return call.stream
    call.place(dtypes)
    return _WHOLE


def _by_element(call: Call) -> Tiling:
    labels = {operand: broadcast_labels(operand.shape) for operand in call.operands}
    last = call.operands[-1]
    return Tiling(labels, in_order=[axis - len(last.shape) for axis in last.memory_order])


class _Planner:
    """Chooses the size of the blocks."""

    def __init__(self, call: Call, dtypes: Mapping[Operand, DType], tiling: Tiling) -> None:
        self._call, self._dtypes, self._tiling = call, dtypes, tiling
        self._hosts = [operand for operand in call.operands if operand.host is not None]

    def _bytes(self, operand: Operand, steps: Steps) -> int:
        itemsize = (operand.dtype if operand.is_output else self._dtypes[operand]).itemsize
        return math.prod(self._tiling.block_shape(operand, steps)) * itemsize

    def _need(self, steps: Steps) -> float:
        """A divided operand has two blocks on the device: one in use, and one in transit."""
        tiling, total = self._tiling, 0.0
        for operand in tiling.labels:
            is_divided = tiling.block_shape(operand, steps) != operand.shape
            copies = 1 + is_divided if operand in self._hosts else 0
            scratch = tiling.output_scratch if operand.is_output else tiling.input_scratch
            total += self._bytes(operand, steps) * (copies + scratch)
        return total

    def schedule(self) -> tuple[Steps, int] | None:
        """The size of the blocks and the buffers for an operand, or None to place them whole."""
        device, tiling = self._call.device, self._tiling
        steps = extents = tiling.extents()
        whole = {operand: self._bytes(operand, steps) for operand in self._hosts}
        limit = device.specs.max_allocation_bytes
        if device.specs.is_cpu and not pool.has_limit() and max(whole.values()) <= limit:
            return None
        is_small = sum(whole.values()) < min(_OVERLAPPED_BYTES, pool.available(device) / 64, limit)
        if is_small or not self._can_stream():
            return None
        room = _USABLE * pool.available(device, wanted=self._need(steps) / _USABLE)
        if device.specs.is_cpu:
            room = min(room, _CPU_BLOCK_BYTES)
        while self._need(steps) > room or any(self._bytes(x, steps) > limit for x in self._hosts):
            if not (finer := tiling.halved(steps, [*steps])):
                self._require_room(steps)
                return None if steps == extents else (steps, 1)
            steps = finer
        output = tiling.output
        if steps == extents and output in whole and not device.specs.is_cpu:
            wanted = max(whole[output] // _OVERLAPPED_BLOCKS, _OVERLAPPED_BYTES)
            while self._bytes(output, steps) > wanted and self._need(steps) < room / 2:
                if not (finer := tiling.halved(steps, tiling.kept()[:1])):
                    break
                steps = finer
        return None if steps == extents else (steps, 2)

    def _can_stream(self) -> bool:
        operands = self._call.operands
        if any(0 in x.shape or (x.is_output and not x.has_own_dtype) for x in operands):
            return False
        written = [x.host for x in operands if x.is_output and x.host is not None]
        return not any(itertools.starmap(may_overlap, itertools.combinations(written, 2)))

    def _require_room(self, steps: Steps) -> None:
        """Raise, unless the finest blocks may yet fit: the kernels' scratch is only a guess."""
        device = self._call.device
        sizes = [self._bytes(operand, steps) for operand in self._hosts]
        if sum(sizes) > pool.available(device) or max(sizes) > device.specs.max_allocation_bytes:
            raise MemoryError(
                f"{self._call.name}: the smallest part of this work takes {sum(sizes):,} bytes, "
                f"but {device.name} has {max(pool.available(device), 0):,} to spare, and one "
                f"allocation is at most {device.specs.max_allocation_bytes:,}."
            )


class _Pipeline:
    """Uploads the next block and downloads the last, while the device works on the current one.

    Every buffer is allocated before the first block. So if memory is short, nothing is written.
    """

    def __init__(
        self, call: Call, dtypes: Mapping[Operand, DType], tiling: Tiling, steps: Steps, depth: int
    ) -> None:
        self._call, self._tiling, self._steps = call, tiling, steps
        self._is_double_buffered = depth == 2
        self._hosts = {x: x.host for x in call.operands if x.host is not None}
        self._dtypes = {x: x.stored_dtype(call.device, dtypes[x]) for x in self._hosts}
        self._inputs = [operand for operand in self._hosts if not operand.is_output]
        self._outputs = [operand for operand in self._hosts if operand.is_output]
        self._downloads: list[Future[None]] = []
        self._copy_overlapping_inputs()
        self._arrays = {x: x.view for x in call.operands if x.host is None}
        self._rings = {}
        for operand in self._hosts:
            largest = distinct(self._host_part(operand, Block(dict.fromkeys(steps, 0))))
            count = 1 if tiling.block_shape(operand, steps) == operand.shape else depth
            nbytes = largest.size * self._dtypes[operand].itemsize
            buffers = [pool.allocate(call.device, nbytes) for _ in range(count)]
            self._rings[operand] = itertools.cycle(buffers)

    def _copy_overlapping_inputs(self) -> None:
        """Writing one block must not change what a later one reads."""
        for scalar in self._call.device_scalars:
            scalar.storage, scalar.offset = elementwise.duplicate(scalar).storage, 0
        labels = self._tiling.labels
        for output, operand in itertools.permutations(self._call.operands, 2):
            if not output.is_output or operand.is_output:
                continue
            if operand.host is None and output.host is None:
                operand.view = elementwise.copy_if_overlap(output.view, operand.view)
            elif operand.host is not None and output.host is not None:
                mine, theirs = (
                    (x.ctypes.data, x.shape, x.strides, x.itemsize, [*labels[each]])
                    for each, x in ((operand, operand.host), (output, output.host))
                )
                if mine != theirs and may_overlap(operand.host, output.host):
                    self._hosts[operand] = operand.host.copy("K")
            elif operand.host is not None and output.view.may_overlap_host(operand.host):
                self._hosts[operand] = operand.host.copy("K")
            elif output.host is not None and operand.view.may_overlap_host(output.host):
                operand.view = elementwise.duplicate(operand.view)

    def run(self) -> Generator[Block, None, None]:
        count, turns = self._blocks()
        with interrupts.deferred(), _progress(self._call.name, count) as advance:
            try:
                block, uploads = next(turns, None), None
                while block:
                    self._bring_in(block, self._reserve(block) if uploads is None else uploads)
                    following = next(turns, None)
                    if following and self._is_double_buffered:
                        # Reserved before this block's kernels, the uploads don't wait for them.
                        uploads = self._reserve(following, block)
                    yield block
                    if block.is_last:
                        self._send_back(block)
                    block = following
                    advance()
                    interrupts.deliver()
                self._finish_downloads()
            finally:  # After an error or Ctrl-C too, the call must be done with the host's memory.
                wait(self._downloads)

    def _blocks(self) -> tuple[int, Iterator[Block]]:
        extents, kept = self._tiling.extents(), self._tiling.kept()
        summed = [label for label in extents if label not in kept]
        ranges = {label: range(0, extents[label], self._steps[label]) for label in kept + summed}

        def block(*starts: int) -> Block:
            at = dict(zip(ranges, starts, strict=True))
            is_first, is_last = (all(at[x] == ranges[x][end] for x in summed) for end in (0, -1))
            return Block(at, is_first, is_last)

        count = math.prod(map(len, ranges.values()))
        return count, itertools.starmap(block, itertools.product(*ranges.values()))

    def _spans(self, operand: Operand, block: Block) -> list[Any]:
        starts = [block.starts.get(label, 0) for label in self._tiling.labels[operand]]
        sizes = self._tiling.block_shape(operand, self._steps)
        axes = zip(starts, sizes, operand.shape, strict=True)
        return [slice(start, min(start + size, extent)) for start, size, extent in axes]

    def _host_part(self, operand: Operand, block: Block) -> HostArray:
        return self._hosts[operand][(*self._spans(operand, block), ...)]

    def _stage(self, operand: Operand, block: Block) -> Callable[[], View]:
        part, buffer = self._host_part(operand, block), next(self._rings[operand])
        return operand.stage(self._call.device, part, self._dtypes[operand], buffer)

    def _reserve(
        self, block: Block, earlier: Block | None = None
    ) -> dict[Operand, Callable[[], View]]:
        """The uploads of those inputs whose part differs from that of the earlier block."""
        return {
            operand: self._stage(operand, block)
            for operand in self._inputs
            if earlier is None or self._spans(operand, block) != self._spans(operand, earlier)
        }

    def _bring_in(self, block: Block, uploads: dict[Operand, Callable[[], View]]) -> None:
        """Point each operand's view at its part of the block."""

        def upload(operand: Operand) -> None:
            operand.view = uploads[operand]()

        # All inputs go at once, which keeps the staging threads busier.
        for transfer in wait([submit(_threads(), upload, operand) for operand in uploads]).done:
            transfer.result()
        for operand in self._outputs if block.is_first else ():
            operand.view = self._stage(operand, block)()
        for operand, view in self._arrays.items():
            for axis, span in enumerate(self._spans(operand, block)):
                view = view.sliced(axis, span.start, span.stop)
            operand.view = view

    def _send_back(self, block: Block) -> None:
        """Start to download a finished block, once the one before it has arrived."""
        parts = [(operand.view, self._host_part(operand, block)) for operand in self._outputs]

        def download() -> None:
            for view, host in parts:
                transfers.download(view, host)

        self._finish_downloads()
        self._downloads.append(submit(_threads(), download))
        if not self._is_double_buffered:
            self._finish_downloads()

    def _finish_downloads(self) -> None:
        while self._downloads:
            self._downloads.pop().result()


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="clblas_py streaming")


@contextlib.contextmanager
def _progress(name: str, count: int) -> Iterator[Callable[[], object]]:
    if not shows_progress:
        yield lambda: None
        return
    from tqdm import tqdm  # slow to import

    with tqdm(desc=name, total=count, unit="block") as bar:
        yield bar.update

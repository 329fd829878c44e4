"""How a transform is cut into passes through memory, and a pass into stages."""

import math
from dataclasses import dataclass

from clblas_py.ops.sizes import ceil_div, clamp, power_of_two_at_most
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.specs import Specs

_LOCAL_BANK_BYTES = 128
_SECTOR_BYTES = 32  # the least that a GPU reads from memory


@dataclass(frozen=True)
class Config:
    """The kernel of one pass."""

    on_cpu: bool
    length: int
    points: int  # the radix of every stage but the last
    width: int  # transforms in a group, or in a vector
    turned: bool  # whether roots of the whole transform turn its inputs
    source_across: bool = False
    target_across: bool = False
    by_parts: bool = False
    pitch: int = 0

    @property
    def stages(self) -> tuple[tuple[int, int], ...]:
        """Each stage's radix, and the product of the radices before it."""
        stages = [(self.points, 1)]
        while (span := math.prod(stages[-1])) < self.length:
            stages.append((min(self.points, self.length // span), span))
        return tuple(stages)

    @property
    def radices(self) -> tuple[int, ...]:
        return tuple(radix for radix, _ in self.stages)

    @property
    def group_size(self) -> int:
        return 1 if self.on_cpu else self.width * self.length // self.points

    def local_bytes(self, dtype: DType) -> int:
        return self.width * self.pitch * dtype.itemsize // (2 if self.by_parts else 1)

    def __str__(self) -> str:
        return f"{self.length} = {' x '.join(map(str, self.radices))}, {self.width} at a time"


@dataclass(frozen=True)
class Target:
    """What a pass aims for, where its length leaves a choice."""

    lanes: int  # of a vector on a CPU, of a group on a GPU
    radix: int


def _target(specs: Specs, dtype: DType) -> Target:
    if specs.is_cpu:
        lanes = min(2 * specs.vector_bytes // dtype.itemsize, 8)
        pairs = [(lanes, 8), (lanes, 4), (lanes, 16), (max(lanes // 2, 2), 8)]
    else:
        sizes = [min(specs.group_size, size) for size in (128, 64, 256)]
        pairs = [(size, radix) for radix in (16, 8) for size in sizes]
    return specs.preferred(f"fft {dtype}", [Target(*pair) for pair in pairs])


def _most_points(dtype: DType) -> int:
    return 256 // dtype.itemsize  # 64 registers of data


def _capacity(specs: Specs, dtype: DType) -> int:
    """How many elements a GPU's work-group can hold."""
    work_items = 512 if specs.local_bytes > 64 * 1024 and specs.nvidia_sm else specs.group_size
    in_local_memory = specs.local_bytes * 7 // 8 // (dtype.itemsize // 2)
    return power_of_two_at_most(min(work_items * _most_points(dtype), in_local_memory))


def pass_lengths(specs: Specs, dtype: DType, length: int, contiguous: bool) -> tuple[int, ...]:
    """As few passes as can be, of nearly equal lengths."""
    if specs.is_cpu:
        alone, among_others = 4096, 2048
    else:
        # A pass with a long stride needs neighbours, or it would waste most of what it reads.
        alone = _capacity(specs, dtype)
        among_others = alone // (2 * _SECTOR_BYTES // dtype.itemsize)
    if length <= (alone if contiguous else among_others):
        return (length,)
    bits = length.bit_length() - 1
    count = ceil_div(bits, among_others.bit_length() - 1)
    return tuple(1 << (bits + index) // count for index in range(count))


def choose(
    specs: Specs, dtype: DType, length: int, turned: bool, source_across: bool, target_across: bool
) -> Config:
    target = _target(specs, dtype)
    if specs.is_cpu:
        return Config(True, length, min(length, target.radix), target.lanes, turned)

    capacity = _capacity(specs, dtype)
    across = source_across or target_across
    neighbours = min(128 // dtype.itemsize, capacity // length) if across else 1
    points = min(length, 4 if length <= 16 else 8 if length <= 64 else target.radix)
    while length * neighbours > points * specs.group_size and points < _most_points(dtype):
        points *= 2
    width = max(neighbours, target.lanes * points // length)
    width = clamp(width, 1, capacity // length)
    if points == length:  # there is no exchange at which to change seats
        target_across = source_across
    by_parts = width * length * dtype.itemsize * 5 // 4 > min(specs.local_bytes, 48 * 1024)
    return configure(dtype, length, points, width, turned, source_across, target_across, by_parts)


def configure(
    dtype: DType,
    length: int,
    points: int,
    width: int,
    turned: bool,
    source_across: bool,
    target_across: bool,
    by_parts: bool,
) -> Config:
    """A GPU Config, with the pitch that spreads neighbouring transforms over the banks."""
    pitch = length + length // points
    if source_across or target_across:
        banks = _LOCAL_BANK_BYTES * (2 if by_parts else 1) // dtype.itemsize
        pitch += (max(banks // width, 1) - pitch) % banks
    return Config(
        False, length, points, width, turned, source_across, target_across, by_parts, pitch
    )

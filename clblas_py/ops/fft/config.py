"""How a transform is cut into passes through memory, and a pass into Stockham stages."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from clblas_py.ops.fft.lengths import factorizations, fewest_factors, prime_factors
from clblas_py.ops.sizes import ceil_div, clamp, power_of_two_at_most, round_up
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType

_WARP = 32
_LOCAL_BANK_BYTES = 128
SECTOR_BYTES = 32  # the least that a GPU reads from memory
_CPU_LENGTH = 4096  # whose two buffers fit a core's cache


class Stage(NamedTuple):
    radix: int
    span: int  # the product of the radices before it
    butterflies: int
    share: int  # of those, for a work-item
    twiddle_offset: int  # where its table starts
    gap: int  # local memory has one after every so many elements, if not zero

    @property
    def needs_exchange(self) -> bool:
        """After a transform's last stage, each work-item already holds the next stage's inputs."""
        return self.span < self.butterflies


@dataclass(frozen=True)
class Config:
    """The kernel of one pass."""

    on_cpu: bool
    length: int
    radices: tuple[int, ...]
    threads: int  # work-items for a transform
    width: int  # transforms in a group, or in a vector
    twiddled: bool = False  # whether it follows another pass, so that its inputs need twiddles
    twice: bool = False  # whether the stages then run again, last first, to transform back
    source_across: bool = False  # whether neighbouring work-items take neighbouring transforms
    target_across: bool = False
    by_parts: bool = False  # whether real and imaginary parts are exchanged separately
    pitch: int = 1  # of the transforms in local memory
    source_staged: bool = False  # whether short rows go through local memory, to be coalesced
    target_staged: bool = False

    @functools.cached_property
    def stages(self) -> tuple[Stage, ...]:
        stages, table = [], 0
        for radices in (self.radices, self.radices[::-1])[: 1 + self.twice]:
            gap = radices[0] if radices[0] % 2 == 0 and radices[0] >= min(8, max(radices)) else 0
            for index, radix in enumerate(radices):
                span, butterflies = math.prod(radices[:index]), self.length // radix
                share = ceil_div(butterflies, self.threads)
                stages.append(Stage(radix, span, butterflies, share, table, gap))
                table += radix * span
        return tuple(stages)

    @property
    def points(self) -> int:
        """How many elements a work-item holds."""
        return max(stage.share * stage.radix for stage in self.stages)

    @property
    def group_size(self) -> int:
        return 1 if self.on_cpu else self.width * self.threads

    def local_bytes(self, dtype: DType) -> int:
        return self.width * self.pitch * dtype.itemsize // (2 if self.by_parts else 1)

    def __str__(self) -> str:
        radices = " x ".join(map(str, self.radices))
        return f"{self.length} = {radices}{' and back' * self.twice}, {self.width} at a time"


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


def _most_work_items(specs: Specs) -> int:
    return 512 if specs.local_bytes > 64 * 1024 and specs.nvidia_sm else specs.group_size


def _capacity(specs: Specs, dtype: DType) -> int:
    """How many elements a GPU's work-group can hold."""
    in_local_memory = specs.local_bytes * 7 // 8 // (dtype.itemsize // 2)
    return power_of_two_at_most(min(_most_work_items(specs) * _most_points(dtype), in_local_memory))


def pass_lengths(
    specs: Specs, dtype: DType, length: int, contiguous: bool, twice: bool = False
) -> tuple[int, ...]:
    """As few passes as can be, of nearly equal lengths."""
    if specs.is_cpu:
        # Four passes through memory cost more than buffers that spill to the next cache.
        alone, among_others = _CPU_LENGTH * (3 if twice else 1), _CPU_LENGTH // 2
    else:
        # A pass with a long stride needs neighbours, or it would waste most of what it reads.
        alone = _capacity(specs, dtype)
        among_others = alone // (SECTOR_BYTES // dtype.itemsize)
    return (
        (length,) if contiguous and length <= alone else fewest_factors(length, among_others)[::-1]
    )


def for_post_processing(specs: Specs, dtype: DType, lengths: tuple[int, ...]) -> tuple[int, ...]:
    """A short last pass can be wide, so that it writes longer runs of its unaligned rows."""
    last, rest = divmod(math.prod(lengths), 256)
    is_tuned = specs.nvidia_sm and dtype.itemsize == 8 and _capacity(specs, dtype) >= 4096
    return (
        (256, last) if is_tuned and len(lengths) == 2 and not rest and 64 < last <= 128 else lengths
    )


def _powers_of(radix: int, length: int) -> tuple[int, ...]:
    radices = [min(radix, length)]
    while (span := math.prod(radices)) < length:
        radices.append(min(radix, length // span))
    return tuple(radices)


def _mixed_radices(length: int, most_threads: int, most_points: int) -> tuple[tuple[int, ...], int]:
    """The radices and work-items that do least work, idle ones included, in few registers."""

    def cost(choice: tuple[tuple[int, ...], int]) -> float:
        radices, threads = choice
        points = [ceil_div(length // radix, threads) * radix for radix in radices]
        work = sum(
            held * (4 + math.log2(radix)) for held, radix in zip(points, radices, strict=True)
        )
        crowding = max(max(points) / most_points, 0.5)
        return threads * work * (1 + crowding**2)

    fewest = fewest_factors(length, most_points)
    largest = max(most_points, *prime_factors(length))
    choices = (
        (radices, threads)
        for count in (len(fewest), len(fewest) + 1)
        for radices in factorizations(length, count, largest)
        for threads in {
            most_threads,
            *(ceil_div(length // r, b) for r in radices for b in (1, 2, 3)),
        }
        if threads <= most_threads and (count > 1 or threads == 1)
    )
    return min(choices, key=cost)


def choose(
    specs: Specs,
    dtype: DType,
    length: int,
    across: tuple[bool, bool],
    twiddled: bool = False,
    twice: bool = False,
) -> Config:
    """`across` says whether neighbouring transforms lie together, in the source and the target."""
    target, is_power_of_two = _target(specs, dtype), length.bit_count() == 1
    if specs.is_cpu:
        radices = (
            _powers_of(target.radix, length) if is_power_of_two else fewest_factors(length, 10)
        )
        return Config(True, length, radices, 1, target.lanes, twiddled, twice)

    capacity, most_points = _capacity(specs, dtype), _most_points(dtype)
    neighbours = 1
    if any(across):
        neighbours = min(128 // dtype.itemsize, power_of_two_at_most(capacity // length))
    if is_power_of_two:
        points = min(length, 4 if length <= 16 else 8 if length <= 64 else target.radix)
        while length * neighbours > points * specs.group_size and points < most_points:
            points *= 2
        radices, threads = _powers_of(points, length), length // points
    else:
        most_threads = _most_work_items(specs) // neighbours
        radices, threads = _mixed_radices(length, most_threads, most_points)
    width = clamp(max(neighbours, target.lanes // threads), 1, capacity // length)
    if len(radices) == 1:  # There is no exchange at which the thread mapping could change.
        across = (across[0], across[0])
    # A large group has a multiprocessor to itself. Smaller ones should leave room for others, and
    # strided ones for the cache, which shares the memory. Long columns are faster without that.
    takes_one_sector = width * dtype.itemsize <= SECTOR_BYTES
    is_long_column = all(across) and takes_one_sector and is_power_of_two and not twiddled
    is_alone = width * threads > 256 and (is_long_column or not any(across))
    room = specs.local_bytes if is_alone else min(specs.local_bytes, 48 * 1024)
    config = Config(False, length, radices, threads, width, twiddled, twice, *across)
    config = with_pitch(config, dtype)
    return (
        config
        if config.local_bytes(dtype) <= room
        else with_pitch(replace(config, by_parts=True), dtype)
    )


def with_pitch(config: Config, dtype: DType) -> Config:
    """With room for the gaps, and a pitch that spreads neighbouring transforms over the banks."""
    pitch = config.length + max(
        config.length // stage.gap if stage.gap else 0 for stage in config.stages
    )
    if len(config.radices) > 1 and (config.source_across or config.target_across):
        banks = _LOCAL_BANK_BYTES * (2 if config.by_parts else 1) // dtype.itemsize
        pitch += (max(banks // config.width, 1) - pitch) % banks
    return replace(config, pitch=pitch)


def with_fuller_warps(specs: Specs, dtype: DType, config: Config) -> Config:
    """A wider group, if this one leaves many lanes idle and the pass is bound by arithmetic."""
    if config.on_cpu or config.source_across or config.target_across:
        return config
    wider = replace(config, width=max(specs.group_size // config.threads, config.width))
    is_wasteful = config.group_size < 0.85 * round_up(config.group_size, _WARP)
    fits = wider.local_bytes(dtype) <= min(specs.local_bytes, 48 * 1024)
    return wider if is_wasteful and fits else config


def with_staging(specs: Specs, dtype: DType, config: Config, real_length: int) -> Config:
    """Pass short rows through local memory where a warp's accesses would otherwise be scattered.

    That is so if a row has few work-items, and more so for half a spectrum, whose rows straddle
    sectors. `real_length` is that of a real transform, or else 0. The limits suit an H100.
    """
    if config.on_cpu or config.twice or config.source_across or config.target_across:
        return config
    run = config.threads * dtype.itemsize  # the bytes that a row's work-items access at once
    most_to_load = 16 if real_length or config.length.bit_count() == 1 else 40
    most_to_store = 0 if not real_length else 72 if real_length % 2 else 96
    source_staged = run <= most_to_load and config.length > 8
    if not source_staged and run > most_to_store:
        return config
    staged = replace(config, source_staged=source_staged, target_staged=True, by_parts=False)
    staged = with_pitch(staged, dtype)
    if source_staged:  # An odd pitch puts neighbouring rows in different banks.
        staged = replace(staged, pitch=staged.pitch | 1)
    while staged.local_bytes(dtype) > min(specs.local_bytes, 48 * 1024) and staged.width > 1:
        staged = replace(staged, width=staged.width // 2)
    return staged


def for_hermitian_pairs(
    specs: Specs, dtype: DType, config: Config, has_partners: bool
) -> Config | None:
    """A last pass with room for both parts of every output, or None if no group has that."""
    if config.on_cpu:
        return config
    widths = [config.width]
    if has_partners:
        pairs = [config.width // 2, config.width // 4]
        if config.by_parts:  # Several large groups would leave less cache than one twice as wide.
            pairs.insert(0, config.width)
        elif 64 < config.length <= 128 and config.width < 32 and config.threads <= 16:
            pairs.insert(0, 128 // dtype.itemsize)  # A short pass has room for whole cache lines.
        widths = [2 * count for count in pairs if count * dtype.itemsize >= SECTOR_BYTES]
    for width in widths:
        chosen = with_pitch(replace(config, width=width, by_parts=False), dtype)
        fits = chosen.local_bytes(dtype) <= specs.local_bytes
        if fits and chosen.group_size <= _most_work_items(specs):
            return chosen
    return None


def without_stages(specs: Specs, dtype: DType, across: bool) -> Config:
    """For a pass that only loads and stores."""
    if specs.is_cpu:
        return Config(True, 64, (1,), 1, _target(specs, dtype).lanes)
    width = 16 if across else 1
    threads = specs.group_size // width
    return Config(
        False, 4 * threads, (1,), threads, width, source_across=across, target_across=across
    )

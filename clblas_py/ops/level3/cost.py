"""A model of the time of a float32 or complex64 product on Hopper, which chooses its kernel.

The constants are microseconds. They were fitted on an H100 to the times of each kernel, tile and
split-K on 100 shapes, from the benchmark's draw with seed 1. The model errs by about 8%.
"""

import math
from collections.abc import Collection, Iterator

from clblas_py.ops.level3 import split_k, tensor, tiled, unpacked
from clblas_py.ops.level3.formats import SPLIT
from clblas_py.ops.level3.problem import Problem
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import FLOAT32, parts_of, real_of

Config = tensor.Config | tiled.Config | unpacked.Config

_BYTES_PER_MICROSECOND = 2.7e6
_PLAIN_WINS_UP_TO_K = 48  # Beyond it, the plain kernel is only a last resort.


def applies(specs: Specs, problem: Problem) -> bool:
    return specs.nvidia_sm == 90 and real_of(problem.dtype) == FLOAT32


def cheapest(specs: Specs, problem: Problem, refused: Collection[object] = ()) -> Config:
    usable = (config for config in _candidates(specs, problem) if config not in refused)
    best = min(usable, key=lambda config: _time(specs, problem, config), default=None)
    if isinstance(best, tensor.Config):  # A tuning may prefer another of the same size.
        size = [known[0] for known in tensor.CANDIDATES[SPLIT]].index(best)
        tuned = tensor.preferred(specs, SPLIT, problem.dtype, size)
        return best if tuned in refused else tuned
    return best or tensor.choose(specs, problem, None, refused) or tiled.choose(specs, problem)


def best_splits(specs: Specs, problem: Problem) -> int:
    """The count for split-K. The counts that fill whole waves of a candidate are tried."""
    times = {}
    for config in _candidates(specs, problem):
        tiles = problem.tiles(*_tile(problem, config))
        wave = specs.compute_units * getattr(config, "groups_per_unit", 1)
        for splits in {1, *(min(n * wave // tiles, problem.k // 128) for n in (1, 2, 3))} - {0}:
            time = _time(specs, split_k.split(problem, splits) if splits > 1 else problem, config)
            partial_bytes = (
                splits * problem.batch_size * problem.m * problem.n * problem.dtype.itemsize
            )
            time += (6.4 + partial_bytes / _BYTES_PER_MICROSECOND) * (splits > 1)
            times[splits, config] = time
    return min(times, key=times.__getitem__, default=(1,))[0]


def _candidates(specs: Specs, problem: Problem) -> Iterator[Config]:
    k = problem.k * parts_of(problem.dtype)
    is_contiguous = all(problem.are_contiguous)
    if is_contiguous and unpacked.SHORTEST_K <= problem.k < 1 << 29:
        yield from unpacked.CANDIDATES
    if problem.k >= tensor.SHORTEST_K:
        for config, *_ in tensor.CANDIDATES[SPLIT]:
            is_affordable = config.packing.is_affordable(problem, specs.max_allocation_bytes)
            if config.fits(specs) and is_affordable:
                yield config
    if k <= _PLAIN_WINS_UP_TO_K or not is_contiguous:
        yield tiled.choose(specs, problem)


def _tile(problem: Problem, config: Config) -> tuple[int, int]:
    if isinstance(config, tiled.Config):
        return config.tile_m, config.tile_n
    return config.tile(problem.dtype)


def _time(specs: Specs, problem: Problem, config: Config) -> float:
    parts, tiles = parts_of(problem.dtype), problem.tiles(*_tile(problem, config))
    k, rounds = parts * problem.k, ceil_div(tiles, specs.compute_units)
    if isinstance(config, tiled.Config):
        a, b = config.tile_m / 128, parts * config.tile_n / 128
        time = rounds * ((0.056 * k + 3.2) * a * b + 0.026 * k * (a + b))
    elif isinstance(config, tensor.Config):
        a, b = config.a_rows / 128, config.b_rows / 128
        rows = round_up(problem.m, config.a_rows) + round_up(parts * problem.n, config.b_rows)
        packing = 9.2 + 0.0101 * k * max(problem.batch_size * rows / 16 / specs.compute_units, 1)
        return packing + rounds * (ceil_div(k, 64) * (0.78 * a * b + 0.22) + 7.1 * a * b)
    else:
        # The groups on a multiprocessor share its throughput, and each has a latency of its own.
        a, b, k_tiles = config.a_rows / 128, config.b_rows / 128, ceil_div(k, 32)
        work = k_tiles * (0.53 * a * b + 0.70 * a + 0.22 * b) + 2.4 * a * b
        latency = k_tiles * (0.72 + 1.2 * b) + 1.3 + 2.4 * a * b
        time = max(rounds * work, ceil_div(rounds, config.groups_per_unit) * latency)
    return math.hypot(time, 0.43 * problem.operand_bytes / _BYTES_PER_MICROSECOND)

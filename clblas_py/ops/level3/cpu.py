"""The register-blocked kernel for CPUs: `level3/cpu.cl.j2`."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clblas_py.ops.level3.problem import Arguments, Multiply, Problem
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, parts_of, real_of, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs.arguments import writes
from clblas_py.runtime.programs.program import build
from clblas_py.runtime.tuning.choice import stored_as


@dataclass(frozen=True)
class Config:
    """The register block is `panel_m` rows of `vectors` vectors, each of `width` reals."""

    panel_m: int
    vectors: int
    width: int
    block_m: int
    tile_k_reals: int = field(metadata=stored_as("slice_reals"))
    unroll: int = 4
    largest_side: int = 1056  # It bounds a tile's m and n.

    def schedule(self, problem: Problem, cores: int) -> "_Schedule":
        dtype = working(problem.dtype)
        parts = parts_of(dtype)
        panel = (self.panel_m, self.vectors * self.width // parts)
        shares = cores * (2 if problem.is_structured else 1)  # Triangles pair their tiles.
        tile_m, tile_n = _tile(problem, panel, shares, self.largest_side)
        workers = min(problem.tiles(tile_m, tile_n), cores)
        k_tiles = ceil_div(problem.k, self.tile_k_reals // parts)
        tile_k = ceil_div(problem.k, k_tiles)
        block_m = min(tile_m, self.block_m)
        sums = (block_m if k_tiles == 1 else tile_m) * tile_n
        numbers = parts * tile_k * tile_n + sums + block_m * tile_k
        vectors = round_up(ceil_div(numbers * parts, self.width), 4)  # It fills cache lines.
        scratch_bytes = workers * vectors * self.width * real_of(dtype).itemsize
        return _Schedule(workers, (tile_m, tile_n, tile_k), vectors, scratch_bytes)

    def prepare(self, device: Device, problem: Problem) -> Multiply:
        kernel = build(device, "level3/cpu", config=self, **problem.template_parameters)["gemm"]
        workers, tile, vectors, scratch_bytes = self.schedule(problem, device.specs.compute_units)

        def launch(arguments: Arguments) -> None:
            scratch = writes(pool.allocate(device, scratch_bytes))
            kernel(workers, *arguments, *tile, scratch, vectors)

        return launch


class _Schedule(NamedTuple):
    workers: int
    tile: tuple[int, int, int]  # These are its m, n and k.
    worker_vectors: int  # Each worker has this much of the scratch memory.
    scratch_bytes: int


# For each number of vector registers, these (rows, vectors) of accumulators nearly fill them.
_REGISTER_BLOCKS = {16: ((6, 2), (4, 3)), 32: ((8, 3), (12, 2), (6, 4))}


def candidates(specs: Specs, dtype: DType) -> list[Config]:
    real_bytes = real_of(working(dtype)).itemsize
    block_m = 144 if real_bytes == 4 else 96
    blocks = [
        Config(panel_m, vectors, specs.vector_bytes // real_bytes, block_m, tile_k_reals=256)
        for panel_m, vectors in _REGISTER_BLOCKS[specs.vector_registers]
    ]
    return [*blocks, replace(blocks[0], block_m=2 * block_m, tile_k_reals=384)]


def choose(specs: Specs, problem: Problem) -> Config | None:
    """With tiles small enough for their scratch to fit one allocation, or None if none are."""
    config = specs.preferred(f"gemm cpu {problem.dtype}", candidates(specs, problem.dtype))
    while config.schedule(problem, specs.compute_units).scratch_bytes > specs.max_allocation_bytes:
        if config.largest_side <= config.panel_m:
            return None
        config = replace(config, largest_side=config.largest_side // 2)
    return config


def _tile(problem: Problem, panel: tuple[int, int], cores: int, largest: int) -> tuple[int, int]:
    """The tile of whole panels that gives the busiest core least to multiply and pack."""

    def sides(extent: int, multiple: int) -> set[int]:
        fewest = ceil_div(extent, largest)
        return {round_up(ceil_div(extent, fewest + more), multiple) for more in range(cores)}

    def cost(tile: tuple[int, int]) -> int:
        rounds = ceil_div(problem.tiles(*tile), cores)
        return rounds * (tile[0] * tile[1] + 24 * tile[0] + 16 * tile[1])

    heights, widths = sorted(sides(problem.m, panel[0])), sorted(sides(problem.n, panel[1]))
    return min(((height, width) for height in heights for width in widths), key=cost)

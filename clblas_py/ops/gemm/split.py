"""float32 products as three float16 products on tensor cores, guarded: `gemm_split*.cl.j2`."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from clblas_py.ops.gemm import tiled
from clblas_py.ops.gemm.product import Factor, Launcher, Problem, Product
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime import memory
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import FLOAT32
from clblas_py.runtime.program import build, passes_self_check
from clblas_py.runtime.specs import Specs
from clblas_py.runtime.templates import render

SHORTEST_K = 256  # below this, the plain kernel is the more accurate


@dataclass(frozen=True)
class Config:
    micro_kernel: Literal["wgmma", "portable"]
    tile_m: int
    tile_n: int
    tile_k: int
    stages: int
    pack_lines: int
    pack_group_size: int
    fallback: tiled.Config  # for tiles that are given up; its own tile divides them

    def tiles(self, problem: Problem) -> int:
        return ceil_div(problem.m, self.tile_m) * ceil_div(problem.n, self.tile_n)

    def prepare(self, device: Device, problem: Problem) -> Launcher:
        parameters = {"config": self, "dtype": problem.dtype, "c_dtype": problem.c_dtype}
        pack = build(device, "gemm_split_pack", **parameters)["pack"]
        multiply = build(device, f"gemm_split_{self.micro_kernel}", **parameters)["gemm"]
        redo, redo_groups = self.fallback.build(device, problem), self.fallback.tiles(problem)

        lines = round_up(problem.m, self.tile_m) + round_up(problem.n, self.tile_n)
        packed_bytes = lines * round_up(problem.k, self.tile_k) * 4
        tiles = self.tiles(problem)
        groups = min(tiles, device.specs.compute_units) if self.micro_kernel == "wgmma" else tiles

        def launch(product: Product) -> None:
            packed = memory.allocate(device, packed_bytes)
            notes = memory.allocate(device, lines * 8)
            given_up = memory.allocate(device, tiles)
            arguments = product.arguments()
            factors = (product.a.view.buffer, product.b.view.buffer)
            pack(lines // self.pack_lines, arguments[0], *factors, packed, notes)
            multiply(groups, *arguments, packed, notes, given_up)
            redo(redo_groups, *arguments, given_up, self.tile_m, self.tile_n, *factors)

        return launch


_FALLBACK = tiled.Config(64, 64, 16, 4, 4)
HOPPER = (
    Config("wgmma", 256, 128, 64, 2, 16, 512, _FALLBACK),
    Config("wgmma", 128, 128, 64, 3, 16, 512, _FALLBACK),
    Config("wgmma", 128, 64, 64, 4, 16, 512, _FALLBACK),
)
PORTABLE = Config("portable", 32, 16, 32, 1, 8, 64, tiled.Config(16, 16, 8, 4, 4))


def choose(specs: Specs, problem: Problem) -> Config | None:
    """The largest tile that fills the device, or None where the split doesn't serve or pay."""
    if specs.nvidia_sm != 90 or problem.dtype != FLOAT32 or problem.k < SHORTEST_K:
        return None
    for config in HOPPER:
        # Padding must not double the scratch memory.
        mostly_used = 2 * problem.m >= config.tile_m and 2 * problem.n >= config.tile_n
        fills = config.tiles(problem) >= 0.9 * specs.compute_units or config is HOPPER[-1]
        if mostly_used and fills:
            return config
    return None


@functools.cache
def works(device: Device, config: Config) -> bool:
    """NVIDIA doesn't promise that OpenCL reaches the tensor cores, so each driver is tried once."""

    def check() -> bool:
        # Sums of integers are exact, and these need both parts of A or of B.
        rng = np.random.default_rng(0)
        wide = rng.integers(-8000, 8000, (300, 2 * SHORTEST_K))
        narrow = rng.integers(-4, 4, wide.shape)
        odd = np.arange(wide.shape[1]) % 2 == 1
        a, b = np.where(odd, wide, narrow), np.where(odd, narrow, wide)[:200]
        factors = [Factor(memory.upload(device, x, FLOAT32)) for x in (a, b)]
        c = memory.upload(device, np.full((len(a), len(b)), np.nan), FLOAT32)
        product = Product(np.float32(1), factors[0], factors[1], np.float32(0), c)
        config.prepare(device, product.problem)(product)
        return np.array_equal(memory.download(c), a @ b.T)

    template = f"gemm_split_{config.micro_kernel}"
    source = render(template, config=config, dtype=FLOAT32, c_dtype=FLOAT32)
    return passes_self_check(device, "The tensor-core kernel", source, check)

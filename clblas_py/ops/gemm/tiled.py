"""The portable kernel for GPUs, tiled in local memory: `gemm_tiled.cl.j2`."""

from dataclasses import dataclass, replace

from clblas_py.ops.gemm.product import Factor, Launcher, Problem, Product
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime import memory
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.program import Kernel, build
from clblas_py.runtime.specs import Specs
from clblas_py.runtime.view import Buffer


@dataclass(frozen=True)
class Config:
    tile_m: int
    tile_n: int
    tile_k: int
    item_m: int
    item_n: int
    packed: bool = False

    @property
    def group_size(self) -> int:
        return self.tile_m * self.tile_n // (self.item_m * self.item_n)

    def fits(self, specs: Specs, dtype: DType) -> bool:
        slice_bytes = self.tile_k * ((self.tile_m + self.tile_n) * working(dtype).itemsize + 32)
        return self.group_size <= specs.group_size and 2 * slice_bytes <= specs.local_bytes

    def tiles(self, problem: Problem) -> int:
        return ceil_div(problem.m, self.tile_m) * ceil_div(problem.n, self.tile_n)

    def build(self, device: Device, problem: Problem) -> Kernel:
        parameters = {"config": self, "dtype": problem.dtype, "c_dtype": problem.c_dtype}
        return build(device, "gemm_tiled", **parameters)["gemm"]

    def prepare(self, device: Device, problem: Problem) -> Launcher:
        kernel, tiles = self.build(device, problem), self.tiles(problem)

        def launch_direct(product: Product) -> None:
            factors = (product.a.view.buffer, product.b.view.buffer)
            kernel(tiles, *product.arguments(), None, 1, 1, *factors)

        if not self.packed:
            return launch_direct

        side = min(32, self.tile_m, self.tile_n)
        parameters = {"dtype": problem.dtype, "side": side, "group_size": self.group_size}
        pack_kernel = build(device, "gemm_pack", **parameters)["pack"]
        padded_k = round_up(problem.k, self.tile_k)

        def pack(factor: Factor, tile_lines: int) -> Buffer:
            lines = round_up(factor.view.shape[0], tile_lines)
            packed = memory.allocate(device, lines * padded_k * working(problem.dtype).itemsize)
            source = (factor.pack(), factor.view.buffer, problem.k)
            pack_kernel(
                lines // side * ceil_div(padded_k, side), *source, packed, tile_lines, padded_k
            )
            return packed

        def launch_packed(product: Product) -> None:
            factors = (pack(product.a, self.tile_m), pack(product.b, self.tile_n))
            kernel(tiles, *product.arguments(), *factors)

        return launch_packed


# By the bytes of a number in registers, largest tile first.
_CANDIDATES = {
    4: (
        Config(128, 128, 8, 8, 8),
        Config(64, 64, 16, 4, 4),
        Config(32, 32, 16, 4, 4),
        Config(16, 16, 8, 4, 4),
    ),
    8: (
        Config(128, 64, 8, 8, 4),
        Config(64, 64, 8, 4, 4),
        Config(32, 32, 8, 4, 4),
        Config(16, 16, 8, 4, 4),
    ),
    16: (
        Config(64, 64, 8, 4, 4),
        Config(32, 32, 8, 2, 2),
        Config(16, 16, 8, 2, 2),
        Config(8, 8, 8, 2, 2),
    ),
}


# Only NVIDIA's work-items are known to have the registers for 128 sums.
_NVIDIA_FLOAT = Config(128, 128, 8, 8, 16)


def candidates(specs: Specs, dtype: DType) -> list[Config]:
    size = working(dtype).itemsize
    known = (_NVIDIA_FLOAT,) * (specs.nvidia_sm > 0 and size == 4) + _CANDIDATES[size]
    return [config for config in known if config.fits(specs, dtype)]


def choose(specs: Specs, problem: Problem) -> Config:
    """The largest tile that fills the device and is mostly used; packed if that is repaid."""
    fitting = candidates(specs, problem.dtype)
    for config in fitting:
        mostly_used = 2 * problem.m > config.tile_m and 2 * problem.n > config.tile_n
        if mostly_used and config.tiles(problem) >= 0.9 * specs.compute_units:
            return replace(config, packed=min(problem.m, problem.n) >= 1024 and problem.k >= 64)
    return next((config for config in fitting if config.tile_m <= 32), fitting[-1])

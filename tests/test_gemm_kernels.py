"""Every kernel and tile that `gemm` can choose, forced. Integer data makes each result exact."""

from dataclasses import replace

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.ops import gemm
from clblas_py.ops.gemm import cpu, split, tiled
from clblas_py.ops.gemm.product import Problem
from clblas_py.runtime.dtypes import FLOAT32
from tests.forcing import gemm_on
from tests.hardware import H100, SMALL_GPU
from tests.support import DTYPES, assert_equal, integers, wide


def check(config, dtype, m, n, k):
    for transposed in (False, True):
        a, b, c = integers((m, k), dtype), integers((k, n), dtype, 1), integers((m, n), dtype, 2)
        expected = (2 * wide(a) @ wide(b) - c).astype(dtype)
        if transposed:
            a, b = a.conj().T.copy(), b.T.copy()
        options = {"trans_a": 2 * transposed, "trans_b": transposed}
        assert_equal(gemm_on(config, 2, a, b, -1, c, **options), expected)


def check_edges(config, dtype, tile_m, tile_n, tile_k):
    check(config, dtype, 130, 259, 67)
    for nudge in (-1, 0, 1):
        check(config, dtype, tile_m + nudge, 2 * tile_n - nudge, 2 * tile_k + nudge)


TILED = [
    pytest.param(
        dtype, variant, id=f"{dtype}-{variant.tile_m}x{variant.tile_n}x{variant.item_n}-{packed}"
    )
    for dtype in DTYPES
    for config in tiled.candidates(H100, np.dtype(dtype))
    for packed in (False, True)
    for variant in [replace(config, packed=packed)]
]


@pytest.mark.parametrize(("dtype", "config"), TILED)
def test_tiled_kernel(dtype, config):
    device = clb.current_device()
    if device.kind != "gpu" or not config.fits(device.specs, np.dtype(dtype)):
        pytest.skip("the simulator covers this")
    check_edges(config, dtype, config.tile_m, config.tile_n, config.tile_k)


@pytest.mark.parametrize(("dtype", "config"), TILED)
def test_tiled_kernel_under_the_simulator(simulator, dtype, config):
    if not config.fits(simulator.specs, np.dtype(dtype)):
        pytest.skip("too large for the simulator")
    check(config, dtype, config.tile_m // 2 + 1, config.tile_n + 3, config.tile_k + 1)


@pytest.mark.parametrize("packed", [False, True])
def test_tiled_kernel_over_many_tiles(gpu_shaped, packed):
    config = replace(tiled.candidates(gpu_shaped.specs, FLOAT32)[0], packed=packed)
    check_edges(config, "float32", config.tile_m, config.tile_n, config.tile_k)
    check(config, "float32", 9 * config.tile_m + 1, 2 * config.tile_n + 1, 40)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
def test_cpu_kernel(dtype, vector_bytes):
    specs = replace(clb.current_device().specs, vector_bytes=vector_bytes)
    if not specs.is_cpu:
        pytest.skip("needs a CPU device")
    config = cpu.choose(specs, Problem(1, 1, 1, np.dtype(dtype), np.dtype(dtype)))
    check_edges(config, dtype, config.block_m, config.vectors * config.width, config.slice_reals)
    check(config, dtype, 1100, 1070, 3)


def test_cpu_kernel_stays_inside_its_scratch(simulator):
    config = cpu.Config(panel_m=6, vectors=2, width=4, block_m=12, slice_reals=8)
    for dtype, k in (("float32", 17), ("complex64", 9), ("float32", 5)):
        check(config, dtype, 26, 19, k)


def test_the_choice_of_kernel():
    def choice(specs, m, n, k, precision=None):
        return gemm.choose(specs, Problem(m, n, k, FLOAT32, FLOAT32), precision)

    assert isinstance(choice(H100, 4096, 4096, 256), split.Config)
    assert isinstance(choice(H100, 4096, 4096, 255), tiled.Config)
    assert isinstance(choice(H100, 8, 8, 10**6), tiled.Config)
    assert choice(H100, 4096, 4096, 4096, "plain").packed
    assert not choice(H100, 16, 4096, 4096, "plain").packed
    assert choice(SMALL_GPU, 4096, 4096, 4096).fits(SMALL_GPU, FLOAT32)

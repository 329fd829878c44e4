"""Every kernel and tile that `gemm` can choose, forced. Integer data makes each result exact."""

from dataclasses import replace

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from clblas_py.ops.level3 import cpu, direct, formats, tensor, tiled, tiny, unpacked
from clblas_py.runtime.dtypes import FLOAT32
from tests.support.checks import DTYPES, assert_equal, integers, random, relative_error, wide
from tests.support.forcing import forced, gemm_on, label, portable, require_support, tensor_configs
from tests.support.hardware import H100, SMALL_GPU


def check(config, dtype, m, n, k, orders=(False, True), splits=1):
    for transposed in orders:
        a, b, c = integers((m, k), dtype), integers((k, n), dtype, 1), integers((m, n), dtype, 2)
        expected = (2 * wide(a) @ wide(b) - c).astype(dtype)
        if transposed:
            a, b = a.conj().T.copy(), b.conj().T.copy()
        if getattr(config, "producer", None) == "tensor_maps":  # Streamed blocks can be unaligned.
            a, b, c = map(clb.asarray, (a, b, c))
        with forced(config, splits):
            result = blas.gemm(2, a, b, -1, c, trans_a=2 * transposed, trans_b=2 * transposed)
        assert_equal(result, expected)


def check_batch(config, dtype, m, n, k):
    a, b = integers((3, m, k), dtype), integers((3, k, n), dtype, 1)
    with forced(config):
        assert_equal(clb.matmul(a, b), (wide(a) @ wide(b)).astype(dtype))


def check_edges(config, dtype, tile_m, tile_n, tile_k):
    check(config, dtype, 130, 259, 67)
    for nudge in (-1, 0, 1, 4):  # The last has edges, and yet allows wide loads.
        check(config, dtype, tile_m + nudge, 2 * tile_n - nudge, 2 * tile_k + nudge)
    check_batch(config, dtype, tile_m + 1, tile_n + 4, 2 * tile_k)


def tiled_configs(dtype):
    return dict.fromkeys(
        config
        for specs in (H100, SMALL_GPU, replace(SMALL_GPU, max_group_size=16))
        for shape_class in tiled.SHAPE_CLASSES
        for config in tiled.candidates(specs, np.dtype(dtype), shape_class)
        if specs is H100 or not config.packed or config.group_size == specs.group_size
    )


TILED = [
    pytest.param(
        dtype,
        config,
        id=f"{dtype}-{label(config)}",
        marks=[pytest.mark.slow] * (config.tile_m * config.tile_n > 64 * 64),
    )
    for dtype in DTYPES
    for config in tiled_configs(dtype)
]


@pytest.mark.parametrize(("dtype", "config"), TILED)
def test_tiled_kernel(dtype, config):
    device = clb.current_device()
    if device.kind != "gpu" or not config.fits(device.specs, np.dtype(dtype)):
        pytest.skip("the simulator covers this")
    check_edges(config, dtype, config.tile_m, config.tile_n, config.tile_k)


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "config"), TILED)
def test_tiled_kernel_under_the_simulator(simulator, dtype, config):
    if dtype in ("float16", "float64") and config.group_size > 64:
        pytest.skip("float32 and complex64 have the same tiles")
    check(config, dtype, config.tile_m, config.tile_n - 3, config.tile_k + 4, [config.packed])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("packed", [False, True])
def test_tiled_kernel_over_many_tiles(device, dtype, packed):
    if device.kind == "cpu":
        pytest.skip("the simulator covers this")
    config = tiled.Config(16, 16, 8, 4, 4, packed)
    check(config, dtype, 20, 20, 12)
    check(config, dtype, 9 * 16 + 1, 17, 3, [True])
    check(config, dtype, 5, 7, 150, [False], splits=3)
    check_batch(config, dtype, 17, 5, 9)


@pytest.mark.parametrize("dtype", DTYPES)
def test_tiny_kernel(device, dtype):
    config = tiny.Config(2, device.specs.group_size)
    for m, n, k in ((1, 1, 1), (3, 16, 5), (16, 15, 64)):
        check(config, dtype, m, n, k)
    check_batch(config, dtype, 15, 13, 7)


FORMATS = {
    "split": ["float32", "complex64"],
    "tf32": ["float32", "complex64"],
    "half": ["float16"],
    "double": ["float64", "complex128"],
}
TENSOR = [
    pytest.param(dtype, config, id=f"{dtype}-{label(config)}")
    for format, dtypes in FORMATS.items()
    for dtype in dtypes
    for config in (portable(format), *tensor_configs(format))
]


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "config"), TENSOR)
def test_tensor_kernel(dtype, config):
    require_support(config)
    with forced(config):
        assert tensor.works(clb.current_device(), config, np.dtype(dtype), np.dtype(dtype))
    check_edges(config, dtype, *config.tile(np.dtype(dtype)), 64)
    check(config, dtype, 70, 90, 900, splits=3)
    if config.micro_kernel != "portable":  # Each multiprocessor gets several tiles.
        check(config, dtype, 4500, 2100, 300, [False])


@pytest.mark.parametrize(
    ("dtype", "config"),
    [
        ("float16", replace(tensor_configs("half")[0], producer="tensor_maps")),
        ("float16", replace(tensor_configs("half")[-2], producer="tensor_maps")),
        ("float64", replace(tensor_configs("double")[0], producer="elements")),
    ],
)
def test_producers_that_need_no_packing(dtype, config):
    require_support(config)
    for sizes in ((136, 264, 72), (8, 520, 328), (4504, 2104, 304)):  # TMA needs whole 16 bytes.
        check(config, dtype, *sizes)
    check_batch(config, dtype, 136, 200, 264)


DIRECT = [
    pytest.param(dtype, config, id=f"{dtype}-{label(config)}")
    for dtype in FORMATS["double"]
    for micro_kernel in ("hopper", "ampere")
    for config in direct.candidates(micro_kernel, np.dtype(dtype))
]


@pytest.mark.parametrize(("dtype", "config"), DIRECT)
def test_direct_kernel(dtype, config):
    if clb.current_device().specs.nvidia_sm not in (
        90,
        80 if config.micro_kernel == "ampere" else 90,
    ):
        pytest.skip("needs other tensor cores")
    check_edges(config, dtype, config.tile_m, config.tile_n, config.tile_k)
    check(config, dtype, 35, 45, 300, splits=3)
    a = integers((150, 140), dtype)
    assert_equal(gemm_on(config, 1, a[::-1, ::2], a[:70, ::-3]), a[::-1, ::2] @ a[:70, ::-3])
    with forced(config):
        assert_equal(blas.syrk(1, a), np.triu(a @ a.T))


UNPACKED = [
    pytest.param(dtype, config, id=f"{dtype}-{label(config)}")
    for index, config in enumerate(
        (
            unpacked.Config("portable", 32, 32),
            unpacked.Config("ampere", 64, 64),
            *unpacked.CANDIDATES,
        )
    )
    for dtype in FORMATS["split"]
    if dtype == "float32" or index < 2 or index % 3 == 0
]


@pytest.mark.parametrize(("dtype", "config"), UNPACKED)
def test_unpacked_kernel(dtype, config):
    require_support(config)
    tile_m, tile_n = config.tile(np.dtype(dtype))
    for nudge in (-1, 0, 1, 2):  # These give rows every alignment.
        check(config, dtype, tile_m + nudge, 2 * tile_n - nudge, 96 + nudge, [config.transposed])
    check(config, dtype, 35, 45, 200, [config.transposed], splits=3)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", FORMATS["split"])
def test_unpacked_kernel_under_the_simulator(simulator, dtype):
    check(unpacked.Config("portable", 32, 32, transposed=True), dtype, 9, 10, 37)


@pytest.mark.parametrize(("dtype", "config"), [each for each in TENSOR if "portable" in each.id])
@pytest.mark.slow
def test_packing_under_the_simulator(simulator, dtype, config):
    check(config, dtype, 9, 10, 24)


@pytest.mark.parametrize("config", [portable("tf32"), *tensor_configs("tf32")], ids=label)
def test_tf32_rounds_to_nearest(config):
    require_support(config)
    a, b = abs(random((40, 300))), abs(random((300, 50), seed=1))
    # Rounded to 11 bits, errors average out over k. Truncated, they would add up to 7e-4.
    assert (
        2**-24 < relative_error(gemm_on(config, 1, a, b), wide(a) @ wide(b)) < 2**-11 / 300**0.5 * 2
    )
    largest = np.finfo("float32").max
    specials = np.float32([[largest, 0], [np.inf, 0], [np.nan, 0]])
    specials.view("uint32")[2, 0] = 0x7FFFFFFF
    result = gemm_on(config, 1, specials, np.full((2, 2), 0.5, "float32"))[:, 0]
    np.testing.assert_allclose(result, [largest / 2, np.inf, np.nan], rtol=2**-10)


# No candidate has this format. It has several pieces without a guard, and two accumulators.
THREE_PIECES = replace(
    formats.TF32,
    name="three pieces",
    products=(((2, 0), (1, 1), (0, 2), (1, 0), (0, 1)), ((0, 0),)),
    promoted=True,
)
THREE_PIECE_CONFIGS = [
    tensor.Config("portable", THREE_PIECES, 16, 32, 4, 1),
    tensor.Config("hopper", THREE_PIECES, 128, 64, 8, 2),
    tensor.Config("ampere", THREE_PIECES, 64, 64, 4, 3, (2, 2)),
]


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("config", THREE_PIECE_CONFIGS, ids=label)
@pytest.mark.slow
def test_a_record_is_all_that_a_format_needs(dtype, config):
    require_support(config)
    a, b = random((40, 300), dtype), random((300, 50), dtype, 1)
    assert relative_error(gemm_on(config, 1, a, b), wide(a) @ wide(b)) < 2**-21
    assert_equal(gemm_on(config, 1, a, np.eye(300, dtype=dtype)), a)
    assert_equal(gemm_on(config, 1, np.eye(300, dtype=dtype), b), b)


def cpu_configs():
    """Each block for AVX2, SSE, NEON and AVX-512. The default run has a few."""
    for dtype in DTYPES:
        for vector_bytes, registers in ((32, 16), (16, 16), (16, 32), (64, 32)):
            specs = replace(H100, vector_bytes=vector_bytes, vector_registers=registers)
            for index, config in enumerate(cpu.candidates(specs, np.dtype(dtype))):
                is_usual = index == 0 and (vector_bytes == 32 or dtype == "float32")
                if not is_usual and dtype not in ("float32", "complex128"):
                    continue  # Those two have all the blocks.
                marks = () if is_usual else pytest.mark.slow
                yield pytest.param(dtype, config, id=f"{dtype}-{label(config)}", marks=marks)


@pytest.mark.parametrize(("dtype", "config"), list(cpu_configs()))
@pytest.mark.usefixtures("cpu")
def test_cpu_kernel(dtype, config):
    check_edges(config, dtype, config.block_m, config.vectors * config.width, config.tile_k_reals)
    check(config, dtype, 1100, 1070, 3, [False])
    check(config, dtype, 7, 9, 700, [True], splits=2)


def test_cpu_kernel_stays_inside_its_scratch(simulator):
    config = cpu.Config(panel_m=6, vectors=2, width=4, block_m=12, tile_k_reals=8)
    for dtype, k in (("float32", 17), ("complex64", 9), ("float32", 5)):
        check(config, dtype, 26, 19, k)
    check(config, FLOAT32, 26, 7, 68, splits=2)

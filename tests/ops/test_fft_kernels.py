"""The passes of an FFT: every class of length, and everything that is fused into them."""

import math
import os
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import scipy.fft
from hypothesis import given, settings
from hypothesis import strategies as st

import clblas_py as clb
from clblas_py.ops.fft import bluestein, launch, persistent
from clblas_py.ops.fft import config as configs
from clblas_py.ops.fft import execute as engine
from clblas_py.ops.fft.passes import BatchLayout
from clblas_py.ops.fft.plan import Job, make_plan
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.programs.launch import recording_sources
from clblas_py.runtime.programs.program import forget_plans
from tests.support.checks import random, relative_error, roundoff, wide
from tests.support.hardware import H100, SMALL_GPU

each_dtype = pytest.mark.parametrize("dtype", ["complex64", "complex128"])
REFERENCES = {
    "complex": (scipy.fft.fft, scipy.fft.ifft),
    "real": (scipy.fft.rfft, scipy.fft.ihfft),
    "hermitian": (scipy.fft.hfft, scipy.fft.irfft),
}


def errors(kind, dtype, length, count=3, inverse=False, given=None, order="C", crop=slice(None)):
    """Our error and SciPy's, against the next higher precision."""
    real = np.finfo(dtype).dtype
    extent = given or (length // 2 + 1 if kind == "hermitian" else length)
    x = np.asarray(random((count, extent), real if kind == "real" else dtype), order=order)
    reference = REFERENCES[kind][inverse]
    precise = x.astype(np.promote_types(x.dtype, "g" if real == "float64" else "d"))
    exact = reference(precise, length)[:, crop]
    result = clb.asarray(
        np.full(exact.shape, np.nan, real if kind == "hermitian" else dtype, order)
    )
    scale = 1 / length if inverse else 1
    engine.transform(
        kind, clb.asarray(x)._view, result._view, length, inverse, scale, crop.start or 0
    )
    return relative_error(result, exact), relative_error(reference(x, length)[:, crop], exact)


def bound(dtype, length):
    """Rounding errors grow as the root of the number of stages."""
    return 2 * roundoff(dtype) * math.log2(4 * length) ** 0.5


def check(kind, dtype, length, **options):
    assert errors(kind, dtype, length, **options)[0] <= bound(dtype, length)


def check_against_scipy(kind, dtype, length):
    ours, scipys = errors(kind, dtype, length, count=max(20000 // length, 1))
    assert ours <= 2 * max(scipys, roundoff(dtype) / 2)


# Powers of two, each butterfly, mixed radices, primes and their multiples; in one pass and several.
LENGTHS = [
    1,
    2,
    16,
    31,
    41,
    71,
    149,
    1000,
    1024,
    1001,
    2187,
    2 * 37 * 16,
    4099,
    17 * 19 * 23,
    65537,
    1 << 18,
    360000,
]
if os.environ.get("ALL_FFT_LENGTHS"):
    sample = np.geomspace(400, 10**5, 60) * np.random.default_rng(0).uniform(0.9, 1, 60)
    LENGTHS = [*LENGTHS, *range(3, 400), *map(int, sample), *(1 << bits for bits in range(9, 25))]
    LENGTHS += [37 << 10, 37 << 13, 1000003]


@pytest.mark.slow
@each_dtype
@pytest.mark.parametrize("length", sorted(set(LENGTHS)))
def test_errors_are_within_twice_scipys(dtype, length):
    check_against_scipy("complex", dtype, length)
    if length in (16, 71, 1000, 1184, 1 << 18) or os.environ.get("ALL_FFT_LENGTHS"):
        check_against_scipy("real", dtype, length)
        check_against_scipy("hermitian", dtype, length)


@each_dtype
@pytest.mark.parametrize("bits", range(1, 25))
def test_every_power_of_two_on_a_gpu(dtype, bits):
    if clb.current_device().kind != "gpu":
        pytest.skip("the simulator covers the kernel")
    count = 37 if bits < 14 else 2 if bits < 21 else 1
    check("complex", dtype, 1 << bits, count=count)
    check("complex", dtype, 1 << bits, count=count, inverse=True, order="F")
    if bits >= 12:
        check("real", dtype, 1 << bits, count=count)


@pytest.mark.parametrize("length", persistent.LENGTHS)
def test_the_persistent_kernel(length):
    device = clb.current_device()
    if device.specs.nvidia_sm != 90:
        pytest.skip("needs a Hopper GPU")
    assert persistent.works(device, persistent.for_length(device.specs, length))
    x = random(((1 << 23) // length + 1, length), "complex64")
    operand = clb.asarray(x)
    with recording_sources() as sources:
        spectra = clb.fft.fft(operand)
    assert any("ld.acquire.gpu" in source for source in sources)
    assert relative_error(spectra, scipy.fft.fft(wide(x))) < bound("complex64", length)
    clb.fft.ifft(spectra[::-1], out=spectra[::-1])
    assert relative_error(spectra, x) < 2 * bound("complex64", length)


@pytest.mark.parametrize("length", persistent.REAL_LENGTHS)
def test_the_persistent_kernel_for_reals(length):
    if clb.current_device().specs.nvidia_sm != 90:
        pytest.skip("needs a Hopper GPU")
    x = random(((1 << 24) // length + 1, length))
    operand = clb.asarray(x)
    for name in ("rfft", "ihfft"):
        with recording_sources() as sources:
            spectra = getattr(clb.fft, name)(operand[::-1])
        assert any("ld.acquire.gpu" in source for source in sources)
        expected = getattr(scipy.fft, name)(wide(x[::-1]))
        assert relative_error(spectra, expected) < bound("complex64", length)


@pytest.mark.parametrize("length", [17, 149, 65537])
def test_an_impulse_gives_the_roots_of_unity(length):
    result = clb.fft.fft(np.eye(1, length, 1, dtype=complex)[0])
    expected = np.exp(-2j * np.pi * np.arange(length) / length)
    assert abs(result - expected).max() < 4 * bound("complex128", length)


@pytest.mark.parametrize("length", [2, 64, 3 * 8, 5 * 2, 9 * 32])
def test_the_spectrum_of_a_table_keeps_its_precision(length):
    table = random(length, "complex128").astype(np.clongdouble)
    error = np.linalg.norm(bluestein.spectrum_of(table) - scipy.fft.fft(table))
    assert error <= 2 * bound(table.dtype, length) * length**0.5 * np.linalg.norm(table)


@each_dtype
def test_long_chirps_are_transformed_on_the_device(monkeypatch, dtype):
    monkeypatch.setattr(bluestein, "_LONGEST_HOST_TABLE", 0)
    monkeypatch.delattr(bluestein, "spectrum_of")
    bluestein.tables.cache_clear()
    check_against_scipy("complex", dtype, 4099)
    bluestein.tables.cache_clear()


@pytest.mark.parametrize("works", [True, False])
def test_unreported_local_memory_must_prove_itself(simulator, monkeypatch, tmp_path, works):
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(Specs, "static_local_bytes", 48 << 10)
    build = launch._build

    def build_faultily(device, step):
        fits = step.config.local_bytes(step.dtype) <= device.specs.local_bytes
        return build(device, step) if works or fits else lambda *arguments: None

    monkeypatch.setattr(launch, "_build", build_faultily)
    small = clb.Device(simulator.handle, replace(simulator.specs, local_bytes=16 << 10))
    warning = pytest.warns(RuntimeWarning, match="large local memory failed its check")
    with clb.use_device(small), recording_sources() as sources, nullcontext() if works else warning:
        check("complex", "complex64", 4096, count=1)
    assert len(sources) == (1 if works else 2)


@pytest.fixture(params=[False, True], ids=["one pass", "several"])
def any_passes(request, monkeypatch):
    """Makes short transforms take the ways of long ones."""
    if request.param:
        monkeypatch.setattr(
            "clblas_py.ops.fft.plan.pass_lengths",
            lambda specs, dtype, n, *_: configs.fewest_factors(n, 6),
        )
    forget_plans()
    yield
    forget_plans()


@pytest.mark.slow
@pytest.mark.parametrize("kind", REFERENCES)
@pytest.mark.parametrize("length", [45, 74, 120])
def test_all_that_is_fused_under_the_simulator(simulator, any_passes, kind, length):
    check(kind, "complex64", length)
    crop = slice(None) if kind == "real" else slice(3, 40)
    check(kind, "complex64", length, inverse=True, given=19, order="F", crop=crop)


@pytest.mark.parametrize("factors", [(4, 4), (3, 5), (6, 45), (5, 32), (2, 3, 64)], ids=str)
@pytest.mark.slow
def test_the_last_of_several_passes_does_the_post_processing(device, monkeypatch, factors):
    monkeypatch.setattr("clblas_py.ops.fft.plan.pass_lengths", lambda *_: factors)
    length = 2 * math.prod(factors)
    with recording_sources() as sources:
        check("real", "complex64", length)
        check("real", "complex128", length, inverse=True, given=length - 3, order="F")
    forget_plans()
    assert (
        sum("store_hermitian_pair(" in source and "IS_WHOLE false" in source for source in sources)
        == 2
    )


def test_the_last_pass_of_odd_reals_makes_up_for_mirror_images(device, monkeypatch):
    monkeypatch.setattr("clblas_py.ops.fft.plan.pass_lengths", lambda *_: (5, 3))
    with recording_sources() as sources:
        check("real", "complex64", 15, inverse=True)
    forget_plans()
    for callback in ("store_first_half(", "store_hermitian("):
        assert sum(callback in source for source in sources) == 1


@pytest.mark.parametrize(("kind", "length"), [("real", 74), ("hermitian", 74), ("hermitian", 37)])
def test_all_that_is_fused(any_passes, kind, length):
    crop = slice(None) if kind == "real" else slice(3, 30)
    check(kind, "complex128", length, count=11, inverse=True, given=17, order="F", crop=crop)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.slow
def test_filtered_rows(device, any_passes, dtype):
    x, spectrum = random((2, 3, 50), dtype), random((3, 80), np.promote_types(dtype, "F"), seed=1)
    result = clb.full((2, 3, 60), np.nan, dtype)
    engine.filter_rows(
        clb.asarray(x)._view,
        clb.asarray(spectrum)._view.broadcast((2, 3, 80)),
        result._view,
        7,
        1 / 80,
    )
    expected = scipy.fft.ifft(scipy.fft.fft(wide(x), 80) * spectrum)[..., 7:67]
    assert relative_error(result, expected if x.dtype.kind == "c" else expected.real) < bound(
        dtype, 80
    )


@pytest.mark.parametrize(
    ("dtype", "length"),
    [("complex64", n) for n in (4, 32, 512, 1080, 8192)]
    + [("complex128", n) for n in (8, 256, 286, 4096)],
)
def test_gpu_kernels_under_the_simulator(simulator, dtype, length):
    check("complex", dtype, length, count=3 if length < 1000 else 1)
    check("complex", dtype, length, count=2, inverse=True, order="F")


@pytest.mark.parametrize(("kind", "length"), [("real", 34), ("real", 35), ("complex", 34)])
def test_short_rows_are_staged(simulator, kind, length):
    """The last group is part full."""
    with recording_sources() as sources:
        check(kind, "complex64", length, count=131)
    assert any("short rows" in source for source in sources)


def check_plan_fits(specs, dtype, length):
    for kind in ("complex", "real"):
        for strides in ((2 * length, 1), (1, 5)):
            source = BatchLayout(
                "source",
                np.finfo(dtype).dtype if kind == "real" else np.dtype(dtype),
                strides,
                length,
            )
            target = BatchLayout("target", np.dtype(dtype), strides, length)
            for step in make_plan(specs, Job(kind, (5,), length, source, target)).passes:
                assert step.config.local_bytes(np.dtype(dtype)) <= specs.local_bytes
                assert 1 <= step.config.group_size <= specs.max_group_size


@pytest.mark.parametrize("length", [343, 729, 40960, 49152])
def test_plans_tuned_for_reals_fit_the_device(length):
    for specs in (H100, H100.halved(), SMALL_GPU):
        check_plan_fits(specs, "complex64", length)


smooth = st.lists(st.sampled_from([2, 2, 2, 2, 3, 3, 5, 7, 13, 31]), max_size=12).map(math.prod)


@settings(max_examples=1000)
@given(
    st.sampled_from([H100, replace(H100, local_bytes=224 << 10), SMALL_GPU]),
    st.sampled_from(["complex64", "complex128"]),
    smooth | st.integers(1, 10**5) | st.integers(0, 30).map(lambda bits: 1 << bits),
)
def test_plans_fit_the_device(specs, dtype, length):
    check_plan_fits(specs, dtype, length)


@pytest.mark.parametrize("kind", REFERENCES)
def test_scratch_stays_within_the_data_for_smooth_lengths(kind):
    dtype, n = np.dtype("complex64"), 3 << 20
    source = BatchLayout("source", np.dtype("f") if kind == "real" else dtype, (1,), n)
    target = BatchLayout("target", np.dtype("f") if kind == "hermitian" else dtype, (1,), n)
    assert (
        sum(make_plan(H100, Job(kind, (), n, source, target, overlaps=True)).scratch.values()) <= n
    )

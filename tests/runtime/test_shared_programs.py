"""The kernels of an FFT or a factorization are built as one program, which serves other sizes."""

import functools
import shutil

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas, fft, linalg
from clblas_py.linalg import stacks
from clblas_py.runtime.disk import cache_directory
from clblas_py.runtime.errors import KernelTooLarge
from clblas_py.runtime.programs import bundles, program, rehearsal
from tests.conftest import unused_device
from tests.support.checks import assert_equal

slow = functools.partial(pytest.param, marks=pytest.mark.slow)
GPU = {"kind": "gpu", "local_bytes": 48 * 1024, "max_group_size": 256, "compute_units": 32}
FACTORIZATIONS = {
    "solve": lambda a: linalg.solve(a, a[0]),
    "inv": linalg.inv,
    "det": linalg.det,
    "cholesky": linalg.cholesky,
    "qr": linalg.qr,
    "eigh": linalg.eigh,
    "svd": linalg.svd,
    "lstsq": lambda a: linalg.lstsq(a, a[0]),
}


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """The sources of the programs that hold kernels of the families that share.

    The cache has only the driver's passed checks.
    """
    shutil.copytree(cache_directory() / "proven", tmp_path / "proven")
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    render, compile_source, members, built = program.render, program.compile_source, set(), []

    def note_render(template, **parameters):
        source = render(template, **parameters)
        if bundles.is_family_member(template):
            members.add(source)
        return source

    def note_build(device, source):
        if any(member in source for member in members):
            built.append(source)
        return compile_source(device, source)

    monkeypatch.setattr(program, "render", note_render)
    monkeypatch.setattr(program, "compile_source", note_build)
    return built


def new_device(**changes):
    """It has built nothing, like that of a new process. It has the portable kernels."""
    device = clb.current_device()
    changes = changes if device.kind == "cpu" else {"nvidia_sm": 0}
    return clb.use_device(unused_device(**changes))


def matrix(n, dtype="float32"):
    a = np.random.default_rng(n).standard_normal((n, n))
    return clb.asarray(a @ a.T / n + np.eye(n), dtype)


def plan_only(monkeypatch):
    """PoCL takes seconds over the first launch of a GPU's kernel."""
    monkeypatch.setattr("clblas_py.runtime.programs.launch._enqueue_without_event", lambda *_: 0)
    monkeypatch.setattr("clblas_py.runtime.memory.transfers.check", lambda *_: None)


@pytest.mark.parametrize("name", [x if x == "solve" else slow(x) for x in FACTORIZATIONS])
@pytest.mark.usefixtures("cpu")
def test_a_cpus_factorization_builds_once_for_all_sizes(builds, name):
    with new_device():
        for n in (70, 3, 20, 64, 130, 300):
            FACTORIZATIONS[name](matrix(n))
            assert len(builds) == 1


@pytest.mark.parametrize("dtype", ["float32", slow("complex128")])
@pytest.mark.parametrize("name", ["solve", "cholesky", *map(slow, ["det", "qr", "eigh", "svd"])])
def test_a_gpus_factorization_builds_once_for_small_sizes(builds, monkeypatch, name, dtype):
    with new_device(**GPU):
        plan_only(monkeypatch)
        for n in (12, 3, 20, 64, 130):
            FACTORIZATIONS[name](matrix(n, dtype))
            assert len(builds) == 1 + (n > 64)


@pytest.mark.parametrize("name", ["solve", "cholesky", *map(slow, ["inv", "qr", "eigh"])])
def test_a_gpus_factorization_builds_twice_at_most_for_large_sizes(builds, monkeypatch, name):
    if clb.current_device().kind != "cpu":
        pytest.skip("needs a CPU to pose as this GPU")
    with new_device(**GPU):
        plan_only(monkeypatch)
        for n in (65, 100, 128, 130, 300, 512, 600, 800, 1500, 2048):
            FACTORIZATIONS[name](clb.empty((n, n), "float32"))
    assert len(builds) <= 2


def test_other_sizes_about_double_a_gpus_first_large_program(builds, monkeypatch, tmp_path):
    for sides in (stacks._LARGE_SIDES, ()):
        monkeypatch.setattr(stacks, "_LARGE_SIDES", sides)
        with new_device(**GPU):
            plan_only(monkeypatch)
            linalg.inv(matrix(65))
        shutil.rmtree(tmp_path / "programs")
    shared, alone = map(len, builds)
    assert alone < shared < 2.3 * alone


def test_a_small_matrix_waits_only_for_the_kernels_of_small_ones(builds, monkeypatch):
    with new_device(**GPU):
        plan_only(monkeypatch)
        for n in (3, 12, 20, 64):
            linalg.inv(matrix(n))
    (source,) = builds
    assert "gemm" not in source


@pytest.mark.parametrize("changes", [{}, GPU], ids=["native", "gpu"])
@pytest.mark.parametrize(
    ("transform", "shape"),
    [
        (fft.fft, (1 << 18,)),
        (fft.rfft, (100_003,)),
        (fft.rfftn, (6, 8, 10)),
        (fft.dctn, (6, 8)),
        (lambda x: fft.convolve(x, x[:3, :3]), (10, 14)),
    ],
)
def test_an_fft_builds_once(builds, monkeypatch, changes, transform, shape):
    with new_device(**changes):
        plan_only(monkeypatch)
        transform(clb.asarray(np.ones(shape, "float32")))
    assert len(builds) == 1


@pytest.mark.parametrize("changes", [{}, GPU], ids=["native", "gpu"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(
    "call",
    [lambda a: blas.symv(1, a, a[0]), lambda a: a[a.real > 0], clb.cumprod, clb.cumsum],
    ids=["symv", "mask", "cumprod", "cumsum"],
)
def test_a_call_of_two_passes_builds_once(builds, changes, dtype, call):
    with new_device(**changes):
        call(matrix(99, dtype))
    assert len(builds) == 1


@pytest.mark.slow
def test_sharing_keeps_the_bits(builds, monkeypatch):
    def results():
        with new_device():
            a = matrix(70)
            return [x.get() for x in (linalg.inv(a), *linalg.svd(a), fft.rfft2(a))]

    shared = results()
    monkeypatch.setattr(bundles, "can_share", lambda source: False)
    for together, alone in zip(shared, results(), strict=True):
        assert together.tobytes() == alone.tobytes()


@pytest.mark.slow
def test_a_later_process_finds_the_same_programs_in_any_order(builds, monkeypatch):
    with new_device():
        linalg.inv(matrix(70))
        linalg.qr(matrix(70))
    first = builds.copy()
    builds.clear()
    monkeypatch.setattr(rehearsal, "foreseen_sources", None)
    with new_device():
        linalg.qr(matrix(70))
        linalg.inv(matrix(70))
    assert sorted(builds) == sorted(first)


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b"../proven"])
def test_damaged_records_are_ignored(builds, damage):
    for _ in range(2):
        with new_device():
            assert_equal(fft.fft2(np.ones((2, 4), "complex64")), [[8, 0, 0, 0], [0] * 4])
        for path in (cache_directory() / "programs").iterdir():
            path.write_bytes(damage)
    assert builds[0] == builds[1]


def test_a_shared_program_that_fails_gives_way_to_single_ones(builds, monkeypatch):
    joined = bundles.joined
    monkeypatch.setattr(bundles, "joined", lambda sources: joined(sources) + "?" * len(sources[1:]))
    for count in (3, 5):  # The second process doesn't try it again.
        with new_device():
            assert_equal(fft.fft2(np.ones((2, 4), "complex64")), [[8, 0, 0, 0], [0] * 4])
        assert len(builds) == count


def test_a_kernel_that_is_too_large_spoils_no_other(builds, monkeypatch):
    kernel = program.Kernel

    def refuse_products(device, built, name, source):
        if name.startswith("gemm"):
            raise KernelTooLarge(name)
        return kernel(device, built, name, source)

    with new_device():
        monkeypatch.setattr(program, "Kernel", refuse_products)
        with pytest.raises(KernelTooLarge):
            linalg.inv(matrix(140))
        assert_equal(linalg.inv(np.float32([[2]])), [[0.5]])


@pytest.mark.parametrize(
    "line", ["#define NVIDIA_REGISTERS 64", 'asm("//sm_90a x");', "#pragma OPENCL FP_CONTRACT OFF"]
)
def test_a_setting_of_a_whole_program_is_not_shared(line):
    assert not bundles.can_share(f"/* A kernel. */\n{line}\n")


@pytest.mark.parametrize(
    "call", [lambda: fft.fft(matrix(8)), lambda: blas.gemm(1, matrix(99), matrix(99))]
)
def test_a_familys_check_shares_the_program_of_its_first_call(builds, monkeypatch, call):
    monkeypatch.setattr("clblas_py.runtime.devices.device.prove_cpu_runtime", lambda handle: None)
    shutil.rmtree(proofs := cache_directory() / "proven")
    with new_device():
        assert builds == []
        call()
    assert len(builds) == 1
    assert len([*proofs.iterdir()]) == 2


def test_the_passes_of_a_running_maximum_build_once(builds, monkeypatch):
    with new_device(**GPU):
        plan_only(monkeypatch)
        clb.maximum.accumulate(clb.asarray(np.ones(100_000, "float32")))
    assert len(builds) == 1

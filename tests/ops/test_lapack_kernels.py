"""LAPACK's test ratios on its kinds of matrix, for each shape of team and each route."""

import functools
import gc
import warnings

import numpy as np
import pytest
import scipy.linalg

import clblas_py as clb
from benchmarks import lapack_ratios as ratios
from clblas_py import linalg
from clblas_py.linalg import eigenvalues, orthogonal, refinement, singular_values
from clblas_py.ops.lapack import condensed, qr, resident, strips, teams
from clblas_py.runtime.errors import KernelTooLarge
from clblas_py.runtime.programs import program
from clblas_py.runtime.programs.launch import recording_sources
from tests.conftest import disguised, unused_device
from tests.support.checks import DTYPES, assert_equal, random, relative_error, roundoff
from tests.support.hardware import H100
from tests.support.linalg import assert_close

ROUTINES = ["cholesky", "solve", "inv", "qr", "eigh", "svd"]
FLOATS = [pytest.param(x, marks=[pytest.mark.slow] * (x != "float32")) for x in DTYPES[1:]]
KINDS = {"cholesky": ratios.POSITIVE_DEFINITE, "eigh": ratios.HERMITIAN}


def every_kind(routine, m, n, dtype):
    kinds = KINDS.get(routine, ratios.GENERAL)
    refused = ratios.SINGULAR if routine in ("solve", "inv") else ()
    return np.stack([make(m, n, dtype, 0) for name, make in kinds.items() if name not in refused])


def assert_passes(routine, a):
    if routine == "solve":
        b = ratios.right_hand_sides(a)
        found = ratios.solve(a, b, linalg.solve(a, b))
    elif routine in ("qr", "svd"):
        thin = linalg.qr(a) if routine == "qr" else linalg.svd(a, full_matrices=False)
        found = getattr(ratios, routine)(a, *thin)
    else:
        result = getattr(linalg, routine)(a)
        found = getattr(ratios, routine)(a, *(result if routine == "eigh" else [result]))
    assert max(found.values()) < ratios.THRESHOLD, found


@functools.cache
def smaller(device, local_bytes):
    with clb.use_device(device):
        return unused_device(nvidia_sm=0, max_group_size=32, local_bytes=local_bytes)


@pytest.fixture
def real_gpu():
    if clb.current_device().kind != "gpu":
        pytest.skip("It takes a real GPU")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("routine", ROUTINES)
def test_ratios_on_every_kind_of_matrix(routine, dtype):
    for n in (2, 7, 16, 29, 64, 65, 150):
        assert_passes(routine, every_kind(routine, n, n, dtype))
    assert_passes(routine, every_kind(routine, 260, 260, dtype)[2])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("routine", ["qr", "svd"])
def test_ratios_on_rectangles(routine, dtype):
    for m, n in ((9, 4), (4, 9), (64, 3), (200, 70), (70, 200), (130, 2)):
        assert_passes(routine, every_kind(routine, m, n, dtype))


def assert_is_lapacks_lu(a, factors, pivots):
    assert_equal(pivots, scipy.linalg.lu_factor(a)[1])
    a, k = a.copy(), min(a.shape)
    for i, pivot in enumerate(pivots):
        a[[i, pivot]] = a[[pivot, i]]
    lower = np.tril(factors[:, :k], -1) + np.eye(len(a), k, dtype=a.dtype)
    assert ratios.lu(a, lower, np.triu(factors[:k]))["residual"] < ratios.THRESHOLD


@pytest.mark.parametrize("dtype", FLOATS)
def test_lu_has_lapacks_pivots(dtype):
    for shape in ((9, 9), (40, 11), (11, 40), (300, 70), (70, 130), (300, 60), (60, 130)):
        a = random(shape, dtype)
        assert_is_lapacks_lu(a, *linalg.lu_factor(a))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "vector_bytes", "vector_registers"),
    [
        *(("float32", 64, 32), ("complex64", 64, 16), ("float64", 64, 32)),
        *(("float64", 16, 32), ("complex128", 16, 16)),
    ],
)
def test_a_cpus_lu_at_each_vector_width(cpu, dtype, vector_bytes, vector_registers):
    """The sides end inside a strip, at a strip's end, and at a block's."""
    with clb.use_device(disguised(vector_bytes=vector_bytes, vector_registers=vector_registers)):
        for shape in ((65, 65), (96, 96), (97, 97), (200, 67), (67, 200), (80, 95), (96, 150)):
            a = random(shape, dtype)
            for layout in (a, np.asfortranarray(a), a[::-1, ::-1]):
                assert_is_lapacks_lu(layout, *linalg.lu_factor(layout))


def test_a_cpus_lu_has_the_same_bits_for_any_number_of_workers(cpu):
    a = random((7, 150, 150))
    factors, pivots = linalg.lu_factor(a)
    assert_is_lapacks_lu(a[-1], factors[-1], pivots[-1])
    for cores in (1, 3, 16, 64):
        with clb.use_device(disguised(compute_units=cores)):
            assert_equal(linalg.lu_factor(a)[0], factors)
            assert_equal(linalg.lu_factor(a[3])[0], factors[3])


def test_a_cpus_lu_with_ties_zeros_and_nan(cpu):
    n = 100
    a = np.tril(np.ones((n, n), "float32"))[::-1] * (np.arange(n) != 50)
    with pytest.warns(RuntimeWarning, match="Singular"):
        ours, theirs = (module.lu_factor(a) for module in (linalg, scipy.linalg))
    for found, expected in zip(ours, theirs, strict=True):
        assert_equal(found, expected)
    a = random((n, n))
    expected = linalg.lu_factor(a)[0]
    a[80, 61] = np.nan
    factors = linalg.lu_factor(a, check_finite=False)[0]
    assert_equal(np.sort(factors[:, :61], 0), np.sort(expected[:, :61], 0))
    assert np.isnan(factors[-1, -1])


def test_a_cpus_lu_with_no_room_for_its_scratch(cpu):
    a = random((192, 192))
    with clb.use_device(disguised(max_allocation_bytes=a.nbytes)), recording_sources() as sources:
        assert_is_lapacks_lu(a, *linalg.lu_factor(a))
    assert any("swap_in_pivot" in source for source in sources)


@pytest.mark.parametrize("routine", ROUTINES)
@pytest.mark.parametrize(("count", "n"), [(5, 5), pytest.param(3, 18, marks=pytest.mark.slow)])
def test_teams_that_share_a_group(gpu, routine, count, n):
    assert_passes(routine, every_kind(routine, n, n, "complex64" if n == 5 else "float32")[:count])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("routine", "local_bytes", "mark"),
    [
        *((routine, 8192, "TILE local") for routine in ("cholesky", "solve", "qr")),
        ("cholesky", 2560, "TILE global"),
        ("solve", 2560, "load_swapped"),
        ("qr", 2560, "apply_reflectors"),
        ("qr", 500, "TILE global"),
        ("eigh", 8192, "extend_panel"),
        ("svd", 8192, "reflect_lines"),
    ],
)
def test_panels_on_a_small_gpu(gpu, monkeypatch, routine, local_bytes, mark):
    for module in (teams, eigenvalues, orthogonal, singular_values):
        monkeypatch.setattr(module, "SMALL", 8)
    if mark == "TILE local":  # A GPU with many units would take so few matrices in strips.
        monkeypatch.setattr(strips, "serves", lambda *_, **__: False)
    n = 19 if routine in ("eigh", "svd") else 35
    with clb.use_device(smaller(gpu, local_bytes)), recording_sources() as sources:
        assert_passes(routine, every_kind(routine, n, n, "float32")[1:3])
    assert any(mark in source for source in sources)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("mark", ["apply_reflectors", "KERNEL condense"])
def test_tall_panels_of_a_gpu_whose_groups_never_meet(gpu, monkeypatch, dtype, mark):
    """Small integers make ties, which must go LAPACK's way. A triangle needs no reflection."""
    if mark == "KERNEL condense":  # The tree takes what is too tall for strips.
        monkeypatch.setattr(qr, "_widest_strip", lambda a: 1)
    rng, is_real = np.random.default_rng(0), gpu.kind == "gpu"
    # The last is too tall for registers.
    shapes = ((300, 70), (1000, 70), (2500, 37), (4200, 20)) if is_real else ((140, 11),)
    local_bytes = 32768 if is_real else 640 * np.dtype(dtype).itemsize
    with clb.use_device(smaller(gpu, local_bytes)), recording_sources() as sources:
        for m, n in shapes:
            ties = rng.integers(-1, 2, (m, n)) * (rng.random((m, n)) < 0.03) * (np.arange(n) != 3)
            a = np.stack([random((m, n), dtype), ties, np.triu(ties + 2)]).astype(dtype)
            factors, pivots = linalg.lu_factor(a[::2])
            assert_equal(pivots, [scipy.linalg.lu_factor(each)[1] for each in a[::2]])
            assert_close(factors[0], scipy.linalg.lu_factor(a[0])[0], dtype)
            with warnings.catch_warnings(action="ignore"):  # It is singular.
                assert_equal(linalg.lu_factor(a[1])[1][:9], scipy.linalg.lu_factor(a[1])[1][:9])
            assert_passes("qr", a)
            for ours, theirs in zip(
                *(x.qr(a[::2], "raw") for x in (linalg, np.linalg)), strict=True
            ):
                assert_close(ours, theirs, dtype)
        if is_real:
            assert_passes("qr", every_kind("qr", 700, 100, dtype))
    assert all(any(each in x for x in sources) for each in ("load_swapped", mark))


@pytest.mark.parametrize("dtype", FLOATS)
def test_values_without_vectors(dtype):
    for n in (65, 131):
        for ours, theirs, kind in (
            (linalg.eigvalsh, np.linalg.eigvalsh, "eigh"),
            (linalg.svdvals, np.linalg.svdvals, "svd"),
        ):
            a = every_kind(kind, n, n, dtype)
            with recording_sources() as sources:
                values = ours(a)
            assert not any("find_vectors" in source for source in sources)
            scales = abs(a).max(axis=(1, 2), initial=np.finfo(dtype).tiny)[:, None].astype(float)
            for found, exact in zip(values / scales, theirs(a / scales[..., None]), strict=True):
                assert_close(found, exact, dtype)


def test_a_diagonal_matrix_keeps_its_exact_values():
    d = np.random.default_rng(0).permutation(np.arange(-20, 50, dtype="float32"))
    assert_equal(linalg.eigvalsh(np.diag(d)), np.sort(d))
    assert_equal(linalg.svd(np.diag(d)).S, np.sort(abs(d))[::-1])
    assert_equal(linalg.svd(np.zeros((70, 70), "float32")).S, np.zeros(70, "float32"))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["complex64", "float64"])
def test_condensed_forms_on_a_gpu(gpu_shaped, dtype):
    for routine, values in (("eigh", "eigvalsh"), ("svd", "svdvals")):
        a = every_kind(routine, 67, 67, dtype)
        assert_passes(routine, a)
        assert_close(getattr(linalg, values)(a[1]), getattr(np.linalg, values)(a[1]), dtype)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["complex64", "float64"])
def test_one_group_that_finishes_a_condensed_form(simulator, monkeypatch, dtype):
    """It is the kernel of NVIDIA's resident groups, without their shuffles."""
    for module in (teams, eigenvalues, orthogonal, singular_values):
        monkeypatch.setattr(module, "SMALL", 8)
    monkeypatch.setattr(condensed, "_PANEL", 4)
    monkeypatch.setattr(resident, "_pieces", lambda a, sides: int(a.shape[0] in (11, 12)))
    monkeypatch.setattr(resident, "_LINES", 4)  # It sets the order of the check.
    monkeypatch.setattr(resident, "_longest", lambda dtype: 16)
    monkeypatch.setattr(resident, "_team", lambda specs, dtype: teams.Team(8))
    with clb.use_device(unused_device()), recording_sources() as sources:
        for routine in ("eigh", "svd"):
            assert_passes(routine, every_kind(routine, 15, 15, dtype)[:3])
    assert sum("update_line" in source for source in sources) == 2


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_singular_values_by_the_polar_factor(monkeypatch, dtype):
    monkeypatch.setattr(singular_values, "_prefers_polar_factor", lambda a: True)
    a = every_kind("svd", 90, 90, dtype)
    assert_passes("svd", a)
    assert_close(linalg.svdvals(a[1]), np.linalg.svdvals(a[1]), dtype)


def test_workers_that_share_a_cpus_sweeps(cpu):
    """There are more of them than threads, so some take the shares of others."""
    with clb.use_device(disguised(compute_units=7)):
        for routine in ("eigh", "svd"):
            a = every_kind(routine, 333, 333, "float32")[1:3]
            assert_passes(routine, a)
            assert_equal(*(getattr(linalg, routine)(a)[1] for _ in range(2)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_bidiagonal_matrices_that_deflate(dtype):
    """Zeros and tiny elements fall on every kind of link between the halves."""
    rng, n = np.random.default_rng(0), 70
    sizes = np.array([0, 1e-30, 0.3, 1, 30, 3e4]) * roundoff(dtype)
    links = rng.choice([*sizes, 1, 1, 1, -1, 0.5], (60, 2, n)) * rng.choice([1, 1.01], (60, 2, n))
    assert_passes("svd", np.array([np.diag(d) + np.diag(e[1:], -1) for d, e in links], dtype))


@pytest.mark.parametrize("sides", [0, 3, 200])
def test_least_squares_of_tall_matrices(monkeypatch, sides):
    monkeypatch.setattr(orthogonal, "SHORTEST_SLAB", 70)
    for m, n in ((150, 70), (20_011, 5)):
        a, b = random((m, n), "float64"), random((m, sides), "float64", 1)
        for matrix in (a, np.c_[a[:, :-1], a[:, 0]]):
            for ours, theirs in zip(
                *(x.lstsq(matrix, b) for x in (linalg, np.linalg)), strict=True
            ):
                assert np.shape(ours) == np.shape(theirs)
                assert_close(np.asarray(ours), theirs, "float64")


@pytest.mark.parametrize("routine", ["cholesky", "solve", "qr", "svd"])
def test_small_matrices_whose_tiles_are_in_global_memory(gpu, routine):
    with clb.use_device(smaller(gpu, 1280)), recording_sources() as sources:
        assert_passes(routine, every_kind(routine, 9, 9, "float32")[:3])
    assert any("TILE global" in source for source in sources)


@pytest.mark.parametrize("dtype", DTYPES[1:])
@pytest.mark.parametrize("routine", ["cholesky", "solve", "qr", "eigh"])
def test_panels_that_groups_share(real_gpu, routine, dtype):
    """On NVIDIA's GPUs. A long stack leaves a matrix one group, and tiles in global memory."""
    a = every_kind(routine, 700, 700, dtype)
    assert_passes(routine, a)
    assert_passes(routine, a[1])
    with clb.use_device(smaller(clb.current_device(), 32768)):
        assert_passes(routine, a[1:3])


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_strips_of_every_height(real_gpu, dtype):
    for rows in (300, 1000, 2000, 4000, 8000):
        a = random((rows, 75), dtype)
        assert_equal(linalg.lu_factor(a)[1], scipy.linalg.lu_factor(a)[1])
        assert_passes("qr", a)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("routine", ["eigh", "svd"])
def test_matrices_that_become_resident_or_are_left_to_one_group(real_gpu, routine, dtype):
    """A device that claims more units than it has is like a share of a GPU."""
    units = clb.current_device().specs.compute_units
    make = KINDS.get(routine, ratios.GENERAL)["Gaussian"]
    with clb.use_device(disguised(compute_units=2)):
        assert_passes(routine, make(333, 333, dtype, 0))
    with clb.use_device(disguised(compute_units=32 * units)):
        assert_passes(routine, np.stack([make(100, 100, dtype, 0)] * units))


@pytest.mark.parametrize("rows", [30_000, 100_000, 250_000, 1_000_000])
def test_narrower_panels_of_taller_matrices(real_gpu, rows):
    a = random((2, rows // 2, 70))
    assert_passes("qr", a)
    assert_equal(linalg.lu_factor(a[0, :, :20])[1], scipy.linalg.lu_factor(a[0, :, :20])[1])


@pytest.mark.parametrize("count", [1, 3, 100, 1000])
@pytest.mark.parametrize("dtype", [*map(np.dtype, DTYPES[1:])], ids=str)
def test_groups_that_wait_for_each_other_are_all_resident(count, dtype):
    for rows in (65, 129, 5000, 17000, 10**5, 10**7):
        team = teams.for_panels(H100, dtype, count, rows)
        assert team.fits(H100, dtype)
        if team.is_spread:
            assert count * -(-rows // team.rows) <= H100.compute_units
            assert team.rows >= team.width


@pytest.mark.slow
def test_a_driver_that_refuses_large_groups(simulator, monkeypatch):
    """Each plan is made again for smaller ones."""
    kernel = program.Kernel

    def refusing(device, built, name, source):
        found = kernel(device, built, name, source)
        if name.startswith(("factor", "bisect", "find_scales")) and found._group[0] > 16:
            raise KernelTooLarge(name)
        return found

    monkeypatch.setattr(program, "Kernel", refusing)
    monkeypatch.setattr(eigenvalues, "SMALL", 1)
    with clb.use_device(unused_device(max_group_size=64, local_bytes=8192)):
        a = random((600, 2), "complex128")
        assert_passes("qr", a)
        assert_equal(linalg.lu_factor(a)[1], scipy.linalg.lu_factor(a)[1])
        assert_close(linalg.eigvalsh(np.float32([[2, 1], [1, 2]])), np.array([1, 3]), "float32")
        ones = np.ones((3, 3))
        assert_equal(clb.blas.gemm(1, ones, ones, precision="int8"), 3 * ones)


def test_matrices_that_deflate_or_have_close_eigenvalues():
    n = 168
    links = np.where(np.arange(1, n) % 21, 1, 1e-7)  # Wilkinson's matrices, glued together
    glued = np.diag(abs(np.arange(n) % 21 - 10)) + np.diag(links, 1) + np.diag(links, -1)
    laplacian = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    arrow = np.diag(np.geomspace(1, 1e-30, n))
    arrow[0] = arrow[:, 0] = np.geomspace(1e-30, 1, n)
    a = np.stack([glued, laplacian, arrow, np.ones((n, n)), np.eye(n)[::-1]]).astype("float32")
    for routine in ("eigh", "svd"):
        assert_passes(routine, a)
        assert_passes(routine, a[:, :63, :63])


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.slow)])
def test_rounding_does_not_keep_jacobis_sweeps_going(dtype):
    rng = np.random.default_rng(0)
    for shape in ((200_000, 2, 2), (2000, 16, 16)):
        a = np.exp(4 * rng.standard_normal(shape)).astype(dtype)
        assert_passes("svd", a)
        assert_passes("eigh", a + a.mT)


def test_slabs_of_a_tall_matrix_give_lapacks_signs(monkeypatch):
    monkeypatch.setattr(orthogonal, "SHORTEST_SLAB", 70)
    assert_passes("qr", every_kind("qr", 1201, 5, "float32"))
    a = random((20_011, 5))  # Its triangles are cut into slabs again.
    expected = np.linalg.qr(a).R
    bound = ratios.THRESHOLD * 5 * roundoff(a.dtype) * abs(expected).max()
    for r in (linalg.qr(a).R, linalg.qr(a, "r")):
        np.testing.assert_allclose(r, expected, rtol=0, atol=bound)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_refinement_converges_or_falls_back(monkeypatch, dtype):
    monkeypatch.setattr(refinement, "SMALLEST_ORDER", 10)
    n = 130
    kinds = {name: make(n, n, dtype, 0) for name, make in ratios.GENERAL.items()}
    kinds["scaled rows"] = kinds["cond 2"] * np.geomspace(1, 1e-3, n)[:, None]
    kinds["just within float32"] = kinds["cond 2"] * 1e38
    outcomes = {}
    for name in kinds.keys() - ratios.SINGULAR:
        a, b = kinds[name], ratios.right_hand_sides(kinds[name])
        outcomes[name] = refinement.solve(clb.asarray(a[None]), clb.asarray(b[None])) is not None
        x = linalg.solve(a, b)
        assert ratios.solve(a, b, x)["residual"] < ratios.THRESHOLD, name
        if outcomes[name]:  # Each row is then right to its own scale.
            bound = ratios.THRESHOLD * roundoff(dtype) * (abs(a) @ abs(x) + abs(b))
            np.testing.assert_array_less(abs(b - a @ x), bound)
    assert all(outcomes[name] for name in ("cond 2", "Gaussian", "diagonal", "scaled rows"))
    assert not any(outcomes[name] for name in ("cond 1/eps", "near overflow", "near underflow"))
    singular = np.eye(n, dtype=dtype)
    singular[:2, :2] = np.outer([4, 3], [1, 1 + 2**-24 + 2**-30])  # In float32 it is regular.
    for a in (singular, kinds["zero column"]):
        with pytest.raises(linalg.LinAlgError):
            linalg.solve(a, a @ np.ones(n))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_refinement_gets_past_a_few_small_singular_values(monkeypatch, dtype):
    """Factors of a nearby matrix stand for the larger rounding errors of a huge one."""
    monkeypatch.setattr(refinement, "SMALLEST_ORDER", 10)
    n, factor = 130, refinement._factor
    u, v = (np.linalg.qr(random((n, n), dtype, seed)).Q for seed in (0, 1))
    a, nearby = (
        (u * np.r_[np.ones(n - 3), 1e-3 * np.array(small)]) @ v for small in ([1, 2, 3], [3, -1, 1])
    )
    monkeypatch.setattr(refinement, "_factor", lambda _: factor(clb.asarray(nearby[None])))
    b = np.c_[random((n, 2), dtype), np.zeros(n)]
    x = refinement.solve(clb.asarray(a[None]), clb.asarray(b[None])).get()[0]
    bound = ratios.THRESHOLD * roundoff(dtype) * (abs(a) @ abs(x) + abs(b))
    assert (abs(b - a @ x) <= bound).all()


@pytest.mark.parametrize("routine", ROUTINES)
def test_a_stack_of_small_matrices_takes_one_launch(routine):
    """Another clears the flag that reports a failure."""
    a = clb.asarray(every_kind("cholesky", 8, 8, "float32"))
    call = functools.partial(getattr(linalg, routine), *[a] * (1 + (routine == "solve")))
    call()
    before = a.device.connect().launches
    call()
    assert a.device.connect().launches - before == 1 + (routine != "qr")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("routine", "results", "scratch"),
    [("cholesky", 1, 3), ("inv", 1, 3), ("qr", 2, 3), ("eigh", 1, 6), ("svd", 2, 6)],
)
def test_scratch_memory(routine, results, scratch):
    a = clb.asarray(ratios.POSITIVE_DEFINITE["cond 2"](700, 700, "float32", 0))
    in_use = a.device.connect().allocator.active_bytes
    clb.set_memory_limit(in_use + (results + scratch) * a.nbytes)
    gc.disable()  # No buffer may wait for it.
    try:
        for _ in range(3):  # The later calls are replayed.
            assert_equal(np.isfinite(getattr(linalg, routine)(a)[0]).all(), True)
    finally:
        gc.enable()
        clb.set_memory_limit(None)


@pytest.mark.parametrize("routine", ["solve", "qr"])
def test_a_panel_whose_groups_cannot_all_run_is_left_to_one(routine):
    """A device that claims more units than it has is like a share of a GPU."""
    specs = clb.current_device().specs
    if specs.nvidia_sm < 70:
        pytest.skip("only NVIDIA's groups share a panel")
    rng, rows = np.random.default_rng(0), 128 * 32 * specs.compute_units
    a = rng.standard_normal((rows, 64), "float32")
    with clb.use_device(disguised(compute_units=32 * specs.compute_units)):
        if routine == "qr":
            packed = clb.linalg.qr(a, "raw")[0]
            left = right = np.triu(packed.T[:64]).astype(float)
            left, expected = left.T, a.T.astype(float) @ a
        else:
            factors, pivots = clb.linalg.lu_factor(a)
            left, right = np.tril(factors, -1) + np.eye(rows, 64), np.triu(factors[:64])
            expected = a
            for row, pivot in enumerate(pivots):
                expected[[row, pivot]] = expected[[pivot, row]]
    assert relative_error(left @ right, expected) < rows**0.5 * roundoff("float32")

"""Level 2. Integer data makes each result exact; a last test holds every name to SciPy's."""

import itertools

import numpy as np
import pyopencl as cl
import pytest
from scipy.linalg import blas as scipy_blas

import clblas_py as clb
from clblas_py import blas
from clblas_py.ops.level2 import chained_solve
from tests.support.checks import (
    PREFIXES,
    assert_equal,
    integers,
    random,
    relative_error,
    roundoff,
    wide,
)
from tests.support.storage import (
    band_storage,
    banded,
    mirrored,
    op,
    stored,
    triangle_of,
    triangular,
)

nan = np.nan
BOTH = (False, True)
STORAGES = {"dense": "", "band": "b", "packed": "p"}


@pytest.fixture(params=["float32", "complex128"])
def dtype(request):
    return request.param


@pytest.fixture
def sizes(device):
    """Either side of the kernels' edges. The simulator is too slow for many."""
    return (19,) if device.kind == "simulator" else (1, 2, 127, 257, 530)


def scalars(dtype):
    return (2 - 1j, 3j) if np.dtype(dtype).kind == "c" else (2, -3)


def orders(matrix):
    return matrix, np.asfortranarray(matrix)


def test_gemv(sizes, dtype):
    alpha, beta = scalars(dtype)
    shapes = [(n, n + 3) for n in sizes] + [(3, 70000 if len(sizes) > 1 else 2100)] * len(sizes[:1])
    for shape, trans in itertools.product(shapes, (0, 2) if len(sizes) == 1 else range(3)):
        a = integers(shape, dtype)
        y, x = (integers(n, dtype, seed=n) for n in op(a, trans).shape)
        for given in orders(a)[: len(sizes)]:
            result = blas.gemv(alpha, given, x, beta, y.copy(), trans=trans)
            assert_equal(result, alpha * op(a, trans) @ x + beta * y)


def test_gemv_in_float64(device):
    a, x = integers((70, 300), "float64"), integers(300, "float64", seed=1)
    for given in orders(a):
        assert_equal(blas.gemv(1, given, x), a @ x)


def test_gbmv(sizes, dtype):
    for n, (kl, ku), trans in itertools.product(sizes, ((0, 0), (2, 40), (5, 1)), (0, 2)):
        a = banded(integers((n + 7, n), dtype), kl, ku)
        x = integers(op(a, trans).shape[1], dtype, seed=1)
        for given in orders(band_storage(a, kl, ku)):
            result = blas.gbmv(2, given, x, m=n + 7, kl=kl, ku=ku, trans=trans)
            assert_equal(result, 2 * op(a, trans) @ x)


@pytest.mark.parametrize("name", ["symv", "sbmv", "spmv", "hemv", "hbmv", "hpmv"])
def test_symmetric_products(sizes, dtype, name):
    storage = {"b": "band", "p": "packed"}.get(name[1], "dense")
    alpha, beta = scalars(dtype)
    for n, lower in itertools.product(sizes, BOTH):
        full, given = mirrored(n, dtype, name[0] == "h", 3 if storage == "band" else None)
        x, y = integers(n, dtype), integers(n, dtype, seed=1)
        result = getattr(blas, name)(
            alpha, stored(given, storage, lower, 3), x, beta, y.copy(), lower=lower
        )
        assert_equal(result, alpha * full @ x + beta * y)


@pytest.mark.parametrize("storage", STORAGES)
def test_triangular_products_and_solves(sizes, dtype, storage):
    multiply, solve = (getattr(blas, f"t{STORAGES[storage] or 'r'}{each}v") for each in "ms")
    for n, lower, trans, unit in itertools.product(sizes, BOTH, range(3), BOTH):
        if len(sizes) == 1 and (trans + lower + unit) % 3:
            continue
        reach = (0, 3, 150)[trans]
        full, given = triangular(n, dtype, lower, unit, reach if storage == "band" else None)
        a, x = stored(given, storage, lower, reach), integers(n, dtype, seed=1)
        options = {"lower": lower, "trans": trans, "diag": unit}
        product = multiply(a, x, **options)
        assert_equal(product, op(full, trans) @ x)
        assert solve(a, product, overwrite_x=True, **options) is product
        assert_equal(product, x)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("storage", "dtype"),
    [("dense", "float32"), ("band", "complex64"), ("packed", "float64"), ("dense", "complex128")],
)
def test_a_solve_in_one_launch(gpu_shaped, monkeypatch, storage, dtype):
    """A CPU's groups make progress too, so it can run NVIDIA's kernel."""
    if not gpu_shaped.specs.nvidia_sm and gpu_shaped.handle.type != cl.device_type.CPU:
        pytest.skip("groups may not be able to wait for each other")
    monkeypatch.setattr(chained_solve, "serves", lambda device, rows: True)
    solve = getattr(blas, f"t{STORAGES[storage] or 'r'}sv")
    for (n, reach), lower, trans in itertools.product([(5, 0), (333, 70)], BOTH, (0, 2)):
        unit = lower == bool(trans)
        full, given = triangular(n, dtype, lower, unit, reach if storage == "band" else None)
        a, x = stored(given, storage, lower, reach), integers(n, dtype, seed=1)
        assert_equal(solve(a, op(full, trans) @ x, lower=lower, trans=trans, diag=unit), x)
    if storage == "dense":  # Each quotient is rounded as a division is, at any scale.
        d, y = (random(333, dtype, seed) * 10.0 ** (np.arange(333) % 37 - 18) for seed in (0, 1))
        d, y = d.astype(dtype), y[::-1].astype(dtype)
        if d.dtype.kind == "f":
            assert_equal(solve(np.diag(d), y), y / d)
    all_ones = np.full(333 * np.dtype(dtype).itemsize, 255, "uint8").view(dtype)
    assert np.isnan(solve(a, all_ones, lower=True, diag=True)).all()  # It looks like no message.


def test_ger(sizes, dtype):
    for n, (routine, conjugate) in itertools.product(
        sizes, {blas.ger: np.copy, blas.gerc: np.conj}.items()
    ):
        a, x, y = integers((n, 2 * n), dtype), integers(n, dtype, 1), integers(2 * n, dtype, 2)
        alpha = scalars(dtype)[0]
        for given in orders(a):
            assert_equal(
                routine(alpha, x, y, given.copy("K")), a + alpha * np.outer(x, conjugate(y))
            )
        assert_equal(routine(1, y, x), np.outer(y, conjugate(x)))


@pytest.mark.parametrize("name", ["syr", "spr", "her", "hpr", "syr2", "spr2", "her2", "hpr2"])
def test_symmetric_updates(sizes, dtype, name):
    storage, hermitian = "packed" if name[1] == "p" else "dense", name[0] == "h"
    conjugate = np.conj if hermitian else np.copy
    alpha = 2 if name in ("her", "hpr") else scalars(dtype)[0]
    for n, lower in itertools.product(sizes, BOTH):
        full, given = mirrored(n, dtype, hermitian)
        vectors = [integers(n, dtype, seed) for seed in range(1 + name.endswith("2"))]
        term = alpha * np.outer(vectors[0], conjugate(vectors[-1]))
        term = term + conjugate(term).T if len(vectors) == 2 else term
        for a in orders(stored(given, storage, lower)):
            result = getattr(blas, name)(alpha, *vectors, a.copy("K"), lower=lower)
            assert_equal(result, stored(full + term, storage, lower))
        if storage == "dense":
            assert_equal(
                getattr(blas, name)(alpha, *vectors, lower=lower), triangle_of(term, lower)
            )


def test_zero_scalars_hide_nan(put):
    a, x = np.full((3, 3), nan, "complex64"), np.ones(3, "complex64")
    for zero in (0, clb.zeros((), "float32")):
        assert_equal(blas.gemv(1, put(np.ones_like(a)), put(x), zero, put(x * nan)), 3 * x)
        assert_equal(blas.hemv(zero, put(a), put(x), 2, put(x)), 2 * x)
        assert_equal(
            blas.her2(zero, put(x * nan), put(x), put(np.eye(3, dtype="F") * 1j)), np.eye(3) * 1j
        )


def test_strides_and_overlap(put):
    whole = integers((9, 9))
    a, expected = put(whole), whole.copy()
    expected[::-2, 0] = whole[1:6, ::2] @ whole[::2, 0] + whole[::-2, 0]
    blas.gemv(1, a[1:6, ::2], a[::2, 0], 1, a[::-2, 0])
    assert_equal(a, expected)
    blas.ger(a[0, 0, ...], a[0], a[:, 1], a)
    assert_equal(a, expected + expected[0, 0] * np.outer(expected[0], expected[:, 1]))
    packed = put(np.float32([4, 0, 1, 0, 2]))[::-2]
    assert_equal(blas.tpsv(packed, put([4, 8])), [1, 2])
    assert_equal(blas.trmv(packed.reshape(1, 3)[:, :1], put([3])), [6])


def test_empty_operands(put):
    assert_equal(
        blas.gemv(1, put(np.ones((2, 0), "f")), put(np.ones(0, "f")), 2, put([1, 2])), [2, 4]
    )
    for routine in (blas.trsv, blas.trmv):
        assert routine(put(np.ones((0, 0), "f")), put(np.ones(0, "f"))).shape == (0,)
    assert blas.spr(1, put(np.ones(0, "f"))).shape == (0,)


def test_float16_is_summed_in_float32(put):
    a, x = put(np.ones((2, 70000), "float16")), put(np.full(70000, 0.5, "float16"))
    assert_equal(blas.hgemv(1, a, x), np.float16([35000] * 2))
    assert_equal(blas.trsv(put(np.float16([[2, 1], [nan, 4]])), put(np.float16([4, 8]))), [1, 2])


def test_a_solve_of_several_blocks_under_the_simulator(simulator):
    full, given = triangular(275, "float32", lower=False, unit=False, reach=2)
    x = integers(275)
    assert_equal(blas.tbsv(stored(given, "band", False, 2), full @ x), x)


@pytest.mark.slow
@pytest.mark.parametrize("letter", "sdcz")
def test_names_and_storage_match_scipy(put, letter):
    dtype, n = PREFIXES[letter], 40
    a, band, packed = (random(shape, dtype) / n for shape in ((n, n), (4, n), n * (n + 1) // 2))
    x, y = random(n, dtype, 1), random(n, dtype, 2)
    sy, sp = ("he", "hp") if letter in "cz" else ("sy", "sp")
    unit = {"diag": 1, "trans": 2, "lower": 1}
    cases = {  # our arguments, SciPy's, and the options
        "gemv": ((2, a, x), (2, a, x), {"trans": 2}),
        "gbmv": ((2, band, x), (n, n, 1, 2, 2, band, x), {}),
        f"{sy}mv": ((2, a, x), (2, a, x), {"lower": 1}),
        f"{sy[0]}bmv": ((2, band, x), (3, 2, band, x), {}),
        f"{sp}mv": ((2, packed, x), (n, 2, packed, x), {"lower": 1}),
        "gerc" if letter in "cz" else "ger": ((2, x, y), (2, x, y), {}),
        f"{sy}r": ((2, x), (2, x), {}),
        f"{sy}r2": ((2, x, y), (2, x, y), {"lower": 1}),
        f"{sp}r": ((2, x, packed), (n, 2, x, packed), {}),
        f"{sp}r2": ((2, x, y, packed), (n, 2, x, y, packed), {"lower": 1}),
        **{f"tr{each}v": ((a, x), (a, x), unit) for each in "ms"},
        **{f"tb{each}v": ((band, x), (3, band, x), unit) for each in "ms"},
        **{f"tp{each}v": ((packed, x), (n, packed, x), unit) for each in "ms"},
    }
    for name, (ours, scipys, options) in cases.items():
        expected = getattr(scipy_blas, letter + name)(*scipys, **options)
        sizes = {"m": n, "kl": 1, "ku": 2} if name == "gbmv" else {}
        operands = (put(each) if np.ndim(each) else each for each in ours)
        result = getattr(blas, letter + name)(*operands, **options, **sizes)
        assert result.dtype == dtype
        assert relative_error(result, wide(expected)) < 2 * n**0.5 * roundoff(dtype), name


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: blas.gemv(1, np.ones((2, 3)), np.ones(2)),
            ValueError,
            r"x must have shape \(3,\)",
        ),
        (lambda: blas.symv(1, np.ones((2, 3)), np.ones(3)), ValueError, "a must be square"),
        (lambda: blas.tpsv(np.ones(4), np.ones(2)), ValueError, r"n \* \(n \+ 1\) / 2"),
        (lambda: blas.gbmv(1, np.eye(2), [1, 1], m=2, kl=1, ku=1), ValueError, "3 rows"),
        (lambda: blas.gbmv(1, np.eye(2), [1, 1], m=2, kl=-1, ku=1), ValueError, "negative"),
        (
            lambda: blas.trsv(np.eye(2), [1, 1], lower="U"),
            ValueError,
            "lower must be False or True",
        ),
        (lambda: blas.her(1j, [1j, 2]), TypeError, "alpha must be real"),
        (lambda: blas.ger(1, np.eye(2), [1]), ValueError, "x must be a vector"),
        (lambda: blas.strsv(np.eye(2), np.ones(2), overwrite_x=True), TypeError, "must be float32"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()

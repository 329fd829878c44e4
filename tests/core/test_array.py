import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import clblas_py as clb
from clblas_py import blas
from clblas_py.runtime.dtypes import C_NAMES
from tests.support.checks import ROOT, assert_equal, integers

SOURCE = integers((4, 6, 5))


@pytest.mark.parametrize("dtype", C_NAMES, ids=str)
def test_every_dtype_makes_the_round_trip(device, dtype):
    x = np.arange(12).reshape(3, 4).astype(dtype)
    d = clb.asarray(x)
    assert (d.dtype, d.shape, d.strides, d.nbytes) == (x.dtype, x.shape, x.strides, x.nbytes)
    assert_equal(d.get(), x)
    assert_equal(np.asarray(d.T), x.T)


@given(npst.basic_indices(SOURCE.shape, allow_newaxis=True), st.permutations(range(3)))
def test_indexing_matches_numpy(key, axes):
    d = clb.asarray(SOURCE)
    assert_equal(d[key], SOURCE[key])
    assert_equal(d[key].T, SOURCE[key].T)
    assert_equal(d.transpose(axes), SOURCE.transpose(axes))


@given(npst.basic_indices(SOURCE.shape, min_dims=1), st.data())
def test_reshape_is_a_view_where_numpys_is(key, data):
    part, whole = SOURCE[key], clb.asarray(SOURCE)
    divisors = [n for n in range(1, 121) if part.size % n == 0]
    shape = data.draw(st.permutations([data.draw(st.sampled_from(divisors)), 1, -1]))
    reshaped = whole[key].reshape(shape)
    assert_equal(reshaped, part.reshape(shape))
    if part.size:
        is_view = reshaped._view.storage is whole._view.storage
        assert is_view == np.shares_memory(part.reshape(shape), SOURCE)


def test_slices_are_views_and_elements_are_copies():
    d = clb.asarray(np.float32([1, 2, 3]))
    element, part, duplicate = d[1], d[1:], copy.copy(d)
    blas.scal(2, d)
    assert_equal(element, 2)
    assert_equal(part, [4, 6])
    assert_equal(duplicate, [1, 2, 3])


def test_asarray_copies_host_data_and_passes_arrays_on():
    x = np.ones(3, "float32")
    d = clb.asarray(x)
    x[:] = 5
    d.get()[:] = 7
    assert_equal(d, [1, 1, 1])
    assert clb.asarray(d) is clb.asarray(d, "float32", device=d.device) is d
    assert clb.asarray(d, "complex128").dtype == "complex128"
    assert_equal(clb.asarray(np.broadcast_to(np.arange(3, dtype=">f4"), (2, 3))), [[0, 1, 2]] * 2)


def test_constructors(device):
    assert clb.empty((2, 0)).dtype == clb.zeros(1).dtype == "float64"
    assert_equal(clb.zeros((2, 3), "complex64"), np.zeros((2, 3)))
    assert_equal(clb.ones(5, "float16"), np.ones(5))
    assert_equal(clb.full((), 2**60 + 1), 2**60 + 1)
    assert_equal(clb.full(2, clb.ones((), "int8"), "float32"), [1, 1])
    assert clb.full(2, np.float32(0.1)).dtype == "float32"
    assert clb.full(2, 0.1, "float16").get()[0] == np.float16(0.1)


def test_astype_converts_as_numpy_does(device):
    x = np.array([-2.75, 0, 1 + 2.0**-11 + 2.0**-30, 300.5])
    for dtype in ("float16", "float32", "complex64", "int32", "bool"):
        assert_equal(clb.asarray(x).astype(dtype), x.astype(dtype))


def test_scalars_wait_and_convert():
    total, index = clb.sum(clb.full(3, 0.5, "float32")), blas.iamax(clb.asarray([1.0, -5.0]))
    assert isinstance(total, clb.Array)
    assert (float(total), int(total), complex(total), bool(total)) == (1.5, 1, 1.5, True)
    assert (total.item(), f"{total:.2f}", f"{total}", str(total)) == (1.5, "1.50", "1.5", "1.5")
    assert "ab"[index] == "b"
    assert_equal(clb.asarray([7, 8])[index], 8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda d: d[2], IndexError, "index 2 is out of bounds"),
        (lambda d: d[0, 0, 0], IndexError, "too many"),
        (lambda d: d[..., ...], IndexError, "one ellipsis"),
        (lambda d: d[0.5], TypeError, "integers, slices"),
        (lambda d: d.reshape(4, -1), ValueError, "can't give 6 elements"),
        (lambda d: d.transpose(0), ValueError, "expected 2 axes"),
        (lambda d: float(d), ValueError, "one element"),
        (lambda d: np.asarray(d, copy=False), ValueError, "without a copy"),
        (lambda d: clb.zeros(-1), ValueError, "must not be negative"),
        (lambda d: clb.zeros(2, "U3"), TypeError, "expected a bool"),
        (lambda d: clb.asarray(["a"]), TypeError, "must hold numbers"),
        (lambda d: clb.asarray([[1], [1, 2]]), ValueError, "not a rectangular"),
        (lambda d: clb.asarray([1j], "float32"), TypeError, "imaginary part"),
        (lambda d: clb.full(2, [1, 2, 3]), ValueError, "broadcast"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(clb.ones((2, 3), "float32"))


def test_a_pickle_of_the_first_release_loads():
    stored = pickle.loads((ROOT / "tests/data/arrays-0.1.0.pickle").read_bytes())
    matrix = np.arange(6, dtype="float32").reshape(2, 3)
    for name, expected in {"matrix": matrix, "transposed": matrix.T, "scalar": np.int8(-3)}.items():
        assert isinstance(stored[name], clb.Array)
        assert stored[name].dtype == expected.dtype
        assert_equal(stored[name], expected)
    assert b"clblas_py." not in pickle.dumps(stored)  # No internal module is named.


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3), (5000,), (7, 6, 50)])
def test_an_array_prints_as_numpys_does(shape):
    x = np.random.default_rng(0).standard_normal(shape).astype("float32")
    d = clb.asarray(x)
    assert str(d) == str(x)
    values = np.array2string(x, separator=", ", prefix="Array(")
    assert repr(d).startswith(f"Array({values}, ")
    assert repr(d).endswith(f"dtype=float32, device={d.device.name!r})")


def test_the_namespace_shows_only_public_names():
    assert dir(clb) == sorted([*clb.__all__, "__version__"])
    assert clb.__version__.count(".") == 2

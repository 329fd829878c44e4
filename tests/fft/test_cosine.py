"""Cosine and sine transforms. Each variant and length is a build, so most run in the simulator."""

import inspect
import pickle
from unittest import mock

import numpy as np
import pytest
import scipy.fft

import clblas_py as clb
from clblas_py import fft
from clblas_py.ops.fft import cosine
from clblas_py.ops.fft.lengths import fewest_factors
from clblas_py.runtime.programs.launch import recording_sources
from clblas_py.runtime.programs.program import forget_plans
from tests.support.checks import assert_equal, random, relative_error, roundoff, wide

NAMES = ["dct", "idct", "dst", "idst", "dctn", "idctn", "dstn", "idstn"]
each_type = pytest.mark.parametrize("type", [1, 2, 3, 4])


def check(name, x, operand=None, **options):
    """Rounding errors grow as the root of the number of stages; SciPy's add to ours."""
    operand = x if operand is None else operand
    result, reference = getattr(fft, name)(operand, **options), getattr(scipy.fft, name)
    options.pop("out", None)
    expected = reference(wide(x), **options)
    assert isinstance(result, type(operand))
    assert (result.shape, result.dtype) == (expected.shape, reference(x, **options).dtype)
    tolerance = 2 * roundoff(result.dtype) * np.log2(8 * expected.size) ** 0.5
    assert relative_error(result, expected) <= tolerance
    return result


@pytest.mark.parametrize("name", NAMES)
def test_signatures_are_scipys_and_out(name):
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    ours = getattr(fft, name)
    assert parameters(ours) == [*parameters(getattr(scipy.fft, name)), ("out", None)]
    assert inspect.signature(ours).parameters["out"].kind is inspect.Parameter.KEYWORD_ONLY
    assert pickle.loads(pickle.dumps(ours)) is ours


@each_type
@pytest.mark.parametrize(("name", "n"), [("dct", 12), ("dst", 9)])
def test_each_type_and_norm(simulator, name, n, type):
    x = random((11, n))
    with recording_sources() as sources:
        check(name, x, type=type, orthogonalize=True)
    assert len(sources) == 1
    check(name, x, type=type, norm="ortho")
    check(name, x, type=type, norm="forward", orthogonalize=True)


@pytest.mark.parametrize(
    ("name", "type", "given"), [("dct", 1, 4), ("dst", 1, 4), ("dst", 3, 3), ("dct", 4, 4)]
)
def test_every_callback_on_the_device_in_use(name, type, given):
    """Type 2 has the rest, and the tests of arguments below share its kernel."""
    check(name, random((11, given)), type=type, n=4, norm="ortho")


@each_type
@pytest.mark.parametrize(("name", "n"), [("idct", 15), ("idst", 24)])
def test_padded_columns(simulator, name, n, type):
    check(name, random((7, 3), "float64"), type=type, n=n, axis=0)


@pytest.mark.parametrize(("type", "n"), [(1, 36), (2, 37), (2, 74), (3, 74), (4, 37)])
def test_lengths_that_take_a_chirp(simulator, type, n):
    check("dst", random((2, n)), type=type, norm="ortho")


@pytest.mark.parametrize(
    ("name", "type", "n"),
    [
        ("dct", 1, 21),
        ("dst", 1, 19),
        ("dst", 2, 40),
        ("dct", 2, 15),
        ("dst", 3, 40),
        ("dct", 4, 40),
    ],
)
def test_several_passes_in_place(simulator, monkeypatch, name, type, n):
    monkeypatch.setattr(
        "clblas_py.ops.fft.plan.pass_lengths", lambda specs, dtype, n, *_: fewest_factors(n, 6)
    )
    x = random((3, n))
    operand = clb.asarray(x)
    check(name, x, operand, type=type, norm="ortho", out=operand)
    forget_plans()


@pytest.mark.parametrize(("type", "n"), [(2, 1), (4, 1), (1, 2), (3, 2)])
def test_the_shortest_lengths(simulator, type, n):
    check("dct", random((3, n)), type=type, norm="ortho")


def test_s_and_axes(put):
    x = random((12, 3, 14))
    operand = put(x)
    check("dstn", x, operand, s=(12, 12), axes=(2, 0), workers=-1)
    check("idstn", x, operand, type=3, s=12, norm="ortho")
    assert_equal(check("dctn", x, operand, axes=()), x)
    assert_equal(operand, x)


def test_complex_parts_are_transformed_apart(put):
    x = random((4, 12), "complex64")
    check("dst", x[::-1], put(x)[::-1])
    x.imag = np.nan
    result = fft.dst(put(x), orthogonalize=True)
    assert_equal(result.real, fft.dst(x.real, orthogonalize=True))


def test_host_operands_are_streamed():
    x = random((20000, 12))
    clb.set_memory_limit(clb.current_device().connect().allocator.active_bytes + x.nbytes)
    try:
        with mock.patch.object(cosine, "transform", wraps=cosine.transform) as calls:
            check("dst", x)
    finally:
        clb.set_memory_limit(None)
    assert calls.call_count > 1


def test_dtypes_are_scipys(simulator):
    for dtype in ("int8", "float16", "complex128"):
        check("dct", (3 * random((3, 4))).astype(dtype))


def test_out_may_overlap_the_input_and_be_strided(put):
    x = random((4, 12))
    operand = put(x)
    check("dst", x[:3], operand[:3], out=operand[1:, ::-1])
    assert_equal(operand[0], x[0])


def test_empty_operands():
    assert fft.dct(np.ones((0, 4), "float32")).shape == (0, 4)
    assert_equal(fft.dst(np.ones((2, 0), "float32"), n=3), np.zeros((2, 3)))


@pytest.mark.parametrize(
    ("name", "x", "options", "error", "message"),
    [
        ("dct", [], {}, ValueError, r"dct: invalid number of data points \(0\)"),
        ("dct", [1], {"type": 1}, ValueError, "type 1 needs a length of at least 2"),
        ("idst", [1], {"type": 5}, ValueError, "idst: invalid DST type 5"),
        ("dct", [1], {"type": 2.0}, TypeError, "type must be an integer"),
        ("dct", [1], {"norm": "unit"}, ValueError, "Invalid norm value 'unit'"),
        ("dct", [1], {"out": np.ones(1, complex)}, TypeError, "out must be float32 or"),
        ("dct", [1j], {"out": np.ones(1)}, TypeError, "out must be complex64 or"),
        ("dstn", [1], {"s": (1, 1), "axes": 0}, ValueError, "same length"),
    ],
)
def test_bad_arguments(name, x, options, error, message):
    with pytest.raises(error, match=message):
        getattr(fft, name)(x, **options)

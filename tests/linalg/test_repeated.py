"""Calls that are replayed, and calls inside `compile`."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import clblas_py as clb
from clblas_py import linalg
from tests.linalg.test_against_numpy import DIRECT, MAIN
from tests.support.checks import assert_equal
from tests.support.linalg import REFERENCE, assert_like, evaluate, operands, placed


def assert_follows_the_data(function, code, n):
    """The results are compared last, so that none may share its memory with a later one."""
    rounds = [operands(n, seed=seed) for seed in range(4)]
    results = [function(placed(given)) for given in rounds]
    for given, result in zip(rounds, results, strict=True):
        assert_like(result, evaluate(code, given, REFERENCE), "float32")


@pytest.mark.parametrize("n", [4, 65])
@pytest.mark.parametrize("code", MAIN)
def test_later_calls(code, n):
    assert_follows_the_data(lambda given: evaluate(code, given), code, n)


@pytest.mark.parametrize("code", [*DIRECT, "la.pinv(t)", "la.matrix_rank(t)", "la.cond(a, 1)"])
def test_compiled(gpu, code):
    assert_follows_the_data(clb.compile(lambda given: evaluate(code, given)), code, 4)


@pytest.mark.slow
@pytest.mark.parametrize("code", MAIN)
def test_compiled_with_large_matrices(code):
    assert_follows_the_data(clb.compile(lambda given: evaluate(code, given)), code, 65)


@pytest.mark.parametrize("wrap", [lambda routine: routine, clb.compile], ids=["eager", "compiled"])
@pytest.mark.parametrize(
    ("routine", "value"),
    [(linalg.cholesky, -1), (linalg.inv, 0), (linalg.eigvalsh, np.nan), (linalg.svdvals, np.nan)],
)
def test_each_call_fails_or_succeeds_by_its_own_data(gpu, wrap, routine, value):
    function = wrap(lambda a: routine(a))
    good, bad = (clb.asarray(np.diag([1, last]), "float32") for last in (1, value))
    for _ in range(3):
        assert_equal(function(good), routine(good))
        with pytest.raises(LinAlgError):
            function(bad)


def test_a_compiled_function_stops_where_it_raises(gpu):
    @clb.compile
    def step(a, pivots, count):
        x = linalg.lu_solve((a, pivots), a)
        count += 1
        return x

    count = clb.zeros(1, "float32")
    with pytest.raises(ValueError, match="outside the matrix"):
        step(clb.eye(2, dtype="float32"), clb.asarray([0, 99]), count)
    assert_equal(count, [0])


def test_a_cutoff_is_a_run_time_number(gpu):
    rank = clb.compile(lambda a, cutoff: linalg.matrix_rank(a, cutoff))
    a = clb.asarray(np.diag([1, 2, 3]), "float32")
    assert [int(rank(a, cutoff)) for cutoff in (0.5, 1.5, 2.5)] == [3, 2, 1]


def test_lstsq_runs_in_a_compiled_function(gpu):
    """The shape of its residuals depends on the rank."""
    rank = clb.compile(lambda a: linalg.lstsq(a, a)[2])
    assert [rank(clb.asarray(np.diag([1, k]), "float32")) for k in (1, 0)] == [2, 1]

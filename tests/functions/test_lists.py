"""What is made from lists or numbers is on the device, and lists of Arrays never leave it."""

import numpy as np
import pytest

import clblas_py as clb
from tests.support.programs import assert_as_numpy, evaluate, lines

ON_THE_DEVICE = """
    xp.repeat([1.0, -1.0], 3)
    xp.concatenate([[1, 2], (3,), range(2)])
    xp.tile(2, 3)
    xp.sqrt([4, 9])
    xp.add([1, 2], np.int8(2))
    xp.sum([[1, 2], [3, 4]], axis=0)
    xp.where([True, False], 1, 2)
    xp.matmul([[1, 2]], [3, 4])
    xp.reshape([1, 2], (2, 1))
    xp.fft.fft([1, 0])
    xp.linalg.inv([[2.0]])
    xp.min([x, x[::-1]], axis=0)
    xp.var((x, x), axis=0)
    xp.maximum([x[0], 5], [[x[1], x[2]]])
    x + [x[0], 1, x[2]]
    m[0] = x[2], x.sum(); m
    m[[1, 0]] = (x[:2], x[1:]); m
    m[(x[0].astype(int), 0), 1]
"""


@pytest.mark.parametrize("code", lines(ON_THE_DEVICE))
def test_the_result_is_an_array(code):
    assert_as_numpy(code)
    with clb.transfer_guard():
        assert type(evaluate(code, clb)) is clb.Array


def test_numpys_arrays_and_scalars_from_lists_are_on_the_host():
    assert type(clb.concatenate([np.ones(2), [1.0]])) is np.ndarray
    assert type(clb.sum([np.ones(2)], axis=0)) is np.ndarray
    assert type(clb.prod((2, 3))) is np.int64
    assert type(clb.median([1.0, 2])) is np.float64
    assert type(clb.blas.scal(2, [1.0])) is np.ndarray


def test_each_replay_starts_from_the_list():
    @clb.compile
    def step(x):
        total = clb.repeat([1.0], clb.prod((1, 3)))
        total += x
        return total

    for _ in range(3):
        assert step(clb.ones(3)).tolist() == [2, 2, 2]

"""Masks and index arrays, against NumPy."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clblas_py as clb
from clblas_py.runtime.memory import transfers
from tests.support.checks import assert_equal, integers

SHAPE = (3, 4, 2, 3)


@st.composite
def keys(draw):
    rng, key, axis = np.random.default_rng(draw(st.integers(0, 999))), [], 0
    while axis < len(SHAPE) and draw(st.integers(0, 5)):
        n, covered = SHAPE[axis], 1
        kind = draw(st.sampled_from(["array", "mask", "slice", "int", "new", "bool", "rest"]))
        if kind == "mask":
            covered = min(draw(st.integers(1, 2)), len(SHAPE) - axis)
            item = rng.random(SHAPE[axis : axis + covered]) < draw(st.sampled_from([0, 0.2, 0.6]))
        elif kind == "rest" and not any(each is ... for each in key):
            item, covered = ..., 0
        else:
            array = rng.integers(-n, n, draw(st.sampled_from([(2,), (1,), (3, 1)])))
            item = {"array": array, "int": n - 1, "new": None, "bool": True}.get(kind, np.s_[::-2])
            covered = kind not in ("new", "bool")
        key.append(item)
        axis += covered
    return tuple(key)


def test_generated_keys(gpu):
    @settings(max_examples=80)
    @given(keys(), st.booleans())
    def check(key, on_device):
        x = np.arange(72, dtype="float32").reshape(SHAPE[::-1]).T
        d = clb.asarray(x)
        ours = tuple(clb.asarray(k) if on_device and isinstance(k, np.ndarray) else k for k in key)
        try:
            expected = x[key]
        except IndexError:
            with pytest.raises(IndexError):
                d[ours]
            return
        assert_equal(d[ours], expected)
        for value in (-1, -np.arange(expected.size, dtype="float32").reshape(expected.shape)):
            x[key] = d[ours] = value
            assert_equal(d, x)

    check()


def test_a_mask_counts_in_c_order(device):
    x = integers((70, 130))
    d = clb.asarray(x)
    assert_equal(d.T[d.T > 0], x.T[x.T > 0])
    assert_equal(clb.stack(clb.nonzero(d.T)), np.nonzero(x.T))
    assert d[d > 99].shape == (0,)
    d[d[:, 0] > 0, 1] = x[x[:, 0] > 0, 1] = d[0, 2].item()
    assert_equal(d, x)


def test_what_needs_no_count_does_not_wait(gpu):
    d, places = clb.asarray([[1, -2], [-3, 4]], "float32"), clb.asarray([9, -9])
    with mock.patch.multiple(transfers, download=None, read_element=None):
        d[d < 0] = 0
        d[:, d[0] > 0] = d[1, 1]
        taken = clb.take(d, places, mode="clip")
    assert_equal(d, [[4, 0], [4, 4]])
    assert_equal(taken, [4, 4])


def test_a_bad_index_writes_nothing(gpu):
    d = clb.zeros((2, 3), "float32")
    for key in (([0, 1], clb.asarray([0, 3])), np.ones(3, bool), ([0, 1], [0, 1, 2])):
        with pytest.raises(IndexError):
            d[key] = [1]
    assert not d.any()

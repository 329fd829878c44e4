"""Large integers keep their digits where float32 stands in for float64."""

import numpy as np
import pytest

import clblas_py as clb
from tests.conftest import disguised
from tests.support.programs import assert_same, evaluate, lines

TIMES = (
    "h = 1_700_000_001 + np.array([0, 1, 3, 4, 6, 7]); t = A(h); f = A([1, 0, 3, 9, 0, 6], 'f4')"
)
PROGRAMS = """
    xp.pad(t, 1, "mean"), xp.pad(-t, 1, "mean", stat_length=2), xp.pad(t + 1, 1, "mean")
    xp.pad(t, 1, "median"), xp.pad(t.reshape(2, 3).astype("u4"), 1, "median")
    xp.pad(A([127, 126] * 99, "i1"), 1, "mean"), xp.pad(t, 1, "maximum")
    xp.mean(t, dtype=int), xp.mean(-t, dtype=int, where=f > 0), xp.mean(t, dtype="u8")
    xp.mean(t.reshape(2, 3), 0, "i4"), xp.mean(xp.ones(300, "i1"), dtype="i1")
    xp.histogram2d(t, f, 2)[0].astype(int), xp.histogramdd([f, t], 3)[0].astype(int)
    [xp.rint(6 * xp.gradient(f, at)) + 0 for at in (t, h, h * 1.0, [*t], t[::-1].astype("u8"))]
"""


@pytest.mark.parametrize("code", lines(PROGRAMS))
def test_as_numpy(code):
    with clb.use_device(disguised(fp64=False)):
        assert_same(*(evaluate(f"{TIMES}; {code}", xp) for xp in (clb, np)))


def test_unsigned_sums_at_places_and_timestamps():
    with clb.use_device(disguised(fp64=False)):
        sums, times = clb.asarray([2**24], "uint64"), clb.asarray([0, 2, 4]) + 1_700_000_000
        clb.add.at(sums, [0, 0, 0], 1)
        assert sums.tolist() == [2**24 + 3]
        assert clb.interp(times + 1, times, [0, 10, 20]).tolist() == [5, 15, 20]

"""A call is recorded and replayed, and must then still follow its own values and numbers."""

import numpy as np
import pytest

import clblas_py as clb
from tests.support.programs import assert_same, lines

# `x`, `i` and `b` are reversed views of floats, indices and bools, and `s` is a Python float.
PROGRAMS = """
    xp.select([b, i > 2], [x, s], -s), xp.choose(i % 2, [x, s])
    xp.copyto(x, x[::-1], where=b), xp.putmask(x, i > 3, s)
    xp.fill_diagonal(x.reshape(2, 3), s), xp.add(x, s, out=x[::-1], where=b).copy()
    xp.insert(x, 2, s), xp.pad(x, 1, constant_values=s), xp.pad(x, 0), xp.resize(x, 6)
    xp.sum(x, where=b, initial=s), xp.nan_to_num(xp.where(b, x, np.nan), nan=s)
    xp.repeat([1.0, -1.0], 3), xp.r_[x, s], xp.full_like(x, s)
    (x * s).view("i4") >> 3, (x + s).view("u1")[3::4] + 1
"""


@pytest.mark.parametrize(
    "wrap",
    [lambda f: f, pytest.param(clb.compile, marks=pytest.mark.slow)],
    ids=["plain", "compile"],
)
@pytest.mark.parametrize("code", lines(PROGRAMS))
def test_other_values(code, wrap):
    ours, theirs = (eval(f"lambda x, i, b, s: ({code})", {"xp": xp, "np": np}) for xp in (clb, np))
    ours, rng = wrap(ours), np.random.default_rng(0)
    for s in (1.5, 2.5, -2.0, 0.0):
        host = [rng.integers(-9, 9, 6).astype("f4"), rng.integers(6, size=6), rng.random(6) < 0.5]
        arrays = [clb.asarray(each[::-1])[::-1] for each in host]
        results = ours(*arrays, s)
        assert_same(results, theirs(*host, s))
        for result in results:  # This must reach neither an operand nor a later call's result.
            if type(result) is clb.Array:
                result[...] = 77
        assert_same(arrays, host)

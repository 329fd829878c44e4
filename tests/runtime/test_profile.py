"""`clb.profile` puts each cost on the line of the user's code that caused it."""

import linecache
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special

import clblas_py as clb
from clblas_py.runtime import profiling
from tests.support.checks import assert_equal


def by_text(profile):
    return {linecache.getline(*line).strip(): cost for line, cost in profile.lines.items()}


def test_each_cost_is_on_its_own_line(gpu):
    @clb.elementwise
    def twice(x):
        return x + x + 0 * 12345

    with clb.profile() as p:
        x = clb.asarray(np.ones(100, "float32"))
        y = x * 2 + 1
        z = y.sum()
        total = float(z)
        scipy.special.softmax(np.asarray(y))
        w = twice(y)
        y += 1
    costs = by_text(p)
    assert (total, w[0], y[0]) == (300, 6, 4)
    assert costs['x = clb.asarray(np.ones(100, "float32"))'].uploaded_bytes == 400
    assert [costs[x].launches for x in ("y = x * 2 + 1", "z = y.sum()", "y += 1")] == [1, 1, 1]
    assert costs["y = x * 2 + 1"].device_seconds > 0
    assert costs["total = float(z)"] == profiling.Cost(downloads=1, downloaded_bytes=4, waits=1)
    dragged = costs["scipy.special.softmax(np.asarray(y))"]
    assert (dragged.downloaded_bytes, dragged.waits, dragged.launches) == (400, 1, 0)
    assert costs["w = twice(y)"].builds == 1

    heading, *rows = str(p).splitlines()
    assert heading.split()[-2:] == ["waits", "line"]
    totals = [float(row.split()[0]) for row in rows]
    assert totals == sorted(totals, reverse=True)
    assert any("(400 B)" in row and "test_profile.py:" in row for row in rows)


def test_other_threads_count_and_an_error_ends_it():
    def work():
        return (x + 1).get()

    def fail():
        with clb.profile() as profiles[0], ThreadPoolExecutor(1) as threads:
            assert_equal(threads.submit(work).result(), [2, 2])
            raise KeyError

    x, profiles = clb.ones(2, "float32"), [None]
    with pytest.raises(KeyError):
        fail()
    assert by_text(profiles[0])["return (x + 1).get()"].launches == 1
    assert profiling.active is None

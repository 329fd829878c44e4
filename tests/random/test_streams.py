"""The generator's bits, its distributions, and its stream."""

import copy

import numpy as np
import pytest
import scipy.stats

import clblas_py as clb
from clblas_py.ops.elementwise import Config
from clblas_py.runtime.programs.templates import render
from tests.support.checks import assert_equal

LEVEL = 1e-3  # The seeds are fixed, so a test that passes once always does.


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [
        ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((2**32 - 1,) * 4, (2**32 - 1,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_the_published_vectors_of_random123(gpu, counter, key, expected):
    named = {"distribution": "integer", "dtype": np.dtype("uint32"), "per_block": 1}
    source = render("random/philox", config=Config(False, 1, 1), **named)
    source += (
        """kernel void once(global block_t *x, uint2 key) { *x = philox(*x, as_ulong(key)); }"""
    )
    block = np.uint32(counter)
    clb.compile_opencl(source).once.over(1)(block, key)
    assert_equal(block, expected)


def test_a_seed_gives_the_same_numbers_on_every_device(device):
    rng = clb.random.default_rng(1)
    assert rng.integers(-5, 1000, 3).tolist() == [344, 539, 387]
    assert (rng.random(5, "float32") * 2**24).tolist() == [
        9248109,
        14816794,
        9584289,
        13202572,
        6721824,
    ]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_have_their_distributions(dtype):
    rng = clb.random.default_rng(0)
    uniform, normal = rng.random(200_001, dtype).get(), rng.standard_normal(200_001, dtype).get()
    assert (uniform.dtype, normal.dtype) == (dtype, dtype)
    assert 0 <= uniform.min() <= uniform.max() < 1
    assert scipy.stats.kstest(uniform, "uniform").pvalue > LEVEL
    assert scipy.stats.kstest(normal, "norm").pvalue > LEVEL
    assert scipy.stats.pearsonr(normal[1:] ** 2, normal[:-1] ** 2).pvalue > LEVEL


def test_parameters_broadcast(gpu):
    rng = clb.random.default_rng(0)
    assert (
        scipy.stats.kstest(rng.uniform([0, 2], 5, (500, 2)).get()[:, 1], "uniform", (2, 3)).pvalue
        > LEVEL
    )
    assert (
        scipy.stats.kstest(rng.normal(3, 2, 500).get(), scipy.stats.norm(3, 2).cdf).pvalue > LEVEL
    )
    assert rng.normal().shape == ()
    assert abs(rng.uniform(np.int8(-100), np.int8(100), 50)).max() <= 100


def test_integers_are_even(gpu):
    rng = clb.random.default_rng(0)
    counts = np.bincount(rng.integers(-128, 127, 3000, "int8", endpoint=True).get().view("u1"))
    assert len(counts) == 256
    assert scipy.stats.chisquare(counts).pvalue > LEVEL
    wide = rng.integers(3 << 62, size=1000, dtype="uint64").get()  # A modulo would be biased here.
    assert scipy.stats.kstest(wide / float(3 << 62), "uniform").pvalue > LEVEL


def test_permutations_and_choices(gpu):
    rng, p = clb.random.default_rng(0), [0.5, 0, 0.2, 0.3]
    x = np.arange(40).reshape(2, 20)
    rng.shuffle(x, axis=1)
    assert_equal(np.sort(x), np.arange(40).reshape(2, 20))
    assert_equal(x[1], x[0] + 20)
    assert x[0].tolist() != [*range(20)]
    counts = np.bincount(rng.choice(4, 1000, p=p).get())
    assert counts[1] == 0
    assert scipy.stats.chisquare(counts[[0, 2, 3]], [500, 200, 300]).pvalue > LEVEL
    assert sorted(rng.choice([5, 6, 7, 8], 3, False, p).tolist()) == [5, 7, 8]
    assert len({*rng.choice(9, (2, 4), False).get().flat}) == 8
    for bad in (
        lambda: rng.choice(4, 4, False, p),
        lambda: rng.choice(2, p=[0.5, 0.6]),
        lambda: rng.integers(0),
    ):
        with pytest.raises(ValueError, match=r"can't draw|sum to 1|empty"):
            bad()


def test_a_few_of_many_are_drawn_without_replacement(gpu):
    rng = clb.random.default_rng(0)
    chosen = rng.choice(10**12, 200, replace=False).get()
    assert scipy.stats.kstest(chosen / 10**12, "uniform").pvalue > LEVEL
    chosen = rng.choice(20_000, 1000, replace=False).get()  # About 25 of these draws are repeats.
    assert len({*chosen}) == 1000
    assert scipy.stats.kstest(chosen / 20_000, "uniform").pvalue > LEVEL
    assert scipy.stats.pearsonr(chosen, range(1000)).pvalue > LEVEL


@pytest.mark.parametrize("bounds", [(-1e308, 1e308), (0, np.inf), (np.nan, 1.0)])
def test_uniform_refuses_a_range_that_is_not_finite(bounds):
    with pytest.raises(OverflowError, match="finite"):
        clb.random.default_rng(0).uniform(*bounds)


def test_the_stream_advances_inside_a_compiled_function(gpu):
    rng = clb.random.default_rng(0)
    twin = copy.deepcopy(rng)

    def step(source, scale):
        source.random(3)  # It is unused, but takes its numbers all the same.
        return source.normal(0, scale, 5) - source.normal(0, scale, 5)

    compiled = clb.compile(lambda scale: step(rng, scale))
    for scale in (1.0, 2.0, 2.0):
        assert_equal(compiled(scale), step(twin, scale))
    assert len(compiled._histories.recordings) == 1
    unseeded = clb.compile(lambda: clb.random.default_rng().integers(2**62))
    assert unseeded() != unseeded()

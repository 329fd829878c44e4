"""NumPy's signatures, shapes, dtypes and errors, and the state of the generators."""

import copy
import inspect
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import clblas_py as clb
from clblas_py.core.array_scalar import ArrayScalar
from tests.conftest import disguised
from tests.random.test_distributions import LAWS, LEVEL
from tests.support.checks import assert_equal, run_python
from tests.support.programs import assert_as_numpy, evaluate, lines

CLASSES = ["Generator", "RandomState"]
BIT_GENERATORS = {"BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"}


@pytest.mark.parametrize("kind", CLASSES)
def test_the_methods_have_numpys_signatures(kind):
    ours, theirs = getattr(clb.random, kind), getattr(np.random, kind)
    names = {name for name in dir(theirs) if name[0] != "_"}
    assert {name for name in dir(ours) if name[0] != "_"} == names
    names.discard("bit_generator")
    for name in names if np.__version__ >= "2.4" else ():  # Earlier ones have no signatures.
        assert inspect.signature(getattr(ours, name)) == inspect.signature(getattr(theirs, name))


def test_only_bit_generators_are_left_out():
    assert set(np.random.__all__) - BIT_GENERATORS == set(clb.random.__all__)
    assert clb.random.SeedSequence is np.random.SeedSequence
    for owner, name in [(clb.random, "PCG64"), (clb.random.default_rng(0), "bit_generator")]:
        with pytest.raises(AttributeError, match="one by one on the host"):
            getattr(owner, name)
    for make in (clb.random.default_rng, clb.random.RandomState):
        with pytest.raises(TypeError, match="one by one on the host"):
            make(np.random.PCG64(0))


def outcome(draw, *args):
    """The kind of error, or else the result's shape, its dtype, and whether it is a scalar."""
    try:
        with np.errstate(all="ignore"):
            x = draw(*args)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        return type(error)
    is_scalar = isinstance(x, ArrayScalar) or not isinstance(x, clb.Array | np.ndarray)
    return np.shape(x), np.asarray(x).dtype, is_scalar


@pytest.mark.parametrize("name", LAWS)
def test_parameters_are_taken_and_refused_as_in_numpy(name):
    ours, theirs = (getattr(xp.random.default_rng(0), name) for xp in (clb, np))
    ordinary = LAWS[name][1]
    for size in (None, 0, 2, (2, 1), -1, 1.0):
        assert outcome(ours, *ordinary, size) == outcome(theirs, *ordinary, size)
    odd = [0, -1, -0.0, 1, 1.5, np.nan, np.inf, 1j]
    for i, value in itertools.product(range(len(ordinary)), odd):
        for given in (value, np.array([value, ordinary[i]])):
            parameters = [*ordinary[:i], given, *ordinary[i + 1 :]]
            expected = outcome(theirs, *parameters)
            assert outcome(ours, *parameters) == expected, parameters
        parameters[i] = clb.asarray(given)
        assert outcome(ours, *parameters) == expected, parameters


@pytest.mark.parametrize(
    "draw",
    lines("""
        rng.normal([1, 2], [[1], [2], [3]])
        rng.normal([1, 2], 1, 3)
        rng.normal([1, 2], 1, (2, 1))
        rng.normal([1, 2], [1, 2, 3])
        rng.normal([x[0], 2], x[1])
        rng.gamma(A([], "f"), 2)
        rng.poisson(m.T[::-1], (3, 2, 2))
        rng.poisson(1e19)
        rng.binomial([10.0], np.float32(0.5))
        rng.binomial(A(3), x / 4)
        rng.negative_binomial(2**62, 0.1)
        rng.hypergeometric(10**9, 1, 1)
        rng.hypergeometric([3, 4], 2, 6)
        rng.random(2, "int32")
        rng.random(2, "f")
        rng.random(out=x)
        rng.random(2, "f", x)
        rng.random(dtype="f", out=x)
        rng.standard_normal(out=np.empty(3))
        rng.standard_exponential(3, "f", "inv", x)
        rng.standard_gamma([1, 2], out=xp.empty(3))
        rng.standard_gamma(A([1.0, 2]), dtype="f", out=m)
        rng.integers(1e3)
        rng.integers([1, 2], [[3], [4]], dtype="int8")
        rng.integers([0], [256], dtype="uint8")
        rng.integers([0], A([257]), dtype="uint8")
        rng.integers(A([-1]), 5, dtype="uint64")
        rng.integers([0], [2**63])
        rng.integers([0], [2**63], endpoint=True)
        rng.integers([0], [2**64 + 1], dtype="uint64")
        rng.integers([0, 1], 1)
        rng.integers([0, 1], 1, dtype=bool, endpoint=True)
        rng.integers(A([3]).sum())
        rng.integers(2, dtype=float)
        rng.integers(2, dtype=">i4")
        rng.choice(3.0)
        rng.choice([], 1)
        rng.choice([], 0)
        rng.choice(3, -2, False)
        rng.choice(m, (3, 1), axis=1, shuffle=False)
        rng.choice([x[0], x[1]])
        rng.permutation(1.2)
        rng.permutation(m, 2)
        rng.permuted(m, axis=-1)
        rng.permuted(m, out=x)
        rng.permuted(m, out=xp.empty((2, 2), int))
        rng.shuffle([[1], [2]], 1)
        rng.shuffle(A(3))
        rng.shuffle((1, 2))
        rng.dirichlet([[1, 2]])
        rng.dirichlet([1, -1])
        rng.dirichlet([], 2)
        rng.dirichlet([1], (2, 3))
        rng.multinomial(2, 0.5)
        rng.multinomial(2, [])
        rng.multinomial(2, [1.0], 3)
        rng.multinomial(-1, [0.5, 0.5])
        rng.multinomial(2, [0.7, 0.7, 0])
        rng.multinomial(2, A([0.7, 0.7, 0]))
        rng.multinomial(2, [0.5, nan])
        rng.multinomial([2, 2], [0.3, 0.7], (2, 1))
        rng.multinomial([[1], [2]], m / 10)
        rng.multivariate_hypergeometric(10, 4)
        rng.multivariate_hypergeometric([2, 3], 6)
        rng.multivariate_hypergeometric([2, 3], 1.0)
        rng.multivariate_hypergeometric(A([2, -1]), 1)
        rng.multivariate_hypergeometric([2.5, 3], 1)
        rng.multivariate_hypergeometric([999999999, 101], 5)
        rng.multivariate_hypergeometric([2**63 - 100, 101], 5, method="count")
        rng.multivariate_hypergeometric([2, 3], 1, method="other")
        rng.multivariate_hypergeometric([], 0, 2)
        rng.multivariate_hypergeometric(A([2, 3, 1]), 4, (2, 1), "count")
        rng.multivariate_normal([0], m)
        rng.multivariate_normal(m, m)
        rng.multivariate_normal([0, 1j], m)
        rng.multivariate_normal([0, 0], m, check_valid="other")
        rng.multivariate_normal([0, 0], m, method="other")
        xp.random.rand()
        xp.random.rand((2, 3))
        xp.random.randn(2, 0)
        xp.random.ranf(2)
        xp.random.sample((1, 2))
        xp.random.randint(3, size=2, dtype="uint8")
        xp.random.randint(0)
        xp.random.uniform(2, 1)
        xp.random.choice(m)
        xp.random.dirichlet([0, 1])
        xp.random.hypergeometric(3, 3, 0)
        xp.random.hypergeometric(2**40, 2**41, 9)
        xp.random.RandomState([1, 2]).tomaxint(2)
        xp.random.RandomState(-1)
        xp.random.RandomState(2**32)
        xp.random.RandomState(0.5)
        xp.random.RandomState([[1, 2]])
        xp.random.RandomState(np.array([], int))
        xp.random.default_rng(-1)
        xp.random.default_rng(0.5)
    """),
)
def test_shapes_dtypes_and_errors_are_numpys(draw):
    code = f"rng = xp.random.default_rng(0); {draw}"
    assert outcome(evaluate, code, clb) == outcome(evaluate, code, np)


@pytest.mark.parametrize(
    "draw",
    lines("""
        binomial([0, 5, 5], [0.5, 0, 1])
        poisson(0, 2)
        gamma([0, inf, nan], 1)
        beta(nan, [0.5, 2])
        weibull(0, 2)
        laplace(1, 0)
        geometric([1, 1e-300])
        logseries(0)
        zipf([2000, inf])
        hypergeometric([0, 4, 4, 0], [3, 0, 3, 0], [2, 2, 7, 0])
        negative_binomial(3, 1, 2)
        noncentral_chisquare([0.5, 2], nan)
        vonmises([0, nan], [nan, 1])
        vonmises(1, inf)
        dirichlet([0, 0], 2)
        multinomial(7, [0, 1, 0])
        multinomial(7, [0, 0, 0])
        multivariate_hypergeometric([2, 0, 3], 5)
        integers([-128, 127], [-127, 128], dtype="int8")
    """),
)
def test_certain_results_are_numpys(draw):
    assert_as_numpy(f"xp.asarray(xp.random.default_rng(0).{draw})")


def test_each_line_is_permuted_by_itself():
    rng, x = clb.random.default_rng(0), clb.tile(clb.arange(3), (600, 1))
    assert rng.permuted(x, axis=1, out=x) is x
    orders, counts = np.unique(x.get(), axis=0, return_counts=True)
    assert_equal(orders, [*itertools.permutations(range(3))])
    assert stats.chisquare(counts).pvalue > LEVEL
    items = [*"abcdefghij"]
    rng.shuffle(items)
    assert items != sorted(items) == [*"abcdefghij"]


def test_bytes_are_even():
    data = clb.random.default_rng(0).bytes(10_001)
    assert (type(data), len(data)) == (bytes, 10_001)
    assert stats.chisquare(np.bincount([*data], minlength=256)).pvalue > LEVEL


def test_seeds_of_every_kind():
    def first(seed):
        return int(clb.random.default_rng(seed).integers(2**62))

    sequence = np.random.SeedSequence([1, 2])
    alike = [
        [1, 2],
        np.array([1, 2]),
        clb.asarray([1, 2]),
        sequence,
        clb.random.RandomState([1, 2]),
    ]
    assert len({*map(first, alike)}) == 1
    assert first(np.random.default_rng(0)) == first(np.random.default_rng(0)) != first(0)
    parent = clb.random.default_rng(0)
    children = [*parent.spawn(2), *copy.deepcopy(parent).spawn(1)]
    assert [*map(first, children)] == [*map(first, np.random.SeedSequence(0).spawn(3))]


@pytest.mark.parametrize("kind", CLASSES)
def test_a_copy_goes_on_by_itself(kind):
    rng = getattr(clb.random, kind)(0)
    rng.random(3)
    copies = [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    expected = rng.random(3)
    for each in copies:
        assert_equal(each.random(3), expected)


def test_a_pickle_of_the_last_release_is_read():
    rng = clb.random.Generator.__new__(clb.random.Generator)
    rng.__setstate__(clb.random.default_rng(1).__getstate__()[:2])
    assert rng.integers(-5, 1000, 3).tolist() == [344, 539, 387]


@pytest.mark.parametrize("legacy", [True, False])
def test_a_state_is_restored(legacy):
    clb.random.rand(5)
    state, expected = clb.random.get_state(legacy), clb.random.randn(3)
    for owner in (clb.random, clb.random.RandomState()):
        owner.set_state(state)
        assert_equal(owner.randn(3), expected)
    with pytest.raises(ValueError, match="not NumPy's"):
        clb.random.set_state(np.random.RandomState(0).get_state(legacy))


def test_the_legacy_conventions():
    clb.random.seed(3)
    assert_equal(clb.random.rand(2, 3), clb.random.default_rng(3).random((2, 3)))
    assert {*clb.random.random_integers(3, size=99).tolist()} == {1, 2, 3}
    assert {*clb.random.randint(3, size=99).tolist()} == {0, 1, 2}


def test_the_functions_draw_other_numbers_on_another_device():
    clb.random.seed(0)
    here = clb.random.randint(2**62, size=9)
    with clb.use_device(disguised(fp64=False)) as other:
        there = clb.random.randint(2**62, size=9)
    assert there.device is other
    assert not {*here.tolist()} & {*there.tolist()}


def test_importing_and_seeding_open_no_device():
    code = "import os, sys; os.environ['CLBLAS_PY_DEVICE'] = 'there is none'; import clblas_py"
    result = run_python("-c", f"{code}; clblas_py.random.seed(0); print('done')")
    assert result.stdout.strip() == "done", result.stderr


def test_a_compiled_function_follows_the_stream_and_its_seeds():
    def step(scale):
        return clb.random.gamma(scale, 2, 3) + clb.random.poisson(clb.random.rand(3) * scale)

    def run(function):
        results = []
        for seed in (0, 1, 0):
            clb.random.seed(seed)
            results += [function(scale).get() for scale in (1.0, 2.0, 30.0)]
        return np.array(results)

    compiled = clb.compile(step)
    assert_equal(run(compiled), run(step))
    assert compiled._histories.recordings
    with pytest.raises(ValueError, match="negative"):
        compiled(-1.0)


def test_a_compiled_function_that_seeds_or_spawns_does_so_at_each_call():
    rng = clb.random.default_rng(0)
    seeded = clb.compile(lambda: (clb.random.seed(0), clb.random.rand())[1])
    spawning = clb.compile(lambda: rng.spawn(1)[0].random())
    assert len({float(seeded()) for _ in range(3)}) == 1
    assert len({float(spawning()) for _ in range(3)}) == 3


def test_threads_share_out_the_stream():
    rng = clb.random.default_rng(0)
    expected = copy.deepcopy(rng).gamma(2, size=200).get()
    with ThreadPoolExecutor(4) as threads:
        drawn = [*threads.map(lambda _: rng.gamma(2, size=2).get(), range(100))]
    assert_equal(np.sort(drawn, None), np.sort(expected))

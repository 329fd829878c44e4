"""Each distribution against SciPy's, at ordinary and extreme parameters."""

import numpy as np
import pytest
from scipy import special, stats

import clblas_py as clb
from clblas_py.ops.philox import SAMPLERS
from tests.conftest import disguised
from tests.support.checks import assert_equal

LEVEL = 1e-5  # of each of some hundreds of tests. The seeds are fixed, so one that passes stays so.
SIZE = 100_000


class Zipf:
    """It ends at the largest int64, as NumPy's does. SciPy's would sum its terms one by one."""

    def __init__(self, a):
        self.a = a

    def cdf(self, k):
        whole, below, beyond = (special.zeta(self.a, x) for x in (1, k + 1.0, 2.0**63))
        return (whole - below) / (whole - beyond)


class Logseries:
    def __init__(self, p):
        self.p = p

    def cdf(self, k):
        return np.cumsum(stats.logser.pmf(np.arange(k.max() + 1), self.p))[k]


def poisson(lam):
    """SciPy's is inaccurate for a huge mean, where the normal is within lam^-1/2 of the truth."""
    return stats.poisson(lam) if lam < 1e10 else stats.norm(lam, lam**0.5)


def binomial(n, p):
    return stats.binom(n, p) if n * p < 1e12 else stats.norm(n * p, (n * p * (1 - p)) ** 0.5)


def hypergeometric(good, bad, count):
    law = stats.hypergeom(good + bad, good, count)
    return law if count < 1e8 else stats.norm(law.mean() - 0.5, law.std())


# Each method's law, and parameters for it, of which the first are ordinary.
LAWS = {
    "beta": (stats.beta, (2, 5), (0.5, 0.5), (0.3, 4), (1, 1), (1e-3, 1e-3), (1e4, 3e4), (2, 1e9)),
    "binomial": (
        *(binomial, (100, 0.3), (1, 0.5), (7, 0.9), (20, 0.5), (19, 0.5), (1000, 0.999)),
        *((10**12, 1e-11), (10**12, 2e-12), (10**9, 0.25), (10**11, 1 - 2**-33), (2**44, 0.5)),
    ),
    "chisquare": (stats.chi2, (3,), (0.1,), (1e4,)),
    "exponential": (lambda scale: stats.expon(0, scale), (2,)),
    "f": (stats.f, (5, 9), (0.02, 0.03), (1e4, 1e4)),
    "gamma": (
        lambda shape, scale: stats.gamma(shape, 0, scale),
        *((2.5, 3), (1, 1), (0.4, 1), (0.999, 1), (1e-2, 1), (1e-5, 1), (1e7, 1)),
    ),
    "geometric": (stats.geom, (0.2,), (0.999,), (1e-12,)),
    "gumbel": (stats.gumbel_r, (1, 2)),
    "hypergeometric": (
        *(hypergeometric, (30, 50, 20), (1, 1, 1), (5, 2, 4), (50, 30, 70), (3, 1000, 40)),
        *((100, 10**8, 10**7), (9 * 10**8, 10**8, 30), (2**29, 2**29, 2**28)),
    ),
    "laplace": (stats.laplace, (1, 2)),
    "logistic": (stats.logistic, (1, 2)),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, 0, np.exp(mean)), (1, 0.5)),
    "logseries": (Logseries, (0.8,), (0.01,), (0.9999,)),
    "negative_binomial": (stats.nbinom, (4, 0.3), (0.1, 0.5), (3, 1e-10), (1e6, 0.999)),
    "noncentral_chisquare": (stats.ncx2, (3, 2), (0.5, 4), (1, 1), (0.2, 1e5), (4, 0)),
    "noncentral_f": (stats.ncf, (3, 20, 2), (0.5, 2, 30)),
    "normal": (stats.norm, (1, 2)),
    "pareto": (stats.lomax, (3,), (0.1,), (1e9,)),
    "poisson": (poisson, (30,), (1e-3,), (1,), (9.99,), (10,), (1234.5,), (1e9,), (2.0**50,)),
    "power": (stats.powerlaw, (3,), (0.05,)),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), (2,)),
    "standard_cauchy": (stats.cauchy, ()),
    "standard_exponential": (stats.expon, ()),
    "standard_gamma": (stats.gamma, (7,)),
    "standard_t": (stats.t, (4,), (0.05,), (1e12,)),
    "triangular": (
        lambda left, mode, right: stats.triang((mode - left) / (right - left), left, right - left),
        *((-1, 0, 3), (0, 0, 1), (0, 1, 1)),
    ),
    "uniform": (lambda low, high: stats.uniform(low, high - low), (-1, 3)),
    "vonmises": (lambda mu, kappa: stats.vonmises(kappa), (0, 2), (0, 1e-9), (0, 40), (0, 1e8)),
    "wald": (
        lambda mean, scale: stats.invgauss(mean / scale, 0, scale),
        *((2, 3), (1e9, 1), (1, 1e4)),
    ),
    "weibull": (stats.weibull_min, (1.5,), (0.1,)),
    "zipf": (Zipf, (2,), (1.1,), (1.0001,), (8,)),
}
# float32 can't hold these parameters, or tell their numbers apart.
IN_FLOAT64 = [
    ("poisson", (1e15,)),
    ("poisson", (9e18,)),
    ("binomial", (2**62, 0.3)),
    ("gamma", (1e20, 1)),
    ("beta", (1e10, 1e10)),
    ("vonmises", (0, 1e100)),
]
# These have a kernel each, and `f` takes the logarithms of gamma numbers.
SAMPLED = (
    "beta binomial f gamma hypergeometric logseries noncentral_chisquare poisson vonmises zipf"
)


def assert_follows(x, name, parameters):
    """Pearson's test, on bins that hold like shares of NumPy's sample, and smaller ones far out."""
    theirs = getattr(np.random.default_rng(0), name)(*parameters, size=x.size)
    assert x.dtype.kind == theirs.dtype.kind
    assert not np.isnan(x).any()
    tail = 20 / x.size
    shares = [tail, *np.linspace(0, 1, min(x.size // 50, 40))[1:-1], 1 - tail]
    edges = np.quantile(theirs, shares, method="lower")
    if x.dtype.kind == "f":  # An edge must not lie where the numbers underflow or are coarse.
        limits = np.finfo(x.dtype)
        edges = np.clip(edges, -limits.max / 2, limits.max / 2)
        edges[abs(edges) < limits.tiny / limits.eps] = limits.tiny / limits.eps
        edges[(edges > 1 - 1e4 * limits.eps) & (name == "beta")] = 1 - 1e4 * limits.eps
        edges = edges.astype(x.dtype).astype(float)
    edges = np.unique(edges)
    counts = np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1)
    if x.dtype == np.float32:  # Numbers up to here are rounded to the edge.
        edges += abs(np.spacing(np.float32(edges))).astype(float) / 2
    expected = x.size * np.diff([0, *LAWS[name][0](*parameters).cdf(edges), 1])
    is_possible = expected > 1e-6
    assert not counts[~is_possible].any()
    counts, expected = counts[is_possible], expected[is_possible]
    statistic = ((counts - expected) ** 2 / expected).sum()
    assert statistic < stats.chi2.isf(LEVEL, max(len(counts) - 1, 1)), (name, parameters)


@pytest.fixture(params=["float64", pytest.param("float32", marks=pytest.mark.slow)])
def rng(request):
    device = clb.current_device() if request.param == "float64" else disguised(fp64=False)
    return clb.random.default_rng(0, device)


@pytest.mark.parametrize("name", LAWS)
def test_a_distribution_is_scipys(rng, name):
    for parameters in LAWS[name][1:]:
        with clb.transfer_guard():
            x = getattr(rng, name)(*parameters, size=SIZE)
        assert x.dtype in (np.int64, x.device.default_float)
        assert_follows(x.get(), name, parameters)


@pytest.mark.parametrize(("name", "parameters"), IN_FLOAT64)
def test_huge_parameters(name, parameters):
    x = getattr(clb.random.default_rng(0), name)(*parameters, size=SIZE).get()
    assert_follows(x, name, parameters)
    if x.dtype.kind == "i":  # No float has rounded the counts.
        assert stats.chisquare(np.bincount(x % 16)).pvalue > LEVEL


@pytest.mark.parametrize("name", [name for name, (_, first, *_) in LAWS.items() if first])
def test_arrays_as_parameters_give_each_element_its_own(name):
    """A column that has one set of parameters is what that set gives in every place."""
    rows = LAWS[name][1:3] if name != "hypergeometric" else LAWS[name][1:]
    columns = [*zip(*rows, strict=True)]
    for make in (list, np.array, clb.asarray):
        x = getattr(clb.random.default_rng(0), name)(*map(make, columns), size=(9, len(rows))).get()
        for i, row in enumerate(rows):
            alone = getattr(clb.random.default_rng(0), name)(*row, size=x.shape).get()
            np.testing.assert_allclose(x[:, i], alone[:, i], rtol=1e-12, strict=True)


@pytest.mark.parametrize("name", SAMPLED.split())
def test_the_kernels_of_a_gpu(gpu, name):
    parameters = LAWS[name][1]
    first = np.full((1, 3), parameters[0])
    x = getattr(clb.random.default_rng(0), name)(first, *parameters[1:], size=(101, 3))
    assert_follows(x.get().ravel(), name, parameters)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["binomial", "gamma"])
def test_the_split_of_the_work_changes_nothing(name, request):
    def draws():
        rng = clb.random.default_rng(0)
        return [getattr(rng, name)(*LAWS[name][1], size=n).get() for n in sizes]

    sizes = [5000]
    (whole,) = draws()
    request.getfixturevalue("gpu_shaped")
    sizes = [1, 1100, 3899]
    assert_equal(np.concatenate(draws()), whole)


def test_tiny_shapes_give_no_nan(rng):
    tiny = float(np.finfo(rng.random().dtype).tiny)
    for a in (1e-3, 1e-30, 2 * tiny):
        x, parts = rng.beta(a, 3 * a, SIZE).get(), rng.dirichlet([a, 0, 3 * a], SIZE).get()
        np.testing.assert_allclose(parts.sum(1), 1, rtol=4 * np.finfo(x.dtype).eps)
        assert not parts[:, 1].any()
        for first in (x, parts[:, 0]):
            assert ((first >= 0) & (first <= 1)).all()
            assert stats.binomtest((first > 0.5).sum(), SIZE, 0.25).pvalue > LEVEL


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_sampler_ends_whatever_its_parameters(sampler):
    values = {
        "f": [np.nan, np.inf, -np.inf, -1, 0, 5e-324, 1e308],
        "i": [-(2**63), 0, 9, 2**63 - 1],
    }
    grids = np.meshgrid(*(values[kind] for kind in SAMPLERS[sampler][:-1]))
    stream = clb.random.default_rng(0)._stream
    stream.sample(sampler, grids[0].shape, np.dtype(float), [*map(clb.asarray, grids)]).get()


def test_angles_wrap_around(rng):
    x = rng.vonmises(3 + 4 * np.pi, 2, SIZE).get()
    assert abs(x).max() <= x.dtype.type(np.pi)
    assert_follows((x - 3 + np.pi) % (2 * np.pi) - np.pi, "vonmises", (0, 2))


def test_integers_between_arrays(device):
    low, high = np.array([0, 2**63, 2**64 - 3], np.uint64), [2**64, 2**63 + 5, 2**64]
    x = clb.random.default_rng(0).integers(clb.asarray(low), high, (20, 3), np.uint64).get()
    for i in range(3):
        alone = clb.random.default_rng(0).integers(low[i], high[i], (20, 3), np.uint64)
        assert_equal(x[:, i], alone.get()[:, i])


def test_dirichlet(rng):
    alpha = np.array([0.3, 1, 5, 40])
    x = rng.dirichlet(alpha, SIZE).get()
    for part, a in zip(x.T, alpha, strict=True):
        assert_follows(part, "beta", (a, alpha.sum() - a))
    assert_follows(x[:, 1] / (x[:, 1] + x[:, 2]), "beta", (1, 5))


@pytest.mark.parametrize("name", ["multinomial", "multivariate_hypergeometric"])
def test_each_vector_of_counts_has_its_probability(rng, name):
    colors = np.array([4, 0, 5, 3, 6])
    if name == "multinomial":
        x, law = rng.multinomial(3, colors / 18, SIZE), stats.multinomial(3, colors / 18)
    else:
        x = rng.multivariate_hypergeometric(colors, 3, SIZE)
        law = stats.multivariate_hypergeom(colors, 3)
    vectors, counts = np.unique(x.get(), axis=0, return_counts=True)
    assert stats.chisquare(counts, SIZE * law.pmf(vectors)).pvalue > LEVEL


def test_multinomials_broadcast_and_keep_rare_outcomes(rng):
    x = rng.multinomial([[10**12], [0]], [[1 - 1e-11, 1e-11], [0.25, 0]], (5000, 2, 2)).get()
    assert_equal(x.sum(-1), np.broadcast_to([[10**12], [0]], x.shape[:-1]))
    assert_follows(x[:, 0, 0, 1], "binomial", (10**12, 1e-11))
    assert_follows(x[:, 0, 1, 0], "binomial", (10**12, 0.25))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_normal_vectors(rng, method):
    mean, cov = np.array([1, -2, 0]), 1e6 * np.array([[4, 1, -1], [1, 2, 0.5], [-1, 0.5, 3]])
    x = rng.multivariate_normal(mean, cov, SIZE, "raise", method=method).get()
    for direction in [*np.eye(3), np.array([1, -1, 2])]:
        spread = (direction @ cov @ direction) ** 0.5
        assert_follows(x @ direction, "normal", (mean @ direction, spread))
    if method != "cholesky":
        x = rng.multivariate_normal([0, 0], [[1, 1], [1, 1]], 9, "raise", method=method).get()
        assert abs(x[:, 0] - x[:, 1]).max() < 20 * np.finfo(x.dtype).eps ** 0.5
        with pytest.warns(RuntimeWarning, match="semidefinite"):
            rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], method=method)
    with pytest.raises(ValueError, match="definite"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise", method=method)

"""NumPy's `Generator`. The methods that `RandomState` has with the same arguments are inherited.

Shared parameters
-----------------
axis : int
    The axis whose slices change places.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.missing import LeftOut
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.random import arrangements, continuous, discrete, multivariate
from clblas_py.random.draw import NOT_NEGATIVE, Size, Source
from clblas_py.random.stream import Stream, key_of, restored, seed_sequence
from clblas_py.runtime import dry_run


@documented
class Generator(continuous.Continuous, discrete.Discrete, multivariate.Multivariate):
    """A stream of random numbers from Philox-4x32-10. `default_rng` makes one.

    Its counter lives on the device, so the stream advances inside a compiled function too.

    Parameters
    ----------
    seed : int, sequence of ints or numpy.random.SeedSequence, optional
        By default the operating system gives one.
    device : Device, str, int or pyopencl.CommandQueue, optional
        Where the numbers are made, by default on the current device.
    """

    def __init__(self, seed: Any = None, device: DeviceLike | None = None) -> None:
        self._seeds: np.random.SeedSequence | None = None
        if isinstance(seed, Source):
            self._stream = seed._stream
        else:
            self._seeds = seed_sequence(seed)
            self._stream = Stream(key_of(self._seeds), find_device(device))

    def __getstate__(self) -> tuple[Any, ...]:
        return *self._stream.state(), self._seeds

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        key, counter, *seeds = state  # Release 0.2.0 kept no seeds.
        self._stream, self._seeds = restored(key, counter), seeds[0] if seeds else None

    bit_generator = LeftOut()

    def spawn(self, n_children: int) -> list[Self]:
        """New generators whose streams are independent. This one's stream doesn't advance.

        Parameters
        ----------
        n_children : int
            Their count.

        Returns
        -------
        list of Generator
            They are on this one's device.
        """
        if dry_run.is_active():
            raise dry_run.NeedsData("it spawns generators")
        if self._seeds is None:
            raise TypeError("spawn: this generator was not made from a seed")
        with self._stream.lock:
            children = self._seeds.spawn(n_children)
        return [type(self)(seeds, self._stream.device) for seeds in children]

    def random(self, size: Size = None, dtype: DTypeLike = np.float64, out: Any = None) -> Array:
        """Uniform numbers from 0 up to but not including 1.

        Examples
        --------
        >>> x = clb.random.default_rng(0).random((2, 3), clb.float32)
        >>> print(x.shape, x.dtype, ((0 <= x) & (x < 1)).all())
        (2, 3) float32 True
        """
        draw = self._draw("random", size).output(dtype, out)
        return draw.result(draw.uniform())

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Any:
        """Uniform numbers between two bounds.

        Parameters
        ----------
        low, high : <bounds>
        """
        return continuous.uniform(self._draw("uniform", size), low, high, may_fall=False)

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Any = None
    ) -> Array:
        """Normal numbers of mean 0 and variance 1."""
        draw = self._draw("standard_normal", size).output(dtype, out)
        return draw.result(draw.normal())

    def standard_exponential(
        self, size: Size = None, dtype: DTypeLike = np.float64, method: str = "zig", out: Any = None
    ) -> Array:
        """Exponential numbers of mean 1.

        Parameters
        ----------
        method : {"zig", "inv"}
            Both invert the distribution function, which suits a device better than a ziggurat.
        """
        draw = self._draw("standard_exponential", size).output(dtype, out)
        return draw.result(draw.exponential())

    def standard_gamma(
        self, shape: Any, size: Size = None, dtype: DTypeLike = np.float64, out: Any = None
    ) -> Any:
        """Gamma numbers of scale 1."""
        draw = self._draw("standard_gamma", size).output(dtype, out)
        return continuous.standard_gamma(draw, shape)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Any:
        """Integers that are all equally likely.

        Parameters
        ----------
        dtype : <integer_dtype>
        endpoint : bool
            Whether `high` itself may be drawn.

        Examples
        --------
        >>> print(clb.random.default_rng(0).integers(1, [6, 20], (999, 2), endpoint=True).max(0))
        [ 6 20]
        """
        return discrete.integers(self._draw("integers", size), low, high, dtype, endpoint)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Size = None) -> Any:
        """The counts of good items in a sample. Each kind has fewer than 10^9 items."""
        draw = self._draw("hypergeometric", size)
        return discrete.hypergeometric(draw, ngood, nbad, nsample, fewest=0, most=10**9 - 1)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Any:
        """Normal vectors, along one more axis. The call waits for the factors of `cov`.

        Parameters
        ----------
        method : {"svd", "eigh", "cholesky"}
            The factorization. The last is the quickest, and needs a positive definite matrix.

        Examples
        --------
        >>> rng, cov = clb.random.default_rng(0), [[2, 1], [1, 3]]
        >>> x = rng.multivariate_normal([0, 0], cov, 10_000, method="cholesky")
        >>> print((x[:, 0] * x[:, 1]).mean().round())
        1.0
        """
        draw = self._draw("multivariate_normal", size)
        return multivariate.normal(draw, mean, cov, check_valid, tol, method)

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Any:
        """Vectors of k parts that sum to 1, along one more axis. An `alpha` of 0 gives 0."""
        return multivariate.dirichlet(self._draw("dirichlet", size), alpha, NOT_NEGATIVE)

    def multivariate_hypergeometric(
        self, colors: ArrayLike, nsample: int, size: Size = None, method: str = "marginals"
    ) -> Any:
        """The counts of each kind of item in a sample, along one more axis.

        Parameters
        ----------
        colors : (k,) array_like
            The count of items of each kind.
        nsample : int
            The count of items that are drawn, without replacement.
        method : {"marginals", "count"}
            Both draw in the same way. As in NumPy, the first takes fewer than 10^9 items.
        """
        draw = self._draw("multivariate_hypergeometric", size)
        return multivariate.hypergeometric(draw, colors, nsample, method)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """A copy in random order.

        Parameters
        ----------
        x : <population>
        """
        return arrangements.permutation(self._stream, x, axis)

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> Any:
        """A copy in which each line along an axis has a random order of its own.

        Parameters
        ----------
        x : array_like
            The elements.
        axis : int, optional
            By default all elements change places.
        out : Array or ndarray, optional
            Receives the result, and is returned. It may be `x`.
        """
        return arrangements.permuted(self._stream, x, axis, out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array's own elements in random order.

        Parameters
        ----------
        x : <shuffled>
        """
        arrangements.shuffle(self._stream, x, axis)

    def choice(
        self,
        a: Any,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """A random sample.

        Parameters
        ----------
        a : <population>
        p : <weights>
        axis : int
            The axis whose slices are drawn.
        shuffle : bool
            It has no effect: the sample is always in random order.

        Examples
        --------
        >>> rng = clb.random.default_rng(0)
        >>> print(clb.sort(rng.choice([5, 6, 7], 2, replace=False, p=[0.5, 0, 0.5])))
        [5 7]
        """
        return arrangements.choice(self._draw("choice", size), a, replace, p, axis)


@documented
def default_rng(seed: Any = None, device: DeviceLike | None = None) -> Generator:
    """A new stream of random numbers.

    Parameters
    ----------
    seed : int, array_like of ints, SeedSequence, Generator or RandomState, optional
        By default the operating system gives one. A Generator is returned itself, and a
        RandomState shares its stream. One of NumPy's gives its next numbers as the seed.

    Returns
    -------
    Generator
        Its methods give Arrays.

    Examples
    --------
    >>> rng = clb.random.default_rng(0)
    >>> print(clb.sort(rng.permutation(4)))
    [0 1 2 3]
    """
    return seed if isinstance(seed, Generator) else Generator(seed, device)

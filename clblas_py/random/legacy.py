"""NumPy's `RandomState`, on the same streams as `Generator`.

Shared parameters
-----------------
seed : int or array_like of ints, optional
    Each is from 0 to 2^32 - 1. By default the operating system gives one.
args : ints
    The extent of each axis. With none, the result is a scalar.
"""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.functions.composing import downloaded
from clblas_py.random import arrangements, continuous, discrete, multivariate
from clblas_py.random.draw import POSITIVE, Size
from clblas_py.random.stream import Stream, key_of, restored, seed_sequence

_ALGORITHM = "Philox4x32"


def _key(seed: Any) -> np.uint64:
    if seed is not None and not isinstance(seed, np.random.BitGenerator):
        words = np.asarray(downloaded(seed))
        if words.size and words.dtype.kind not in "biuO":
            raise TypeError(f"the seed must hold integers, got {words.dtype}")
        if not words.size or words.ndim > 1 or not np.all((words >= 0) & (words < 2**32)):
            raise ValueError("the seed must be one or more integers from 0 to 2**32 - 1")
        seed = words.tolist()
    return key_of(seed_sequence(seed))


@documented
class RandomState(continuous.Continuous, discrete.Discrete, multivariate.Multivariate):
    """NumPy's older interface. A seed gives the stream of `default_rng`, and not NumPy's.

    Parameters
    ----------
    seed : int or array_like of ints, optional
        Each is from 0 to 2^32 - 1. By default the operating system gives one.
    device : Device, str, int or pyopencl.CommandQueue, optional
        Where the numbers are made, by default on the current device.

    Examples
    --------
    >>> print(clb.random.RandomState(0).randint(1, 7, 1000).max())
    6
    """

    def __init__(self, seed: Any = None, device: DeviceLike | None = None) -> None:
        self._stream = Stream(_key(seed), find_device(device))

    def __getstate__(self) -> tuple[np.uint64, Array]:
        return self._stream.state()

    def __setstate__(self, state: tuple[np.uint64, Array]) -> None:
        self._stream = restored(*state)

    def seed(self, seed: Any = None) -> None:
        """Start the stream of a seed.

        Examples
        --------
        >>> clb.random.seed(7)
        >>> first = clb.random.rand(3)
        >>> clb.random.seed(7)
        >>> print(clb.random.rand(3) == first)
        [ True  True  True]
        """
        self._stream.restart(_key(seed))

    def get_state(self, legacy: bool = True) -> Any:
        """The key and the place in the stream, for `set_state`. The call waits.

        Parameters
        ----------
        legacy : bool
            Whether the state is a tuple, and not a dict.

        Returns
        -------
        tuple or dict
            It is laid out as NumPy's, but NumPy can't use it.
        """
        key, counter = self._stream.state()
        words, position = np.array([key]), counter.item()
        if legacy:
            return _ALGORITHM, words, position, 0, 0.0
        state = {"key": words, "pos": position}
        return {"bit_generator": _ALGORITHM, "state": state, "has_gauss": 0, "gauss": 0.0}

    def set_state(self, state: Any) -> None:
        """Go back to an earlier place in a stream.

        Parameters
        ----------
        state : tuple or dict
            What `get_state` gave.
        """
        if isinstance(state, dict):
            inner = state.get("state", {})
            state = state.get("bit_generator"), inner.get("key"), inner.get("pos")
        if not isinstance(state, tuple | list):
            raise TypeError(f"set_state: state must be a tuple or a dict, got {type(state)}")
        if len(state) < 3 or state[0] != _ALGORITHM or np.shape(state[1]) != (1,):
            raise ValueError("set_state: state must come from get_state of clblas_py, not NumPy's")
        self._stream.restart(np.uint64(state[1][0]), int(state[2]))

    def random_sample(self, size: Size = None) -> Any:
        """Uniform numbers from 0 up to but not including 1."""
        return self._draw("random_sample", size).uniform()

    random = random_sample

    def rand(self, *args: int) -> Any:
        """Uniform numbers from 0 up to but not including 1.

        Examples
        --------
        >>> clb.random.rand(2, 3).shape
        (2, 3)
        """
        return self._draw("rand", args).uniform()

    def randn(self, *args: int) -> Any:
        """Normal numbers of mean 0 and variance 1.

        Examples
        --------
        >>> print(clb.random.randn(100, 100).std().round())
        1.0
        """
        return self._draw("randn", args).normal()

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Any:
        """Uniform numbers between two bounds, which may come in either order.

        Parameters
        ----------
        low, high : <bounds>
        """
        return continuous.uniform(self._draw("uniform", size), low, high, may_fall=True)

    def standard_normal(self, size: Size = None) -> Any:
        """Normal numbers of mean 0 and variance 1."""
        return self._draw("standard_normal", size).normal()

    def standard_exponential(self, size: Size = None) -> Any:
        """Exponential numbers of mean 1."""
        return self._draw("standard_exponential", size).exponential()

    def standard_gamma(self, shape: Any, size: Size = None) -> Any:
        """Gamma numbers of scale 1."""
        return continuous.standard_gamma(self._draw("standard_gamma", size), shape)

    def randint(self, low: Any, high: Any = None, size: Size = None, dtype: DTypeLike = int) -> Any:
        """Integers that are all equally likely, from `low` up to but not including `high`.

        Parameters
        ----------
        dtype : <integer_dtype>

        Examples
        --------
        >>> print(clb.random.randint(3, size=1000).max())
        2
        """
        return discrete.integers(self._draw("randint", size), low, high, dtype, endpoint=False)

    def random_integers(self, low: Any, high: Any = None, size: Size = None) -> Any:
        """Integers that are all equally likely.

        Parameters
        ----------
        low, high : int or array_like
            The least and the greatest. With one argument, the range runs from 1 to that.
        """
        low, high = (1, low) if high is None else (low, high)
        return discrete.integers(self._draw("random_integers", size), low, high, int, endpoint=True)

    def tomaxint(self, size: Size = None) -> Any:
        """Integers from 0 to the largest int64."""
        return discrete.integers(self._draw("tomaxint", size), 0, 2**63, int, endpoint=False)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Size = None) -> Any:
        """The counts of good items in a sample, which is not empty."""
        draw = self._draw("hypergeometric", size)
        return discrete.hypergeometric(draw, ngood, nbad, nsample, fewest=1, most=2**62 - 1)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
    ) -> Any:
        """Normal vectors, along one more axis. The call waits for the factors of `cov`."""
        draw = self._draw("multivariate_normal", size)
        return multivariate.normal(draw, mean, cov, check_valid, tol, "svd")

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Any:
        """Vectors of k parts that sum to 1, along one more axis. Each `alpha` is positive."""
        return multivariate.dirichlet(self._draw("dirichlet", size), alpha, POSITIVE)

    def permutation(self, x: Any) -> Any:
        """A copy in random order along the first axis.

        Parameters
        ----------
        x : <population>
        """
        return arrangements.permutation(self._stream, x, 0)

    def shuffle(self, x: Any) -> None:
        """Put an array's own elements in random order along the first axis.

        Parameters
        ----------
        x : <shuffled>
        """
        arrangements.shuffle(self._stream, x, 0)

    def choice(
        self, a: Any, size: Size = None, replace: bool = True, p: ArrayLike | None = None
    ) -> Any:
        """A random sample of a vector's elements.

        Parameters
        ----------
        a : <population>
        p : <weights>
        """
        draw = self._draw("choice", size)
        if len(shape := np.shape(draw.data("a", a))) > 1:
            raise ValueError(f"choice: a must have at most one axis, got shape {shape}")
        return arrangements.choice(draw, a, replace, p, 0)


def shared_state() -> RandomState:
    """The state behind the module's functions. It opens no device until it draws."""
    state = RandomState.__new__(RandomState)
    state._stream = Stream(np.uint64(int.from_bytes(os.urandom(8))), None)
    return state

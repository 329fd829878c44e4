"""Random numbers on a device, with the methods of `numpy.random.Generator`.

The streams are not NumPy's. A seed gives the same integers and uniform numbers on every device.

Shared parameters
-----------------
size : int or tuple of ints, optional
    The shape of the result. By default that of the other arguments, so 0-d for numbers.
dtype : {float32, float64}, optional
    By default float64, or float32 on a device without it.
axis : int
    The axis whose slices change places.

Returns
-------
Array
    On the generator's device.
"""

import copy
import operator
import threading
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.host import require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import one_axis
from clblas_py.functions.creation import arange, asarray, empty, zeros
from clblas_py.functions.indexing import take_unchecked
from clblas_py.functions.sorting import argsort, searchsorted, sorted_with_order
from clblas_py.functions.statistical import cumsum
from clblas_py.ops import philox
from clblas_py.runtime import dry_run
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64
from clblas_py.runtime.memory import transfers
from clblas_py.runtime.memory.layout import broadcast_shapes
from clblas_py.runtime.programs.variables import sample

__all__ = ["Generator", "default_rng"]


@documented
class Generator:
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
        if seed is None and dry_run.is_active():
            raise dry_run.NeedsData("it makes a generator with no seed")
        seeds = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        self._key = np.uint64(seeds.generate_state(1, np.uint64)[0])
        self._counter = zeros((), "uint64", find_device(device))
        self._lock = threading.Lock()

    def __getstate__(self) -> tuple[np.uint64, Array]:
        return self._key, self._counter

    def __setstate__(self, state: tuple[np.uint64, Array]) -> None:
        self._key, self._counter, self._lock = state[0], state[1].copy(), threading.Lock()

    def _draw(
        self, distribution: philox.Distribution, size: Any, dtype: Any, integers: range = range(0)
    ) -> Array:
        result = empty(() if size is None else size, dtype, self._counter.device)
        if distribution != "integer" and result.dtype not in (FLOAT32, FLOAT64):
            raise TypeError(f"random numbers are float32 or float64, got dtype {result.dtype}")
        with self._lock:
            philox.generate(distribution, self._key, self._counter._view, result._view, integers)
        return scalar_if_0d(result)

    def _scaled(self, distribution: philox.Distribution, shift: Any, scale: Any, size: Any) -> Any:
        shapes = [np.shape(sample(shift)), np.shape(sample(scale))]
        shape = (
            broadcast_shapes(*shapes) if size is None else as_integers(distribution, "size", size)
        )
        if shape is None or broadcast_shapes(shape, *shapes) != shape:
            raise ValueError(f"{distribution}: can't broadcast shapes {shapes} to size {size}")
        return self._draw(distribution, shape, None) * scale + shift

    def random(self, size: ShapeLike | None = None, dtype: DTypeLike | None = None) -> Array:
        """Uniform numbers from 0 up to but not including 1."""
        return self._draw("uniform", size, dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: ShapeLike | None = None) -> Any:
        """Uniform numbers between two bounds.

        Parameters
        ----------
        low, high : float or array_like
            The bounds, which broadcast.
        """
        device = self._counter.device
        require_plain_data("uniform", "a bound", [low, high])
        low, high = (
            1.0 * x if isinstance(x, int | float) else asarray(x, device.default_float, device)
            for x in (low, high)
        )
        width, largest = high - low, float(np.finfo(device.default_float).max)
        too_wide = OverflowError(f"uniform: high - low must be a finite {device.default_float}")
        _refuse(np.logical_not(abs(width) <= largest), too_wide)
        _refuse(width < 0, ValueError("uniform: high must not be less than low"))
        return self._scaled("uniform", low, width, size)

    def standard_normal(
        self, size: ShapeLike | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Normal numbers of mean 0 and variance 1. Their last bits may differ between devices."""
        return self._draw("normal", size, dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: ShapeLike | None = None) -> Any:
        """Normal numbers.

        Parameters
        ----------
        loc, scale : float or array_like
            The mean and the standard deviation, which broadcast.
        """
        _refuse(np.less(scale, 0), ValueError("normal: scale must not be negative"))
        return self._scaled("normal", loc, scale, size)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Integers that are all equally likely.

        Parameters
        ----------
        low, high : int
            The ends of the range. With one argument, it runs from 0 to that.
        dtype : dtype
            An integer dtype that holds the range, or bool.
        endpoint : bool
            Whether `high` itself may be drawn.
        """
        start, stop = map(operator.index, (0, low) if high is None else (low, high))
        span, wanted = range(start, stop + bool(endpoint)), np.dtype(dtype)
        if wanted.kind not in "biu":
            raise TypeError(f"integers: dtype must be an integer, got {wanted}")
        if size is not None and 0 in as_integers("integers", "size", size):
            return empty(size, wanted, self._counter.device)
        count = 2 if wanted.kind == "b" else 256**wanted.itemsize
        least = -count // 2 if wanted.kind == "i" else 0
        if not least <= span.start < span.stop <= least + count:
            raise ValueError(f"integers: {span} must not be empty, and must fit {wanted}")
        return self._draw("integer", size, wanted, span)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """A copy in random order.

        Parameters
        ----------
        x : int or array_like
            The elements. An integer stands for `arange(x)`.
        """
        if not np.ndim(x):
            return argsort(self.integers(2**64, size=operator.index(x), dtype=np.uint64))
        items = asarray(x, device=self._counter.device)
        axis = one_axis("permutation", items, axis)
        return take_unchecked(items, axis, self.permutation(items.shape[axis]))

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put an array's own elements in random order.

        Parameters
        ----------
        x : Array or ndarray
            It is changed in place.
        """
        if not isinstance(x, Array | np.ndarray) or not x.ndim:
            raise TypeError("shuffle: x must be an Array or a NumPy array, with at least one axis")
        shuffled = self.permutation(x, axis)
        x[...] = shuffled if isinstance(x, Array) else shuffled.get()

    def choice(
        self,
        a: Any,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
    ) -> Any:
        """A random sample.

        Parameters
        ----------
        a : int or array_like
            The population. An integer stands for `arange(a)`.
        replace : bool
            Whether an element may be drawn again.
        p : array_like, optional
            The probability of each element. The call waits to check that they sum to 1.
        axis : int
            The axis whose slices are drawn.
        """
        device = self._counter.device
        items = asarray(a, device=device) if np.ndim(a) else None
        axis = 0 if items is None else one_axis("choice", items, axis)
        n = operator.index(a) if items is None else items.shape[axis]
        shape = () if size is None else as_integers("choice", "size", size)
        count = int(np.prod(shape))
        if n < (min(count, 1) if replace else count):
            raise ValueError(f"choice: can't draw {count} of {n} elements")
        if not count:
            chosen: Any = empty(shape, "int64", device)
        elif p is None:
            chosen = self.integers(n, size=shape) if replace else self._distinct(n, count)
        else:
            chosen = self._weighted(
                _probabilities(asarray(p, device=device), n, count, replace), count, replace
            )
        chosen = chosen.reshape(shape)
        return scalar_if_0d(chosen if items is None else take_unchecked(items, axis, chosen))

    def _distinct(self, n: int, count: int) -> Any:
        draws = 2 * count + 64  # From 8 times as many, too few are distinct once in 2^192 calls.
        if n < 8 * draws:
            return self.permutation(n)[:count].copy()
        drawn = self.integers(n, size=draws)
        ordered, order = sorted_with_order(drawn, 0)
        firsts = take_unchecked(order, 0, searchsorted(ordered, drawn))
        is_repeat = firsts != arange(draws, device=drawn.device)
        return take_unchecked(drawn, 0, argsort(is_repeat)[:count])

    def _weighted(self, p: Array, count: int, replace: bool) -> Any:
        if replace:
            totals = cumsum(p)
            return searchsorted(totals / totals[-1], self.random(count), "right")
        # Each element's exponential clock runs at its own rate, and the first to ring are drawn.
        return argsort(-xp.log1p(-self.random(p.size)) / p)[:count].copy()


def _refuse(is_wrong: Any, error: Exception) -> None:
    """Raise the error if any element is true. For an Array, the call waits."""

    def examine(answers: Any) -> None:
        if np.any(answers):
            raise copy.copy(error)

    if isinstance(is_wrong, Array):
        transfers.check(is_wrong.any()._view, examine)
    else:
        examine(is_wrong)


def _probabilities(p: Array, n: int, count: int, replace: bool) -> Array:
    if p.shape != (n,):
        raise ValueError(f"choice: p must have shape {(n,)}, got {p.shape}")
    tolerance = np.finfo(p.dtype if p.dtype.kind == "f" else FLOAT64).eps ** 0.5
    p = p.astype(p.device.default_float)

    def examine(facts: Any) -> None:
        least, total, possible = facts
        if not (least >= 0 and abs(total - 1) <= tolerance):
            raise ValueError(f"choice: p must not be negative, and must sum to 1, got {total}")
        if not replace and possible < count:
            raise ValueError(f"choice: can't draw {count} of {possible:.0f} possible elements")

    facts: Any = [p.min(), p.sum(), (p > 0).sum()]
    transfers.check(asarray(facts, p.dtype)._view, examine)
    return p


@documented
def default_rng(seed: Any = None, device: DeviceLike | None = None) -> Generator:
    """A new stream of random numbers.

    Parameters
    ----------
    seed : int, sequence of ints, numpy.random.SeedSequence or Generator, optional
        By default the operating system gives one. A Generator is returned itself.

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


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> None:
        raise AttributeError(f"{__name__} has no {name!r}; use the methods of default_rng(seed)")

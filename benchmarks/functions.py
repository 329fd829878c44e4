"""The cases of sorting, scans, masks, moments and random numbers."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

Code = Callable[[Any, Any], Any]  # It takes the array module and the operand.


def _case(
    name: str,
    shape: tuple[int, ...],
    target: float,
    code: Code,
    on_torch: Code | None,
    data: Callable[[tuple[int, ...]], np.ndarray] = random,
    **options: Any,
) -> Case:
    """The same code runs here, on CuPy and on NumPy. Without `on_torch`, the case is a CPU's."""
    size = f"2^{shape[0].bit_length() - 1}" if len(shape) == 1 else " x ".join(map(str, shape))
    peers = {"torch": on_torch, "CuPy": code} if on_torch else {"NumPy": code}
    sample = options.pop("sample", slice(None, None, 1021))
    defaults = {"exact": lambda x: code(np, x)[sample], "tolerance": 0}
    return Case(
        family="functions",
        name=name.format(size),
        target=target,
        work=math.prod(shape) / 1e6,
        unit="million/s",
        inputs=lambda: (data(shape),),
        calls={OURS: code, **peers},
        sample=sample,
        in_arrays=True,
        **defaults | options,
    )


def _few_values(shape: tuple[int, ...]) -> np.ndarray:
    return np.rint(abs(random(shape)) ** 2)


def _smallest(xp: Any, x: Any) -> Any:
    return xp.argpartition(x, 31, axis=1)[:, 31]


@functools.cache
def _generator(xp: Any) -> Any:
    return xp.random.default_rng(0)


def _normal(xp: Any, x: Any) -> Any:
    return _generator(xp).standard_normal(x.size, dtype=np.float32)


def cases(on_gpu: bool) -> Iterator[Case]:
    side = 8192 if on_gpu else 4096
    line, square = (side * side,), (side, side)

    def case(
        name: str, shape: Any, targets: Any, code: Code, on_torch: Code, **options: Any
    ) -> Case:
        return _case(
            name, shape, targets[not on_gpu], code, on_torch if on_gpu else None, **options
        )

    sort = (lambda xp, x: xp.sort(x), lambda torch, x: torch.sort(x)[0])
    yield case("sort {}", line, (1.0, 0.4), *sort)
    yield case("sort {}, of few values", line, (1.0, 0.4), *sort, data=_few_values)
    yield case("sort rows of {}", square, (1.5, 0.4), *sort)
    yield case(
        "32 smallest in rows of {}",
        square,
        (1.0, None),
        _smallest,
        lambda torch, x: torch.topk(x, 32, largest=False)[1][:, 31],
    )
    yield case(
        "cumsum {}",
        line,
        (0.8, 1.0),
        lambda xp, x: xp.cumsum(x),
        lambda torch, x: torch.cumsum(x, 0),
        exact=lambda x: wide(x).cumsum()[::1021],
        tolerance=EPSILON * side,
    )
    yield case("x[x > 0] of {}", line, (0.9, 1.0), *[lambda _, x: x[x > 0]] * 2)
    for axis in (None, 0, 1):
        yield case(
            f"var of {{}}, axis {axis}",
            square,
            (0.9, 1.0),
            lambda _, x, axis=axis: x.var(axis),
            lambda _, x, axis=axis: x.var(axis, correction=0),
            sample=None,
            exact=lambda x, axis=axis: wide(x).var(axis),
            tolerance=EPSILON * side**0.5,
        )
    # No two generators agree, so the sample's mean square is what is checked.
    yield case(
        "standard_normal {}",
        line,
        (0.7, 1.0),
        _normal,
        lambda torch, x: torch.randn_like(x),
        sample=slice(-(1 << 20), None),
        summary=lambda x: np.mean(wide(x) ** 2),
        exact=lambda x: np.float64(1),
        tolerance=6 * math.sqrt(2 / (1 << 20)),
    )

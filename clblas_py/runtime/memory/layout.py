"""Shapes and strides, with no memory behind them."""

import functools
import itertools
import math
from collections.abc import Sequence

Shape = tuple[int, ...]
Strides = tuple[int, ...]


def pick(values: Sequence[int], axes: Sequence[int]) -> tuple[int, ...]:
    return tuple([values[axis] for axis in axes])


@functools.lru_cache(maxsize=256)
def memory_order(strides: Strides) -> tuple[int, ...]:
    """The axes from slowest to fastest. Repeated axes, of stride 0, count as slowest."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]) or -math.inf))


@functools.lru_cache(maxsize=256)
def dense_strides(shape: Shape, order: tuple[int, ...] | None = None) -> Strides:
    """Strides without gaps, for axes in `order` from slowest to fastest; C order by default."""
    strides = [0] * len(shape)
    step = 1
    for axis in reversed(order or range(len(shape))):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def broadcast_shapes(*shapes: Shape) -> Shape | None:
    """None if they don't broadcast. NumPy's function of this name stops at 32 axes."""
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    extents = []
    for axis in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        if len(longer := set(axis) - {1}) > 1:
            return None
        extents.append(longer.pop() if longer else 1)
    return tuple(reversed(extents))

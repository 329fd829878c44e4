"""How the layouts of one operation follow from those of a call's operands. See `shortcuts`."""

from collections.abc import Callable, Sequence
from typing import Any

from clblas_py.graph.forms import Form, Layout
from clblas_py.ops import elementwise, reduce
from clblas_py.runtime.memory.layout import (
    Strides,
    broadcast_shapes,
    broadcast_strides,
    common_order,
    dense_strides,
    memory_order,
    other_axes,
    pick,
)
from clblas_py.runtime.memory.view import View

# The operation's options and the layouts of its views, and the layout of the call's result.
Shaped = tuple[tuple[Any, ...], list[Layout], Layout]

# It takes the form for stand-ins, the operands, whether the last is `out`, and the result's rank.
Rule = Callable[[Form, Sequence[View], bool, int], Shaped | None]


def broadcasting(model: Form, views: Sequence[View], has_out: bool, rank: int) -> Shaped | None:
    """A new result has the memory order of the operands of its shape."""
    shape: Any = views[0].shape
    for view in views:
        if view.shape != shape:
            shape = broadcast_shapes(shape, view.shape)
            if shape is None:
                return None
    if model.run is not elementwise.launch:
        return None
    layouts, strides_of_full = [], []
    for view in views:
        if view.shape == shape:
            strides_of_full.append(view.strides)
            layouts.append((view.dtype, shape, view.strides))
        else:
            layouts.append((view.dtype, shape, broadcast_strides(view.shape, view.strides, shape)))
    if has_out:
        return (model.options, layouts, layouts[-1]) if views[-1].shape == shape else None
    strides: Strides = (1,)
    if len(shape) != 1:
        strides = dense_strides(shape, common_order([*map(memory_order, strides_of_full)]))
    layouts.append((model.result_dtype, shape, strides))
    return model.options, layouts, layouts[-1]


def outer_product(model: Form, views: Sequence[View], has_out: bool, rank: int) -> Shaped | None:
    if [len(view.shape) for view in views] != [1, 1]:
        return None
    (a, b), shape = views, views[0].shape + views[1].shape
    result = (model.result_dtype, shape, (shape[1], 1))
    factors = [(a.dtype, shape, (*a.strides, 0)), (b.dtype, shape, (0, *b.strides))]
    return model.options, [*factors, result], result


def reducing(model: Form, views: Sequence[View], has_out: bool, rank: int) -> Shaped | None:
    (x,), (reduction, dtype, axes, *_) = views, model.options
    options, source = (reduction, dtype, axes, x.shape, (x.strides,)), (x.dtype, x.shape, x.strides)
    if not rank:
        return options, [source, result := (model.result_dtype, (), ())], result
    others = other_axes(axes, len(x.shape))
    shape = kept = pick(x.shape, others)
    if rank > len(others):
        shape = tuple([1 if axis in axes else n for axis, n in enumerate(x.shape)])
    out = (model.result_dtype, kept, dense_strides(kept))
    return options, [source, out], out if shape is kept else (out[0], shape, dense_strides(shape))


def with_vector(model: Form, views: Sequence[View], has_out: bool, rank: int) -> Shaped | None:
    """For a product of a vector with a vector or a matrix, which is a reduction."""
    if model.run is not reduce.launch or len(views) != 2:
        return None
    a, b = views
    if (ranks := [len(a.shape), len(b.shape)]) not in ([1, 1], [2, 1], [1, 2]):
        return None
    if a.shape[-1] != b.shape[0]:
        return None
    if ranks == [1, 1]:
        shape, strides = a.shape, (a.strides, b.strides)
    elif ranks == [2, 1]:
        shape, strides = a.shape, (a.strides, (0, *b.strides))
    else:
        shape, strides = b.shape[::-1], ((0, *a.strides), b.strides[::-1])
    leading = strides[::-1] if ranks == [1, 2] else strides  # The matrix sets the order.
    result = (model.result_dtype, shape[:-1], (1,) * (len(shape) - 1))
    layouts = [(a.dtype, shape, strides[0]), (b.dtype, shape, strides[1]), result]
    return (*model.options[:2], (len(shape) - 1,), shape, leading), layouts, result


def gathering(model: Form, views: Sequence[View], has_out: bool, rank: int) -> Shaped | None:
    """For a vector of indices into the first axis of an array."""
    indices, array = views
    shape = indices.shape + array.shape[1:]
    layouts = [(x.dtype, x.shape, x.strides) for x in views]
    layouts.append((array.dtype, shape, dense_strides(shape)))
    return model.options, layouts, layouts[-1]

"""Counts, sums and extremes in bins, by integer atomics: `bins/`."""

import numpy as np

from clblas_py.ops import elementwise, ufuncs
from clblas_py.ops.one_group import group_size_of
from clblas_py.ops.sizes import ceil_div, clamp
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import INT64, DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner

_WORD = np.dtype(np.uint32)
_LOCAL_WORDS = 6144  # More would leave a GPU too few groups at a time.


@planner
def _plan(
    device: Device, specs: Specs, /, words: int, **types: object
) -> tuple[dict[str, Kernel], int]:
    group_size = 1 if specs.is_cpu else specs.group_size
    local_words = min(_LOCAL_WORDS * (1 + 7 * specs.is_cpu), specs.local_bytes // 8)
    if specs.nvidia_sm and _LOCAL_WORDS // 2 < words <= 2 * _LOCAL_WORDS:
        # Few groups fit so many bins or repay merging them, so each must be large.
        group_size, local_words = group_size_of(specs), 2 * _LOCAL_WORDS
    options = {"is_local": words <= local_words, "local_words": local_words}
    return build(device, "bins/bins", group_size=group_size, **options, **types), group_size


def tally(
    x: View,
    bins: int,
    weights: View | None,
    edges: View | None = None,
    is_open: bool = False,
    *,
    wraps: bool = False,
) -> View:
    """The count or the total weight in each bin, as int64 or as the device's widest float.

    An element of the vector `x` is the number of its bin, or else it is placed among `bins + 1`
    edges. A bin holds its left edge. Elements outside are left out, unless the last bin `is_open`.
    With `wraps`, a negative number of a bin counts from the end.
    """
    device, is_float = x.device, weights is not None and weights.dtype.kind == "f"
    dtype = device.default_float if is_float else INT64
    if not x.size or not bins:
        return _zeros(device, bins, dtype)
    result = pool.empty(device, (bins,), dtype) if is_float else _zeros(device, bins, dtype)
    kernels, group_size = _plan(
        device,
        bins * (2 + is_float),
        x_dtype=x.dtype,
        key_dtype=edges.dtype if edges else INT64,
        weight_dtype=weights and weights.dtype,
        sum_dtype=result.dtype,
        has_edges=edges is not None,
        is_open=is_open,
        wraps=wraps,
    )
    sums = _zeros(device, 3 * bins, _WORD) if is_float else result
    scales = updates(_zeros(device, bins, _WORD).storage) if is_float else None
    operands = (reads(x), reads(weights or x), reads(edges.storage) if edges else None, scales)
    sizes = (x.strides[0], (weights or x).strides[0], x.size, bins)
    groups = clamp(
        x.size // max(16 * group_size, 8 * min(bins, 4096)), 1, 8 * device.specs.compute_units
    )
    if is_float:
        kernels["find_scales"](groups, *operands, None, *sizes)
    kernels["add"](groups, *operands, updates(sums.storage), *sizes)
    if is_float:
        kernels["finish"](
            ceil_div(bins, group_size), scales, reads(sums.storage), writes(result.storage), bins
        )
    return result


@planner
def _plan_extremes(
    device: Device, specs: Specs, name: str, value_dtype: DType, dtype: DType
) -> tuple[dict[str, Kernel], int]:
    named = {"name": name, "value_dtype": value_dtype, "dtype": dtype}
    named["neutral"] = ufuncs.monoid(name, dtype).neutral
    return build(device, "bins/extremes", group_size=specs.group_size, **named), specs.group_size


def extremes(name: str, x: View, bins: int, values: View, dtype: DType) -> View:
    """The ufunc `maximum`, `minimum`, `fmax` or `fmin` of each bin's values, in a real dtype.

    `x` is a dense vector of int64, in which a negative bin counts from the end. The result has at
    least 32 bits, and the ufunc's neutral element for an empty bin.
    """
    device = x.device
    if dtype.itemsize < _WORD.itemsize:
        dtype = np.dtype("float32" if dtype.kind == "f" else "int32")
    kernels, group_size = _plan_extremes(device, name, values.dtype, dtype)
    count = dtype.itemsize // _WORD.itemsize
    words, result = _zeros(device, count * bins, _WORD).storage, pool.empty(device, (bins,), dtype)
    groups = clamp(x.size // (4 * max(group_size, 256)), 1, 32 * device.specs.compute_units)
    for word in range(count):
        sizes = (values.strides[0], x.size, bins, word)
        kernels["raise_word"](groups, reads(x), reads(values), updates(words), *sizes)
    kernels["finish"](ceil_div(bins, group_size), reads(words), writes(result.storage), bins)
    return result


def _zeros(device: Device, count: int, dtype: DType) -> View:
    view = pool.empty(device, (count,), dtype)
    elementwise.fill(view, 0)
    return view

"""Direct convolution and linear interpolation of vectors: `signal/`."""

from dataclasses import dataclass

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.sizes import ceil_div, clamp, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner


@dataclass(frozen=True)
class Config:
    group_size: int
    items: int  # outputs a work-item
    chunk: int  # taps that are staged at a time


def choose(specs: Specs, itemsize: int) -> Config:
    if specs.is_cpu:
        return Config(1, 256 // itemsize, 256)
    # With an odd number of items, the work-items read from different banks of local memory.
    items = 64 // itemsize - 1
    return Config(min(specs.group_size, 128), items, 16 * items)


@planner
def _plan_convolution(device: Device, specs: Specs, dtype: DType) -> tuple[Kernel, Config]:
    config = choose(specs, dtype.itemsize)
    return build(device, "signal/convolve", config=config, dtype=dtype)["convolve"], config


def convolve(signal: View, taps: View, start: int, count: int) -> View:
    """Rows whose sum is `count` elements of the full convolution, from `start` on.

    Both vectors have one dtype, of at least 32 bits. There are several rows only if the outputs
    are too few to occupy the device.
    """
    device, dtype = signal.device, signal.dtype
    unsigned = np.dtype(f"u{dtype.itemsize}") if dtype.kind == "i" else dtype  # It may wrap in C.
    kernel, config = _plan_convolution(device, unsigned)
    tiles = ceil_div(count, config.group_size * config.items)
    rows = clamp(
        taps.size // (4 * config.chunk), 1, ceil_div(8 * device.specs.compute_units, tiles)
    )
    share = round_up(ceil_div(taps.size, rows), config.chunk)
    out = pool.empty(device, (ceil_div(taps.size, share), count), dtype)
    (step,) = taps.strides
    backward = taps.restrided(taps.shape, (-step,), (taps.size - 1) * step)
    operands = (reads(_dense(signal)), signal.size, reads(backward), -step, taps.size)
    kernel(
        tiles * out.shape[0], *operands, writes(out.storage), count, start + 1 - taps.size, share
    )
    return out


@planner
def _plan_interpolation(
    device: Device, specs: Specs, x_dtype: DType, dtype: DType
) -> tuple[Kernel, int]:
    config = elementwise.Config(specs.is_cpu, specs.group_size, 4096 if specs.is_cpu else 1)
    kernels = build(device, "signal/interpolate", config=config, x_dtype=x_dtype, dtype=dtype)
    return kernels["interpolate"], config.group_size * config.items


def interpolate(x: View, knots: View, values: View, left: View, right: View) -> View:
    """`left` and `right` have one element. All but `x` have the float dtype of the result."""
    out = pool.empty(x.device, x.shape, values.dtype)
    if out.size:
        kernel, share = _plan_interpolation(x.device, x.dtype, out.dtype)
        operands = map(reads, (x, _dense(knots), _dense(values), left, right))
        sizes = (*x.strides, x.size, knots.size)
        kernel(ceil_div(out.size, share), *operands, writes(out.storage), *sizes)
    return out


def _dense(vector: View) -> View:
    return vector if vector.strides == (1,) else elementwise.in_c_order(vector)

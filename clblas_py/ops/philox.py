"""Random numbers from a counter-based generator: `random/philox.cl.j2` and `samplers.cl.j2`."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from clblas_py.ops import elementwise, ufuncs
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import INT64, DType
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner
from clblas_py.runtime.programs.variables import derive

Distribution = Literal["integer", "uniform", "normal", "exponential"]

# Each sampler's parameters and then its result, where "i" is an int64 and "f" a real number.
SAMPLERS = {
    "beta": "fff",
    "binomial": "iffi",
    "gamma": "ff",
    "hypergeometric": "iiii",
    "integer": "iii",
    "log_gamma": "fff",
    "logseries": "ffi",
    "noncentral_chisquare": "fff",
    "poisson": "fi",
    "vonmises": "fff",
    "zipf": "fi",
}


@planner
def _plan(
    device: Device, specs: Specs, distribution: Distribution, dtype: DType, per_block: int
) -> tuple[Kernel, int]:
    config = elementwise.Config(specs.is_cpu, specs.group_size, 1 << 14 if specs.is_cpu else 4)
    named = {"distribution": distribution, "dtype": dtype, "per_block": per_block}
    kernel = build(device, "random/philox", config=config, **named)["generate"]
    return kernel, config.group_size * config.items


def generate(
    distribution: Distribution, key: np.uint64, counter: View, out: View, integers: range = range(0)
) -> None:
    """Fill a new array, and advance a uint64 that is alone in its buffer past the blocks used."""
    per_block = 1 if distribution == "integer" else 16 // out.dtype.itemsize
    if blocks := ceil_div(out.size, per_block):
        kernel, share = _plan(out.device, distribution, out.dtype, per_block)
        limits = (np.uint64(n % 2**64) for n in (integers.start, integers.stop - integers.start))
        kernel(
            ceil_div(blocks, share),
            writes(out.storage),
            out.size,
            reads(counter.storage),
            key,
            *limits,
        )
        _advance(counter, blocks)


def sampler_dtypes(sampler: str, dtype: DType) -> list[DType]:
    """Those of its parameters and its result, if it computes in `dtype`."""
    return [INT64 if kind == "i" else dtype for kind in SAMPLERS[sampler]]


def _stirling_error(k: int) -> float:
    return math.log(math.factorial(k) / k**k * math.exp(k) / math.sqrt(2 * math.pi * k))


@planner
def _plan_sampler(
    device: Device, specs: Specs, sampler: str, dtype: DType, has_arrays: bool
) -> tuple[Kernel, int]:
    config = elementwise.Config(specs.is_cpu, specs.group_size, 1 << 10 if specs.is_cpu else 8)
    *parameters, result = sampler_dtypes(sampler, dtype)
    named = {"sampler": sampler, "dtype": dtype, "parameters": tuple(parameters), "result": result}
    named["has_arrays"] = has_arrays
    errors = tuple(map(_stirling_error, range(1, 16)))
    kernels = build(device, "random/samplers", config=config, stirling_errors=errors, **named)
    return kernels["sample"], config.group_size * config.items


def sample(
    sampler: str, dtype: DType, key: np.uint64, counter: View, parameters: Sequence[Any], out: View
) -> None:
    """Fill a new array, and advance the counter by one for each element.

    The parameters are numbers, or views of the sampler's dtypes that broadcast to the array.
    """
    if not out.size:
        return
    arguments: list[Any] = []
    for each, wanted in zip(parameters, sampler_dtypes(sampler, dtype), strict=False):
        if isinstance(each, View):
            view = each.broadcast(out.shape)
            if view.strides != out.strides:
                view = elementwise.in_c_order(view)
            arguments += [reads(view), wanted.type(0)]
        else:
            arguments += [None, 0, derive(wanted.type, each)]
    kernel, share = _plan_sampler(out.device, sampler, dtype, View in map(type, parameters))
    groups = ceil_div(out.size, share)
    kernel(groups, writes(out.storage), out.size, *arguments, reads(counter.storage), key)
    _advance(counter, out.size)


def _advance(counter: View, blocks: int) -> None:
    add = ufuncs.function("add", (counter.dtype,) * 3)
    elementwise.run(add, (counter, np.uint64(blocks)), (counter,))

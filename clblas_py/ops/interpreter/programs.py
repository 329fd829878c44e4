"""The opcodes for one element of an operation. They depend on its dtypes, and not on its shapes."""

import functools
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clblas_py.ops import elementwise, gather, ramp, reduce, reductions, ufuncs
from clblas_py.ops.interpreter import opcodes
from clblas_py.ops.interpreter.launch import Machine, machine_of
from clblas_py.ops.interpreter.opcodes import UINT64, Apply, Convert, Opcode, Reduce, class_of
from clblas_py.ops.linker import Function
from clblas_py.ops.reductions import Reduction
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT64, DType, working
from clblas_py.runtime.programs.program import forget_with_plans

Kind = tuple[DType, bool]  # an operand's dtype, and whether it is a view and not a number

# The operations that it runs, and how many of the first options of each don't depend on shapes.
RUNS: dict[Any, int] = {elementwise.launch: 1, reduce.launch: 2, gather.launch: 0, ramp.launch: 0}

_FORMATS = {"b": "?7x", "i": "q", "u": "Q"}  # of a number in its 64 bits
_IN_BOOL = {reductions.ANY: reductions.MAX, reductions.ALL: reductions.MIN}


@dataclass(eq=False)
class Program:
    machine: Machine
    counts: tuple[int, int, int]  # of its views and numbers, and its reduction's number or -1
    opcodes: bytes  # A reduction's are those that load, and then those that store.
    pack: Callable[..., bytes]  # It takes the numbers.
    config: reduce.Config | None
    seconds: float = 0  # that it is estimated to have lost beside a kernel of its own


def program_of(
    device: Device, run: Callable[..., None], options: tuple[Any, ...], kinds: tuple[Kind, ...]
) -> Program | None:
    """The result is None if the interpreter can't run the operation."""
    if run not in RUNS or any(dtype.kind == "c" for dtype, _ in kinds):
        return None
    return _program(device, run, options[: RUNS[run]], kinds)


@functools.lru_cache(maxsize=4096)
def _program(
    device: Device, run: Callable[..., None], what: tuple[Any, ...], kinds: tuple[Kind, ...]
) -> Program | None:
    dtypes, state, config = [dtype for dtype, _ in kinds], -1, None
    body: list[Opcode] | None
    if run is elementwise.launch:
        body = _map(what[0], kinds)
    elif run is reduce.launch and (found := _reduction(*what)):
        body = [x for dtype in dtypes[:-1] for x in _loaded(dtype, what[1])]
        result = found.reduction.result_dtype(found.dtype)
        body += ["POSITION"] * (found.reduction.state == "place")
        body += ["STOP", *_stored(result, what[0].result_dtype(what[1]), dtypes[-1])]
        state, config = opcodes.REDUCTIONS.index(found), reduce.choose(device.specs, what[1])
    elif run is gather.launch:
        body = ["LOAD_8", "INDEX", *(f"{x}_{dtypes[1].itemsize}" for x in ("GATHER", "STORE"))]
    elif run is ramp.launch:
        work = class_of(dtypes[0])
        times, plus = (opcodes.FUNCTIONS[label, work] for label in ("multiply", "add"))
        body = ["POSITION", *_converted(INT64, work), "NUMBER", times, "NUMBER", plus]
        body += _stored(work, work, dtypes[-1])
    else:
        return None
    if body is None:
        return None
    machine = machine_of(device, any(isinstance(x, Apply) and x.is_rare for x in body))
    if machine is None or (config and config.group_size > machine.group_size):
        return None
    numbers = [dtype for dtype, is_view in kinds if not is_view]
    formats = (_FORMATS.get(x.kind, "d" if x == FLOAT64 else "f4x") for x in numbers)
    words = np.array([opcodes.NUMBERS[opcode] for opcode in (*body, "STOP")], np.int32).tobytes()
    counts = (len(kinds) - len(numbers), len(numbers), state)
    return Program(machine, counts, words, struct.Struct("=" + "".join(formats)).pack, config)


forget_with_plans(_program.cache_clear)


def _map(function: Function, kinds: Sequence[Kind]) -> list[Opcode] | None:
    (*parameters, result), label = function.dtypes, function.label
    if function.outputs > 1 or function.reads_outputs or "c" in {x.kind for x in function.dtypes}:
        return None
    body: list[Opcode] = []
    for (dtype, is_view), parameter in zip(kinds, parameters, strict=False):
        body += _loaded(dtype, parameter) if is_view else ["NUMBER"]
    if function == elementwise.blas_function("copy", result, 1, 1):
        return body + _stored(result, result, kinds[-1][0])
    work = class_of(function.dtypes[label == "where"])
    apply = opcodes.FUNCTIONS.get(
        ("logical_not" if (label, result) == ("invert", BOOL) else label, work)
    )
    if apply is None or [*map(class_of, apply.dtypes[:-1])] != [*map(class_of, parameters)]:
        return None
    try:  # A user's function may have the same label.
        is_ours = function == ufuncs.function(label, function.dtypes)
    except TypeError:
        return None
    return [*body, apply, *_stored(apply.dtypes[-1], result, kinds[-1][0])] if is_ours else None


def _reduction(reduction: Reduction, dtype: DType) -> Reduce | None:
    reduction = _IN_BOOL.get(reduction, reduction)
    wraps = dtype.kind in "iu" and reduction.state in ("sum", "product")
    found = Reduce(reduction, INT64 if wraps else class_of(dtype))
    return found if found in opcodes.REDUCTIONS and dtype.kind != "c" else None


def _loaded(stored: DType, dtype: DType) -> list[Opcode]:
    """A load leaves the bits of the element, with zeros above them."""
    widen: list[Opcode] = ["FROM_HALF"] if stored == FLOAT16 else []
    if stored.kind in "bi" and stored != INT64:
        widen = [Convert(INT64, stored)]
    return [f"LOAD_{stored.itemsize}", *widen, *_converted(stored, dtype)]


def _stored(computed: DType, result: DType, stored: DType) -> list[Opcode]:
    """A function of narrow integers is computed in 64 bits, and then wraps around."""
    wrap = _converted(computed, result) if result.kind in "biu" else []
    convert = _converted(working(result), stored)
    return [*wrap, *(convert[:-1] if stored == FLOAT16 else convert), f"STORE_{stored.itemsize}"]


def _converted(source: DType, target: DType) -> list[Opcode]:
    held = class_of(source)
    if source == target:
        return []
    if target == FLOAT16:
        to_half = ["HALF_FROM_DOUBLE"] if held == FLOAT64 else ["HALF_FROM_FLOAT"]
        return [*_converted(held, FLOAT32) * (held != FLOAT64), *to_half, "FROM_HALF"]
    if target.kind == "f" or (held.kind == "f" and target in (BOOL, INT64, UINT64)):
        return [Convert(held, target)] * (held != target)
    if held.kind == "f":  # As on x86, it wraps around from the narrowest type that has its range.
        through = INT64 if target == np.uint32 else np.dtype(np.int32)
        return [Convert(held, through), *_converted(through, target)]
    fits = target.itemsize == 8 or np.can_cast(source, target)
    return [] if fits else [Convert(INT64, target)]

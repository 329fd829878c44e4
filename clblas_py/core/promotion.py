"""The dtype that a call works in: by BLAS's, NumPy's, SciPy's or Python's rule.

Under each, Python's numbers and lists have no precision of their own. Where a rule gives float64
on a device without it, float32 stands in, but an array of float64 is refused there.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core.call import Call
from clblas_py.core.host import has_own_dtype
from clblas_py.core.operand import Operand
from clblas_py.ops.reductions import Reduction
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import FLOAT16, INT64, DType, available, complex_of, real_of, working
from clblas_py.runtime.programs.variables import sample


def requested(dtype: DTypeLike) -> DType:
    """What a `dtype` argument asks for. A device has one byte order."""
    return np.dtype(dtype).newbyteorder("=")


def of_data(given: Any, dtype: DType, device: Device) -> DType:
    """That of an array, or the default for Python data to which NumPy gives `dtype`."""
    return requested(dtype if has_own_dtype(given) else available(dtype, device.specs.fp64))


# BLAS


def blas(call: Call) -> DType:
    """The prefix's dtype, else a passed output's, else that of the widest float operand."""
    dtype = call.prefix
    for operand in call.operands:
        if operand.is_output and operand.has_own_dtype:
            if dtype is None and operand.dtype.kind in "fc":
                dtype = operand.dtype
            elif dtype is None or operand.dtype != dtype:
                raise TypeError(
                    f"{call.name}: {operand.name} is written to, so it must be "
                    f"{dtype or 'float or complex'}, got {operand.dtype}"
                )
    return widest_float(call) if dtype is None else dtype


def widest_float(call: Call) -> DType:
    """Lists, integers and scalars can make it complex, but don't set its precision."""
    floats = [x.dtype for x in call.operands if x.dtype.kind in "fc" and x.has_own_dtype]
    dtype = np.result_type(*floats) if floats else call.device.default_float
    if call.complex_scalar or any(operand.dtype.kind == "c" for operand in call.operands):
        return complex_of(dtype)
    return dtype


# NumPy


def common(device: Device, *values: Any) -> DType:
    """`numpy.result_type` of dtypes and numbers, as far as the device has it."""
    return available(np.result_type(*values), device.specs.fp64)


def inexact(dtype: DType, device: Device) -> DType:
    """That in which numbers of a dtype are averaged."""
    return dtype if dtype.kind in "fc" else device.default_float


def accumulator(device: Device, source: DType, out: DType | None) -> DType:
    """That in which numbers are summed or multiplied, unless a dtype is asked for."""
    if out is None:
        return {"b": INT64, "i": INT64, "u": np.dtype(np.uint64)}.get(source.kind, source)
    both = np.promote_types(source, out)
    return both if device.supports(both) else out


def linalg(routine: str, device: Device, *dtypes: DType) -> DType:
    """The rule of `numpy.linalg`."""
    if FLOAT16 in dtypes:
        raise TypeError(f"{routine}: float16 is unsupported in linalg; convert it to float32")
    return common(device, *(inexact(dtype, device) for dtype in dtypes))


def numpy(call: Call, inputs: Sequence[Any]) -> DType:
    """`numpy.result_type` of operands and numbers."""
    values = [_operand_dtype(call, x) if isinstance(x, Operand) else sample(x) for x in inputs]
    dtype = common(call.device, *values)
    call.device.require_dtype(dtype, call.name)
    return dtype


def numpy_cast(
    call: Call, inputs: Sequence[Any], dtype: DTypeLike | None, casting: Any, out: Operand | None
) -> DType:
    """The dtype of a function that takes a ufunc's keywords, and has a loop for every dtype."""
    work = numpy(call, inputs) if dtype is None else requested(dtype)
    call.device.require_dtype(work, call.name)
    casts = [(_operand_dtype(call, x), work) for x in inputs if isinstance(x, Operand)]
    if out and out.has_own_dtype:
        casts.append((work, out.dtype))
    for source, target in casts:
        if not np.can_cast(source, target, casting):
            raise TypeError(f"{call.name}: can't cast {source} to {target} by the rule {casting!r}")
    return work


def numpy_ufunc(
    call: Call,
    ufunc: np.ufunc,
    outs: Sequence[DType | None],
    dtype: DTypeLike | None,
    signature: Any,
    casting: str,
    inputs: Sequence[Any],
) -> tuple[DType, ...]:
    """The loop that NumPy chooses. It raises its own errors where a cast is unsafe."""
    kinds = [_operand_dtype(call, x) if isinstance(x, Operand) else _kind(x) for x in inputs]
    if dtype is not None:
        if signature is not None:
            raise TypeError(f"{call.name}: pass either dtype or signature, not both")
        call.device.require_dtype(wanted := requested(dtype), call.name)
        signature = (*[None] * ufunc.nin, *[wanted] * ufunc.nout)
    return _loop(ufunc, call.device, signature, casting, False, *kinds, *outs)


def numpy_fold(
    ufunc: np.ufunc, device: Device, source: DType, dtype: DTypeLike | None, out: Any
) -> tuple[DType, ...]:
    """The loop of a ufunc's `reduce`, `accumulate` and `reduceat`."""
    stored, signature = None, None
    if dtype is not None:
        device.require_dtype(wanted := requested(dtype), ufunc.__name__)
        signature = (wanted, None, None)
    elif hasattr(out, "dtype"):
        stored = requested(out.dtype)
    return _loop(ufunc, device, signature, "unsafe", True, stored, source, None)


def numpy_at(ufunc: np.ufunc, device: Device, *dtypes: DType) -> tuple[DType, ...]:
    """The loop of a ufunc's `at`, whose first operand is also its output."""
    if not device.specs.fp64 and all(each.kind in "iu" for each in dtypes):
        is_mixed = np.result_type(*dtypes).kind == "f"  # float32 would round uint64 beside int64.
        dtypes = dtypes[:1] * len(dtypes) if is_mixed else dtypes
    return _loop(ufunc, device, None, "unsafe", False, *dtypes, dtypes[0])


def numpy_reduction(
    call: Call, reduction: Reduction, source: Operand, dtype: DTypeLike | None, out: Operand | None
) -> DType:
    """The dtype that a reduction works in."""
    if dtype is not None:
        work = requested(dtype)
    elif reduction.accumulates and out is not None:
        work = accumulator(call.device, source.dtype, out.dtype)
    elif source.dtype.kind in "fc" or reduction.is_inexact:
        work = widest_float(call)
    elif reduction.accumulates:
        work = accumulator(call.device, source.dtype, None)
    else:
        work = source.dtype
    if reduction.is_inexact and work.kind in "biu":
        raise TypeError(f"{call.name}: can't work in {work}; choose a float dtype")
    return work


def require_same_kind(call: Call, source: DType, out: Operand) -> None:
    """NumPy's rule for what an output may be given."""
    if out.has_own_dtype and not np.can_cast(source, out.dtype, "same_kind"):
        raise TypeError(
            f"{call.name}: can't cast {source} to {out.name} of {out.dtype} by the rule 'same_kind'"
        )


def _operand_dtype(call: Call, operand: Operand) -> DType:
    dtype = of_data(operand.given, operand.dtype, call.device)
    call.device.require_dtype(dtype, call.name)
    return dtype


def _kind(number: Any) -> Any:
    """NumPy takes the type of a Python number for a weak dtype."""
    kind = number.__class__
    return kind if kind in (int, float, complex) else np.dtype(kind)


@functools.lru_cache(maxsize=1024, typed=True)  # The dtype float64 equals the type float.
def _loop(
    ufunc: np.ufunc, device: Device, signature: Any, casting: Any, reduces: bool, *kinds: Any
) -> tuple[DType, ...]:
    options: dict[str, Any] = {"casting": casting, "reduction": reduces}
    if signature is not None:
        options["signature"] = signature
    loop = tuple(available(x, device.specs.fp64) for x in ufunc.resolve_dtypes(kinds, **options))
    for each in loop:
        device.require_dtype(each, ufunc.__name__)
    return loop


# SciPy


def scipy_convolution(call: Call) -> DType:
    """SciPy transforms each operand by itself, so a list or integers make the result double."""
    dtypes = [
        working(x.dtype) if x.dtype.kind in "fc" and x.has_own_dtype else call.device.default_float
        for x in call.operands
    ]
    dtype = np.result_type(*dtypes)
    return complex_of(dtype) if any(x.dtype.kind == "c" for x in call.operands) else dtype


# Python


def python_float(call: Call, operands: Iterable[Operand]) -> DType:
    """The precision of floats in a user's function: that of the widest float array."""
    floats = [real_of(x.dtype) for x in operands if x.dtype.kind in "fc"]
    return max(floats, key=lambda dtype: dtype.itemsize, default=call.device.default_float)


def typed_arrays(operands: Iterable[Operand]) -> list[Operand]:
    """Those that count for `python_float`. Beside other arrays, a 0-d array is a number."""
    typed = [operand for operand in operands if operand.has_own_dtype]
    return [operand for operand in typed if operand.shape] or typed

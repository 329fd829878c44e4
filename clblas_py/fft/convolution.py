"""Linear convolution, as a product of spectra."""

import math
from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.call import Call
from clblas_py.core.routine import scipy_routine
from clblas_py.core.shapes import ShapeLike
from clblas_py.fft import steps
from clblas_py.fft.arguments import distinct_axes
from clblas_py.fft.steps import Step, axis_last
from clblas_py.ops.fft import execute as engine
from clblas_py.runtime.dtypes import complex_of
from clblas_py.runtime.memory.layout import Shape, memory_order
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.rehearsal import built_together

Mode = Literal["full", "same", "valid"]


class _Window(NamedTuple):
    """The part of the full result that a mode keeps along an axis."""

    start: int
    extent: int
    full: int


@scipy_routine
def convolve(
    call: Call, a: ArrayLike, b: ArrayLike, mode: Mode = "full", axes: ShapeLike | None = None
) -> Any:
    """The convolution of two arrays of one rank, as `scipy.signal.fftconvolve`.

    Parameters
    ----------
    a, b : array_like
        Real or complex. A list or integers count as float64, where the device has it.
    mode : {"full", "same", "valid"}
        For extents n in `a` and m in `b`, "full" keeps n + m - 1 elements, and "same" the middle
        n. "valid" keeps the abs(n - m) + 1 for which one operand lies wholly inside the other.
    axes : int or sequence of ints, optional
        The axes to convolve along, by default all. The others broadcast.

    Returns
    -------
    Array or ndarray
        Float or complex, in the higher precision of the two. An Array if `a` or `b` is one.

    Examples
    --------
    >>> signal, taps = np.array([1, 2, 3], "float32"), np.ones(2, "float32")
    >>> print(fft.convolve(signal, taps).round(3))
    [1. 3. 5. 3.]
    """
    first, second = call.input("a", a), call.input("b", b)
    if str(mode) not in ("full", "same", "valid"):
        raise ValueError(f"convolve: mode must be 'full', 'same' or 'valid', got {mode!r}")
    if len(first.shape) != len(second.shape):
        raise ValueError(
            f"convolve: a and b must have the same rank, got shapes {first.shape}, {second.shape}"
        )
    dtype = promotion.scipy_convolution(call)
    call.device.require_dtype(dtype, call.name)
    if 0 in first.shape + second.shape:
        return call.new_output((0,), dtype).given
    chosen = distinct_axes("convolve", axes, len(first.shape))
    if not chosen and axes is not None:
        raise ValueError("convolve: axes must not be empty")
    convolved = _convolved_axes(first.shape, second.shape, mode, chosen)
    windows = [
        _window(n, m, mode if axis in chosen else "full", axis in convolved)
        for axis, (n, m) in enumerate(zip(first.shape, second.shape, strict=True))
    ]
    target = call.new_output(tuple(window.extent for window in windows), dtype)
    call.place(dtype)

    left, right, result = first.view, second.view, target.view
    for axis, (start, extent, _) in enumerate(windows):
        if axis not in convolved and right.shape[axis] > extent:  # "same" crops these too
            right = right.sliced(axis, start, start + extent)
    kept = {axis: windows[axis] for axis in convolved}
    if not kept:  # a plain product is a convolution of length 1
        left, right, result = (view.with_axis(0) for view in (left, right, result))
        kept = {0: _Window(0, 1, 1)}
    signal, taps = (left, right) if left.size >= right.size else (right, left)
    _convolve(signal, taps, result, kept)
    return call.scalar_result(target)


def _convolved_axes(a: Shape, b: Shape, mode: Mode, chosen: tuple[int, ...]) -> list[int]:
    """An axis on which an operand has one element needs no transform: it broadcasts."""
    long = [axis for axis in range(len(a)) if a[axis] > 1 and b[axis] > 1]
    if any(a[axis] != b[axis] for axis in long if axis not in chosen):
        raise ValueError(f"convolve: shapes {a} and {b} must broadcast outside axes {chosen}")
    gaps = [a[axis] - b[axis] for axis in long]
    if mode == "valid" and min(gaps, default=0) < 0 < max(gaps):
        raise ValueError(
            "convolve: in mode 'valid', one operand must be at least as large as the other on "
            f"every convolved axis, got shapes {a} and {b}"
        )
    return [axis for axis in long if axis in chosen]


def _window(n: int, m: int, mode: Mode, is_convolved: bool) -> _Window:
    full = n + m - 1 if is_convolved else max(n, m)
    extent = {"full": full, "same": n, "valid": abs(n - m) + 1 if is_convolved else full}[mode]
    return _Window((full - extent) // 2, extent, full)


@built_together
def _convolve(signal: View, taps: View, target: View, windows: dict[int, _Window]) -> None:
    """Go forward along all axes but one, filter along that one, and come back along the others."""
    dtype = complex_of(target.dtype)
    # The ends of the full result may wrap around, as long as they land outside the window.
    lengths = {
        axis: engine.fast_length(full - start) if full > 1 else 1
        for axis, (start, _, full) in windows.items()
    }
    order = memory_order(signal.strides)
    *outer, inner = sorted(windows, key=order.index, reverse=True)  # the fastest axis first
    there, back = [], list[Step]()
    for axis in outer:
        is_real = axis == outer[0] and target.dtype.kind != "c"
        length, (start, extent, _) = lengths[axis], windows[axis]
        there.append(Step.whole("real" if is_real else "complex", axis, length))
        back.insert(0, Step("hermitian" if is_real else "complex", axis, length, extent, start))
    spectrum = steps.run([*there, Step.whole("complex", inner, lengths[inner])], taps, dtype)
    rows = axis_last(steps.run(there, signal, dtype), inner)

    filtered = target
    if outer:
        shape = tuple((spectrum if i in outer else target).shape[i] for i in range(len(rows.shape)))
        filtered = steps.scratch(target.device, shape, dtype, order)
    spectrum, results = axis_last(spectrum, inner), axis_last(filtered, inner)
    rows, spectrum = (
        view.broadcast(results.shape[:-1] + view.shape[-1:]) for view in (rows, spectrum)
    )
    scale = 1 / math.prod(lengths.values())
    engine.filter_rows(rows, spectrum, results, windows[inner].start, scale)
    del rows, spectrum  # the way back can reuse their memory
    steps.run(back, filtered, dtype, target, inverse=True, overwrite=True)

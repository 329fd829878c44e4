"""A transform of several axes as a series of transforms of one, on views."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clblas_py.ops.fft import cosine
from clblas_py.ops.fft import execute as engine
from clblas_py.ops.fft.config import SECTOR_BYTES
from clblas_py.ops.fft.execute import Kind
from clblas_py.ops.fft.lengths import is_smooth
from clblas_py.ops.sizes import round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.layout import Shape, memory_order
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.rehearsal import built_together

Lengths = dict[int, int]  # by axis; a real transform halves the axis that was entered last

_LONG_ROW = 512  # in which a gap wastes little memory


class Step(NamedTuple):
    """A transform along one axis, which keeps `extent` of its outputs from `start` on."""

    kind: Kind | cosine.Variant
    axis: int
    length: int
    extent: int
    start: int = 0

    @classmethod
    def whole(cls, kind: Kind, axis: int, length: int) -> "Step":
        return cls(kind, axis, length, length // 2 + 1 if kind == "real" else length)

    def shape_after(self, shape: Shape) -> Shape:
        return (*shape[: self.axis], self.extent, *shape[self.axis + 1 :])


def steps_for(kind: Kind, lengths: Lengths) -> list[Step]:
    """Real data enters in the first step or leaves in the last, so the others see half as much.

    Those begin with C order's fastest axis whatever the strides, as SciPy's callers expect the same
    rounding from every layout.
    """
    axes = list(lengths)
    halved = [] if kind == "complex" else [Step.whole(kind, axes[-1], lengths[axes.pop()])]
    others = [Step.whole("complex", axis, lengths[axis]) for axis in sorted(axes)[::-1]]
    return halved + others if kind == "real" else others + halved


def axis_last(view: View, axis: int) -> View:
    return view.transposed([*range(axis), *range(axis + 1, len(view.shape)), axis])


def scratch_factor(lengths: Iterable[int]) -> int:
    """The scratch memory that transforms take, as a multiple of their complex results."""
    return 2 if all(map(is_smooth, lengths)) else 8


def scratch(device: Device, shape: Shape, dtype: DType, order: tuple[int, ...]) -> View:
    """A GPU is slow to write parts of sectors, so long rows start at the start of one."""
    fastest, pitched = order[-1], list(shape)
    if shape[fastest] > _LONG_ROW:
        pitched[fastest] = round_up(shape[fastest], SECTOR_BYTES // dtype.itemsize)
    return pool.empty(device, tuple(pitched), dtype, order).sliced(fastest, 0, shape[fastest])


@built_together
def run(
    steps: Sequence[Step],
    source: View,
    dtype: DType,
    target: View | None = None,
    *,
    inverse: bool = False,
    scale: float = 1.0,
    overwrite: bool = False,
) -> View:
    """Take the steps, with `dtype` between them. The result is `target`, or else scratch memory.

    An axis is padded only in its own step, so earlier steps transform no rows of zeros.
    """
    for step in steps:  # Cropping first spares the rows that a later step would drop.
        used = step.length // 2 + 1 if step.kind == "hermitian" else step.length
        source = source.sliced(step.axis, 0, min(source.shape[step.axis], used))
    for step in steps:
        shape, is_last = step.shape_after(source.shape), step is steps[-1]
        if target is not None and (is_last or (shape, dtype) == (target.shape, target.dtype)):
            result = target
        elif overwrite and shape == source.shape:
            result = source
        else:
            result = scratch(source.device, shape, dtype, memory_order(source.strides))
        if result.size:
            rows, results = axis_last(source, step.axis), axis_last(result, step.axis)
            factor = scale if is_last else 1.0
            if isinstance(step.kind, cosine.Variant):
                cosine.transform(step.kind, rows, results, factor)
            else:
                engine.transform(step.kind, rows, results, step.length, inverse, factor, step.start)
        source, overwrite = result, True
    return source

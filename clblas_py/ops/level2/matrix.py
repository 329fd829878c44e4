"""General, band and packed storage behind one accessor: `level2/matrix.cl.j2`."""

import math
from enum import IntEnum
from typing import Literal, NamedTuple

from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build

Storage = Literal["dense", "band", "packed"]


class Diagonal(IntEnum):
    IN_BAND = 0
    UNIT = 1
    REAL = 2


class MatrixStruct(NamedTuple):
    """`matrix_t`: a Matrix without its memory."""

    rows: int
    columns: int
    row_stride: int
    column_stride: int
    row_curve: int
    column_curve: int
    below: int
    above: int
    diagonal: int
    conjugated: int


class Matrix(NamedTuple):
    """Element (i, j) is stored if -below <= j - i <= above.

    It lies where the view says, plus i * (i - 1) / 2 times one curve and the same for j.
    For a solve, the view of a dense matrix may have a batch's axes in front.
    """

    view: View
    below: int
    above: int
    curves: tuple[int, int] = (0, 0)
    diagonal: Diagonal = Diagonal.IN_BAND
    conjugated: bool = False

    @property
    def is_general(self) -> bool:
        rows, columns = self.view.shape
        is_full = self.below >= rows - 1 and self.above >= columns - 1
        return is_full and self.curves == (0, 0) and not self.diagonal

    @property
    def is_lower(self) -> bool:
        """For a triangle. One that is only a diagonal counts as upper."""
        return self.below > 0

    @property
    def runs_down(self) -> bool:
        """Whether memory runs down the columns, not along the rows."""
        if self.curves != (0, 0):
            return self.curves[1] != 0
        (rows, columns), (down, along) = self.view.shape, self.view.strides
        return columns == 1 or (rows > 1 and abs(down) < abs(along))

    def transposed(self, conjugate: bool = False) -> "Matrix":
        view, curves = self.view.swapped(), (self.curves[1], self.curves[0])
        return Matrix(
            view, self.above, self.below, curves, self.diagonal, self.conjugated ^ conjugate
        )

    def off_diagonal(self, diagonal: Diagonal = Diagonal.IN_BAND) -> "Matrix":
        """A triangle with its diagonal left out, or else to be treated as `diagonal` says."""
        if self.is_lower:
            return self._replace(above=-1, diagonal=diagonal)
        return self._replace(below=-1, diagonal=diagonal)

    def block(self, rows: range, columns: range) -> "Matrix":
        """Ranges may run backwards, if both do."""
        shift, strides = 0, [*self.view.strides[:-2]]
        for span, stride, curve in zip(
            (rows, columns), self.view.strides[-2:], self.curves, strict=True
        ):
            shift += span.start * stride + curve * math.comb(span.start, 2)
            strides.append(span.step * (stride + curve * (span.start - (span.step < 0))))
        lean = columns.start - rows.start
        below, above = (self.below + lean, self.above - lean)[:: rows.step]
        shape = (*self.view.shape[:-2], len(rows), len(columns))
        view = self.view.restrided(shape, tuple(strides), shift)
        return self._replace(view=view, below=below, above=above)

    @property
    def layout(self) -> MatrixStruct:
        (rows, columns), (down, along) = self.view.shape[-2:], self.view.strides[-2:]
        band, flags = (self.below, self.above), (self.diagonal, self.conjugated)
        return MatrixStruct(rows, columns, down, along, *self.curves, *band, *flags)


def build_kernel(device: Device, template: str, **parameters: object) -> Kernel:
    """The one kernel of a template that includes `level2/matrix.cl.j2`."""
    (kernel,) = build(
        device, f"level2/{template}", MatrixStruct=MatrixStruct, **parameters
    ).values()
    return kernel


def contiguous_axes(a: Matrix, **vectors: View) -> tuple[str, ...]:
    """The strides that a CPU's build may take to be 1. It is all or none, so builds are few."""
    axis = 0 if a.runs_down else 1
    strides = [a.view.strides[axis], *(vector.strides[-1] for vector in vectors.values())]
    is_contiguous = a.view.device.specs.is_cpu and {*strides} == {1}
    return (("row", "column")[axis], *vectors) if is_contiguous else ()


def general(view: View) -> Matrix:
    rows, columns = view.shape[-2:]
    return Matrix(view, rows, columns)


def band(view: View, rows: int, below: int, above: int) -> Matrix:
    """From an array that holds element (i, j) at [above + i - j, j]."""
    down, along = view.strides
    leaning = view.restrided((rows, view.shape[1]), (down, along - down), above * down)
    return Matrix(leaning, below, above)


def packed_order(size: int) -> int:
    """The order of the largest triangle with no more elements than `size`."""
    return (math.isqrt(8 * size + 1) - 1) // 2


def triangle(storage: Storage, view: View, lower: bool) -> Matrix:
    """One triangle of a square matrix, in SciPy's storage."""
    reach = view.shape[-2 if storage == "dense" else 0] - 1
    if storage == "band":
        return band(view, view.shape[1], reach * lower, reach * (not lower))
    if storage == "dense":
        return Matrix(view, reach * lower, reach * (not lower))
    n, (step,) = packed_order(view.shape[0]), view.strides
    if lower:  # each column is shorter than the last
        return Matrix(view.restrided((n, n), (step, (n - 1) * step)), n, 0, (0, -step))
    return Matrix(view.restrided((n, n), (step, step)), 0, n, (0, step))

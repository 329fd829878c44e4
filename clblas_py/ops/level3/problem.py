"""A batch of matrix products, as every kernel receives it: the twin of `level3/common.cl.j2`."""

from collections.abc import Callable
from enum import IntEnum
from typing import Literal, NamedTuple

from clblas_py.ops.scalars import Scalar, by_value_or_address
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, Strides
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Argument, reads, updates

Precision = Literal["plain", "tf32"] | None
Arguments = tuple[Argument, ...]  # PRODUCT_PARAMETERS
Launcher = Callable[[Arguments], None]


class Structure(IntEnum):
    GENERAL = 0
    SYMMETRIC = 1
    HERMITIAN = 2
    TRIANGULAR = 3
    UNIT_TRIANGULAR = 4


class Triangle(NamedTuple):
    """The part of C that a product updates."""

    lower: bool
    has_real_diagonal: bool


class Factor(NamedTuple):
    """A view of shape (*batch, lines, k). The lines are the rows of A, or the columns of B."""

    view: View
    conjugated: bool = False
    structure: Structure = Structure.GENERAL
    lower: bool = False  # which triangle of the view is stored


class OperandStruct(NamedTuple):
    """`layout_t`."""

    lines: int
    line_stride: int
    depth_stride: int
    along_k: bool  # whether memory runs along the lines, not across them
    conjugated: bool
    structure: Structure
    lower: bool  # whether the stored triangle is that where depth <= line


class ProblemStruct(NamedTuple):
    """`product_t`."""

    k: int
    uncut_k: int
    a: OperandStruct
    b: OperandStruct
    c_row_stride: int
    c_column_stride: int
    c_part: int
    c_has_real_diagonal: int
    batch: StridedIterator


class Layout(NamedTuple):
    """A factor without its memory."""

    strides: Strides
    conjugated: bool = False
    structure: Structure = Structure.GENERAL
    lower: bool = False

    def pack(self, lines: int) -> OperandStruct:
        line_stride, depth_stride = self.strides[-2:]
        along_k = lines == 1 or abs(depth_stride) < abs(line_stride)
        return OperandStruct(lines, line_stride, depth_stride, along_k, *self[1:])


class Problem(NamedTuple):
    """All that a plan may depend on. The strides have the batch's axes first."""

    batch: Shape
    m: int
    n: int
    k: int
    dtype: DType
    c_dtype: DType
    a: Layout
    b: Layout
    c_strides: Strides
    triangle: Triangle | None = None
    uncut_k: int = 0  # if not zero, the first axis of the batch runs over cuts of so long a k

    @property
    def iterator(self) -> StridedIterator:
        rank = len(self.batch)
        depths = (self.k, *[0] * (rank - 1)) if self.uncut_k else (0,) * rank
        strides = [self.a.strides[:rank], self.b.strides[:rank], self.c_strides[:rank], depths]
        iterator = StridedIterator.over(self.batch, strides, leader=2)
        return iterator if iterator.rank == 1 else iterator.padded(3)  # few ranks, few builds

    @property
    def members(self) -> int:
        return self.iterator.size

    @property
    def operand_bytes(self) -> int:
        """A factor that the batch repeats counts once."""
        total = self.members * self.m * self.n * self.c_dtype.itemsize
        for lines, layout in ((self.m, self.a), (self.n, self.b)):
            size = self.dtype.itemsize * lines * self.k
            for extent, stride in zip(self.batch, layout.strides, strict=False):
                size *= extent if stride else 1
            total += size
        return total

    @property
    def template_parameters(self) -> dict[str, object]:
        dtypes = {"dtype": self.dtype, "c_dtype": self.c_dtype}
        structs = {"OperandStruct": OperandStruct, "ProblemStruct": ProblemStruct}
        return {**dtypes, **structs, "rank": self.iterator.rank, "structured": self.is_structured}

    @property
    def is_structured(self) -> bool:
        return bool(self.a.structure or self.b.structure or self.triangle)

    def tiles(self, tile_m: int, tile_n: int) -> int:
        return self.members * ceil_div(self.m, tile_m) * ceil_div(self.n, tile_n)

    def suits(self, specs: Specs, tile_m: int, tile_n: int) -> bool:
        """Whether such tiles are mostly used, and fill the device."""
        mostly_used = 2 * self.m > tile_m and 2 * self.n > tile_n
        return mostly_used and self.tiles(tile_m, tile_n) >= 0.9 * specs.compute_units

    def pack(self) -> ProblemStruct:
        factors = (self.a.pack(self.m), self.b.pack(self.n))
        sizes = (self.k, self.uncut_k or self.k)
        part = (
            (2 - self.triangle.lower, self.triangle.has_real_diagonal) if self.triangle else (0, 0)
        )
        row_stride, column_stride = self.c_strides[-2:]
        return ProblemStruct(*sizes, *factors, row_stride, column_stride, *part, self.iterator)


def problem_of(a: Factor, b: Factor, c: View, triangle: Triangle | None = None) -> Problem:
    *batch, m, n = c.shape
    layouts = Layout(a.view.strides, *a[1:]), Layout(b.view.strides, *b[1:])
    return Problem(
        tuple(batch), m, n, a.view.shape[-1], a.view.dtype, c.dtype, *layouts, c.strides, triangle
    )


def arguments(
    packed: ProblemStruct, alpha: Scalar, a: View, b: View, beta: Scalar, c: View
) -> Arguments:
    """For a packed problem. A scalar on the device must be alone in its buffer."""
    scalars = (*by_value_or_address(alpha), *by_value_or_address(beta))
    return (packed, reads(a), reads(b), updates(c), *scalars)

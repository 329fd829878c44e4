"""float32 products on tensor cores with no packing pass: `level3/unpacked.cl.j2`."""

from dataclasses import dataclass
from typing import Literal, Protocol

from clblas_py.ops.level3.formats import TRIPLE
from clblas_py.ops.level3.packing import Packing
from clblas_py.ops.level3.problem import Arguments, Multiply, Problem
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, parts_of
from clblas_py.runtime.programs.program import build

MicroKernel = Literal["hopper", "ampere", "portable"]

SHORTEST_K = 24  # Below this, the plain kernel is the more accurate.


class Guarded(Protocol):
    """The kernel whose guard leaves work to this one."""

    @property
    def a_rows(self) -> int: ...

    @property
    def most_repairs(self) -> int: ...


@dataclass(frozen=True)
class Config:
    """A tile has `a_rows` of A, 16 for each warp, and `b_rows` of B, a multiple of 16."""

    micro_kernel: MicroKernel
    a_rows: int
    b_rows: int
    transposed: bool = False  # If so, A and B change places, so that the tile can fit m closely.

    format = TRIPLE
    producer = None
    stages = 3

    @property
    def uses_wgmma(self) -> bool:
        return self.micro_kernel == "hopper"

    @property
    def warp_grid(self) -> tuple[int, int]:
        return self.a_rows // 16, 1

    @property
    def groups_per_unit(self) -> int:
        """As many as Hopper's local memory and registers hold."""
        local_bytes = 384 * self.b_rows + self.stages * (144 * (self.a_rows + self.b_rows) + 1024)
        registers = (64 + self.b_rows) * 2 * self.a_rows
        return max(min((225 << 10) // local_bytes, 65536 // registers), 1)

    @property
    def registers(self) -> int:
        return min(65536 // (self.groups_per_unit * 2 * self.a_rows) // 8 * 8, 255)

    def tile(self, dtype: DType) -> tuple[int, int]:
        m, n = self.a_rows, self.b_rows // parts_of(dtype)
        return (n, m) if self.transposed else (m, n)

    def specialization(
        self, problem: Problem, parent: Guarded | None = None
    ) -> tuple[str, dict[str, object]]:
        problem = problem.transposed() if self.transposed else problem
        row_stride, column_stride = problem.c_strides[-2:]
        return "level3/unpacked", {
            "config": self,
            "packing": Packing(TRIPLE, self.a_rows, self.b_rows, 4, group_rows=0, group_size=0),
            "k_majors": problem.k_majors,
            "is_contiguous": problem.are_contiguous,
            "c_is_transposed": abs(row_stride) < abs(column_stride),
            "is_swapped": self.transposed,
            "parent": parent,
            **problem.template_parameters,
        }

    def prepare(self, device: Device, problem: Problem, parent: Guarded | None = None) -> Multiply:
        """With a `parent`, the launch takes that one's fallbacks as a further argument."""
        template, parameters = self.specialization(problem, parent)
        kernel = build(device, template, **parameters)["gemm"]
        groups = tiles = problem.tiles(*self.tile(problem.dtype))
        if parent:  # Most tiles have no work then, and a loop skips them sooner than groups do.
            groups = min(tiles, self.groups_per_unit * device.specs.compute_units)
        struct = (problem.transposed() if self.transposed else problem).as_struct()

        def launch(arguments: Arguments) -> None:
            _, a, b, *rest = arguments if parent else (*arguments, None)
            kernel(groups, struct, *((b, a) if self.transposed else (a, b)), *rest, tiles)

        return launch


CANDIDATES = tuple(
    Config("hopper", a_rows, b_rows, transposed)
    for a_rows, widths in ((64, (16, 32, 64)), (128, (32, 48, 64, 80, 96, 112, 128)))
    for b_rows in widths
    for transposed in (False, True)
)

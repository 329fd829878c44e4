"""Operands rewritten as a micro-kernel reads them. `level3/packed.cl.j2` describes the layout."""

from collections.abc import Callable
from dataclasses import dataclass

from clblas_py.ops.level3.formats import Format
from clblas_py.ops.level3.problem import USUAL_ARGUMENTS, Arguments, Problem
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, parts_of, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.programs.arguments import writes
from clblas_py.runtime.programs.program import build

_ROW_SCALE_BYTES = 9  # A row has a `row_scale_t`, and a share of a byte of traits.


@dataclass(frozen=True)
class Packing:
    """A tile has `a_rows` and `b_rows` packed rows, and a k tile has `chunks` chunks of each piece.

    A work-group packs `group_rows` rows, which must divide those of a tile.
    """

    format: Format
    a_rows: int
    b_rows: int
    chunks: int
    group_rows: int
    group_size: int

    @property
    def template(self) -> str:
        return "level3/pack_scaled" if self.format.guarded else "level3/pack"

    def chunk_reals(self, dtype: DType) -> int:
        return self.format.chunk_reals or parts_of(dtype)

    def expansion(self, dtype: DType) -> int:
        """How many packed rows a column of B becomes."""
        return parts_of(dtype) if self.format.element else 1

    def _packed_rows(self, problem: Problem) -> int:
        b_rows = round_up(problem.n * self.expansion(problem.dtype), self.b_rows)
        return problem.batch_size * (round_up(problem.m, self.a_rows) + b_rows)

    def _row_chunks(self, problem: Problem) -> int:
        reals = problem.k * parts_of(problem.dtype)
        return round_up(ceil_div(reals, self.chunk_reals(problem.dtype)), self.chunks)

    def scratch_bytes(self, problem: Problem) -> int:
        chunk_bytes = 16 if self.format.element else working(problem.dtype).itemsize
        row_bytes = self._row_chunks(problem) * self.format.pieces * chunk_bytes
        return self._packed_rows(problem) * (row_bytes + _ROW_SCALE_BYTES * self.format.guarded)

    def is_affordable(self, problem: Problem, max_allocation_bytes: int) -> bool:
        """Padding, or an operand that a batch repeats, could take far more than the operands do."""
        return self.scratch_bytes(problem) <= min(2 * problem.operand_bytes, max_allocation_bytes)

    def prepare(self, device: Device, problem: Problem) -> Callable[[Arguments], Storage]:
        parameters = problem._replace(epilogue=None).template_parameters
        kernel = build(device, self.template, packing=self, **parameters)["pack"]
        groups = self._packed_rows(problem) // self.group_rows
        if not self.format.guarded:  # Only scaling needs a group to see whole rows.
            groups *= ceil_div(self._row_chunks(problem), self.group_rows)
        scratch_bytes = self.scratch_bytes(problem)

        def pack(arguments: Arguments) -> Storage:
            packed = pool.allocate(device, scratch_bytes)
            kernel(groups, *arguments[:USUAL_ARGUMENTS], writes(packed))
            return packed

        return pack

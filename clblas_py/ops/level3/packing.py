"""Factors rewritten as a micro-kernel reads them: `level3/packing.cl.j2` and `gemm_pack*.cl.j2`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from clblas_py.ops.level3.problem import Arguments, Problem
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, parts_of, real_of, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import Buffer
from clblas_py.runtime.programs.arguments import writes
from clblas_py.runtime.programs.program import build

Format = Literal["plain", "split", "half", "tf32", "double"]

_CHUNK_REALS = {"split": 8, "half": 8, "tf32": 4, "double": 2}  # a tensor core reads 16 bytes
_NOTE_BYTES = 8


@dataclass(frozen=True)
class Packing:
    format: Format
    a_lines: int  # in a tile
    b_lines: int
    chunks: int  # in a slice
    group_lines: int  # that a group packs; it divides a tile's
    group_size: int

    @property
    def pieces(self) -> int:
        return 2 if self.format == "split" else 1

    def chunk_reals(self, dtype: DType) -> int:
        return _CHUNK_REALS.get(self.format) or parts_of(dtype)

    def expansion(self, dtype: DType) -> int:
        """How many lines a column of B becomes."""
        return 1 if self.format == "plain" else parts_of(dtype)

    def _slots(self, problem: Problem) -> int:
        b_lines = round_up(problem.n * self.expansion(problem.dtype), self.b_lines)
        return problem.members * (round_up(problem.m, self.a_lines) + b_lines)

    def _line_chunks(self, problem: Problem) -> int:
        reals = problem.k * parts_of(problem.dtype)
        return round_up(ceil_div(reals, self.chunk_reals(problem.dtype)), self.chunks)

    def scratch_bytes(self, problem: Problem) -> int:
        dtype = working(problem.dtype)
        chunk_bytes = real_of(dtype).itemsize * parts_of(dtype) if self.format == "plain" else 16
        line_bytes = self._line_chunks(problem) * self.pieces * chunk_bytes
        return self._slots(problem) * (line_bytes + _NOTE_BYTES * (self.format == "split"))

    def is_affordable(self, problem: Problem, max_allocation_bytes: int) -> bool:
        """Padding, or a factor that a batch repeats, could take far more than the operands do."""
        return self.scratch_bytes(problem) <= min(2 * problem.operand_bytes, max_allocation_bytes)

    def prepare(self, device: Device, problem: Problem) -> Callable[[Arguments], Buffer]:
        template = "level3/pack_split" if self.format == "split" else "level3/pack"
        kernel = build(device, template, packing=self, **problem.template_parameters)["pack"]
        groups = self._slots(problem) // self.group_lines
        if self.format != "split":  # whose groups own whole lines
            groups *= ceil_div(self._line_chunks(problem), self.group_lines)
        scratch_bytes = self.scratch_bytes(problem)

        def pack(arguments: Arguments) -> Buffer:
            packed = pool.allocate(device, scratch_bytes)
            kernel(groups, *arguments, writes(packed))
            return packed

        return pack

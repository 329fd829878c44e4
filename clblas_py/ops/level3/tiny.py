"""The kernel for matrices smaller than a tile: `level3/tiny.cl.j2`."""

from dataclasses import dataclass

from clblas_py.ops.level3.problem import Multiply, Problem
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.programs.program import build


@dataclass(frozen=True)
class Config:
    side: int  # A work-item computes side x side elements of C.
    group_size: int

    def prepare(self, device: Device, problem: Problem) -> Multiply:
        kernel = build(device, "level3/tiny", config=self, **problem.template_parameters)["gemm"]
        groups = ceil_div(problem.tiles(self.side, self.side), self.group_size)
        return lambda arguments: kernel(groups, *arguments)


def choose(specs: Specs, problem: Problem) -> Config | None:
    is_tiny = problem.m <= 16 and problem.n <= 16 and problem.k <= 64
    return Config(2, specs.group_size) if is_tiny else None

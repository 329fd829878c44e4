"""What a device is and can do: all that the choice of a kernel may depend on."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import pyopencl as cl

from clblas_py.runtime.tuning import choice
from clblas_py.runtime.tuning.choice import Candidate, Winner

Kind = Literal["gpu", "cpu", "accelerator", "simulator"]

# NVIDIA's driver reports 48 KB, but lets static arrays fill the multiprocessor.
_STATIC_LOCAL_KIB = {80: 160, 86: 96, 87: 160, 89: 96, 90: 224, 100: 224, 120: 96}


def _kind(device: cl.Device) -> Kind:
    if device.platform.name == "Oclgrind":
        return "simulator"
    if device.type & cl.device_type.CPU:
        return "cpu"
    return "gpu" if device.type & cl.device_type.GPU else "accelerator"


@dataclass(frozen=True)
class Specs:
    kind: Kind
    compute_units: int
    memory_bytes: int
    max_allocation_bytes: int
    local_bytes: int
    max_group_size: int
    vector_bytes: int
    fp64: bool
    nvidia_sm: int = 0  # compute capability times ten; 0 for other drivers
    vector_registers: int = 16  # of a CPU
    # Intel's CPU compiler makes vectors of work-items well. Told to make them of a loop with
    # branches and built-ins, it can crash.
    vectorizes_groups: bool = False
    winners: tuple[Winner, ...] = field(default=(), repr=False)  # of tunings, most fitting first

    @classmethod
    def of(cls, device: cl.Device) -> Self:
        extensions = device.extensions.split()
        nvidia_sm = 0
        # PoCL's CUDA device has the extension too, but none of the driver's options or habits.
        if device.platform.name == "NVIDIA CUDA" and "cl_nv_device_attribute_query" in extensions:
            nvidia_sm = 10 * device.compute_capability_major_nv + device.compute_capability_minor_nv
        vector_bytes = min(max(4 * device.native_vector_width_float, 16), 64)
        is_arm = platform.machine().lower() in ("aarch64", "arm64")
        return cls(
            kind=_kind(device),
            compute_units=device.max_compute_units,
            memory_bytes=device.global_mem_size,
            max_allocation_bytes=device.max_mem_alloc_size,
            local_bytes=device.local_mem_size,
            max_group_size=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            vector_bytes=vector_bytes,
            fp64="cl_khr_fp64" in extensions,
            nvidia_sm=nvidia_sm,
            vector_registers=32 if vector_bytes == 64 or is_arm else 16,
            vectorizes_groups=device.platform.name.startswith("Intel"),
        )

    @property
    def is_cpu(self) -> bool:
        return self.kind == "cpu"

    @property
    def may_flush(self) -> bool:
        """Whether subnormals may count as zero. Build flags can do that behind a driver's claim."""
        return not self.nvidia_sm

    @property
    def group_size(self) -> int:
        """The work-group size of portable kernels: a power of two that every make runs well."""
        return 1 if self.is_cpu else 1 << min(self.max_group_size, 256).bit_length() - 1

    @property
    def static_local_bytes(self) -> int:
        """Local memory that works in practice. Beyond `local_bytes`, a kernel must prove itself."""
        return _STATIC_LOCAL_KIB.get(self.nvidia_sm, 0) * 1024 or self.local_bytes

    def preferred(self, key: str, candidates: Sequence[Candidate]) -> Candidate:
        """The candidate that a tuning found fastest for this tuning key, else the first.

        Candidates are frozen dataclasses that fit the device and differ in their fields. A key
        has the same ones for every problem, and it starts with its kernel family.
        """
        return choice.choose(self.winners, key, candidates)

    def halved(self) -> Self:
        """The specs to plan with after a kernel turned out too large."""
        return replace(
            self,
            max_group_size=self.group_size // 2,
            local_bytes=self.local_bytes // 2,
            winners=tuple(winner._replace(file="") for winner in self.winners),  # may not fit now
        )

"""The order in which a kernel visits the elements that several operands have in common."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from clblas_py.runtime.memory.view import Shape, Strides, memory_order


@dataclass(frozen=True)
class StridedIterator:
    """At least one axis, fastest first. The twin of the struct in `common/iterator.cl.j2`."""

    extents: tuple[int, ...]
    strides: tuple[Strides, ...]  # one tuple an operand

    @classmethod
    def over(cls, shape: Shape, strides: Sequence[Strides], leader: int = 0) -> Self:
        """Follow the leading operand's memory, and merge axes wherever every operand allows."""
        extents: list[int] = []
        steps: list[tuple[int, ...]] = []
        for axis in reversed(memory_order(strides[leader])):
            step = tuple(operand[axis] for operand in strides)
            if shape[axis] == 1:
                continue
            if steps and step == tuple(extents[-1] * stride for stride in steps[-1]):
                extents[-1] *= shape[axis]
            else:
                extents.append(shape[axis])
                steps.append(step)
        if not extents:
            return cls((1,), ((0,),) * len(strides))
        return cls(tuple(extents), tuple(zip(*steps, strict=True)))

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def size(self) -> int:
        return math.prod(self.extents)

    def padded(self, rank: int) -> Self:
        """Add axes of length 1 up to `rank`, so that one build serves lower ranks too."""
        extra = max(rank - self.rank, 0)
        strides = tuple(operand + (0,) * extra for operand in self.strides)
        return type(self)(self.extents + (1,) * extra, strides)

    def pack(self) -> bytes:
        fields = (self.size, *self.extents, *(step for steps in self.strides for step in steps))
        return struct.pack(f"{len(fields)}q", *fields)

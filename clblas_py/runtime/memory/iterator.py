"""The order in which a kernel visits the elements that several operands have in common."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from clblas_py.runtime.memory.layout import Shape, Strides, memory_order


class StridedIterator(NamedTuple):
    """At least one axis, fastest first. `common/iterator.cl.j2` declares it as a struct."""

    size: int
    extents: tuple[int, ...]
    strides: tuple[Strides, ...]  # one tuple an operand

    @classmethod
    def over(
        cls, shape: Shape, strides: Sequence[Strides], leader: Strides | None = None
    ) -> "StridedIterator":
        """Follow the leader's memory, or the first operand's. Axes merge wherever all allow it."""
        if len(shape) == 1 and shape[0] != 1:
            return cls(shape[0], shape, tuple(strides))
        extents: list[int] = []
        steps: list[tuple[int, ...]] = []
        by_axis = [*zip(*strides, strict=True)]
        for axis in reversed(memory_order(strides[0] if leader is None else leader)):
            if shape[axis] == 1:
                continue
            if steps and [*by_axis[axis]] == [extents[-1] * stride for stride in steps[-1]]:
                extents[-1] *= shape[axis]
            else:
                extents.append(shape[axis])
                steps.append(by_axis[axis])
        if not extents:
            return cls(1, (1,), ((0,),) * len(strides))
        return cls(math.prod(extents), tuple(extents), tuple(zip(*steps, strict=True)))

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def is_narrow(self) -> bool:
        """Whether steps and offsets fit 32 bits, in which a GPU divides several times faster."""
        reach = (
            sum(n * abs(step) for n, step in zip(self.extents, x, strict=True))
            for x in self.strides
        )
        return max(self.size, *reach) < 2**31

    def padded(self, rank: int) -> "StridedIterator":
        """Add axes of length 1 up to `rank`, so that one build serves lower ranks too."""
        extra = max(rank - self.rank, 0)
        strides = tuple(operand + (0,) * extra for operand in self.strides)
        return StridedIterator(self.size, self.extents + (1,) * extra, strides)

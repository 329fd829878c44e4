"""How a call's work is divided into blocks that fit a device."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from clblas_py.core.operand import Operand
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.memory.layout import Shape

Labels = Sequence[Hashable]  # one for each axis of an operand, or None where it can't be divided
Steps = dict[Hashable, int]  # the extent of a block along each label


def broadcast_labels(shape: Shape) -> Labels:
    """Axes are numbered from the end, as they broadcast. One of length 1 is never divided."""
    return [None if n == 1 else axis - len(shape) for axis, n in enumerate(shape)]


@dataclass
class Tiling:
    """Axes with the same label are divided together, as in `einsum`.

    Labels without a weight are halved first, in the order in which they appear, each down to 1
    before the next. Then the one with the largest weighted step is.
    """

    labels: Mapping[Operand, Labels]
    input_scratch: float = 0  # what the kernels allocate, as a multiple of a block's inputs
    output_scratch: float = 0
    weights: Mapping[str, int] = field(default_factory=dict)
    in_order: Labels = ()  # labels to count as appearing first

    def extents(self) -> Steps:
        found = {
            label: extent
            for operand, labels in self.labels.items()
            for label, extent in zip(labels, operand.shape, strict=True)
            if label is not None
        }
        return {label: found[label] for label in self.in_order if label in found} | found

    @property
    def output(self) -> Operand:
        return next(operand for operand in self.labels if operand.is_output)

    def kept(self) -> list[Hashable]:
        """The labels of the output. Blocks along any other are summed."""
        return [label for label in self.extents() if label in self.labels[self.output]]

    def block_shape(self, operand: Operand, steps: Steps) -> Shape:
        axes = zip(self.labels[operand], operand.shape, strict=True)
        return tuple(steps.get(label, extent) for label, extent in axes)

    def halved(self, steps: Steps, among: Labels) -> Steps | None:
        """The next finer tiling, if there is one."""
        open_labels = [label for label in steps if steps[label] > 1 and label in among]
        if not open_labels:
            return None
        weights: Mapping[Hashable, int] = self.weights  # type: ignore[assignment]
        label = max(open_labels, key=lambda each: weights.get(each, math.inf) * steps[each])
        return steps | {label: ceil_div(steps[label], 2)}

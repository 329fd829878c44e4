"""One pass of FFTs through memory, and what is fused into it: the twin of `fft/common.cl.j2`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from clblas_py.ops.fft import roots
from clblas_py.ops.fft.config import Config
from clblas_py.runtime.dtypes import DType, complex_of
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Strides

Place = Literal["source", "target", "scratch", "spectrum", "tangled"]
Reading = Literal["plain", "pairs", "mirrored", "spectrum", "tangled"]
Writing = Literal["plain", "pairs", "untangled", "spectrum"]


@dataclass(frozen=True)
class Ends:
    """What a pass does as it loads and stores: `fft/ends.cl.j2`.

    "pairs" are two reals taken as one number. The transform of those is "tangled", and a real
    "spectrum" is tangled as it is read. A "mirrored" source is half of a spectrum of odd length.
    A "spectrum" that is written starts with a real number, which a chirp's rounding would spoil.
    """

    source_dtype: DType
    target_dtype: DType
    is_whole: bool  # whether this is the transform's only pass
    reads: Reading = "plain"
    is_padded: bool = False
    chirps_source: bool = False
    is_filtered: bool = False
    chirps_target: bool = False
    writes: Writing = "plain"
    is_cropped: bool = False

    @property
    def has_twins(self) -> bool:
        """Whether each step of the batch is two transforms with each other's mirror images."""
        return self.writes == "untangled" and not self.is_whole

    def __str__(self) -> str:
        notes = {
            f"reading {self.reads}": self.reads != "plain",
            "padded": self.is_padded,
            "chirped": self.chirps_source or self.chirps_target,
            "filtered": self.is_filtered,
            f"writing {self.writes}": self.writes != "plain",
            "cropped": self.is_cropped,
        }
        return "".join(f", {note}" for note, applies in notes.items() if applies)


class Port(NamedTuple):
    """Where a whole transform comes from or goes to. The strides have the batch's axes first."""

    place: Place
    dtype: DType
    strides: Strides
    extent: int  # the elements that it has
    first: int = 0  # the position of the first of them
    is_aligned: bool = True  # whether it starts at an even element
    in_pairs: bool = False

    @property
    def stride(self) -> int:
        """From one complex number to the next."""
        return self.strides[-1] * (2 if self.in_pairs else 1)


class PassStruct(NamedTuple):
    """`pass_t`."""

    stride: tuple[int, int, int]  # of the source, the target and the filter
    target_shift: int  # from the target's first element to where position 0 would lie
    source_step: int
    target_step: int
    length: int  # of the whole transform, before any padding for a convolution
    given: int  # elements of the source; zeros follow
    first: int  # the first output that the target takes
    kept: int
    span: int  # the product of the lengths of the passes before
    batch: StridedIterator


@dataclass(frozen=True)
class Pass:
    config: Config
    ends: Ends
    source: Port
    target: Port
    batch: StridedIterator  # over its transforms: source, target, filter and position
    steps: tuple[int, int]  # between the positions of its inputs, and of its outputs
    span: int  # the product of the lengths of the passes before it
    length: int  # of the whole transform, before any padding for a convolution
    filter_stride: int = 0

    @property
    def dtype(self) -> DType:
        return complex_of(self.ends.target_dtype)

    @property
    def group_steps(self) -> int:
        """The steps of the batch that a group takes."""
        return self.config.width // (2 if self.ends.has_twins else 1)

    def specialization(self) -> tuple[str, dict[str, object]]:
        return "fft/cpu" if self.config.on_cpu else "fft/gpu", {
            "config": self.config,
            "ends": self.ends,
            "dtype": self.dtype,
            "rank": self.batch.rank,
            "PassStruct": PassStruct,
            "butterflies": roots.butterflies(self.config.radices),
        }

    def pack(self) -> PassStruct:
        source, target = self.source, self.target
        strides = (source.stride, target.stride, self.filter_stride)
        sizes = (self.length, source.extent, target.first, target.extent, self.span)
        shift = -target.first * target.strides[-1]
        return PassStruct(strides, shift, *self.steps, *sizes, self.batch)

    def __str__(self) -> str:
        way = f"{self.source.place} to {self.target.place}"
        if self.config.radices == (1,) and self.config.length > 1:
            return f"{way}{self.ends}"
        transforms = "pairs of transforms" if self.ends.has_twins else "transforms"
        return f"{way}: {self.batch.size} {transforms} of {self.config}{self.ends}"

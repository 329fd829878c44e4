"""One pass of FFTs through memory: its layouts, its kernel's parameters and their arguments."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from clblas_py.ops.fft import twiddles
from clblas_py.ops.fft.callbacks import Callback, Callbacks
from clblas_py.ops.fft.config import Config
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, complex_of
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Strides
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Argument, reads, writes


class BatchLayout(NamedTuple):
    """Where a batch of whole transforms lies in memory. The strides have the batch's axes first."""

    place: str  # "source", "target", or the name of scratch memory or of a callback's array
    dtype: DType
    strides: Strides
    extent: int  # the elements that it has
    first: int = 0  # the position of the first of them
    is_aligned: bool = True  # whether it starts at an even element
    in_pairs: bool = False  # whether a callback takes two reals as one number
    adapter: tuple[Callback, ...] = ()  # callbacks that make up those elements from memory's
    fused: tuple[Callback, ...] = ()  # at most one, between memory and the adapter

    @classmethod
    def of(cls, place: str, view: View, first: int = 0) -> "BatchLayout":
        return cls(place, view.dtype, view.strides, view.shape[-1], first, view.offset % 2 == 0)

    @property
    def stride(self) -> int:
        """From one complex number to the next."""
        return self.strides[-1] * (2 if self.in_pairs else 1)

    def paired(self, may_reinterpret: bool) -> "BatchLayout":
        """Take two reals as one number. An aligned pair can be moved whole, with no callback."""
        dtype = complex_of(self.dtype)
        is_even = not any(n % 2 for n in (*self.strides[:-1], self.extent, self.first))
        is_half = self.dtype.kind == "f" and dtype.itemsize == 2 * self.dtype.itemsize
        is_dense = self.strides[-1] == 1 and not self.adapter and not self.fused
        if may_reinterpret and is_even and is_half and is_dense and self.is_aligned:
            strides = (*(stride // 2 for stride in self.strides[:-1]), 1)
            return BatchLayout(self.place, dtype, strides, self.extent // 2, self.first // 2)
        return self._replace(in_pairs=True)

    def view(self, views: Mapping[str, View]) -> View:
        """The memory at this layout's place, as complex numbers if `paired` reinterpreted it."""
        view = views[self.place]
        if self.dtype == view.dtype:
            return view
        shape = (*view.shape[:-1], self.extent)
        return View(view.device, view.storage, self.dtype, view.offset // 2, shape, self.strides)


class Geometry(NamedTuple):
    """The sizes that a kernel takes at run time, as `pass_t`."""

    stride: tuple[int, ...]  # of the source, the target and each of the callbacks' arrays
    target_shift: int  # from the target's first element to where position 0 would lie
    source_step: int  # between the positions of a transform's inputs
    target_step: int  # between those of its outputs
    length: int  # of the whole transform, before any padding for a convolution
    given: int  # the elements that the source has
    first: int  # the first output that the target takes
    kept: int  # the outputs that it takes
    span: int  # the product of the lengths of the passes before
    batch: StridedIterator  # over the transforms; its operands are as in `stride`, then positions


@dataclass(frozen=True)
class Pass:
    config: Config
    callbacks: Callbacks
    source: BatchLayout
    target: BatchLayout
    geometry: Geometry
    is_whole: bool  # whether this is the transform's only pass

    @property
    def dtype(self) -> DType:
        return complex_of(self.target.dtype)

    @property
    def has_partners(self) -> bool:
        """Whether each step of the batch is two transforms that share their Hermitian pairs."""
        return self.callbacks.needs_mirror and not self.is_whole

    @property
    def groups(self) -> int:
        return ceil_div(self.geometry.batch.size, self.config.width // (1 + self.has_partners))

    def specialization(self) -> tuple[str, dict[str, object]]:
        return "fft/cpu" if self.config.on_cpu else "fft/gpu", {
            "config": self.config,
            "callbacks": self.callbacks,
            "dtype": self.dtype,
            "source_dtype": self.source.dtype,
            "target_dtype": self.target.dtype,
            "is_whole": self.is_whole,
            "rank": self.geometry.batch.rank,
            "Geometry": Geometry,
            "butterflies": twiddles.butterflies(self.config.radices),
        }

    def twiddle_tables(self, device: Device) -> list[Argument]:
        stages, dtype = self.config.stages, self.dtype
        tables = [twiddles.stage_twiddles(device, dtype, stages)]
        if self.config.twiddled:
            tables.append(twiddles.pass_twiddles(device, dtype, self.geometry.span, stages[0]))
        return [reads(table) for table in tables]

    def arguments(
        self, views: Mapping[str, View], values: Mapping[str, Argument]
    ) -> list[Argument]:
        """For `fft/kernel.cl.j2`, from the views by place and the callbacks' values by name."""
        source, target = self.source.view(views), self.target.view(views)
        arguments = [reads(source), writes(target), *self.twiddle_tables(target.device)]
        for name, _, _, make in self.callbacks.parameters:
            table = make(target.device, self.dtype, self.geometry.length) if make else None
            arguments.append(values[name] if table is None else reads(table))
        return [*arguments, self.geometry]

    def __str__(self) -> str:
        way = f"{self.source.place} to {self.target.place}"
        if self.config.radices == (1,) and self.config.length > 1:
            return f"{way}{self.callbacks}"
        transforms = "pairs of transforms" if self.has_partners else "transforms"
        return f"{way}: {self.geometry.batch.size} {transforms} of {self.config}{self.callbacks}"

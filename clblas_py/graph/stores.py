"""Fusing a map into what feeds it: as an FFT's store callback, or as a product's epilogue."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from clblas_py.graph.fusion import hazards
from clblas_py.graph.reindex import reindexed, whole_numbers
from clblas_py.graph.steps import Map, Step, fills_storage, overlap, read_by, storage_of
from clblas_py.ops import expressions, sparse
from clblas_py.ops.expressions import Expression, Produced
from clblas_py.ops.fft import execute as fft
from clblas_py.ops.level3 import gemm
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.dtypes import real_of
from clblas_py.runtime.memory.view import View


def fuse_into_stores(
    steps: Sequence[Step], is_scratch: Callable[[Any], bool], results: Collection[View]
) -> list[Step]:
    """A producer whose result only one map reads takes the place of that map."""
    fused, returned = [*steps], {view.storage for view in results}
    for turn in range(len(fused))[::-1]:  # A map's last producer has the least way to go.
        producer = fused[turn]
        if not isinstance(producer, Operation) or not _takes_a_map(producer):
            continue
        (stored,), later = producer.outputs, fused[turn + 1 :]
        if not is_scratch(stored.storage) or stored.storage in returned:
            continue
        readers = [i for i, step in enumerate(later) if _reads(step, stored)]
        if len(readers) != 1 or not isinstance(reader := later[readers[0]], Map):
            continue
        passed = later[: readers[0]]
        if not any(overlap(a, b) for step in passed for a, b in hazards(producer, step)) and (
            both := _joined(producer, reader)
        ):
            fused[turn : turn + len(passed) + 2] = [*passed, both]
    return fused


def _takes_a_map(step: Operation) -> bool:
    if step.reads_outputs or not fills_storage(step.outputs[0]):
        return False
    if step.run is gemm.launch:
        return gemm.takes_epilogue(step.options[0], step.outputs[0].device.specs)
    if step.run in (sparse.compressed, sparse.padded):
        return step.outputs[0].dtype.kind in "fc"
    return step.run is fft.run and fft.takes_callbacks(step.options[0], step.outputs[0])


def _reads(step: Step, view: View) -> bool:
    return any(storage_of(region) is view.storage for region in read_by(step))


def _joined(producer: Operation, reader: Map) -> Operation | None:
    (stored,), (value, *others), output = producer.outputs, reader.inputs, reader.outputs[0]
    parts = {
        view.key: whole_numbers(view, stored.dtype)
        for view in expressions.views([value])
        if view.storage is stored.storage
    }
    if others or len({whole and whole.key for whole, _ in parts.values()}) != 1:
        return None
    (whole, _), produced = next(iter(parts.values())), Produced(stored.dtype)
    if whole is None or not fills_storage(whole):
        return None

    def instead(view: View) -> Expression:
        return parts[view.key][1](produced) if view.key in parts else view

    # The map may run over the axes in another order than the producer.
    (value,) = expressions.substituted([value], instead)
    mapped, target = reindexed(value, whole, stored), reindexed(output, whole, stored)
    if mapped is None or not isinstance(target, View) or not expressions.can_inline(mapped):
        return None
    dtypes = (stored.dtype, real_of(stored.dtype))[: 1 + (producer.run is fft.run)]
    inputs = (*producer.inputs, mapped)
    is_apart = not any(view.may_overlap(target) for view in expressions.views(inputs))
    if target.dtype in dtypes and target.strides == stored.strides and is_apart:
        return producer._replace(inputs=inputs, outputs=(target,))
    return None

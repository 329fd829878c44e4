"""Arguments of a user's kernel that share memory. They behave alike on every device."""

import contextlib
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from clblas_py.core.array import Array
from clblas_py.core.operand import Operand
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import HostArray, View, may_overlap

_HostOperands = dict[Operand, HostArray]


def merge_identical(operands: Iterable[Operand]) -> dict[Operand, Operand]:
    """The operand that stands for each. An array that is passed twice is placed only once."""
    firsts: dict[Hashable, Operand] = {}
    outputs_first = sorted(operands, key=lambda operand: not operand.is_output)
    return {x: firsts.setdefault(_identity(x.given), x) for x in outputs_first}


def _identity(array: Any) -> Hashable:
    """Equal for arguments in which each index means the same element."""
    if isinstance(array, Array):
        return array._view.key
    if isinstance(array, np.ndarray):
        return array.ctypes.data, array.dtype, array.shape, array.strides
    return id(array)


@contextlib.contextmanager
def resolved(routine: str, operands: Collection[Operand]) -> Iterator[dict[Operand, View]]:
    """The views to run a kernel on.

    An input that overlaps an output is copied. Outputs that overlap are views of one buffer.
    """
    views = {operand: operand.view for operand in operands}
    outputs = [operand for operand in operands if operand.is_output]
    for operand in operands:
        for output in () if operand.is_output else outputs:
            views[operand] = elementwise.copy_if_overlap(output.view, views[operand])
    shared = share_memory(routine, outputs)
    yield views | shared
    for operand, view in shared.items():
        elementwise.copy(view, operand.view)


def share_memory(routine: str, operands: Iterable[Operand]) -> dict[Operand, View]:
    """New views for the copies of host operands that overlap, which overlap in the same way."""
    shared: dict[Operand, View] = {}
    for group in _overlapping({x: x.host for x in operands if x.host is not None}):
        if any(operand.is_staged for operand in group):
            shared |= _in_one_buffer(routine, group)
    return shared


def _overlapping(hosts: _HostOperands) -> list[_HostOperands]:
    """The groups that are connected by shared elements."""
    groups: list[_HostOperands] = []
    for operand, host in hosts.items():
        merged, apart = {operand: host}, []
        for group in groups:
            if any(may_overlap(host, other) for other in group.values()):
                merged = group | merged
            else:
                apart.append(group)
        groups = [*apart, merged]
    return [group for group in groups if len(group) > 1]


def _in_one_buffer(routine: str, group: _HostOperands) -> dict[Operand, View]:
    """Copies of the operands that lie in device memory as they do in the host's."""
    starts, stops = zip(*map(byte_bounds, group.values()), strict=True)
    start = min(starts) - min(starts) % max(host.itemsize for host in group.values())
    for host in group.values():
        steps = (host.ctypes.data - start, *host.strides)
        if not host.dtype.isnative or any(step % host.itemsize for step in steps):
            raise ValueError(
                f"{routine}: {' and '.join(x.name for x in group)} overlap and are written to, "
                "so they must be aligned and in the native byte order"
            )
    device = next(iter(group)).view.device
    storage = pool.empty(device, (max(stops) - start,), np.dtype(np.uint8)).storage
    views = {}
    for operand, host in group.items():
        offset, *strides = (n // host.itemsize for n in (host.ctypes.data - start, *host.strides))
        views[operand] = View(device, storage, operand.dtype, offset, host.shape, tuple(strides))
        elementwise.copy(operand.view, views[operand])
    return views

"""Roots of unity, computed on the host in float64: a device's sine has no useful error bound."""

import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clblas_py.runtime import memory
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.view import Buffer

_QUARTER_TURNS = np.array([1, -1j, -1, 1j])


def unit_roots(powers: ArrayLike, n: int) -> NDArray[np.complex128]:
    """exp(-2j * pi * powers / n). Whole quarter turns are taken out exactly, in integers."""
    quarters, rest = np.divmod(8 * np.asarray(powers, np.int64) + n, 2 * n)
    roots = np.exp(-0.25j * np.pi * ((rest - n) / n)) * _QUARTER_TURNS[quarters % 4]
    return np.asarray(roots, np.complex128)


def butterflies(largest_radix: int) -> tuple[tuple[int, tuple[complex, ...]], ...]:
    """For each radix from 2 up, the roots that turn its odd half."""
    radices = (2 << level for level in range(largest_radix.bit_length() - 1))
    return tuple((r, tuple(unit_roots(range(r // 2), r).tolist())) for r in radices)


@functools.lru_cache(maxsize=64)
def stage_roots(device: Device, dtype: DType, stages: tuple[tuple[int, int], ...]) -> Buffer:
    """`roots` of `fft_common.cl.j2`."""
    tables = [unit_roots(np.outer(range(1, r), range(span)), r * span) for r, span in stages]
    return memory.upload(device, np.concatenate([[1], *tables], axis=None), dtype).buffer


@functools.lru_cache(maxsize=16)
def outer_roots(device: Device, dtype: DType, span: int, length: int, points: int) -> Buffer:
    """`outer_roots` of `fft_common.cl.j2`."""
    spacing = length // points
    inputs = np.concatenate([np.arange(spacing), spacing * np.arange(points)])
    table = unit_roots(np.outer(inputs, np.arange(span)), span * length)
    return memory.upload(device, table, dtype).buffer

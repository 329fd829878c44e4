"""The tables of Bluestein's algorithm, which turns a DFT of any length into a convolution."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clblas_py.ops.fft.twiddles import unit_roots, wider
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import COMPLEX128, DType
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View

_LONGEST_HOST_TABLE = 1 << 19  # whose spectrum takes less time than building kernels for it


@pool.table_cache(8)
def tables(
    device: Device, dtype: DType, length: int, padded: int, fft_in_place: Callable[[View], None]
) -> tuple[Storage, View]:
    """The chirp with a zero after it, and the spectrum of its conjugate, wrapped round."""
    is_short = padded <= _LONGEST_HOST_TABLE
    wide = COMPLEX128 if device.specs.fp64 and not is_short else dtype  # for the spectrum
    pool.require(device, padded * wide.itemsize, (length if is_short else padded) * wide.itemsize)
    values = chirp(length, wider(dtype) if is_short else COMPLEX128)
    wrapped = np.concatenate([values, np.zeros(padded - 2 * length + 1), values[:0:-1]]).conj()
    if is_short:
        spectrum = spectrum_of(wrapped)
    else:
        view = transfers.upload(device, wrapped, wide)
        fft_in_place(view)
        spectrum = transfers.download(view)
        del view
    # The spectrum is symmetric, so averaging its halves reduces the rounding errors.
    spectrum[1:] = (spectrum[1:] + spectrum[:0:-1]) / 2
    chirp_table = transfers.upload(device, np.append(values, 0), dtype)
    return chirp_table.storage, transfers.upload(device, spectrum, dtype)


def chirp(length: int, dtype: DType) -> NDArray[Any]:
    """exp(-1j * pi * k**2 / length), with the squares reduced exactly."""
    return unit_roots(np.arange(length, dtype=np.uint64) ** 2 % (2 * length), 2 * length, dtype)


def spectrum_of(table: NDArray[Any]) -> NDArray[Any]:
    """The DFT of a table of constants, in its own precision. Its length has a small odd part."""
    n = table.size
    odd, roots = n // (n & -n), unit_roots(np.arange(n), n, table.dtype)
    # Column j holds the transform of elements j, j + columns, and so on.
    grid = roots[np.outer(range(odd), range(0, n, n // odd)) % n] @ table.reshape(odd, -1)
    while half := grid.shape[1] // 2:
        first, second = grid[:, :half], grid[:, half:] * roots[: n // 2 : half, None]
        grid = np.concatenate([first + second, first - second])
    return np.ravel(grid)

"""Products and transforms of Dask arrays, whose blocks are computed on each worker's device."""

import asyncio
import functools
import itertools
import math
import pickle
from typing import Any, cast

import numpy as np

from clblas_py import fft
from clblas_py.core.manual import documented
from clblas_py.core.selection import current_device, find_device, use_device
from clblas_py.core.shapes import ShapeLike
from clblas_py.fft.arguments import several_lengths
from clblas_py.functions import linear_algebra, statistical
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.discovery import devices, tier
from clblas_py.runtime.dtypes import C_NAMES, COMPLEX128, DType, complex_of, working
from clblas_py.runtime.memory.view import HostArray

try:
    import dask.array as da
    from distributed import Scheduler, Worker, WorkerPlugin, get_worker
except ImportError as error:
    raise ImportError(
        "clblas_py.distributed needs Dask. Install it with `pip install 'clblas_py[dask]'`."
    ) from error

__all__ = ["DevicePlugin", "fftn", "matmul"]


def __dir__() -> list[str]:
    return __all__


@documented
class DevicePlugin(WorkerPlugin):
    """Gives the workers on each host its GPUs in turn, or its CPU if it has none.

    `client.register_plugin(DevicePlugin())` also holds for workers that join or restart later.
    """

    name = "clblas_py-device"
    idempotent = True
    device: Device | None = None

    async def setup(self, worker: Worker) -> None:
        """Choose a worker's device. Dask calls this as the plugin reaches each worker.

        Parameters
        ----------
        worker : distributed.Worker
            It takes the first turn that is free on its host.
        """
        reply = await worker.scheduler.run_function(
            function=pickle.dumps(_claim_turn), args=pickle.dumps((worker.address,))
        )
        if reply["status"] != "OK":
            raise RuntimeError(f"The scheduler gave no device turn: {reply['exception_text']}")
        # Loading a driver can take seconds, and the worker must keep answering meanwhile.
        self.device = await asyncio.to_thread(_device_for, reply["result"])
        use_device(self.device)  # a worker process does this in its main thread, so for all tasks


def _claim_turn(address: str, dask_scheduler: Scheduler) -> int:
    """The first turn that is free on a worker's host. The scheduler forgets it with the worker."""
    mine, key = dask_scheduler.workers[address], DevicePlugin.name
    taken = {
        other.extra.get(key)
        for other in dask_scheduler.workers.values()
        if other.host == mine.host and other is not mine
    }
    turn = mine.extra[key] = next(turn for turn in itertools.count() if turn not in taken)
    return turn


def _device_for(turn: int) -> Device:
    """One of the best GPUs. An integrated one beside discrete cards would hold them up."""
    gpus = [device for device in devices() if device.kind == "gpu" and device.has_opencl_1_2]
    best = [gpu for gpu in gpus if tier(gpu) == tier(gpus[0])]
    return best[turn % len(best)] if best else find_device("cpu")


def _workers_device() -> use_device:
    """Workers may be threads of one process, so the process's device isn't enough."""
    try:
        plugin = get_worker().plugins.get(DevicePlugin.name)
    except ValueError:  # one of Dask's local schedulers
        plugin = None
    return use_device(getattr(plugin, "device", None) or current_device())


@documented
def matmul(a: da.Array, b: da.Array) -> da.Array:
    """The lazy product of vectors, matrices or batches of matrices, as `clblas_py.matmul`.

    Parameters
    ----------
    a : (..., m, k) or (k,) dask.array.Array
        The left factor. It or `b` must be float or complex.
    b : (..., k, n) or (k,) dask.array.Array
        The right factor. Its chunks need not match those of `a`. Leading axes broadcast.

    Returns
    -------
    (..., m, n) dask.array.Array
        Without the m or n of a vector. No device is touched until it is computed.
    """
    left, right = _operand("matmul", "a", a), _operand("matmul", "b", b)
    linear_algebra.product_shape("matmul", left.shape, right.shape)
    floats = [x.dtype for x in (left, right) if x.dtype.kind in "fc"]
    if not floats:
        raise TypeError(
            f"matmul: a or b must be float or complex, got {left.dtype} and {right.dtype}; "
            "convert one with astype"
        )
    dtype = np.result_type(*floats)
    rows = left[None] if left.ndim == 1 else left
    columns = right[:, None] if right.ndim == 1 else right

    # Each block of the inner index gives a partial product. They are stacked along k.
    batch = [f"batch {axis}" for axis in range(max(rows.ndim, columns.ndim) - 2)]
    partials = da.blockwise(
        functools.partial(_partial_product, dtype=working(dtype)),
        (*batch, "k", "i", "j"),
        rows,
        (*batch, "i", "k")[-rows.ndim :],
        columns,
        (*batch, "k", "j")[-columns.ndim :],
        adjust_chunks={"k": 1},
        meta=np.empty((0,) * (len(batch) + 3), working(dtype)),
        token="clblas-matmul",
    )
    product = da.reduction(
        partials,
        chunk=_unchanged,
        combine=functools.partial(_sum, result=working(dtype)),
        aggregate=functools.partial(_sum, result=dtype),
        axis=len(batch),
        dtype=dtype,
        meta=np.empty((0,) * (len(batch) + 2), dtype),
        name="clblas-sum",
    )
    kept = [slice(None) if x.ndim > 1 else 0 for x in (left, right)]
    return cast("da.Array", product[(..., *kept)])


def _partial_product(a: HostArray, b: HostArray, dtype: DType) -> HostArray:
    out = np.empty(linear_algebra.product_shape("matmul", a.shape, b.shape), dtype)
    with _workers_device():
        linear_algebra.matmul(a, b, out)
    return out[..., None, :, :]


def _unchanged(block: HostArray, **options: object) -> HostArray:
    return block


def _sum(stack: HostArray, axis: tuple[int], keepdims: bool, result: DType) -> Any:
    total = np.empty([1 if i in axis else n for i, n in enumerate(stack.shape)], result)
    if (stack.shape, stack.dtype) == (total.shape, total.dtype):
        total = stack
    elif stack.size:  # Dask tries a reduction on an empty array while it builds the graph
        with _workers_device():
            statistical.sum(stack, axis, out=total, keepdims=True)
    return total if keepdims else total.squeeze(axis)


@documented
def fftn(x: da.Array, axes: ShapeLike | None = None) -> da.Array:
    """The lazy transform of a Dask array, as `clblas_py.fft.fftn`.

    Parameters
    ----------
    x : dask.array.Array
        Real or complex data, in chunks of known size. Integers give complex128.
    axes : int or sequence of ints, optional
        The axes to transform, by default all.

    Returns
    -------
    dask.array.Array
        Complex, in the shape of `x`. An axis that is cut into chunks is made whole for its turn,
        so the result may have other chunks.
    """
    data = _operand("fftn", "x", x)
    pending = list(several_lengths("fftn", "complex", data.shape, None, axes))
    dtype = complex_of(data.dtype) if data.dtype.kind in "fc" else COMPLEX128
    while pending:
        if all(data.numblocks[axis] > 1 for axis in pending):
            data = _made_whole(data, pending[-1])
        whole = tuple(axis for axis in pending if data.numblocks[axis] == 1)
        data = data.map_blocks(
            functools.partial(_transform, axes=whole, dtype=dtype),
            meta=np.empty((0,) * data.ndim, dtype),
            token="clblas-fftn",
        )
        pending = [axis for axis in pending if axis not in whole]
    return cast("da.Array", data)


def _made_whole(x: Any, axis: int) -> Any:
    """The other axes are cut finer, so that blocks keep about their size."""
    others = "auto" if x.size else None
    chunks = {each: -1 if each == axis else others for each in range(x.ndim)}
    return x.rechunk(
        chunks, block_size_limit=max(math.prod(x.chunksize), x.shape[axis]) * x.itemsize
    )


def _transform(block: HostArray, axes: tuple[int, ...], dtype: DType) -> Any:
    with _workers_device():
        return fft.fftn(block, axes=axes, out=np.empty(block.shape, dtype))


def _operand(routine: str, name: str, x: Any) -> Any:
    if not isinstance(x, da.Array):
        raise TypeError(
            f"{routine}: {name} must be a Dask array, got {type(x).__name__}; "
            "make one with dask.array.from_array"
        )
    if x.dtype.newbyteorder("=") not in C_NAMES:
        raise TypeError(f"{routine}: {name} must hold numbers that a device can, got {x.dtype}")
    if any(map(math.isnan, x.shape)):
        raise ValueError(
            f"{routine}: {name} has chunks of unknown size; call {name}.compute_chunk_sizes()"
        )
    return x

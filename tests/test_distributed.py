"""Dask arrays, on Dask's own threads and on a cluster of processes; and pickling."""

import os
import pickle
import signal
import time

import numpy as np
import pytest

import clblas_py as clb
from tests.conftest import disguised
from tests.support.checks import assert_equal, integers, relative_error, run_python

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

from clblas_py.distributed import DevicePlugin, fftn, matmul  # noqa: E402

pytestmark = pytest.mark.slow

# Run by each worker as it starts: its device poses as two GPUs, but keeps its own kernels.
TWO_GPUS = """
import dataclasses, clblas_py as clb, clblas_py.distributed
real = clb.current_device()
gpus = [clb.Device(real.handle, dataclasses.replace(real.specs, kind="gpu")) for _ in range(2)]
for number, gpu in enumerate(gpus):
    gpu.name, gpu.specs = f"gpu {number}", real.specs
clblas_py.distributed.devices = lambda: gpus
"""


def test_arrays_pickle_by_value():
    x = integers((200, 300))
    whole, other = clb.asarray(x), disguised(compute_units=1)
    for key in (..., np.s_[::-50, 3], np.s_[2, 3], np.s_[:0]):
        data, kind = pickle.dumps(whole.T[key]), type(whole.T[key])
        assert len(data) < x.T[key].nbytes + 300
        with clb.use_device(other):
            loaded = pickle.loads(data)
        assert (type(loaded), loaded.device, loaded.dtype) == (kind, other, x.dtype)
        assert_equal(loaded, x.T[key])


def test_dask_is_optional():
    script = "import sys; sys.modules['dask'] = None; import clblas_py; print('imported'); "
    result = run_python("-c", script + "import clblas_py.distributed")
    assert result.stdout == "imported\n"
    assert "pip install 'clblas_py[dask]'" in result.stderr


def test_a_graph_is_built_without_a_device(monkeypatch):
    used = []  # Dask would swallow an exception
    monkeypatch.setattr(clb.Device, "connect", used.append)
    a = da.ones((6, 8), dtype="float16", chunks=(4, 1))
    product = matmul(a, da.ones((8, 5), dtype="int64", chunks=(3, 2)))
    assert (product.dtype, product.chunks) == ("float16", ((4, 2), (2, 2, 1)))
    assert fftn(a).dtype == "complex64"
    assert fftn(a.astype(int)).dtype == "complex128"
    assert fftn(a.rechunk((2, 8)), axes=-1).chunks == ((2, 2, 2), (8,))
    large = da.ones((4096, 4096), chunks=512)
    assert np.prod(fftn(large).chunksize) <= 512 * 512
    assert not used


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((9, 40), (40, 7)),
        ((9, 4), (4, 7)),
        ((2, 1, 2, 6), (6, 6, 2)),
        ((9,), (2, 9, 4)),
        ((4, 9), (9,)),
        ((9,), (9,)),
        ((4, 0), (0, 4)),
        ((0, 9), (9, 4)),
    ],
)
def test_products(left, right):
    a, b = integers(left), integers(right, seed=1)
    product = matmul(da.from_array(a, 5), da.from_array(b, 4))
    assert product.shape == (a @ b).shape
    result = product.compute()
    assert product.dtype == result.dtype == "float32"
    assert_equal(result, a @ b)


def test_partial_products_of_halves_are_summed_in_single_precision():
    a = np.array([[300, 300, -300, -299]] * 2, "float16")
    product = matmul(da.from_array(a, 2), da.full((4, 2), 300, dtype="float16")).compute()
    assert product.dtype == "float16"
    assert_equal(product, np.full((2, 2), 300))


@pytest.mark.parametrize(
    ("shape", "axes"), [((8, 8), None), ((3, 8, 8), (-1, 1)), ((8,), 0), ((0, 8), 1), ((8,), ())]
)
def test_transforms(shape, axes):
    x = integers(shape, "complex64")
    expected = np.fft.fftn(x, axes=[axes] if isinstance(axes, int) else axes)
    result = fftn(da.from_array(x, 3), axes).compute()
    assert (result.shape, result.dtype) == (shape, "complex64")
    np.testing.assert_allclose(result, expected, atol=1e-4)


def test_bad_operands_are_refused_at_once():
    a = da.ones((4, 3))
    with pytest.raises(ValueError, match="matmul: x2 must have as many rows"):
        matmul(a, a)
    with pytest.raises(TypeError, match="matmul: b must be a Dask array, got ndarray"):
        matmul(a, np.ones(3))
    with pytest.raises(TypeError, match="a or b must be float or complex"):
        matmul(a.astype(int), a.T.astype(int))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fftn(a[a > 0])
    with pytest.raises(ValueError, match="fftn: all axes must be unique"):
        fftn(a, (0, -2))


def _local_cluster(**options):
    return distributed.LocalCluster(
        threads_per_worker=1, host="127.0.0.1", protocol="tcp", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"}, **options,
    )  # fmt: skip


@pytest.fixture(scope="module")
def client():
    with _local_cluster(n_workers=2, preload=[TWO_GPUS]) as cluster, cluster.get_client() as client:
        client.register_plugin(DevicePlugin())
        yield client


def _devices_of_tasks(client, workers):
    client.wait_for_workers(workers, timeout=120)
    return sorted(
        client.submit(lambda: clb.current_device().name, workers=[address], pure=False).result(120)
        for address in client.nthreads()
    )


def test_a_cluster_of_processes(client):
    assert _devices_of_tasks(client, 2) == ["gpu 0", "gpu 1"]
    x = integers((8, 8), "complex64")
    assert relative_error(fftn(da.from_array(x, 4)).compute(), np.fft.fftn(x)) < 1e-6
    sent = client.submit(lambda array: array.T, clb.asarray(x)).result(120)
    assert isinstance(sent, clb.Array)
    assert_equal(sent, x.T)


def test_a_worker_is_killed_and_restarts_on_its_device(client, tmp_path):
    def die_once(block, block_id=None):
        if block_id == (1, 2) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    a, before = integers((12, 12)), set(client.nthreads())
    blocks = da.from_array(a, 4)
    square = matmul(blocks, blocks).map_blocks(die_once, meta=a[:0, :0])
    assert_equal(client.compute(matmul(square, blocks)).result(120), a @ a @ a)
    assert (tmp_path / "killed").exists()
    deadline = time.monotonic() + 120
    while set(client.nthreads()) <= before and time.monotonic() < deadline:
        time.sleep(0.1)
    assert _devices_of_tasks(client, 2) == ["gpu 0", "gpu 1"]


def test_workers_in_one_process_take_turns_as_they_join(monkeypatch):
    real = clb.current_device()
    gpus = [clb.Device(real.handle, disguised(kind="gpu").specs) for _ in range(2)]
    for gpu in gpus:
        gpu.specs = real.specs
    monkeypatch.setattr("clblas_py.distributed.devices", lambda: [*gpus, real])
    with _local_cluster(n_workers=1, processes=False) as cluster, cluster.get_client() as client:
        client.register_plugin(DevicePlugin())
        a = da.ones((4, 4), dtype="float32")
        assert_equal(matmul(a, a).compute(), np.full((4, 4), 4))
        assert gpus[0].connect().launches
        cluster.scale(3)
        client.wait_for_workers(3, timeout=120)
        chosen = [worker.plugins[DevicePlugin.name].device for worker in cluster.workers.values()]
        assert sorted(map(gpus.index, chosen)) == [0, 0, 1]
    assert clb.current_device() is real

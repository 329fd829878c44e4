"""Finding and ranking devices, and drivers that are old, broken or wrong."""

import math
import re
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import clblas_py as clb
from clblas_py import blas
from clblas_py.ops import driver_check
from clblas_py.ops.level3 import gemm, tensor, tiled, unpacked
from clblas_py.runtime.devices import discovery, pip_runtimes, probe
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.programs import compiler, launch, program
from tests.conftest import disguised
from tests.support.checks import assert_equal, run_python
from tests.support.forcing import dense_problem
from tests.support.hardware import H100

SAXPY = "import clblas_py as clb; print(clb.blas.saxpy(2, [1, 2], [1, 1]))"


def platform(name, *devices):
    """A mock driver. Each device is a dict of what sets it apart from a plain discrete GPU."""
    driver = SimpleNamespace(name=name, version="OpenCL 3.0")
    plain = {
        "platform": driver, "type": cl.device_type.GPU, "driver_version": "1.0", "extensions": "",
        "opencl_c_version": "OpenCL C 1.2", "host_unified_memory": False, "max_compute_units": 8,
        "max_clock_frequency": 1000, "native_vector_width_float": 1, "global_mem_size": 1 << 30,
        "max_mem_alloc_size": 1 << 28, "local_mem_size": 1 << 15, "max_work_group_size": 256,
        "max_work_item_sizes": [256] * 3,
    }  # fmt: skip
    driver.get_devices = lambda: [SimpleNamespace(**plain | each) for each in devices]
    return driver


def cpu_runtime(name, version):
    return platform(name, {"name": name, "type": cl.device_type.CPU, "driver_version": version})


@pytest.fixture
def mixed_devices(monkeypatch):
    integrated = {"name": "Iris", "host_unified_memory": True, "max_compute_units": 999}
    platforms = [
        platform("Oclgrind", {"name": "simulator", "type": cl.device_type.ALL}),
        platform("legacy", {"name": "OpenCL 1.1", "opencl_c_version": "OpenCL C 1.1 "}),
        platform("FPGA", {"name": "accelerator", "type": cl.device_type.ACCELERATOR}),
        cpu_runtime("old PoCL", "3.0-rc2"),
        platform("Intel", {"name": "Arc"}),
        platform("Intel", integrated),
        cpu_runtime("new PoCL", "3.1+debian"),
        *[platform("twice", *[{"name": "card", "max_compute_units": 4}] * 2)] * 2,
    ]
    monkeypatch.setattr(cl, "get_platforms", lambda: platforms)
    return discovery._discover.__wrapped__()


def test_devices_are_ranked_and_listed_once(mixed_devices):
    assert [device.name for device in mixed_devices] == [
        *("Arc", "card", "card", "Iris", "new PoCL", "old PoCL"),
        *("accelerator", "simulator", "OpenCL 1.1"),
    ]
    assert mixed_devices[-3].kind == "accelerator"
    with pytest.raises(clb.DeviceError, match=r"has OpenCL C 1\.1, and the kernels need 1\.2"):
        clb.use_device(mixed_devices[-1])


def test_dask_hands_out_only_the_best_gpus(mixed_devices, monkeypatch):
    pytest.importorskip("distributed")
    from clblas_py import distributed

    monkeypatch.setattr(distributed, "devices", lambda: mixed_devices)
    assert [distributed._device_for(turn) for turn in range(6)] == mixed_devices[:3] * 2


@pytest.mark.parametrize(("name", "sm"), [("NVIDIA CUDA", 90), ("Portable Computing Language", 0)])
def test_only_nvidias_own_driver_gets_its_kernels(name, sm):
    card = {"compute_capability_major_nv": 9, "compute_capability_minor_nv": 0}
    (handle,) = platform(name, card | {"extensions": "cl_nv_device_attribute_query"}).get_devices()
    assert Specs.of(handle).nvidia_sm == sm


@pytest.mark.parametrize(
    ("sm", "works", "tile"),
    [
        (80, lambda config: config.a_rows == 64, (64, 64)),  # 96 KiB of local memory is refused
        (100, lambda config: config.a_rows == 64, (64, 64)),
        (90, lambda config: config.micro_kernel == "ampere", (128, 128)),  # wgmma is wrong
        (90, lambda config: False, None),
    ],
)
def test_a_failed_tensor_kernel_gives_way_to_the_next(monkeypatch, sm, works, tile):
    monkeypatch.setattr(tensor, "works", lambda device, config, *dtypes: works(config))
    for family in (tensor, tiled, unpacked):
        monkeypatch.setattr(family.Config, "prepare", lambda config, *_: config)
    device = clb.Device(clb.current_device().handle, Specs(**vars(H100) | {"nvidia_sm": sm}))
    config = gemm._plan(device, dense_problem(4096, 4096, 4096), None, None).launch
    if tile:
        assert (config.micro_kernel, config.a_rows, config.b_rows) == ("ampere", *tile)
    else:
        assert isinstance(config, tiled.Config)


FIRST_USES = {
    "norm": lambda device: clb.ones(3, "float32", device=device),
    "FFT": lambda device: clb.fft.fft(clb.asarray([1, 2], "complex64", device=device)),
    "product": lambda device: blas.gemm(
        1, *[clb.asarray(np.eye(99), "float32", device=device)] * 2
    ),
}


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ("FFT", "{a.im, -a.re}", "{a.im, a.re}"),
        ("norm", "a.medium + b.medium", "a.medium"),
        ("product", "scaled(output->alpha, sums[", "2 * scaled(output->alpha, sums["),
    ],
)
def test_a_driver_that_miscompiles_is_refused_for_good(monkeypatch, tmp_path, check, right, wrong):
    handle, compile_source = clb.current_device().handle, program.compile_source
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("clblas_py.runtime.devices.device.prove_cpu_runtime", lambda handle: None)
    monkeypatch.setattr(
        program, "compile_source", lambda on, text: compile_source(on, text.replace(right, wrong))
    )
    for device in (clb.Device(handle), clb.Device(handle)):
        for _ in range(3):  # A repeated call takes another path.
            with pytest.raises(clb.DeviceError, match=f"miscompiles .* test {check} gave wrong"):
                FIRST_USES[check](device)
        monkeypatch.setattr(program, "compile_source", compile_source)  # The answer is remembered.


@pytest.mark.parametrize("check", FIRST_USES)
def test_a_driver_that_has_passed_is_not_checked_again(monkeypatch, check):
    monkeypatch.setattr(driver_check, "integers", None)
    FIRST_USES[check](clb.Device(clb.current_device().handle))


def driver_error(code):
    return cl.RuntimeError(cl._cl._ErrorRecord("clFinish", code, "mock"))


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        (cl.status_code.OUT_OF_HOST_MEMORY, MemoryError, "ran out of memory"),
        (cl.status_code.OUT_OF_RESOURCES, clb.DeviceError, "index out of range"),
        (-9999, clb.DeviceError, "restart.*checked=False.*time limit"),
    ],
)
@pytest.mark.parametrize("failing", ["enqueue_marker", "enqueue_copy", "launch"])
def test_a_drivers_errors_become_ours(monkeypatch, code, error, message, failing):
    def fail(*arguments, **options):
        raise driver_error(code)

    x = clb.ones(4, "float32")
    (x + x).get()
    with monkeypatch.context() as patch:
        if failing == "launch":
            patch.setattr(launch, "_enqueue_without_event", lambda *arguments: code)
            failing = "enqueue_nd_range_kernel"
        patch.setattr(cl, failing, fail)
        with pytest.raises(error, match=message):
            (x + x).get()
    assert_equal(x + x, [2] * 4)


def test_a_limit_on_registers_reaches_nvidias_assembler():
    device = clb.current_device()
    if not device.specs.nvidia_sm:
        pytest.skip("needs NVIDIA's driver")
    source = """#define NVIDIA_REGISTERS 40
        kernel __attribute__((reqd_work_group_size(64, 1, 1))) void f(global int *x) { *x = 1; }"""
    assert b".maxnreg 40" in compiler._binary_of(compiler.compile_source(device, source))


def test_a_kernel_that_faults_on_a_gpu_is_named_as_the_cause(tmp_path):
    if not clb.current_device().specs.nvidia_sm:
        pytest.skip("only NVIDIA's driver is known to survive a fault")
    (tmp_path / "fault.py").write_text("""if True:
        import clblas_py as clb
        x = clb.ones(4, "float32")

        @clb.kernel
        def stray(x):
            x[1 << 40] = 1

        stray.over(1, checked=False)(x)
        for later in (x.get, lambda: (x + x).get(), lambda: clb.ones(1 << 24).get()):
            try:
                later()
            except clb.DeviceError as error:
                print("checked=False" in str(error))
    """)
    result = run_python(tmp_path / "fault.py")
    assert result.stdout == "True\n" * 3, result.stderr


@pytest.fixture
def pocl_wheel():
    found = [
        each for each in clb.devices() if each.handle.platform.version == pip_runtimes.POCL_WHEEL
    ]
    if not found:
        pytest.skip("needs pip's PoCL")
    return found[0]


# Python runs this at the start of every process, so the probe's child is deceived too.
DISGUISE = """
import ctypes, pyopencl
name, get_devices = {name!r}, pyopencl.Platform.get_devices

def disguised(platform):
    devices = get_devices(platform)
    if "PoCL 3.0-rc2" in platform.version:
        ctypes.c_char_p.from_address(devices[0].int_ptr + 640).value = name
    return devices

pyopencl.Platform.get_devices = disguised
"""
VECTOR_BITS = """
import numpy as np, clblas_py as clb
bits = np.zeros(1, "int32")
clb.compile_opencl('''kernel void report(global int *bits) {
#if defined __AVX512F__
    *bits = 512;
#elif defined __AVX__
    *bits = 256;
#else
    *bits = 128;
#endif
}''').report.over(1)(bits)
print(bits[0], clb.blas.saxpy(2, [1, 2], [1, 1]))
"""


@pytest.mark.parametrize("name", [b"generic", b"znver3"])
@pytest.mark.slow
def test_pips_pocl_compiles_for_a_processor_newer_than_itself(pocl_wheel, tmp_path, name):
    """Its LLVM gives those names to Zen 5 and Zen 4."""
    bits = 32 * pocl_wheel.handle.native_vector_width_float
    if name == b"znver3" and bits < 512:
        pytest.skip("needs AVX-512")
    (tmp_path / "sitecustomize.py").write_text(DISGUISE.format(name=name))
    settings = {"CLBLAS_PY_CACHE_DIR": str(tmp_path), "POCL_KERNEL_CACHE": "0"}
    result = run_python(
        "-c", VECTOR_BITS, path=[tmp_path], CLBLAS_PY_DEVICE=pocl_wheel.driver, **settings
    )
    assert result.stdout == f"{bits} [3. 5.]\n", result.stderr


def test_intels_runtime_is_registered_from_its_wheel(monkeypatch, tmp_path):
    record = tmp_path / "site" / "intel_opencl_rt-2026.2.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: intel-opencl-rt\nVersion: 2026.2\n")
    (record / "RECORD").write_text("../libintelocl.so,,\n../libintelocl.so.2026,,\n")
    (tmp_path / "libintelocl.so").touch()
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.setenv("OCL_ICD_FILENAMES", "own.so")
    for _ in range(2):
        pip_runtimes.register_intel_runtime()
    names = pip_runtimes.os.environ["OCL_ICD_FILENAMES"].split(":")
    assert names == ["own.so", str(tmp_path.resolve() / "libintelocl.so")]


def test_a_runtime_without_a_linker_names_the_fixes(pocl_wheel, tmp_path):
    result = run_python("-c", SAXPY, PATH=str(tmp_path), CLBLAS_PY_DEVICE=pocl_wheel.driver)
    assert result.returncode == 1
    cause, fix = result.stderr.splitlines()[-2:]
    assert re.search("DeviceError: .* there is no linker", cause)
    assert re.search(r"apt install binutils libc6-dev.*clblas_py\[intel\]", fix)


@pytest.mark.parametrize(
    ("status", "output", "cause", "fix"),
    [
        (1, "log\nerror: unknown target CPU 'generic'\nlog", "older than this", "pocl-opencl-icd"),
        (-6, "/usr/bin/ld: cannot find -lm\nlog", "development files", "libc6-dev"),
        (-6, "No space left on device", "cache folder", "POCL_CACHE_DIR"),
        (-11, "log\nlog", "crashed with status -11", "another runtime"),
        (1, "log\na test kernel gave wrong numbers\n", "wrong numbers", "another runtime"),
        (None, "", "took more than", "less busy"),
    ],
)
def test_a_failed_probe_is_explained_in_two_lines_and_not_remembered(
    cpu, monkeypatch, tmp_path, status, output, cause, fix
):
    def fail(command, **options):
        if status is None:
            raise subprocess.TimeoutExpired(command, 1)
        raise subprocess.CalledProcessError(status, command, stderr=output)

    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(subprocess, "run", fail)
    with pytest.raises(clb.DeviceError, match=rf"\A.*{cause}.*\n.*{fix}.*\Z"):
        clb.Device(cpu.handle).connect()
    monkeypatch.setattr(subprocess, "run", lambda *arguments, **options: None)
    clb.Device(cpu.handle).connect()
    monkeypatch.setattr(subprocess, "run", fail)
    clb.Device(cpu.handle).connect()


def test_the_probe_sees_a_kernel_that_does_nothing(cpu, monkeypatch):
    monkeypatch.setattr(probe, "render", lambda _: "kernel void square(global float *x) {}")
    with pytest.raises(SystemExit, match="wrong numbers"):
        probe.run_probe(cpu.identity)


def test_what_mesa_once_miscompiled():
    assert_equal(
        clb.fft.fft(np.complex64([3 + 1j, 4 + 2j, 0, 0])), [7 + 3j, 5 - 3j, -1 - 1j, 1 + 5j]
    )
    assert blas.nrm2(np.ones(10000, "float32")) == 100
    short_rows = np.eye(9, dtype="complex64")
    np.testing.assert_allclose(clb.fft.fft(short_rows), np.fft.fft(np.eye(9)), 4 * 2**-23)


def test_what_intels_cpu_compiler_once_crashed_on():
    x = np.arange(1.0, 101, dtype="float32")
    assert_equal(clb.elementwise(lambda b: (b % -1.25) % -1.25)(x), x % -1.25)
    branching = clb.elementwise(lambda b: math.sqrt(math.fabs(b * b) if b > 3 else b * b))
    np.testing.assert_allclose(branching(x), x, 3 * np.finfo("float32").eps)


def test_work_items_as_the_lanes_of_a_cpus_vector(cpu):
    x = np.arange(70_000 * 3).reshape(-1, 3).T
    with clb.use_device(disguised(vectorizes_groups=True)):
        assert_equal(clb.asarray(x) + x[0], x + x[0])

"""The command `clblas-py`."""

import argparse
import contextlib
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import clblas_py as clb
from clblas_py import blas, fft, runner
from clblas_py.ops.driver_check import verified
from clblas_py.ops.fft import execute
from clblas_py.ops.level3 import gemm
from clblas_py.runtime.devices.discovery import NO_DEVICE
from clblas_py.runtime.programs.launch import recording_sources

# How to call each routine on a square matrix, to see which kernels it launches.
_CALLS: dict[str, Callable[[clb.Array], object]] = {
    "axpy": lambda x: blas.axpy(2, x, x),
    "scal": lambda x: blas.scal(2, x),
    "copy": lambda x: blas.copy(x, x),
    "swap": lambda x: blas.swap(x, clb.empty(x.shape, x.dtype)),
    "dot": lambda x: blas.dot(x, x),
    "dotc": lambda x: blas.dotc(x, x),
    "axpby": lambda x: blas.axpby(2, x, 2, x),
    "rot": lambda x: blas.rot(x, x.copy(), 0.6, 0.8),
    "gemv": lambda x: blas.gemv(1, x, x[0]),
    "symv": lambda x: blas.symv(1, x, x[0]),
    "trmv": lambda x: blas.trmv(x, x[0]),
    "trsv": lambda x: blas.trsv(x, x[0]),
    "ger": lambda x: blas.ger(1, x[0], x[0]),
    "gemm": lambda x: blas.gemm(1, x, x),
    "symm": lambda x: blas.symm(1, x, x),
    "syrk": lambda x: blas.syrk(1, x),
    "trmm": lambda x: blas.trmm(1, x, x),
    "trsm": lambda x: blas.trsm(1, x, x),
    **{f.__name__: f for f in (blas.nrm2, blas.asum, blas.iamax, fft.fft, fft.ifft)},
    **{f.__name__: f for f in (clb.sum, clb.mean, clb.min, clb.max, clb.argmin, clb.argmax)},
}
_DTYPES = ("float16", "float32", "float64", "complex64", "complex128")


def _show_devices(_: argparse.Namespace) -> int:
    for index, device in enumerate(clb.devices()):
        specs = device.specs
        print(
            f"{index}: {device.name} ({device.kind}, {device.driver})\n"
            f"   {specs.compute_units} compute units, groups of up to {specs.max_group_size}, "
            f"{specs.local_bytes // 1024} KiB of local memory, "
            f"{'with' if specs.fp64 else 'no'} float64\n"
            f"   {specs.memory_bytes / 2**30:.1f} GiB of memory, "
            f"up to {specs.max_allocation_bytes / 2**30:.1f} GiB an array"
        )
        try:
            verified(device)
            execute.check_driver(device)
            gemm.check_driver(device)
        except clb.DeviceError as error:
            print(f"   Unusable: {error}")
    if not clb.devices():
        raise clb.DeviceError(NO_DEVICE)
    print(f"In use: {clb.devices().index(clb.current_device())}. Choose with CLBLAS_PY_DEVICE.")
    return 0


def _demo(_: argparse.Namespace) -> int:
    from clblas_py.demo import run_demo  # SciPy is slow to import

    return 0 if run_demo() else 1


def _tune(arguments: argparse.Namespace) -> int:
    from clblas_py.tune import search, workloads  # only this command needs tqdm

    device = clb.current_device()
    search.tune(device, workloads.workloads_for(device), arguments.budget)
    return 0


def _run(arguments: argparse.Namespace) -> int:
    """The script's own errors come with their traceback, as under Python."""
    arguments.script.open("rb").close()
    with clb.profile() if arguments.profile else contextlib.nullcontext() as profile:
        try:
            runner.run_script(arguments.script, arguments.arguments)
        except Exception as error:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_globals.get("__name__") != "__main__":
                frames = frames.tb_next
            traceback.print_exception(error.with_traceback(frames))
            return 1
        finally:
            if profile is not None:
                clb.flush()
                print(profile, file=sys.stderr)
    return 0


def _show_source(arguments: argparse.Namespace) -> int:
    name, dtype = arguments.routine, arguments.dtype
    if hasattr(typed := getattr(blas, name, name), "generic"):
        name, dtype = typed.generic.__name__, dtype or typed.dtype
    if name not in _CALLS:
        raise ValueError(f"choose one of {', '.join(_CALLS)}, or its Netlib name; got {name!r}")
    if arguments.size < 1:
        raise ValueError(f"--size must be at least 1, got {arguments.size}")
    dtype = dtype or ("complex64" if "fft" in name else "float32")
    matrix = clb.ones((arguments.size, arguments.size), dtype)
    clb.flush()
    with recording_sources() as sources:
        _CALLS[name](matrix)
        clb.flush()
    print("\n".join(sources), end="")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="clblas-py", description=clb.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    devices = commands.add_parser("devices", help="list the devices and their limits")
    devices.set_defaults(run=_show_devices)
    demo = commands.add_parser("demo", help="run four kernels beside SciPy")
    demo.set_defaults(run=_demo)
    run = commands.add_parser("run", help="run a script with `import numpy` giving clblas_py")
    run.add_argument("--profile", action="store_true", help="show what each line has cost")
    run.add_argument("script", type=Path)
    run.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")
    run.set_defaults(run=_run)
    tune = commands.add_parser("tune", help="find the fastest kernels for the device in use")
    tune.add_argument("--budget", type=float, default=120, metavar="SECONDS", help="default: 120")
    tune.set_defaults(run=_tune)
    source = commands.add_parser("source", help="print a routine's OpenCL C for the device in use")
    source.add_argument("routine", help="such as axpy, dgemm, sum or fft")
    source.add_argument("dtype", nargs="?", choices=_DTYPES, help="default: single precision")
    source.add_argument("--size", type=int, default=1024, help="side of the square operands")
    source.set_defaults(run=_show_source)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except (clb.DeviceError, MemoryError, OSError, ValueError) as error:
        print(f"clblas-py: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130

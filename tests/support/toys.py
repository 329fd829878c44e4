"""Workloads whose candidates misbehave to order. The tuner's child process imports them."""

import functools
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import clblas_py as clb
from clblas_py.runtime.programs.program import build
from clblas_py.tune.workloads import Step, Workload


@dataclass(frozen=True)
class Toy:
    behaviour: str


def toy(key, *behaviours):
    return Workload(key, functools.partial(_prepare, key, behaviours))


def _prepare(key, behaviours):
    def run(out):
        match out.device.specs.preferred(key, [Toy(name) for name in behaviours]).behaviour:
            case "slow":
                time.sleep(0.03)
            case "hangs":
                Path(os.environ.get("TOY_HANGS", os.devnull)).touch()
                time.sleep(600)
            case "crashes":
                os._exit(1)
            case "interrupts":
                os.kill(os.getppid(), signal.SIGINT)
                time.sleep(600)
            case "fails to build":
                build(out.device, "elementwise/map")
            case "writes nothing":
                return
            case "wrong":
                clb.blas.copy(np.float32([1, 1, 1, 2]), out)
                return
        clb.blas.copy(np.ones(4, "float32"), out)

    return [Step(run, (4,), np.dtype("float32"), np.ones(4), tolerance=0)]

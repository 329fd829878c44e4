"""Running a workload with given winners: the part of tuning that may crash or hang."""

import statistics
import time
from dataclasses import replace

import clblas_py as clb
from clblas_py.runtime.programs.program import forget_plans
from clblas_py.runtime.tuning.choice import Winner, describe, recording_choices
from clblas_py.tune.workloads import Step, Workload

_ROUNDS = 5
_ROUND_SECONDS = 0.02


class Bench:
    """Holds one workload's operands at a time, on the current device."""

    def __init__(self) -> None:
        self._device = clb.current_device()
        self._name = ""
        self._steps: list[Step] = []

    def survey(self, workload: Workload, winners: list[Winner]) -> dict[str, list[str]]:
        """For each tuning key in use: the default candidate, the chosen one, then the rest."""
        outputs = self._set_up(workload, winners)
        self._run(outputs)  # A kernel's first use may run a self-check, with keys of its own.
        forget_plans()
        with recording_choices() as choices:
            self._run(outputs)
        return {
            key: list(dict.fromkeys(map(describe, (candidates[0], chosen, *candidates))))
            for key, (candidates, chosen) in choices.items()
        }

    def measure(self, workload: Workload, winners: list[Winner]) -> float:
        """The seconds that the workload takes, if its results are right."""
        outputs = self._set_up(workload, winners)
        self._run(outputs)
        if not all(
            step.is_right(out.get()) for step, out in zip(self._steps, outputs, strict=True)
        ):
            raise clb.DeviceError("its result is wrong")
        repeats = 1
        while self._run(outputs, repeats) < _ROUND_SECONDS:  # This also raises the clock rate.
            repeats *= 2
        return statistics.median(self._run(outputs, repeats) for _ in range(_ROUNDS)) / repeats

    def _set_up(self, workload: Workload, winners: list[Winner]) -> list[clb.Array]:
        self._device.specs = replace(self._device.specs, winners=tuple(winners))
        if workload.name != self._name:
            self._steps = []  # This frees the last workload's operands first.
            self._steps, self._name = workload.prepare(), workload.name
        outputs = [clb.full(step.shape, step.initial, step.dtype) for step in self._steps]
        forget_plans()
        return outputs

    def _run(self, outputs: list[clb.Array], repeats: int = 1) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            for step, out in zip(self._steps, outputs, strict=True):
                step.run(out)
                self._device.flush()  # A repeat would otherwise be dropped.
        self._device.synchronize()
        return time.perf_counter() - start

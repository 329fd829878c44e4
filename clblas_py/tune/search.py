"""The order in which tuning keys and candidates are tried, and which winners are kept."""

import contextlib
import json
import math
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

import clblas_py as clb
from clblas_py.ops.fft import execute
from clblas_py.ops.level3 import gemm
from clblas_py.runtime.tuning import files
from clblas_py.runtime.tuning.choice import Winner
from clblas_py.tune.bench import Bench
from clblas_py.tune.child import Child, Failure, OutOfTime
from clblas_py.tune.workloads import Workload

_MARGIN = 1.03  # A smaller gain over the default may be noise.


def tune(
    device: clb.Device, workloads: Sequence[Workload], budget: float, time_limit: float = 30
) -> None:
    """Search for `budget` seconds at most, and store each key's winner as soon as it is known."""
    if not 0 < budget < math.inf:
        raise ValueError(f"the budget must be a positive number of seconds, got {budget:g}")
    if device.kind == "simulator":
        raise clb.DeviceError(f"{device.name} is a simulator, whose timings mean nothing")
    _require_writable(device.tuning_path.parent)
    # The answers are kept for good, so these checks must not run on a candidate.
    execute.check_driver(device)
    gemm.check_driver(device)
    child = Child(device, time.monotonic() + budget, time_limit)
    search = _Search(device, workloads, child)
    print(f"Tuning {device.name} for up to {budget:g} s. Ctrl-C keeps what was found.", flush=True)
    try:
        with contextlib.closing(child):
            search.run()
    except OutOfTime:
        print("The budget is spent. Another run starts with what is still untuned.")
    finally:
        where = f" in {device.tuning_path}" if search.stored else ""
        print(f"Slots stored{where}: {search.stored}")
    if search.failed and not search.stored:
        raise clb.DeviceError(f"nothing could be tuned on {device.name}")


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(
            f"can't store a tuning in {folder}: {error.strerror}. "
            "Set CLBLAS_PY_CACHE_DIR to a folder that you can write to."
        ) from error


class _Search:
    def __init__(self, device: clb.Device, workloads: Sequence[Workload], child: Child) -> None:
        self._workloads, self._child, self._path = workloads, child, device.tuning_path
        self._tuning = files.read_own(device.blank_tuning, self._path)
        self._shipped = files.shipped_winners(device.blank_tuning)
        self._searched: set[str] = set()
        self.stored = 0
        self.failed = False

    def run(self) -> None:
        tuned = [entry.get("workload") for entry in self._tuning.entries.values()]
        untuned_first = sorted(self._workloads, key=lambda workload: workload.name in tuned)
        with tqdm(total=len(untuned_first), unit="workload", leave=False, disable=None) as bar:
            for workload in untuned_first:
                bar.set_description(workload.name)
                try:
                    # One key's winner may lead to other keys, so each is followed by a survey.
                    while found := self._next_key(workload):
                        self._search(workload, *found, bar)
                except Failure as failure:
                    self.failed = True
                    tqdm.write(f"{workload.name}: skipped: {failure}")
                bar.update()

    def _winners(self) -> list[Winner]:
        return self._tuning.winners() + self._shipped

    def _next_key(self, workload: Workload) -> tuple[str, list[str]] | None:
        family = workload.name.split()[0]
        others = [other.name for other in self._workloads if other.name != workload.name]
        try:
            asked = self._child.ask(Bench.survey, workload, self._winners())
        except Failure:
            if not self._winners():
                raise
            asked = self._child.ask(Bench.survey, workload, [])  # A stored winner may be at fault.
        for key, configs in asked.items():
            # A key that several workloads share stays with the one that tuned it.
            taken = self._tuning.entries.get(key, {}).get("workload") in others
            if key.startswith(family) and key not in self._searched and not taken:
                self._searched.add(key)
                return key, configs
        return None

    def _search(self, workload: Workload, key: str, configs: list[str], bar: "tqdm[Any]") -> None:
        default, seconds = configs[0], dict[str, float]()

        def measure(config: str) -> None:
            bar.set_postfix_str(f"candidate {configs.index(config) + 1} of {len(configs)}")
            winners = [Winner(key, config), *self._winners()]
            try:
                taken = self._child.ask(Bench.measure, workload, winners)
                seconds[config] = min(taken, seconds.get(config, math.inf))
            except Failure as failure:
                if config == default:
                    raise
                seconds.pop(config, None)
                tqdm.write(f"{key}: dropped {config}: {failure}")

        try:
            for config in configs:
                measure(config)
            if (leader := _winner(seconds, default)) != default:
                measure(default)  # It ran first, perhaps on a cold or busy device.
                measure(leader)
        except (OutOfTime, KeyboardInterrupt):
            # The winner in use came second, so another that leads has beaten it.
            leader = _winner(seconds, default) if seconds else default
            if leader != default and Winner(key, leader) not in self._winners():
                self._store(key, seconds, default, workload=None)
            raise
        self._store(key, seconds, default, workload.name)

    def _store(
        self, key: str, seconds: dict[str, float], default: str, workload: str | None
    ) -> None:
        """Without a workload, the key still counts as untuned."""
        winner = _winner(seconds, default)
        speedup = seconds[default] / seconds[winner]
        entry = {"config": json.loads(winner), "workload": workload, "speedup": round(speedup, 3)}
        self._tuning.entries[key] = entry
        self._tuning.write(self._path)
        self.stored += 1
        verdict = "the default" if winner == default else f"{speedup:.2f} x the default's speed"
        tqdm.write(f"{key}: {1e3 * seconds[winner]:.3g} ms, {verdict}")


def _winner(seconds: dict[str, float], default: str) -> str:
    fastest = min(seconds, key=seconds.__getitem__)
    return fastest if seconds[fastest] * _MARGIN < seconds[default] else default

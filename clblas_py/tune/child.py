"""A `Bench` in a child process, which is replaced whenever a request fails."""

import contextlib
import multiprocessing
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TypeVar, cast

import clblas_py as clb
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.tuning.choice import Winner
from clblas_py.tune.bench import Bench
from clblas_py.tune.workloads import Workload

Answer = TypeVar("Answer")


class Failure(Exception):
    """A request raised an error, crashed or hung."""


class OutOfTime(Exception):
    """The budget is spent."""


class Child:
    def __init__(self, device: clb.Device, deadline: float, time_limit: float) -> None:
        """The deadline is on the monotonic clock, and the time limit holds for each request."""
        handles = [known.handle for known in clb.devices()]
        self._device = (handles.index(device.handle), device.specs)
        self._deadline, self._time_limit = deadline, time_limit
        self._running: tuple[BaseProcess, Connection] | None = None

    def ask(
        self,
        method: Callable[[Bench, Workload, list[Winner]], Answer],
        workload: Workload,
        winners: list[Winner],
    ) -> Answer:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        _, pipe = self._running or self._start()
        try:
            pipe.send((method, workload, winners))
            if pipe.poll(min(left, self._time_limit)):
                answer = pipe.recv()
            elif left <= self._time_limit:
                raise OutOfTime
            else:
                answer = Failure(f"it took more than {self._time_limit:g} s")
        except (EOFError, OSError):
            answer = Failure("it crashed")
        if isinstance(answer, Failure):
            self.close()  # A bad kernel may have corrupted the context or the operands.
            raise answer
        return cast("Answer", answer)

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, *self._device), daemon=True)
        process.start()
        theirs.close()  # Otherwise the pipe would stay open after the child's death.
        self._running = (process, ours)
        return self._running

    def close(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.join(timeout=5)  # A driver can hold on to a killed process.
            pipe.close()


def _serve(pipe: Connection, index: int, specs: Specs) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C for both.
    clb.use_device(clb.Device(clb.devices()[index].handle, specs))
    bench = Bench()
    with contextlib.suppress(EOFError, OSError):  # These mean that the parent is gone.
        while True:
            method, *arguments = pipe.recv()
            try:
                answer = method(bench, *arguments)
            except Exception as error:
                answer = Failure(str(error).partition("\n")[0] or repr(error))
            pipe.send(answer)

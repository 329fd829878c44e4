"""The decorator, and a function's recordings."""

import functools
import os
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from clblas_py.core import overlap
from clblas_py.core.array_scalar import ARRAY_TYPES
from clblas_py.core.call import Call
from clblas_py.core.host import repeats_elements
from clblas_py.core.manual import documented
from clblas_py.core.recording import add_layout
from clblas_py.core.selection import current_device
from clblas_py.jit.compile.recording import Recording
from clblas_py.jit.compile.signature import Arguments
from clblas_py.ops import elementwise
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.variables import GuardFailed

Signature = ParamSpec("Signature")
Result = TypeVar("Result")

_MOST_RECORDINGS = 32  # of one function
_MOST_HELD_BYTES = 1 << 28  # by all of those but the latest

_functions: "weakref.WeakSet[Compiled[Any, Any]]" = weakref.WeakSet()


def _forget_all() -> None:
    for function in [*_functions]:
        function._recordings = []


forget_with_plans(_forget_all)
pool.give_way(_forget_all)


@documented
class Compiled(Generic[Signature, Result]):
    """A function that `compile` has wrapped."""

    def __init__(self, function: Callable[Signature, Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._is_enabled = os.environ.get("CLBLAS_PY_COMPILE") != "0"
        # The latest used comes first. The list is replaced, never changed, so it needs no lock.
        self._recordings: list[tuple[list[object], Recording]] = []
        self._lock = threading.RLock()
        self._count = 0
        self._runs_plainly = False
        _functions.add(self)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __reduce__(self) -> Any:
        return self.__qualname__  # type: ignore[attr-defined]

    def __call__(self, *args: Signature.args, **kwargs: Signature.kwargs) -> Result:
        """Run the function's recording for such arguments, which is made first if need be.

        Parameters
        ----------
        *args, **kwargs : any
            The function's own arguments.

        Returns
        -------
        any
            The function's own results.
        """
        if self._is_enabled and not self._runs_plainly and not dry_run.is_active():
            try:
                return self._run((args, kwargs), self._replay)  # type: ignore[no-any-return]
            except _RunsPlainly:
                pass
        return self._function(*args, **kwargs)

    def describe(self, *args: Any, **kwargs: Any) -> None:
        """Print the launches of a call, and what was fused into each. None of them is run.

        Parameters
        ----------
        *args, **kwargs : any
            The function's own arguments.
        """
        lines = self._run((args, kwargs), lambda *given: self._record(*given[:4]).description)
        print("\n".join(f"{number:3}  {line}" for number, line in enumerate(lines, 1)))

    def _run(self, tree: Any, use: Callable[..., Any]) -> Any:
        arguments = Arguments(tree)
        if {*map(type, arguments.arrays)} <= ARRAY_TYPES:
            return use(tree, arguments, [array._view for array in arguments.arrays], False)
        with Call(getattr(self, "__name__", "compile")) as call:
            return _run_on_host_arrays(call, tree, arguments, use)

    def _replay(
        self,
        tree: Any,
        arguments: Arguments,
        views: list[View],
        on_host: bool,
        write_back: Callable[[list[int]], None] | None = None,
    ) -> Any:
        key, earlier = [current_device(), *arguments.key], list[View]()
        for view in views:
            add_layout(key, view, earlier)
        try:
            found = self._launch(key, views, arguments)
            if not isinstance(found, tuple):
                with self._lock:  # Another thread may be making the same recording.
                    found = self._launch(key, views, arguments)
                    if not isinstance(found, tuple):
                        recording = self._record(tree, arguments, views, on_host)
                        self._keep(key, recording, reason=found)
                        found = recording, _launched(recording, views, arguments)
        except (MemoryError, dry_run.NeedsView) as error:
            self._runs_plainly |= isinstance(error, dry_run.NeedsView)
            raise _RunsPlainly from error
        if write_back:
            write_back(found[0].written)
        return found[0].finish(arguments.arrays, found[1])

    def _launch(
        self, key: list[object], views: list[View], arguments: Arguments
    ) -> tuple[Recording, list[Any]] | str:
        """The recording that was launched, with its outputs; or else why none suits."""
        reason = "its arguments' shapes, strides, dtypes, integers or strings change"
        recordings = self._recordings
        for place, (known, recording) in enumerate(recordings):
            if known != key or not recording.suits(views):
                continue
            if name := recording.watch.changed():
                reason = f"{name!r} changes; pass it as an argument"
                continue
            try:
                made = _launched(recording, views, arguments)
            except GuardFailed:
                reason = "it takes a float's bare value, as `math` does; use NumPy's functions"
                continue
            if place:
                self._recordings = [
                    recordings[place],
                    *recordings[:place],
                    *recordings[place + 1 :],
                ]
            return recording, made
        return reason

    def _record(
        self, tree: Any, arguments: Arguments, views: list[View], on_host: bool
    ) -> Recording:
        return Recording(self._function, tree, arguments, views, on_host)

    def _keep(self, key: list[object], recording: Recording, reason: str) -> None:
        kept, room = [(key, recording)], _MOST_HELD_BYTES
        for entry in self._recordings[: _MOST_RECORDINGS - 1]:
            room -= entry[1].held_bytes
            kept += [entry] * (room >= 0)
        if name := recording.watch.changed():  # A replay would not make that change.
            reason = f"it changes {name!r}; do that outside the function"
        else:
            self._recordings = kept
        self._count += 1
        if self._count == _MOST_RECORDINGS // 2:
            name = getattr(self, "__name__", "A compiled function")
            message = f"{name} has been recorded {self._count} times, because {reason}."
            warnings.warn(message, RuntimeWarning, stacklevel=5)


class _RunsPlainly(Exception):
    """No recording can serve, and nothing has been launched.

    Mostly memory is short. The plain function frees its temporaries sooner, and can stream.
    """


def _launched(recording: Recording, views: list[View], arguments: Arguments) -> list[Any]:
    if recording.misses_overlap(arguments.arrays, views):
        raise _RunsPlainly
    return recording.launch(views, arguments.numbers)


class _Method(functools.partial[Any]):
    """A compiled method of an object."""

    def describe(self, *args: Any, **kwargs: Any) -> None:
        self.func.describe(*self.args, *args, **kwargs)  # type: ignore[attr-defined]


def _run_on_host_arrays(
    call: Call, tree: Any, arguments: Arguments, use: Callable[..., Any]
) -> Any:
    """Any NumPy array may be written to, but only those that were are copied back."""
    operands = [call.input(f"array {i}", array) for i, array in enumerate(arguments.arrays, 1)]
    for operand in operands:
        call.device.require_dtype(operand.dtype, call.name)
        if (
            operand.host is not None
            and operand.host.flags.writeable
            and not repeats_elements(operand.host)
        ):
            call.written(operand)
    try:
        call.place({operand: operand.dtype for operand in operands})
        shared = overlap.share_memory(call.name, operands)
    except MemoryError as error:
        raise _RunsPlainly from error
    views = [shared.get(operand, operand.view) for operand in operands]
    for operand, view in zip(operands, views, strict=True):
        view.is_writable &= operand.host is None or operand.is_output

    def write_back(written: list[int]) -> None:
        for operand in (operands[index] for index in written if operands[index].is_output):
            if operand in shared:
                elementwise.copy(shared[operand], operand.view)
            call.result(operand)

    return use(tree, arguments, views, not call.has_arrays, write_back)


@documented
def compile(function: Callable[Signature, Result]) -> Compiled[Signature, Result]:
    """Record a function's work on Arrays once, fuse it, and replay it on later calls.

    The body runs once for each signature: the arguments' shapes, strides and dtypes, which of them
    share memory, and the values of integers, bools and strings. Floats and complex numbers are
    passed at run time. A change to a global or closure variable that the function names causes a
    new recording.

    Parameters
    ----------
    function : callable
        It takes and returns Arrays, NumPy arrays, numbers, and tuples, lists and dicts of them. It
        must not read a value on the device from the host.

    Returns
    -------
    callable
        The same function. Its `describe(*args)` prints the launches of a call.

    Examples
    --------
    >>> @clb.compile
    ... def relax(u, rate):
    ...     return u[1:-1] + rate * (u[:-2] - 2 * u[1:-1] + u[2:])
    >>> print(relax(clb.asarray([0, 0, 8, 0, 0], "float32"), 0.25))
    [2. 4. 2.]
    """
    if not callable(function):
        raise TypeError(f"compile: function must be callable, got {type(function).__name__}")
    return Compiled(function)

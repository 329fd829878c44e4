"""Finding all the kernels that a call needs before the first of them is built.

A call runs as usual until it needs a kernel that no program has. Then it is *rehearsed*: a dry run
plans it from its start, and `build` only notes the sources that it is asked for. So a call whose
kernels are built, or on disk, is never rehearsed.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.errors import DeviceError
from clblas_py.runtime.interrupts import isolated
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.programs import bundles
from clblas_py.runtime.programs.arguments import Argument
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.templates import render

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Work = Callable[[], object]

# The work needs data or is wrong. The real call raises again if that matters.
_ERRORS = (ArithmeticError, LookupError, MemoryError, TypeError, ValueError, DeviceError)

# Each call that is under way has the arguments of `run`. Its rehearsal uses the iterators up.
_Call = tuple[Iterator[Work], Iterator[Work], float]
_unrehearsed: ContextVar[tuple[_Call, ...]] = ContextVar("unrehearsed", default=())
_built_together: set[Callable[..., object]] = set()


class _Unbuilt(Kernel):
    """It stands for a kernel in a rehearsal's plans, which are not kept."""

    def __init__(self) -> None:
        self._group = (1,)

    def _launch(self, size: Shape, group: Shape | None, arguments: Sequence[Argument]) -> None:
        pass


@dataclass(eq=False)
class Rehearsal(dry_run.DryRun):
    defers: bool = True
    sources: dict[tuple[Device, str], None] = field(default_factory=dict)
    kernels: dict[object, dict[str, Kernel]] = field(default_factory=dict)

    def note(self, device: Device, template: str, **parameters: object) -> dict[str, Kernel]:
        """What `build` does in a rehearsal."""
        key = (device, template, *parameters.items())
        if key not in self.kernels:
            source = render(template, **parameters)
            self.sources[device, source] = None
            self.kernels[key] = dict.fromkeys(bundles.kernels_in(source), _Unbuilt())
        return self.kernels[key]

    @isolated
    def plan(self, work: Work) -> None:
        """Plan the work as far as it goes, with the products and FFTs that a dry run puts off."""
        with dry_run.inside(self), contextlib.suppress(*_ERRORS):
            work()
        steps, self.steps = self.steps, []
        for step in steps:
            if isinstance(step, dry_run.Operation) and step.run in _built_together:
                self.plan(functools.partial(step.run, *step.options, step.inputs, step.outputs))


def current() -> Rehearsal | None:
    run = dry_run.current.get()
    return run if type(run) is Rehearsal else None


def built_together(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Have the kernels that a call of the function lacks built as one program."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return run(functools.partial(function, *args, **kwargs))

    _built_together.add(call)
    return call


def run(work: Callable[[], Result], later: Iterable[Work] = (), growth: float = math.inf) -> Result:
    """Do the work. If it must build, its program also gets the kernels of likely `later` work.

    They are added in order, up to `growth` times the length of all the sources that the work needs.
    """
    token = _unrehearsed.set((*_unrehearsed.get(), (iter([work]), iter(later), growth)))
    try:
        return work()
    finally:
        _unrehearsed.reset(token)


def foreseen_sources(device: Device, is_wanted: Callable[[str], bool]) -> list[str]:
    """Rehearse the calls that are under way, each at most once."""
    rehearsal, calls, foreseen = Rehearsal(), _unrehearsed.get(), list[str]()

    def added_by(works: Iterator[Work]) -> Iterator[str]:
        for work in works:
            known = len(rehearsal.sources)
            rehearsal.plan(work)
            yield from (source for on, source in [*rehearsal.sources][known:] if on is device)

    with apart():
        for work, later, growth in calls:
            needed = [*added_by(work)]
            foreseen += filter(is_wanted, needed)
            room = growth * max(sum(map(len, needed)), 1)
            for source in filter(is_wanted, added_by(later)):
                if sum(map(len, [*foreseen, source])) > room:
                    break
                foreseen.append(source)
    return foreseen


@contextlib.contextmanager
def apart() -> Iterator[None]:
    """A build in this block doesn't rehearse the calls around it."""
    token = _unrehearsed.set(())
    try:
        yield
    finally:
        _unrehearsed.reset(token)

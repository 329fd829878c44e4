"""The way from the steps of a dry run to launches."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from clblas_py.graph import fusion, grouping, simplify, stores
from clblas_py.graph.steps import Group, Map, Step
from clblas_py.ops import elementwise, expressions
from clblas_py.ops.reductions import Reduction
from clblas_py.runtime import dry_run
from clblas_py.runtime.dry_run import Check, DryRun, Operation
from clblas_py.runtime.interrupts import isolated
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs import builder
from clblas_py.runtime.programs.launch import Kernel, Launch


def fused(
    recorded: Sequence[Step], is_scratch: Callable[[Any], bool], results: Collection[View]
) -> list[Step]:
    """Steps that leave the same bits in the results, and in every storage that is not scratch."""
    steps: list[Step] = [
        Map.of(step) if isinstance(step, Operation) and step.run is elementwise.launch else step
        for step in simplify.without_repeats(recorded, is_scratch)
    ]
    steps = simplify.without_dead_work(steps, is_scratch, results)
    steps = fusion.inlined(steps, is_scratch, results)
    steps = simplify.without_dead_work(steps, is_scratch, results)
    steps = simplify.without_dead_work(fusion.merged(steps), is_scratch, results)
    steps = stores.fuse_into_stores(steps, is_scratch, results)
    return grouping.grouped(steps, is_scratch, results)


@isolated
def lowered(step: Step) -> list[Launch | Check]:
    """Plan a step, and build its kernels."""
    if isinstance(step, Launch | Check):
        return [step]
    with dry_run.inside(run := DryRun()):
        step()
    for launch in run.steps if builder.is_in_background() else ():
        if isinstance(launch.kernel, Kernel):
            launch.kernel.prime(launch.arguments)
    return run.steps


def summary(launch: Launch | Check, step: Step) -> str:
    """One launch of a step, with what was fused into that and what it reads and writes."""
    if isinstance(launch, Check):
        return "a wait for a check"
    if isinstance(step, Launch | Check):
        return launch.kernel.name
    parts = step.steps if isinstance(step, Group) else [step]
    return f"{launch.kernel.name}: {' | '.join(map(_contents, parts))}"


def _contents(step: Map | Operation) -> str:
    names = [function.label for function in expressions.functions(step.inputs)]
    if isinstance(step, Operation):
        names += [each.name for each in step.options[:1] if isinstance(each, Reduction)]
    arrays = len(expressions.views(step.inputs))
    outputs = ", ".join(f"{view.dtype}{list(view.shape)}" for view in step.outputs)
    return f"{' '.join(names)}{'; ' * bool(names)}{arrays} in, {outputs} out"

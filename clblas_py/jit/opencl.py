"""Users' kernels in OpenCL C."""

import re
import sys
from collections.abc import Callable
from typing import Any

from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.selection import current_device
from clblas_py.jit.launch import RangeLike, parse_range
from clblas_py.jit.opencl_arguments import convert
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.errors import KernelError
from clblas_py.runtime.programs.user_program import UserKernel, build_user_program

_FILE = "<source>"  # in the compiler's log


def compile_opencl(source: str, /, **template_values: object) -> "Module":
    """Build OpenCL C. If any values are given, the source is a Jinja template of it.

    A kernel is called as `module.name.over(size, group)(*arguments)`.
    """
    if not isinstance(source, str):
        raise TypeError(f"compile_opencl: source must be a str, got {type(source).__name__}")
    caller = sys._getframe(1)
    return Module(source, template_values, f"{caller.f_code.co_filename}:{caller.f_lineno}")


class Module:
    """The kernels of a source, as attributes and items. `source` is the text that was compiled."""

    def __init__(self, text: str, values: dict[str, object], call_site: str) -> None:
        from clblas_py.runtime.programs import user_templates  # Jinja is slow to import

        self._text, self._values, self._call_site = text, values, call_site
        try:
            self.source = user_templates.render(text, values) if values else text
        except user_templates.TemplateMistake as mistake:
            raise self._error(mistake.line, f"The template doesn't render: {mistake}") from None
        self._builds: dict[Device, dict[str, UserKernel]] = {}
        self.names = sorted(self._built_for(current_device()))

    def __getitem__(self, name: str) -> "OpenCLKernel":
        if name not in self.names:
            raise KeyError(f"no kernel is named {name!r}; the source has {self.names}")
        return OpenCLKernel(self, name)

    def __getattr__(self, name: str) -> "OpenCLKernel":
        names = vars(self).get("names", [])  # a copy is asked for attributes before it has any
        if name not in names:
            raise AttributeError(f"no kernel is named {name!r}; the source has {names}")
        return OpenCLKernel(self, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.names]

    def __repr__(self) -> str:
        return f"<OpenCL module of {self.names}, from {self._call_site}>"

    def _built_for(self, device: Device) -> dict[str, UserKernel]:
        if device not in self._builds:
            try:
                self._builds[device] = build_user_program(
                    device, f'#line 1 "{_FILE}"\n{self.source}'
                )
            except KernelError as error:
                raise self._compiler_error(str(error)) from None
        return self._builds[device]

    def _compiler_error(self, log: str) -> KernelError:
        place = re.compile(rf"{_FILE}:(\d+)")
        if self._values:
            from clblas_py.runtime.programs import user_templates

            origins = user_templates.origins(self._text, self._values)
            log = place.sub(lambda at: f"{_FILE}:{origins.get(int(at[1]), at[1])}", log)
        elif re.search(r"\{[{%]", self._text):
            log += "\nThe source was not taken as a template, since no template values were given."
        first = place.search(log)
        return self._error(int(first[1]) if first else 0, log)

    def _error(self, line: int, problem: str) -> KernelError:
        lines = self._text.split("\n")
        where = f"{self._call_site}: compile_opencl"
        if not 1 <= line <= len(lines):
            return KernelError(f"{where}: {problem}")
        return KernelError(
            f"{where}: line {line} of the source:\n    {lines[line - 1].strip()}\n{problem}"
        )


class OpenCLKernel:
    """One kernel of a `Module`."""

    def __init__(self, module: Module, name: str) -> None:
        self._module = module
        self.name = name
        self.source = module.source

    def over(self, size: RangeLike, group: RangeLike | None = None) -> Callable[..., None]:
        """The kernel as a function that runs `size` work-items in all, in groups of `group`."""
        extents, group_extents = parse_range(self.name, size, group)

        def run(*given: Any) -> None:
            with Call(self.name) as call:
                # The kernel names its parameters only once it is built for the Arrays' device.
                for array in [value for value in given if isinstance(value, Array)][:1]:
                    call.input("an argument", array)
                kernel = self._module._built_for(call.device).get(self.name)
                if kernel is None:  # An #if left it out.
                    raise self._module._error(
                        0, f"{self.name} isn't defined for {call.device.name}"
                    )
                kernel.launch(extents, group_extents, convert(call, kernel, given))
                for operand in call.operands:
                    if operand.is_output:
                        call.result(operand)

        return run

    def __call__(self, *given: Any) -> None:
        raise TypeError(f"{self.name}: give the number of work-items: {self.name}.over(n)(...)")

    def __repr__(self) -> str:
        return f"<OpenCL kernel {self.name}>"

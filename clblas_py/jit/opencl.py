"""Users' kernels in OpenCL C."""

import re
import sys
from collections.abc import Callable
from typing import Any

from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.manual import documented
from clblas_py.core.selection import current_device
from clblas_py.jit.launch import RangeLike, parse_range
from clblas_py.jit.opencl_arguments import convert
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.errors import KernelError
from clblas_py.runtime.programs.user_program import UserKernel, build_user_program

_FILE = "<source>"  # in the compiler's log


@documented
def compile_opencl(source: str, /, **template_values: object) -> "Module":
    """Build kernels from OpenCL C, for the current device at once and for others when needed.

    Parameters
    ----------
    source : str
        OpenCL C with any number of kernels.
    template_values : object
        If any are given, `source` is a Jinja template and these are its variables. It has the
        filters `c_type`, `literal(dtype)`, `real` and `working`.

    Returns
    -------
    Module
        Launch a kernel as `module.name.over(size, group)(*arguments)`.

    Raises
    ------
    KernelError
        For a mistake in the template or the C. It quotes the line and the compiler's log.

    Examples
    --------
    >>> source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"
    >>> x = np.ones(3, "float32")
    >>> clb.compile_opencl(source).twice.over(3)(x)
    >>> print(x)
    [2. 2. 2.]
    """
    if not isinstance(source, str):
        raise TypeError(f"compile_opencl: source must be a str, got {type(source).__name__}")
    caller = sys._getframe(1)
    return Module(source, template_values, f"{caller.f_code.co_filename}:{caller.f_lineno}")


@documented
class Module:
    """The kernels of a source, as attributes and as items. `compile_opencl` makes one.

    Attributes
    ----------
    names : list of str
        The kernels' names, sorted.
    source : str
        The text that was compiled.
    """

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


@documented
class OpenCLKernel:
    """One kernel of a `Module`. Launch it as `kernel.over(size)(*arguments)`.

    Attributes
    ----------
    name : str
        Its name in the source.
    source : str
        The text of its module.
    """

    def __init__(self, module: Module, name: str) -> None:
        self._module = module
        self.name = name
        self.source = module.source

    def over(self, size: RangeLike, group: RangeLike | None = None) -> Callable[..., None]:
        """Say how many work-items to run.

        Parameters
        ----------
        size : int or tuple of 1 to 3 ints
            The number of work-items in all.
        group : int or tuple of ints, optional
            The number in each group, which must divide `size`. By default `reqd_work_group_size`
            holds, or else the driver chooses.

        Returns
        -------
        function
            It takes the kernel's arguments by position, runs it, and returns None. A `global`
            pointer takes a C-contiguous Array, or a NumPy array, which is copied back unless the
            pointer is `const`. A `local` pointer takes a number of elements. Nothing checks the
            kernel's indices.
        """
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

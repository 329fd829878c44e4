"""One translation for each list of argument types, kept for as long as its captures hold."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from clblas_py.core.call import Call
from clblas_py.jit.translate.definition import definition_of
from clblas_py.jit.translate.recursion import deep_recursion
from clblas_py.jit.translate.statements import Translated, translate
from clblas_py.jit.translate.unit import NeedsConstant, Unit
from clblas_py.jit.translate.values import Number, Type, Value
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.programs.variables import derive

_KEPT_FOR_EACH = 8  # list of types; they differ in their helpers or the sizes of local arrays


@dataclass
class Specialization:
    unit: Unit
    entry: Translated
    types: list[Type]  # of the arguments, as they are passed
    product: Any = None  # what its user has made of it

    def captured(self, routine: str) -> list[np.generic]:
        return [as_number(routine, each.get(), each.type) for each in self.unit.passed if each.type]


def as_number(routine: str, value: Any, number: Number) -> np.generic:
    def convert(value: Any) -> Any:
        try:
            return working(number.dtype).type(
                value.item() if isinstance(value, np.generic) else value
            )
        except OverflowError:
            raise ValueError(f"{routine}: {value} is out of bounds for {number.dtype}") from None

    return derive(convert, value)  # type: ignore[no-any-return]


class Specializer:
    """The base of what the decorators return."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._definition = definition_of(function)
        self._usage = f"{self._definition.name}{self._definition.signature}"
        self._known: dict[object, list[Specialization]] = {}
        functools.update_wrapper(self, function)  # type: ignore[arg-type]

    def _new_call(self) -> Call:
        return Call(self._definition.name, usage=self._usage)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        signature = self._definition.signature
        if not kwargs and len(args) == len(signature.parameters):
            return dict(zip(signature.parameters, args, strict=True))
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self._definition.name}: {error}") from None
        bound.apply_defaults()
        return bound.arguments

    def _specialize(self, types: list[Type], precision: DType, **options: bool) -> Specialization:
        known = self._known.setdefault((*types, precision, *options.values()), [])
        for each in known:
            try:
                if all(capture.still_holds() for capture in each.unit.captures.values()):
                    return each
            except (AttributeError, LookupError, TypeError, ValueError):  # a name is gone
                pass
        with deep_recursion():
            found = self._translate(types, precision, options)
        found.product = self._product_of(found)  # before other threads can see it
        known[:] = [found, *known[: _KEPT_FOR_EACH - 1]]
        return found

    def _product_of(self, found: Specialization) -> Any:
        raise NotImplementedError

    def _translate(
        self, types: list[Type], precision: DType, options: dict[str, bool]
    ) -> Specialization:
        fixed: set[object] = set()
        floated: dict[object, Number] = {}
        while True:
            unit = Unit(precision, fixed=fixed, floated=floated, **options)  # type: ignore[arg-type]
            names = self._definition.signature.parameters
            types = [floated.get(name, type) for name, type in zip(names, types, strict=True)]
            try:
                entry = translate(
                    unit, self._definition, [Value("", t) for t in types], is_entry=True
                )
            except NeedsConstant:
                continue
            if floated or not (floated := unit.passed_as_floats()):
                return Specialization(unit, entry, types)

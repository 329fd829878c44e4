"""A call's arguments, as the arrays and numbers that may change and a key for all the rest."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import NUMBERS
from clblas_py.core.recording import CONSTANT_TYPES

_RUN_TIME_TYPES = frozenset(kind for kind in NUMBERS if np.dtype(kind).kind in "fc")


class Arguments:
    def __init__(self, tree: tuple[tuple[Any, ...], dict[str, Any]]) -> None:
        self.key: list[object] = []
        self.arrays: list[Any] = []  # each Array or NumPy array once
        self.numbers: list[Any] = []
        self.objects: list[Any] = []  # of other types, which count by their identity
        self._places: dict[int, int] = {}
        args, kwargs = tree
        self.key += (len(args), *kwargs)
        self._add((*args, *kwargs.values()))

    def _add(self, values: Iterable[Any]) -> None:
        for value in values:
            kind = type(value)
            if isinstance(value, Array | np.ndarray):
                place = self._places.setdefault(id(value), len(self.arrays))
                self.key += (place, kind)
                if place == len(self.arrays):
                    self.arrays.append(value)
            elif kind in _RUN_TIME_TYPES:
                self.key.append(kind)
                self.numbers.append(value)
            elif isinstance(value, dict):
                self.key.append((kind, tuple(value)))
                self._add(value.values())
            elif isinstance(value, tuple | list):
                self.key.append((kind, len(value)))
                self._add(value)
            elif isinstance(value, (*CONSTANT_TYPES, slice)) and not isinstance(value, type):
                self.key.append((kind, repr(value) if kind is slice else value, None))
            else:
                self.key.append((object, id(value), None))
                self.objects.append(value)

    def rebuilt(self, value: Any, arrays: list[Array], numbers: Iterator[Any]) -> Any:
        """The same tree, with these arrays and numbers in the place of its own."""
        if id(value) in self._places:
            return arrays[self._places[id(value)]]
        if type(value) in _RUN_TIME_TYPES:
            return next(numbers)
        if isinstance(value, dict):
            tree = copy.copy(value)
            tree.update({key: self.rebuilt(item, arrays, numbers) for key, item in value.items()})
            return tree
        if isinstance(value, tuple | list):
            items = [self.rebuilt(item, arrays, numbers) for item in value]
            return getattr(value, "_make", type(value))(items)
        return value


def leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, tuple | list | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(item)
    else:
        yield tree

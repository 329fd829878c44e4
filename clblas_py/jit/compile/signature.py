"""A call's arguments, as the arrays and numbers that may change and a key for all the rest."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import NUMBERS
from clblas_py.core.trees import mapped

_RUN_TIME_TYPES = frozenset(kind for kind in NUMBERS if np.dtype(kind).kind in "fc")
_KEY_TYPES = (NUMBERS - _RUN_TIME_TYPES) | {type(None), str, bytes, range}


class Arguments:
    def __init__(self, tree: tuple[tuple[Any, ...], dict[str, Any]]) -> None:
        self.key: list[object] = []
        self.arrays: list[Any] = []  # each Array or NumPy array once
        self.numbers: list[Any] = []
        self.objects: list[Any] = []  # of other types, which count by their identity
        self.containers: list[int] = []  # the ids of lists and dicts
        self._places: dict[int, int] = {}
        args, kwargs = self.tree = tree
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
                self.key.append((kind, *((type(key), repr(key)) for key in value)))
                self.objects += (key for key in value if type(key) not in _KEY_TYPES)
                self.objects += [value] * (kind not in (dict, collections.OrderedDict))
                self.containers.append(id(value))
                self._add(value.values())
            elif isinstance(value, tuple | list):
                self.key.append((kind, len(value)))
                if kind not in (tuple, list):  # A named tuple's class may have methods.
                    self.objects.append(kind if "_fields" in vars(kind) else value)
                self.containers += [id(value)] * isinstance(value, list)
                self._add(value)
            elif kind in _KEY_TYPES or isinstance(value, np.dtype) or _is_plain_slice(value):
                self.key.append((kind, repr(value) if kind is slice else value, None))
            else:
                self.key.append((object, id(value), None))
                self.objects.append(value)

    def rebuilt(self, arrays: list[Any], numbers: Iterator[Any] | None = None) -> Any:
        """The tree with these arrays, and these numbers if any, in the place of its own."""

        def instead(leaf: Any) -> Any:
            if id(leaf) in self._places:
                return arrays[self._places[id(leaf)]]
            return next(numbers) if numbers and type(leaf) in _RUN_TIME_TYPES else leaf

        return mapped(instead, self.tree, copies=numbers is not None)


def _is_plain_slice(value: Any) -> bool:
    return (
        type(value) is slice and {*map(type, (value.start, value.stop, value.step))} <= _KEY_TYPES
    )

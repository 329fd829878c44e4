"""What a function reads from outside its arguments, and whether that has changed."""

import collections
import copy
import dis
import functools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from clblas_py.core.array import Array

_LIBRARIES = sys.stdlib_module_names | {"clblas_py", "numpy", "scipy"}
_MISSING = object()


class Binding(NamedTuple):
    name: str
    get: Callable[[], Any]
    set: Callable[[Any], None]
    value: Any


class Container(NamedTuple):
    """A list, dict, set or NumPy array, with a copy of what it held."""

    name: str
    value: Any
    before: Any

    def holds(self) -> bool:
        now, before = self.value, self.before
        if isinstance(now, np.ndarray):
            return (now.shape, now.tobytes()) == (before.shape, before.tobytes())
        return len(now) == len(before) and all(map(_is_same, _items(now), _items(before)))

    def restore(self) -> None:
        if isinstance(self.value, np.ndarray):
            self.value[...] = self.before
        elif isinstance(self.value, list):
            self.value[:] = self.before
        else:
            self.value.clear()
            self.value.update(self.before)


class Watch:
    """It follows the names in the function's code through variables, attributes and containers,
    and into the functions that it finds there, unless they belong to a library."""

    def __init__(self, function: Callable[..., Any], objects: Iterable[Any]) -> None:
        self._bindings: list[Binding] = []
        self._containers: list[Container] = []
        self._names: set[str] = set()  # the attributes that any function so far may read
        self._seen: dict[int, Any] = {}
        self._namespaces: dict[int, tuple[Any, set[str]]] = {}  # with the names that are watched
        self._todo = [("the function", function), *(("an argument", each) for each in objects)]
        while self._todo:
            while self._todo:
                self._follow(*self._todo.pop())
            for owner, watched in [*self._namespaces.values()]:
                self._follow_attributes(owner, watched)
        self._absent = [
            (space.keys(), self._names - space.keys())
            for owner, _ in self._namespaces.values()
            for space in _spaces(owner)
        ]
        self.host_arrays = [x.value for x in self._containers if isinstance(x.value, np.ndarray)]

    def changed(self) -> str | None:
        """The name of something that has changed, if anything has."""
        for name, get, _, value in self._bindings:
            if (now := get()) is not value and not _is_same(now, value):
                return name
        for container in self._containers:
            if not container.holds():
                return container.name
        for present, absent in self._absent:
            if not present.isdisjoint(absent):
                return str(min(absent.intersection(present)))
        return None

    def undo(self, is_unwanted: Callable[[Any], bool]) -> str | None:
        """Take back each change to an unwanted value. Returns the name of one, if there was any."""
        bindings = [x for x in self._bindings if x.get() is not x.value and is_unwanted(x.get())]
        containers = [x for x in self._containers if not x.holds() and is_unwanted(x.value)]
        for binding in bindings:
            if binding.value is not _MISSING:
                binding.set(binding.value)
        for container in containers:
            container.restore()
        return min([x.name for x in bindings] + [x.name for x in containers], default=None)

    def _bind(self, name: str, get: Callable[[], Any], set: Callable[[Any], None]) -> None:
        self._bindings.append(Binding(name, get, set, value := get()))
        self._todo.append((name, value))

    def _bind_item(self, name: str, mapping: Any, key: Any) -> None:
        get = functools.partial(mapping.get, key, _MISSING)
        self._bind(name, get, functools.partial(operator.setitem, mapping, key))

    def _follow(self, name: str, value: Any) -> None:
        if id(value) in self._seen or isinstance(value, Array | np.generic | str | int | float):
            return
        self._seen[id(value)] = value
        if isinstance(value, np.ndarray | list | dict | set):
            self._containers.append(Container(name, value, copy.copy(value)))
        if isinstance(value, list | tuple | dict | set):
            self._todo += ((name, item) for item in _items(value))
            if not _is_library(type(value).__module__):
                self._namespaces[id(value)] = (value, set())
        elif isinstance(value, np.ndarray):
            return
        elif isinstance(value, types.MethodType | types.BuiltinMethodType):
            self._todo += [(name, getattr(value, "__func__", None)), (name, value.__self__)]
        elif isinstance(value, functools.partial):
            self._todo += [(name, value.func), (name, value.args), (name, value.keywords)]
        elif isinstance(value, property | staticmethod | classmethod):
            self._todo.append((name, value.fget if isinstance(value, property) else value.__func__))
        else:
            if isinstance(value, types.FunctionType) and not _is_library(
                value.__globals__.get("__name__")
            ):
                self._follow_code(value)
            if callable(value) and hasattr(value, "__wrapped__"):
                self._todo.append((name, value.__wrapped__))
            owner = value if isinstance(value, type | types.ModuleType) else type(value)
            module = owner.__name__ if isinstance(owner, types.ModuleType) else owner.__module__
            if not _is_library(module) or not (
                owner is value or callable(value) or _is_ours(module)
            ):
                self._namespaces[id(value)] = (value, set())

    def _follow_code(self, function: types.FunctionType) -> None:
        names = _names_read(function.__code__)
        self._names |= names.attributes
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name in names.variables | names.only_updated:
            cell = cells.get(name)
            value = _contents(cell) if cell else function.__globals__.get(name, _MISSING)
            if name not in names.variables and isinstance(value, int | list | collections.deque):
                continue  # `count += 1` and `log.append` can't change a result.
            if cell:
                write = functools.partial(setattr, cell, "cell_contents")
                self._bind(name, functools.partial(_contents, cell), write)
            elif value is not _MISSING:
                self._bind_item(name, function.__globals__, name)
        for name in names.modules:
            if not _is_library(name):
                self._bind_item(name, sys.modules, name)
        self._todo += [("a default", function.__defaults__), ("a default", function.__kwdefaults__)]

    def _follow_attributes(self, owner: Any, watched: set[str]) -> None:
        """No property is run: attributes are looked up in the dictionaries and the slots."""
        spaces = _spaces(owner)
        special = {name for space in spaces[1:] for name in space if name.startswith("__")}
        for name in (self._names | special) - watched:
            space = next((space for space in spaces if name in space), None)
            if space is None:
                continue
            watched.add(name)
            write = functools.partial(setattr, owner, name)
            if name in special:
                self._todo += [(name, space[name])] * callable(space[name])
            elif isinstance(space[name], types.MemberDescriptorType):
                self._bind(name, functools.partial(getattr, owner, name, _MISSING), write)
            else:
                for each in {id(spaces[0]): spaces[0], id(space): space}.values():
                    self._bind(name, functools.partial(each.get, name, _MISSING), write)


def _spaces(owner: Any) -> list[Any]:
    """An object's own dictionary, and those of its classes that belong to no library."""
    kind = owner if isinstance(owner, type) else type(owner)
    classes = [each for each in kind.__mro__ if not _is_library(each.__module__)]
    return [getattr(each, "__dict__", {}) for each in (owner, *classes)]


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _is_ours(module: str) -> bool:
    return module.startswith("clblas_py")


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else [*container]


def _is_same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    is_constant = type(a) is type(b) and isinstance(b, int | float | complex | str | np.number)
    return is_constant and repr(a) == repr(b)


class _Names(NamedTuple):
    variables: set[str]  # global and closure ones
    only_updated: set[str]  # variables that occur as in `count += 1` or `log.append`
    attributes: set[str]  # and any other text in the code, which `getattr` may be given
    modules: set[str]


@functools.lru_cache(maxsize=256)
def _names_read(code: types.CodeType) -> _Names:
    names = _Names(set(), set(), set(), set())
    for each in _with_inner(code):
        instructions = [x for x in dis.get_instructions(each) if x.opname != "EXTENDED_ARG"]
        for position, first in enumerate(instructions):
            if first.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME"):
                is_only_updated = _is_only_updated(instructions[position : position + 4])
                (names.only_updated if is_only_updated else names.variables).add(first.argval)
            elif first.opname == "IMPORT_NAME":
                names.modules.add(first.argval)
            elif isinstance(first.argval, str) and "FAST" not in first.opname:
                names.attributes.add(first.argval)
    return names


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner(constant)


def _is_only_updated(instructions: list[dis.Instruction]) -> bool:
    match instructions:
        case [_, method, *_] if method.opname in ("LOAD_METHOD", "LOAD_ATTR"):
            return bool(method.argval == "append")
        case [load, number, add, store] if add.argrepr == "+=" and isinstance(number.argval, int):
            return store.opname.startswith("STORE") and store.argval == load.argval
    return False

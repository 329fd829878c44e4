"""The proof that a function's body can be skipped, and the guards under which it holds.

All that the body can reach must be on a list of what is allowed. Whatever could change between two
calls is noted, to be compared before each replay.
"""

import abc
import builtins
import cmath
import collections
import dataclasses
import enum
import functools
import itertools
import math
import operator
import types
import typing
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from clblas_py.core.array_scalar import ARRAY_TYPES
from clblas_py.core.host import NUMBERS
from clblas_py.functions import dispatch
from clblas_py.functions.ufuncs import Ufunc
from clblas_py.jit.compile.bytecode import Impure, names_in
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.memory.storage import Storage

_MOST_COMPARED_BYTES = 1 << 20  # of one NumPy array
_MOST_VALUES = 10_000
_MISSING = object()

_CONSTANTS = {*NUMBERS, *ARRAY_TYPES, type(None), type(...), str, bytes, range, Device}
_CONTAINERS = (list, dict, set, collections.OrderedDict)
_BUILTINS = """abs all any bool complex dict divmod enumerate filter float frozenset int isinstance
    iter len list map max min next pow range reversed round set slice sorted str sum tuple zip"""
_PURE = [
    *(getattr(builtins, name) for name in _BUILTINS.split()),
    *(x for x in vars(builtins).values() if isinstance(x, type) and issubclass(x, Exception)),
    *(x for each in (math, cmath, operator) for x in vars(each).values() if type(x) is type(len)),
    *(x for name, x in vars(itertools).items() if name[0] != "_"),
    # The annotations of inner functions name these.
    *(Any, typing.Optional, typing.Union, types.UnionType),
    *(*NUMBERS, functools.partial, functools.reduce, np.dtype, np.ndarray, np.linalg.LinAlgError),
    *(np.s_, np.index_exp, np.broadcast_shapes, np.issubdtype, np.ndindex, np.promote_types),
]
_PURE_IDS = {*map(id, _PURE)}

# These of the package's names act on the host, or read its state.
_WITH_EFFECTS = {"devices", "flush", "from_dlpack", "pinned_empty", "resident", "set_memory_limit"}
_WITH_EFFECTS |= {"may_share_memory", "shares_memory", "profile", "show_progress", "synchronize"}
_WITH_EFFECTS |= {"transfer_guard", "use_device"}

# A body calls these only by naming the class, or by an instruction that is refused anyway.
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_NEVER_CALLED = {*_CONSTRUCTORS, "__setattr__", "__delattr__", "__del__", "__init_subclass__"}
_NEVER_CALLED |= {"__enter__", "__exit__", "__getstate__", "__setstate__", "__annotate_func__"}


class Proof:
    """It is made for a function and the objects that it is passed, or else `Impure` is raised."""

    def __init__(self, function: Callable[..., Any], objects: Iterable[Any]) -> None:
        self._bindings: list[tuple[Callable[[], Any], Any]] = []
        self._containers: list[tuple[Any, list[Any]]] = []  # each with the items that it had
        self._arrays: list[tuple[Any, Any]] = []  # each with a copy
        self.storages: set[Storage] = set()  # of the Arrays that the body can reach
        self.locks: list[Any] = []  # of random generators, which a replay must hold

        self.seen: dict[int, Any] = {}
        self._attributes: dict[str, str] = {}  # all that any of the code names, with their places
        self._owners: list[tuple[Any, set[str]]] = []  # with the attributes followed so far
        self._todo = [(function, "it is"), *((each, "it is passed") for each in objects)]
        while self._todo:
            while self._todo:
                self._follow(*self._todo.pop())
            for owner, followed in self._owners:
                for name in self._attributes.keys() - followed:
                    followed.add(name)
                    self._todo.append((self._attribute(owner, name), self._naming(name)))
        self.locks.sort(key=id)
        self.host_arrays = [array for array, _ in self._arrays]

    def holds(self) -> bool:
        """Whether all that the body reads from outside is as it was."""
        for get, value in self._bindings:
            if (now := get()) is not value and not _is_same(now, value):
                return False
        for container, items in self._containers:
            if (items or container) and not _has_items(container, items):
                return False
        return not self._arrays or all(_same_elements(*pair) for pair in self._arrays)

    def restore(self) -> None:
        """Take back what a dry run did to containers, so that the plain function does it once."""
        for container, items in self._containers:
            if not _has_items(container, items):
                container.clear()
                if isinstance(container, dict):
                    container.update(
                        zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True)
                    )
                else:
                    (container.extend if type(container) is list else container.update)(items)
        for array, elements in self._arrays:
            if not _same_elements(array, elements):
                array[...] = elements

    def owns(self, value: Any) -> bool:
        """Whether it is a container or host memory from outside, which a copy can't stand for."""
        if isinstance(value, np.ndarray):
            return any(np.may_share_memory(value, array) for array in self.host_arrays)
        return type(value) in _CONTAINERS and id(value) in self.seen

    def _naming(self, attribute: str) -> str:
        return f"{self._attributes[attribute]}: it names {attribute!r}, which is or holds"

    def _bound(self, get: Callable[..., Any], *arguments: Any) -> Any:
        self._bindings.append((bound := functools.partial(get, *arguments), value := bound()))
        return value

    def _attribute(self, owner: Any, name: str) -> Any:
        """That of a module or a class. No property is run."""
        if isinstance(owner, type):
            spaces = [
                vars(each) for each in owner.__mro__ if each.__module__ not in ("builtins", "types")
            ]
            found = (self._bound(space.get, name, _MISSING) for space in spaces)
            return next((each for each in found if each is not _MISSING), _MISSING)
        if owner.__name__.partition(".")[0] in ("numpy", "clblas_py") and name not in vars(owner):
            return getattr(owner, name) if name in dir(owner) else _MISSING  # It loads lazily.
        value = self._bound(vars(owner).get, name, _MISSING)
        return vars(owner).get("__getattr__", _MISSING) if value is _MISSING else value

    def _follow(self, value: Any, why: str) -> None:
        kind = type(value)
        if kind in ARRAY_TYPES:
            self.storages.add(self._bound(getattr, value, "_view").storage)  # `resize` replaces it.
        if kind in _CONSTANTS or value is _MISSING or id(value) in self.seen or _is_pure(value):
            return
        self.seen[id(value)] = value
        parts = self._parts(value) if len(self.seen) < _MOST_VALUES else None
        if parts is None:
            raise Impure(f"{why} a {kind.__name__} that may change or have an effect")
        self._todo += ((part, why) for part in parts)

    def _parts(self, value: Any) -> Iterable[Any] | None:
        """What the body can reach through a value, or None if its type is not allowed."""
        kind = type(value)
        if kind in (tuple, frozenset):
            return [*value]
        if kind in _CONTAINERS:
            self._containers.append((value, items := _items(value)))
            return items if len(items) < _MOST_VALUES else None
        if (
            kind is np.ndarray
            and value.dtype.kind in "biufc"
            and value.nbytes <= _MOST_COMPARED_BYTES
        ):
            self._arrays.append((value, value.copy()))
            return ()
        if (origin := typing.get_origin(value)) is not None:  # as of `NDArray[float]`
            return [origin]
        if kind is slice:
            return value.start, value.stop, value.step
        if kind is types.ModuleType:
            self._owners.append((value, set()))
            return ()
        if kind is types.FunctionType:
            return self._function(value)
        if kind in (types.MethodType, types.BuiltinMethodType) and value.__self__ is not None:
            is_method = kind is types.MethodType or type(value.__self__) in (*_CONTAINERS, np.ufunc)
            return (value.__self__, getattr(value, "__func__", None)) if is_method else None
        if kind is functools.partial or (_is_ours(kind) and isinstance(value, functools.partial)):
            return value.func, value.args, value.keywords
        if kind in (property, staticmethod):
            return [value.fget if kind is property else value.__func__]
        if kind in (type, abc.ABCMeta) and self._class(value):
            return [self._attribute(value, name) for name in _CONSTRUCTORS if not _is_record(value)]
        if _is_ours(kind):
            return self._ours(value)
        return self._object(value) if self._class(kind) else None

    def _function(self, function: types.FunctionType) -> Iterable[Any] | None:
        if _is_ours(function):  # Those that are pure have been let through.
            return None
        code = self._bound(getattr, function, "__code__")
        names = names_in(code)
        self._attributes = names.attributes | self._attributes
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        found: dict[tuple[str, ...], Any] = {}
        for name, attributes, place in names.variables:
            path: tuple[str, ...] = (name,)
            if path not in found and name in cells:
                found[path] = self._bound(_contents, cells[name])
            elif path not in found:
                value = self._bound(function.__globals__.get, name, _MISSING)
                found[path] = self._bound(vars(builtins).get, name) if value is _MISSING else value
            for attribute in attributes:  # Only the attribute of a module is reached, not the rest.
                if type(owner := found[path]) is types.ModuleType:
                    path += (attribute,)
                    if path not in found:
                        found[path] = self._attribute(owner, attribute)
            self._todo.append(
                (found[path], f"{place}: it names {'.'.join(path)!r}, which is or holds")
            )
        defaults = (self._bound(getattr, function, x) for x in ("__defaults__", "__kwdefaults__"))
        return [*defaults, vars(function)]

    def _class(self, kind: type) -> bool:
        """Follow a class that is written in Python, and tell whether it is one."""
        bases = [x for x in kind.__mro__ if x not in (object, types.SimpleNamespace)]
        if type(kind) not in (type, abc.ABCMeta) or not all(
            _is_in_python(base) or (base is tuple and _is_record(kind)) for base in bases
        ):
            return False
        if all(owner is not kind for owner, _ in self._owners):
            self._owners.append((kind, set()))
            for base in bases:  # A method that is added may be an operator.
                self._bound(len, vars(base))
            for name in {name for base in bases if base is not tuple for name in vars(base)}:
                if name.startswith("__") and name not in _NEVER_CALLED:
                    method = self._attribute(kind, name)
                    if callable(method) and not _is_generated(kind, method):
                        self._todo.append((method, f"{kind.__name__}.{name} is"))
        return True

    def _object(self, value: Any) -> Iterable[Any]:
        self._bound(type, value)
        slots = [x for each in type(value).__mro__[:-1] for x in vars(each).values()]
        members = [x.__name__ for x in slots if type(x) is types.MemberDescriptorType]
        names = {*members, *["__dict__"] * hasattr(value, "__dict__")}
        items = [*value] if isinstance(value, tuple) else []
        return [*items, *(self._bound(getattr, value, name, _MISSING) for name in names)]

    def _ours(self, value: Any) -> Iterable[Any] | None:
        """A kernel or a compiled function counts as the Python function that it was made from."""
        if type(value).__module__ == "clblas_py.random.stream":
            self.locks.append(value.lock)
            self._bound(value.counter)  # A new seed comes with a new counter.
            return ()
        if type(value).__module__.startswith("clblas_py.random."):
            return [value._stream]
        if not type(value).__module__.startswith("clblas_py.jit."):
            return None
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        return [
            each for each in vars(value).values() if hasattr(each, "__wrapped__") or callable(each)
        ]


def _is_ours(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "clblas_py"


def _is_pure(value: Any) -> bool:
    """Whether it has no state, and does nothing but compute from its arguments."""
    if id(value) in _PURE_IDS or isinstance(value, np.dtype | Ufunc):
        return True
    if isinstance(value, enum.Enum | enum.EnumType):
        return _is_plain_enum(value if isinstance(value, enum.EnumType) else type(value))
    if type(value) in (types.MemberDescriptorType, type(vars(_Record)["field"])):
        return True
    if type(value) is np.ufunc:  # One that takes only objects calls a Python function.
        return any("O" not in loop for loop in value.types)
    if type(value) is types.FunctionType and str(value.__globals__.get("__name__")).startswith(
        "clblas_py"
    ):
        return (
            _is_ours(value)
            and value.__name__ not in _WITH_EFFECTS
            and value.__module__ != "clblas_py.distributed"
        )
    if isinstance(value, type) and _is_ours(value):
        return True
    is_numpys = callable(value) and str(getattr(value, "__module__", "")).startswith("numpy")
    ours = dispatch.counterpart(value) if is_numpys and isinstance(value, Hashable) else None
    return ours is not None and ours is not value and _is_pure(ours)


_Record = collections.namedtuple("_Record", "field")


def _is_plain_enum(kind: Any) -> bool:
    """Whether it has only constants, and no method of its own."""
    classes = [each for each in kind.__mro__ if each.__module__ not in ("builtins", "enum")]
    added = [x for each in classes for name, x in vars(each).items() if name.strip("_") == name]
    methods = [x for each in classes for x in vars(each).values() if type(x) is types.FunctionType]
    return (
        all(type(member.value) in _CONSTANTS for member in kind)
        and all(isinstance(each, kind | enum.property) for each in added)
        and all(each.__module__ == "enum" for each in methods)
    )


def _is_record(kind: type) -> bool:
    return issubclass(kind, tuple) and "_fields" in vars(kind)


def _is_in_python(kind: type) -> bool:
    """A class statement makes a mutable heap type with no C function among its attributes."""
    is_mutable_heap_type = kind.__flags__ & (0x200 | 0x100) == 0x200
    in_c = (types.WrapperDescriptorType, types.MethodDescriptorType)
    return is_mutable_heap_type and not any(isinstance(x, in_c) for x in vars(kind).values())


def _is_generated(kind: type, method: Any) -> bool:
    """Whether `dataclass` or `namedtuple` wrote the method, which then only reads the fields."""
    code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
    source = code.co_filename if code else ""
    if dataclasses.is_dataclass(kind):
        return source in ("<string>", dataclasses.__file__)
    return _is_record(kind) and source == collections.__file__


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else [*container]


def _has_items(container: Any, items: list[Any]) -> bool:
    found = _items(container)
    if len(found) != len(items):
        return False
    return all(map(operator.is_, found, items)) or all(map(_is_same, found, items))


def _is_same(a: Any, b: Any) -> bool:
    """Unlike ==, `repr` tells -0.0 from 0.0, and finds NaN equal to itself."""
    return a is b or (type(a) is type(b) and type(b) in (*NUMBERS, str) and repr(a) == repr(b))


def _same_elements(array: Any, copy: Any) -> bool:
    is_alike = array.shape == copy.shape and array.dtype == copy.dtype
    return bool(is_alike and array.tobytes() == copy.tobytes())

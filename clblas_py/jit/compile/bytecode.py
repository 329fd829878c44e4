"""What a function's bytecode names, if each of its instructions is known to have no side effect."""

import dis
import functools
import types
from collections.abc import Iterator
from typing import NamedTuple

# These are the starts of opcodes' names, in Python 3.11 to 3.14. A store to an item is allowed,
# because each container from outside is compared after the body has run.
_HARMLESS = (
    *("BINARY_", "BUILD_", "CALL", "COMPARE_OP", "CONTAINS_OP", "CONVERT_VALUE", "COPY"),
    *("DELETE_FAST", "DELETE_SUBSCR", "DICT_", "END_FOR", "EXTENDED_ARG", "FOR_ITER", "FORMAT_"),
    *("GET_ITER", "IS_OP", "JUMP", "KW_NAMES", "LIST_", "LOAD_ASSERTION_ERROR", "LOAD_CLOSURE"),
    *("LOAD_COMMON_CONSTANT", "LOAD_CONST", "LOAD_FAST", "LOAD_SMALL_INT", "MAKE_", "MAP_ADD"),
    *("NOP", "NOT_TAKEN", "POP_ITER", "POP_JUMP", "POP_TOP", "PRECALL", "PUSH_NULL"),
    *("RAISE_VARARGS", "RERAISE", "RESUME", "RETURN_", "SET_ADD", "SET_FUNCTION_ATTRIBUTE"),
    *("SET_UPDATE", "STORE_FAST", "STORE_SLICE", "STORE_SUBSCR", "SWAP", "TO_BOOL", "UNARY_"),
    *("UNPACK_", "YIELD_VALUE"),
)
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_EXPLANATIONS = {
    "STORE_GLOBAL": "it assigns to a global variable",
    "STORE_DEREF": "it assigns to an outer variable",
    "STORE_ATTR": "it assigns to an attribute",
    "PUSH_EXC_INFO": "it has a `try`",
    "BEFORE_WITH": "it has a `with`",
    "IMPORT_NAME": "it imports a module",
}

# Arrays, NumPy's arrays, devices, strings and generators reach beyond their values through these.
_UNSAFE_ATTRIBUTES = {"base", "connect", "ctypes", "dump", "flush", "format", "format_map"}
_UNSAFE_ATTRIBUTES |= {"gi_frame", "handle", "queue", "setflags", "synchronize", "tofile"}


class Impure(Exception):
    """Skipping a function's body might change what the program does. The message says why."""


class Name(NamedTuple):
    """A global or outer variable, and the attributes that are taken of it at once."""

    variable: str
    attributes: tuple[str, ...]
    place: str


class Names(NamedTuple):
    variables: list[Name]
    attributes: dict[str, str]  # the place of each


@functools.lru_cache(maxsize=256)
def names_in(code: types.CodeType) -> Names:
    """Those of a function and of the functions that it defines. It may raise `Impure`."""
    names = Names([], {})
    for inner, outer in _with_inner(code, {*code.co_freevars}):
        line, is_chained = inner.co_firstlineno, False
        for each in dis.get_instructions(inner):
            line = (each.positions and each.positions.lineno) or line
            opname, name, place = each.opname, each.argval, f"{inner.co_filename}:{line}"
            is_outer = opname.endswith("_DEREF") and name in outer
            if opname in _ATTRIBUTE_LOADS:
                names.attributes.setdefault(name, place)
                if is_chained:
                    last = names.variables[-1]
                    names.variables[-1] = last._replace(attributes=(*last.attributes, name))
            elif opname == "LOAD_GLOBAL" or (opname == "LOAD_DEREF" and is_outer):
                names.variables.append(Name(name, (), place))
                is_chained = True
            elif opname.startswith(_HARMLESS) or (opname.endswith("_DEREF") and not is_outer):
                is_chained &= opname == "EXTENDED_ARG"
            else:
                raise Impure(f"{place}: {_EXPLANATIONS.get(opname, f'it uses {opname}')}")
    for name, place in names.attributes.items():
        if name in _UNSAFE_ATTRIBUTES or (name.startswith("__") and name != "__array_namespace__"):
            raise Impure(f"{place}: it reads the attribute {name!r}")
    return names


def global_names(code: types.CodeType) -> set[str]:
    """All that may be names of globals, whatever the code does."""
    return {name for inner, _ in _with_inner(code, set()) for name in inner.co_names}


def _with_inner(code: types.CodeType, outer: set[str]) -> Iterator[tuple[types.CodeType, set[str]]]:
    """Each code object, with the names by which it reaches the outermost function's closure."""
    yield code, outer
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner(constant, outer & {*constant.co_freevars})

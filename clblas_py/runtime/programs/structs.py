"""Structs that kernels take by value. Each is declared once, as a NamedTuple.

A field is an integer, a tuple of them, or another such struct. Every integer is a `long` in C, so
no driver pads the struct.
"""

import functools
import struct
from collections.abc import Iterator
from typing import Any

Struct = tuple[Any, ...]


def declaration(kind: Any, name: str, **compound: str | tuple[int, ...]) -> str:
    """The typedef. `compound` has the lengths of each array, and the type of each inner struct."""
    lines = []
    for field in kind._fields:
        form = compound.get(field, ())
        if isinstance(form, str):
            lines.append(f"    {form} {field};")
        else:
            lines.append(f"    long {field}{''.join(f'[{length}]' for length in form)};")
    return "\n".join(["typedef struct {", *lines, f"}} {name};"])


@functools.lru_cache(maxsize=1024)
def pack(value: Struct) -> bytes:
    integers = list(_flattened(value))
    return struct.pack(f"{len(integers)}q", *integers)


def _flattened(value: Struct) -> Iterator[int]:
    for field in value:
        if isinstance(field, tuple):
            yield from _flattened(field)
        else:
            yield field

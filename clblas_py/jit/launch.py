"""The range of work-items that a user's kernel runs over."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

from clblas_py.runtime.memory.layout import Shape

RangeLike = SupportsIndex | Sequence[SupportsIndex]


def parse_range(
    routine: str, size: RangeLike, group: RangeLike | None
) -> tuple[Shape, Shape | None]:
    """Both as tuples of one length. Whether the group suits the size is checked at the launch."""
    extents = _as_extents(routine, "size", size, least=0)
    if group is None:
        return extents, None
    group_extents = _as_extents(routine, "group", group, least=1)
    if len(group_extents) != len(extents):
        raise ValueError(
            f"{routine}: group must have as many dimensions as size {extents}, got {group_extents}"
        )
    return extents, group_extents


def _as_extents(routine: str, name: str, given: Any, least: int) -> Shape:
    try:
        extents = tuple(map(operator.index, given if isinstance(given, tuple | list) else (given,)))
    except TypeError:
        raise TypeError(
            f"{routine}: {name} must be an integer or a tuple of 1 to 3 integers, got {given!r}"
        ) from None
    if not 1 <= len(extents) <= 3:
        raise ValueError(f"{routine}: {name} must have 1 to 3 dimensions, got {given}")
    if min(extents) < least or max(extents) >= 2**63:
        raise ValueError(f"{routine}: {name} must be at least {least} and below 2**63, got {given}")
    return extents

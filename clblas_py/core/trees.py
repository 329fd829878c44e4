"""Walking nested tuples, lists and dicts, such as a call's arguments or its results."""

import copy
import operator
from collections.abc import Callable, Iterator
from typing import Any


def mapped(instead: Callable[[Any], Any], tree: Any, *, copies: bool = False) -> Any:
    """The tree with other leaves. Without `copies`, a part that stays the same is not copied.

    A list or a dict that occurs twice is still one.
    """
    return _mapped(instead, tree, copies, {})


def _mapped(instead: Callable[[Any], Any], part: Any, copies: bool, done: dict[int, Any]) -> Any:
    """A recursive closure would be a cycle, and keep the arrays alive."""
    if not isinstance(part, tuple | list | dict):
        return instead(part)
    if id(part) not in done or isinstance(part, tuple):
        old = [*part.values()] if isinstance(part, dict) else part
        new = [_mapped(instead, each, copies, done) for each in old]
        if not copies and all(map(operator.is_, old, new)):
            done[id(part)] = part
        elif isinstance(part, dict):
            done[id(part)] = copy.copy(part)
            done[id(part)].update(dict(zip(part, new, strict=True)))
        else:
            done[id(part)] = getattr(part, "_make", type(part))(new)
    return done[id(part)]


def parts(tree: Any) -> Iterator[Any]:
    """The tree itself, then all its keys, inner containers and leaves."""
    yield tree
    if isinstance(tree, tuple | list | dict):
        for item in (*tree, *tree.values()) if isinstance(tree, dict) else tree:
            yield from parts(item)

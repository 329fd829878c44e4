"""Choosing among a kernel's candidates. Each choice that a tuning may decide has a tuning key.

Files outlive releases, so a renamed field keeps its name there: `field(metadata=stored_as("old"))`.
A value that has a `stored_name` is stored as that string alone.
"""

import contextlib
import dataclasses
import functools
import json
import warnings
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

Candidate = TypeVar("Candidate")


class Winner(NamedTuple):
    key: str
    config: str  # The candidate's fields are kept as JSON, which is hashable.
    file: str = ""  # A warning names it. It is empty if the winner isn't expected to fit.


class Choice(NamedTuple):
    candidates: Sequence[object]
    chosen: object


_choices: ContextVar[dict[str, Choice] | None] = ContextVar("choices", default=None)


def choose(winners: Sequence[Winner], key: str, candidates: Sequence[Candidate]) -> Candidate:
    """The first of the key's winners that is a candidate, else the first candidate."""
    chosen = candidates[0]
    for winner in (winner for winner in winners if winner.key == key):
        stored = json.loads(winner.config)
        if found := [candidate for candidate in candidates if _matches(stored, candidate)]:
            chosen = found[0]
            break
        if winner.file:
            _warn_once(winner)
    if (choices := _choices.get()) is not None:
        choices.setdefault(key, Choice(candidates, chosen))
    return chosen


def stored_as(name: str) -> dict[str, str]:
    """The metadata of a dataclass field that has another name in tuning files."""
    return {"stored_name": name}


def describe(candidate: object) -> str:
    """A candidate as `Winner.config`."""
    return json.dumps(candidate, default=_stored_form)


def _stored_form(value: Any) -> object:
    """What stands in a file for a value that is not JSON. It is a `default` for `json.dumps`."""
    if fields := _stored_fields(value):
        return {name: getattr(value, field.name) for name, field in fields.items()}
    return str(getattr(value, "stored_name", value))


def _stored_fields(value: Any) -> dict[str, dataclasses.Field[Any]]:
    if hasattr(value, "stored_name") or not dataclasses.is_dataclass(value):
        return {}
    return {f.metadata.get("stored_name", f.name): f for f in dataclasses.fields(value)}


def _matches(stored: object, value: Any) -> bool:
    if fields := _stored_fields(value):
        if not isinstance(stored, dict) or stored.keys() - fields.keys():
            return False
        # A field that is newer than the file must be at its default.
        return all(
            _matches(stored[name], getattr(value, field.name))
            if name in stored
            else getattr(value, field.name) == field.default
            for name, field in fields.items()
        )
    if isinstance(value, tuple):
        return (
            isinstance(stored, list)
            and len(stored) == len(value)
            and all(map(_matches, stored, value))
        )
    return json.dumps(stored) == describe(value)


@functools.cache
def _warn_once(winner: Winner) -> None:
    message = (
        f"Ignoring the stale entry {winner.key!r} in {winner.file}: it matches no kernel of "
        "this release. Run `clblas-py tune` again, or delete the file."
    )
    warnings.warn(message, RuntimeWarning, stacklevel=2)


@contextlib.contextmanager
def recording_choices() -> Iterator[dict[str, Choice]]:
    """Collect, in order, the first choice that this thread makes for each key."""
    choices: dict[str, Choice] = {}
    token = _choices.set(choices)
    try:
        yield choices
    finally:
        _choices.reset(token)

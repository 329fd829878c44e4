"""Slots: the named choices among a kernel's candidates that a tuning may decide."""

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
    slot: str
    config: str  # the candidate's fields as JSON, which is hashable
    file: str = ""  # to name in a warning; empty if the winner isn't expected to fit


class Choice(NamedTuple):
    candidates: Sequence[object]
    chosen: object


_choices: ContextVar[dict[str, Choice] | None] = ContextVar("choices", default=None)


def choose(winners: Sequence[Winner], slot: str, candidates: Sequence[Candidate]) -> Candidate:
    """The first of the slot's winners that is a candidate, else the first candidate."""
    chosen = candidates[0]
    for winner in (winner for winner in winners if winner.slot == slot):
        stored = json.loads(winner.config)
        if found := [candidate for candidate in candidates if _matches(stored, candidate)]:
            chosen = found[0]
            break
        if winner.file:
            _warn_once(winner)
    if (choices := _choices.get()) is not None:
        choices.setdefault(slot, Choice(candidates, chosen))
    return chosen


def describe(candidate: Any) -> str:
    """A candidate as `Winner.config`."""
    return json.dumps(dataclasses.asdict(candidate), default=str)


def _matches(stored: object, value: Any) -> bool:
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        if not isinstance(stored, dict) or stored.keys() - {field.name for field in fields}:
            return False
        # A field that is newer than the file must be at its default.
        return all(
            _matches(stored[field.name], getattr(value, field.name))
            if field.name in stored
            else getattr(value, field.name) == field.default
            for field in fields
        )
    if isinstance(value, tuple):
        return (
            isinstance(stored, list)
            and len(stored) == len(value)
            and all(map(_matches, stored, value))
        )
    return json.dumps(stored) == json.dumps(value, default=str)


@functools.cache
def _warn_once(winner: Winner) -> None:
    message = (
        f"Ignoring the stale entry {winner.slot!r} in {winner.file}: it matches no kernel of "
        "this release. Run `clblas-py tune` again, or delete the file."
    )
    warnings.warn(message, RuntimeWarning, stacklevel=2)


@contextlib.contextmanager
def recording_choices() -> Iterator[dict[str, Choice]]:
    """Collect, in order, the first choice that this thread makes in each slot."""
    choices: dict[str, Choice] = {}
    token = _choices.set(choices)
    try:
        yield choices
    finally:
        _choices.reset(token)

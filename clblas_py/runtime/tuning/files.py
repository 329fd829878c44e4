"""Tuning files: the user's own for each device, and those that ship in `shipped/`."""

import json
import re
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clblas_py.runtime.disk import cache_directory, write_atomically
from clblas_py.runtime.tuning.choice import Winner, describe, stored_as

VERSION = 1  # Files of every earlier version must stay readable.
SHIPPED = Path(__file__).with_name("shipped")


class NewerFormat(ValueError):
    """A later release wrote the file."""


@dataclass(frozen=True)
class Tuning:
    """The content of a file. It has an entry for each tuning key, whose "config" wins."""

    device: str
    architecture: str
    driver: str
    entries: dict[str, dict[str, Any]] = field(default_factory=dict, metadata=stored_as("slots"))

    def winners(self, file: str = "") -> list[Winner]:
        return [
            Winner(key, json.dumps(entry["config"]), file) for key, entry in self.entries.items()
        ]

    def write(self, path: Path) -> None:
        content = json.dumps({"version": VERSION} | json.loads(describe(self)), indent=2)
        write_atomically(path, f"{content}\n".encode())


def own_path(device: str, platform: str) -> Path:
    name = "-".join(re.findall(r"[a-z0-9]+", f"{device} {platform}".lower()))
    return cache_directory() / "tuning" / f"{name}.json"


def winners_for(blank: Tuning, path: Path) -> tuple[Winner, ...]:
    """The user's own winners, then the shipped ones of the device, then of its architecture."""
    try:
        own = read_own(blank, path).winners(str(path))
    except NewerFormat as error:
        _warn(f"Ignoring a tuning: {error}")
        own = []
    return (*own, *shipped_winners(blank))


def shipped_winners(blank: Tuning) -> list[Winner]:
    shipped = [tuning for path in sorted(SHIPPED.glob("*.json")) if (tuning := _read(path))]
    related = [tuning for tuning in shipped if tuning.architecture == blank.architecture]
    related.sort(key=lambda tuning: tuning.device != blank.device)
    return [winner for tuning in related for winner in tuning.winners()]


def read_own(blank: Tuning, path: Path) -> Tuning:
    """`blank`, with the file's sound entries if they are for the same device and driver."""
    stored = _read(path)
    if stored and (stored.device, stored.driver) != (blank.device, blank.driver):
        _warn(
            f"Ignoring the stale tuning {path}: it is for {stored.device} with {stored.driver}, "
            f"not {blank.driver}. Run `clblas-py tune` again, or delete the file."
        )
        stored = None
    return replace(blank, entries=stored.entries if stored else {})


def _read(path: Path) -> Tuning | None:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as error:
        _warn_damaged(f"tuning {path} ({error})")
        return None
    match content:
        case {"version": int(version)} if version > VERSION:
            raise NewerFormat(
                f"{path} has format {version}, and this release reads up to {VERSION}. "
                "Upgrade clblas_py, or delete the file."
            )
        case {
            "version": 1,
            "device": str(device),
            "architecture": str(architecture),
            "driver": str(driver),
            "slots": dict(entries),
        }:
            sound = {
                key: entry
                for key, entry in entries.items()
                if isinstance(entry, dict) and isinstance(entry.get("config"), dict)
            }
            if damaged := entries.keys() - sound.keys():
                _warn_damaged(f"entries {sorted(damaged)} in {path}")
            return Tuning(device, architecture, driver, sound)
    _warn_damaged(f"tuning {path} (a key is missing or has the wrong type)")
    return None


def _warn_damaged(what: str) -> None:
    _warn(f"Ignoring the damaged {what}. Run `clblas-py tune` again, or delete the file.")


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)

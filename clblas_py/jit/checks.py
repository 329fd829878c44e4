"""Which of a kernel's checks of indices a launch needs."""

import functools
import re
from collections.abc import Hashable

from clblas_py.jit.translate.bounds import Check, Interval
from clblas_py.runtime.devices import index_reports
from clblas_py.runtime.memory.layout import Shape

Known = tuple[tuple[Hashable, int], ...]  # extents and integers, by their keys in `bounds.given`


class CheckedSource:
    """A kernel's source, in which each access to an array names its place by a constant."""

    def __init__(self, source: str, checks: list[Check]) -> None:
        self.source = source
        # A loop is translated several times, and only the checks of the last time are used.
        used = sorted({*map(int, re.findall(r"\bPY_PLACE_(\d+)", source))})
        self._checks = {number: checks[number - 1] for number in used}
        self.first_place = index_reports.register(tuple(check.place for check in checks))
        self.for_launch = functools.lru_cache(maxsize=64)(self._for_launch)

    def _for_launch(self, size: Shape, group: Shape | None, known: Known) -> tuple[str, bool]:
        """The source without the checks that are needless, and whether it has any left."""
        givens = _work_items(size, group) | {key: (value, value) for key, value in known}
        places = {n: 0 if check.is_needless(givens) else n for n, check in self._checks.items()}
        lines = (f"#define PY_PLACE_{number} {place}\n" for number, place in places.items())
        return "".join(lines) + self.source, any(places.values())


def _work_items(size: Shape, group: Shape | None) -> dict[Hashable, Interval]:
    """The bounds of `global_id` and its like. Without a group, the driver may choose any."""
    givens: dict[Hashable, Interval] = {}
    for axis, extent in enumerate((*size, 1, 1)[:3]):
        least, most = (1, extent) if group is None else ((*group, 1, 1)[axis],) * 2
        givens["global_id", axis], givens["global_size", axis] = (0, extent - 1), (extent, extent)
        givens["local_id", axis], givens["local_size", axis] = (0, most - 1), (least, most)
        groups = extent // most, extent // least
        givens["group_id", axis], givens["num_groups", axis] = (0, groups[1] - 1), groups
    return givens

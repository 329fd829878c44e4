"""Running a script in which `import numpy` gives this package. Installed libraries keep NumPy."""

import builtins
import functools
import runpy
import site
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import clblas_py as clb

_INSTALLED = ("site-packages", "dist-packages")


def run_script(script: Path, arguments: Sequence[str]) -> None:
    """As `python script arguments` does. The swap holds until the process ends."""
    folder, plain_import = script.resolve().parent, builtins.__import__

    @functools.cache
    def is_users(file: str | None) -> bool:
        """Whether it lies in the script's folder, and not in an environment inside that."""
        path, ours = Path(file or "").resolve(), str(Path(clb.__file__).parent)
        libraries = [
            sysconfig.get_path("stdlib"),
            *site.getsitepackages(),
            ours,
        ]
        if not file or not path.is_relative_to(folder):
            return False
        return path == script.resolve() or not (
            any(part in _INSTALLED for part in path.relative_to(folder).parts)
            or any(path.is_relative_to(Path(each).resolve()) for each in libraries)
        )

    def swapped_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        top, *inner = name.split(".")
        if top != "numpy" or level or not is_users((globals or {}).get("__file__")):
            return plain_import(name, globals, locals, fromlist, level)
        if inner[:1] == ["core"] or any(
            part.startswith("_") for part in inner
        ):  # Those are NumPy's internals.
            return plain_import(name, globals, locals, fromlist, level)
        try:
            module = functools.reduce(getattr, inner, clb)
            for each in {*(fromlist or ())} - {"*"}:
                getattr(module, each)  # Python's own error would drop the reason.
        except AttributeError as error:
            raise ImportError(str(error), name=name) from None
        return module if fromlist else clb

    sys.argv[:], sys.path[0] = [str(script), *arguments], str(folder)
    builtins.__import__ = swapped_import
    runpy.run_path(str(script), run_name="__main__")

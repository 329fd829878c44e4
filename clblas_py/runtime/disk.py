"""Where the library keeps things between runs."""

import os
from pathlib import Path

import platformdirs


def cache_directory() -> Path:
    chosen = os.environ.get("CLBLAS_PY_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("clblas_py")

"""Compiles the library that, under LD_PRELOAD, takes the place of the system's BLAS."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.netlib.routines import ROUTINES, letter_of

_C_TYPES = {"s": "float", "d": "double", "c": "float _Complex", "z": "double _Complex"}


def _entry_point(name, interface):
    """Fortran passes all by address. The lengths of strings come last, so can be left out."""
    number = _C_TYPES[letter_of(name)]
    c_type = {"number": number, "real": number.split()[0]}.get(interface.returns, interface.returns)
    arguments = [f"a{index}" for index in range(len(interface.arguments.split()))]
    head = f"{c_type} {name}_({', '.join('void *' + each for each in arguments)})"
    call = f'forward("{name}", (void *[]){{{", ".join(arguments)}}}'
    if c_type == "void":
        return f"{head} {{ {call}, NULL); }}\n"
    return f"{head} {{ {c_type} result; {call}, &result); return result; }}\n"


def build(directory):
    source, library = directory / "shim.c", directory / "shim.so"
    entry_points = "".join(_entry_point(*item) for item in ROUTINES.items())
    source.write_text(Path(__file__).with_name("forward.c").read_text() + entry_points)
    include, lib, version = sysconfig.get_config_vars("INCLUDEPY", "LIBDIR", "LDVERSION")
    compiling = ["-shared", "-fPIC", f"-I{include}", f'-DPYTHON="{sys.executable}"']
    linking = [f"-L{lib}", f"-Wl,-rpath,{lib}", f"-lpython{version}"]
    subprocess.run(["gcc", *compiling, source, *linking, "-o", library], check=True)
    return library

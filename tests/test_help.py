"""`help()` is a manual: short signatures, every parameter explained, and examples that run."""

import doctest
import functools
import importlib.util
import inspect
import pydoc
import re

import pytest

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.core.manual import documented
from clblas_py.core.missing import LEFT_OUT
from clblas_py.jit.compile.compiled import Compiled
from clblas_py.jit.elementwise import Elementwise
from clblas_py.jit.kernel import Kernel
from clblas_py.jit.opencl import Module, OpenCLKernel
from tests.conftest import disguised
from tests.support.checks import run_python

MODULES = [clb, blas, fft, clb.linalg, clb.random, clb.sparse, clb.sparse.linalg]
if importlib.util.find_spec("distributed"):
    MODULES.append(importlib.import_module("clblas_py.distributed"))
RETURNED_CLASSES = [
    Elementwise,
    Kernel,
    Module,
    OpenCLKernel,
    Compiled,
]  # users never construct these


def is_numpys(x):
    return (getattr(x, "__module__", None) or "").startswith("numpy")


def public_objects():
    found = {each.__name__: each for each in RETURNED_CLASSES}
    found["Elementwise.__call__"] = Elementwise.__call__
    for module in MODULES:
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    found = {name: x for name, x in found.items() if not is_numpys(x)}
    for owner, each in list(found.items()):
        if isinstance(each, type):
            ours = (x for x in each.__mro__ if x.__module__.startswith("clblas_py"))
            names = {name for x in ours for name in vars(x) if name[0] != "_"} - {*LEFT_OUT}
            found |= {f"{owner}.{name}": getattr(each, name) for name in sorted(names)}
    properties = property | functools.cached_property
    return {name: x for name, x in found.items() if callable(x) or isinstance(x, properties)}


PUBLIC = public_objects()
WITH_EXAMPLES = [
    name for name, x in PUBLIC.items() if ">>>" in (x.__doc__ or "") and not hasattr(x, "generic")
]


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?:\n\n|\Z)", docstring, re.DOTALL | re.MULTILINE)
    return found[1] if found else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_signature_is_short_and_each_parameter_is_explained(name):
    public = PUBLIC[name]
    docstring = inspect.cleandoc(public.__doc__ or "")
    assert docstring
    assert max(map(len, docstring.splitlines())) <= 100
    is_error = isinstance(public, type) and issubclass(public, Exception)
    if is_error or not callable(public) or public in RETURNED_CLASSES:
        return
    signature = inspect.signature(public)
    assert not re.search(r": |->", str(signature))
    explained = re.findall(r"^(\S.*?) : [^<].*\n    \S", section(docstring, "Parameters"), re.M)
    names = [each.lstrip("*") for entry in explained for each in entry.split(", ")]
    assert names == [each for each in signature.parameters if each != "self"]
    if not isinstance(public, type):
        gives_nothing = public.__annotations__.get("return", ...) is None
        assert bool(section(docstring, "Returns")) != gives_nothing


def test_help_of_a_prefixed_routine():
    text = pydoc.plain(pydoc.render_doc(blas.sgemm))
    assert "sgemm(alpha, a, b, beta=0, c=None, *, trans_a=False, trans_b=False, precision=" in text
    assert "Works in float32." in text
    assert section(blas.sgemm.__doc__, "Parameters") == section(blas.gemm.__doc__, "Parameters")
    assert (blas.sgemm.generic, blas.sgemm.dtype) == (blas.gemm, "float32")


def test_an_entry_comes_from_the_nearest_docstring():
    def function(x: int, a, b, *args, keepdims=False, lower=False):
        """Summary.

        Parameters
        ----------
        a, b : <band>
        args, lower : own
            Its own.
        """

    function.__module__ = "clblas_py.blas.level1"
    entries = section(documented(function).__doc__, "Parameters")
    assert re.findall(r"^\S.*", entries, re.MULTILINE) == [
        "x : array_like",
        "a, b : (k + 1, n) array_like",
        "*args : own",
        "keepdims : bool",
        "lower : own",
    ]


def test_the_main_functions_have_examples():
    main = "asarray Array matmul sum where compile elementwise kernel compile_opencl use_device"
    main += " blas.axpy blas.dot blas.gemm blas.gemv blas.trsm fft.fft fft.rfft fft.convolve"
    main += " linalg.cholesky linalg.solve linalg.eigh linalg.svd"
    assert {f"clblas_py.{name}" for name in main.split()} <= set(WITH_EXAMPLES)


@pytest.mark.parametrize("has_fp64", [True, False])
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_run(name, has_fp64):
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    report = []
    with clb.use_device(clb.current_device() if has_fp64 else disguised(fp64=False)):
        doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    assert not report, "".join(report)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_dir_shows_only_public_names(module):
    assert set(dir(module)) - {"__version__"} == set(module.__all__)
    if module is not clb:
        ours = {getattr(module, name) for name in dir(module)} - {clb.linalg.LinAlgError}
        ours -= {clb.random.SeedSequence, clb.sparse.linalg}
        assert all(each.__module__.startswith("clblas_py") for each in ours)


def test_import_without_docstrings():
    code = "import inspect, clblas_py as clb; print(inspect.signature(clb.blas.saxpy))"
    result = run_python("-OO", "-c", code)
    assert result.stdout.strip() == "(a, x, y)", result.stderr


@pytest.mark.slow
def test_results_have_static_types():
    pytest.importorskip("mypy")
    result = run_python("-m", "mypy", "tests/support/static_types.py")
    assert result.returncode == 0, result.stdout + result.stderr

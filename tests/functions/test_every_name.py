"""Each of NumPy's public names is offered with its parameters, or says why it is left out."""

import inspect
import re

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.core.missing import LEFT_OUT
from tests.support.checks import ROOT

NAMESPACES = {
    "numpy": (np, clb),
    "linalg": (np.linalg, clb.linalg),
    "fft": (np.fft, clb.fft),
    "emath": (np.emath, clb.emath),
    "random": (np.random, clb.random),
    "ndarray": (np.ndarray, clb.Array),
    "ufunc": (np.add, clb.add),
    "Generator": (np.random.Generator, clb.random.Generator),
    "RandomState": (np.random.RandomState, clb.random.RandomState),
}
NAMES = [
    f"{space}.{name}"
    for space, (theirs, _) in NAMESPACES.items()
    for name in sorted(getattr(theirs, "__all__", None) or dir(theirs))
    if name[0] != "_" and name != "core"  # That is the old name of NumPy's internals.
]
BY_KEYWORD = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def parameters_of(function):
    """NumPy gives no signature for some of its functions in C."""
    try:
        found = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return []
    return [each for name, each in found.items() if name != "self"]


@pytest.mark.parametrize("qualified", NAMES)
def test_a_name_is_offered_or_says_why_not(qualified):
    space, name = qualified.split(".")
    theirs, ours = NAMESPACES[space]
    if name in LEFT_OUT:
        with pytest.raises(AttributeError, match=re.escape(LEFT_OUT[name])):
            getattr(ours, name)
        return
    theirs, ours = getattr(theirs, name), getattr(ours, name)
    if not callable(theirs) or ours is theirs or (space, name) == ("random", "Generator"):
        return
    wanted, offered = parameters_of(theirs), parameters_of(ours)
    if space == "ndarray" and offered and offered[0].name in ("a", "x"):
        offered = offered[1:]  # The method is a function of the package.
    keywords = {each.name for each in offered if each.kind in BY_KEYWORD}
    if not any(each.kind is each.VAR_KEYWORD for each in offered):
        assert {each.name for each in wanted if each.kind in BY_KEYWORD} <= keywords
    in_order = [each.name for each in offered if each.kind <= each.POSITIONAL_OR_KEYWORD]
    for place, each in enumerate(wanted):
        if each.kind is each.POSITIONAL_OR_KEYWORD and each.name in in_order:
            assert in_order.index(each.name) == place, each.name


def test_the_manual_names_all_that_is_left_out():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    table = page.partition("## What is left out")[2].partition("\n## ")[0]
    assert set(LEFT_OUT) <= set(" ".join(re.findall(r"`([^`]*)`", table)).split())

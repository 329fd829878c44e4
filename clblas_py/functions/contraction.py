"""Sums of products over any axes. Wherever one is a matrix product, `matmul` does it.

Shared parameters
-----------------
a, b : array_like
    The factors.
operands : str and array_like
    Subscripts such as "ij,jk->ik", and an array for each group of letters before the arrow. Or each
    array and a list of integers for its axes, and then those of the result. An ellipsis stands for
    axes that broadcast.
"""

import collections
import itertools
import math
import os
import string
import sys
from typing import Any, cast

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.shape_rules import outer_product, with_vector
from clblas_py.core.shapes import as_axes, as_integer
from clblas_py.core.shortcuts import shortcut
from clblas_py.core.uploads import Arrays, Streamed
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import into
from clblas_py.functions.creation import zeros
from clblas_py.functions.linear_algebra import matmul
from clblas_py.functions.statistical import sum
from clblas_py.functions.vector_products import conjugated, in_order
from clblas_py.functions.views import diagonal, squeeze, writable_diagonal
from clblas_py.runtime.memory.layout import pick

__all__ = ["dot", "einsum", "einsum_path", "outer", "tensordot", "trace", "vdot"]

Labelled = tuple[Array, list[str]]  # with a label for each axis


@routine
def tensordot(a: Array, b: Array, axes: Any = 2) -> Array:
    """The sum of products over pairs of axes. The other axes of `a` come first, then those of `b`.

    Parameters
    ----------
    axes : int, or pair of sequences of ints
        How many of the last axes of `a` and first of `b` are paired, or the axes of each.
    """
    if not np.iterable(axes):
        count = as_integer("tensordot", "axes", axes)
        axes = range(-count, 0), range(count)
    left, right = (as_axes("tensordot", own, x.ndim) for own, x in zip(axes, (a, b), strict=True))
    if pick(a.shape, left) != pick(b.shape, right):
        raise ValueError(f"tensordot: axes {left} of {a.shape} must match {right} of {b.shape}")
    first = [f"sum {left.index(i)}" if i in left else f"a {i}" for i in range(a.ndim)]
    second = [f"sum {right.index(i)}" if i in right else f"b {i}" for i in range(b.ndim)]
    kept = [label for label in first + second if not label.startswith("sum")]
    return _contracted((a, first), (b, second), {*kept})[0]


@shortcut(with_vector, 2)
@routine
def dot(a: Streamed, b: Streamed, out: Output | None = None) -> Array:
    """The sum of products over the last axis of `a` and the last but one of `b`, as `numpy.dot`.

    Examples
    --------
    >>> print(clb.dot(clb.asarray([1, 2]), [10, 100]))
    210
    """
    if not a.ndim or not b.ndim:
        return into("dot", out, xp.multiply(a, b))
    if b.ndim <= 2:
        return into("dot", out, matmul(a, b))
    return into("dot", out, tensordot(a, b, (-1, -2)))


@routine
def vdot(a: Streamed, b: Streamed, /) -> Array:
    """The dot product of all elements, with those of `a` conjugated."""
    return cast("Array", dot(conjugated(a).reshape(-1), b.reshape(-1)))


@shortcut(outer_product, 2)
@routine
def outer(a: Streamed, b: Streamed, out: Output | None = None) -> Array:
    """The matrix of the products of each element of `a` with each of `b`.

    Examples
    --------
    >>> clb.outer(clb.asarray([1, 2]), [1, 10]).tolist()
    [[1, 10], [2, 20]]
    """
    return into("outer", out, xp.multiply(a.reshape(a.size, 1), b.reshape(-1)))


@routine
def trace(
    a: Streamed,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: Any = None,
    out: Output | None = None,
) -> Array:
    """The sum along a diagonal.

    Parameters
    ----------
    a : array_like
        A matrix, or an array of them.
    offset : int
        How far it lies above the main diagonal.
    axis1, axis2 : int
        The axes of the rows and of the columns.
    dtype : <accumulator>
    """
    return cast("Array", sum(diagonal(a, offset, axis1, axis2), -1, dtype, out))


@documented
def einsum(
    *operands: Any,
    out: Output | None = None,
    optimize: Any = False,
    dtype: Any = None,
    order: str = "K",
    casting: str | None = None,
) -> Any:
    """Einstein's summation, as `numpy.einsum`. It contracts two operands at a time.

    Parameters
    ----------
    optimize : bool, str or list
        The order of the products: "optimal", or a path of pairs from `einsum_path`. With any other
        value it is that of "greedy".
    dtype : dtype, optional
        That to work in, by default the one that the operands and `out` promote to.
    order : {"K", "A", "C", "F"}
        The memory order of a new result.
    casting : {"no", "equiv", "safe", "same_kind", "unsafe"}, optional
        Which conversions are allowed. Unlike NumPy's, the default also allows those that round.

    Examples
    --------
    >>> a = clb.asarray([[1, 2], [3, 4]], "float32")
    >>> print(clb.einsum("ij,ij->i", a, a))
    [ 5. 25.]
    """
    options = {"optimize": optimize, "dtype": dtype, "order": order, "casting": casting}
    return _einsum(*_with_subscripts(operands), out=out, **options)


@documented
def einsum_path(*operands: Any, optimize: Any = "greedy", einsum_call: bool = False) -> Any:
    """The order in which to contract the operands of `einsum`. Only their shapes count.

    Parameters
    ----------
    optimize : bool, str, list or tuple
        The search, such as "greedy" or "optimal", as for `numpy.einsum_path`.
    einsum_call : bool
        Whether to return the operands and NumPy's own list of steps instead.

    Returns
    -------
    tuple
        The path, which `einsum` takes as `optimize`, and a report on it.
    """
    subscripts, *arrays = _with_subscripts(operands)
    shapes = (x.shape if isinstance(x, Array) else np.shape(x) for x in arrays)
    search: Any = np.einsum_path
    stand_ins = (np.broadcast_to(0, shape) for shape in shapes)
    path, steps = search(subscripts, *stand_ins, optimize=optimize, einsum_call=einsum_call)
    return arrays if einsum_call else path, steps


def _with_subscripts(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    """The subscripts and then the arrays, also where each array is followed by a list of labels."""
    if len(operands) < 2:
        raise ValueError("einsum: expected subscripts and at least one operand")
    if isinstance(operands[0], str | bytes):
        return os.fsdecode(operands[0]), *operands[1:]
    letters = string.ascii_uppercase + string.ascii_lowercase

    def letter(label: Any) -> str:
        if label is not ... and not 0 <= as_integer("einsum", "a label", label) < len(letters):
            raise ValueError(f"einsum: a label must lie from 0 to 51, got {label}")
        return "..." if label is ... else letters[label]

    inputs = ",".join("".join(map(letter, labels)) for labels in operands[1::2])
    output = "->" + "".join(map(letter, operands[-1])) if len(operands) % 2 else ""
    return inputs + output, *operands[:-1:2]


@routine
def _einsum(
    subscripts: str, *operands: Array, out: Any, optimize: Any, dtype: Any, order: Any, casting: Any
) -> Array:
    inputs, output = _parsed(subscripts, operands)
    target = [out.dtype] if isinstance(out, Array | np.ndarray) else []
    if dtype is None:
        dtype = promotion.common(operands[0].device, *(x.dtype for x in operands), *target)
    conversions = [(x.dtype, dtype) for x in operands] + [(dtype, each) for each in target]
    for old, new in conversions if casting else ():
        if not np.can_cast(old, new, casting):
            raise TypeError(f"einsum: can't cast {old} to {new} by the rule {casting!r}")
    result = _summation(operands, inputs, output, dtype, optimize)
    if casting == "unsafe" and target:
        result = result.astype(target[0], copy=False)
    return into("einsum", out, in_order(result, order, *operands))


def _summation(
    operands: Arrays, inputs: list[list[str]], output: list[str], dtype: Any, optimize: Any
) -> Array:
    pairs = zip((x.astype(dtype, copy=False) for x in operands), inputs, strict=True)
    terms = [_without_repeats(x, labels) for x, labels in pairs]
    extents: dict[str, int] = {}
    for x, labels in terms:
        for label, n in zip(labels, x.shape, strict=True):
            if n != 1 and extents.setdefault(label, n) != n:
                raise ValueError(f"einsum: {label!r} has the extents {extents[label]} and {n}")
    if 0 in extents.values():  # A sum of no terms is 0, even beside a factor that is Inf or NaN.
        shape = [extents.get(label, 1) for label in output]
        return zeros(shape, dtype, device=operands[0].device)
    # An axis of length 1 is dropped, which is how it broadcasts.
    terms = [
        (squeeze(x), [label for label, n in zip(labels, x.shape, strict=True) if n != 1])
        for x, labels in terms
    ]

    def needed_without(*chosen: int) -> set[str]:
        return {*output}.union(*(labels for i, (_, labels) in enumerate(terms) if i not in chosen))

    terms = [_summed(*term, needed_without(i)) for i, term in enumerate(terms)]
    for i, j in _order(terms, output, optimize):
        product = _contracted(terms[i], terms[j], needed_without(i, j))
        terms = [*(term for k, term in enumerate(terms) if k not in (i, j)), product]
    ((x, labels),) = terms
    x = x.transpose([labels.index(label) for label in output if label in labels])
    if x._view.storage is operands[0]._view.storage and not (output and {*inputs[0]} == {*output}):
        x = x.copy()  # A scalar is new, and so is a sum over an axis of length 1.
    return x.reshape([extents.get(label, 1) for label in output])


def _order(terms: list[Labelled], output: list[str], optimize: Any) -> list[list[int]]:
    """The pairs to contract. Each product goes to the end of the list."""
    if len(terms) < 3:
        return [[0, 1]][: len(terms) - 1]
    known = [*dict.fromkeys(label for _, labels in terms for label in labels)]
    shapes = [(np.broadcast_to(0, x.shape), [*map(known.index, labels)]) for x, labels in terms]
    arguments: list[Any] = [*itertools.chain(*shapes)]
    kept = [known.index(label) for label in output if label in known]
    is_path = isinstance(optimize, list) and optimize[:1] == ["einsum_path"]
    is_given = is_path and all(len(step) == 2 for step in optimize[1:])
    search = (
        optimize if is_given else ("optimal" if optimize == "optimal" else "greedy", sys.maxsize)
    )
    path, _ = np.einsum_path(*arguments, kept, optimize=search)
    is_in_pairs = all(len(step) == 2 for step in path[1:])  # It isn't if nothing is summed.
    return [*map(sorted, path[1:])] if is_in_pairs else [[0, 1]] * (len(terms) - 1)


def _parsed(subscripts: str, operands: Arrays) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand and of the result. An ellipsis's axes count from the end."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")

    def labels_of(text: str, hidden: int) -> list[str]:
        before, ellipsis, after = text.partition("...")
        if not {*before, *after} <= {*string.ascii_letters}:
            raise ValueError(f"einsum: {text!r} must hold only letters and one ellipsis")
        return [*before, *(f"...{i}" for i in range(-hidden, 0) if ellipsis), *after]

    if len(texts := left.split(",")) != len(operands):
        raise ValueError(f"einsum: {subscripts!r} needs {len(texts)} operands, got {len(operands)}")
    hidden = [
        x.ndim - len(text.replace("...", "")) for text, x in zip(texts, operands, strict=True)
    ]
    inputs = [*map(labels_of, texts, hidden)]
    if [len(labels) for labels in inputs] != [x.ndim for x in operands]:
        raise ValueError(f"einsum: {subscripts!r} doesn't fit shapes {[x.shape for x in operands]}")
    counts = collections.Counter(label for labels in inputs for label in labels)
    single = sorted(label for label, count in counts.items() if count == 1 and len(label) == 1)
    output = labels_of(right if arrow else "..." + "".join(single), max(hidden))
    broadcast = {label for label in counts if len(label) > 1}
    if len({*output}) < len(output) or not broadcast <= {*output} <= counts.keys():
        raise ValueError(
            f"einsum: the result of {subscripts!r} may name each label of the operands once, and "
            "must keep their ellipsis"
        )
    return inputs, output


def _without_repeats(x: Array, labels: list[str]) -> Labelled:
    """A label that occurs twice takes a diagonal."""
    for second, label in enumerate(labels):
        if (first := labels.index(label)) < second:
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"einsum: {label!r} has two extents in shape {x.shape}")
            others = [each for i, each in enumerate(labels) if i not in (first, second)]
            return _without_repeats(writable_diagonal(x, 0, first, second), [*others, label])
    return x, labels


def _summed(x: Array, labels: list[str], needed: set[str]) -> Labelled:
    if axes := [i for i, label in enumerate(labels) if label not in needed]:
        x = x.any(axes) if x.dtype.kind == "b" else x.sum(axes).astype(x.dtype, copy=False)
    return x, [label for label in labels if label in needed]


def _contracted(first: Labelled, second: Labelled, needed: set[str]) -> Labelled:
    """Labels that only one has must be needed. The result has those of both first."""
    (a, a_labels), (b, b_labels) = first, second
    extents = dict(zip(a_labels + b_labels, a.shape + b.shape, strict=True))
    batch = [label for label in a_labels if label in b_labels and label in needed]
    inner = [label for label in a_labels if label in b_labels and label not in needed]
    rows = [label for label in a_labels if label not in b_labels]
    columns = [label for label in b_labels if label not in a_labels]

    def as_matrices(x: Array, labels: list[str], *groups: list[str]) -> Array:
        order = [labels.index(label) for group in (batch, *groups) for label in group]
        sides = (math.prod(extents[label] for label in group) for group in groups)
        return x.transpose(order).reshape([*(extents[label] for label in batch), *sides])

    a, b = as_matrices(a, a_labels, rows, inner), as_matrices(b, b_labels, inner, columns)
    product = matmul(a, b) if inner else a * b
    labels = batch + rows + columns
    return product.reshape([extents[label] for label in labels]), labels

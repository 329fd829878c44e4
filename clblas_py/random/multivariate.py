"""The distributions of vectors. The last axis of a result holds the components."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core.manual import documented
from clblas_py.core.methods import package as xp
from clblas_py.core.shapes import as_integer
from clblas_py.random.draw import PROBABILITY, Draw, Rule, Size, Source
from clblas_py.runtime.programs.variables import sample


def _with_axes(draw: Draw, name: str, value: Any, ndim: int) -> Any:
    value = draw.data(name, value)
    if len(shape := np.shape(sample(value))) != ndim:
        raise ValueError(f"{draw.name}: {name} must be {ndim}-d, got shape {shape}")
    return value


def normal(draw: Draw, mean: Any, cov: Any, check_valid: str, tol: float, method: str) -> Any:
    draw.choose("method", method, "svd", "eigh", "cholesky")
    draw.choose("check_valid", check_valid, "warn", "raise", "ignore")
    mean = draw.checked("mean", _with_axes(draw, "mean", mean, 1))
    cov, k = draw.checked("cov", _with_axes(draw, "cov", cov, 2)), len(mean)
    if cov.shape != (k, k):
        raise ValueError(f"{draw.name}: cov must have shape {(k, k)}, got {cov.shape}")
    if method == "cholesky" or not k:
        factor = xp.linalg.cholesky(cov)
    else:
        if method == "svd":
            vectors, values, rows = xp.linalg.svd(cov)
        else:
            values, vectors = xp.linalg.eigh(cov)
        if check_valid != "ignore":
            slack = tol + 16 * k * float(np.finfo(draw.dtype).eps) * abs(values).max()
            if method == "svd":
                is_valid = abs(rows.T * values @ rows - cov) <= slack + tol * abs(cov)
            else:
                is_valid = values >= -slack
            kind = RuntimeWarning if check_valid == "warn" else ValueError
            draw.require(is_valid, "cov is not symmetric positive-semidefinite", kind)
        factor = vectors * xp.sqrt(abs(values))
    draw.shape += (k,)
    return draw.normal() @ factor.T + mean


def dirichlet(draw: Draw, alpha: Any, rule: Rule) -> Any:
    alpha = draw.checked("alpha", _with_axes(draw, "alpha", alpha, 1), rule)
    draw.shape += alpha.shape
    if not alpha.size:
        return draw.uniform()
    # These are gamma numbers over their sum, by way of logarithms since all may underflow.
    factor = xp.minimum(alpha.max(), 1)
    logarithms = draw.sample("log_gamma", alpha, factor)
    parts = xp.exp((logarithms - logarithms.max(axis=-1, keepdims=True)) / factor)
    return xp.where(factor == 0, 0.0, parts / parts.sum(axis=-1, keepdims=True))


def hypergeometric(draw: Draw, colors: Any, nsample: Any, method: str) -> Any:
    draw.choose("method", method, "marginals", "count")
    try:
        nsample = as_integer(draw.name, "nsample", nsample)
        colors = _with_axes(draw, "colors", colors, 1)
    except TypeError as error:
        raise ValueError(error) from None
    if colors.size and colors.dtype.kind not in "iu":
        raise ValueError(f"{draw.name}: colors must hold integers, got {colors.dtype}")
    limit = 10**9 if method == "marginals" else 2**60  # These are NumPy's.
    draw.require(colors >= 0, "colors must not be negative")
    # The sum of floats shows whether that of the integers has wrapped around.
    total, rough_total = colors.sum(), colors.sum(dtype=draw.dtype)
    draw.require((total < limit) & (rough_total < 2.0**62), f"colors must sum to below {limit}")
    draw.require((nsample >= 0) & (nsample <= total), "nsample must be from 0 to the sum of colors")
    colors = xp.asarray(colors.astype(np.int64), device=draw.device)
    if not colors.size:
        return xp.empty((*draw.shape, 0), np.int64, device=draw.device)
    return _shares(
        draw, nsample, colors, lambda n, good, bad: draw.sample("hypergeometric", good, bad, n)
    )


def _shares(draw: Draw, total: Any, weights: Any, first_share: Callable[..., Any]) -> Any:
    """Share a count among categories: first among pairs of them, and then within each pair.

    So k categories take log k draws. `first_share` takes the pairs' counts and both weights.
    """
    k, batch = weights.shape[-1], draw.shape
    if k == 1:
        return xp.broadcast_to(draw.on_device(total), batch)[..., None].copy()
    pairs = k // 2
    first, odd, second = weights[..., :pairs], weights[..., pairs:-pairs], weights[..., -pairs:]
    counts = _shares(draw, total, xp.concatenate([first + second, odd], -1), first_share)
    draw.shape = (*batch, pairs)
    shares = first_share(counts[..., :pairs], first, second)
    return xp.concatenate([shares, counts[..., pairs:], counts[..., :pairs] - shares], -1)


@documented
class Multivariate(Source):
    def multinomial(self, n: Any, pvals: Any, size: Size = None) -> Any:
        """How often each of k outcomes occurs in `n` trials. The result has an axis more for them.

        Parameters
        ----------
        n : int or array_like
            The count of trials.
        pvals : (..., k) array_like
            The probabilities. The last is taken to be what the others leave of 1.

        Examples
        --------
        >>> print(clb.random.default_rng(0).multinomial([5, 20], [0.2, 0.3, 0.5]).sum(axis=-1))
        [ 5 20]
        """
        draw = self._draw("multinomial", size)
        n, pvals = draw.count("n", n), draw.data("pvals", pvals)
        shape, roundoff = np.shape(sample(pvals)), 64 * float(np.finfo(draw.dtype).eps)
        if not shape or not shape[-1]:
            raise ValueError(f"multinomial: pvals must have an outcome, got shape {shape}")
        draw.include(shape[:-1])
        most = 1 + max(1e-12, roundoff)
        fits = Rule("sum to at most 1 without the last", lambda p: p[..., :-1].sum(-1) <= most)
        pvals = draw.checked("pvals", pvals, PROBABILITY, fits)
        others, last = pvals[..., :-1], pvals[..., -1:]
        rest = xp.maximum(1 - others.sum(axis=-1, keepdims=True), 0)
        last = xp.where(abs(rest - last) <= roundoff, last, rest)  # A tiny one keeps its precision.
        weights = xp.concatenate([others, last], -1)
        return _shares(draw, n, weights, lambda *odds: draw.sample("binomial", *odds))

"""The steps of `programs.py` at CuPy's best: each elementwise chain is given to `cupy.fuse`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

_KERNELS: dict[object, Any] = {}


def _fused(xp: Any, chain: Callable[..., Any]) -> Any:
    """A lambda is a new object at each call, but its code is not."""
    key = xp, chain.__code__
    if key not in _KERNELS:
        _KERNELS[key] = xp.fuse(kernel_name="chain")(chain)
    return _KERNELS[key]


def vorticity(xp: Any, w: Any, kx: Any, ky: Any, k2: Any, inverse: Any) -> tuple[Any]:
    fuse, dt = functools.partial(_fused, xp), 1e-3
    advance = fuse(lambda w, slope, h: w + h * slope)

    def gradients(w: Any, kx: Any, ky: Any, inverse: Any, i: Any) -> tuple[Any, ...]:
        psi = w * inverse
        return i * ky * psi, i * kx * w, i * kx * psi, i * ky * w

    def rate(w: Any) -> Any:
        fields = map(xp.fft.irfft2, fuse(gradients)(w, kx, ky, inverse, np.complex64(1j)))
        advection = xp.fft.rfft2(fuse(lambda a, b, c, d: a * b - c * d)(*fields))
        return fuse(lambda advection, k2, w: -advection - 1e-3 * k2 * w)(advection, k2, w)

    a = rate(w)
    b = rate(advance(w, a, np.float32(dt / 2)))
    c = rate(advance(w, b, np.float32(dt / 2)))
    d = rate(advance(w, c, np.float32(dt)))
    return (fuse(lambda w, a, b, c, d: w + dt / 6 * (a + 2 * b + 2 * c + d))(w, a, b, c, d),)


def conjugate_gradients(xp: Any, a: Any, p: Any, r: Any, x: Any) -> tuple[Any, Any]:
    ap, rr = a @ p, r @ r
    descend = _fused(xp, lambda r, ap, x, p, rr, pap: (r - rr / pap * ap, x + rr / pap * p))
    new, x = descend(r, ap, x, p, rr, p @ ap)
    return _fused(xp, lambda new, p, nn, rr: new + nn / rr * p)(new, p, new @ new, rr), x


def network(xp: Any, x: Any, y: Any, w1: Any, w2: Any) -> tuple[Any, Any]:
    fuse = functools.partial(_fused, xp)
    hidden = xp.maximum(x @ w1, 0)
    z = hidden @ w2
    e = fuse(lambda z, top: xp.exp(z - top))(z, xp.amax(z, axis=1, keepdims=True))
    d = fuse(lambda e, total, y: e / total - y)(e, e.sum(axis=1, keepdims=True), y)
    back = fuse(lambda back, hidden: back * (hidden > 0))(d @ w2.T, hidden)
    descend = fuse(lambda w, gradient: w - 0.01 * gradient)
    return descend(w2, hidden.T @ d), descend(w1, x.T @ back)


def stencil(xp: Any, u: Any) -> tuple[Any]:
    relax = _fused(xp, lambda u, n, s, w, e: u + 0.1 * (n + s + w + e - 4 * u))
    return (relax(u[1:-1, 1:-1], u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:]),)

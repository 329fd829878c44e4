"""One step of a whole program: compiled here, plain or fused on CuPy, and as torch's CUDA graph."""

import functools
import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.fft

import clblas_py as clb
from benchmarks import fused_programs
from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

Inputs = tuple[np.ndarray, ...]


def vorticity(xp: Any, w: Any, kx: Any, ky: Any, k2: Any, inverse: Any) -> tuple[Any]:
    """Runge-Kutta's classical step, for the spectrum of a flow's vorticity."""
    irfft2, rfft2, dt = xp.fft.irfft2, xp.fft.rfft2, 1e-3

    def rate(w: Any) -> Any:
        psi = w * inverse
        along_x = irfft2(1j * ky * psi) * irfft2(1j * kx * w)
        return -rfft2(along_x - irfft2(1j * kx * psi) * irfft2(1j * ky * w)) - 1e-3 * k2 * w

    a = rate(w)
    b = rate(w + dt / 2 * a)
    c = rate(w + dt / 2 * b)
    d = rate(w + dt * c)
    return (w + dt / 6 * (a + 2 * b + 2 * c + d),)


def _flow(n: int) -> Inputs:
    k = np.fft.fftfreq(n, 1 / n).astype(np.float32)
    kx, ky = k[:, None], abs(k[None, : n // 2 + 1])
    k2 = kx**2 + ky**2
    return scipy.fft.rfft2(random((n, n)), workers=-1), kx, ky, k2, 1 / np.maximum(k2, 1)


def conjugate_gradients(xp: Any, a: Any, p: Any, r: Any, x: Any) -> tuple[Any, Any]:
    ap, rr = a @ p, r @ r
    alpha = rr / (p @ ap)
    new = r - alpha * ap
    return new + (new @ new) / rr * p, x + alpha * p


def _system(n: int) -> Inputs:
    return abs(random((n, n))), *(abs(random((n,), seed=seed)) for seed in (1, 2, 3))


def network(xp: Any, x: Any, y: Any, w1: Any, w2: Any) -> tuple[Any, Any]:
    """A step of gradient descent, for two layers and a softmax."""
    hidden = xp.maximum(x @ w1, 0)
    z = hidden @ w2
    e = xp.exp(z - xp.amax(z, axis=1, keepdims=True))
    d = e / e.sum(axis=1, keepdims=True) - y
    return w2 - 0.01 * (hidden.T @ d), w1 - 0.01 * (x.T @ ((d @ w2.T) * (hidden > 0)))


def _batch(n: int) -> Inputs:
    weights = (random(shape, seed=2) / shape[0] ** 0.5 for shape in ((1024, 2048), (2048, 16)))
    return random((n, 1024)), random((n, 16), seed=1), *weights


def stencil(xp: Any, u: Any) -> tuple[Any]:
    neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    return (u[1:-1, 1:-1] + 0.1 * (neighbours - 4 * u[1:-1, 1:-1]),)


def lorenz(xp: Any, x: Any) -> tuple[Any]:
    """Runge-Kutta's classical step, for Lorenz's model of 1996."""

    def rate(x: Any) -> Any:
        return (xp.roll(x, -1) - xp.roll(x, 2)) * xp.roll(x, 1) - x + 8

    a = rate(x)
    b = rate(x + 0.005 * a)
    c = rate(x + 0.005 * b)
    d = rate(x + 0.01 * c)
    return (x + 0.01 / 6 * (a + 2 * b + 2 * c + d),)


def power_iteration(xp: Any, x: Any) -> tuple[Any]:
    """Five steps for a second difference, on a ring."""
    for _ in range(5):
        y = 2 * x - xp.roll(x, 1) - xp.roll(x, -1) + x.mean()
        x = y / xp.sqrt(y @ y)
    return (x,)


# Each program's inputs, and how many rounded terms reach a result, from its size.
PROGRAMS: dict[Callable[..., Any], tuple[Callable[[int], Inputs], Callable[[int], float]]] = {
    vorticity: (_flow, lambda n: 40 * math.log2(n)),
    conjugate_gradients: (_system, lambda n: 4 * n),
    network: (_batch, lambda n: n + 3072),
    stencil: (lambda n: (random((n, n)),), lambda n: 8),
    lorenz: (lambda n: (random((n,)),), lambda n: 16),
    power_iteration: (lambda n: (random((n,)),), lambda n: n),
}
_NUMPY = {"maximum": np.maximum, "exp": np.exp, "amax": np.amax, "roll": np.roll, "sqrt": np.sqrt}
ON_ARRAYS = SimpleNamespace(fft=clb.fft, **_NUMPY)


def _as_graph(program: Callable[..., Any]) -> Callable[..., Any]:
    captured: list[Any] = []

    def replay(torch: Any, *operands: Any) -> Any:
        if not captured:
            xp = SimpleNamespace(**vars(torch) | {"maximum": torch.clamp_min})
            program(xp, *operands)  # Plans and workspaces can't be made during the capture.
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                captured.extend((graph, program(xp, *operands)))
        captured[0].replay()
        return captured[1]

    return replay


def _case(on_gpu: bool, program: Callable[..., Any], n: int, target: float) -> Case:
    (inputs, terms), compiled = (
        PROGRAMS[program],
        clb.compile(functools.partial(program, ON_ARRAYS)),
    )

    def exact(*arrays: np.ndarray) -> np.ndarray:
        with scipy.fft.set_workers(-1):
            return program(SimpleNamespace(fft=scipy.fft, **_NUMPY), *map(wide, arrays))[0]

    calls: dict[str, Any] = {OURS: lambda _, *operands: compiled(*operands)}
    fused = getattr(fused_programs, program.__name__, None)
    if on_gpu and not fused:
        calls |= {"torch graph": _as_graph(program), "CuPy": program}
    elif on_gpu:
        calls |= {"CuPy": program, "cupy.fuse": fused, "torch graph": _as_graph(program)}
    else:
        calls["NumPy"] = program
    calls["not compiled"] = lambda _, *operands: program(ON_ARRAYS, *operands)
    return Case(
        family="programs" if fused else "small steps",
        name=f"{program.__name__.replace('_', ' ')} {n}, one step",
        target=target,
        work=1,
        unit="steps/s",
        inputs=lambda: inputs(n),
        exact=exact,
        tolerance=EPSILON * math.sqrt(terms(n)),
        calls=calls,
        sample=0,
        in_arrays=True,
    )


def gpu_cases() -> Iterator[Case]:
    for program, targets in {
        vorticity: {128: 4, 512: 4, 4096: 2},
        conjugate_gradients: {1024: 3},
        network: {128: 2.5, 8192: 3},
        stencil: {256: 3, 4096: 2},
        lorenz: {3000: 1.5},
        power_iteration: {4096: 1.5},
    }.items():
        yield from (_case(True, program, n, target) for n, target in targets.items())


def cpu_cases() -> Iterator[Case]:
    yield _case(False, vorticity, 512, 2)
    yield _case(False, stencil, 2048, 2)

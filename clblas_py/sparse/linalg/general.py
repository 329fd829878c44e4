"""Solvers for any square system."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.methods import package as xp
from clblas_py.sparse.linalg.iteration import (
    BREAKDOWN,
    CONVERGED,
    RUNNING,
    State,
    System,
    as_count,
    first_of,
    length,
    norm,
    orthogonalized,
    solver,
    status_of,
)
from clblas_py.sparse.linalg.operators import Function

_RHO_BREAKDOWN, _OMEGA_BREAKDOWN = -10, -11
_UNWATCHED_COLUMNS = 4


@solver
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
) -> tuple[Any, int]:
    """Solve a square system by van der Vorst's stabilized biconjugate gradients."""
    system = System.of(A, M, b, x0, rtol, atol)
    r = system.r
    state = status_of(length(r), system.tolerance), (system.x,), (r, r, r, xp.vdot(r, r))
    return system.solve(_bicgstab_step, state, as_count("maxiter", maxiter, 10 * r.size), callback)


def _bicgstab_step(
    A: Function, M: Function, tolerance: Any, x: Any, shadow: Any, r: Any, p: Any, rho: Any
) -> State:
    v = A(p_hat := M(p))
    alpha = rho / xp.vdot(shadow, v)
    s = r - alpha * v
    t = A(s_hat := M(s))
    is_halfway = length(s) <= tolerance
    omega = xp.where(is_halfway, 0, xp.vdot(t, s) / xp.vdot(t, t))
    r = s - omega * t
    new_rho, residual = xp.vdot(shadow, r), length(r)
    status = first_of(
        (rho == 0, _RHO_BREAKDOWN),
        (~(residual < math.inf), _OMEGA_BREAKDOWN),
        (residual <= tolerance, CONVERGED),
    )
    p = r + (new_rho / rho) * (alpha / omega) * (p - omega * v)
    return status, (x + alpha * p_hat + omega * s_hat,), (shadow, r, p, new_rho)


@solver
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
    callback_type: str | None = None,
) -> tuple[Any, int]:
    """Solve a square system by Saad and Schultz's GMRES, with `M` on the left.

    Parameters
    ----------
    restart : int, optional
        The steps in a cycle, by default 20. Each keeps a vector.
    maxiter : int, optional
        The most cycles, by default 10 n.
    callback : callable, optional
        It gets what `callback_type` says.
    callback_type : {"legacy", "pr_norm", "x"}, optional
        "x" is the solution after each cycle. The others are the relative norm of `M @ r` after
        each step, and with "legacy" `maxiter` counts steps.
    """
    if callback_type not in (None, "legacy", "pr_norm", "x"):
        raise ValueError(f"unknown callback_type {callback_type!r}")
    system = System.of(A, M, b, x0, rtol, atol)
    x, r, b_norm, tolerance = system.x, system.r, float(length(system.b)), float(system.tolerance)
    restart = min(as_count("restart", restart, 20), x.size)
    maxiter = as_count("maxiter", maxiter, 10 * x.size)
    steps = maxiter if callback and callback_type in (None, "legacy") else maxiter * restart
    report = (
        callback and callback_type != "x" and (lambda each: callback(np.float64(each / b_norm)))
    )
    if (status := int(status_of(length(r), system.tolerance))) != RUNNING:
        return system.result(x, status, maxiter)

    # A cycle sees only M @ r, so its goal follows how that has compared with r.
    goal, caution = float(norm(system.M(system.b))) * min(1, tolerance / b_norm), 1.0
    eps = float(np.finfo(x.dtype).eps)
    for _ in range(maxiter):
        change, taken, estimate, is_stuck = _cycle(system, r, min(restart, steps), goal, report)
        r = system.b - system.A(x + change)
        if not math.isfinite(residual := float(length(r))):
            return system.result(x, BREAKDOWN, maxiter)
        x, steps = x + change, steps - taken
        if callback and callback_type == "x":
            callback(x / system.scale)
        if residual <= tolerance or is_stuck or not steps:
            break
        caution = max(caution / 4, eps) if estimate <= goal else min(1.5 * caution, 1)
        goal = estimate * min(caution, tolerance / residual)
    return system.result(x, CONVERGED if residual <= tolerance else RUNNING, maxiter)


def _cycle(
    system: System, r: Array, size: int, goal: float, report: Any
) -> tuple[Array, int, float, bool]:
    """The change of x, the number of steps, the last estimate, and whether the space has ended."""
    basis = xp.empty((size + 1, r.size), r.dtype)
    triangle, rotations = xp.zeros((size, size), r.dtype), xp.eye(size + 1, dtype=r.dtype)
    basis[0] = (z := system.M(r)) / (beta := norm(z))
    outcomes = (_extend(system, j, basis, triangle, rotations, beta) for j in range(size))
    steps = 0
    for estimate, has_ended in _in_runs(outcomes, 1 if report else _UNWATCHED_COLUMNS):
        steps += 1
        if report:
            report(estimate)
        if estimate <= goal or has_ended:
            break
    k = steps - (not triangle[steps - 1, steps - 1])  # Later steps have left these rows alone.
    right = beta * rotations[:k, 0]
    weights = xp.linalg.solve_triangular(triangle[:k, :k], right, check_finite=False)
    return weights @ basis[:k], steps, estimate, bool(has_ended)


def _in_runs(outcomes: Iterator[Array], most: int) -> Iterator[list[float]]:
    """Each on the host, with one wait for a run. The first runs are short, as one may be all."""
    count = 1
    while run := [*itertools.islice(outcomes, count)]:
        yield from xp.stack(run).tolist()
        count = min(count + 1, most)


def _extend(system: System, j: int, basis: Any, triangle: Any, rotations: Any, beta: Any) -> Array:
    """A step of Arnoldi's process. It gives the residual's norm, and whether it is the last."""
    w = system.M(system.A(basis[j]))
    h, rest = orthogonalized(w, basis[: j + 1])
    correction, rest = orthogonalized(rest, basis[: j + 1])
    is_last = ~((below := norm(rest)) > np.finfo(w.dtype).eps * norm(w))
    basis[j + 1], below = xp.where(is_last, 0, rest / below), xp.where(is_last, 0, below)

    # The rotations are kept as one matrix, so a single product turns the new column.
    h = rotations[: j + 1, : j + 1] @ (h + correction)
    diagonal = xp.hypot(abs(h[j]), below)
    cos = xp.where(diagonal == 0, 0, h[j] / diagonal)
    sin = xp.where(diagonal == 0, 1, below / diagonal)
    triangle[:j, j], triangle[j, j] = h[:j], diagonal
    upper, lower = rotations[j], rotations[j + 1]
    rotations[j], rotations[j + 1] = cos.conj() * upper + sin * lower, cos * lower - sin * upper
    return xp.stack([beta * abs(rotations[j + 1, 0]), is_last])

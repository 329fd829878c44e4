"""Paige and Saunders's LSQR."""

import math
from typing import Any

import numpy as np

from clblas_py.core.methods import package as xp
from clblas_py.sparse.linalg.iteration import (
    BREAKDOWN,
    RUNNING,
    State,
    as_count,
    as_vector,
    first_of,
    iterate,
    norm,
    solver,
    unit,
)
from clblas_py.sparse.linalg.operators import Function, aslinearoperator, float_dtype

_LIMIT_REACHED, _SOLVED_AT_ONCE = 7, 8


@solver
def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    """Minimize `norm(A @ x - b)**2 + damp**2 * norm(x - x0)**2`, for `A` of any shape.

    Parameters
    ----------
    damp : float
        The weight of the second term.
    atol, btol : float
        The relative errors of `A` and `b`. It stops once x solves a problem that near.
    conlim : float
        It stops once the condition number seems to be above this. 0 is no limit.
    iter_lim : int, optional
        The most iterations, by default twice the number of columns.
    calc_var : bool
        Whether to estimate the diagonal of the inverse of `A.H @ A + damp**2 * I`.
    x0 : array_like, optional
        The first guess, by default zeros.

    Returns
    -------
    x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var
        As in SciPy. `istop` is 0 if x0 is the solution, 1 or 4 for a solution of `A @ x = b`, 2 or
        5 for one of least squares, 3 or 6 for a large condition number, 7 if the iterations ran
        out, and -1 after an Inf or NaN.
    """
    A = aslinearoperator(A)
    b = as_vector("b", xp.atleast_1d(xp.asarray(b)), A.shape[0])
    x = xp.zeros(A.shape[1], bool) if x0 is None else as_vector("x0", x0, A.shape[1])
    dtype, product, adjoint = float_dtype(A, b, x), A._frozen(), A.H._frozen()
    b, x = b.astype(dtype), x.astype(dtype)
    u, beta = unit(b if x0 is None else b - product(x))
    v, alpha = unit(adjoint(u))

    zero, eps = xp.zeros_like(beta), float(np.finfo(dtype).eps)
    settings = [zero + each for each in (damp, atol, btol, 1 / conlim if conlim > 0 else 0, eps)]
    variance = xp.zeros(x.size if calc_var else 1, beta.dtype)
    answer = (x, variance, xp.zeros((), int), beta, zero, zero, alpha * beta, zero, zero)
    status = first_of((~(alpha + beta < math.inf), BREAKDOWN), (alpha == 0, _SOLVED_AT_ONCE))
    state = status, answer, (u, v, v, alpha, alpha, beta, zero, zero - 1, zero, zero)
    constants = (product, adjoint, (norm(b), *settings))
    most = as_count("iter_lim", iter_lim, 2 * x.size)
    stop, (x, variance, steps, *norms) = iterate(_step, constants, state, most)

    stop = {RUNNING: _LIMIT_REACHED, _SOLVED_AT_ONCE: 0}.get(stop, stop)
    r_norm, a_norm, d_norm, ar_norm, x_norm, z_norm = xp.stack(norms).tolist()
    difference, total = r_norm - abs(damp) * z_norm, r_norm + abs(damp) * z_norm
    r1_norm = math.copysign(abs(difference) ** 0.5 * total**0.5, difference) if damp else r_norm
    if show:
        print(f"lsqr: istop = {stop}, itn = {int(steps)}, r1norm = {r1_norm:.1e}")
    variance = variance if calc_var else xp.zeros(x.size, variance.dtype)
    return x, stop, int(steps), r1_norm, r_norm, a_norm, a_norm * d_norm, ar_norm, x_norm, variance


def _step(
    A: Function, adjoint: Function, settings: Any, x: Any, variance: Any, *rest: Any
) -> State:
    b_norm, damp, atol, btol, least_inverse, eps = settings
    steps, _, a_norm, d_norm, _, _, z_norm, *others = rest
    u, v, w, alpha, rho_bar, phi_bar, psi_norm, cos2, sin2, z = others

    # This is a step of Golub and Kahan's bidiagonalization.
    u, beta = unit(A(v) - alpha * u)
    a_norm = xp.hypot(xp.hypot(a_norm, alpha), xp.hypot(beta, damp))
    v, alpha = unit(adjoint(u) - beta * v)

    # One rotation removes the damping, and another the subdiagonal.
    damped = xp.hypot(rho_bar, damp)
    psi_norm, phi_bar = xp.hypot(psi_norm, damp / damped * phi_bar), rho_bar / damped * phi_bar
    rho = xp.hypot(damped, beta)
    cos, sin = damped / rho, beta / rho
    theta, rho_bar, phi, phi_bar = sin * alpha, -cos * alpha, cos * phi_bar, sin * phi_bar
    d = w / rho
    x, w, d_norm = x + phi * d, v - theta * d, xp.hypot(d_norm, norm(d))
    variance = variance + abs(d[: variance.size]) ** 2

    # A third, from the right, gives the norm of x - x0.
    gamma_bar, right = -cos2 * rho, phi - sin2 * rho * z
    x_norm, gamma = xp.hypot(z_norm, right / gamma_bar), xp.hypot(gamma_bar, theta)
    cos2, sin2, z = gamma_bar / gamma, theta / gamma, right / gamma

    r_norm = xp.hypot(phi_bar, psi_norm)
    gradient, inverse = alpha / a_norm * abs(sin * phi), 1 / (a_norm * d_norm)
    status = first_of(
        (~(a_norm + x_norm < math.inf), BREAKDOWN),
        (r_norm <= btol * b_norm + atol * a_norm * x_norm, 1),
        (gradient <= atol * r_norm, 2),
        (inverse <= least_inverse, 3),
        (r_norm <= eps / 2 * (b_norm + a_norm * x_norm), 4),
        (gradient <= eps / 2 * r_norm, 5),
        (inverse <= eps / 2, 6),
    )
    norms = (r_norm, a_norm, d_norm, gradient * a_norm, x_norm, xp.hypot(z_norm, z))
    variables = (u, v, w, alpha, rho_bar, phi_bar, psi_norm, cos2, sin2, z)
    return status, (x, variance, steps + 1, *norms), variables

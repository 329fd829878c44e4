"""The arithmetic of lengths: their factors, and which are worth padding to."""

import functools
import math
from collections.abc import Iterator

from clblas_py.ops.sizes import ceil_div, power_of_two_at_least

PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)  # that have a butterfly
_SHORT_CHIRP = 320  # below this, a convolution needs care to be as accurate as a direct sum


def prime_factors(length: int) -> list[int]:
    """Those among PRIMES, ascending."""
    factors = []
    for prime in PRIMES:
        while length % prime == 0:
            factors.append(prime)
            length //= prime
    return factors


def is_smooth(length: int) -> bool:
    return math.prod(prime_factors(length)) == length


def fast_length(least: int) -> int:
    """An even length to pad to. There are four to an octave, so few kernels serve them all."""
    return min(odd * power_of_two_at_least(max(ceil_div(least, odd), 2)) for odd in (1, 3, 5, 9))


def chirp_length(length: int) -> int:
    """For Bluestein's convolution. Padding beyond the need spreads the rounding errors thinner."""
    return (
        power_of_two_at_least(3 * length) if length < _SHORT_CHIRP else fast_length(2 * length - 1)
    )


def factorizations(length: int, count: int, largest: int) -> Iterator[tuple[int, ...]]:
    """Each way to write a smooth length as `count` descending factors, none above `largest`."""
    if count == 1:
        if length <= largest:
            yield (length,)
        return
    for factor in _divisors(length):
        if 1 < factor <= largest and factor < length <= factor**count:
            for rest in factorizations(length // factor, count - 1, factor):
                yield (factor, *rest)


@functools.lru_cache(maxsize=256)
def _divisors(length: int) -> list[int]:
    divisors = {1}
    for prime in prime_factors(length):
        divisors |= {divisor * prime for divisor in divisors}
    return sorted(divisors)


def fewest_factors(length: int, largest: int) -> tuple[int, ...]:
    """As few as can be, and nearly equal. A prime may be larger than asked."""
    largest = max(largest, *prime_factors(length), 1)
    count = 1
    while not (found := list(factorizations(length, count, largest))):
        count += 1
    return min(found)

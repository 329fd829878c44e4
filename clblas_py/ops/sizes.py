"""Integer arithmetic for tiles and launch sizes."""


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, multiple: int) -> int:
    return ceil_div(a, multiple) * multiple


def power_of_two_at_least(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()


def power_of_two_at_most(n: int) -> int:
    return 1 << max(n, 1).bit_length() - 1


def clamp(value: int, lowest: int, highest: int) -> int:
    """`highest` prevails if the two limits cross."""
    return min(max(value, lowest), highest)

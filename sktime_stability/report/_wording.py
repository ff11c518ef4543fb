"""Numbers as a planner reads them."""

import math

UNKNOWN = "\N{EN DASH}"
_HUGE = 1e12


def percent(share: float, signed: bool = False, digits: int = 0) -> str:
    """A fraction, with a decimal where it is small. Only none is 0%, and only all 100%."""
    if not math.isfinite(share):
        return UNKNOWN
    size = abs(100 * share)
    if size < 1e-7:
        return "0%"
    if size < 0.05 and not signed:
        return "under 0.1%"
    if 99.5 <= size < 100 - 1e-7:
        return _sign(share, signed) + f"{math.floor(10 * size) / 10}%"
    digits = 2 if size < 0.05 else 1 if size < 9.95 else digits
    return _sign(share, signed) + _digits(size, digits) + "%"


def number(value: float, signed: bool = False) -> str:
    """A quantity, in whole units or to three figures."""
    if not math.isfinite(value):
        return UNKNOWN
    size = abs(value)
    return _sign(value, signed) + (_digits(size, 0) if size >= 99.95 else f"{size:.3g}")


def count(n: int, noun: str) -> str:
    """So many of something."""
    return f"{n:,} {noun}{'s' * (n != 1)}"


def exactly(share: float) -> str:
    """A fraction that was set, not measured."""
    return f"{100 * share:.6g}%"


def _digits(size: float, digits: int) -> str:
    return f"{size:,.{digits}f}" if size < _HUGE else f"{size:.2g}"


def _sign(value: float, signed: bool) -> str:
    return "\N{MINUS SIGN}" if value < 0 else "+" * (signed and bool(value > 0))

"""Which numbers a schema allows, as pieces that llguidance gets right.

Given a whole range, it lets 0 past `exclusiveMinimum: 0`, forbids 0.9 under `maximum: 0.99`, and forbids 1.5 as a
multiple of 0.25. So each side of zero gets a range of its own, and the numbers that it would miss are listed.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

NUMBER_KEYWORDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf")

LARGEST_EXACT = 2**53  # llguidance holds every number as a float
_LARGEST_BOUND = 2**63 - 1024
_TINY, _ENDLESS = Fraction(1, 10**30), 10**30  # A model would have to write over 30 digits to get past either.


class Bound(NamedTuple):
    value: Fraction
    exclusive: bool

    def __neg__(self) -> "Bound":
        return Bound(-self.value, self.exclusive)


def exact(number: float) -> Fraction:
    """The number as it is written: 0.1 is a tenth."""
    return Fraction(str(number))


def number_fault(part: dict[str, Any]) -> str | None:
    for keyword in NUMBER_KEYWORDS:
        if type(part.get(keyword, 1)) not in (int, float):
            return f"“{keyword}” must be a number."
    if part.get("multipleOf", 1) <= 0:
        return "“multipleOf” must be above 0."
    sizes = {keyword: _largest_in(part.get(keyword)) for keyword in ("enum", "const", "multipleOf")}
    sizes |= {keyword: part.get(keyword, 0) for keyword in ("minimum", "exclusiveMinimum")}
    sizes |= {keyword: -part.get(keyword, 0) for keyword in ("maximum", "exclusiveMaximum")}
    for keyword, size in sizes.items():
        if size >= LARGEST_EXACT:
            return f"“{keyword}” asks for a number of 2^53 or more, which cannot be enforced exactly. Use a string."
    return None


def _largest_in(value: Any) -> float:
    if isinstance(value, dict | list):
        return max(map(_largest_in, value.values() if isinstance(value, dict) else value), default=0)
    return abs(value) if isinstance(value, int | float) else 0


def pieces(part: dict[str, Any]) -> list[dict[str, Any]]:
    """A number fits this part's bounds and `multipleOf` if it fits any one of these schemas."""
    low, high = _bound(part, "minimum", "exclusiveMinimum", 1), -_bound(part, "maximum", "exclusiveMaximum", -1)
    step = exact(part["multipleOf"]) if "multipleOf" in part else None
    above = _one_side(max(low, Bound(Fraction(0), False)), high, step, 1)
    below = _one_side(max(-high, Bound(Fraction(0), True)), -low, step, -1)
    return [{"type": "number"} | piece for piece in (*above, *below)]


def _bound(part: dict[str, Any], inclusive: str, exclusive: str, sign: int) -> Bound:
    """The stricter of two lower bounds. An upper bound is a lower one with its sign turned."""
    given = [Bound(sign * exact(part[name]), name == exclusive) for name in (inclusive, exclusive) if name in part]
    return max([*given, Bound(Fraction(-_ENDLESS), False)])


def _one_side(near: Bound, far: Bound, step: Fraction | None, sign: int) -> Iterator[dict[str, Any]]:
    """The numbers of one sign, whose size is from `near` to `far`."""
    start, endless = _first(near, step), far.value >= _ENDLESS
    if far.value >= LARGEST_EXACT:
        far = Bound(_float_below(min(far.value - far.exclusive, Fraction(_LARGEST_BOUND))), False)

    def holds(size: Fraction) -> bool:
        return start <= size <= far.value and not (far.exclusive and size == far.value) and not (step and size % step)

    def span(end: Bound | None) -> dict[str, Any]:
        first, last = ("minimum", "maximum")[::sign]
        last = f"exclusive{last.title()}" if end and end.exclusive else last
        return {first: _json(sign * start)} | ({last: _json(sign * end.value)} if end else {})

    if not holds(start):
        return
    whole = span(None if endless else far)
    yield from (whole | {"multipleOf": _json(it)} for it in _shorter_steps(step)) if step else [whole]
    rounded_down = [far.value - far.value % unit for unit in _units(far.value)]  # 0, 0.9 and 0.99 for 0.99
    yield from ({"const": _json(sign * size)} for size in sorted({start, *rounded_down}) if holds(size))
    if not step and far.value % 1 and holds(rounded_down[0]):  # so that 1.0 may be written, as well as 1
        yield span(Bound(rounded_down[0], False))


def _json(number: Fraction) -> float:
    return float(number) if number % 1 else int(number)


def _first(near: Bound, step: Fraction | None) -> Fraction:
    if step:
        return step * (near.value // step + 1 if near.exclusive else math.ceil(near.value / step))
    if near.exclusive and near.value:  # The next number of 15 digits, which is as many as llguidance reads exactly.
        unit = Fraction(10) ** min(0, math.floor(math.log10(near.value)) - 14)
        return max(near.value - near.value % unit + unit, _TINY)
    return max(near.value, _TINY) if near.value or near.exclusive else near.value


def _float_below(size: Fraction) -> Fraction:
    """A large float stands for two whole numbers, the one that it is and the one that it prints as."""
    below = float(size)
    while max(Fraction(below), exact(below)) > size:
        below = math.nextafter(below, 0)
    return Fraction(below)


def _units(number: Fraction) -> list[Fraction]:
    """1, 0.1, 0.01 and so on, down to the number's last decimal."""
    units = [Fraction(1)]
    while number % units[-1] and units[-1] > _TINY:
        units.append(units[-1] / 10)
    return units


def _shorter_steps(step: Fraction) -> list[Fraction]:
    """For 0.25, these are 0.25, 0.5 and 1: a multiple may be written with two decimals, with one, or with none."""
    return sorted({step * (step / unit).denominator for unit in _units(step)})

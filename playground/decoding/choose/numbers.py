"""Reads a number whole, with its sign, fraction and exponent, as people and LaTeX write it in English."""

import re
import unicodedata
from decimal import Context, Decimal, Inexact
from fractions import Fraction

MOST_DIGITS = 1000
"""A longer number is compared as it is spelt, since 9^999999999 would take hours to work out."""

CASED = r"A-Za-zµÀ-ÖØ-öø-ɏ\u0300-\u052fḀ-῿"
"""Letters of the scripts that have capitals. Only they join into words: Chinese, for one, has no spaces between."""
MINUS = rf"(?<![\d{CASED})\]}}%°-])[-−–]"  # but not the dash of 3-4 or COVID-19
RAISED = r"(?:\^(?:\{[-−+]?[\d.]+\}|\([-−+]?[\d.]+\)|[-−+]?\d+(?:\.\d+)?)|⁻?[⁰¹²³⁴-⁹]+)"

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_GROUPS = r"(?:,\\!|,|\{,\}|\\,|[\u2009\u202f])"  # what may stand between the thousands
_DECIMAL = rf"(?:(?:\d{{1,3}}(?:{_GROUPS}\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|(?<![\d{CASED}.])\.\d+)"

NUMBER = re.compile(
    rf"""
    (?P<minus> {MINUS} | (?<!\d\ ) \b (?i:minus|negative) \ )?
    (?: \\? (?P<currency> [$€£¥₹] ) (?P<late_minus> [-−–] )? )?                 # -$40 or $-40
    (?:
        (?P<spelt> \d+ (?:\.\d+){{2,}} | \d+ (?::\d+)+ | \d+ (?:/\d+){{2,}}     # 1.2.3, 3:30 or a date,
                 | \d* (?: √\d+ | \\sqrt\{{\d+\}} | π | \\pi\b ) )              # or what has no exact decimal
      | (?: (?P<whole> \d{{1,3}} ) (?: \ (?=\d\d?/\d\d?\b) | \ ? (?=[¼-¾⅐-⅞]|\\[dt]?frac) ) )?    # the 1 of 1 1/2
        (?P<fraction> {_DECIMAL} \ ?[/⁄]\ ? -?{_DECIMAL}
                    | \\[dt]?frac (?: \{{-?{_DECIMAL}\}} \{{-?{_DECIMAL}\}} | \d\d )
                    | [¼-¾⅐-⅞] )
      | (?P<digits> {_DECIMAL} )
        (?: (?: [eE] (?=[-−+]?\d) | \ ? (?:[x×*·]|\\times|\\cdot) \ ? 10 (?={RAISED}) )
            (?P<tens> [-−+]?\d+ | {RAISED} )                                    # 2.5e3 or 2.5 × 10^3
          | (?P<power> {RAISED} | \*\*\d+ ) )?                                  # 2^10
    )
    (?: \ (?P<scale> (?i:{"|".join(_SCALES)}) ) \b )?
    """,
    re.VERBOSE,
)


def value_of(number: re.Match[str]) -> str:
    """Equal numbers give equal strings: 1,200 and 1.2e3 give 1200, and 2/6 gives 1/3."""
    negative = bool(number["minus"] or number["late_minus"])
    try:
        size = _size(number) * _SCALES.get((number["scale"] or "").lower(), 1)
    except (ValueError, ZeroDivisionError):
        start = max(number.start(), *map(number.end, ("minus", "currency", "late_minus")))
        spelt = number.string[start : number.end()].replace("\\pi", "π")
        return "-" * negative + re.sub(r"\\sqrt\{(\d+)\}", r"√\1", spelt)
    return _written(-size if negative else size)


def _size(number: re.Match[str]) -> Fraction:
    """As a fraction, since a float would merge long numbers that differ in their last digits."""
    if number["spelt"] or len(number[0]) > MOST_DIGITS:
        raise ValueError("It has no value that can be worked out.")
    if number["fraction"]:
        return int(number["whole"] or 0) + _fraction(number["fraction"])
    digits = _decimal(number["digits"])
    if number["tens"]:
        return digits * _power(Fraction(10), number["tens"])
    return _power(digits, number["power"]) if number["power"] else digits


def _decimal(digits: str) -> Fraction:
    return Fraction(re.sub(_GROUPS, "", digits))


def _fraction(spelt: str) -> Fraction:
    parts = re.findall(rf"-?{_DECIMAL}", unicodedata.normalize("NFKC", spelt) if len(spelt) == 1 else spelt)
    above, below = parts if len(parts) == 2 else parts[0]  # \frac12 has no braces
    return _decimal(above) / _decimal(below)


def _power(base: Fraction, raised: str) -> Fraction:
    exponent = int(unicodedata.normalize("NFKC", raised).replace("−", "-").strip("^*{}()"))
    if abs(exponent) * len(str(base)) > MOST_DIGITS:
        raise ValueError("It has too many digits.")
    return base**exponent


def _written(value: Fraction) -> str:
    """As a decimal, if that ends."""
    arithmetic = Context(prec=MOST_DIGITS)
    decimal = arithmetic.divide(Decimal(value.numerator), Decimal(value.denominator))
    return str(value) if arithmetic.flags[Inexact] else f"{decimal:f}"

"""Validators for the options that turn a concentration into a reported result."""

import re
from math import inf
from typing import Any

from lsecal.common.arrays import is_number
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.options import Validator, build_choice_validator, build_number_validator, build_value_error
from lsecal.core.method.units import parse_quantity

type Bounds = tuple[float, float]  # inclusive; an open side is infinite

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|-?inf)\s*%?\s*"
_BOUNDS = compile_lazily(rf"\[?{_NUMBER}(?:[,;–-]|to){_NUMBER}\]?|(<=|≤|>=|≥){_NUMBER}", re.IGNORECASE)


def parse_bounds(value: Any) -> Bounds | None:
    """Return the ascending bounds in a pair of numbers, or in text such as "95, 105" or "<= 10". Else return None."""
    if isinstance(value, str) and (match := _BOUNDS.fullmatch(value.strip())):
        low, high, sign, limit = match.groups()
        value = [*map(float, (low, high) if not sign else (-inf, limit) if sign in "<=≤" else (limit, inf))]
    if not (isinstance(value, list | tuple) and len(value) == 2):
        return None
    is_valid = all(is_number(bound) or bound in (inf, -inf) for bound in value) and any(map(is_number, value))
    return (float(value[0]), float(value[1])) if is_valid and value[0] < value[1] else None


def format_bounds(low: float, high: float, unit: str = "") -> str:
    """Return text such as "90–110 %" or "≤ 20 %"."""
    text = f"≤ {high:.6g}" if low == -inf else f"≥ {low:.6g}" if high == inf else f"{low:.6g}–{high:.6g}"
    return f"{text} {unit}".rstrip()


def _convert_specification(name: str, value: object) -> Bounds:
    if (bounds := parse_bounds(value)) is None:
        raise build_value_error(name, 'a lower and an upper limit, such as [95, 105], or one, such as "<= 10"', value)
    return bounds


def _convert_range(name: str, value: object) -> Bounds:
    if (bounds := parse_bounds(value)) is None or not all(map(is_number, bounds)):
        raise build_value_error(name, "the lowest and the highest concentration, such as [0.5, 100]", value)
    return bounds


def _convert_quantity(name: str, value: object) -> str:
    if not (isinstance(value, str) and parse_quantity(value)):
        raise build_value_error(name, 'a number above 0 with a unit, such as "50 mg"', value)
    return value.strip()


def _convert_result_unit(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise build_value_error(name, 'a unit, such as "mg/kg" or "% label claim"', value)
    return value.strip()


SPECIFICATION = Validator(str, _convert_specification, metavar="LOW,HIGH")
RANGE = Validator(str, _convert_range, metavar="LOW,HIGH")
QUANTITY = Validator(str, _convert_quantity, metavar="QUANTITY")
RESULT_UNIT = Validator(str, _convert_result_unit, metavar="UNIT")
# A purity of 0.997 is a fraction, and as a percentage would make every result 100 times too low.
PURITY = build_number_validator(above=1.1, at_most=110)
SIGNIFICANT_FIGURES = build_number_validator(at_most=15, is_integer=True)
DECIMALS = build_number_validator(above=-1, at_most=15, is_integer=True)
ROUNDING = build_choice_validator(("half-up", "half-even"), "rounding")
BLANK_CORRECTION = build_choice_validator(("none", "response", "concentration"), "blank correction")

"""Parse text as a number, under either decimal mark."""

import re
from itertools import chain
from math import isfinite, isnan, nan
from string.templatelib import Template

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray
from lsecal.common.errors import OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.core.calibration.curve import Censoring

UNCALCULATED = "(a formula with no stored value)"  # the text of such a cell in a grid

_MAX_GAP_RATIO = 10  # from the greatest plain value to the least with a thousands mark, as in 100 and 1,000
_NO_PEAK = r"no peaks?(?: found| detected)?|(?:peak )?not (?:found|detected)"
_MISSING_VALUE = compile_lazily(
    r"[-–—−_]*|\.|n[./]? ?[adfnb]\.?|k\. ?a\.?|s[./]o\.?|nan|null|none|missing|no data|no value"
    rf"|{_NO_PEAK}|not (?:available|measured)",
    re.IGNORECASE,
)
_LIMIT = r"=? ?(?:[-\d.,]+(?:e[-+]?\d+)?(?: ?[^\W\d][\w/]{0,6})?|[a-z.]{2,5})"
_SATURATED = compile_lazily(
    rf"[>≥]{_LIMIT}|>+|a[lq][oq]q?|over(?:[ -]?(?:flow|range|load))?|ovr(?:flw)?|#?sat(?:\.|urat\w+|urad[oa]|ur[ée]e?)?"
    r"|above (?:range|u?loq)|(?:ü|ue)berlauf|ges[äa]ttigt",
    re.IGNORECASE,
)
_BELOW_RANGE = compile_lazily(
    rf"[<≤]{_LIMIT}|b[dq]l|bl[oq][dq]?|undet(?:\.|e\w+)?|no c[tq]|under(?:[ -]?(?:flow|range))?"
    r"|below (?:range|l?lo[dq]|dl)|non-?detect\w*",
    re.IGNORECASE,
)
_NOT_FOUND = compile_lazily(rf"n[./]? ?[dfn]\.?|{_NO_PEAK}", re.IGNORECASE)
_SPACES = " \u00a0\u2009\u202f"
_REMOVE_GROUPING = str.maketrans("−–", "--", _SPACES + "'’")
_TEXT_ESCAPE = compile_lazily(r"""^'|^="(.*)"$""")  # exports use these to prevent Excel from reformatting
_TIMES_TEN = compile_lazily(r" ?[x×*·] ?10\^")


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{thousands}\d{{3}})+|(?:[{_SPACES}'’]\d{{3}})+)"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    plain = rf"(?:\d+(?:{decimal}\d+|\.)?|{decimal}\d+)(?:[eE][-+−]?\d+)?"
    return compile_lazily(rf"[-+−–]?(?:{plain}|(?:{grouped}{lakhs})(?:{decimal}\d+)?)")


_WITH_POINT = _compile_number_pattern(r"\.", ",")
_WITH_COMMA = _compile_number_pattern(",", r"\.")
_ONLY_WITH_POINT = compile_lazily(r"-?(?:0\.\d+|\d{4,99}\.\d+|\d{1,3}\.(?:\d\d?|\d{4,}))")  # fast path
_LINES_WITH_POINT = compile_lazily(rf"(?:(?:{_ONLY_WITH_POINT.pattern})\n)*+", re.ASCII)


def is_missing_value(text: str) -> bool:
    """Return whether `text` is empty or a marker such as "n.a." or "-"."""
    return _MISSING_VALUE.fullmatch(text.strip()) is not None


def is_off_scale(text: str) -> bool:
    """Return whether `text` marks a reading outside the instrument's range, such as "<LOD" or "OVRFLW"."""
    return bool(_SATURATED.fullmatch(text) or _BELOW_RANGE.fullmatch(text))


def classify_censoring(text: str) -> Censoring:
    """Return whether the `text` of a response marks it as saturated or as not detected."""
    if _SATURATED.fullmatch(text):
        return Censoring.SATURATED
    return Censoring.NOT_DETECTED if _BELOW_RANGE.fullmatch(text) or _NOT_FOUND.fullmatch(text) else Censoring.NONE


def parse_number_candidates(text: str) -> tuple[float, float]:
    """Return the value with a decimal point and the value with a decimal comma; NaN where `text` is invalid."""
    if not text:
        return nan, nan
    if text.isdecimal() and len(text) < 100:
        return float(text), float(text)
    if _ONLY_WITH_POINT.fullmatch(text):
        return float(text), nan
    text = _TIMES_TEN.sub("e", _TEXT_ESCAPE.sub(r"\1", text.strip()))
    digits = text.translate(_REMOVE_GROUPING)
    point = float(digits.replace(",", "")) if _WITH_POINT.fullmatch(text) else nan
    comma = float(digits.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(text) else nan
    return point if isfinite(point) else nan, comma if isfinite(comma) else nan


def parse_column_candidates(texts: list[str]) -> FloatArray:
    """Return a row with the result of `parse_number_candidates` for each text."""
    lines = "\n".join([*texts, ""])
    if _LINES_WITH_POINT.fullmatch(lines) and lines.count("\n") == len(texts):  # a fast path for measured values
        return np.column_stack([np.fromiter(map(float, texts), float), np.full(len(texts), nan)])
    return np.fromiter(chain.from_iterable(map(parse_number_candidates, texts)), float).reshape(-1, 2)


def find_isolated_thousands(candidates: FloatArray, mask: BoolArray, has_comma: bool) -> tuple[np.intp, np.intp] | None:
    """Return the index of a cell whose thousands mark is likely a decimal mark, and of a cell that suggests so.

    Among values such as 4.58, the cell 4,612 is not taken for 4612. `candidates` are from `parse_column_candidates`.
    """
    values, alternatives = np.abs(candidates.T[::-1] if has_comma else candidates.T)
    is_grouped = mask & (values > alternatives)
    is_plain = mask & ~is_grouped & ~np.isnan(values)
    is_fraction = is_plain & (values != alternatives)
    if is_fraction.any() and is_grouped.any() and values[is_grouped].min() > _MAX_GAP_RATIO * values[is_plain].max():
        return is_grouped.argmax(), is_fraction.argmax()
    return None


def build_decimal_remedy(has_mixed_marks: bool) -> Template:
    """Return the end of the message about a number that is valid under both decimal marks."""
    options = t"{OptionName('decimal', 'point')} or {OptionName('decimal', 'comma')}"
    return t"{'use one decimal mark, or ' * has_mixed_marks}set {options}"


def is_number(text: str) -> bool:
    """Return whether `text` is a number under either decimal mark."""
    return not all(map(isnan, parse_number_candidates(text)))


def parse_unambiguous_number(text: str) -> float | None:
    """Return the value, or None if `text` is not a number or is ambiguous, like "1,250"."""
    candidates = {number for number in parse_number_candidates(text) if not isnan(number)}
    return candidates.pop() if len(candidates) == 1 else None


def count_significant_digits(value: float) -> int:
    """Return the count of digits from the first to the last non-zero one, ignoring floating-point noise."""
    return len(f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0"))

"""Reject an unused column whose numbers look like a factor of the result."""

import re
from dataclasses import replace

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray
from lsecal.common.errors import OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.readers.inference.checks.nominals import back_calculate
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.roles import ColumnRoles
from lsecal.readers.inference.rows import RowClassifier
from lsecal.readers.inference.table import Table
from lsecal.readers.parsing.column_classification import (
    QUANTITY_RANK,
    Role,
    is_bookkeeping_heading,
    is_descriptive_heading,
    is_factor_heading,
)
from lsecal.readers.parsing.dilutions import split_dilution
from lsecal.readers.parsing.keywords import compile_keywords, normalize_words
from lsecal.readers.parsing.numbers import count_significant_digits
from lsecal.readers.parsing.sample_types import RowType

_MIN_SETTING_RATIO = 1.5  # between a sample's setting and the standards', above which it is taken for a factor
_RATIO_AS_TIME = compile_lazily(r"01:(\d\d):00")  # Excel stores a typed 1:10 as a time
# It stores 1/10 as 10 January or 1 October, and 1/50 as January 1950. A CSV file has them as displayed.
_MONTHS = {"feb": "2", "apr": "4", "may": "5", "mai": "5", "oct": "10", "okt": "10"}
_RATIO_AS_DATE = compile_lazily(
    r"20\d\d-01-(0[245]|10|2[05])|20\d\d-(0[245]|10)-01|19([458]0)-01-01"
    rf"|(0?[245]|10|2[05])[-. ]+jan|jan[-. ]+([458]0)|0?1[-. ]+({'|'.join(_MONTHS)})",
    re.IGNORECASE,
)
_DATE_HEADING = compile_keywords(
    r"\w*dat(?:e|um)|fecha|day|time|\w*zeit|sampl(?:ed|ing)|collect\w+|received|taken|prepared|made|opened|expir\w+|due"
    r"|analy[sz]ed|measured|acquired|dob|born|\w*nahme|eingang"
)


def check_sample_table(table: Table, unused_labels: list[str]) -> None:
    """Reject an unused column of round numbers or quantities in a table that has only samples."""
    is_sample = np.ones(len(table.row_numbers), bool)
    for column in table.columns:
        if column.label in unused_labels and column.heading.text and is_unexplained(column):
            factors = _parse_factors(column)
            if column.unit or all(
                count_significant_digits(factor) <= 2 for factor in set(factors[factors > 0].tolist())
            ):
                check_factor(table, column, ~is_sample, is_sample)


def is_unexplained(column: Column) -> bool:
    """Return whether the heading leaves open that the column affects the result."""
    heading = column.heading
    return heading.role in (Role.UNKNOWN, Role.INCIDENTAL) and not is_bookkeeping_heading(heading.text)


def contains_results(column: Column, roles: ColumnRoles, is_standard: BoolArray, is_sample: BoolArray) -> bool:
    """Return whether the samples' values are fractional and agree with the curve, as calculated results do."""
    if not column.is_numeric or not (has_value := is_sample & (column.estimates > 0)).any():
        return False
    values, results = column.estimates[has_value], back_calculate(roles, is_standard)[has_value]
    dilutions = np.nan_to_num(roles.dilution.estimates[has_value], nan=1) if roles.dilution else 1
    with np.errstate(all="ignore"):
        agrees = np.isclose(values, results, rtol=0.05) | np.isclose(values, results * dilutions, rtol=0.05)
        return bool((2 * values % 1).any() and agrees.mean() > 0.7)


def is_factor_like(table: Table, column: Column, is_standard: BoolArray) -> bool:
    """Under the heading of an x or y, a column is usually a result, and without a heading a note."""
    if column.heading.text:
        return is_factor_heading(column.label) or len(set(column.codes[is_standard & column.is_filled].tolist())) == 1
    is_adjacent = any(other.number == column.number - 1 and other.heading.text for other in table.columns)
    return is_adjacent and all(text.isdecimal() or split_dilution(text) for text in column.preview)


def check_factor(table: Table, column: Column, is_standard: BoolArray, is_other: BoolArray) -> None:
    """Reject a column that is empty or 1 for the standards, and another number for a sample."""
    if not is_other.any() or len(set(column.codes[is_standard].tolist())) > 3:
        return
    factors = _parse_factors(column)
    if is_descriptive_heading(column.label) or _are_serial_numbers(column, factors[is_other]):
        return
    levels = set(factors[is_standard & ~np.isnan(factors)].tolist())
    is_quantity = column.heading.role is Role.INCIDENTAL and column.heading.rank == QUANTITY_RANK
    neutral = levels.pop() if is_quantity and len(levels) == 1 and 0 not in levels else 1
    is_suspect = is_other & (factors > 0) & (factors != neutral)
    is_constant = len(levels) == 1 and is_standard.sum() > 2 and not np.isnan(factors[is_standard]).any()
    if is_constant and min(levels) > 0 and min(levels) != 1:
        neutral = levels.pop()  # a setting, such as a path length or a gain
        is_suspect = (
            is_other
            & (factors > 0)
            & ((factors / _MIN_SETTING_RATIO >= neutral) | (factors <= neutral / _MIN_SETTING_RATIO))
        )
    if (
        not levels <= {0, 1}
        or not is_suspect.any()
        or 2 * is_suspect.sum() < (is_other & column.is_filled & np.isnan(factors)).sum()
    ):
        return
    use, ignore = (OptionName(option, column.label) for option in ("dilution_column", "ignore_column"))
    cause = t"could be a factor, since the standards have none; set {use} to multiply by it, or {ignore}"
    if _parse_converted_ratio(column.text[is_suspect.argmax()]) > 0:
        cause = t"could be a factor that Excel turned into a date or time; retype it and set {use}, or set {ignore}"
    elif neutral != 1:
        cause = t"differs from the standards' {neutral:g}; express any effect as a dilution, and set {ignore}"
    table.reject_cells(is_suspect, column, cause)


def _are_serial_numbers(column: Column, factors: FloatArray) -> bool:
    """Match positions such as 6, 7, 8 and identifiers such as 260301, which no one chooses as dilutions."""
    values = np.unique(factors[np.isfinite(factors)])
    if len(values) < 2 or column.unit or not all(map(str.isdecimal, column.preview)):
        return False
    is_consecutive = bool(np.all(np.diff(values) == 1)) and values[-1] > (6 if len(values) > 2 else 1000)
    is_identifier = values[-1] < 2 * values[0] and count_significant_digits(values[-1]) > 4
    return bool(is_consecutive or is_identifier)


def has_converted_ratios(column: Column) -> bool:
    """Return whether the column has only factors, of which Excel has stored some as dates or times."""
    converted = [text for text in column.preview if _parse_converted_ratio(text) > 0]
    others = set(column.preview).difference(converted)
    has_only_factors = all(text.isdecimal() or split_dilution(text) for text in others)
    return bool(converted) and has_only_factors and not _DATE_HEADING.search(normalize_words(column.label))


def _parse_converted_ratio(text: str) -> float:
    """Return the 10 of a typed 1:10 or 1/10, or NaN. Only a usual dilution counts in a date."""
    if match := _RATIO_AS_TIME.fullmatch(text):
        return float(match[1])
    match = _RATIO_AS_DATE.fullmatch(text)
    return float(_MONTHS.get(number := match[match.lastindex or 0].lower(), number)) if match else np.nan


def _parse_factors(column: Column) -> FloatArray:
    if has_converted_ratios(column):
        converted = column.map_texts(_parse_converted_ratio, float)
        return np.where(np.isnan(converted), column.estimates, converted)
    if not any(map(split_dilution, column.preview)):
        return column.estimates
    return replace(column, heading=replace(column.heading, role=Role.DILUTION)).estimates


def check_injection_volume(table: Table, column: Column, roles: ColumnRoles, rows: RowClassifier) -> None:
    """Without an internal standard, the response is proportional to the injected volume."""
    is_given = rows.is_used & (rows.types != RowType.BLANK) & (column.estimates > 0)
    if is_given.any() and not roles.axes[0].istds:
        expected = column.estimates[is_given][0]
        remedy = t"scale the responses to one volume, and set {OptionName('ignore_column', column.label)}"
        cause = t"differs from the first row's {expected:g}, which changes the response; {remedy}"
        table.reject_cells(is_given & (column.estimates != expected), column, cause)

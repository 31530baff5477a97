"""Reject samples of a run that has no standards, which would otherwise use another run's curve."""

from datetime import date

import numpy as np

from lsecal.common.arrays import BoolArray, IndexArray
from lsecal.common.errors import OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.input_options import InputOptions
from lsecal.readers.inference.axes import NO_COLUMN
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.roles import ColumnRoles
from lsecal.readers.inference.rows import RowClassifier
from lsecal.readers.inference.table import Table
from lsecal.readers.parsing.attributes import Attribute
from lsecal.readers.parsing.keywords import compile_keywords, normalize_words
from lsecal.readers.parsing.sample_types import RowType

_PLATE = compile_keywords(r"plate|platte|plaque|placa|analytical|analysis|assay|sequence|session|messserie")
_ISO_DATE = compile_lazily(r"\d{4}-\d\d-\d\d")
_DOTTED_DATE = compile_lazily(r"(\d\d?)\.(\d\d?)\.(\d{4})")


def check_uncalibrated_runs(
    table: Table, roles: ColumnRoles, rows: RowClassifier, groups: IndexArray, options: InputOptions
) -> None:
    """Raise `LseError` for a sample whose plate, run or date differs from that of its curve's standards."""
    is_standard, is_sample = rows.is_data & rows.is_standard, rows.is_used & (rows.types == RowType.SAMPLE)
    if options.by or not is_standard.any() or not is_sample.any():
        return
    for column in table.columns:
        if column in roles.ignored or column in roles.number_columns or column in (*roles.names, *roles.runs):
            continue
        if column.heading.attribute is Attribute.RUN and not column.is_date:
            is_uncalibrated = _find_other_runs(column, is_standard, is_sample, groups)
        elif column.heading.attribute in (Attribute.RUN, Attribute.TIMESTAMP):
            is_uncalibrated = _find_later_days(column, is_standard)
        else:
            continue
        remedy = t"add its standards, or set {OptionName('by', NO_COLUMN)} to use the others' curve"
        if roles.group_columns:
            remedy = t"add its standards, or set {OptionName('ignore_column', column.label)} to use the others' curve"
        table.reject_cells(is_sample & is_uncalibrated, column, t"is a run without standards; {remedy}")


def _find_other_runs(column: Column, is_standard: BoolArray, is_sample: BoolArray, groups: IndexArray) -> BoolArray:
    """A batch or a day may describe the samples themselves, unless some of them share the standards' value."""
    is_labeled = is_standard & column.is_filled
    keys = groups * len(column.text) + column.codes
    is_shared = np.isin(keys, keys[is_labeled])
    has_one_run_per_curve = len(np.unique(keys[is_labeled])) == len(np.unique(groups[is_labeled])) > 0
    is_run = (is_shared & is_sample).any() or _PLATE.search(normalize_words(column.label)) is not None
    has_standards = np.isin(groups, groups[is_labeled])
    return np.asarray(column.is_filled & ~is_shared & has_standards & (has_one_run_per_curve and is_run))


def _find_later_days(column: Column, is_standard: BoolArray) -> BoolArray:
    """Consecutive days continue a run, and a date before the first standard's is that of the sampling."""
    days = column.map_texts(_parse_day, np.intp)
    calibrated, start_days = set(days[is_standard].tolist()) - {0}, []
    covered = set(calibrated)
    for day in np.unique(days).tolist():
        if day - 1 in covered:
            covered.add(day)
        elif calibrated and day > min(calibrated) and day not in calibrated:
            start_days.append(day)
    return np.isin(days, start_days)


def _parse_day(text: str) -> int:
    """Return the ordinal of a date whose format is unambiguous, or 0."""
    try:
        if match := _DOTTED_DATE.match(text):
            return date(int(match[3]), int(match[2]), int(match[1])).toordinal()
        return date.fromisoformat(text[:10]).toordinal() if _ISO_DATE.match(text) else 0
    except ValueError:
        return 0

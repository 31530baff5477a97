"""Find the columns that divide the standards into complete calibration series."""

from dataclasses import replace
from math import log

import numpy as np

from lsecal.common.arrays import FloatArray, IndexArray
from lsecal.common.errors import LseError, OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.input_options import InputOptions
from lsecal.readers.formats.cell_grid import quote_cells
from lsecal.readers.inference.axes import NO_COLUMN
from lsecal.readers.inference.checks.nominals import estimate_responses
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.name_types import extract_stem
from lsecal.readers.inference.roles import ColumnRoles
from lsecal.readers.inference.rows import RowClassifier
from lsecal.readers.inference.table import Table, parse_analyte_title
from lsecal.readers.measurements import factorize
from lsecal.readers.parsing.attributes import Attribute
from lsecal.readers.parsing.column_classification import Role, is_added_amount, is_curve_heading, is_replicate_heading

_MIN_LEVEL_COUNT = 3  # of a complete series
_MAX_LOG_RATIO = 0.2  # between the responses of replicate series
_MAX_TITLED_LOG_RATIO = 0.05  # where the second series has a title, which may also be a sample without a reading
_MAX_MASS_ERROR = 5e-5  # relative
_MAX_NAME_COUNT = 10_000  # of standards whose names are compared word by word
_TIME_OF_DAY = compile_lazily(r"[T ,]+\d\d?:\d\d.*")
_WORD = compile_lazily(r"[^\W\d_]{2}")


def split_series(table: Table, roles: ColumnRoles, rows: RowClassifier, options: InputOptions) -> ColumnRoles:
    """Return `roles` with each run, date, batch, plate or analyte column that divides the standards as a group column.

    Raises
    ------
    LseError
        If any other column divides the standards, unless it numbers replicates.
    """
    data_rows, x = np.flatnonzero(rows.is_data), roles.xs[0]
    is_standard = (rows.is_standard & x.parsed.is_number)[data_rows]
    if NO_COLUMN in options.by or is_standard.sum() < 4 or len(roles.axes[0].x) > 1:
        return roles
    is_calibration = x.heading.is_concentration or not options.x
    others = [*roles.list_unused(table), *roles.names, *roles.attributes.values()]
    others = [column for column in dict.fromkeys(others) if column not in (*roles.ignored, *roles.runs)]
    standard_rows = data_rows[is_standard]
    run_columns = [c for c in others if c.heading.attribute is Attribute.RUN]
    run_columns += [c for c in others if c.heading.attribute is Attribute.TIMESTAMP or _is_undescribed_date(c)]
    candidates = [c for c in others if c not in run_columns and _labels_all_rows(c, standard_rows, x)]
    suspects = [column for column in candidates if _is_suspect(column, x)]
    # Any other column counts only if the responses of its series differ.
    candidates = [c for c in candidates if c in suspects or (x.heading.is_concentration and _may_label_series(c))]
    levels, responses = x.estimates[standard_rows], estimate_responses(roles)[standard_rows]
    for original in run_columns * is_calibration + candidates:
        is_run = original in run_columns
        column = _extract_dates(original, rows) if is_run else original
        groups, codes = _index_groups(roles, data_rows), column.fill_down(data_rows)
        series = _find_series(groups[is_standard], codes[is_standard], levels)
        if len(series) < 2:
            continue
        if is_run:
            roles = replace(roles, runs=[*roles.runs, column])
        elif (column in suspects and _are_separate_curves(column, series, levels)) or _have_different_responses(
            series, levels, responses
        ):
            texts = [column.distinct_texts[code] for code in np.unique(codes[is_standard])]
            is_named = column.heading.role is Role.UNKNOWN and not column.is_numeric and all(map(_WORD.search, texts))
            if not (is_named and _has_only_labels(column, rows, codes[is_standard])):
                raise LseError(
                    t"{column.label!r} divides the standards into {quote_cells(*texts[:5])}; set "
                    t"{OptionName('by', column.label)} for one curve each, or {OptionName('by', NO_COLUMN)} for one "
                    t"curve through them all"
                )
            roles = replace(roles, runs=[*roles.runs, column]) if roles.analyte else replace(roles, analyte=column)
        else:
            continue
        if original in roles.names:
            roles, rows.names = replace(roles, names=[]), np.full(len(rows.names), "", object)
    if x.heading.is_concentration:
        _reject_unlabeled_series(table, roles, rows, standard_rows)
    return roles


def _labels_all_rows(column: Column, standard_rows: IndexArray, x: Column) -> bool:
    """Return whether every standard has a value, or the first standard of each series has one for those below it."""
    is_filled, levels = column.is_filled[standard_rows], x.estimates[standard_rows]
    if is_filled.all() or column.heading.role is Role.METADATA or not is_filled[0]:
        return bool(is_filled.all())
    directions = np.sign(np.diff(levels))
    is_restart = directions == -np.sign(directions.sum())
    return bool(is_restart.any() and (is_filled[1:] == is_restart).all())


def _has_only_labels(column: Column, rows: RowClassifier, label_codes: IndexArray) -> bool:
    """Return whether every reading has one of `label_codes`, or an empty cell in a column that is filled down."""
    is_filled_down = not column.is_filled[rows.is_used & rows.is_standard].all()
    mask = rows.is_used & column.is_filled if is_filled_down else rows.is_used
    return bool(np.isin(column.codes[mask], label_codes).all())


def _index_groups(roles: ColumnRoles, data_rows: IndexArray) -> IndexArray:
    groups = np.zeros(len(data_rows), np.intp)
    for each in roles.group_columns:
        groups = np.unique(groups * len(each.text) + each.fill_down(data_rows), return_inverse=True)[1]
    return groups


def _reject_unlabeled_series(table: Table, roles: ColumnRoles, rows: RowClassifier, standard_rows: IndexArray) -> None:
    """Reject series that only a title, a repeated header or a word in the names separates."""
    data_rows, x = np.flatnonzero(rows.is_data), roles.xs[0]
    groups = _index_groups(roles, data_rows)[data_rows.searchsorted(standard_rows)]
    levels, responses = x.estimates[standard_rows], estimate_responses(roles)[standard_rows]
    is_text_row = (np.sum([column.is_filled for column in table.columns], axis=0) == 1) & np.isnan(x.estimates)
    is_text_row &= ~roles.ys[0].is_filled
    precedes_header = np.roll(table.is_repeated_header, -1)
    is_title = is_text_row & (precedes_header | (np.diff(table.row_numbers, prepend=0) > 1))
    for row in np.flatnonzero(is_title).tolist():
        title = table.get_cells(row)[0]
        is_title[row] = bool(parse_analyte_title([title])) and not is_replicate_heading(title)
    names, name_indices = factorize(rows.names[standard_rows])
    stems = factorize(map(extract_stem, names))[1][name_indices] if len(names) <= _MAX_NAME_COUNT else groups
    for codes, tolerance in (
        (np.cumsum(is_title & precedes_header)[standard_rows], 0),
        (np.cumsum(is_title)[standard_rows], _MAX_TITLED_LOG_RATIO),
        (np.cumsum(is_text_row | table.is_repeated_header)[standard_rows], _MAX_LOG_RATIO),
        (stems, 0 if is_added_amount(x.label) else _MAX_LOG_RATIO),
    ):
        series = _find_series(groups, codes, levels)
        if not series or levels[series[0]].max() <= levels[series[1]].min():
            continue
        if not tolerance or _have_different_responses(series, levels, responses, tolerance):
            raise LseError(
                t"a second series of standards starts here, and seems to be another analyte, run or sample; name each "
                t"in a column, or set {OptionName('by', NO_COLUMN)} for one curve through them all",
                location=table.grid.format_location(int(table.row_numbers[standard_rows[series[1][0]]])),
            )


def _is_suspect(column: Column, x: Column) -> bool:
    heading = column.heading
    if is_curve_heading(heading.text) and column.is_numeric and _is_one_mass(column):
        return False
    if is_curve_heading(heading.text) or heading.role is Role.NAME:
        return True
    is_described = heading.role not in (Role.UNKNOWN, Role.INCIDENTAL, Role.TYPE) or is_replicate_heading(heading.text)
    return not is_described and (x.heading.is_concentration or not column.is_numeric)


def _is_one_mass(column: Column) -> bool:
    """A measured m/z varies in its last digits from one injection to the next."""
    values = column.estimates[column.estimates > 0]
    return bool(len(values) and np.ptp(values) < _MAX_MASS_ERROR * values.min())


def _is_undescribed_date(column: Column) -> bool:
    return column.heading.role is not Role.METADATA and column.is_date


def _may_label_series(column: Column) -> bool:
    return not is_replicate_heading(column.heading.text) and 3 * len(set(column.preview)) <= len(column.preview)


def _have_different_responses(
    series: list[IndexArray], levels: FloatArray, responses: FloatArray, tolerance: float = _MAX_LOG_RATIO
) -> bool:
    """Return whether the responses of two series differ systematically at their shared levels."""
    first, second = (dict(zip(levels[each].tolist(), responses[each].tolist(), strict=True)) for each in series)
    shared = [level for level in first if level > 0 and first[level] > 0 and second.get(level, 0) > 0]
    log_ratios = [log(first[level]) - log(second[level]) for level in shared]
    return len(shared) >= _MIN_LEVEL_COUNT and abs(sorted(log_ratios)[len(shared) // 2]) > tolerance


def _extract_dates(column: Column, rows: RowClassifier) -> Column:
    """Drop the time of day. A day without standards continues the run before it, as an overnight run does."""
    dates = column.map_texts(lambda text: _TIME_OF_DAY.sub("", text))
    if (dates == column.map_texts(str)).all():
        return column
    calibrated = set(dates[rows.is_data & rows.is_standard])
    return Column.from_texts(column.heading, column.label, column.number, [d if d in calibrated else "" for d in dates])


def _find_series(groups: IndexArray, codes: IndexArray, levels: FloatArray) -> list[IndexArray]:
    """Return the positions of two complete series that `codes` distinguishes within one group, or no series."""
    stride = int(codes.max()) + 1
    keys, key_indices = np.unique(groups * stride + codes, return_inverse=True)
    if 2 * len(keys) > len(codes):
        return []
    level_indices = np.unique(levels, return_inverse=True)[1]
    level_counts = np.bincount(np.unique(key_indices * len(levels) + level_indices) // len(levels))
    min_count = 2 if level_indices.max() == 1 else _MIN_LEVEL_COUNT
    complete = np.flatnonzero(level_counts >= min_count)
    pairs = np.flatnonzero(np.diff(keys[complete] // stride) == 0)
    return [np.flatnonzero(key_indices == index) for index in complete[pairs[0] :][:2]] if len(pairs) else []


def _are_separate_curves(column: Column, series: list[IndexArray], levels: FloatArray) -> bool:
    """Interleaved numbers or letters count replicates, and adjacent short ranges are parts of one curve."""
    first, second = (set(levels[positions].tolist()) for positions in series)
    is_contiguous = series[0][-1] < series[1][0] or series[1][-1] < series[0][0]
    if not is_contiguous:
        is_numbering = column.is_counter or all(len(text) < 2 for text in column.preview)
        is_same_set = len(first & second) > 2 and (not column.is_numeric or first == second)
        return is_same_set and (is_curve_heading(column.heading.text) or not is_numbering)
    if column.is_numeric and not is_curve_heading(column.heading.text):
        return len(first & second) > 2
    return max(min(first), min(second)) < min(max(first), max(second)) or min(len(first), len(second)) > 3

"""Convert columns of text to numbers, under the decimal convention of the whole table."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray
from lsecal.common.errors import LseError, OptionName
from lsecal.readers.formats.cell_grid import quote_cells
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.table import Table
from lsecal.readers.parsing.column_classification import Role
from lsecal.readers.parsing.keywords import DATE, ERROR_CELL
from lsecal.readers.parsing.numbers import UNCALCULATED, build_decimal_remedy, find_isolated_thousands
from lsecal.readers.parsing.units import normalize_unit

_POINT, _COMMA = range(2)
_MARK_NAMES = ("point", "comma")


class NumberParser:
    """Parses columns of one table. Only `columns_in_use` are evidence of the decimal mark."""

    def __init__(self, table: Table, decimal: str | None, columns_in_use: Sequence[Column]) -> None:
        self._table, self._columns_in_use = table, columns_in_use
        self._given_mark = None if decimal is None else _MARK_NAMES.index(decimal)

    def parse_numbers(self, column: Column, mask: BoolArray) -> FloatArray:
        """Return the values, with NaN for missing ones. Raise `LseError` for an invalid cell in `mask`."""
        parsed = column.parsed
        reject_malformed(self._table, mask & parsed.is_malformed, column)
        mark = self._infer_mark(column, mask) if self._given_mark is None else self._given_mark
        cause = (
            t"is not a number with a decimal {_MARK_NAMES[mark]}; correct the cell, or check {OptionName('decimal')}"
        )
        self._table.reject_cells(parsed.find_decisive_cells(mask)[1 - mark], column, cause)
        self._reject_mixed_units(column, mask)
        if self._given_mark is None:
            self._reject_isolated_thousands(column, mask, mark)
        return np.where(parsed.is_malformed, np.nan, parsed.candidates[:, mark])

    def _infer_mark(self, column: Column, mask: BoolArray) -> int:
        point_count, comma_count = (int(cells.sum()) for cells in column.parsed.find_decisive_cells(mask))
        with_point, with_comma = column.parsed.candidates.T
        ambiguous = np.flatnonzero(mask & ~np.isnan(with_point) & ~np.isnan(with_comma) & (with_point != with_comma))
        if not len(ambiguous) or (point_count and comma_count):
            return _COMMA if comma_count > point_count else _POINT
        own_marks = {mark for mark, count in enumerate((point_count, comma_count)) if count}
        marks, row = self._table_marks | own_marks, ambiguous[0]
        if self._table.grid.separator == "," and "," not in column.text[row] and marks <= {_POINT}:
            return _POINT
        # Beside 980, the value 1.250 is likely grouped, whatever the other columns suggest.
        has_large_integers = np.any(mask & (with_point == with_comma) & (with_point >= 100) & ~column.is_stored_number)
        is_fraction = [mark for mark in marks if abs(column.parsed.candidates[row, mark]) < 1000]
        if len(marks) != 1 or (has_large_integers and is_fraction and not own_marks):
            raise self._build_ambiguity_error(column, row)
        return marks.pop()

    def _reject_isolated_thousands(self, column: Column, mask: BoolArray, mark: int) -> None:
        if rows := find_isolated_thousands(column.parsed.candidates, mask, has_comma=mark == _COMMA):
            location = self._table.grid.format_location(int(self._table.row_numbers[rows[1]]))
            evidence = f", and {location} has {quote_cells(column.text[rows[1]])}"
            raise self._build_ambiguity_error(column, rows[0], evidence)

    def _build_ambiguity_error(self, column: Column, row: np.intp, evidence: str = "") -> LseError:
        with_point, with_comma = column.parsed.candidates[row]
        cause = f"{quote_cells(column.text[row])} could be {with_point:g} or {with_comma:g}{evidence}"
        return self._table.build_error(row, column, t"{cause}; {build_decimal_remedy(bool(evidence))}")

    @cached_property
    def _table_marks(self) -> set[int]:
        """Values with a unit, such as "0.5 ppm", are ignored: typed text does not follow the computer's locale."""
        columns = (column.parsed for column in self._columns_in_use if not column.parsed.units_by_row)
        masks = (parsed.find_decisive_cells(parsed.is_number) for parsed in columns)
        return {mark for mask_by_mark in masks for mark, mask in enumerate(mask_by_mark) if mask.any()}

    def _reject_mixed_units(self, column: Column, mask: BoolArray) -> None:
        """Units are not converted, so 500 ppb among ppm would be 1,000 times too large."""
        if not (parsed := column.parsed).units_by_row:
            return
        expected = column.unit
        for row in np.flatnonzero(mask & parsed.is_number & (parsed.candidates != 0).all(axis=1)).tolist():
            if normalize_unit(parsed.units_by_row.get(row, column.heading.unit)) != normalize_unit(expected):
                cause = f"{quote_cells(column.text[row])} is not in {expected} like other rows"
                raise self._table.build_error(row, column, f"{cause}; give them all in one unit")


def reject_malformed(table: Table, is_malformed: BoolArray, column: Column) -> None:
    """Raise `LseError` for the first malformed cell, if any, naming what it contains."""
    if not is_malformed.any():
        return
    text = column.text[is_malformed.argmax()]
    if text == UNCALCULATED:
        cause = "the formula has no stored value; open the file in Excel, let it calculate and save it"
        raise table.build_error(is_malformed.argmax(), column, cause)
    kind = "an error" if ERROR_CELL.fullmatch(text) else "a date or a time" if DATE.fullmatch(text) else "not a number"
    is_name = column.heading.role is Role.X and kind == "not a number" and text[:4].isalpha()
    remedy = "correct the cell or clear it" + ", and put sample names in a separate column" * is_name
    if column.heading.role is Role.DILUTION and DATE.fullmatch(text):
        remedy = "Excel converts 1:10 and 1/10, so write the factor as 10"
    table.reject_cells(is_malformed, column, f"is {kind}; {remedy}")

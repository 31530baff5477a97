"""Reject a row of delimited text that has more cells than the others, because of a stray or missing character."""

from itertools import pairwise

import numpy as np

from lsecal.common.arrays import BoolArray
from lsecal.common.errors import LseError
from lsecal.readers.formats.cell_grid import quote_cells
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.table import Table
from lsecal.readers.parsing.column_classification import Role
from lsecal.readers.parsing.numbers import is_number

_SPLIT_REMEDY = "a number with a comma in it needs quotation marks"
_MIN_DECIMAL_SHARE = 0.75  # of a column's cells, for an integer among them to be suspect


def check_row_widths(table: Table, header_width: int) -> None:
    """Raise `LseError` for a split number, or for two rows on one line."""
    grid = table.grid
    if not grid.is_transposed and grid.separator.strip() and len(table.row_numbers):
        check = _WidthCheck(table, header_width)
        check.reject_split_numbers()
        check.reject_joined_rows()
        if grid.separator == ",":
            check.reject_split_numbers_in_short_rows()


def _has_decimals(column: Column) -> bool:
    return sum("." in text for text in column.preview) >= _MIN_DECIMAL_SHARE * len(column.preview)


class _WidthCheck:
    def __init__(self, table: Table, header_width: int) -> None:
        self._table, self._header_width = table, header_width
        self._widths = table.grid.row_widths[-len(table.row_numbers) :]
        self._modal_width = int(np.bincount(self._widths).argmax())

    def reject_split_numbers(self) -> None:
        """An unquoted 0,187 or 1,250 in a comma-separated file is two cells, and shifts the rest of its row."""
        header_width = self._header_width
        for column in [column for column in self._table.columns if column.number >= header_width][:2]:
            is_extra = column.number > header_width
            max_width = header_width if is_extra else max(header_width, self._modal_width)
            for row in np.flatnonzero(column.is_filled & (self._widths > max_width)):
                is_split = is_extra or (self._table.grid.separator == "," and column.text[row].isdecimal())
                if is_split and is_number(column.text[row]) and sum(map(is_number, self._table.get_cells(row))) > 2:
                    raise self._build_error(row, column, "there are more cells than headings", _SPLIT_REMEDY)

    def reject_split_numbers_in_short_rows(self) -> None:
        """Where a row omits its last, empty cells, a split number shifts a number under the next heading."""
        for last, extra in pairwise(self._table.columns):
            if extra.number > self._header_width:
                break
            for row in np.flatnonzero(self._find_shifted_cells(last, extra)):
                pairs = pairwise(self._table.get_cells(row))
                if is_number(extra.text[row]) and any(
                    a.removeprefix("-").isdecimal() and b.isdecimal() for a, b in pairs
                ):
                    remedy = f"{_SPLIT_REMEDY}, and a whole number here needs a decimal point"
                    raise self._build_error(row, extra, "there is one more cell than expected", remedy)

    def _find_shifted_cells(self, last: Column, extra: Column) -> BoolArray:
        """Mask the cells of `extra` that are unexpected enough to have come from `last`, the column before it."""
        is_usually_omitted = last.number == self._modal_width
        is_unused = extra.heading.role in (Role.METADATA, Role.UNKNOWN) and not extra.heading.attribute
        # The shorter rows may be a second table, below one that fills this column.
        may_hold_data = extra.heading.role is Role.UNKNOWN and extra.is_filled[:2].all()
        if is_usually_omitted and is_unused and not may_hold_data:
            return extra.is_filled
        if (is_usually_omitted or (is_unused and not extra.is_numeric)) and _has_decimals(last):
            return extra.is_filled & np.strings.isdecimal(np.strings.lstrip(last.text, "-"))
        return np.zeros_like(extra.is_filled)

    def reject_joined_rows(self) -> None:
        extras = [column for column in self._table.columns if column.number > self._header_width]
        for row in np.flatnonzero(self._widths == 2 * max(self._header_width, self._modal_width)):
            if any(is_number(column.text[row]) for column in extras):
                raise self._build_error(row, extras[0], "there are cells for two rows", "give each row its own line")

    def _build_error(self, row: np.intp, column: Column, cause: str, remedy: str) -> LseError:
        return self._table.build_error(row, column, f"{cause} in {quote_cells(*self._table.get_cells(row))}; {remedy}")

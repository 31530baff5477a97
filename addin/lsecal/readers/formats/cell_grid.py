"""A grid of cell texts: the common representation of every file format."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from itertools import batched, chain, repeat
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from lsecal.common import size_limits
from lsecal.common.arrays import BoolArray, IndexArray
from lsecal.common.patterns import compile_lazily

type TextArray = NDArray[Any]  # of StringDType, which takes a third of the memory of Python strings

_PADDING = " \t\r\n\x00\x1a"
_CONFUSABLES = str.maketrans("\u00a0\u2009\u202f\u3000．，（）［］％", "    .,()[]%", "\u00ad\u200b\ufeff")
_FORMAT_LITERAL = compile_lazily(r'"[^"]*"|[\\_*].|\[[^]]*\]')
_BATCH_ROW_COUNT = 500
_MAX_QUOTATION_LENGTH = 60


class StoredNumber(str):
    """The text of a numeric cell, to which no decimal convention applies. A percentage ends in "%"."""


@dataclass(frozen=True)
class CellGrid:
    """The non-empty rows and columns of a sheet or text file, with each cell stripped of padding."""

    text: TextArray
    is_stored_number: BoolArray
    row_numbers: IndexArray  # in the file, counted from 1
    column_numbers: IndexArray
    row_widths: IndexArray  # each row's cell count in the file
    title: str = ""  # of the sheet
    separator: str = ""  # of a text file
    is_transposed: bool = False
    is_unterminated: bool = False  # a text file without a final line break, which may be truncated
    hidden_rows: Mapping[int, bool] = field(default_factory=dict)  # by row number: whether a filter hides it
    hidden_columns: Sequence[int] = ()

    def transpose(self, rows: slice) -> CellGrid:
        """Return a grid whose columns are these rows."""
        text = self.text[rows].T
        is_filled = np.any(text != "", axis=1)
        return replace(
            self,
            text=text[is_filled],
            is_stored_number=self.is_stored_number[rows].T[is_filled],
            row_numbers=self.column_numbers[is_filled],
            column_numbers=self.row_numbers[rows],
            row_widths=self.column_numbers[is_filled],
            is_transposed=True,
            hidden_rows=dict.fromkeys(self.hidden_columns, False),
            hidden_columns=(),
        )

    def select(self, rows: slice | IndexArray, columns: IndexArray | None = None) -> CellGrid:
        """Return the grid of these rows and columns, given by index. The default is the columns that the rows fill."""
        text = self.text[rows]
        columns = np.flatnonzero(np.any(text != "", axis=0)) if columns is None else columns
        return replace(
            self,
            text=text[:, columns],
            is_stored_number=self.is_stored_number[rows][:, columns],
            row_numbers=self.row_numbers[rows],
            column_numbers=self.column_numbers[columns],
            row_widths=self.row_widths[rows],
        )

    def get_row_cells(self, row_number: int) -> list[str]:
        """Return the non-empty cells of the row with this entry of `row_numbers`."""
        return list(filter(None, self.text[self.row_numbers.searchsorted(row_number)].tolist()))

    def format_location(self, row_number: int, column_number: int | None = None) -> str:
        """Return the address in the file of a row or a cell, given by its `row_numbers` and `column_numbers`."""
        sheet = f"sheet {self.title!r}, " * bool(self.title)
        if column_number is None:
            return sheet + (
                f"column {format_column_letters(row_number)}" if self.is_transposed else f"row {row_number}"
            )
        if self.is_transposed:
            row_number, column_number = column_number, row_number
        return f"{sheet}row {row_number} (cell {format_column_letters(column_number)}{row_number})"


def format_column_letters(number: int) -> str:
    """Return "A" for 1. Importing openpyxl for this would slow a run on a CSV file by 20 %."""
    quotient, remainder = divmod(number - 1, 26)
    return (format_column_letters(quotient) if quotient else "") + chr(ord("A") + remainder)


def quote_cells(*cells: str) -> str:
    """Return the non-empty cells as one truncated quotation, for a message."""
    text = ", ".join(filter(None, cells))
    return repr(text if len(text) <= _MAX_QUOTATION_LENGTH else text[: _MAX_QUOTATION_LENGTH - 1] + "…")


def format_cell(value: object, number_format: str = "") -> str:
    """Return the text of a workbook cell. A number keeps all its digits, and a percentage is scaled as displayed."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if number_format and _is_percent_format(number_format):
            return StoredNumber(str(float(Decimal(str(value)) * 100)).removesuffix(".0") + "%")
        case int() | float() | np.number():
            return StoredNumber(str(value).removesuffix(".0"))
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value).encode(errors="replace").decode()


@lru_cache(maxsize=256)
def _is_percent_format(number_format: str) -> bool:
    return "%" in _FORMAT_LITERAL.sub("", number_format)


def build_grid(rows: Iterable[Sequence[str]], title: str = "", separator: str = "") -> CellGrid:
    """Return the grid of `rows`. They are consumed in batches, so a large file is never held as Python strings."""
    parts: list[CellGrid] = []
    filled_columns: set[int] = set()
    height = 0
    for index, batch in enumerate(batched(rows, _BATCH_ROW_COUNT, strict=False)):
        parts.append(_build_part(batch, first_row=index * _BATCH_ROW_COUNT + 1, is_text_file=bool(separator)))
        filled_columns.update(parts[-1].column_numbers.tolist())
        height += len(parts[-1].row_numbers)
        size_limits.ROWS.check_count(height, margin=size_limits.ROWS_ABOVE_TABLE)
        size_limits.CELLS.check_count(height * len(filled_columns), margin=size_limits.ROWS_ABOVE_TABLE)

    column_numbers, shape = np.array(sorted(filled_columns), np.intp), (height, len(filled_columns))
    text, is_stored = np.zeros(shape, StringDType()), np.zeros(shape, bool)
    row_numbers, row_widths = np.empty((2, height), np.intp)
    while parts:
        part = parts.pop()
        span = slice(height - len(part.row_numbers), height)
        for source, target in enumerate(np.searchsorted(column_numbers, part.column_numbers)):
            text[span, target], is_stored[span, target] = part.text[:, source], part.is_stored_number[:, source]
        row_numbers[span], row_widths[span], height = part.row_numbers, part.row_widths, span.start
    return CellGrid(text, is_stored, row_numbers, column_numbers, row_widths, title, separator)


def _normalize_text(text: str) -> str:
    """Make visually identical texts equal, so that one name cannot give two samples."""
    return unicodedata.normalize("NFC", text).translate(_CONFUSABLES)


def _build_part(batch: Sequence[Sequence[str]], first_row: int, is_text_file: bool) -> CellGrid:
    widths = np.fromiter(map(len, batch), np.intp)
    width = int(widths.max())
    size_limits.COLUMNS.check_count(width)
    padded = batch if widths.min() == width else [[*row, *[""] * (width - len(row))] for row in batch]
    cells = list(chain.from_iterable(padded))
    if not "".join(cells).isascii():
        cells = [cell if cell.isascii() else _normalize_text(cell) for cell in cells]
    cells = list(map(str.strip, cells, repeat(_PADDING)))
    text: TextArray = np.array(cells, StringDType()).reshape(len(batch), width)
    if is_text_file:
        is_stored: BoolArray = np.zeros(text.shape, bool)
    else:
        is_stored = np.array([[type(cell) is StoredNumber for cell in row] for row in padded], bool)
    is_filled = text != ""
    rows, columns = is_filled.any(axis=1), is_filled.any(axis=0)
    if not (rows.all() and columns.all()):
        text, is_stored = text[rows][:, columns], is_stored[rows][:, columns]
    return CellGrid(text, is_stored, np.flatnonzero(rows) + first_row, np.flatnonzero(columns) + 1, widths[rows])

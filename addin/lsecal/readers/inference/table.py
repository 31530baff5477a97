"""A table in a grid: its columns and title, and the errors that name its cells."""

import re
from dataclasses import dataclass, replace
from string.templatelib import Template

import numpy as np

from lsecal.common.arrays import BoolArray, IndexArray
from lsecal.common.errors import LseError
from lsecal.common.patterns import compile_lazily
from lsecal.core.regression.observations import LeftOut
from lsecal.readers.formats.cell_grid import CellGrid, quote_cells
from lsecal.readers.inference.column import Column
from lsecal.readers.parsing.column_classification import Role, classify_heading
from lsecal.readers.parsing.keywords import Content, classify_content, is_section_title
from lsecal.readers.parsing.units import find_quantity

EMPTY_X_LABEL = "(no concentrations)"
_PAGE = compile_lazily(r"\b(?:page|seite|p[aá]gina)\b", re.IGNORECASE)
_TITLE_PREFIX = compile_lazily(r"^(?:compound|analyte|component|element|name)(?: \d+)? ?: *", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """A `row` argument is an index into the body."""

    grid: CellGrid
    columns: list[Column]
    row_numbers: IndexArray  # of the body, in the file
    left_out: list[LeftOut]  # rows outside the body
    is_repeated_header: BoolArray
    has_header: bool
    has_known_headings: bool
    is_stacked: bool = False  # one of several tables on its sheet
    title: str = ""  # the row above the header, if it may name an analyte

    @property
    def has_x(self) -> bool:
        """Whether a heading or the names give concentrations."""
        return any(
            column.is_numeric and column.heading.is_axis and column.heading.role is Role.X for column in self.columns
        ) or any(sum(map(bool, map(find_quantity, column.preview))) > 1 for column in self.columns)

    @property
    def has_y(self) -> bool:
        """Whether any column could hold responses."""
        return any(column.is_numeric and column.heading.role in (Role.Y, Role.UNKNOWN) for column in self.columns)

    def with_empty_x(self) -> Table:
        """Return the table with an empty column of concentrations, which the option x selects as `EMPTY_X_LABEL`."""
        x = Column.from_texts(classify_heading("Concentration"), EMPTY_X_LABEL, 0, [""] * len(self.row_numbers))
        return replace(self, columns=[*self.columns, x])

    def select_columns(self, columns: list[Column]) -> Table:
        """Return the table of these columns, without the rows that they leave empty."""
        columns = [column for column in columns if column.number]
        rows = np.flatnonzero(np.any([column.is_filled for column in columns], axis=0))
        indices = self.grid.column_numbers.searchsorted([column.number for column in columns])
        return replace(
            self,
            grid=self.grid.select(rows - len(self.row_numbers), indices),
            columns=[replace(c, text=c.text[rows], is_stored_number=c.is_stored_number[rows]) for c in columns],
            row_numbers=self.row_numbers[rows],
            is_repeated_header=self.is_repeated_header[rows],
        )

    def build_error(self, row: int | np.intp, column: Column, cause: str | Template) -> LseError:
        """Return an error that is located at one cell."""
        location = self.grid.format_location(int(self.row_numbers[row]), column.number)
        return LseError(cause, value=column.text[row], location=location)

    def reject_cells(self, is_invalid: BoolArray, column: Column, cause: str | Template) -> None:
        """Raise `LseError` for the first invalid cell, if any. `cause` is the predicate of the message."""
        if is_invalid.any():
            row = is_invalid.argmax()
            raise self.build_error(row, column, t"{quote_cells(column.text[row])} under {column.label!r} {cause}")

    def get_cells(self, row: int | np.intp) -> list[str]:
        """Return the non-empty cells of a row."""
        return list(filter(None, self.grid.text[row - len(self.row_numbers)].tolist()))


def parse_analyte_title(row: list[str]) -> str:
    """Return the analyte that a title row could name, or ""."""
    cells = list(filter(None, row))
    title = " ".join(cells)
    is_name = len(cells) <= 2 and all(classify_content(cell) > Content.NUMBER for cell in cells)
    return _TITLE_PREFIX.sub("", title) if is_name and not is_section_title(title) and not _PAGE.search(title) else ""

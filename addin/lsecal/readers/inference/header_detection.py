"""Detect the header row among titles, settings and units."""

from itertools import pairwise
from typing import NamedTuple

from lsecal.common import size_limits
from lsecal.common.patterns import compile_lazily
from lsecal.readers.formats.cell_grid import CellGrid
from lsecal.readers.parsing.column_classification import Role, classify_heading
from lsecal.readers.parsing.keywords import Content, classify_content
from lsecal.readers.parsing.units import find_quantity

_MAX_SEARCHED_COLUMNS = 60
_DIGITS = compile_lazily(r"\d+")
_MAX_SUBHEADER_ROWS = 3  # units, analyte and channel


class _HeaderScore(NamedTuple):
    """The row with the greatest score is the header."""

    longest_run: int  # of numbers below a heading, capped at 3
    has_axis: bool
    numeric_column_count: int  # capped at 2
    negated_index: int
    axis_count: int  # how many of x and y the row names


class HeaderDetector:
    """Searches the top left of a grid. Rows are given by their index in it."""

    def __init__(self, grid: CellGrid) -> None:
        self.grid = grid
        self._text: list[list[str]] = grid.text[: size_limits.ROWS_ABOVE_TABLE, :_MAX_SEARCHED_COLUMNS].tolist()
        self._content = [[classify_content(cell) for cell in row] for row in self._text]
        self._number_counts = [row.count(Content.NUMBER) for row in self._content]
        self._data_rows = [row for row, count in enumerate(self._number_counts) if count > 1]
        self._run_lengths = self._count_run_lengths()
        best = max(filter(None, map(self._score_row, range(len(self._text)))), default=None)
        self.header_index = -best.negated_index if best else None
        self.axis_count = best.axis_count if best else 0
        while self.header_index and not self.axis_count and self._is_first_record(self.header_index):
            self.header_index -= 1
        self.has_table = bool(best or self._data_rows)
        self.numeric_row_count = sum(map(bool, self._number_counts))

    @property
    def has_unambiguous_headings(self) -> bool:
        """False where the headings could be sample names, such as "A1", "Run 2" or "5 ppm"."""
        headings = [] if self.header_index is None else list(map(classify_heading, self._text[self.header_index]))
        x_count = sum(heading.is_axis and heading.role is Role.X for heading in headings)
        return x_count == 1 or any(heading.is_axis and heading.measure for heading in headings)

    @property
    def has_standards_in_headings(self) -> bool:
        """As in "Element, Std 1 ppb, Std 5 ppb", with a row for each analyte."""
        return any(len(set(map(find_quantity, row)) - {""}) > 2 for row in self._text[: _MAX_SUBHEADER_ROWS + 1])

    def find_body_start(self) -> int:
        """Return the first row of the table's body."""
        if self.header_index is not None:
            rows = self._find_subheader_candidates(self.header_index)
            return next((row for row in rows if not self._is_subheader(row, rows.stop)), rows.stop)
        start = self._data_rows[0]
        numeric_columns = self._find_columns(start, Content.NUMBER)
        while start and (shared := numeric_columns & self._find_columns(start - 1, Content.NUMBER)):
            if min(numeric_columns) not in shared and numeric_columns & self._find_columns(start - 1, Content.TEXT):
                break  # a setting, such as "Wavelength, 540"
            start -= 1  # a first row with a missing or malformed number is data
        return start

    def _is_first_record(self, row: int) -> bool:
        """Return whether `row` is a record with text in place of its numbers, directly below the real header."""
        labels = self._find_columns(row - 1, Content.TEXT, Content.UNIT, Content.MALFORMED_NUMBER)
        is_adjacent = self.grid.row_numbers[row - 1] + 1 == self.grid.row_numbers[row]
        filled = {column for column, text in enumerate(self._text[row]) if text}
        if not is_adjacent or self._number_counts[row - 1] or not filled <= labels:
            return False
        return any(
            _DIGITS.sub("0", self._text[row][column]) == _DIGITS.sub("0", below[column])
            for column in self._find_columns(row, Content.TEXT, Content.MALFORMED_NUMBER)
            for below in self._text[row + 1 : row + 3]
            if below != self._text[row]
        )

    def _find_columns(self, row: int, *contents: Content) -> set[int]:
        return {column for column, content in enumerate(self._content[row]) if content in contents}

    def _count_run_lengths(self) -> list[list[int]]:
        """Return, for each cell, the count of numbers from it down to the next text."""
        lengths = [[0] * _MAX_SEARCHED_COLUMNS]
        for row in reversed(self._content):
            below = zip(row, lengths[-1], strict=False)
            lengths.append([0 if cell is Content.TEXT else length + (cell is Content.NUMBER) for cell, length in below])
        return lengths[::-1]

    def _find_subheader_candidates(self, header: int) -> range:
        """Return the rows without readings directly below `header`."""
        rows = range(header + 1, min(header + 1 + _MAX_SUBHEADER_ROWS, len(self._text)))
        data_rows = (row for row in rows if self._number_counts[row] and not self._is_replicate_numbering(row))
        return range(rows.start, next(data_rows, rows.stop))

    def _is_replicate_numbering(self, row: int) -> bool:
        """Match the 1, 2, 3 below a heading that spans its replicates."""
        columns = sorted(self._find_columns(row, Content.NUMBER))
        numbers, above = ([self._text[each][column] for column in columns] for each in (row, row - 1))
        if numbers[:2] != ["1", "2"] or not above[0] or above[1] not in ("", above[0]):
            return False
        is_sequence = all(number in ("1", str(int(previous) + 1)) for previous, number in pairwise(numbers))
        return is_sequence and classify_heading(above[0]).role is not Role.X

    def _is_subheader(self, row: int, first_data_row: int) -> bool:
        """Distinguish a row of units from a first sample that has no reading."""
        numeric = {column for column, length in enumerate(self._run_lengths[first_data_row]) if length}
        units = {column for column in self._find_columns(row, Content.UNIT) if self._text[row][column] != "-"}
        has_labels = len(numeric & self._find_columns(row, Content.TEXT, Content.NUMBER)) > 1
        return bool(numeric & units) or (has_labels and not self._is_first_record(row))

    def _score_row(self, row: int) -> _HeaderScore | None:
        labels = self._find_columns(row, Content.TEXT, Content.UNIT, Content.MALFORMED_NUMBER)
        if not labels or len(labels) + self._number_counts[row] < 2:
            return None
        lengths = self._run_lengths[row + 1]
        if not self._number_counts[row] and len(self._find_axes(row, labels)) == 2:
            lengths = list(
                map(max, lengths, self._run_lengths[self._find_subheader_candidates(row).stop], strict=False)
            )
        numeric = {column for column in labels if lengths[column]}
        axes = self._find_axes(row, numeric)
        if not numeric or (self._number_counts[row] and Role.X not in axes):
            return None
        if not axes and len(self._data_rows) > 2 and self._data_rows[2] < row:
            return None  # text inside a table that has no header
        longest = max(lengths[column] for column in numeric)
        return _HeaderScore(min(longest, 3), bool(axes), min(len(numeric), 2), -row, len(axes))

    def _find_axes(self, row: int, columns: set[int]) -> set[Role]:
        headings = [classify_heading(self._text[row][column]) for column in columns]
        return {heading.role for heading in headings if heading.is_axis and heading.bare_text}

"""Lay out rows, tables and charts on a sheet, from top to bottom."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from textwrap import wrap
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from lsecal.xlsx.cells import Cell, Column, Value
from lsecal.xlsx.charts import Chart
from lsecal.xlsx.formula import ROW_NUMBER, Formula, reference_area, reference_row
from lsecal.xlsx.styles import BY_COLUMN_SIZE, ROUNDED, STYLES

ROW_POINTS = 15.0
_MAX_ROW_POINTS = 409.0
_POINTS_PER_WIDTH = 5.25
_KEPT_ROW_COUNT = 4  # the rows that move to a new page with a closing section
_MAX_NARROW_LINE_LENGTH = 40
_CHARACTERS_PER_WIDTH = 10.6  # at a font size of 1 point, with a margin for wide characters and word wrapping


class Area(NamedTuple):
    """A rectangular range with inclusive, 1-based bounds."""

    top: int
    left: int
    bottom: int
    right: int

    def format_address(self, anchor: str = "") -> str:
        first = f"{anchor}{get_column_letter(self.left)}{anchor}{self.top}"
        last = f"{anchor}{get_column_letter(self.right)}{anchor}{self.bottom}"
        return first if first == last else f"{first}:{last}"


class PlacedCell(NamedTuple):
    cell: Cell
    area: Area
    magnitude: float | None = None  # the largest absolute value in its column, for BY_COLUMN_SIZE formats


class PlacedColumn(NamedTuple):
    column: Column
    area: Area
    magnitude: float
    used_row_count: int  # the remaining rows are spare


class Sheet:
    """A worksheet under construction.

    Parameters
    ----------
    title : str
        The name on the sheet's tab.
    widths : sequence of float
        Column widths, in characters.
    hidden : bool
        A hidden sheet has no formatting.
    """

    def __init__(self, title: str, widths: Sequence[float] = (), *, hidden: bool = False) -> None:
        self.title, self.widths, self.hidden = title, widths, hidden
        self.landscape = self.one_page = False
        self.protected = True
        self.row_points = ROW_POINTS
        self.print_scale: int | None = None  # in percent; None fits the sheet to the page width
        self.print_rows: tuple[int, int | None] = (1, None)  # the first and the last
        self.print_source = self.print_method = ""  # named in the page header
        self.column_breaks: list[int] = []  # a page ends after each of these columns
        self.spare_tables: list[Area] = []  # the spare rows of each table that has input cells
        self.heading_row: int | None = None  # frozen, and repeated on every printed page
        self.heading_columns = 0  # frozen and repeated; if nonzero, the sheet is not scaled to the page width
        self.section_rows = [1]  # the first row of each section and chart, where a page break is allowed
        self.row = 1  # the next empty row
        self.cells: list[PlacedCell] = []
        self.columns: list[PlacedColumn] = []
        self.charts: list[tuple[Chart, Area]] = []
        self.areas: dict[str, Area] = {}
        self.sized_tables: list[Area] = []  # each starts at its hidden row of column magnitudes
        self.heat_maps: list[Area] = []  # shaded by value
        self.marked_areas: list[tuple[Area, Area]] = []  # a cell is marked where the second area has a 1
        self.heights: dict[int, float] = {}  # 0 hides a row
        self.autofit_rows: set[int] = set()  # their height follows the text that a user types

    @property
    def width(self) -> float:
        """The total width, in points."""
        return sum(self.widths) * _POINTS_PER_WIDTH

    def compute_height_above(self, row: int) -> float:
        return self.row_points * (row - 1) + sum(
            points - self.row_points for i, points in self.heights.items() if i < row
        )

    def add_row(self, *cells: Cell | None, lines: int = 1) -> None:
        """Append a row. `lines` is its minimum height in lines of text, for formulas whose text can grow."""
        left = 1
        for cell in cells:
            span = cell.span if cell else 1
            if cell:
                self._add_cell(cell, Area(self.row, left, self.row, left + span - 1), lines)
            left += span
        self.row += 1

    def add_line(
        self, value: Value, style: str, formula: Formula | None = None, name: str | None = None, lines: int = 1
    ) -> None:
        """Append one cell that spans the sheet."""
        self.add_row(Cell(value, style, formula, name, span=max(len(self.widths), 1)), lines=lines)

    def add_gap(self, points: float = 9.0) -> None:
        self.heights[self.row] = points
        self.row += 1

    def add_section(self, title: str) -> None:
        self._start_section()
        self.add_line(title, "section")

    def add_closing_section(self, title: str) -> None:
        """Start a section, such as a sign-off, that shares its page with the preceding chart or the last few rows."""
        start = self.row - _KEPT_ROW_COUNT
        if start > self.section_rows[-1] + _KEPT_ROW_COUNT and all(area.bottom < start for _, area in self.charts):
            self.section_rows.append(start)
        self.add_gap()
        self.add_line(title, "section")

    def add_table(self, columns: Sequence[Column], repeat_heading: bool = False) -> None:
        for column in columns:
            if column.style in ROUNDED and any(map(_has_many_digits, column.values)):
                column.style = ROUNDED[column.style]
        magnitudes = [_compute_magnitude(column) for column in columns]
        is_sized = any(map(_uses_column_magnitude, columns))
        top, length = self.row + is_sized + 1, max(len(column.values) for column in columns)
        areas = [Area(top, left, top + length - 1, left) for left in range(1, len(columns) + 1)]
        if is_sized:
            self.sized_tables.append(Area(self.row, 1, top + length - 1 + len(columns[0].footer), len(columns)))
            self.add_row(*map(_build_magnitude_cell, columns, areas, magnitudes, strict=True))
            self.heights[self.row - 1] = 0
        used_row_count = _hide_spare_indices(columns) if columns[0].is_index else length
        if used_row_count < length and any(not STYLES[column.style].protection.locked for column in columns):
            self.spare_tables.append(Area(top + used_row_count, 1, top + length - 1, len(columns)))
            self.autofit_rows.update(range(top, top + length))
        if repeat_heading:
            self.heading_row = self.row
        self.add_row(*[Cell(column.heading, _select_heading_style(column.style)) for column in columns])
        for column, area, magnitude in zip(columns, areas, magnitudes, strict=True):
            self.columns.append(PlacedColumn(column, area, magnitude, used_row_count))
            if STYLES[column.style].alignment.wrap_text and not self.hidden:
                self._fit_column_heights(column, area)
            for row, cell in enumerate(column.footer, top + length):
                self._add_cell(cell, Area(row, area.left, row, area.left), magnitude=magnitude)
        self.row = top + length + len(columns[0].footer)

    def add_chart(self, chart: Chart) -> None:
        self.add_charts([chart], [len(self.widths)])

    def add_charts(self, charts: Sequence[Chart], spans: Sequence[int]) -> None:
        """Append charts side by side, each over its number of columns and as high as the first."""
        self._start_section()
        left, row_count = 1, ceil(charts[0].height / self.row_points)
        for chart, span in zip(charts, spans, strict=True):
            self.charts.append((chart, Area(self.row, left, self.row + row_count - 1, left + span - 1)))
            left += span
        self.row += row_count
        for chart in charts:
            if chart.warning:
                self.add_row(replace(chart.warning, span=len(self.widths)))

    def list_uncertainties(self) -> dict[int, tuple[int, Value]]:
        """Return the column and the value of each row's cell with the style "uncertainty"."""
        cells = {area.top: (area.left, cell.value) for cell, area, _ in self.cells if cell.style == "uncertainty"}
        for column, area, *_ in self.columns:
            if column.style == "uncertainty":
                cells |= {row: (area.left, value) for row, value in enumerate(column.values, area.top)}
        return cells

    def _start_section(self) -> None:
        self.section_rows.append(self.row)
        self.add_gap()

    def _add_cell(self, cell: Cell, area: Area, lines: int = 1, magnitude: float | None = None) -> None:
        self.cells.append(PlacedCell(cell, area, magnitude))
        if cell.name:
            self.areas[cell.name] = area._replace(right=area.left)
        if not self.hidden:
            self._fit_row_height(area, cell.style, cell.value, lines)

    def _fit_column_heights(self, column: Column, area: Area) -> None:
        line_length = self._compute_line_length(area, column.style)
        for row, value in enumerate(column.values, area.top):
            if isinstance(value, str) and (len(value) > line_length or "\n" in value):
                self._fit_row_height(area._replace(top=row), column.style, value, 1)

    def _compute_line_length(self, area: Area, style: str) -> float:
        width = sum(self.widths[area.left - 1 : area.right]) - 1.5 * STYLES[style].alignment.indent
        return max(1.0, width * _CHARACTERS_PER_WIDTH / (STYLES[style].font.size or 10))

    def _fit_row_height(self, area: Area, style: str, value: Value, lines: int) -> None:
        """Set the height explicitly, because spreadsheets do not autofit merged cells or formula results."""
        if isinstance(value, str) and STYLES[style].alignment.wrap_text:
            line_length = self._compute_line_length(area, style)
            lines = max(lines, sum(_count_lines(part, line_length) for part in value.split("\n")))
        points = min(self.row_points + (lines * (STYLES[style].font.size or 10) - 10) * 1.3, _MAX_ROW_POINTS)
        if points > self.heights.get(area.top, self.row_points):
            self.heights[area.top] = points


def compute_column_width(texts: Sequence[str], minimum: float, maximum: float = 40) -> float:
    """Return the width of the longest of `texts`, clamped to [`minimum`, `maximum`]."""
    return min(maximum, max(minimum, max(map(len, texts), default=0) + 3))


def _count_lines(text: str, line_length: float) -> int:
    """In a narrow cell, wrapping between words needs more lines than the margin in `line_length` allows for."""
    if len(text) <= line_length or line_length > _MAX_NARROW_LINE_LENGTH:
        return ceil(len(text) / line_length) or 1
    return max(ceil(len(text) / line_length), len(wrap(text, ceil(line_length))))


def _hide_spare_indices(columns: Sequence[Column]) -> int:
    """Make the index column number a trailing empty row only once it is filled. Return the number of other rows."""
    index, *others = columns
    count = len(index.values)
    while count > 1 and all(column.values[count - 1] in (None, "") for column in others):
        count -= 1
    if count < len(index.values):
        is_filled = [t'{reference_row(column.name)}<>""' for column in others[:3]]
        index.formula = Formula(t'IF(OR({ROW_NUMBER}<={count},{is_filled}),{ROW_NUMBER},"")')
        index.values = [*index.values[:count], *[""] * (len(index.values) - count)]
    return count


def _has_many_digits(value: Value) -> bool:
    return isinstance(value, float) and value != float(f"{value:.13g}")


def _uses_column_magnitude(column: Column) -> bool:
    return STYLES[column.style].number_format == BY_COLUMN_SIZE


def _compute_magnitude(column: Column) -> float:
    if not _uses_column_magnitude(column):
        return 0.0
    return max([abs(value) for value in column.values if isinstance(value, float | int)], default=0.0)


def _select_heading_style(style: str) -> str:
    return "heading-left" if STYLES[style].alignment.horizontal == "left" else "heading"


def _build_magnitude_cell(column: Column, area: Area, magnitude: float) -> Cell | None:
    if not _uses_column_magnitude(column):
        return None
    cells = reference_area(area.format_address())
    return Cell(magnitude, "general", Formula(t"MAX(MAX({cells}),-MIN({cells}))"))

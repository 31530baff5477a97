"""Find the tables on a sheet, and read stacked tables of different analytes."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from lsecal.common import size_limits
from lsecal.common.arrays import BoolArray
from lsecal.common.errors import LseError
from lsecal.core.method.input_options import InputOptions
from lsecal.readers.formats.cell_grid import CellGrid, quote_cells
from lsecal.readers.inference.layouts.side_by_side import extract_table, restrict_options
from lsecal.readers.inference.layouts.table_detection import find_table
from lsecal.readers.inference.table import Table
from lsecal.readers.measurements import Measurements, concatenate_measurements
from lsecal.readers.parsing.column_classification import Role, classify_heading
from lsecal.readers.parsing.keywords import Content, classify_content


def find_tables(grid: CellGrid) -> list[Table]:
    """Return the table in `grid`, if any, or several if they are stacked and each has its own standards."""
    starts = _find_block_starts(grid)
    if len(starts) > 1:
        size_limits.CURVES.check_count(len(starts))
        tables = [find_table(grid.select(slice(start, end))) for start, end in pairwise([*starts, None])]
        calibrations = {start: table for start, table in zip(starts, tables, strict=True) if table and table.has_x}
        role = Role.Y if any(_has_numbers(table, Role.Y) for table in calibrations.values()) else Role.UNKNOWN
        cuts = [start for start, table in calibrations.items() if _has_numbers(table, role)][1:]
        if cuts:
            parts = (find_table(grid.select(slice(start, end))) for start, end in pairwise([0, *cuts, None]))
            return [replace(table, is_stacked=True) for table in parts if table]
    return list(filter(None, [find_table(grid)]))


def _has_numbers(table: Table, role: Role) -> bool:
    return any(column.heading.role is role and column.is_numeric and column.preview[1:] for column in table.columns)


def _find_text_rows(grid: CellGrid) -> BoolArray:
    """Return which rows have no number. A vectorized test removes most rows before any cell is classified."""
    rows = np.arange(len(grid.text))
    probe = grid.text[len(rows) // 2].tolist() if len(rows) else []
    for column in sorted(range(len(probe)), key=lambda index: classify_content(probe[index]) is not Content.NUMBER)[
        :20
    ]:
        rows = rows[
            ~np.strings.isdecimal(np.strings.strip(np.strings.replace(grid.text[rows, column], ".", "", 1), "-"))
        ]
    is_text = np.zeros(len(grid.text), bool)
    is_text[[row for row in rows.tolist() if Content.NUMBER not in map(classify_content, grid.text[row].tolist())]] = (
        True
    )
    return is_text


def _find_block_starts(grid: CellGrid) -> list[int]:
    """Return the first row, with any title, of each block whose header differs from the one before."""
    bounds = np.flatnonzero(np.diff(_find_text_rows(grid), prepend=False)).tolist()
    starts, previous_header = [], None
    for first, body in zip(bounds[::2], bounds[1::2], strict=False):
        numeric = [i for i, text in enumerate(grid.text[body].tolist()) if classify_content(text) is Content.NUMBER]
        header = next((row for row in range(first, body) if _is_header(grid.text[row].tolist(), numeric)), None)
        if header is not None and grid.text[header].tolist() != previous_header:
            has_title = header > first and np.count_nonzero(grid.text[header - 1] != "") == 1
            starts.append(header - has_title)
            previous_header = grid.text[header].tolist()
    return starts


def _is_header(cells: list[str], numeric_columns: list[int]) -> bool:
    is_label = [classify_content(text) is not Content.MISSING for text in cells]
    return sum(is_label) > 1 and 2 * sum(is_label[index] for index in numeric_columns) > len(numeric_columns)


def extract_stacked(tables: list[Table], grid: CellGrid, options: InputOptions) -> Measurements:
    """Return the readings of stacked tables. Raise `LseError` unless their analytes differ."""
    parts: list[Measurements] = []
    seen: set[str] = set()
    for table in tables:
        part = extract_table(table, restrict_options(options, table.columns))
        names = set(part.labels_by_analyte)
        if len(names) == 1 and not classify_heading(name := min(names)).subject and classify_heading(name).is_axis:
            names = {table.title}
            part = replace(
                part,
                analyte=np.full(len(part.row), table.title, object),
                labels_by_analyte={table.title: part.labels},
                left_out_by_curve={(table.title, run): rows for (_, run), rows in part.left_out_by_curve.items()},
            )
        if part.nominal.ndim > 1:
            raise LseError("a regression on several x columns needs a sheet with one table")
        if parts and (not names.isdisjoint(seen) or "" in names | seen):
            raise LseError(
                f"{quote_cells(*(column.heading.text for column in table.columns))} starts a second table that names "
                "no other analyte; put all rows under one row of headings, or title each table with its analyte",
                location=grid.format_location(int(table.row_numbers[0]) - 1),
            )
        parts.append(part)
        seen |= names
        size_limits.READINGS.check_count(sum(len(each.row) for each in parts))
    return concatenate_measurements(parts, grid)

"""Locate the table in a grid: its orientation, headings and body."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate

import numpy as np

from lsecal.common import size_limits
from lsecal.common.arrays import BoolArray
from lsecal.core.regression.observations import LeftOut
from lsecal.readers.formats.cell_grid import CellGrid, format_column_letters, quote_cells
from lsecal.readers.inference.checks.row_widths import check_row_widths
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.header_detection import HeaderDetector
from lsecal.readers.inference.table import Table, parse_analyte_title
from lsecal.readers.parsing.column_classification import Heading, Role, classify_heading, is_element_heading
from lsecal.readers.parsing.keywords import Content, classify_content

_SPARSE_ROLES = (Role.X, Role.NAME, Role.TYPE, Role.DILUTION, Role.EXCLUDE, Role.INCLUDE, Role.REASON)


def find_table(grid: CellGrid) -> Table | None:
    """Return the table in `grid`, or None if it has no numbers in columns."""
    detector, left_out = _detect_orientation(grid)
    if not detector.has_table:
        return None
    grid, header, start = detector.grid, detector.header_index, detector.find_body_start()
    size_limits.ROWS.check_count(len(grid.row_numbers) - start)
    top, has_header = start if header is None else header, header is not None
    headings = [""] * len(grid.column_numbers) if header is None else _merge_headings(grid, header, start)
    columns = _mark_elements([_build_column(grid, i, text, has_header, start) for i, text in enumerate(headings)])
    is_repeated = np.zeros(len(grid.row_numbers) - start, bool)
    for row in range(top, start):
        first_filled = int(np.argmax(grid.text[row] != ""))
        candidates = np.flatnonzero(grid.text[start:, first_filled] == grid.text[row, first_filled])
        is_repeated[[i for i in candidates if (grid.text[start + i] == grid.text[row]).all()]] = True
    left_out += _list_left_out(grid, range(top), "before the table" if grid.is_transposed else "above the table")
    table = Table(grid, columns, grid.row_numbers[start:], left_out, is_repeated, has_header, detector.axis_count > 0)
    if header is not None:
        check_row_widths(table, int(grid.row_widths[header]))
        columns += _derive_analyte_column(grid, header, start, is_repeated)
    return replace(table, title=parse_analyte_title(grid.text[header - 1].tolist())) if header else table


def _list_left_out(grid: CellGrid, rows: Iterable[int], reason: str) -> list[LeftOut]:
    return [LeftOut(int(grid.row_numbers[row]), f"{reason}: {quote_cells(*grid.text[row])}") for row in rows]


def _detect_orientation(grid: CellGrid) -> tuple[HeaderDetector, list[LeftOut]]:
    """Return the detector of the likelier orientation, and the titles and footers that a transposition omits."""
    upright, row_count = HeaderDetector(grid), len(grid.row_numbers)
    if upright.axis_count < 2 and 0 < row_count <= size_limits.ROWS_ABOVE_TABLE:
        top, end = _find_wide_rows(grid)
        transposed = HeaderDetector(grid.transpose(slice(top, end)))
        is_wide = transposed.has_table and transposed.numeric_row_count > max(end - top, 2)
        has_more_axes = transposed.axis_count > upright.axis_count and (is_wide or transposed.has_unambiguous_headings)
        has_standards = upright.has_standards_in_headings and not upright.has_unambiguous_headings
        has_header = transposed.header_index is not None
        if has_more_axes or (has_standards and has_header) or (is_wide and upright.header_index is None):
            below = _list_left_out(grid, range(end, row_count), "below the table")
            return transposed, _list_left_out(grid, range(top), "above the table") + below
    return upright, []


def _find_wide_rows(grid: CellGrid) -> tuple[int, int]:
    """Return the row range of a transposed table. A sparse row is found by its heading, or by its position."""
    is_filled = grid.text != ""
    counts = is_filled.sum(axis=1)
    wide = np.flatnonzero(2 * counts > counts.max()).tolist()
    labels = enumerate(grid.text[:, is_filled[wide[0]].argmax()].tolist())
    sparse = [row for row, label in labels if counts[row] > 1 and classify_heading(label).role in _SPARSE_ROLES]
    end, label_index = max(wide + sparse) + 1, is_filled[wide[0]].argmax()
    # A footer's value is next to its label, whereas a property of the samples leaves the first standard's cell empty.
    while end < len(counts) and counts[end] > 1 and is_filled[end, label_index : label_index + 2].tolist() == [1, 0]:
        if grid.row_numbers[end] > grid.row_numbers[end - 1] + 1:
            break
        end += 1
    return min(wide + sparse), end


def _merge_headings(grid: CellGrid, header: int, start: int) -> list[str]:
    """Join each heading with its subheadings, and with the title above if that names the response or disambiguates."""
    headings, spanning = [], ""
    for text, *below in grid.text[header:start].T.tolist():
        cells = [cell for cell in below if cell != text and classify_content(cell) is not Content.MISSING]
        suffixes = [f"({cell.strip('()[]')})" for cell in cells if f"({cell.strip('()[]')})" not in text]
        spanning = (text or spanning) if suffixes else ""
        headings.append(" ".join(" ".join([text or spanning, *suffixes]).split()))
    if header == 0 or grid.row_numbers[header - 1] != grid.row_numbers[header] - 1:
        return headings
    above: list[str] = grid.text[header - 1].tolist()
    if sum(map(bool, above)) > 1:  # headings that were merged down two rows
        pairs = zip(headings, above, strict=True)
        headings = [text or top * (classify_heading(top).role is Role.X) for text, top in pairs]
    titles = [above[index] for index in accumulate((index * bool(text) for index, text in enumerate(above)), max)]
    title_counts = Counter(text for text, _ in set(zip(headings, titles, strict=True)))

    def needs_title(text: str, title: str) -> bool:
        is_unknown = text == "I" or classify_heading(text).role is Role.UNKNOWN
        return title_counts[text] > 1 or (is_unknown and title != titles[0] and bool(classify_heading(title).measure))

    pairs = zip(headings, titles, strict=True)
    return [f"{title} {text}".strip() if text and needs_title(text, title) else text for text, title in pairs]


def _build_column(grid: CellGrid, index: int, text: str, has_header: bool, start: int) -> Column:
    number = int(grid.column_numbers[index])
    label = text or (f"row {number}" if grid.is_transposed else f"column {format_column_letters(number)}")
    is_row_number = has_header and index == 0
    heading = classify_heading(text) if text or is_row_number else Heading("", Role.UNKNOWN)
    return Column(heading, label, number, grid.text[start:, index], grid.is_stored_number[start:, index])


def _mark_elements(columns: list[Column]) -> list[Column]:
    """Among element symbols, Y, C, W and the like are analytes, whatever they would otherwise mean."""
    elements = [c for c in columns if is_element_heading(c.heading) and not c.is_counter]
    has_other_x = any(column.heading.is_concentration for column in columns if column not in elements)
    has_names = any(not column.is_numeric for column in columns)
    if not any(column.heading.role is Role.UNKNOWN for column in elements) or not (has_other_x or has_names):
        return columns
    analytes = [column for column in elements if has_other_x or column.heading.role is not Role.X]
    return [
        replace(c, heading=replace(c.heading, role=Role.UNKNOWN, rank=0, measure="")) if c in analytes else c
        for c in columns
    ]


def _derive_analyte_column(grid: CellGrid, header: int, start: int, is_repeated: BoolArray) -> list[Column]:
    """Return a column of analytes if the header repeats, each time below the name of an analyte."""
    starts = np.flatnonzero(np.diff(is_repeated, prepend=False) & is_repeated)
    title_rows = [header - 1, *(starts + start - 1)]
    titles = [parse_analyte_title(grid.text[row].tolist()) if row >= 0 else "" for row in title_rows]
    if not all(titles) or len(set(titles)) < 2:
        return []
    lengths = np.diff([0, *(starts - 1), len(is_repeated)])
    names = [title for title, length in zip(titles, lengths, strict=True) for _ in range(length)]
    return [Column.from_texts(Heading("", Role.ANALYTE), "the titles of the tables", 0, names)]

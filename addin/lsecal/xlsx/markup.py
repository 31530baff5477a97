"""Render the XML that openpyxl cannot: formulas with cached values, and numbers at full precision."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from html import escape
from math import isfinite

from openpyxl.utils import get_column_letter

from lsecal.common.errors import UndefinedResultError
from lsecal.xlsx.book import Book
from lsecal.xlsx.cells import Value
from lsecal.xlsx.formula import sanitize_text
from lsecal.xlsx.sheet import Area, Sheet
from lsecal.xlsx.styles import BY_UNCERTAINTY, SPARE, STYLES

type StyleResolver = Callable[[str, Value, Value], int]  # (style name, value, column magnitude or error) -> style index

_ESCAPE_SEQUENCE_START = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel decodes _x0041_ as A


def render_sheet_data(book: Book, sheet: Sheet, resolve_style: StyleResolver) -> str:
    rows: defaultdict[int, dict[int, str]] = defaultdict(dict)
    uncertainties = sheet.list_uncertainties()

    def select_style(name: str, value: Value, magnitude: float | None, row: int) -> int:
        is_estimate = row in uncertainties and STYLES[name].number_format == BY_UNCERTAINTY
        return resolve_style(name, value, uncertainties[row][1] if is_estimate else magnitude)

    for cell, area, magnitude in sheet.cells:
        style, formula = select_style(cell.style, cell.value, magnitude, area.top), book.render_formula(cell.formula)
        array_area = cell.array and Area(*area[:2], area.top + cell.array[0] - 1, area.left + cell.array[1] - 1)
        for column_index in range(area.left, area.right + 1):
            content = render_cell_content(cell.value, formula, array_area) if column_index == area.left else "/>"
            rows[area.top][column_index] = f'<c r="{get_column_letter(column_index)}{area.top}" s="{style}"{content}'
    for column, area, magnitude, used_row_count in sheet.columns:
        letter, render_formula = get_column_letter(area.left), book.build_row_renderer(sheet, column)
        for i, value in enumerate(column.values):
            content = render_cell_content(value, render_formula(i) if column.formula and value is not None else None)
            name = column.style if i < used_row_count else column.style + SPARE
            style = 0 if sheet.hidden else select_style(name, value, magnitude, area.top + i)
            rows[area.top + i][area.left] = f'<c r="{letter}{area.top + i}" s="{style}"{content}'

    parts = []
    for row in sorted(rows.keys() | sheet.heights.keys()):
        height = sheet.heights.get(row)
        if row in sheet.autofit_rows:
            attributes = f' ht="{height or sheet.row_points:g}"'
        else:
            attributes = "" if height is None else f' ht="{height:g}" customHeight="1"' if height else ' hidden="1"'
        parts.append(f'<row r="{row}"{attributes}>{"".join([xml for _, xml in sorted(rows[row].items())])}</row>')
    return f"<sheetData>{''.join(parts)}</sheetData>"


def render_cell_content(value: Value, formula: str | None, array_area: Area | None = None) -> str:
    """Return the rest of a `c` element after its address and style attributes."""
    start_tag = f'<f t="array" ref="{array_area.format_address()}">' if array_area else "<f>"
    formula_xml = f"{start_tag}{escape(formula, quote=False)}</f>" if formula else ""
    if isinstance(value, str):
        text = value and escape(_ESCAPE_SEQUENCE_START.sub("_x005F_", sanitize_text(value)), quote=False)
        if formula:
            return f' t="str">{formula_xml}<v>{text}</v></c>'
        return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>' if text else "/>"
    if value is None:
        return f">{formula_xml}</c>" if formula else "/>"
    if isinstance(value, bool):
        return f' t="b">{formula_xml}<v>{value:d}</v></c>'
    if not isfinite(value):
        raise UndefinedResultError(f"a result is outside the floating-point range; got {value}; rescale x or y")
    return f">{formula_xml}<v>{value}</v></c>"


def render_number_cache(values: Sequence[Value]) -> str:
    """Return the `numCache` element that a chart displays until the workbook is recalculated."""
    points = "".join([f'<pt idx="{i}"><v>{value}</v></pt>' for i, value in enumerate(values) if value is not None])
    return f'<numCache><formatCode>General</formatCode><ptCount val="{len(values)}"/>{points}</numCache>'

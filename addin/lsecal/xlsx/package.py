"""Serialize a `Book`. openpyxl writes the package, and `markup` supplies the cells and chart caches."""

from datetime import UTC
from functools import cache, partial

from openpyxl import Workbook
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.worksheet import Worksheet

from lsecal.common.version import __version__
from lsecal.xlsx import openpyxl_adapter as adapter
from lsecal.xlsx.book import Book
from lsecal.xlsx.cells import Value
from lsecal.xlsx.charts import SHADE
from lsecal.xlsx.formula import sanitize_text
from lsecal.xlsx.markup import StyleResolver, render_cell_content, render_number_cache, render_sheet_data
from lsecal.xlsx.sheet import Area, Sheet
from lsecal.xlsx.sheet_properties import apply_sheet_properties
from lsecal.xlsx.styles import (
    BY_COLUMN_SIZE,
    BY_UNCERTAINTY,
    FORMAT_SCALES,
    STYLES,
    select_estimate_format,
    select_number_format,
)

type StoredValues = dict[tuple[str, str], tuple[Value, str]]  # (sheet title, address) -> (cached value, formula)


def render_workbook(book: Book, cover: Workbook | None = None, cover_values: StoredValues | None = None) -> bytes:
    """Return the content of an .xlsx file.

    Parameters
    ----------
    book : Book
        The sheets to write.
    cover : Workbook, optional
        An openpyxl workbook whose sheets precede those of `book`. It is modified.
    cover_values : dict, optional
        The cells of `cover` to overwrite.

    Raises
    ------
    UndefinedResultError
        If a cell value is infinite or NaN.
    """
    workbook = cover or Workbook()
    if cover is None:
        workbook.remove(workbook.worksheets[0])
    contents: dict[str, dict[str, str]] = {title: {} for title in workbook.sheetnames}
    for (title, address), cell in (cover_values or {}).items():
        contents[title][address] = render_cell_content(*cell)
    patches = {title: partial(adapter.replace_cells, cells) for title, cells in contents.items()}

    worksheets = [workbook.create_sheet(sheet.title) for sheet in book.sheets]
    resolve_style = _build_style_resolver(worksheets[0])
    for worksheet, sheet in zip(worksheets, book.sheets, strict=True):
        apply_sheet_properties(worksheet, book, sheet)
        patches[worksheet.title] = partial(_fill_sheet, book, sheet, resolve_style)
    for name, address in book.list_defined_names().items():
        workbook.defined_names[name] = DefinedName(name, attr_text=address)
    workbook.calculation.fullCalcOnLoad, workbook.calculation.calcMode = True, "auto"
    workbook.calculation.fullPrecision = True
    workbook.properties.creator, workbook.properties.title = f"lsecal {__version__}", sanitize_text(book.title)
    workbook.properties.created = workbook.properties.modified = book.created.astimezone(UTC).replace(tzinfo=None)

    names = {name for sheet in book.sheets for chart, _ in sheet.charts for name in chart.columns}
    caches = {book.get_address(name): render_number_cache(book.columns[name][1].column.values) for name in names}
    return adapter.save_workbook(workbook, patches, partial(adapter.patch_chart, caches, SHADE))


def _build_style_resolver(worksheet: Worksheet) -> StyleResolver:
    @cache
    def register_style(name: str, number_format: str) -> int:
        return adapter.register_style(worksheet, STYLES[name]._replace(number_format=number_format))

    def resolve_style(name: str, value: Value, reference: Value) -> int:
        """Match the static number format to the cached value, for viewers that ignore conditional formats."""
        number_format = STYLES[name].number_format
        if number_format == BY_UNCERTAINTY:
            number_format = select_estimate_format(value, reference)
        elif number_format in FORMAT_SCALES:
            magnitude = value if number_format != BY_COLUMN_SIZE or reference is None else reference
            number_format = (
                select_number_format(magnitude, number_format) if isinstance(magnitude, float | int) else "General"
            )
        return register_style(name, number_format)

    return resolve_style


def _fill_sheet(book: Book, sheet: Sheet, resolve_style: StyleResolver, xml: str) -> str:
    areas = [placed.area for placed in sheet.cells] + [placed.area for placed in sheet.columns]
    dimension = Area(1, 1, sheet.row, max([area.right for area in areas], default=1)).format_address()
    return adapter.replace_sheet_data(xml, dimension, render_sheet_data(book, sheet, resolve_style))

"""Every dependency of the writer on openpyxl's private API and XML serialization. Contract tests cover each one."""

import re
from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.writer.excel import ExcelWriter

from lsecal.xlsx.styles import Style

type XmlPatch = Callable[[str], str]

_FONT_ELEMENT_ORDER = "b i strike condense extend outline shadow u vertAlign sz color name family charset scheme"


def save_workbook(workbook: Workbook, sheet_patches: Mapping[str, XmlPatch], chart_patch: XmlPatch) -> bytes:
    """Return the .xlsx file, with `sheet_patches[title]` applied to each worksheet and `chart_patch` to each chart."""
    patches = {f"xl/worksheets/sheet{i}.xml": sheet_patches[each.title] for i, each in enumerate(workbook, 1)}
    patches |= {
        "xl/charts/": chart_patch,
        "xl/styles.xml": _sort_font_elements,
        "xl/drawings/drawing": _remove_avlst_elements,
    }
    _InMemoryWriter(workbook, _PatchingArchive(output := BytesIO(), patches)).save()
    return output.getvalue()


def get_stored_cells(worksheet: Any) -> Iterable[Cell]:
    """Return the cells that exist in `worksheet`. `iter_rows` would create every empty cell in the used range."""
    return list(worksheet._cells.values())


def register_style(worksheet: Worksheet, style: Style) -> int:
    """Add `style` to the workbook's style table and return its index."""
    cell = Cell(worksheet, 1, 1)
    cell.font, cell.alignment, cell.number_format, cell.border, cell.fill, cell.protection = style
    return cell.style_id


def register_differential_style(worksheet: Any, style: DifferentialStyle) -> int:
    """Add `style` to the workbook's table of conditional styles, unless that object is in it, and return its index.

    openpyxl compares each rule's style with every entry by value, which takes a tenth of a report's rendering time.
    """
    styles = worksheet.parent._differential_styles.styles
    for index, registered in enumerate(styles):
        if registered is style:
            return index
    styles.append(style)
    return len(styles) - 1


def replace_sheet_data(xml: str, dimension: str, sheet_data: str) -> str:
    """Replace a worksheet's used range and its `sheetData` element."""
    xml = re.sub(r'<dimension ref="[^"]*"', f'<dimension ref="{dimension}"', xml, count=1)
    return re.sub(r"<sheetData ?/>|<sheetData>.*</sheetData>", lambda _: sheet_data, xml, count=1)


def replace_cells(contents: Mapping[str, str], xml: str) -> str:
    """Replace what follows the address and style of each cell whose address is in `contents`."""
    pattern = re.compile(r'(<c r="(\w+)"(?: s="\d+")?)[^>]*?(?:/>|>.*?</c>)', re.DOTALL)
    return pattern.sub(lambda cell: cell[1] + contents[cell[2]] if cell[2] in contents else cell[0], xml)


def patch_chart(caches: Mapping[str, str], color: str, xml: str) -> str:
    """Append `caches[address]` to each series reference, and make `color` translucent."""
    xml = re.sub(r"<f>(.*?)</f>", lambda reference: reference[0] + caches.get(reference[1], ""), xml)
    return re.sub(rf'(<a:srgbClr val="{color}") ?/>', r'\1><a:alpha val="55000"/></a:srgbClr>', xml)


class _InMemoryWriter(ExcelWriter):
    def write_worksheet(self: Any, ws: Any) -> None:
        """Serialize in memory. The base class uses a temporary file, and lxml's disk errors are not `OSError`."""
        ws._drawing = SpreadsheetDrawing()
        ws._drawing.charts, ws._drawing.images = ws._charts, ws._images
        writer: Any = WorksheetWriter(ws, BytesIO())
        writer.write()
        ws._rels = writer._rels
        self._archive.writestr(ws.path[1:], _restore_header_line_breaks(writer.read()))
        self.manifest.append(ws)


class _PatchingArchive(ZipFile):
    def __init__(self, file: BytesIO, patches_by_prefix: Mapping[str, XmlPatch]) -> None:
        super().__init__(file, "w", ZIP_DEFLATED, compresslevel=3)
        self._patches = patches_by_prefix

    def writestr(self, zinfo_or_arcname: Any, data: Any, *_: Any, **__: Any) -> None:
        for prefix, patch in self._patches.items():
            if str(zinfo_or_arcname).startswith(prefix):
                data = patch(data if isinstance(data, str) else data.decode())
        super().writestr(zinfo_or_arcname, data)


def _restore_header_line_breaks(xml: bytes) -> bytes:
    """openpyxl escapes a line break in a page header or footer, and LibreOffice prints the escape sequence."""
    return re.sub(rb"<headerFooter.*</headerFooter>", lambda match: match[0].replace(b"_x000a_", b"\n"), xml)


def _sort_font_elements(xml: str) -> str:
    """Put the children of each `font` element in schema order, which openpyxl does not follow."""

    def sort_children(font: re.Match[str]) -> str:
        children = {child[1]: child[0] for child in re.finditer(r"<(\w+)[^>]*/>", font[1])}
        return f"<font>{''.join(children.get(tag, '') for tag in _FONT_ELEMENT_ORDER.split())}</font>"

    return re.sub(r"<font>(.*?)</font>", sort_children, xml)


def _remove_avlst_elements(xml: str) -> str:
    """Remove a loaded image's empty `avLst` element, which openpyxl writes in the wrong namespace."""
    return re.sub(r"<avLst ?/>", "", xml)

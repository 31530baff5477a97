"""Page setup of reports and templates: every sheet prints at one scale, and names its source and method."""

from collections.abc import Sequence

from lsecal.workbook.formulas.layout import WorkbookLayout
from lsecal.xlsx.cells import Cell
from lsecal.xlsx.formula import Expression, Formula, cal, reference_area
from lsecal.xlsx.printing import compute_page_size, find_last_row_of_page
from lsecal.xlsx.sheet import Area, PlacedCell, Sheet

PRINT_SCALE = 82  # percent, at which 10-point text prints at 8.2 points
SPARE_LABEL = "◄ spare"
_ROW_POINTS = 13.5
_MAX_NARROWING = 1.2  # columns are narrowed by up to this factor to fit the page


def fit_to_paper(sheet: Sheet) -> None:
    """Choose the orientation and fit the column widths. Call this before adding rows, whose heights depend on them."""
    total = sum(sheet.widths)
    sheet.landscape = total > _MAX_NARROWING * compute_page_size(False, PRINT_SCALE)[0]
    page_width, _ = compute_page_size(sheet.landscape, PRINT_SCALE)
    if page_width < total <= _MAX_NARROWING * page_width:
        sheet.widths = [round(width * page_width / total, 2) for width in sheet.widths]
    sheet.print_scale, sheet.row_points = PRINT_SCALE, _ROW_POINTS


def apply_paper_format(sheet: Sheet, layout: WorkbookLayout) -> None:
    """Apply `fit_to_paper`, and name the source file and the method of `layout` in the page header."""
    fit_to_paper(sheet)
    method = layout.method
    weighting = [f"weighting {layout.weighting.name} (as imported)"]  # a header cannot follow the drop-down list
    options = [layout.model.name, *weighting * (not layout.is_template), *[r.name for r in [method.rules] if r]]
    sheet.print_source, sheet.print_method = layout.curve.source.file_name, method.name or ", ".join(options)


def is_wider_than_page(sheet: Sheet) -> bool:
    return sum(sheet.widths) > compute_page_size(sheet.landscape, PRINT_SCALE)[0] + 1


def reserve_two_lines(sheet: Sheet, row: int) -> None:
    """Set the minimum height of a row that is fitted automatically."""
    column = len(sheet.widths) + 2  # after the label of a spare row
    sheet.cells.append(PlacedCell(Cell(None, "two-lines"), Area(row, column, row, column)))
    sheet.heights[row] = 2 * sheet.row_points


def mark_spare_rows(sheets: Sequence[Sheet]) -> None:
    """Label the spare rows. If filled ones would not print, say so on their sheet and on the first, which is signed."""
    for sheet in sheets:
        _label_spare_rows(sheet)
        if area := _limit_print_area(sheet):
            count = t"COUNT({reference_area(area.format_address())})"
            _append_notice(
                sheet, t'IF({count}>0," The print area omits "&{count}&" of the filled rows. Extend it.","")'
            )
            sheet.areas[name := f"_unprinted_{sheet.title}"] = area
            _append_notice(sheets[0], t'IF(COUNT({cal[name]})>0,{f" The {sheet.title} sheet prints only in part."},"")')


def _label_spare_rows(sheet: Sheet) -> None:
    column = len(sheet.widths) + 1  # outside the print area
    for table in sheet.spare_tables:
        for row in range(table.top, table.bottom + 1):
            index = reference_area(f"A{row}")
            label = Cell(SPARE_LABEL, "hint", Formula(t'IF(ISNUMBER({index}),"",{SPARE_LABEL})'))
            sheet.cells.append(PlacedCell(label, Area(row, column, row, column)))


def _limit_print_area(sheet: Sheet) -> Area | None:
    """End the print area before spare rows would need another page, and return the index cells of the other rows."""
    if not sheet.spare_tables or (table := sheet.spare_tables[-1]).bottom != sheet.row - 1:
        return None
    if (last := find_last_row_of_page(sheet, table.top - 1)) >= table.bottom:
        return None
    sheet.print_rows = (1, last)
    return Area(last + 1, 1, table.bottom, 1)


def _append_notice(sheet: Sheet, text: Expression) -> None:
    notice = next(cell for cell, _, _ in sheet.cells if cell.style == "alert")  # the first is that of `create_sheet`
    notice.formula = Formula(t"{notice.formula}&{text}")

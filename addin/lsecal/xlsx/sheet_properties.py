"""Set a worksheet's properties through openpyxl: column widths, conditional formats, page setup and charts."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product

from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor, TwoCellAnchor
from openpyxl.drawing.xdr import XDRPositiveSize2D
from openpyxl.formatting.formatting import ConditionalFormatting
from openpyxl.formatting.rule import ColorScale, FormatObject, Rule
from openpyxl.styles import Border, Color, Font, PatternFill, Side
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.styles.numbers import NumberFormat
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from lsecal.xlsx import styles
from lsecal.xlsx.book import Book
from lsecal.xlsx.charts import EMU_PER_POINT, Axis, build_scatter_chart
from lsecal.xlsx.openpyxl_adapter import register_differential_style
from lsecal.xlsx.printing import apply_page_setup
from lsecal.xlsx.sheet import Area, Sheet
from lsecal.xlsx.styles import MAGNITUDE_BOUNDS, MAGNITUDE_FORMATS, SCIENTIFIC, STYLES, select_number_format

_FIRST_FORMAT_ID = 300  # above the number format IDs of a cover template
# Excel percent-encodes only these characters in a link to a file, and leaves non-ASCII letters as they are.
_LINK_ESCAPES = {ord(character): f"%{ord(character):02x}" for character in ' "#%<>[]^`{}'}
_NUMBER_FORMATS = sorted(
    {text for scale in styles.FORMAT_SCALES.values() for text in scale.formats} | {*styles.ESTIMATE_FORMATS}
)
_MAX_FROZEN_ROW_COUNT = 12
_MAX_FIXED_PERCENT = 100_000


def apply_sheet_properties(worksheet: Worksheet, book: Book, sheet: Sheet) -> None:
    worksheet.sheet_format.defaultRowHeight, worksheet.sheet_format.customHeight = sheet.row_points, True
    worksheet.protection.sheet = sheet.protected
    worksheet.protection.formatColumns = worksheet.protection.formatRows = False
    if sheet.hidden:
        worksheet.sheet_state = "hidden"
        return
    worksheet.sheet_view.showGridLines = bool(sheet.spare_tables)  # they outline the spare rows, and do not print
    for column_index, width in enumerate(sheet.widths, 1):
        worksheet.column_dimensions[get_column_letter(column_index)].width = width
    _add_cell_features(worksheet, sheet)
    _add_conditional_formats(worksheet, sheet)
    _add_area_formats(worksheet, sheet)
    _add_charts(worksheet, book, sheet)
    apply_page_setup(worksheet, book.title, sheet)
    if sheet.heading_row and sheet.heading_row <= _MAX_FROZEN_ROW_COUNT:
        worksheet.freeze_panes = f"{get_column_letter(sheet.heading_columns + 1)}{sheet.heading_row + 1}"


def _add_cell_features(worksheet: Worksheet, sheet: Sheet) -> None:
    merged = [CellRange(area.format_address()) for _, area, _ in sheet.cells if area.right > area.left]
    worksheet.merged_cells.ranges.update(merged)
    for cell, area, _ in sheet.cells:
        if cell.choices:
            choices = f'"{",".join(cell.choices)}"'
            validation = DataValidation("list", choices, showErrorMessage=True, sqref=area.format_address())
            worksheet.add_data_validation(validation)
        if cell.link:
            worksheet.cell(area.top, area.left).hyperlink = cell.link.translate(_LINK_ESCAPES)


def _add_conditional_formats(worksheet: Worksheet, sheet: Sheet) -> None:
    """Select number formats by magnitude, so that an edited value never displays as 0.0000 or ####."""
    styled = [(cell.style.removesuffix(styles.SPARE), area) for cell, area, _ in sheet.cells]
    styled += [(placed.column.style, placed.area) for placed in sheet.columns]
    for scale in (styles.BY_OWN_SIZE, styles.THREE_DIGITS, styles.FOUR_DIGITS):
        numbers = _build_ranges(area for style, area in styled if STYLES[style].number_format == scale)
        bounds, formats = styles.FORMAT_SCALES[scale]
        for bound, number_format in zip((*bounds, None), formats, strict=True) if numbers.sqref else ():
            limit = f"{bound or bounds[-1]:G}"
            rule = Rule("cellIs", operator="between" if bound else "notBetween", formula=[f"-{limit}", limit])
            _add_rule(worksheet, numbers, rule, _build_number_style(number_format))
    _add_uncertainty_formats(
        worksheet, sheet, [a for s, a in styled if STYLES[s].number_format == styles.BY_UNCERTAINTY]
    )
    _add_spare_row_formats(worksheet, sheet)
    for table in sheet.sized_tables:
        body = _build_ranges([table._replace(top=table.top + 2)])
        for bound, number_format in reversed(list(zip(MAGNITUDE_BOUNDS, MAGNITUDE_FORMATS[1:], strict=True))):
            rule = Rule("expression", formula=[f"A${table.top}>={bound:G}"])
            _add_rule(worksheet, body, rule, _build_number_style(number_format))
    if percentages := [area for style, area in styled if style == "percent"]:
        rule = Rule("cellIs", operator="notBetween", formula=[f"-{_MAX_FIXED_PERCENT}", str(_MAX_FIXED_PERCENT)])
        _add_rule(worksheet, _build_ranges(percentages), rule, _build_number_style(SCIENTIFIC))
    statuses = _build_ranges(area for style, area in styled if style in styles.STATUS_STYLES)
    for color, texts in styles.STATUS_COLORS.items() if statuses.sqref else ():
        for text in texts:
            rule = Rule("cellIs", operator="equal", formula=[f'"{text}"'])
            _add_rule(worksheet, statuses, rule, _build_color_style(color))


def _add_area_formats(worksheet: Worksheet, sheet: Sheet) -> None:
    """Add the heat maps, which share one scale, and the marks, which stay visible in a monochrome print."""
    if sheet.heat_maps:
        low, high = ("FF" + color for color in styles.HEAT_MAP_COLORS)
        scale = ColorScale([FormatObject("min"), FormatObject("max")], [Color(low), Color(high)])
        worksheet.conditional_formatting.add(_build_ranges(sheet.heat_maps), Rule("colorScale", colorScale=scale))
    for area, flags in sheet.marked_areas:
        cell, flag = (f"{get_column_letter(each.left)}{each.top}" for each in (area, flags))
        # LibreOffice applies only the first matching rule, so each one sets both the mark and the number format.
        for is_marked, (bound, code) in product((True, False), styles.COMPACT_FORMATS.items()):
            rule = Rule("expression", formula=[f"AND({flag}={int(is_marked)},ABS(N({cell}))>={bound:G})"])
            _add_rule(worksheet, _build_ranges([area]), rule, _build_compact_style(code, is_marked))


def _add_uncertainty_formats(worksheet: Worksheet, sheet: Sheet, estimates: Sequence[Area]) -> None:
    """Round the display of each estimate to the second significant digit of the standard error in its row."""
    uncertainties, (bounds, formats) = sheet.list_uncertainties(), styles.FORMAT_SCALES[styles.BY_UNCERTAINTY]
    groups: dict[int, list[Area]] = {}  # by the column of the standard error
    for area in estimates:
        groups.setdefault(uncertainties[area.top][0], []).append(area)
    for column, areas in groups.items():
        top, left, ranges = min(area.top for area in areas), min(area.left for area in areas), _build_ranges(areas)
        error, value = f"N(${get_column_letter(column)}{top})", f"N({get_column_letter(left)}{top})"
        is_extreme = "OR({0}<{1:G},{0}>={2:G})".format(error, *styles.FIXED_ERROR_RANGE)
        exponent_difference = f"INT(LOG10(MAX(ABS({value}),{error})))-INT(LOG10({error}))"
        for difference, number_format in enumerate(styles.ESTIMATE_FORMATS):
            rule = Rule("expression", formula=[f"IF({error}>0,AND({is_extreme},{exponent_difference}={difference}))"])
            _add_rule(worksheet, ranges, rule, _build_number_style(number_format))
        has_many_digits = f"IF({error}>0,OR({is_extreme},{exponent_difference}>{styles.MAX_FIXED_DIFFERENCE}))"
        _add_rule(worksheet, ranges, Rule("expression", formula=[has_many_digits]), _build_number_style("General"))
        for bound, number_format in reversed(list(zip((0, *bounds), formats, strict=True))):
            rule = Rule("expression", formula=[f"{error}>={bound:G}"])
            _add_rule(worksheet, ranges, rule, _build_number_style(number_format))


def _add_spare_row_formats(worksheet: Worksheet, sheet: Sheet) -> None:
    """Once a spare row has a number in the index column, shade its inputs and give its text cells a border."""
    for table in sheet.spare_tables:
        columns = [
            (c.style, area._replace(top=table.top)) for c, area, *_ in sheet.columns if area.bottom == table.bottom
        ]
        inputs = [area for style, area in columns if not STYLES[style].protection.locked]
        for areas, style in ((inputs, "input"), ([area for style, area in columns if style == "text"], "text")):
            if areas:
                rule = Rule("expression", formula=[f"ISNUMBER($A{table.top})"])
                _add_rule(worksheet, _build_ranges(areas), rule, _build_filled_style(style))


def _build_ranges(areas: Iterable[Area]) -> ConditionalFormatting:
    """Rules share the result, because openpyxl would parse a string of addresses again for each."""
    return ConditionalFormatting(" ".join(area.format_address() for area in areas))


def _add_rule(worksheet: Worksheet, ranges: ConditionalFormatting, rule: Rule, style: DifferentialStyle) -> None:
    """`style` must come from a cached builder, or the workbook stores it once per rule."""
    rule.dxfId, rule.stopIfTrue = register_differential_style(worksheet, style), True
    worksheet.conditional_formatting.add(ranges, rule)


@cache
def _build_number_style(number_format: str) -> DifferentialStyle:
    format_id = _FIRST_FORMAT_ID + _NUMBER_FORMATS.index(number_format)
    return DifferentialStyle(numFmt=NumberFormat(format_id, number_format))


@cache
def _build_color_style(color: str) -> DifferentialStyle:
    return DifferentialStyle(font=Font(color="FF" + color))


@cache
def _build_compact_style(number_format: str, is_marked: bool) -> DifferentialStyle:
    format_id = _FIRST_FORMAT_ID + len(_NUMBER_FORMATS) + list(styles.COMPACT_FORMATS.values()).index(number_format)
    style = DifferentialStyle(numFmt=NumberFormat(format_id, number_format))
    if is_marked:
        side = Side("thin", color="FF" + styles.BAD)
        style.font, style.border = Font(b=True, color="FF" + styles.BAD), Border(side, side, side, side)
        style.fill = PatternFill("solid", bgColor="FF" + styles.MARK_FILL)
    return style


@cache
def _build_filled_style(name: str) -> DifferentialStyle:
    fill = PatternFill("solid", bgColor="FF" + styles.INPUT_COLOR) if name == "input" else None
    return DifferentialStyle(fill=fill, border=STYLES[name].border)


def _apply_axis_format(axis: Axis, book: Book, columns: Sequence[str]) -> Axis:
    """Use scientific tick labels at extreme magnitudes, unless the range is too narrow to distinguish them."""
    values = [value for name in columns for value in book.columns[name][1].column.values if isinstance(value, float)]
    low, high = min(values, default=0.0), max(values, default=0.0)
    magnitude = max(high, -low)
    is_scientific = select_number_format(magnitude) == SCIENTIFIC and high - low > magnitude / 10
    return axis._replace(number_format="0.00E+00") if is_scientific and axis.number_format == "General" else axis


def _add_charts(worksheet: Worksheet, book: Book, sheet: Sheet) -> None:
    for chart, area in sheet.charts:
        x = _apply_axis_format(chart.x, book, [series.x for series in chart.series])
        y = _apply_axis_format(chart.y, book, [series.y for series in chart.series])
        scatter_chart = build_scatter_chart(chart._replace(x=x, y=y), book.get_address)
        top_left = AnchorMarker(col=area.left - 1, row=area.top - 1)
        if chart.width:
            size = XDRPositiveSize2D(round(chart.width * EMU_PER_POINT), round(chart.height * EMU_PER_POINT))
            scatter_chart.anchor = OneCellAnchor(top_left, size)
        else:
            scatter_chart.anchor = TwoCellAnchor("twoCell", top_left, AnchorMarker(col=area.right, row=area.bottom))
        worksheet.add_chart(scatter_chart)

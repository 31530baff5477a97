"""Page setup: the scale, header and footer, and page breaks between sections and charts."""

from itertools import pairwise

from openpyxl.utils import get_column_letter
from openpyxl.worksheet.header_footer import HeaderFooterItem
from openpyxl.worksheet.page import PageMargins
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from lsecal.xlsx.formula import sanitize_text
from lsecal.xlsx.sheet import Area, Sheet

_PRINTABLE_SIZES = {False: (509.0, 737.0), True: (755.0, 490.0)}  # A4 minus margins, in points, keyed by `landscape`
_MAX_SHRINK_FACTOR = 1.39  # a sheet up to this many pages long is scaled to one page
_MAX_PAGE_FILL = 0.97  # fraction of the page height; applications measure rows slightly differently
_TITLE_ROW_COUNT = 5  # no page break is inserted within these rows
_MAX_BREAK_COUNT = 1000  # Excel allows 1,026 manual breaks in each direction
_MAX_HEADER_LENGTH = 115  # of a line; two lines stay under Excel's limit of 255
_MAX_SOURCE_LENGTH = 80  # it shares the first line with the title
_MAX_POINTS_PER_WIDTH = 5.6  # Excel prints a column about 5.25 points per character, and LibreOffice 5.55


def compute_page_size(landscape: bool, scale: int) -> tuple[float, float]:
    """Return the total column width, in characters, and the height, in points, that fit on a page at `scale` %."""
    width, height = _PRINTABLE_SIZES[landscape]
    return 100 * width / scale / _MAX_POINTS_PER_WIDTH, 100 * height / scale * _MAX_PAGE_FILL


def _get_heading_height(sheet: Sheet) -> float:
    """Return the height of the row that is repeated on every page, or 0."""
    return sheet.heights.get(sheet.heading_row, sheet.row_points) if sheet.heading_row else 0


def _list_page_tops(sheet: Sheet, page_height: float) -> list[int]:
    """Return the first row of each page that needs a manual break, after the first printed row.

    A section that does not fit on the current page starts the next. One that is longer than a page is divided too,
    so that the space left for the following section is known. The application divides the last section.
    """
    first, last = sheet.print_rows[0], (sheet.print_rows[1] or sheet.row - 1)
    heading_height = _get_heading_height(sheet)
    tops, used_height = [first], 0.0
    for start, end in pairwise([first, *[row for row in sheet.section_rows if first < row <= last], last + 1]):
        heights = [sheet.heights.get(row, sheet.row_points) for row in range(start, end)]
        if used_height + sum(heights) > page_height and start > max(first, _TITLE_ROW_COUNT):
            tops.append(start)
            used_height = heading_height
        for row, height in enumerate(heights if end <= last else (), start):
            if (used_height := used_height + height) > page_height:
                tops.append(row)
                used_height = heading_height + height
    return tops[:_MAX_BREAK_COUNT]


def find_last_row_of_page(sheet: Sheet, row: int) -> int:
    """Return the last row that fits on the page on which `row` prints. `sheet` must have a `print_scale`."""
    assert sheet.print_scale
    _, page_height = compute_page_size(sheet.landscape, sheet.print_scale)
    heading_height = _get_heading_height(sheet)
    used_height = 0.0
    for current in range(1, sheet.row):
        height = sheet.heights.get(current, sheet.row_points)
        if (used_height := used_height + height) > page_height:
            if current > row:
                return current - 1
            used_height = heading_height + height
    return sheet.row - 1


def apply_page_setup(worksheet: Worksheet, title: str, sheet: Sheet) -> None:
    if sheet.print_scale:
        page_height, one_page = compute_page_size(sheet.landscape, sheet.print_scale)[1], False
        worksheet.page_setup.scale = sheet.print_scale
    else:
        width, height = _PRINTABLE_SIZES[sheet.landscape]
        page_height = height * max(1.0, sheet.width / width) * _MAX_PAGE_FILL
        one_page = sheet.one_page or sheet.compute_height_above(sheet.row) < page_height * _MAX_SHRINK_FACTOR
    for top in () if one_page else _list_page_tops(sheet, page_height)[1:]:
        worksheet.row_breaks.append(Break(top - 1))
    for column in sheet.column_breaks[:_MAX_BREAK_COUNT]:
        worksheet.col_breaks.append(Break(column))

    is_fitted = not (sheet.heading_columns or sheet.print_scale)
    worksheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=is_fitted)
    worksheet.page_setup.paperSize = worksheet.PAPERSIZE_A4
    worksheet.page_setup.orientation = "landscape" if sheet.landscape else "portrait"
    worksheet.page_setup.fitToHeight = int(one_page)
    worksheet.page_margins = PageMargins(left=0.6, right=0.6, top=0.75, bottom=0.7, header=0.35, footer=0.35)
    worksheet.print_options.horizontalCentered = True
    first, last = sheet.print_rows
    last = last or (max(sheet.row - 1, 1) if sheet.print_scale else sheet.row)
    worksheet.print_area = Area(first, 1, last, max(len(sheet.widths), 1)).format_address()
    if first > 1:
        worksheet.print_title_rows = f"1:{sheet.section_rows[1] - 1}"
    if sheet.heading_row:
        worksheet.print_title_rows = f"{sheet.heading_row}:{sheet.heading_row}"
    if sheet.heading_columns:
        worksheet.print_title_cols = f"A:{get_column_letter(sheet.heading_columns)}"

    header, footer = HeaderFooterItem(), HeaderFooterItem()
    size = "&10" if sheet.print_scale else "&8"  # the header is scaled with the sheet
    # The space separates the font size code from a text that starts with a digit.
    header.left.text, header.right.text = (text and f"{size} {text}" for text in _format_header(title, sheet))
    footer.left.text, footer.right.text = f"{size}&F, &A", f"{size}Page &P of &N"
    worksheet.HeaderFooter.oddHeader, worksheet.HeaderFooter.oddFooter = header, footer


def _format_header(title: str, sheet: Sheet) -> tuple[str, str]:
    """Return the left and the right text. The method has a second line if they would overlap."""
    source = sheet.print_source and _format_header_text(f"File: {sheet.print_source}", _MAX_SOURCE_LENGTH)
    method = sheet.print_method and _format_header_text(f"Method: {sheet.print_method}", _MAX_HEADER_LENGTH)
    title = _format_header_text(title, _MAX_HEADER_LENGTH - len(source))
    if len(title + source + method) <= _MAX_HEADER_LENGTH:
        return title, ". ".join(filter(None, (source, method)))
    return f"{'. '.join(filter(None, (title, source)))}\n {method}", ""


def _format_header_text(text: str, max_length: int) -> str:
    """Shorten a long text in the middle, because its end often holds a version, a date or the analyte."""
    escaped, half = " ".join(sanitize_text(text).replace("&", "&&").split()), (max_length - 1) // 2
    return escaped if len(escaped) <= max_length else f"{escaped[:half].rstrip('&')}…{escaped[-half:].lstrip('&')}"

"""Named cell styles, colors and number formats."""

from bisect import bisect_right
from collections.abc import Sequence
from math import floor, log10
from typing import Literal, NamedTuple

from openpyxl.styles import Alignment, Border, Font, PatternFill, Protection, Side

INK, ACCENT, MUTED, RULE = "1F2933", "1F4E79", "5F6B76", "C9D1D9"
INPUT_COLOR = "FFFBE6"
GOOD, CAUTION, BAD = "1B6E3C", "9A5B00", "B3261E"
HEAT_MAP_COLORS, MARK_FILL = ("FFFFFF", "6FA8DC"), "FCE4E1"  # light enough for black text

# Five or six significant digits at any magnitude. Format i applies below bound i; the last applies above all bounds.
SCIENTIFIC = "0.0000E+00"
MAGNITUDE_BOUNDS = (1e-300, 1e-4, 1e-2, 1.0, 1e2, 1e4, 1e8)
MAGNITUDE_FORMATS = ("0", SCIENTIFIC, "0.00000000", "0.000000", "0.0000", "0.00", "0", SCIENTIFIC)
# About four significant digits, for a narrow cell. Each format applies from its magnitude upwards.
COMPACT_FORMATS = {
    1e6: "0.0E+0",
    1e3: "0",
    100: "0.0",
    10: "0.00",
    1: "0.000",
    0.01: "0.0000",
    1e-300: "0.0E+0",
    0: "0",
}
# With a standard error outside this range, an estimate has the format at the difference of their decimal exponents.
FIXED_ERROR_RANGE, ESTIMATE_FORMATS = (1e-6, 1e3), ("0.0E+00", "0.00E+00", "0.000E+00", SCIENTIFIC)
MAX_FIXED_DIFFERENCE = 6  # with more digits a cell could show ####, whereas General shows as many as fit
BY_OWN_SIZE, BY_COLUMN_SIZE = "own size", "column size"
BY_UNCERTAINTY, THREE_DIGITS, FOUR_DIGITS = "uncertainty", "three digits", "four digits"


class FormatScale(NamedTuple):
    """Format i applies to a magnitude below bound i, and the last format above all bounds."""

    bounds: Sequence[float]
    formats: Sequence[str]


def _build_scale(digit_count: int, min_exponent: int, zero_format: str, scientific: str) -> FormatScale:
    """Return the formats that show `digit_count` significant digits of a magnitude, and all of its integer digits."""
    exponents = range(min_exponent, digit_count)
    fixed = [f"{0:.{digit_count - 1 - exponent}f}" for exponent in exponents]
    return FormatScale([1e-300, *[10.0**e for e in exponents], 1e7], [zero_format, scientific, *fixed, scientific])


FORMAT_SCALES = {
    BY_OWN_SIZE: FormatScale(MAGNITUDE_BOUNDS, MAGNITUDE_FORMATS),
    BY_COLUMN_SIZE: FormatScale(MAGNITUDE_BOUNDS, MAGNITUDE_FORMATS),
    BY_UNCERTAINTY: _build_scale(2, -6, "General", "General"),  # the magnitude is the row's standard error
    THREE_DIGITS: _build_scale(3, -4, "0", "0.00E+00"),
    FOUR_DIGITS: _build_scale(4, -4, "0", "0.000E+00"),
}


def select_number_format(magnitude: float, scale: str = BY_OWN_SIZE) -> str:
    """Return the number format of `scale` at `magnitude`. The default shows five or six significant digits."""
    bounds, formats = FORMAT_SCALES[scale]
    return formats[bisect_right(bounds, abs(magnitude))]


def select_estimate_format(value: object, standard_error: object) -> str:
    """Return the number format that shows `value` to the second significant digit of `standard_error`."""
    if not isinstance(standard_error, float | int):
        return "General"
    low, high = FIXED_ERROR_RANGE
    if standard_error > 0:
        magnitude = max(abs(value) if isinstance(value, float | int) else 0, standard_error)
        difference = floor(log10(magnitude)) - floor(log10(standard_error))
        if not low <= standard_error < high:
            return ESTIMATE_FORMATS[difference] if difference < len(ESTIMATE_FORMATS) else "General"
        if difference > MAX_FIXED_DIFFERENCE:
            return "General"
    return select_number_format(standard_error, BY_UNCERTAINTY)


class Style(NamedTuple):
    font: Font
    alignment: Alignment
    number_format: str = "General"
    border: Border = Border()
    fill: PatternFill = PatternFill()
    protection: Protection = Protection()


def _build_font(size: float = 10, color: str = INK, bold: bool = False, link: bool = False) -> Font:
    return Font(name="Calibri", family=2, size=size, color="FF" + color, bold=bold, u="single" if link else None)


def _build_alignment(horizontal: Literal["left", "right", "center"], wrap: bool = False, indent: int = 0) -> Alignment:
    return Alignment(horizontal=horizontal, vertical="center", wrap_text=wrap, indent=indent)


def _build_fill(color: str) -> PatternFill:
    return PatternFill("solid", fgColor="FF" + color)


_BODY, _BOLD = _build_font(), _build_font(bold=True)
_LEFT, _INDENTED, _WIDE_INDENT = (_build_alignment("left", wrap=True, indent=indent) for indent in (0, 1, 3))
_RIGHT = _build_alignment("right")
_GRID_LINE, _ACCENT_LINE = Side("thin", color="FF" + RULE), Side("thin", color="FF" + ACCENT)
_BOTTOM_BORDER, _BOX_BORDER = Border(bottom=_GRID_LINE), Border(_GRID_LINE, _GRID_LINE, _GRID_LINE, _GRID_LINE)
_UNLOCKED, _HIGHLIGHT_FILL, _INPUT_FILL = Protection(locked=False), _build_fill("EAF1F8"), _build_fill(INPUT_COLOR)
_INPUT = Style(_build_font(color="0B3FD1"), _RIGHT, "General", _BOX_BORDER, _INPUT_FILL, _UNLOCKED)
_HEADING = Style(_build_font(color="FFFFFF", bold=True), _build_alignment("right", wrap=True), fill=_build_fill(ACCENT))


def _build_number_style(number_format: str) -> Style:
    return Style(_BODY, _RIGHT, number_format, _BOTTOM_BORDER)


def _build_total_style(style: Style) -> Style:
    return style._replace(font=_BOLD, fill=_HIGHLIGHT_FILL)


STYLES = {
    "title": Style(_build_font(18, ACCENT, bold=True), _LEFT),
    "subtitle": Style(_build_font(11, MUTED), _LEFT),
    "section": Style(_build_font(12, ACCENT, bold=True), _LEFT, border=Border(bottom=_ACCENT_LINE)),
    "headline": Style(_build_font(14, bold=True), _build_alignment("center", wrap=True), fill=_HIGHLIGHT_FILL),
    "lead": Style(_build_font(11), _INDENTED, fill=_HIGHLIGHT_FILL),
    "note-right": Style(_build_font(10, MUTED), _RIGHT),
    "alert": Style(_build_font(10, BAD, bold=True), _LEFT),
    "note": Style(_build_font(10, MUTED), _LEFT),
    "hint": Style(_build_font(8, MUTED), _build_alignment("left")),  # outside the print area
    "two-lines": Style(_build_font(20), _LEFT),  # an empty cell that sets the minimum of an automatic row height
    "heading": _HEADING,
    "heading-left": _HEADING._replace(alignment=_INDENTED),
    "plain": Style(_BODY, _LEFT),
    "text": Style(_BODY, _INDENTED, border=_BOTTOM_BORDER),
    "text-apart": Style(_BODY, _WIDE_INDENT, border=_BOTTOM_BORDER),  # follows a right-aligned number
    "word": Style(_BOLD, _INDENTED, border=_BOTTOM_BORDER),  # a status, colored by STATUS_COLORS
    "link": Style(_build_font(color=ACCENT, link=True), _INDENTED, border=_BOTTOM_BORDER),
    "general": _build_number_style("General"),
    "count": _build_number_style("0"),
    "figure": _build_number_style(BY_OWN_SIZE),
    "aligned": _build_number_style(BY_COLUMN_SIZE),
    "statistic": _build_number_style(THREE_DIGITS),
    "concentration": _build_number_style(FOUR_DIGITS),
    "uncertainty": _build_number_style(BY_UNCERTAINTY),  # sets the decimals of the estimates in its row
    "estimate": _build_number_style(BY_UNCERTAINTY),
    "total-concentration": _build_total_style(_build_number_style(FOUR_DIGITS)),
    "total-estimate": _build_total_style(_build_number_style(BY_UNCERTAINTY)),
    "ratio": _build_number_style("0.000000"),
    "percent": _build_number_style("0.00"),  # LibreOffice drops the minus sign if this format has conditions
    "probability": _build_number_style("[<0.0001]0.0E+00;0.0000"),
    "total-text": _build_total_style(Style(_BODY, _RIGHT, border=_BOTTOM_BORDER)),
    "total-figure": _build_total_style(_build_number_style(BY_OWN_SIZE)),
    "total-aligned": _build_total_style(_build_number_style(BY_COLUMN_SIZE)),
    "total-ratio": _build_total_style(_build_number_style("0.000000")),
    "input": _INPUT,
    "input-figure": _INPUT._replace(number_format=BY_OWN_SIZE),
    "input-dilution": _INPUT._replace(number_format="@"),  # keeps 1:10 from becoming a time
    "input-text": _INPUT._replace(alignment=_INDENTED, number_format="@"),
    "well": Style(_BODY, _build_alignment("center"), border=_BOX_BORDER),
    "well-large": Style(_BODY, _build_alignment("center"), COMPACT_FORMATS[1e6], _BOX_BORDER),
    "well-name": Style(_BODY, _build_alignment("center", wrap=True), border=_BOX_BORDER),
    "well-heading": _HEADING._replace(alignment=_build_alignment("center")),
    "signature": Style(_BODY, _LEFT, "@", Border(bottom=Side("thin", color="FF" + INK)), protection=_UNLOCKED),
}
SPARE = "-spare"  # the suffix of each style's variant that prints nothing while its cell is empty
STYLES |= {name + SPARE: style._replace(border=Border(), fill=PatternFill()) for name, style in STYLES.items()}

ROUNDED = {"input": "input-figure", "general": "figure"}  # replacements for computed values, such as ratios
STATUS_COLORS = {
    GOOD: ("PASS", "IN CONTROL", "ok"),
    CAUTION: ("REVIEW", "INCOMPLETE", "finding"),
    BAD: ("FAIL", "OUT OF CONTROL", "NO RESULT"),
}
STATUS_STYLES = ("word", "headline")

"""Titles and headings that several sheets share."""

from collections.abc import Callable, Sequence

from lsecal.core.calibration.calibration import Calibration
from lsecal.results.table import ResultTable
from lsecal.workbook.formulas.calibration.thresholds import NO_RULES
from lsecal.workbook.formulas.layout import WorkbookLayout
from lsecal.workbook.formulas.status import format_point_count_message
from lsecal.workbook.paper import apply_paper_format
from lsecal.xlsx.cells import Cell
from lsecal.xlsx.formula import Formula, cal
from lsecal.xlsx.sheet import Sheet


def list_x_labels(layout: WorkbookLayout) -> list[str]:
    labels = layout.curve.x_labels
    return list(labels) if len(labels) == layout.x_count else [f"x{index + 1}" for index in range(layout.x_count)]


def append_x_unit(layout: WorkbookLayout, label: str) -> str:
    return f"{label} ({layout.curve.x_unit})" if layout.curve.x_unit else label


def format_r2_qualifier(layout: WorkbookLayout) -> str:
    return ", about 0" * (not layout.model.constant) + ", of the logarithms" * layout.y_scale.is_logarithmic


def format_report_title(layout: WorkbookLayout) -> str:
    kind = "Standard addition" if layout.is_addition else "Calibration" if layout.is_calibration else "Regression"
    return layout.method.heading or f"{kind} report"


def format_correction_note(layout: WorkbookLayout) -> str:
    return " The inputs are raw: see the Corrections sheet." * layout.has_corrected_inputs


def build_headings(*labels: str, numeric: Sequence[int] = (), spans: Sequence[int] = ()) -> list[Cell]:
    """Return heading cells, right-aligned at the indices in `numeric`."""
    styles = ["heading" if i in numeric else "heading-left" for i in range(len(labels))]
    return [Cell(label, styles[i], span=spans[i] if spans else 1) for i, label in enumerate(labels)]


def create_sheet(layout: WorkbookLayout, name: str, widths: Sequence[float], subtitle: str, title: str = "") -> Sheet:
    """Return a sheet that starts with its title, subtitle and the workbook's notice."""
    sheet = Sheet(name, widths)
    apply_paper_format(sheet, layout)
    if layout.is_template:
        span = len(sheet.widths) // 2
        sheet.add_row(Cell(title or name, "title", span=span), _build_settings_note(layout, len(sheet.widths) - span))
    else:
        sheet.add_line(title or name, "title")
    sheet.add_line(subtitle, "subtitle")
    sheet.add_line(format_point_count_message(layout) if layout.is_template else "", "alert", cal.notice)
    return sheet


def _build_settings_note(layout: WorkbookLayout, span: int) -> Cell:
    """Show a template's choices on every sheet, because the page header cannot follow them."""
    text, formula = f"Weighting: {layout.weighting.name}", Formula(t'"Weighting: "&{cal.weighting}')
    if layout.rule_choices:
        text, formula = f"{text}. Rules: {NO_RULES}", Formula(t'{formula}&". Rules: "&{cal.rules}')
    return Cell(text, "note-right", formula, span=span)


def add_reading_flags(sheet: Sheet, layout: WorkbookLayout, build_table: Callable[[Calibration], ResultTable]) -> None:
    """List the flags of a table's readings. They describe the acquisition, so no edit changes them."""
    rows = layout.evaluate(lambda: list(build_table(layout.calibration).select("name", "flag").iter_rows()), [])
    for number, (name, flag) in enumerate(rows, 1):
        if flag:
            sheet.add_line(f"Reading {number}{f' ({name})' * bool(name)}, as imported: {flag}.", "plain")

"""The samples' results on the Summary sheet."""

from bisect import bisect_left
from math import isfinite

from lsecal.common.arrays import FloatArray
from lsecal.results.run_tables import list_flags
from lsecal.workbook.formulas.curves import CurveFormulas
from lsecal.workbook.formulas.layout import WorkbookLayout
from lsecal.workbook.formulas.results import INPUTS_STATUS, FormulaBuilder
from lsecal.workbook.sheets.labels import append_x_unit
from lsecal.workbook.sheets.samples import select_concentration_style
from lsecal.xlsx.cells import Cell, Value
from lsecal.xlsx.formula import Formula, cal
from lsecal.xlsx.sheet import Sheet

MAX_SUMMARY_SAMPLE_COUNT = 8
_NAME_LENGTHS = (20, 36)  # the most that fits on one line of one and of two columns


def add_sample_results(sheet: Sheet, builder: FormulaBuilder, curve: CurveFormulas) -> None:
    """Add the first samples' results, which repeat the Results or Samples sheet, and the number of further samples."""
    layout = curve.layout
    if layout.is_template or not layout.is_calibration:
        return
    if layout.is_addition:
        _add_addition_result(sheet, builder)
        return
    if not (count := len(layout.curve.samples.dilutions)):
        return
    columns, shown_count = _list_columns(layout, len(sheet.widths)), min(count, MAX_SUMMARY_SAMPLE_COUNT)
    sheet.add_row(*[Cell(c[1], "heading-left" if c[3] == "text" else "heading", span=c[4]) for c in columns])
    for i in range(shown_count):
        cells = [
            Cell(values[i], style, Formula(t'IFERROR(INDEX({cal[name]},{i + 1}),"")'), span=span)
            for name, _, values, style, span in columns
        ]
        sheet.add_row(*cells)
    suffix = f" more on the {'Results' if layout.has_results else 'Samples'} sheet."
    further = Formula(t"SUM({cal.is_sample})-SUM({[t'INDEX({cal.is_sample},{i + 1})' for i in range(shown_count)]})")
    text = f"{count - shown_count}{suffix}" * (count > shown_count)
    sheet.add_line(text, "plain", Formula(t'IF({further}>0,{further}&{suffix},"")'), "further_samples")


def _list_columns(layout: WorkbookLayout, width: int) -> list[tuple[str, str, list[Value], str, int]]:
    """Return the name, heading, values, style and span of each column."""
    samples = layout.calibration.samples
    names: list[Value] = [name or f"Sample {i}" for i, name in enumerate(samples.names or [""] * len(samples.flags), 1)]
    name_span = 1 + bisect_left(_NAME_LENGTHS, max(len(str(name)) for name in names[:MAX_SUMMARY_SAMPLE_COUNT]))
    value_span = 2 if name_span == 1 else 1
    columns = [("sample", "Sample", names, "text", name_span)]
    if layout.has_results:
        reported = layout.calibration.reported
        heading = f"Result ({reported.conversion.unit})".removesuffix(" ()")
        columns.append(("result_text", heading, list(reported.reported), "total-text", value_span))
        columns.append(("qualifier", "Qualifier", list(reported.qualifiers), "text", 1))
    else:
        heading, style = append_x_unit(layout, "Concentration"), select_concentration_style(layout)
        errors = layout.set_zero_if_exact(samples.standard_error)
        columns.append(("concentration", heading, _list_first_values(samples.concentration), style, value_span))
        columns.append(("sample_error", "Standard error", _list_first_values(errors), "uncertainty", 1))
    return [*columns, ("flag", "Flag", list(samples.flags), "text", width - sum(column[4] for column in columns))]


def _list_first_values(values: FloatArray) -> list[Value]:
    return [value if isfinite(value) else "" for value in values[:MAX_SUMMARY_SAMPLE_COUNT].tolist()]


def _add_addition_result(sheet: Sheet, builder: FormulaBuilder) -> None:
    calibration = builder.layout.calibration
    if calibration.has_reported_results:
        reported = calibration.reported
        parts = reported.reported[0], reported.conversion.unit, reported.qualifiers[0], list_flags(calibration)[0]
        text, span = " ".join(filter(None, parts)), len(sheet.widths) - 3
        cell = builder.build_result("addition_text", text, None, "total-text", INPUTS_STATUS, span)
        sheet.add_row(Cell("As reported", "word", span=3), cell)
        sheet.add_gap()

"""The Samples sheet: each sample's readings, concentration, interval, replicates and flags, followed by spare rows."""

from itertools import chain

import numpy as np

from lsecal.common.arrays import FloatArray
from lsecal.core.calibration.curve import Censoring
from lsecal.core.regression.inference import format_limit_headings
from lsecal.core.regression.weighting import EXPLICIT
from lsecal.results.calibration_tables import build_sample_table
from lsecal.workbook.formulas.calibration.quantitation import add_quantitation
from lsecal.workbook.formulas.curves import CurveFormulas
from lsecal.workbook.formulas.inputs import (
    CHANGED,
    NOT_DETECTED,
    SATURATED,
    Inputs,
    add_inputs,
    build_dilution_columns,
    build_normalized_reading,
)
from lsecal.workbook.formulas.layout import ValueMap, WorkbookLayout
from lsecal.workbook.formulas.results import (
    INPUTS_STATUS,
    STALE,
    STANDARDS_STATUS,
    FormulaBuilder,
    TableBuilder,
    WorkbookPart,
)
from lsecal.workbook.paper import is_wider_than_page, reserve_two_lines
from lsecal.workbook.reporting.corrections import correct_inputs
from lsecal.workbook.reporting.injections import pivot_readings
from lsecal.workbook.sheets.labels import append_x_unit, create_sheet, format_correction_note
from lsecal.xlsx.cells import Column, Value
from lsecal.xlsx.formula import Expression, Formula, Operand, reference_row, row
from lsecal.xlsx.sheet import compute_column_width

OPEN_LIMIT = "open"


def build_samples_part(curve: CurveFormulas) -> WorkbookPart:
    layout, builder, samples = curve.layout, FormulaBuilder(curve.layout), curve.layout.curve.samples
    count, readings = len(samples.dilutions), pivot_readings(layout, samples.readings)
    names = [name or f"Sample {i}" for i, name in enumerate(samples.names or [""] * count, 1)]
    table = TableBuilder(layout, layout.get_row_count("sample", count), t"{row.is_sample}=1")
    name_column = table.build_input("sample", "Sample", names, "input-text")
    dilution = table.build_input("dilution", "Dilution", samples.dilutions, "input-dilution")
    inputs = [
        table.build_input(f"reading_{i}", f"Reading {i}", v) for i, v in enumerate(_list_readings(layout, readings), 1)
    ]
    inputs.append(dilution)
    if layout.curve.standards.details.y_uncertainties is not None:
        uncertainties = () if samples.weights is None else samples.weights**-0.5
        inputs.append(table.build_input("reading_uncertainty", "u of one reading", uncertainties))
    elif layout.weighting is EXPLICIT:
        inputs.append(table.build_input("sample_weight", "Weight", () if samples.weights is None else samples.weights))
    add_inputs(
        builder,
        "sample",
        Inputs([name_column], inputs, correct_inputs(builder, inputs)),
        _normalize_input if layout.is_template else None,
    )
    is_sample = t"IF(COUNTBLANK({reference_row('sample', f'reading_{len(readings)}')})<={len(readings)},1,0)"
    builder.add_table(table.build_unguarded("is_sample", [1] * count, is_sample, 0))
    formulas = {}
    if curve.has_inverse:
        builder.add_table(*build_dilution_columns(table, dilution, "factor"))
        formulas = add_quantitation(builder, curve, table, readings)
    results = _build_results(curve, table, formulas, readings)

    widths = [
        5,
        compute_column_width(names, 20 if layout.is_template else 14, 28),
        *[10.5] * len(readings),
        *[9] * (len(inputs) - len(readings)),
    ]
    widths += [{"concentration": 14, "cv": 7, "flag": 30}.get(column.name, 10) for column in results]
    subtitle = f"Readings are of {layout.curve.y_label}. Results include the dilution.{format_correction_note(layout)}"
    sheet = create_sheet(layout, "Samples", widths, subtitle)
    if is_wider_than_page(sheet):  # the results start a page, which keeps each flag beside its concentration
        sheet.heading_columns, sheet.column_breaks = 2, [2 + len(inputs)]
    sheet.add_table([table.build_index("sample_row"), name_column, *inputs, *results], repeat_heading=True)
    for spare_row in range(sheet.row - table.row_count + count, sheet.row):
        reserve_two_lines(sheet, spare_row)  # a row does not grow when an edit of the standards adds flags
    return builder.build_part(sheet)


def select_concentration_style(layout: WorkbookLayout) -> str:
    """The standard error sets the displayed digits, unless a York regression has a sample without one."""
    weights, is_york = layout.curve.samples.weights, layout.curve.standards.details.y_uncertainties is not None
    return "total-concentration" if is_york and (weights is None or np.isnan(weights).any()) else "total-estimate"


def _normalize_input(name: str, cell: Formula) -> Operand:
    return build_normalized_reading(cell) if name.startswith("reading") else None


def _list_readings(layout: WorkbookLayout, readings: FloatArray) -> list[list[Value]]:
    """Return the contents of the reading columns, with text for a censored reading."""
    columns: list[list[Value]] = readings.tolist()
    if (censoring := layout.curve.samples.details.censoring) is not None:
        codes = pivot_readings(layout, censoring.astype(np.float64))
        for i, j in np.argwhere(codes > 0).tolist():
            columns[i][j] = SATURATED if codes[i, j] == Censoring.SATURATED else NOT_DETECTED
    return columns


def _compute_values(layout: WorkbookLayout, readings: FloatArray) -> ValueMap:
    values, samples = dict(layout.tabulate(build_sample_table)), layout.curve.samples
    values["sample_error"] = layout.set_zero_if_exact(values["standard_error"])
    for key in ("lower", "upper"):
        values[f"sample_{key}"] = [OPEN_LIMIT if abs(limit) == np.inf else limit for limit in values[key].tolist()]
    if len(readings) > 1:
        ratios = layout.calibration.istd.compute_amount_ratios(samples.details)
        is_numeric, replicates = (
            ~np.isnan(pivot_readings(layout, samples.readings * ratios)),
            np.full_like(readings, np.nan),
        )
        replicates.T[is_numeric.T] = list(chain.from_iterable(values["replicate_concentrations"]))
        values |= {f"replicate_{i}": np.where(values["replicates"] > 1, x, np.nan) for i, x in enumerate(replicates, 1)}
    return values


def _build_results(
    curve: CurveFormulas, table: TableBuilder, formulas: dict[str, Expression], readings: FloatArray
) -> list[Column]:
    layout = curve.layout
    values = layout.compute_values(lambda: _compute_values(layout, readings))
    lower, upper = format_limit_headings(layout.method.confidence)
    replicates = range(1, len(readings) + 1) if len(readings) > 1 else ()
    columns = {
        "concentration": (append_x_unit(layout, "Concentration"), select_concentration_style(layout)),
        "sample_error": ("Standard error", "uncertainty"),
        "sample_lower": (lower, "estimate"),
        "sample_upper": (upper, "estimate"),
        "flag": ("Flag", "text"),
        **({"cv": ("CV (%)", "percent")} if replicates else {}),
        **{f"replicate_{i}": (f"Replicate {i}", "concentration") for i in replicates},
    }

    def select_status(name: str) -> Expression:
        """A stored result depends on its own row, and a stored flag can depend on the whole run."""
        if name in formulas:
            return curve.inverse_status
        if name == "flag" and (layout.rule_choices or layout.calibration.has_reported_results):
            return INPUTS_STATUS
        status = STANDARDS_STATUS if curve.has_inverse and name != "flag" else curve.stored_status
        return t"IF({row.sample_changed}<{CHANGED},{status},{STALE})"

    return [
        table.build_result(name, values[name], formulas.get(name), heading, style, status=select_status(name))
        for name, (heading, style) in columns.items()
    ]

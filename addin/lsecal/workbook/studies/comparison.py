"""The workbook of a method comparison."""

from collections.abc import Sequence
from datetime import datetime
from math import isfinite

from lsecal.common.arrays import FloatArray
from lsecal.core.regression.errors_in_variables.deming import ERROR_RATIO_LABEL
from lsecal.core.regression.inference import format_limit_headings
from lsecal.core.studies.method_comparison import (
    DEMING,
    FROM_REPLICATES,
    LEAST_SQUARES,
    PASSING_BABLOK,
    IntervalEstimate,
    MethodComparison,
)
from lsecal.results.studies import method_comparison as results
from lsecal.results.studies.common import StudyResults
from lsecal.results.studies.report import StudyReport
from lsecal.results.table import Field, ResultTable
from lsecal.workbook.formulas.results import STALE
from lsecal.workbook.sheets.labels import build_headings
from lsecal.workbook.studies import comparison_formulas as formulas
from lsecal.workbook.studies.across_runs import render_analytes
from lsecal.workbook.studies.book import StudyBook
from lsecal.workbook.studies.comparison_formulas import EstimateFormulas
from lsecal.workbook.studies.part import SeriesSource, StudyPart
from lsecal.xlsx.cells import Cell
from lsecal.xlsx.formula import Expression, Formula, cal
from lsecal.xlsx.sheet import Sheet

_WIDTHS = (43, 17, 17, 17, 17)
_LIVE_REGRESSIONS = {LEAST_SQUARES: formulas.build_least_squares, DEMING: formulas.build_deming}
_STORED_NOTE = f'Weighted Deming and Passing-Bablok are stored values; after an edit they read "{STALE}".'


def render_comparison_workbook(results: StudyResults[MethodComparison], created: datetime | None = None) -> bytes:
    """Return the content of an .xlsx file. `created` is the time that it records, by default the current one."""
    return render_analytes("Method comparison", results, _add_study, created, _WIDTHS)


def _add_study(book: StudyBook, part: StudyPart, comparison: MethodComparison, report: StudyReport) -> None:
    headline = results.format_headline(comparison)
    book.add_conclusion(results.list_conclusions(comparison), headline, _build_stored_formula(headline))
    sheet = part.add_sheet("Statistics", _WIDTHS, _STORED_NOTE)
    replicate_cells = _add_specimens(part, comparison)
    _add_settings(part, sheet, comparison, replicate_cells)
    formulas.add_sums(part, comparison)
    formulas.add_jackknife(part, comparison)
    _add_regressions(part, sheet, comparison)
    _add_agreement(part, sheet, comparison)
    _add_charts(part, comparison, report)
    if left_out := results.build_left_out_table(comparison):
        part.add_table_sheet("Left out", "Rows of the file that are not used in full.", "omitted", left_out)


def _build_stored_formula(value: float | str) -> Formula | None:
    return Formula(t"IF({cal.edited},{STALE},{value})") if isinstance(value, str) or isfinite(value) else None


def _add_specimens(part: StudyPart, comparison: MethodComparison) -> dict[str, list[Formula]]:
    """Add the sheet of inputs, and return the references to a row's replicates of x and of y."""
    pairs, row, agreement, percent = comparison.pairs, part.row, comparison.agreement, comparison.percent_agreement
    inputs, cells = [], {}
    for axis, label, replicates in (("x", pairs.x_label, pairs.x_replicates), ("y", pairs.y_label, pairs.y_replicates)):
        fields = [
            Field(f"{axis}_result{number}", f"{axis}, replicate {number}" if len(replicates.T) > 1 else label, values)
            for number, values in enumerate(replicates.T, 1)
        ]
        inputs += fields
        cells[axis] = [row[f"pair_{field.key}"] for field in fields]
    is_complete = t"COUNT({cells['x']})*COUNT({cells['y']})>0"
    columns: dict[str, tuple[str, FloatArray, Expression]] = {
        "x": ("x", comparison.x, t'IF({is_complete},AVERAGE({cells["x"]}),"")'),
        "y": ("y", comparison.y, t'IF({is_complete},AVERAGE({cells["y"]}),"")'),
        "mean": ("Mean of x and y", agreement.means, t'IF({is_complete},({row.pair_x}+{row.pair_y})/2,"")'),
        "difference": ("y − x", agreement.differences, t'IF({is_complete},{row.pair_y}-{row.pair_x},"")'),
    }
    if percent:
        relative = t'IF(N({row.pair_mean})>0,100*{row.pair_difference}/{row.pair_mean},"")'
        columns["percent"] = ("y − x (% of mean)", percent.differences, relative)
    derived = [Field(key, label, values) for key, (label, values, _) in columns.items()]
    table = ResultTable([Field("name", "Specimen", pairs.names, "text"), *inputs, *derived])
    note = f"x is {pairs.x_label}; y is {pairs.y_label}. Clear a specimen's shaded cells to leave it out."
    column_formulas = {key: formula for key, (*_, formula) in columns.items()}
    part.add_table_sheet("Specimens", note, "pair", table, column_formulas, [field.key for field in inputs])
    return cells


def _add_settings(part: StudyPart, sheet: Sheet, comparison: MethodComparison, cells: dict[str, list[Formula]]) -> None:
    ratio, source = comparison.regressions[DEMING].error_ratio, comparison.error_ratio_source
    if source == FROM_REPLICATES:
        ratio_cell = part.build_cell("error_ratio", ratio, formulas.add_replicate_ratio(part, comparison, cells))
    else:
        ratio_cell = part.build_input("error_ratio", ratio)
    sheet.add_row(Cell("Specimens, n"), part.build_cell("n", len(comparison.y), t"COUNT({part.cal.pair_x})", "count"))
    sheet.add_row(Cell(ERROR_RATIO_LABEL), ratio_cell, Cell(f"  {source}", "note", span=2))
    if linearity := comparison.regressions[PASSING_BABLOK].linearity:
        p = part.build_cell("linearity_p", linearity.p, _build_stored_formula(linearity.p), "probability")
        sheet.add_row(Cell("Cusum test of linearity, p"), p)


def _add_headings(sheet: Sheet, title: str, label: str, confidence: float) -> None:
    sheet.add_gap()
    labels = (title, label, "Standard error", *format_limit_headings(confidence))
    sheet.add_row(*build_headings(*labels, numeric=range(1, len(labels))))


def _add_estimate(
    part: StudyPart, sheet: Sheet, label: str, name: str, estimate: IntervalEstimate, live: EstimateFormulas | None
) -> None:
    """Add a row whose cells are named `name`, `name`_se, `name`_lower and `name`_upper."""
    cell_formulas: Sequence[Expression | None] = list(map(_build_stored_formula, estimate))
    if live:
        value, margin = part.cal[name], t"{live.t}*{part.cal[f'{name}_se']}"
        cell_formulas = (live.value, live.standard_error, t"{value}-{margin}", t"{value}+{margin}")
    has_error = isfinite(estimate.standard_error)
    is_narrow = estimate.upper - estimate.lower < abs(estimate.value) / 100  # four digits could make the limits equal
    plain_style = ("ratio" if name.endswith("slope") else "figure") if is_narrow else "concentration"
    styles = ("estimate", "uncertainty", "estimate", "estimate") if has_error else (plain_style,) * 4
    cells = zip(("", "_se", "_lower", "_upper"), estimate, cell_formulas, styles, strict=True)
    sheet.add_row(
        Cell(label), *[part.build_cell(name + end, value, formula, style) for end, value, formula, style in cells]
    )


def _build_name(regression: str) -> str:
    return regression.lower().replace(" ", "_").replace("-", "_")


def _add_regressions(part: StudyPart, sheet: Sheet, comparison: MethodComparison) -> None:
    blocks: list[tuple[str, str, str, float | None]] = [
        ("Proportional difference", "Slope", "slope", None),
        ("Constant difference", "Intercept", "intercept", 0),
        *[
            (f"At the decision level {level:.10g}", "Bias, y − x", f"bias{number}", level)
            for number, level in enumerate(comparison.decision_levels, 1)
        ],
    ]
    for index, (title, label, key, level) in enumerate(blocks):
        _add_headings(sheet, title, label, comparison.confidence)
        for name, regression in comparison.regressions.items():
            estimate = (regression.slope, regression.intercept, *regression.biases)[index]
            live = _LIVE_REGRESSIONS[name](part, level) if name in _LIVE_REGRESSIONS else None
            _add_estimate(part, sheet, name, f"{_build_name(name)}_{key}", estimate, live)


def _add_agreement(part: StudyPart, sheet: Sheet, comparison: MethodComparison) -> None:
    blocks = (("difference", "y − x", comparison.agreement), ("percent", "% of mean", comparison.percent_agreement))
    for key, label, agreement in blocks:
        if agreement:
            _add_headings(sheet, "Bland-Altman", label, comparison.confidence)
            live = formulas.list_agreement_formulas(part, part.cal[f"pair_{key}"])
            names = (f"{key}_{each}" for each in ("bias", "low_limit", "high_limit"))
            estimates = results.list_agreement_estimates(agreement)
            for row in zip(results.AGREEMENT_QUANTITIES, names, estimates, live, strict=True):
                _add_estimate(part, sheet, *row)


def _add_charts(part: StudyPart, comparison: MethodComparison, report: StudyReport) -> None:
    """Each line spans the live range of its points. That of a stored regression disappears after an edit."""
    (scatter, differences), own, row, basis = report.charts, part.cal, part.row, _build_name(comparison.basis.name)
    fitted = t"{own[f'{basis}_intercept']}+{own[f'{basis}_slope']}*{row.end_x}"
    part.add_hidden_columns(
        "end",
        is_upper=([0, 1], None),
        x=(scatter.series[1].x, t"IF({row.end_is_upper}=1,MAX({own.pair_x}),MIN({own.pair_x}))"),
        fitted=(scatter.series[1].y, fitted),
        mean=(differences.series[1].x, t"IF({row.end_is_upper}=1,MAX({own.pair_mean}),MIN({own.pair_mean}))"),
    )
    lines = [("end_mean", f"difference_{each}") for each in ("bias", "low_limit", "high_limit")]
    for chart, names in (
        (scatter, [("pair_x", "pair_y"), ("end_x", "end_fitted"), ("end_x", "end_x")]),
        (differences, [("pair_mean", "pair_difference"), *lines]),
    ):
        sources = {series.label: SeriesSource(*each) for series, each in zip(chart.series, names, strict=True)}
        part.add_chart(part.overview, chart, sources, 230)

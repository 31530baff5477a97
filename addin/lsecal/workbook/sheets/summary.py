"""The Summary sheet: verdict, equation, statistics, charts, audit record and signatures."""

from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest
from math import isinf, nan

from lsecal.common.errors import UndefinedResultError, evaluate_or_nan
from lsecal.common.version import __version__
from lsecal.core.calibration.diagnostics import FINDING, format_finding_names
from lsecal.core.method.detection_limits import FAR_BELOW_NOTE
from lsecal.core.regression.equation import format_equation
from lsecal.core.regression.errors_in_variables.calibration_line import YorkLine
from lsecal.core.regression.fit import MAX_EFFICIENCY_SLOPE
from lsecal.core.regression.inference import (
    Estimate,
    compute_efficiency_limits,
    estimates,
    format_confidence,
    format_limit_headings,
    has_ct_slope,
)
from lsecal.workbook.formulas.calibration.variance import build_curve_variance
from lsecal.workbook.formulas.curves import CurveFormulas
from lsecal.workbook.formulas.layout import WorkbookLayout
from lsecal.workbook.formulas.results import STALE, FormulaBuilder, WorkbookPart
from lsecal.workbook.formulas.text import DIGITS, build_equation_formula, join_flags
from lsecal.workbook.paper import PRINT_SCALE
from lsecal.workbook.reporting.summary import add_sample_results
from lsecal.workbook.sheets.diagnostics import list_check_names
from lsecal.workbook.sheets.labels import (
    append_x_unit,
    build_headings,
    create_sheet,
    format_r2_qualifier,
    format_report_title,
    list_x_labels,
)
from lsecal.workbook.sheets.limits import build_far_below_test
from lsecal.workbook.sheets.samples import OPEN_LIMIT
from lsecal.workbook.sheets.verdict import add_verdict_headline
from lsecal.workbook.sheets.york import list_york_statistics
from lsecal.xlsx.cells import Cell
from lsecal.xlsx.charts import Chart
from lsecal.xlsx.formula import Formula, cal
from lsecal.xlsx.printing import compute_page_size
from lsecal.xlsx.sheet import Sheet

_WIDTHS = (21, 15, 15, 15, 15, 15, 15)
_MAX_HEIGHT_ABOVE_STACKED_CHARTS = 275  # points; beyond this the charts are side by side, so that the page fits
_MIN_ADJACENT_CHART_HEIGHT, _MAX_ADJACENT_CHART_HEIGHT = 202, 283
_RESERVED_HEIGHT = 300  # points for the record, the sign-off, and the extra height of headlines and wrapped rows
_DESIGN_ENTRY_COUNT = 4  # the statistics that precede those of least squares
_MAX_NAME_LENGTH = 2000  # of a method; a formula holds 8,192 characters
_UNDEFINED_ESTIMATE = Estimate("", *[nan] * 6)


def build_summary_part(curve: CurveFormulas, charts: Sequence[Chart], created: datetime) -> WorkbookPart:
    layout, builder, name = curve.layout, FormulaBuilder(curve.layout), curve.layout.curve.name
    subtitle = f"{name}: " * bool(name) + f"{layout.curve.y_label} against {', '.join(list_x_labels(layout))}"
    sheet = create_sheet(layout, "Summary", _WIDTHS, subtitle, format_report_title(layout))
    if layout.rule_choices:
        add_verdict_headline(sheet, builder, curve)
    if layout.is_addition:
        _add_standard_addition(sheet, builder, curve)
    add_sample_results(sheet, builder, curve)
    parts = layout.model.build_equation_parts(layout.x_count)
    text = layout.evaluate(lambda: format_equation(parts, curve.coefficients, DIGITS), "")
    formula = build_equation_formula(parts, [cal[name] for name in curve.names])
    sheet.add_row(
        builder.build_result("equation", text, formula, "headline", span=len(_WIDTHS)), lines=1 + (len(text) > 50)
    )
    sheet.add_gap()
    _add_coefficients(sheet, builder, curve)
    sheet.add_gap()
    entries = _list_statistics(builder, curve)
    half = -(-len(entries) // 2)
    for left, right in zip_longest(entries[:half], entries[half:]):
        sheet.add_row(
            Cell(left[0], span=2), left[1], *([Cell(right[0], "text-apart", span=3), right[1]] if right else [])
        )
    if layout.is_calibration:
        sheet.add_row(Cell("Diagnostics", span=2), _build_findings(builder))
    if layout.has_limits:
        sheet.add_row(_build_limit_warning(builder))
    if sheet.compute_height_above(sheet.row) > _MAX_HEIGHT_ABOVE_STACKED_CHARTS:
        # The row count is used instead of the height, so that no flag's text changes the record's address.
        free_height = compute_page_size(False, PRINT_SCALE)[1] - sheet.row * sheet.row_points - _RESERVED_HEIGHT
        height = min(max(free_height, _MIN_ADJACENT_CHART_HEIGHT), _MAX_ADJACENT_CHART_HEIGHT)
        sheet.add_charts([chart._replace(height=height) for chart in charts], spans=(4, 3))
    else:
        for chart in charts:
            sheet.add_chart(chart)
    _add_record(sheet, builder, created)
    return builder.build_part(sheet)


def _build_interval(builder: FormulaBuilder, name: str, estimate: Estimate, t: Formula | None = cal.t) -> list[Cell]:
    """Without a coverage factor `t`, the limits are stored values."""
    half_width = t and t"{t}*{cal[f'se_{name}']}"
    lower, upper = (OPEN_LIMIT if isinf(limit) else limit for limit in (estimate.lower, estimate.upper))
    return [
        builder.build_result(f"lower_{name}", lower, half_width and t"{cal[name]}-{half_width}", "estimate"),
        builder.build_result(f"upper_{name}", upper, half_width and t"{cal[name]}+{half_width}", "estimate"),
    ]


def _get_addition_estimate(layout: WorkbookLayout) -> Estimate:
    try:
        concentration, error, lower, upper = layout.calibration.addition
    except UndefinedResultError:
        return _UNDEFINED_ESTIMATE
    return Estimate("", concentration, layout.set_zero_if_exact(error), nan, nan, lower, upper)


def _add_standard_addition(sheet: Sheet, builder: FormulaBuilder, curve: CurveFormulas) -> None:
    layout = curve.layout
    estimate = layout.evaluate(lambda: _get_addition_estimate(layout), _UNDEFINED_ESTIMATE)
    labels = ("Result", "Standard error", *format_limit_headings(layout.method.confidence))
    sheet.add_row(Cell("By standard addition", "heading-left", span=3), *build_headings(*labels, numeric=range(4)))
    error = t"{cal.reading_s}*SQRT({build_curve_variance(curve, t'-{cal.addition}')})/ABS({cal.slope})"
    sheet.add_row(
        Cell(append_x_unit(layout, "Concentration in the measured solution"), "word", span=3),
        builder.build_result(
            "addition", estimate.value, t"IF({cal.flat},NA(),{cal.intercept}/{cal.slope})", "total-estimate"
        ),
        builder.build_result("se_addition", estimate.standard_error, error, "uncertainty"),
        *_build_interval(
            builder, "addition", estimate, None if layout.method.uses_inversion_interval else cal.reading_t
        ),
    )
    sheet.add_gap()


def _list_estimates(curve: CurveFormulas) -> list[Estimate]:
    """Return the coefficients and derived quantities as the formulas give them."""
    layout = curve.layout
    if layout.is_template:
        return [_UNDEFINED_ESTIMATE._replace(name=label) for label in curve.labels]
    rows = estimates(layout.fit, layout.method.confidence)
    rows = [e if value is None else e._replace(value=value) for e, value in zip_longest(rows, curve.coefficients)]
    if layout.fit.is_exact:
        return [
            Estimate(e.name, e.value, 0 * e.standard_error, nan, nan, *[e.value + 0 * e.standard_error] * 2)
            for e in rows
        ]
    return rows


def _add_coefficients(sheet: Sheet, builder: FormulaBuilder, curve: CurveFormulas) -> None:
    limit_labels = format_limit_headings(curve.layout.method.confidence)
    sheet.add_row(
        *build_headings("Coefficient", "Value", "Standard error", "t", "p", *limit_labels, numeric=range(1, 7))
    )
    for i, estimate in enumerate(_list_estimates(curve)):
        is_coefficient, label = i < len(curve.names), estimate.name
        name, variance = (
            (curve.names[i], curve.build_coefficient_variance(i)) if is_coefficient else (f"derived_{i}", None)
        )
        sheet.add_row(
            Cell(label if label.startswith("x") else label[0].upper() + label[1:]),
            builder.build_result(
                None if is_coefficient else name, estimate.value, cal[name] if is_coefficient else None, "estimate"
            ),
            builder.build_result(
                f"se_{name}", estimate.standard_error, variance and t"{cal.s}*SQRT({variance})", "uncertainty"
            ),
            builder.build_result(f"t_{name}", estimate.t, t"{cal[name]}/{cal[f'se_{name}']}", "statistic"),
            builder.build_result(None, estimate.p, t"TDIST(ABS({cal[f't_{name}']}),{cal.df},2)", "probability"),
            *_build_interval(builder, name, estimate),
        )


def _list_statistics(builder: FormulaBuilder, curve: CurveFormulas) -> list[tuple[str, Cell]]:
    layout, build = builder.layout, builder.build_result
    adjusted = t"{cal.r2}-(1-{cal.r2})*{layout.coefficient_count - layout.model.constant}/{cal.df}"
    entries = [
        ("Model", Cell(layout.model.name, "general", name="model")),
        ("Weighting", Cell(layout.weighting.name, "general", Formula(t'{cal.weighting}&""'))),
        ("Points in the fit, n", build(None, lambda: layout.fit.n, cal.n, "count")),
        ("Degrees of freedom", build(None, lambda: layout.fit.df, cal.df, "count")),
        ("Residual SD, s", build(None, lambda: layout.set_zero_if_exact(layout.fit.residual_sd), cal.s, "statistic")),
        ("R²" + format_r2_qualifier(layout), build(None, lambda: layout.fit.r2, cal.r2, "ratio")),
        ("Adjusted R²", build("adj_r2", lambda: layout.fit.adj_r2, adjusted, "ratio")),
    ]
    if not layout.model.constant:
        entries.append(("R², about the mean", build(None, lambda: layout.fit.r2_centred, t"1-{cal.ss_res}/{cal.syy}")))
    if layout.is_line:
        correlation = t"{cal.sxy}/SQRT({cal.sxx})/SQRT({cal.syy})"
        entries.append(("Correlation, r", build("correlation", lambda: layout.fit.r, correlation, "ratio")))
    if not layout.is_template and has_ct_slope(layout.fit):
        entries += _list_efficiency(builder)
    entries.append(("F", build(None, lambda: nan if layout.fit.is_exact else layout.fit.f, cal.f, "statistic")))
    entries.append(("p of F", build(None, lambda: nan if layout.fit.is_exact else layout.fit.p, cal.p, "probability")))
    if isinstance(line := layout.evaluate(lambda: layout.fit, None), YorkLine):
        entries[_DESIGN_ENTRY_COUNT:] = list_york_statistics(builder, line)
    if layout.has_samples:
        rse = build(None, lambda: layout.calibration.rse, cal.rse, "percent", curve.inverse_status)
        entries += [
            ("Relative standard error, RSE (%)", rse),
            (
                append_x_unit(layout, "Range, from"),
                build(None, lambda: layout.calibration.range.low, cal.low, "general"),
            ),
            (
                append_x_unit(layout, "Range, to"),
                build(None, lambda: layout.calibration.range.high, cal.high, "general"),
            ),
        ]
    for kind in ("lod", "loq") * layout.has_limits:
        limit = None if layout.is_template else getattr(layout.calibration, kind)
        entries.append(
            (append_x_unit(layout, kind.upper()), build(None, limit and limit.value, cal[kind], "statistic"))
        )
        entries.append(
            (f"{kind.upper()} method", build(None, limit and limit.method, cal[f"{kind}_method"], "general"))
        )
    return entries


def _list_efficiency(builder: FormulaBuilder) -> list[tuple[str, Cell]]:
    """Return the amplification efficiency of a fit of Ct, with the limits that those of the slope give."""
    fit, confidence = builder.layout.fit, builder.layout.method.confidence
    efficiency = evaluate_or_nan(lambda: fit.efficiency)
    limits = compute_efficiency_limits(fit, confidence)
    labels = [
        "Efficiency, if y is Ct (%)",
        *[f"Efficiency, {label.lower()}" for label in format_limit_headings(confidence)],
    ]
    entries = []
    for label, prefix, value in zip(labels, ("", "lower_", "upper_"), (efficiency, *limits), strict=True):
        slope = cal[f"{prefix}slope"]
        formula = t"IF(MAX({slope}+0,{cal.slope})<{MAX_EFFICIENCY_SLOPE},100*(10^(-1/{slope})-1),NA())"
        entries.append((label, builder.build_result(f"{prefix}efficiency", value, formula, "percent")))
    return entries


def _build_limit_warning(builder: FormulaBuilder) -> Cell:
    layout, text = builder.layout, f"The LOD or LOQ is {FAR_BELOW_NOTE}."
    limits = layout.evaluate(lambda: (layout.calibration.lod, layout.calibration.loq), ())
    formula = Formula(t'IF(OR({build_far_below_test(cal.lod)},{build_far_below_test(cal.loq)}),{text},"")')
    return Cell(
        text * any(limit.is_far_below_standards for limit in limits), "note", formula, "limit_warning", len(_WIDTHS)
    )


def _build_findings(builder: FormulaBuilder) -> Cell:
    """List the diagnostic findings, so that the person who signs this page sees them."""
    layout, prefix, none = builder.layout, "Findings: ", "No findings"
    names = layout.evaluate(lambda: format_finding_names(layout.calibration.findings), "")
    flags = [(t"{cal[f'check_{i}']}={FINDING}", name.lower()) for i, name in enumerate(list_check_names(layout))]
    listed = t"IF(OR({[condition for condition, _ in flags]}),{prefix}&{join_flags(flags, ', ')},{none})"
    formula = t"IF({cal.check_0}={STALE},{STALE},{listed})"
    return builder.build_result("findings", prefix + names if names else none, formula, "word", span=len(_WIDTHS) - 2)


def _add_record(sheet: Sheet, builder: FormulaBuilder, created: datetime) -> None:
    layout, curve, method, span = builder.layout, builder.layout.curve, builder.layout.method, len(_WIDTHS) - 1
    for name, text in (("title", format_report_title(layout)), ("curve_name", curve.name), ("unit", curve.x_unit)):
        builder.rows.append([Cell(name), Cell(text, name=name)])  # for cover placeholders
    sheet.add_closing_section("Record")
    if layout.is_template:
        for label in ("Analyte and units", "Method"):
            sheet.add_row(Cell(label), Cell(None, "input-text", span=span))
        sheet.add_row(Cell("Template"), Cell(f"lsecal {__version__}", span=span))
    else:
        prefix = f"{method.name[:_MAX_NAME_LENGTH]}: " * bool(method.name) + f"model {layout.model.name}, weighting "
        suffix = f", confidence {format_confidence(method.confidence)}"
        suffix += "".join(f", rules {r.name}" for r in layout.rule_choices) + ", extrapolating" * method.extrapolate
        formulas = {"method": Formula(t"{prefix}&{cal.weighting}&{suffix}")}
        for label, name, text in (
            ("Source file", "source", curve.source.file_name),
            ("SHA-256", "source_hash", curve.source.sha256),
            ("Columns", "columns", curve.source.columns),
            ("Unused columns", "unused_columns", ", ".join(curve.source.unused_columns)),
            ("Method", "method", prefix + layout.weighting.name + suffix),
            ("Written", "written", f"{created:%Y-%m-%d %H:%M:%S %z} by lsecal {__version__}"),
        ):
            if text:
                sheet.add_row(Cell(label), Cell(text, formula=formulas.get(name), name=name, span=span))
        formula = Formula(t'IF({cal.edited},"CHANGED since they were imported","As imported")')
        sheet.add_row(Cell("Inputs"), Cell("As imported", formula=formula, name="inputs", span=span))
    for role in ("Analyst", "Reviewer"):
        date = [Cell("   Date", "plain"), Cell(None, "signature", span=2)]
        sheet.add_row(Cell(role, "plain"), Cell(None, "signature", span=3), *date, lines=2)

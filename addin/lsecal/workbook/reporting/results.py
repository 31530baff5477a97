"""The Results sheet: the formulas of `core.calibration.reporting.reported_results`."""

from collections.abc import Mapping

import numpy as np

from lsecal.core.calibration.flags import SampleFlag
from lsecal.core.calibration.reporting.reported_results import QUALIFIERS, ReportedResults
from lsecal.core.method.reporting_options import format_bounds
from lsecal.results.run_tables import build_result_table
from lsecal.workbook.formulas.calibration.inversion import build_range_tests
from lsecal.workbook.formulas.curves import CurveFormulas
from lsecal.workbook.formulas.inputs import Inputs, add_inputs
from lsecal.workbook.formulas.layout import WorkbookLayout
from lsecal.workbook.formulas.results import (
    FIT_STATUS,
    INPUTS_STATUS,
    STALE,
    FormulaBuilder,
    TableBuilder,
    WorkbookPart,
)
from lsecal.workbook.reporting.concentrations import (
    build_below_test,
    build_measured_factor,
    reference_replicates,
    subtract_blank,
)
from lsecal.workbook.reporting.constants import INFINITY, build_constants, clip_infinity, create_sample_table
from lsecal.workbook.reporting.qc.checks import has_run_qc_formulas
from lsecal.workbook.reporting.rounding import add_rounding, can_format
from lsecal.workbook.sheets.labels import create_sheet
from lsecal.xlsx.cells import Column
from lsecal.xlsx.formula import ROW_NUMBER, Expression, Formula, Operand, cal, join_operands, row
from lsecal.xlsx.sheet import Sheet, compute_column_width

# input column -> (its field of Conversion, the flag of an invalid entry)
_PREPARATION = {
    "sample_mass": ("sample_weights", SampleFlag.NO_SAMPLE_WEIGHT),
    "final_volume": ("final_volumes", SampleFlag.NO_FINAL_VOLUME),
    "percent_solids": ("percent_solids", SampleFlag.NO_PERCENT_SOLIDS),
}


def has_result_formulas(curve: CurveFormulas) -> bool:
    """Return whether formulas give the reported results."""
    layout = curve.layout
    if not (layout.has_results and curve.has_inverse and (not layout.has_run_qc or has_run_qc_formulas(curve))):
        return False
    reported = layout.calibration.reported
    limits = map(reported.rounding.format_limit, set(reported.reporting_limits.tolist()))
    return can_format([*reported.reported, *limits, *[mean.reported for mean in reported.means]])


def _list_preparation_names(layout: WorkbookLayout) -> list[str]:
    conversion = layout.calibration.reported.conversion
    return [name for name, (field, _) in _PREPARATION.items() if getattr(conversion, field) is not None]


def _build_validity_test(name: str) -> Expression:
    maximum = 100 if name == "percent_solids" else INFINITY
    return t"IF(ISNUMBER({row[name]}),AND({row[name]}>0,{row[name]}<={maximum}),FALSE)"


def build_result_flags(layout: WorkbookLayout) -> dict[SampleFlag, Operand]:
    """Give the conditions of the flags that depend on the preparation and the specification."""
    names = _list_preparation_names(layout)
    conditions: dict[SampleFlag, Operand] = {_PREPARATION[n][1]: t"NOT({_build_validity_test(n)})" for n in names}
    if layout.method.specification:
        (low, high), value = clip_infinity(layout.method.specification).tolist(), row.result_rounded
        is_less, is_greater = (t"{row.result_sign}={sign}" for sign in "<>")
        fails = t"IF({is_less},{value}<={low},IF({is_greater},{value}>={high},OR({value}<{low},{value}>{high})))"
        passes = t"AND(IF({is_less},{low <= 0},{value}>={low}),IF({is_greater},{high == INFINITY},{value}<={high}))"
        conditions[SampleFlag.OUT_OF_SPECIFICATION] = t"IF(ISNUMBER({value}),{fails},FALSE)"
        conditions[SampleFlag.SPECIFICATION_NOT_JUDGED] = t"IF(ISNUMBER({value}),NOT(OR({fails},{passes})),TRUE)"
    return conditions


def build_results_part(curve: CurveFormulas) -> WorkbookPart:
    """Build the sheet, with a row per row of the Samples sheet and then the means of several preparations."""
    layout, builder, table = curve.layout, FormulaBuilder(curve.layout), create_sample_table(curve.layout)
    reported, preparation = layout.calibration.reported, layout.curve.samples.preparation
    headings = {
        "sample_mass": f"Sample weight ({preparation.weight_unit})".removesuffix(" ()"),
        "final_volume": f"Final volume ({preparation.volume_unit})".removesuffix(" ()"),
        "percent_solids": "% solids",
    }
    inputs = [
        table.build_input(name, headings[name], getattr(reported.conversion, _PREPARATION[name][0]))
        for name in _list_preparation_names(layout)
    ]
    if inputs:
        add_inputs(builder, "preparation", Inputs((), inputs))
    is_live, values, unit = has_result_formulas(curve), layout.tabulate(build_result_table), reported.conversion.unit
    formulas, status = (_add_results(builder, table, reported), FIT_STATUS) if is_live else ({}, INPUTS_STATUS)
    names = [name or f"Sample {i}" for i, name in enumerate(reported.names, 1)]
    columns = [table.build_unguarded("result_sample", names, t'IFERROR({row.sample}&"","")', heading="Sample"), *inputs]
    for name, key, heading, style in (
        ("result", "result", "Unrounded", "figure"),
        ("result_text", "reported", f"Result ({unit})".removesuffix(" ()"), "total-text"),
        ("qualifier", "qualifier", "Qualifier", "text"),
        ("result_limit", "limit_text", "Reporting limit", "general"),
    ):
        columns.append(table.build_result(name, values[key], formulas.get(name), heading, style, status=status))
    columns.append(table.build_unguarded("result_flag", values["flag"], row.flag, heading="Flag"))

    widths = [compute_column_width(names, 14, 24), *[10] * len(inputs), 12, 13, 10, 11]
    sheet = create_sheet(layout, "Results", [*widths, max(105 - sum(widths), 20)], _format_subtitle(layout))
    sheet.add_line(". ".join(f"{letter}: {meaning}" for letter, meaning in QUALIFIERS.items()) + ".", "plain")
    if reported.means:
        _add_means(sheet, builder, is_live)
    sheet.add_gap()
    sheet.add_table(columns, repeat_heading=not reported.means)
    return builder.build_part(sheet)


def _format_subtitle(layout: WorkbookLayout) -> str:
    reported, names = layout.calibration.reported, _list_preparation_names(layout)
    terms = {
        "final_volume": " × final volume",
        "sample_mass": " / sample weight",
        "percent_solids": " / (% solids / 100)",
    }
    text = "Result = concentration" + "".join(term for name, term in terms.items() if name in names)
    text += f" × {reported.conversion.scale:.10g}" * (reported.conversion.scale != 1)
    figures, decimals, mode, _ = reported.rounding
    digits = [f"{figures} significant figures"] * bool(figures) + [f"{decimals} decimals"] * (decimals is not None)
    text += f", rounded {mode} to {' and at most '.join(digits)}.".replace(" 1 decimals", " 1 decimal")
    for label, setting in (("Unit weight", layout.method.unit_weight), ("Label claim", layout.method.label_claim)):
        text += f" {label}: {setting}." * bool(setting)
    if specification := layout.method.specification:
        text += f" Specification: {format_bounds(*specification, reported.conversion.unit)}."
    return text


def _build_preparation_factor(layout: WorkbookLayout) -> Expression:
    names, factor = _list_preparation_names(layout), Formula(layout.calibration.reported.conversion.scale)
    if "final_volume" in names:
        factor = Formula(t"{factor}*{row.final_volume}")
    if "sample_mass" in names:
        factor = Formula(t"{factor}/{row.sample_mass}")
    if "percent_solids" in names:
        factor = Formula(t"{factor}/({row.percent_solids}/100)")
    return t"IF(AND({[True, *map(_build_validity_test, names)]}),{factor},NA())"


def _add_results(builder: FormulaBuilder, table: TableBuilder, reported: ReportedResults) -> Mapping[str, Expression]:
    """Add the hidden columns, and return the formulas of the visible ones by name."""
    layout, method, estimate, factor = builder.layout, builder.layout.method, row.estimate, row.preparation_factor
    signs = [text[0] if text.startswith(("<", ">")) else "" for text in reported.reported]
    is_number = np.array([bool(text) and not sign for text, sign in zip(reported.reported, signs, strict=True)])
    is_below_range, is_above_range = (
        t"AND(ISNUMBER({row.measured}),{test})" for test in build_range_tests(row.measured)
    )
    is_above, is_lowest = t"OR({is_above_range},{estimate}={INFINITY})", t"{estimate}={-INFINITY}"
    threshold = method.mdl or method.reporting_limit or (None if method.extrapolate else cal.reporting_limit)
    is_low = t"OR({is_lowest},{False if threshold is None else build_below_test(layout, threshold)})"
    is_known, has_concentration = t"COUNT({estimate},{factor})=2", t"ISNUMBER({row.concentration})"
    sign = t'IF({is_known},IF({is_above},IF({has_concentration},"",">"),IF({is_low},"<","")),"")'
    builder.add_table(
        table.build_result("preparation_factor", reported.factors, _build_preparation_factor(layout)),
        table.build_result("result_sign", signs, sign),
        table.build_result("is_number", is_number * 1, t'IF(AND({is_known},{row.result_sign}=""),1,0)', default=0),
    )

    measured_factor, is_unsolved = (
        build_measured_factor(layout),
        t"AND({is_lowest},COUNT({reference_replicates(layout)})>0)",
    )
    lower = t"IF({is_unsolved},MAX({cal.low},{cal.reporting_limit}+0),{cal.reporting_limit})*{measured_factor}"
    upper = subtract_blank(layout, t"{cal.high}*{measured_factor}")
    limit = t'IF({row.result_sign}="<",{lower},IF({row.result_sign}=">",{upper},NA()))*{factor}'
    value, is_limit = t"IF({row.is_number}=1,{row.result},{limit})", t'{row.result_sign}<>""'
    text = add_rounding(builder, table, "result", reported.values, value, (list(map(bool, signs)), is_limit))
    limit = t"{cal.reporting_limit}*{measured_factor}*{factor}"
    is_estimated = t"OR({build_below_test(layout, cal.reporting_limit)},{is_below_range})"
    letters = {"J": is_estimated, "E": is_above} | ({"B": t"{row.has_failed_blank}=1"} if layout.has_run_qc else {})
    qualifiers = join_operands("&", [t'IF({test},{letter},"")' for letter, test in letters.items()])
    return {
        "result": t"IF({has_concentration},{row.concentration},IF({row.is_number}=1,{estimate},NA()))*{factor}",
        "result_text": t"{row.result_sign}&{text}",
        "qualifier": t'IF({row.is_number}=1,{qualifiers},IF({row.result_sign}="<",{"U" * bool(method.mdl)},""))',
        "result_limit": add_rounding(
            builder, table, "limit", reported.reporting_limits, limit, ([True] * len(signs), True)
        ),
    }


def _add_means(sheet: Sheet, builder: FormulaBuilder, is_live: bool) -> None:
    """The preparations of a sample are those that had its name on import, so a changed name outdates the means."""
    layout, reported = builder.layout, builder.layout.calibration.reported
    means, samples = reported.means, create_sample_table(layout)
    table, values, formulas = TableBuilder(layout, len(means)), np.array([mean.mean for mean in means]), {}
    status: Expression = INPUTS_STATUS
    if is_live:
        groups = np.zeros(len(reported.names), np.intp)
        for number, mean in enumerate(means, 1):
            groups[mean.sample_indices] = number
        numbers = np.where([text[:1] in ("", "<", ">") for text in reported.reported], 0, reported.result)
        builder.add_table(
            build_constants("mean_group", groups, samples.row_count),
            samples.build_result("result_number", numbers, t"IF({row.is_number}=1,{row.result},0)", default=0),
        )
        has_same_names = t'IFERROR(SUMPRODUCT(--({cal.sample}&""<>{cal.imported_sample}&""))=0,FALSE)'
        builder.add_unguarded("mean_state", "ok", t"IF({has_same_names},{FIT_STATUS},{STALE})", "")
        status, count = cal.mean_state, row.preparation_count
        counted, total = (t"SUMIF({cal.mean_group},{ROW_NUMBER},{c})" for c in (cal.is_number, cal.result_number))
        squares = t"SUMPRODUCT(({cal.mean_group}={ROW_NUMBER})*({cal.result_number}-{row.mean_result})^2)"
        formulas = {
            "mean_result": t"IF({counted}={count},{total}/{count},NA())",
            "mean_text": add_rounding(builder, table, "mean", values, row.mean_result, ([False] * len(means), False)),
            "preparation_cv": t"100*SQRT({squares}/({count}-1))/ABS({row.mean_result})",
        }
    columns = [
        Column("mean_sample", "Sample", [mean.name for mean in means], style="text"),
        Column("preparation_count", "n", [len(mean.sample_indices) for mean in means], style="count"),
    ]
    for name, results, heading, style in (
        ("mean_result", values, "Unrounded", "figure"),
        ("mean_text", [mean.reported for mean in means], "Mean", "total-text"),
        ("preparation_cv", [mean.cv for mean in means], "CV (%)", "percent"),
    ):
        columns.append(table.build_result(name, results, formulas.get(name), heading, style, status=status))
    sheet.add_section("The mean of each sample's preparations")
    sheet.add_table(columns)
    sheet.add_section("Each preparation")

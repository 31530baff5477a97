"""The verdict: each acceptance check, and the overall result."""

from collections.abc import Callable, Mapping

from lsecal.core.calibration import verdict as core
from lsecal.core.calibration.flags import FLAG_TEXTS
from lsecal.core.calibration.reporting.result_notes import RESULT_NOTES
from lsecal.core.calibration.run_qc.evaluation import format_unjudged_note
from lsecal.core.calibration.verdict import RELATIVE_TOLERANCE, Check
from lsecal.core.method.rules import (
    FAIL,
    INCOMPLETE,
    NOT_APPLICABLE,
    PASS,
    REVIEW,
    REVIEW_CHECK_KEY,
    Requirement,
    Rules,
    list_requirements,
)
from lsecal.workbook.formulas.calibration.acceptance import (
    QC_RATE_KEYS,
    Measure,
    add_measures,
    build_sample_count,
    get_verdict,
    has_verdict_formulas,
    select_verdict_status,
)
from lsecal.workbook.formulas.calibration.thresholds import NO_RULES, build_own_thresholds, get_threshold
from lsecal.workbook.formulas.curves import CurveFormulas
from lsecal.workbook.formulas.layout import OWN_RULES, WorkbookLayout
from lsecal.workbook.formulas.results import FIT_STATUS, INPUTS_STATUS, FormulaBuilder
from lsecal.workbook.formulas.text import substitute_text
from lsecal.workbook.reporting.qc.verdict_checks import add_suitability_measures, list_run_qc_checks
from lsecal.workbook.sheets.labels import build_headings
from lsecal.xlsx.cells import Cell
from lsecal.xlsx.formula import Expression, Formula, Operand, cal, join_operands, select_first
from lsecal.xlsx.sheet import Area, Sheet
from lsecal.xlsx.styles import SPARE

_SPANS = (4, 3, 1, 1, 1)
_NOTE = (
    "FAIL: a check is not met. INCOMPLETE: the run lacks the data for a check. REVIEW: a failing standard is still in "
    "the fit, or a sample needs attention. A standard or QC that is excluded or has no reading counts as failed. The "
    "verdict covers these checks only."
)


def add_verdict_headline(sheet: Sheet, builder: FormulaBuilder, curve: CurveFormulas) -> None:
    layout, status = curve.layout, select_verdict_status(curve)
    result = builder.build_result(None, lambda: get_verdict(layout).result, cal.verdict, "headline", status)
    text = layout.evaluate(lambda: f"Rules: {layout.rule_choices[0].name}. {get_verdict(layout).reason}", "")
    formula = t"{_select_by_rules(layout, lambda rules: f'Rules: {rules.name}. ')}&{cal.reason}"
    sheet.add_row(
        result, builder.build_result(None, text, formula, "lead", status, span=len(sheet.widths) - 1), lines=2
    )
    sheet.add_gap()


def add_verdict(sheet: Sheet, builder: FormulaBuilder, curve: CurveFormulas) -> None:
    layout = curve.layout
    add_verdict_headline(sheet, builder, curve)
    sheet.add_row(*build_headings("Rule", "Source", "Limit", "Found", "Result", numeric=(2, 3), spans=_SPANS))
    if has_verdict_formulas(curve):
        _add_calculated_checks(sheet, builder)
    else:
        verdict = get_verdict(layout)
        for check in verdict.checks:
            sheet.add_row(*_build_check_cells(builder, check, check, [None] * 5, INPUTS_STATUS))
        builder.add_result("verdict", verdict.result, None, INPUTS_STATUS)
        builder.add_result("reason", verdict.reason, None, INPUTS_STATUS)
    sheet.add_line(_NOTE, "note")
    if layout.is_template:
        sheet.add_section(
            f'Your own rules: choose "{OWN_RULES.name}" on the Standards sheet. An empty cell is not checked.'
        )
        sheet.add_table(build_own_thresholds(builder))


def _select_by_rules(layout: WorkbookLayout, get_value: Callable[[Rules], Operand]) -> Formula:
    """Give a value that depends on the rules, which a template selects in a drop-down list."""
    if not layout.is_template:
        return Formula(get_value(layout.rule_choices[0]))
    return select_first([(t"{cal.rules}={rules.name}", get_value(rules)) for rules in layout.rule_choices], "")


def _add_calculated_checks(sheet: Sheet, builder: FormulaBuilder) -> None:
    layout = builder.layout
    requirements: dict[str, dict[str, Requirement]] = {}  # check key -> rule set name -> requirement
    for rules in layout.rule_choices:
        for requirement in list_requirements(rules, layout.is_line):
            requirements.setdefault(requirement.key, {})[rules.name] = requirement
    checks = {check.key: check for check in layout.evaluate(lambda: get_verdict(layout).checks, ())}
    measures, top = add_measures(builder) | add_suitability_measures(builder), sheet.row
    # A template keeps the first rule set's checks together, so that the other sets' blank rows do not divide them.
    for key in sorted(requirements, key=lambda key: key == REVIEW_CHECK_KEY and not layout.is_template):
        formulas = _build_check_formulas(layout, requirements[key], measures[key])
        sheet.add_row(*_build_check_cells(builder, next(iter(requirements[key].values())), checks.get(key), formulas))
    for check, formulas in list_run_qc_checks(layout):
        sheet.add_row(*_build_check_cells(builder, check, check, formulas, FIT_STATUS))
    for name, column in (("check_rules", 1), ("check_results", sum(_SPANS))):
        sheet.areas[name] = Area(top, column, sheet.row - 1, column)
    _add_overall_result(builder)

    run_keys = [key for key, by_rules in requirements.items() if all(r.applies_to_run for r in by_rules.values())]
    is_unmet = [t'ISERROR(FIND("|"&{cal[f"_result_{key}"]}&"|",{f"||{PASS}|{NOT_APPLICABLE}|"}))' for key in run_keys]
    is_rejected = any(checks[key].result not in (PASS, NOT_APPLICABLE) for key in run_keys if key in checks)
    builder.add_result("is_run_rejected", is_rejected, t"OR({[False, *is_unmet]})")
    failures = [t"{cal[f'_result_{key}']}={FAIL}" for key in QC_RATE_KEYS if key in requirements]
    has_failed = any(checks[key].result == FAIL for key in QC_RATE_KEYS if key in checks)
    builder.add_result("has_failed_qcs", has_failed, t"OR({[False, *failures]})")


def _build_own_requirement(layout: WorkbookLayout, requirement: Requirement) -> list[Operand]:
    """Give the limit, rule text and limit text of a check under a template's own rules."""
    key, unit = requirement.key, f" {requirement.unit}".rstrip()
    if key in (REVIEW_CHECK_KEY, "qc_nominals"):
        tolerance = get_threshold(layout, "qc_tolerance" if key == "qc_nominals" else "tolerance")
        return [t'IF({tolerance}="","",0)', requirement.rule, requirement.limit_text]
    rule: Operand = requirement.rule
    if key == "standards_passing":
        usual, lowest = get_threshold(layout, "tolerance"), get_threshold(layout, "lowest_tolerance")
        rule = t'"Standards within ±"&{usual}&" %"&IF({lowest}={usual},""," (lowest ±"&{lowest}&" %)")'
    elif key == "qcs_passing":
        rule = t'"QCs within ±"&{get_threshold(layout, "qc_tolerance")}&" %"'
    return [get_threshold(layout, key), rule, t"{requirement.limit_text[:2]}&{get_threshold(layout, key)}&{unit}"]


def _build_check_formulas(
    layout: WorkbookLayout, by_rules: Mapping[str, Requirement], measure: Measure
) -> list[Operand]:
    """Give the rule, source, limit, value and result. In a template, all are "" for a check that is not in use."""
    first = next(iter(by_rules.values()))
    parts: dict[str, list[Operand]] = {name: [r.limit, r.rule, r.limit_text] for name, r in by_rules.items()}
    if layout.is_template and OWN_RULES.name in by_rules:
        parts[OWN_RULES.name] = _build_own_requirement(layout, by_rules[OWN_RULES.name])

    def select_part(index: int) -> Formula:
        return _select_by_rules(layout, lambda rules: parts[rules.name][index] if rules.name in parts else "")

    limit, found = select_part(0), cal[f"found_{first.key}"]
    is_met = (
        t"{found}>={limit}*(1-{RELATIVE_TOLERANCE})" if first.at_least else t"{found}<={limit}*(1+{RELATIVE_TOLERANCE})"
    )
    formulas: list[Operand] = [
        select_part(1),
        _select_by_rules(layout, lambda rules: rules.get_source(first.key)),
        select_part(2),
        t"IF({measure.applies},{measure.value},NA())",
        t"IF({measure.applies},IF(AND(ISNUMBER({found}),{is_met}),{PASS},{first.on_failure}),{measure.fallback})",
    ]
    return [t'IF({limit}="","",{formula})' for formula in formulas] if layout.is_template else formulas


def _build_check_cells(
    builder: FormulaBuilder,
    requirement: Requirement | Check,
    check: Check | None,
    formulas: list[Operand],
    status: Expression | None = None,
) -> list[Cell]:
    key, is_calculated = requirement.key, status is None
    names = (None, None, None, f"found_{key}" * is_calculated or None, f"_result_{key}" * is_calculated or None)
    values = (check.rule, check.source, check.limit_text, check.found, check.result) if check else [None] * 5
    styles = ("text", "text", "general", "ratio" if key == "min_r2" else _select_found_style(requirement), "word")
    suffix = SPARE * builder.layout.is_template  # the checks of the other rule sets stay blank
    guard = {} if status is None else {"status": status}
    return [
        builder.build_result(name, value, formula, style + suffix, span=span, **guard)
        for name, value, formula, style, span in zip(names, values, formulas, styles, _SPANS, strict=True)
    ]


def _select_found_style(requirement: Requirement | Check) -> str:
    return "percent" if requirement.unit or requirement.key == "qcs_per_samples" else "count"


def _build_reason(format_reason: Callable[[str, bool], str], subject: Expression, count: Expression) -> Expression:
    plural, singular = (substitute_text(format_reason("|", has_others), "|", subject) for has_others in (True, False))
    return t"IF({count}>1,{plural},{singular})"


def _add_overall_result(builder: FormulaBuilder) -> None:
    layout = builder.layout
    counts = {result: t"COUNTIF({cal.check_results},{result})" for result in (FAIL, INCOMPLETE, REVIEW, PASS)}
    no_rules = [(t'OR({cal.rules}={NO_RULES},{cal.rules}="")', "No verdict")] * layout.is_template
    result = select_first([*no_rules, *[(t"{count}>0", result) for result, count in counts.items()]], INCOMPLETE)
    builder.add_result("verdict", lambda: get_verdict(layout).result, result)

    def build_case(result: str, format_reason: Callable[[str, bool], str]) -> tuple[Operand, Operand]:
        rule = t"INDEX({cal.check_rules},MATCH({result},{cal.check_results},0))"
        return t"{counts[result]}>0", _build_reason(format_reason, rule, counts[result])

    cases: list[tuple[Operand, Operand]] = [
        (test, "Choose acceptance rules on the Standards sheet.") for test, _ in no_rules
    ]
    cases += [build_case(FAIL, core.format_failure_reason), build_case(INCOMPLETE, core.format_incomplete_reason)]
    if layout.has_standard_tolerance:
        name, count = t"INDEX({cal.label},MATCH(1,{cal.failing},0))", t"SUM({cal.failing})"
        cases.append((t"{count}>0", _build_reason(core.format_review_reason, name, count)))
    scope = t'" "&IF({cal.has_pooled_qcs},{core.NO_SAMPLES_WITH_QCS_NOTE},{core.NO_SAMPLES_NOTE})'
    passed = t'{core.PASS_REASON}&IF({build_sample_count(layout)}=0,{scope},"")'
    cases += [build_case(REVIEW, core.format_failure_reason), (t"{counts[PASS]}>0", passed)]
    reason = (
        t'{select_first(cases, core.NO_CHECK_REASON)}&IF(ISNUMBER({cal.dilution_limit})," "&{core.DILUTION_QC_NOTE},"")'
    )
    builder.add_result("reason", lambda: get_verdict(layout).reason, join_operands("&", [reason, *_list_notes(layout)]))


def _list_notes(layout: WorkbookLayout) -> list[Operand]:
    """Give the sentences that `Calibration.verdict` appends to the reason."""
    if layout.is_template:
        return []
    notes: list[Operand] = [*filter(None, [format_unjudged_note(layout.curve, layout.rule_choices[0])])]
    if layout.calibration.noted_result_counts and (layout.has_samples or layout.is_addition):
        flags = cal.addition_text if layout.is_addition else cal.flag
        for flag, singular, plural in RESULT_NOTES:
            count = t"SUMPRODUCT(--ISNUMBER(FIND({FLAG_TEXTS[flag]},{flags})))"
            notes.append(t'IF({count}=0,""," "&{count}&IF({count}>1,{plural},{singular}))')
    return notes

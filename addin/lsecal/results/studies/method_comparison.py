"""The tables, charts and conclusion of a method comparison."""

from collections.abc import Sequence
from math import floor, inf, log10

import numpy as np

from lsecal.core.regression.errors_in_variables.deming import ERROR_RATIO_LABEL
from lsecal.core.regression.inference import format_confidence, format_limit_headings
from lsecal.core.studies.agreement import Agreement
from lsecal.core.studies.method_comparison import DEMING, PASSING_BABLOK, IntervalEstimate, MethodComparison
from lsecal.results.studies.common import format_count
from lsecal.results.studies.report import StudyChart, StudyReport, StudySeries
from lsecal.results.table import Field, ResultTable

LINEARITY_ALPHA = 0.05
AGREEMENT_QUANTITIES = ("Bias (mean difference)", "Lower limit of agreement", "Upper limit of agreement")


def build_estimate_fields(estimates: Sequence[IntervalEstimate], confidence: float, label: str) -> list[Field]:
    """Return the fields `value`, `standard_error`, `lower` and `upper`."""
    labels = (label, "Standard error", *format_limit_headings(confidence))
    columns = np.array(estimates, np.float64).reshape(-1, len(labels)).T
    return [Field(*field) for field in zip(IntervalEstimate._fields, labels, columns, strict=True)]


def list_agreement_estimates(agreement: Agreement) -> list[IntervalEstimate]:
    """Return the estimates in the order of `AGREEMENT_QUANTITIES`."""
    return [
        IntervalEstimate(agreement.bias, agreement.se_bias, *agreement.bias_interval),
        IntervalEstimate(agreement.lower, agreement.se_limit, *agreement.lower_interval),
        IntervalEstimate(agreement.upper, agreement.se_limit, *agreement.upper_interval),
    ]


def build_coefficient_table(comparison: MethodComparison, coefficient: str) -> ResultTable:
    """Return the "slope" or the "intercept" of each regression."""
    estimates = [getattr(regression, coefficient) for regression in comparison.regressions.values()]
    names = Field("regression", "Regression", list(comparison.regressions), "text")
    return ResultTable([names, *build_estimate_fields(estimates, comparison.confidence, coefficient.capitalize())])


def build_bias_table(comparison: MethodComparison) -> ResultTable:
    """Return a row per decision level and regression."""
    regressions, levels = comparison.regressions.values(), comparison.decision_levels
    biases = [regression.biases[index] for index in range(len(levels)) for regression in regressions]
    return ResultTable(
        [
            Field("regression", "Regression", list(comparison.regressions) * len(levels), "text"),
            Field("decision_level", "Decision level", np.repeat(levels, len(regressions))),
            *build_estimate_fields(biases, comparison.confidence, "Bias, y − x"),
        ]
    )


def build_agreement_table(agreement: Agreement, confidence: float, label: str) -> ResultTable:
    names = Field("quantity", "Bland-Altman", AGREEMENT_QUANTITIES, "text")
    return ResultTable([names, *build_estimate_fields(list_agreement_estimates(agreement), confidence, label)])


def build_left_out_table(comparison: MethodComparison) -> ResultTable:
    return ResultTable.from_rows(comparison.pairs.left_out, row=("Row", "count"), reason=("Reason", "text"))


def format_headline(comparison: MethodComparison) -> str:
    findings = {"constant": comparison.has_constant_difference, "proportional": comparison.has_proportional_difference}
    kinds = " and ".join(kind for kind, is_found in findings.items() if is_found)
    if kinds:
        return f"{kinds.capitalize()} difference"
    return "Mean difference" if comparison.has_mean_difference else "No significant difference"


def format_interval(estimate: IntervalEstimate, null_value: float) -> list[str]:
    """Round the value and its limits to the second digit of the half-width, but never a limit to `null_value`."""
    numbers, half_width = (estimate.value, estimate.lower, estimate.upper), (estimate.upper - estimate.lower) / 2
    if not 0 < half_width < inf:
        return [f"{number:.6g}" for number in numbers]
    decimals = 1 - floor(log10(half_width))
    while any(limit != round(limit, decimals) == null_value for limit in numbers[1:]):
        decimals += 1
    return [f"{round(number, decimals):z.{max(decimals, 0)}f}" for number in numbers]


def list_conclusions(comparison: MethodComparison) -> list[str]:
    """Return sentences on the constant, the proportional and the mean difference, and on linearity."""
    basis, pairs = comparison.basis, comparison.pairs
    sentences = [f"y, {pairs.y_label}, is compared with x, {pairs.x_label}, on {len(comparison.y):,} specimens."]
    findings = (
        ("constant", comparison.has_constant_difference, "intercept", basis.intercept, 0),
        ("proportional", comparison.has_proportional_difference, "slope", basis.slope, 1),
    )
    for kind, is_found, coefficient, estimate, null_value in findings:
        opening, relation = ("There is a", "excludes") if is_found else ("The data show no", "includes")
        value, lower, upper = format_interval(estimate, null_value)
        sentences.append(
            f"{opening} {kind} difference: the {basis.name} {coefficient} is {value}, and its "
            f"{format_confidence(comparison.confidence)} interval, {lower} to {upper}, {relation} {null_value}."
        )
    agreement = comparison.agreement
    sentences.append(
        f"The mean difference y − x is {agreement.bias:.4g}, which is {'not ' * (not comparison.has_mean_difference)}"
        f"significant; the limits of agreement are {agreement.lower:.4g} to {agreement.upper:.4g}."
    )
    if max(np.isfinite(each).sum(axis=1).max() for each in (pairs.x_replicates, pairs.y_replicates)) > 1:
        sentences.append("Replicates are averaged, so the limits apply to means; single results can differ by more.")
    if count := len({row for row, _ in pairs.left_out}):
        sentences.append(
            f"{format_count(count, 'row')} of the file {'is' if count == 1 else 'are'} listed as left out."
        )
    if is_nonlinear(comparison):
        sentences.append("The cusum test rejects a straight line, so these conclusions may not hold.")
    if any(not comparison.x.min() <= level <= comparison.x.max() for level in comparison.decision_levels):
        sentences.append("A decision level lies outside the range of x, so its bias is extrapolated.")
    return sentences + [
        f"{each.name} has no result: {each.error}." for each in comparison.regressions.values() if each.error
    ]


def is_nonlinear(comparison: MethodComparison) -> bool:
    linearity = comparison.regressions[PASSING_BABLOK].linearity
    return linearity is not None and linearity.p < LINEARITY_ALPHA


def build_charts(comparison: MethodComparison) -> list[StudyChart]:
    """Return the scatter plot with the identity line, and the difference plot."""
    pairs, basis, agreement = comparison.pairs, comparison.basis, comparison.agreement
    x_range, mean_range = (np.array([values.min(), values.max()]) for values in (comparison.x, agreement.means))
    scatter = [
        StudySeries("Specimens", "points", comparison.x, comparison.y),
        StudySeries(basis.name, "line", x_range, basis.intercept.value + basis.slope.value * x_range),
        StudySeries("Identity, y = x", "reference", x_range, x_range),
    ]
    differences = [
        StudySeries("Specimens", "points", agreement.means, agreement.differences),
        StudySeries("Bias", "line", mean_range, np.full(2, agreement.bias)),
        StudySeries("Lower limit", "limit", mean_range, np.full(2, agreement.lower)),
        StudySeries("Upper limit", "limit", mean_range, np.full(2, agreement.upper)),
    ]
    return [
        StudyChart("Method comparison", pairs.x_label, pairs.y_label, scatter),
        StudyChart("Difference plot", "Mean of x and y", "Difference, y − x", differences),
    ]


def build_comparison_report(comparison: MethodComparison) -> StudyReport:
    pairs, confidence, percent_agreement = comparison.pairs, comparison.confidence, comparison.percent_agreement
    linearity, conclusions = comparison.regressions[PASSING_BABLOK].linearity, list_conclusions(comparison)
    left_out = build_left_out_table(comparison)
    tables = {
        "Proportional difference": build_coefficient_table(comparison, "slope"),
        "Constant difference": build_coefficient_table(comparison, "intercept"),
        "Bias at decision levels": build_bias_table(comparison),
        "Agreement": build_agreement_table(comparison.agreement, confidence, "y − x"),
        "Agreement in percent": (
            build_agreement_table(percent_agreement, confidence, "% of mean") if percent_agreement else ResultTable()
        ),
        "Left out": left_out,
    }
    details = [
        f"Columns: {pairs.source.columns}",
        *([f"Unused columns: {', '.join(pairs.source.unused_columns)}"] if pairs.source.unused_columns else []),
        f"{ERROR_RATIO_LABEL}: {comparison.regressions[DEMING].error_ratio:.6g} ({comparison.error_ratio_source})",
        *([f"Cusum test of linearity: p = {linearity.p:.3g}"] if linearity else []),
    ]
    record = {
        "name": pairs.analyte or None,
        "file": pairs.source.file_name,
        "sha256": pairs.source.sha256,
        "x": pairs.x_label,
        "y": pairs.y_label,
        "columns": pairs.source.columns,
        "unused_columns": list(pairs.source.unused_columns),
        "n": len(comparison.y),
        "confidence": confidence,
        "conclusion": " ".join(conclusions),
        "basis": comparison.basis.name,
        "constant_difference": comparison.has_constant_difference,
        "proportional_difference": comparison.has_proportional_difference,
        "mean_difference": comparison.has_mean_difference,
        "linearity": linearity and linearity._asdict(),
        "error_ratio_source": comparison.error_ratio_source,
        "regressions": [
            {"name": each.name, "error_ratio": each.error_ratio, "error": each.error or None}
            | _flatten_estimate("slope", each.slope)
            | _flatten_estimate("intercept", each.intercept)
            for each in comparison.regressions.values()
        ],
        "biases": tables["Bias at decision levels"],
        "agreement": _build_agreement_record(comparison.agreement),
        "percent_agreement": percent_agreement and _build_agreement_record(percent_agreement),
        "left_out": left_out,
    }
    title = f"{pairs.analyte} ({pairs.source.file_name})" if pairs.analyte else pairs.source.file_name
    return StudyReport(title, [*conclusions, *details], False, tables, build_charts(comparison), record)


def _flatten_estimate(key: str, estimate: IntervalEstimate) -> dict[str, object]:
    return dict(zip((key, f"se_{key}", f"{key}_lower", f"{key}_upper"), estimate, strict=True))


def _build_agreement_record(agreement: Agreement) -> dict[str, object]:
    keys = ("bias", "sd", "lower", "upper", "bias_interval", "lower_interval", "upper_interval")
    return {key: getattr(agreement, key) for key in keys}

"""Statistical tests of the fit's assumptions, each with a result message."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from lsecal.common.arrays import FloatArray
from lsecal.common.errors import LseError, evaluate_or_nan
from lsecal.core.regression.distributions import compute_chi_squared_tail, compute_f_tail, compute_t_p_value
from lsecal.core.regression.errors_in_variables.calibration_line import YorkLine
from lsecal.core.regression.fit import Fit, fit_observations
from lsecal.core.regression.levels import Levels

SIGNIFICANCE_LEVEL = 0.05
UNIT_LEVERAGE_THRESHOLD = 1 - 1e-9  # treat a leverage above this as 1
NEGLIGIBLE_SS_FRACTION = 1e-12  # treat a smaller fraction of ss_res as rounding error

FINDING, NO_FINDING, NOT_TESTED = "finding", "ok", "not tested"
PURE_ERROR, MANDEL, END_LEVELS = "F against pure error", "Mandel's F", "F, top level over bottom"
BREUSCH_PAGAN, STUDENTIZED_RESIDUAL = "Breusch–Pagan", "Largest studentised residual"
BY_LEVERAGE, COOK = "Leverage", "Largest Cook's distance"


class CheckMessages(NamedTuple):
    """A check's name and its message for each result. `found` may contain {} for the name of a point."""

    check: str
    found: str
    clear: str
    untested: str


LACK_OF_FIT = CheckMessages(
    "Lack of fit",
    "The level means deviate from the curve by more than the replicate error explains.",
    "The level means agree with the curve within the replicate error.",
    "Requires replicates that differ, and more levels than coefficients.",
)
CURVATURE = CheckMessages(
    "Curvature",
    "The data are curved: one more power of x fits significantly better.",
    "One more power of x does not fit significantly better.",
    "Requires a polynomial in one x with non-zero residuals, df ≥ 2 and more levels than coefficients.",
)
UNEQUAL_VARIANCE = CheckMessages(
    "Unequal variance",
    "The residual variance changes across the range; another weighting may be more suitable.",
    "The weighted residual variance is constant across the range.",
    "Requires non-zero residuals and df ≥ 2.",
)
OUTLIER = CheckMessages(
    "Outliers",
    "{} is a significant outlier. Investigate the cause.",
    "No point is a significant outlier.",
    UNEQUAL_VARIANCE.untested,
)
INFLUENCE = CheckMessages(
    "Influential points",
    "{} is influential: the fit would differ without it.",
    "No single point dominates the fit.",
    "Requires non-zero residuals and df ≥ 1.",
)
LEVERAGE = INFLUENCE._replace(found="{} has a leverage of 1, so no other point can verify it.")
CONSISTENCY = CheckMessages(
    "Chi-squared",
    "The standards deviate from the line by more than their uncertainties allow, so the results' are too small.",
    "The standards agree with the line within their uncertainties.",
    "",
)
IDENTIFIABILITY = CheckMessages(
    "Curve determined", "{}", "The standards fix both plateaus and the inflection.", INFLUENCE.untested
)
MISFIT_CHECKS = (LACK_OF_FIT, CURVATURE, OUTLIER)  # a finding means that the residuals are more than random scatter


class Finding(NamedTuple):
    """The result of one diagnostic check."""

    check: str
    result: str  # FINDING, NO_FINDING or NOT_TESTED
    text: str
    test: str = ""
    statistic: float = nan
    p: float = nan


def compute_findings(fit: Fit, point_names: Sequence[str]) -> list[Finding]:
    """Run every diagnostic check. `point_names` has one name per fitted point."""
    if isinstance(fit, YorkLine):  # the other tests assume that x is exact and that the variance is estimated
        return [_build_test_result(CONSISTENCY, "χ²", fit.chi_squared, fit.chi_squared_p)]
    levels = fit.levels if fit.x_column_count == 1 else None
    findings = [
        _check_lack_of_fit(fit, levels),
        _check_curvature(fit),
        _check_variance(fit, levels),
        _check_outliers(fit, point_names),
        _check_influence(fit, point_names),
    ]
    problem = check_identifiability(fit)
    if problem is None:
        return findings
    if not (problem or fit.df):
        return [_build_untested(IDENTIFIABILITY), *findings]
    return [_build_finding(IDENTIFIABILITY, bool(problem), "", nan, nan, problem), *findings]


def list_input_findings(unused_uncertainties: Sequence[str]) -> list[Finding]:
    """Return a finding if the file has columns of uncertainties that the fit does not use."""
    if not (labels := " and ".join(map(repr, filter(None, unused_uncertainties)))):
        return []
    text = f"The fit ignores {labels}. York regression uses the options x_uncertainty and y_uncertainty."
    return [Finding("Unused uncertainties", FINDING, text)]


def compute_misfit_p_values(fit: Fit) -> list[float]:
    """Return the p-value of each check in `MISFIT_CHECKS`, or NaN where it is not tested."""
    findings = _check_lack_of_fit(fit, fit.levels), _check_curvature(fit), _check_outliers(fit, [""] * fit.n)
    return [finding.p for finding in findings]


def check_identifiability(fit: Fit) -> str | None:
    """Return why the data do not determine the curve, "" if they do, or None if the model has no such check."""
    return fit.solution.check_identifiability(evaluate_or_nan(lambda: fit.residual_sd))


def format_finding_names(findings: Sequence[Finding]) -> str:
    return ", ".join(finding.check.lower() for finding in findings if finding.result == FINDING)


def _build_untested(messages: CheckMessages) -> Finding:
    return Finding(messages.check, NOT_TESTED, messages.untested)


def _build_finding(
    messages: CheckMessages, is_finding: bool, test: str, statistic: float, p: float, point: str = ""
) -> Finding:
    text = messages.found.format(point) if is_finding else messages.clear
    return Finding(messages.check, FINDING if is_finding else NO_FINDING, text, test, statistic, p)


def _build_test_result(messages: CheckMessages, test: str, statistic: float, p: float, point: str = "") -> Finding:
    return _build_finding(messages, p < SIGNIFICANCE_LEVEL, test, statistic, p, point)


def compute_pure_error(fit: Fit, levels: Levels) -> FloatArray:
    """Return each level's weighted sum of squares about its mean."""
    return levels.sum_values(fit.weights * levels.compute_deviations(fit.model_y, fit.weights) ** 2)


def _check_lack_of_fit(fit: Fit, levels: Levels | None) -> Finding:
    if levels is None or len(levels.x) == fit.n or fit.is_exact:
        return _build_untested(LACK_OF_FIT)
    ss_pure, df_pure = float(compute_pure_error(fit, levels).sum()), fit.n - len(levels.x)
    if fit.df <= df_pure or ss_pure <= NEGLIGIBLE_SS_FRACTION * fit.ss_res:
        return _build_untested(LACK_OF_FIT)
    f = max(fit.ss_res - ss_pure, 0) / (fit.df - df_pure) / (ss_pure / df_pure)
    return _build_test_result(LACK_OF_FIT, PURE_ERROR, f, compute_f_tail(f, fit.df - df_pure, df_pure))


def _check_curvature(fit: Fit) -> Finding:
    model = fit.model.increase_degree()
    if model is None or fit.x_column_count > 1 or fit.df < 2 or fit.is_exact:
        return _build_untested(CURVATURE)
    try:
        ss_res = fit_observations(fit.observations, model).ss_res
    except LseError:
        return _build_untested(CURVATURE)
    f = max(fit.ss_res - ss_res, 0) / (max(ss_res, NEGLIGIBLE_SS_FRACTION * fit.ss_res) / (fit.df - 1))
    return _build_test_result(CURVATURE, MANDEL, f, compute_f_tail(f, 1, fit.df - 1))


def _check_variance(fit: Fit, levels: Levels | None) -> Finding:
    if fit.df < 2 or fit.is_exact:
        return _build_untested(UNEQUAL_VARIANCE)
    if levels is not None and 1 < len(levels.x) < fit.n:
        bottom, top = compute_pure_error(fit, levels)[[0, -1]].tolist()
        if min(bottom, top) > NEGLIGIBLE_SS_FRACTION * fit.ss_res:
            df_bottom, df_top = (levels.counts[[0, -1]] - 1).tolist()
            f = top / df_top / (bottom / df_bottom)
            p = 2 * min(compute_f_tail(f, df_top, df_bottom), compute_f_tail(1 / f, df_bottom, df_top))
            return _build_test_result(UNEQUAL_VARIANCE, END_LEVELS, f, p)

    # Koenker's studentized form is robust to a single outlier.
    squares = fit.weights * fit.residuals**2 / fit.ss_res - 1 / fit.n
    trend = fit.model_y - fit.residuals
    trend = trend - trend.mean()
    is_constant_trend = trend @ trend <= NEGLIGIBLE_SS_FRACTION * (fit.residuals @ fit.residuals)
    if squares @ squares <= NEGLIGIBLE_SS_FRACTION or is_constant_trend:
        return _build_untested(UNEQUAL_VARIANCE)
    statistic = fit.n * float((squares @ trend) ** 2 / (squares @ squares) / (trend @ trend))
    return _build_test_result(UNEQUAL_VARIANCE, BREUSCH_PAGAN, statistic, compute_chi_squared_tail(statistic, 1))


def compute_deletion_fractions(fit: Fit) -> FloatArray:
    """Return the fraction of ss_res that deleting each point would remove."""
    return np.asarray(fit.weights * fit.residuals**2 / fit.ss_res / _compute_leverage_complements(fit))


def compute_cook_distances(fit: Fit) -> FloatArray:
    squared_residuals = compute_deletion_fractions(fit) * fit.df  # internally studentized
    return np.asarray(squared_residuals / len(fit.coefficients) * fit.leverages / _compute_leverage_complements(fit))


def _compute_leverage_complements(fit: Fit) -> FloatArray:
    """Return 1 − leverage, or infinity at unit leverage so that a quotient is 0."""
    return np.where(fit.leverages > UNIT_LEVERAGE_THRESHOLD, np.inf, 1 - fit.leverages)


def find_first_maximum(values: FloatArray) -> int:
    """Return the first index among near-ties, so that rounding error does not select the point."""
    return int((values >= values.max() * UNIT_LEVERAGE_THRESHOLD).argmax())


def _check_outliers(fit: Fit, names: Sequence[str]) -> Finding:
    if fit.df < 2 or fit.is_exact:
        return _build_untested(OUTLIER)
    fractions = compute_deletion_fractions(fit)
    fraction = float(fractions.max())
    t = float(np.sqrt(fraction * (fit.df - 1) / max(1 - fraction, NEGLIGIBLE_SS_FRACTION)))
    p = min(1.0, fit.n * compute_t_p_value(t, fit.df - 1))
    return _build_test_result(OUTLIER, STUDENTIZED_RESIDUAL, t, p, names[find_first_maximum(fractions)])


def _check_influence(fit: Fit, names: Sequence[str]) -> Finding:
    if fit.df and fit.leverages.max() > UNIT_LEVERAGE_THRESHOLD:
        return _build_finding(LEVERAGE, True, BY_LEVERAGE, 1.0, nan, names[find_first_maximum(fit.leverages)])
    if fit.is_exact:
        return _build_untested(INFLUENCE)
    distances = compute_cook_distances(fit)
    maximum, point = float(distances.max()), names[find_first_maximum(distances)]
    return _build_finding(INFLUENCE, maximum * UNIT_LEVERAGE_THRESHOLD > 1, COOK, maximum, nan, point)

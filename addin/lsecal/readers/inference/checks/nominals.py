"""Reject x values that are not nominal concentrations, or that cannot be combined with a dilution."""

import numpy as np

from lsecal.common.arrays import BoolArray, FloatArray, IndexArray
from lsecal.common.errors import LseError, OptionName
from lsecal.common.patterns import compile_lazily
from lsecal.core.method.input_options import InputOptions
from lsecal.readers.inference.column import Column
from lsecal.readers.inference.roles import ColumnRoles
from lsecal.readers.inference.rows import RowClassifier
from lsecal.readers.inference.table import Table
from lsecal.readers.parsing.column_classification import Role, XRank, is_added_amount
from lsecal.readers.parsing.keywords import compile_keywords, normalize_words
from lsecal.readers.parsing.numbers import count_significant_digits
from lsecal.readers.parsing.sample_types import RowType

_MAX_CHECKED_ROWS = 200  # per curve
_MAX_CHECKED_CURVES = 20
_ACCURACY = compile_keywords(r"accuracy|recovery|wiederfindung")
_LOGARITHM = compile_keywords(r"log|ln|lg|logarithm\w*|logc(?:onc)?")
_P_FUNCTION = compile_lazily(r"p(?!M$)[A-Z][A-Za-z]?\d?")  # pH, pCa or pNO3, but not the unit pM


def check_nominals(
    table: Table, roles: ColumnRoles, rows: RowClassifier, groups: IndexArray, options: InputOptions
) -> None:
    """Raise `LseError` if x is a logarithm beside a dilution, contains results, or lacks a standard addition's 0."""
    x = roles.xs[0]
    if len(roles.axes[0].x) > 1:
        return
    if roles.dilution and (_LOGARITHM.search(normalize_words(x.label)) or _P_FUNCTION.fullmatch(x.label)):
        is_diluted = rows.is_used & ~rows.is_standard & (abs(roles.dilution.estimates - 1) > 0)
        cause = f"cannot multiply {x.label!r}, which is a logarithm; give concentrations, and use the model semi-log"
        table.reject_cells(is_diluted, roles.dilution, cause)
    may_hold_results = not options.x and x.heading.is_concentration and x.heading.rank != XRank.NOMINAL
    if not may_hold_results and not is_added_amount(x.label):
        return
    has_results = bool(np.any(rows.is_used & (rows.types == RowType.SAMPLE) & (x.estimates > 0)))
    # The instrument may have quantified by another response, such as the height.
    other_responses = [c.estimates for c in roles.list_unused(table) if c.heading.role is Role.Y and c.heading.measure][
        :2
    ]
    for group in np.unique(groups[rows.is_used])[:_MAX_CHECKED_CURVES]:
        is_member = rows.is_used & (groups == group)
        if may_hold_results:
            for responses in (estimate_responses(roles), *other_responses):
                _check_standards(table, x, responses, is_member & rows.is_standard, has_results)
            if has_results:
                _check_qcs(table, roles, is_member & rows.is_standard, is_member & (rows.types == RowType.QC))
        else:
            _check_unspiked_sample(table, roles, rows, is_member)


def estimate_responses(roles: ColumnRoles) -> FloatArray:
    """Return each row's unvalidated response for the first analyte, divided by any internal standard."""
    axes = roles.axes[0]
    with np.errstate(all="ignore"):
        return axes.y[0].estimates / axes.istds[0].estimates if axes.istds else axes.y[0].estimates


def back_calculate(roles: ColumnRoles, is_standard: BoolArray) -> FloatArray:
    """Return each row's x on a straight line through the first analyte's standards: a rough value, or NaN."""
    x, y = roles.xs[0].estimates, estimate_responses(roles)
    is_point = is_standard & np.isfinite(x) & np.isfinite(y)
    if not is_point.any():
        return np.full(len(x), np.nan)
    with np.errstate(all="ignore"):
        x_mean, y_mean = x[is_point].mean(), y[is_point].mean()
        deviations = x[is_point] - x_mean
        return np.asarray(x_mean + (y - y_mean) * (deviations @ deviations) / (deviations @ y[is_point]))


def _is_round(values: FloatArray, max_digits: int = 2) -> bool:
    """Return whether most `values` have few significant digits."""
    return 2 * sum(count_significant_digits(value) <= max_digits for value in values.tolist()) > len(values)


def _is_designed(x: FloatArray) -> bool:
    """Prepared levels are round, are round multiples or fractions of a stock, or form a geometric series."""
    levels = np.unique(x)
    with np.errstate(all="ignore"):
        multiples = (
            np.array([float(f"{value:.3g}") for value in each]) for each in (levels / levels[0], levels[-1] / levels)
        )
        ratios = levels[1:] / levels[:-1]
        return (
            _is_round(levels)
            or any(_is_round(each[1:-1]) for each in multiples)
            or bool(np.ptp(ratios) < 0.02 * ratios[0])
        )


def _find_resolution(values: FloatArray) -> FloatArray:
    """Return the unit of each value's last digit, assuming the most decimals or digits that any value has."""
    digits = np.array([count_significant_digits(value) for value in values.tolist()])
    exponents = np.floor(np.log10(values))
    return np.asarray(10.0 ** np.maximum(exponents - digits.max() + 1, (exponents - digits + 1).min()))


def _check_standards(
    table: Table, column: Column, responses: FloatArray, is_standard: BoolArray, has_results: bool
) -> None:
    indices = np.flatnonzero(
        is_standard & (column.estimates > 1e-30) & (column.estimates < 1e30) & (abs(responses) < 1e30)
    )
    indices = indices[:_MAX_CHECKED_ROWS]
    x, y = column.estimates[indices], responses[indices]
    if len(set(x.tolist())) < 4 or _is_designed(x) or np.ptp(y) == 0:
        return
    accuracies = [c.estimates[indices] for c in table.columns if _ACCURACY.search(normalize_words(c.label))]
    has_evidence = has_results or bool(accuracies) or "final" in normalize_words(column.label).split()
    resolution = _find_resolution(x)
    # A parabola through five points can match by chance, unless x has many digits.
    degree = 2 if len(x) > 5 or (len(x) == 5 and has_evidence and np.median(resolution / x) < 1e-4) else 1
    is_exact = _is_function_of_response(x, y, resolution, degree) and (has_evidence or np.median(resolution / x) < 1e-3)
    if is_exact or any(_implies_round_nominals(x, accuracy) for accuracy in accuracies):
        raise LseError(
            t"{column.label!r} follows from the response, so it seems to hold the instrument's results; add a column "
            t"of nominal concentrations, or set {OptionName('x', column.label)} if these are nominal"
        )


def _is_function_of_response(x: FloatArray, y: FloatArray, resolution: FloatArray, degree: int) -> bool:
    """Return whether a polynomial of `degree` reproduces x within the rounding of x and y."""
    slope = np.ptp(y) / np.ptp(x)
    tolerance = resolution + np.minimum(_find_resolution(np.maximum(abs(y), 1e-30)) / slope, resolution)
    design = np.vander((x - x.mean()) / np.ptp(x), degree + 1) / tolerance[:, None]
    target = y / slope / tolerance
    return bool(np.abs(design @ np.linalg.lstsq(design, target)[0] - target).max() <= 0.7)


def _implies_round_nominals(x: FloatArray, accuracy: FloatArray) -> bool:
    """An instrument's accuracy is 100 × result / nominal."""
    if not ((accuracy > 1) & (accuracy < 1000)).all():
        return False
    nominals = 100 * x / accuracy
    return bool(np.allclose(nominals, [float(f"{value:.2g}") for value in nominals], rtol=2e-3))


def _check_qcs(table: Table, roles: ColumnRoles, is_standard: BoolArray, is_qc: BoolArray) -> None:
    """Where x holds the samples' results, a QC's unique, irregular x that fits its response is a result too."""
    column, x = roles.xs[0], roles.xs[0].estimates
    values, counts = np.unique(x[is_standard | is_qc], return_counts=True)
    irregular = [
        value for value in values[counts == 1].tolist() if count_significant_digits(value) > 2 and (2 * value) % 1
    ]
    with np.errstate(all="ignore"):
        is_result = is_qc & np.isin(x, irregular) & np.isclose(back_calculate(roles, is_standard), x, rtol=0.1)
    remedy = t"enter the QC's nominal concentration, or set {OptionName('x', column.label)} if this is it"
    table.reject_cells(is_result, column, t"seems to be the instrument's result, as in the samples' rows; {remedy}")


def _check_unspiked_sample(table: Table, roles: ColumnRoles, rows: RowClassifier, is_member: BoolArray) -> None:
    """An empty amount would make the unspiked solution a sample, and the additions an external calibration."""
    x = roles.xs[0]
    is_standard, is_sample = is_member & rows.is_standard, is_member & (rows.types == RowType.SAMPLE)
    names = set(rows.names[is_sample])
    if len(names) != 1 or not is_standard.any() or np.any(x.estimates[is_standard] == 0):
        return
    name = names.pop()
    is_related = bool(name) and all(each.startswith(name) for each in rows.names[is_standard])
    lowest = np.nan_to_num(x.estimates[is_standard]).min()
    if is_related or np.all(abs(back_calculate(roles, is_standard)[is_sample]) < 0.3 * lowest):
        cause = f"{x.label!r} is empty; enter 0 if this is the unspiked solution of a standard addition"
        raise table.build_error(is_sample.argmax(), x, f"{cause}, or head the column 'Concentration' if it is not")

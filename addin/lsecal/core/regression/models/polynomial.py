"""Models that are linear in their coefficients: lines, polynomials and multiple regression."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import frexp
from typing import NamedTuple

import numpy as np

from lsecal.common.arrays import FloatArray
from lsecal.common.errors import UndefinedResultError
from lsecal.core.regression.linear.elimination import Elimination
from lsecal.core.regression.linear.products import OUT_OF_RANGE_MESSAGE, Design, round_ratio
from lsecal.core.regression.linear.solver import solve_design
from lsecal.core.regression.models.model import Model, Solution, Term
from lsecal.core.regression.models.roots import evaluate_polynomial, find_polynomial_roots

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def list_term_names(degree: int, x_column_count: int, letter: str = "x") -> list[str]:
    """Return the names of the non-constant terms."""
    if x_column_count > 1:
        return [letter + str(column + 1).translate(_SUBSCRIPTS) for column in range(x_column_count)]
    return [letter] + [letter + str(power).translate(_SUPERSCRIPTS) for power in range(2, degree + 1)]


@dataclass(frozen=True)
class Polynomial(Model):
    degree: int = 1

    @property
    def is_line(self) -> bool:
        return self.degree == 1

    @property
    def supports_multiple_x(self) -> bool:
        return self.is_line and self.weighting is None and not self.x_scale.is_logarithmic

    def count_coefficients(self, x_column_count: int) -> int:
        return self.constant + self.degree * x_column_count

    def build_design(self, x: FloatArray, y: FloatArray, weights: FloatArray | None) -> Design:
        return Design([x] if x.ndim == 1 else list(x.T.copy()), y, weights, self.degree, self.constant)

    def fit_curve(self, x: FloatArray, y: FloatArray, weights: FloatArray | None) -> PolynomialSolution:
        return PolynomialSolution(solve_design(self.build_design(x, y, weights)))

    def build_equation_parts(self, x_column_count: int) -> list[str | Term]:
        parts: list[str | Term] = ["log₁₀ y = " if self.y_scale.is_logarithmic else "y = "]
        terms = [" log₁₀ x"] if self.x_scale.is_logarithmic else list_term_names(self.degree, x_column_count)
        for index, term in enumerate([""] * self.constant + terms):
            parts += [Term(index, added=index > 0), term]
        return parts

    def increase_degree(self) -> Polynomial:
        return replace(self, degree=self.degree + 1)


class _CentredBasis(NamedTuple):
    """The curve in u = (x − centre) / scale, which avoids cancellation between powers of x."""

    centres: FloatArray
    scales: FloatArray
    offset: float  # the rounded constant term; `coefficients[0]` holds its rounding error
    coefficients: FloatArray
    factor: FloatArray


class PolynomialSolution(Solution):
    def __init__(self, elimination: Elimination) -> None:
        self._elimination, self._design = elimination, elimination.design

    def get_coefficient_names(self) -> list[str]:
        terms = list_term_names(self._design.degree, len(self._design.xs))
        return ["intercept"] * self._design.constant + (["slope"] if len(terms) == 1 else terms)

    def compute_coefficients(self) -> list[float]:
        return self._elimination.compute_coefficients()

    def compute_standard_errors(self, df: int) -> list[float]:
        return self._elimination.compute_standard_errors(df)

    def compute_unscaled_covariance(self) -> FloatArray:
        return np.array(self._elimination.compute_inverse())

    def compute_ss_reg(self) -> float:
        regression, _, denominator, exponent = self._elimination.sums_of_squares
        return round_ratio(regression, denominator, exponent)

    def compute_ss_res(self) -> float:
        _, residual, denominator, exponent = self._elimination.sums_of_squares
        return round_ratio(residual, denominator, exponent)

    def compute_r2(self) -> float:
        regression, residual, _, _ = self._elimination.sums_of_squares
        return regression / (regression + residual)

    @cached_property
    def _basis(self) -> _CentredBasis:
        xs, _, weights, _, constant = self._design
        centres = [float(np.average(x, weights=weights)) if constant else 0.0 for x in xs]
        scales = [frexp(np.abs(x - centre).max())[1] for x, centre in zip(xs, centres, strict=True)]
        exact_coefficients, factor = self._elimination.transform_basis(centres, scales)
        try:
            offset = float(exact_coefficients[0])
            coefficients = [float(exact_coefficients[0] - Fraction(offset)), *map(float, exact_coefficients[1:])]
        except OverflowError:
            raise UndefinedResultError(OUT_OF_RANGE_MESSAGE) from None
        return _CentredBasis(np.array(centres), np.ldexp(1.0, scales), offset, np.array(coefficients), np.array(factor))

    def _transform_x(self, x: FloatArray) -> FloatArray:
        centres, scales = self._basis[:2]
        return (x - centres) / scales if len(centres) > 1 else (x - centres[0]) / scales[0]

    def _evaluate_terms(self, beta: FloatArray, u: FloatArray) -> FloatArray:
        return u @ beta[1:] + beta[0] if len(self._design.xs) > 1 else evaluate_polynomial(beta, u)

    def compute_value(self, x: FloatArray) -> FloatArray:
        return self._basis.offset + self._evaluate_terms(self._basis.coefficients, self._transform_x(x))

    def compute_residuals(self, x: FloatArray, y: FloatArray) -> FloatArray:
        return y - self._basis.offset - self._evaluate_terms(self._basis.coefficients, self._transform_x(x))

    def compute_derivative(self, x: FloatArray) -> FloatArray:
        _, scales, _, beta, _ = self._basis
        return evaluate_polynomial(beta[1:] * np.arange(1, len(beta)) / scales[0], self._transform_x(x))

    def compute_basis(self, x: FloatArray) -> FloatArray:
        u = self._transform_x(x)
        return np.array([self._evaluate_terms(row, u) for row in self._basis.factor])

    def find_roots(self, y: FloatArray, low: float, high: float) -> FloatArray:
        centres, scales, offset, coefficients, _ = self._basis
        bounds = self._transform_x(np.array([low, high]))
        return np.asarray(centres[0] + scales[0] * find_polynomial_roots(coefficients, y - offset, *bounds.tolist()))

"""Solve the normal equations in integer arithmetic, so that each result is rounded once."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb, inf, sqrt, sumprod
from typing import cast

from lsecal.common.errors import UnderdeterminedError
from lsecal.core.regression.linear.products import CrossProducts, Design, round_ratio, round_sqrt_ratio

_CONSTANT_TOLERANCE_BITS = 52  # a column with relative variation below 2^-52 is constant
_COLLINEARITY_TOLERANCE_BITS = 46  # collinearity tolerance for a derived column that was exported with 15 digits

_compute_dot = cast("Callable[[list[int], list[int]], int]", sumprod)  # exact for integers


def _make_fraction(numerator: int, denominator: int, exponent: int) -> Fraction:
    return Fraction(numerator << max(exponent, 0), denominator << max(-exponent, 0))


@lru_cache(maxsize=64)
def _list_updated_entries(size: int, pivot_index: int) -> list[tuple[int, int]]:
    """Return the indices of the upper triangle, without the pivot's row and column."""
    return list(combinations_with_replacement([index for index in range(size) if index != pivot_index], 2))


class Elimination:
    """The cross-product matrix after the sweep operator. Each integer is a numerator over `determinant`.

    In `swept`, the last column holds the coefficients and the residual sum of squares, and the block of the fitted
    terms holds −(XᵀWX)⁻¹.
    """

    def __init__(self, design: Design, products: CrossProducts) -> None:
        self.design, self.products = design, products
        self.fitted_terms = range(not design.constant, len(products.sums) - 1)
        self.swept = [row.copy() for row in products.sums]
        self.determinant = 1
        # Per term: its component orthogonal to the preceding terms, and that component's sum of squares.
        self.orthogonal_terms: list[tuple[list[int], int]] = []
        for term in self.fitted_terms:
            self._eliminate_term(term)
        centres = products.centres[:-1]
        self._uncentring = self._build_shift_matrix([-centre for centre in centres]) if any(centres) else None
        self._raw_coefficients = self._shift_coefficients(self._uncentring)
        self.sums_of_squares = self._compute_sums_of_squares()

    def _eliminate_term(self, k: int) -> None:
        """Apply one step of fraction-free Gauss–Jordan (Bareiss) elimination. Each division is exact."""
        matrix, previous_pivot = self.swept, self.determinant
        pivot_row = matrix[k]
        pivot = pivot_row[k]
        combination = [-entry for entry in pivot_row[:k]]
        combination.append(previous_pivot)
        sum_of_squares = pivot * previous_pivot
        if k and self._is_rounding_noise(combination, sum_of_squares):
            raise UnderdeterminedError(self._describe_dependency(k))
        self.orthogonal_terms.append((combination, sum_of_squares))
        for i, j in _list_updated_entries(len(matrix), k):
            matrix[i][j] = matrix[j][i] = (pivot * matrix[i][j] - pivot_row[i] * pivot_row[j]) // previous_pivot
        pivot_row[k] = -previous_pivot
        self.determinant = pivot

    def _is_rounding_noise(self, combination: list[int], sum_of_squares: int) -> bool:
        k = len(combination) - 1
        if k > len(self.design.xs):
            return sum_of_squares <= 0
        sums, centres = self.products.sums, self.products.centres
        norm = sum([combination[j] ** 2 * (sums[j][j] + centres[j - 1] ** 2 * sums[0][0]) for j in range(1, k + 1)])
        return sum_of_squares << 2 * (_CONSTANT_TOLERANCE_BITS if k == 1 else _COLLINEARITY_TOLERANCE_BITS) <= norm

    def _describe_dependency(self, term: int) -> str:
        if len(self.design.xs) > 1:
            return f"x column {term} is constant or collinear with the preceding columns"
        if term == 1:
            return "x does not vary" if self.design.constant else "every x is zero"
        qualifier = "" if self.design.constant else " besides 0"
        return f"this model needs {len(self.fitted_terms)} different x values{qualifier}"

    def _build_shift_matrix(self, offsets: list[int], denominator: int = 1) -> list[list[int]]:
        """Map coefficients of x to those of x − offset/denominator, multiplied by denominator^degree."""
        degree, term_count = self.design.degree, self.fitted_terms.stop
        multiplier = denominator**degree
        shift = [[multiplier * (i == j) for j in range(term_count)] for i in range(term_count)]
        for column, offset in enumerate(offsets):
            terms = [0, *range(1 + column * degree, 1 + (column + 1) * degree)]
            for p, j in enumerate(terms):
                for q, i in enumerate(terms[:p]):
                    shift[i][j] = comb(p, q) * offset ** (p - q) * denominator ** (degree - p + q)
        return shift

    def _get_centred_coefficients(self) -> list[int]:
        return [self.swept[-1][0] * self.design.constant, *self.swept[-1][1:-1]]

    def _shift_coefficients(self, shift: list[list[int]] | None) -> list[int]:
        """Return the coefficients of the uncentred y, in the basis that `shift` maps to."""
        coefficients = self._get_centred_coefficients()
        coefficients[0] += self.products.centres[-1] * self.determinant
        return [_compute_dot(row, coefficients) for row in shift] if shift else coefficients

    def _compute_raw_inverse(self, i: int, j: int) -> int:
        if not (shift := self._uncentring):
            return -self.swept[i][j]
        return -_compute_dot(shift[i], [_compute_dot(shift[j], row[:-1]) for row in self.swept[:-1]])

    def compute_coefficients(self) -> list[float]:
        units, raw = self.products.units, self._raw_coefficients
        return [round_ratio(raw[i], self.determinant, units[-1] - units[i]) for i in self.fitted_terms]

    def compute_standard_errors(self, df: int) -> list[float]:
        units, ss_res, denominator = self.products.units, self.swept[-1][-1], self.determinant**2 * df
        return [
            round_sqrt_ratio(ss_res * self._compute_raw_inverse(i, i), denominator, 2 * (units[-1] - units[i]))
            for i in self.fitted_terms
        ]

    def compute_inverse(self) -> list[list[float]]:
        """Return (XᵀWX)⁻¹."""
        terms, get_exponent = self.fitted_terms, self.products.get_exponent
        return [
            [round_ratio(self._compute_raw_inverse(i, j), self.determinant, -get_exponent(i, j)) for j in terms]
            for i in terms
        ]

    def _compute_sums_of_squares(self) -> tuple[int, int, int, int]:
        """Return the regression and residual numerators, their denominator and their binary exponent."""
        sums, exponent = self.products.sums, self.products.get_exponent(-1, -1)
        denominator = sums[0][0] if self.design.constant else 1
        total = denominator * sums[-1][-1] - self.design.constant * sums[0][-1] ** 2  # about 0 without a constant
        residual = self.swept[-1][-1] * denominator
        return total * self.determinant - residual, residual, self.determinant * denominator, exponent

    def transform_basis(self, centres: list[float], scales: list[int]) -> tuple[list[Fraction], list[list[float]]]:
        """Return the coefficients in u = (x − centre) / 2^scale, and F such that (XᵀWX)⁻¹ = FᵀF in that basis."""
        units, degree = self.products.units, self.design.degree
        offsets = [
            _make_fraction(*centre.as_integer_ratio(), -unit) - current_centre
            for centre, unit, current_centre in zip(centres, units[1:-1:degree], self.products.centres, strict=False)
        ]
        common_denominator = max([offset.denominator for offset in offsets], default=1)
        shift = self._build_shift_matrix([int(offset * common_denominator) for offset in offsets], common_denominator)
        multiplier, first = common_denominator**degree, self.fitted_terms.start
        scale_exponents = [0, *[scale * power for scale in scales for power in range(1, degree + 1)]]
        exponents = [target - unit for target, unit in zip(scale_exponents, units, strict=False)]
        shifted = [
            _make_fraction(numerator, self.determinant * multiplier, units[-1] + exponent)
            for numerator, exponent in zip(self._shift_coefficients(shift), exponents, strict=True)
        ]
        factor = []
        for combination, sum_of_squares in self.orthogonal_terms:
            entries = [_compute_dot(row[first : len(combination)], combination[first:]) for row in shift]
            denominator, unit = sum_of_squares * multiplier**2, self.products.weight_unit
            factor.append(
                [
                    round_sqrt_ratio(entry**2, denominator, 2 * exponent - unit) * (1 if entry > 0 else -1)
                    for entry, exponent in zip(entries, exponents, strict=True)
                ]
            )
        return shifted, factor

    def estimate_relative_error(self) -> float:
        """Return a first-order bound on the relative error of any result due to inexact cross-products."""
        regression, residual, denominator, _ = self.sums_of_squares
        raw = self._raw_coefficients
        if regression <= 0 or residual <= 0 or not all(raw[self.fitted_terms.start :]):
            return inf
        determinant = self.determinant
        inverse_norm = sum([sqrt(-self.swept[i][i] / determinant) for i in self.fitted_terms])
        norm = 1 + sum(map(abs, self._get_centred_coefficients())) / determinant
        variance_ratio = max([self._compute_raw_inverse(i, i) * determinant / raw[i] ** 2 for i in self.fitted_terms])
        return self.products.error_bound * max(
            inverse_norm * inverse_norm,
            norm * norm * (denominator / residual),
            2 * norm * inverse_norm * sqrt(denominator / regression),
            norm * inverse_norm * sqrt(variance_ratio),
        )
